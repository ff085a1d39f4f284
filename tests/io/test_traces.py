"""The real samples, with the values that their sources give. Contours come root first."""

import re

import numpy as np
import pytest

from ultrajax import InputError
from ultrajax.io.contour_formats.finding import find_contour_files
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import Settings


def read(path, **settings):
    reader = ContourReader()
    sources = find_contour_files([path], SettingsResolver(Settings(**settings)))
    found = [contours for source in sources for contours in reader.read(source)]
    for contours in found:
        if isinstance(contours, InputError):
            raise contours
    return found


def assert_ends(points, first, last):
    np.testing.assert_allclose(points[[0, -1]], [first, last], atol=0.006)


def test_aaa_polar(shared):
    [found] = read(shared / "samples/aaa_splines/File003_splines.csv")
    x, y = found.to_mm(found.points[0]).T
    assert found.points.shape == (283, 42, 2)
    assert_ends(
        np.c_[np.hypot(x, y), np.arctan2(x, y), 100 * found.confidence[0]],
        (36.1373, -1.1776, 10),
        (81.4708, 1.1776, 22),
    )
    assert_ends(found.times, 0.7404, 3.0616)
    assert ((found.confidence > 0.5).sum(), found.confidence.max()) == (9617, 1)
    assert found.on_audio_clock and found.apex and not found.has_pixels


def test_aaa_without_a_header(shared):
    found = read(shared / "samples/aaa_splines/it01.tsv")
    assert [len(each.frames) for each in found] == [1] * 11
    assert_ends(found[0].to_mm(found[0].points[0]), (-36.805, -41.0935), (52.2572, 4.4737))
    assert found[0].times == [1.2045] and not found[0].on_audio_clock and not found[0].apex
    [palate] = read(shared / "samples/aaa_splines/it01-palate.tsv")
    assert np.isfinite(palate.points[0, :, 0]).sum() == 24
    np.testing.assert_allclose(palate.to_mm(palate.points[0, -9]), (29.2373, 16.2996))


def test_aaa_with_several_splines(shared):
    found = read(shared / "samples/aaa_splines/it01-dlc.tsv")
    assert (len(found), sum(len(each.frames) for each in found), found[0].times[0]) == (12, 521, 0.6705)
    assert_ends(found[0].to_mm(found[0].points[0]), (43.6866, 32.9115), (101.7845, 65.4124))
    assert_ends(found[0].to_mm(found[0].landmarks[0]), (44.8633, 21.3595), (86.2987, 31.2609))
    with pytest.raises(InputError, match=r"dlc_hyoidmandible.*dlc_tongue.*--spline"):
        read(shared / "samples/aaa_splines/it01-dlc.tsv", spline="palate")


@pytest.mark.parametrize(
    ("name", "shape", "first", "last"),
    [
        ("edgetrak/foo.con", (5, 100), (76.77, 90.20), (156.90, 80.47)),
        ("autotrace/frame_0209.txt", (1, 32), (76.77, 90.20), (154.26, 79.15)),
        ("shapes/01_ara.csv", (6, 100), (128, 499), (484, 414)),
        ("video/test_PhilipsEpiq7_X6_1.mat", (143, 100), (609.86, 667.25), (1235.42, 590.19)),
    ],
)
def test_files_that_do_not_tell_their_direction(shared, name, shape, first, last):
    [found] = read(shared / "samples" / name)
    [turned] = read(shared / "samples" / name, tip="left")
    assert found.points.shape[:2] == shape
    assert found.frames[0] == 0
    assert found.tip is None
    assert found.on_audio_clock is False
    assert_ends(found.points[0], first, last)
    assert_ends(turned.points[0], last, first)


def test_deeplabcut_predictions(shared):
    [found] = read(shared / "samples/deeplabcut")
    row = found.images.index("img27.png")
    assert found.points[row, 0].tolist() == [114.60183715820312, 157.65618896484375]
    assert found.confidence[row, 0] == 0.9999602437019348
    assert (found.tip, found.landmarks.shape[1]) == ("right", 3)


@pytest.mark.parametrize(
    "name",
    [
        "edgetrak/foo.con",
        "autotrace/frame_0209.txt",
        "aaa_splines/File003_splines.csv",
        "aaa_splines/it01.tsv",
    ],
)
def test_as_a_spreadsheet_saves_them(shared, name, tmp_path):
    original = shared / "samples" / name
    text = re.sub(r"(\d)\.(\d)", r"\1,\2", original.read_text().replace("\t", ";").replace("\n", ";\n"))
    saved = tmp_path / original.name
    saved.write_text(f"Our traces;;\n;;\n{text}\n;;\n", "utf-8-sig", newline="\r\n")
    for ours, theirs in zip(read(saved), read(original), strict=True):
        np.testing.assert_array_equal(ours.points, theirs.points)


