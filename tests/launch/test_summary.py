"""What `recordings.csv` says of uncertainty, against the table of contours beside it."""

import numpy as np
import pandas
from PIL import Image


def test_recordings_are_summed_up_and_ranked_whatever_their_size(
    phantom_frames, write_video, run_command, tmp_path
):
    frames = phantom_frames[0][:8]
    write_video(tmp_path / "in/a.mkv", frames)
    write_video(tmp_path / "in/b.mkv", [np.asarray(Image.fromarray(f).resize((888, 480))) for f in frames])
    write_video(tmp_path / "in/c.mkv", phantom_frames[0][16:24] // 3)
    assert run_command("trace", tmp_path / "in", f"--out={tmp_path}/out", "--mm_per_px=0.5") == 0
    rows = pandas.read_csv(tmp_path / "out/recordings.csv", index_col="recording")
    for name, points in pandas.read_csv(tmp_path / "out/contours.csv").groupby("recording"):
        places = points[["x_px", "y_px"]].to_numpy().reshape(-1, 11, 2)
        length = np.nanmedian(np.linalg.norm(np.diff(places, axis=1), axis=2).sum(1))
        pixels = points.uncertainty_px.mean()
        np.testing.assert_allclose(
            rows.loc[name, "uncertainty_px":"bridged"].astype(float),
            [pixels, pixels / 2, 100 * pixels / length, points.bridged.sum() / 11],
            atol=2e-3,
        )
    is_ok = rows.status == "ok"
    assert is_ok.sum() > 1
    assert rows.uncertainty_percent[is_ok].is_monotonic_decreasing
