import numpy as np

from ultrajax.analysis.curves import mean_sum_of_distances
from ultrajax.tasks.contours import drawn


def test_the_read_out_undoes_the_drawing(phantom_frames):
    traces = np.float32(phantom_frames[1][:, :11])
    drawing = drawn.fit(traces)
    for trace in traces[::5]:
        points, _, found = drawn.read_out(drawing, drawn.draw(drawing, trace))
        assert found
        assert mean_sum_of_distances(np.asarray(points), trace) < 0.5 * drawing["extent"][0] / drawn.WIDTH


def test_a_faint_map_gives_no_contour(phantom_frames):
    traces = np.float32(phantom_frames[1][:, :11])
    drawing = drawn.fit(traces)
    assert not drawn.read_out(drawing, 0.2 * drawn.draw(drawing, traces[0]))[2]