def test_a_block_header_with_two_clients(tmp_path):
    """Synthetic, from the format's description."""
    points = "\t".join(f"{41 - x}\t{-((x - 20) ** 2) / 20}" for x in range(42)) + "\t90" * 42
    header = (
        'Client family name\tTime of sample in recording\tX,Y values "Tongue"\tConfidence values "Tongue"'
    )
    (tmp_path / "all.txt").write_text(f"{header}\nAa\t0.1\t{points}\nAa\t0.2\t{points}\nBb\t0.3\t{points}\n")
    first, second = read(tmp_path)
    assert first.recording == "all/001"
    assert (first.speaker, second.speaker) == ("client1", "client2")
    assert len(first.frames) == 2
    assert_ends(first.to_mm(first.points[0]), (0, -22.05), (41, -20))
    (tmp_path / "all.txt").write_text(f"Aa\t0.1\t{points}\n")
    with pytest.raises(InputError, match="Export it with a header"):
        read(tmp_path)


def test_columns_that_are_no_curves_are_refused(tmp_path):
    rows = [
        f"{point},{point + 0.37},{20 - (point - 9) ** 2 / 7:.2f}".replace(".", ",") + ",1"
        for point in range(20)
    ]
    (tmp_path / "shapes.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match="decimal mark"):
        read(tmp_path / "shapes.csv")


def lines_of(path):
    return path.read_text().splitlines()


def test_an_export_by_annotation_is_put_in_order(shared, tmp_path):
    original = shared / "samples/aaa_splines/it01-dlc.tsv"
    header, *rows = lines_of(original)
    scattered = rows[::2] + rows[1::2][::-1] + rows[:1]
    (tmp_path / original.name).write_text("\n".join([header, *scattered]))
    found = sorted(read(tmp_path), key=lambda contours: contours.recording)
    for ours, theirs in zip(found, read(original), strict=True):
        np.testing.assert_array_equal(ours.points[~ours.repeats], theirs.points)
    assert sum(contours.repeats.sum() for contours in found) == 1


def test_contours_that_differ_at_one_time_are_no_repeats(shared):
    found = read(shared / "samples/aaa_splines/it05-zero-times.tsv")
    assert [len(contours.frames) for contours in found] == [7, 7, 6]
    assert not any(contours.repeats.any() or np.isfinite(contours.times).any() for contours in found)


def test_aaa_columns_in_any_order(shared, tmp_path):
    original = shared / "samples/aaa_splines/it01-dlc.tsv"
    table = np.array([line.split("\t")[:36] for line in lines_of(original)])
    np.savetxt(tmp_path / "a.tsv", np.random.default_rng(0).permutation(table.T).T, "%s", "\t")
    for ours, theirs in zip(read(tmp_path), read(original), strict=True):
        np.testing.assert_array_equal(ours.points, theirs.points)
        np.testing.assert_array_equal(ours.landmarks, theirs.landmarks)


@pytest.mark.parametrize("title", ["Spline export", 'Angle and R mm of spline "Tongue"', "Session 2, 3 May"])
def test_a_polar_export_with_a_title(title, shared, tmp_path):
    original = shared / "samples/aaa_splines/File003_splines.csv"
    (tmp_path / "a.csv").write_text(f"{title}\n\n{original.read_text()}")
    np.testing.assert_array_equal(read(tmp_path)[0].points, read(original)[0].points)


def test_a_stray_line_is_no_frame(shared, tmp_path):
    lines = lines_of(shared / "samples/deeplabcut/machinelabels.csv")
    (tmp_path / "a.csv").write_text("\n".join([*lines, "Checked on Monday"]))
    assert len(read(tmp_path)[0].frames) == 20
    (tmp_path / "a.csv").write_text("\n".join([*lines, "Mean" + ",1" * 42]))
    with pytest.raises(InputError, match="line 24: 'Mean' names no frame"):
        read(tmp_path)


def test_which_way_y_runs_in_a_shape_csv(tmp_path):
    x = np.linspace(-30, 30, 20)
    arch = np.c_[x, 60 - x**2 / 40]  # With y up.
    for name, points in {"up": arch, "down": arch * (1, -1), "flat": np.c_[x, x / 5]}.items():
        np.savetxt(tmp_path / f"{name}.csv", points, delimiter=",")
    down, flat, up = read(tmp_path, tip="right")
    np.testing.assert_allclose(up.upright(up.points[0]), arch)
    np.testing.assert_allclose(down.upright(down.points[0]), arch)
    assert flat.tip is None and "--probe_at" in flat.notes[0]
    [flat] = read(tmp_path / "flat.csv", tip="right", probe_at="top")
    np.testing.assert_allclose(flat.upright(flat.points[0]), np.c_[x, x / 5])


@pytest.mark.parametrize(
    ("cells", "scale", "apex"),
    [
        (None, 0.5, (100, 200)),
        (",", 0.5, (100, 200)),
        ("0.25,90 210", 0.25, (90, 210)),
        (",90 210", 0.5, (90, 210)),
    ],
)
def test_scale_and_apex_are_inferred_only_where_nothing_states_them(cells, scale, apex, tmp_path):
    """The millimetres are those of 0.5 mm a pixel, from an apex at (100, 200)."""
    rows = ["a,0,0,60,120,-20,40", "a,0,1,100,80,0,60", "a,0,2,140,100,20,50"]
    (tmp_path / "contours.csv").write_text("\n".join(["recording,frame,point,x_px,y_px,x_mm,y_mm", *rows]))
    if cells:
        (tmp_path / "recordings.csv").write_text(f"recording,mm_per_px,apex\na,{cells}\n")
    [found] = read(tmp_path / "contours.csv")
    assert found.mm_per_px == pytest.approx(scale)
    assert found.apex == pytest.approx(apex)
