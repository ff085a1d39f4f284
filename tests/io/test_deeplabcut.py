import numpy as np
import pytest

from ultrajax.io.contour_formats import deeplabcut


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace(",png", ".png"),
        lambda text: "Labels\n\n" + text.upper().replace("A.PNG", "a.png").replace(",", "\t") + "\n\t\t\n",
    ],
)
def test_a_resaved_table_reads_alike(resave, tmp_path):
    points = np.random.default_rng(0).uniform(0, 300, (1, 14, 2)).round(3)
    points[0, 12] = np.nan
    path = tmp_path / "labels.csv"
    deeplabcut.write_labels(path, deeplabcut.Labels(["a.png"], points), "simulated")
    path.write_text(resave(path.read_text()))
    labels = deeplabcut.read_labels(path)
    assert labels.images == ["a.png"]
    np.testing.assert_array_equal(labels.points, points)


def test_real_predictions(shared):
    labels = deeplabcut.read_labels(shared / "samples/deeplabcut/machinelabels.csv")
    assert len(labels.images) == 20
    np.testing.assert_allclose(labels.points[0, 0], [114.601837, 157.656189])
