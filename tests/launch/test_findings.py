"""`measure` on simulated contours whose timing, palate and probe are known, and on real speech."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image
from scipy.io import wavfile

from ultrajax import InputError, measure_files
from ultrajax.io.contours import CONTOUR_COLUMNS, Contours
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.io.tables.writing import table_writer
from ultrajax.jobs.measure import measurer

ANGLES = np.linspace(-0.9, 0.9, 11)
TIMES = np.arange(200) / 100
PEAKS = [0.25, 0.75, 1.25, 1.75]
APEX = np.array([200, 300])
PALATE_ANGLES = np.linspace(-0.5, 0.8, 30)
PALATE = (64 - 3 * np.exp(-(((PALATE_ANGLES - 0.55) / 0.15) ** 2))) * 1j * np.exp(-1j * PALATE_ANGLES)


def read(name):
    return pandas.read_csv(f"out/{name}.csv", keep_default_na=False, na_values=[""])


def pixels(places, moved=False):
    """From x + iy in mm. A probe that has moved sees all turned by 8 degrees, and 4 mm forward."""
    seen = places * np.exp(1j * np.radians(8)) + 4 if moved else places
    return APEX + 2 * np.stack([seen.real, -seen.imag], axis=-1)


def recording(name, rise=10, moved=False, size=1, seed=0, **fields):
    """An arc of radius 50 mm, whose dorsum rises by `rise` and a little chance at each of `PEAKS`."""
    rises = rise + np.random.default_rng(seed).normal(0, 0.1, 4)
    heights = np.exp(-0.5 * ((TIMES[:, None] - PEAKS) / 0.045) ** 2) @ rises
    radii = size * (50 + heights[:, None] * np.exp(-0.5 * (ANGLES / 0.3) ** 2))
    known = {"times": TIMES, "tip": "right", "mm_per_px": 0.5, "apex": tuple(APEX)}
    return Contours.of(pixels(radii * 1j * np.exp(-1j * ANGLES), moved), recording=name, **known | fields)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes recordings into the folder `in`. Figures are returned, since saving them is slow."""
    monkeypatch.chdir(tmp_path)

    def write_study(*recordings, marks=None, saves=False):
        marks = marks or [Mark(peak - 0.05, peak + 0.05, "k") for peak in PEAKS]
        figures = {}
        if not saves:
            monkeypatch.setattr(
                measurer, "save_in_formats", lambda out, stem, figure, _: figures.update({stem: figure})
            )
        for contours in recordings:
            (tmp_path / "in" / contours.recording).parent.mkdir(parents=True, exist_ok=True)
            write_textgrid(tmp_path / f"in/{contours.recording}.TextGrid", {"phones": marks}, {}, 9)
        with table_writer(tmp_path / "in/contours.csv", CONTOUR_COLUMNS) as append:
            for contours in recordings:
                append(next(contours.blocks()))
        return figures

    return write_study


@pytest.fixture
def sessions(write):
    """The same speech before and after, but for a probe that has moved."""
    figures = write(recording("ann/pre/a"), recording("ann/post/a", moved=True, seed=1))
    for session in ("pre", "post"):
        np.savetxt(f"in/ann/{session}/roof.csv", pixels(PALATE, session == "post"), delimiter=",")
    return figures


def measure(**keywords):
    outcome = measure_files("in", "out", **{"plots": 0} | keywords)
    assert not outcome.faults
    return outcome


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_timing_searches_round_an_interval_and_says_why_a_row_is_empty(write):
    confidence = np.ones((200, 11))
    confidence[[72, *range(110, 140)], 5] = 0
    intervals = {
        "ng": (0.68, 0.76),
        "k": (0.79, 0.83),
        "rest": (0.95, 1.0),
        "lost": (1.2, 1.3),
        "late": (5, 6),
    }
    write(recording("a", confidence=confidence), marks=[Mark(*times, n) for n, times in intervals.items()])
    measure(landmarks="tongueDorsum1")
    rows = read("timing").set_index("label")
    np.testing.assert_allclose(rows.onset_s[["ng", "k"]], 0.75 - 0.11, atol=0.003)
    np.testing.assert_allclose(rows.amplitude[["ng", "k"]], 9.5, atol=0.2)
    assert rows.loc["k", ["unit", "speed_unit"]].tolist() == ["mm", "mm/s"]
    assert rows.onset_s.isna().tolist() == rows.reason.notna().tolist()
    assert all(map(str.__contains__, rows.reason[2:], ["noise", "unsure", "no frames"]))
    measure(landmarks="tongueDorsum1", min_amplitude="24px")
    assert read("timing").onset_s.isna().all() and set(read("timing").least_amplitude) == {12}


def test_a_fan_line_is_timed_alike_however_the_points_slide(write):
    angles = ANGLES + 0.1 + 0.08 * np.sin(40 * TIMES)[:, None]
    heights = 10 * np.exp(-0.5 * ((TIMES[:, None] - PEAKS) / 0.045) ** 2).sum(1)
    radii = 50 + heights[:, None] * np.exp(-0.5 * (angles / 0.5) ** 2)
    known = {"times": TIMES, "tip": "right", "mm_per_px": 0.5, "apex": tuple(APEX)}
    write(Contours.of(pixels(radii * 1j * np.exp(-1j * angles)), recording="a", **known))
    measure(landmarks="tongueDorsum1", fan_lines=True)
    rows = read("timing")
    np.testing.assert_allclose(rows.fan_line_rad, 0, atol=0.03)
    np.testing.assert_allclose(rows.onset_s, np.subtract(PEAKS, 0.11), atol=0.003)
    np.testing.assert_allclose(rows.speed_in, 10 / 0.045 * np.exp(-0.5), rtol=0.05)
    measure(landmarks="tongueDorsum1")
    assert not np.allclose(read("timing").speed_in, rows.speed_in, rtol=0.1)


def test_tokens_get_plots_with_the_sound_up_to_a_limit(write, tmp_path):
    write(recording("ann/a"))
    measure(plots=300)
    silent = np.asarray(Image.open("out/timing/ann/a/0 k.png"))
    assert len(list(tmp_path.glob("out/timing/ann/a/*"))) == 4
    wavfile.write("in/ann/a.wav", 8000, np.int16(np.sin(np.arange(16_000)) * 9000))
    assert "--plots=4 draws all" in str(measure(plots=2))
    assert {path.name for path in tmp_path.glob("out/timing/ann/a/*")} == {"0 k.png", "3 k.png"}
    changed_rows = np.flatnonzero((np.asarray(Image.open("out/timing/ann/a/0 k.png")) != silent).any((1, 2)))
    assert len(changed_rows) > 50 and changed_rows.max() < 115


def test_an_unsure_root_in_one_vowel_biases_nothing(write):
    confidence = np.ones((200, 11))
    confidence[100:150:2, 0] = 0
    confidence[150:] = 0
    marks = [Mark(peak - 0.05, peak + 0.05, label) for peak, label in zip(PEAKS, "aauo", strict=True)]
    figures = write(recording("ann/a", confidence=confidence), recording("bo/a"), marks=marks)
    assert "10 of 20 frames and 1 of 2 tokens of 'o'" in str(measure())
    tokens = read("tokens")
    assert tokens.groupby("speaker").first_point.agg(set).to_dict() == {"ann": {1}, "bo": {0}}
    np.testing.assert_allclose(tokens.dei[:3], tokens.dei[0], atol=0.005)
    assert tokens.reason[3] == "the tongue is unsure or missing"
    counts = read("left_out").query("speaker == 'ann'").set_index("label").loc[["u", "o"], "frames":]
    assert counts.values.tolist() == [[10, 0, 1, 0, 1, 10], [10, 10, 1, 1, 1, 10]]
    assert legend(figures["shapes/ann"].axes[0]) == ["a (n = 2)", "o (n = 0 of 1)", "u (n = 1)"]


def test_a_row_for_each_token_and_the_users_columns_in_every_table(sessions, tmp_path):
    (tmp_path / "table.csv").write_text(
        "recording;Group;label;Palate\nann/pre/a;=x;one;in\\ann\\pre\\roof.csv\nann/post/a;=x;two;roof.csv\n"
    )
    measure(recordings="table.csv", by="session")
    for name in ("measures", "points", "timing", "tokens", "left_out", "alignment", "differences"):
        assert set(read(name).Group) == {"'=x"}
    assert "Group" in read("pixel_difference") and "Palate" not in read("tokens")
    tokens = read("tokens")
    assert tokens.recordings_label.tolist() == ["one"] * 4 + ["two"] * 4
    root = 50 + 10 * np.exp(-0.5 * (ANGLES[2] / 0.3) ** 2)
    truth = {
        "duration_s": 0.1,
        "highest_x": 0,
        "highest_y": 60,
        "root_x": root * np.sin(ANGLES[2]),
        "root_y": root * np.cos(ANGLES[2]),
        "palate_distance": 4,
    }
    np.testing.assert_allclose(tokens[list(truth)], [list(truth.values())] * 8, atol=0.2)
    np.testing.assert_allclose(tokens.palate_place, 0.5 / 1.3, atol=0.02)


@pytest.mark.parametrize("method", ["palate", "given", "bite plane"])
def test_a_moved_probe_makes_no_difference_once_aligned(method, sessions, tmp_path):
    plate = np.array([5 + 55j, 35 + 50j])
    for session in ("pre", "post"):
        np.savetxt(f"in/ann/{session}/plate.csv", pixels(plate, session == "post"), delimiter=",")
    (tmp_path / "t.csv").write_text("recording,Rotate (deg),origin_x\nann/pre/a,,\nann/post/a,-8,4\n")
    keywords = {"palate": "roof.csv", "bite_plane": "plate.csv", "recordings": "t.csv"}
    if method != "given":
        del keywords["recordings"]
    if method != "bite plane":
        del keywords["bite_plane"]
        for path in tmp_path.glob("in/*/*/plate.csv"):
            path.unlink()
    measure(by="session", **keywords)
    assert read("alignment").set_index("session").method["post"] == method
    differences = read("differences")
    assert differences.difference.abs().max() < 0.2 and not differences.clear.any()
    assert differences.loc[0, ["condition", "baseline", "n"]].tolist() == ["post", "pre", 4]
    assert legend(sessions["comparisons/ann"].axes[0]) == ["pre (n = 4)", "post (n = 4)", "palate"]
    points = read("points").groupby(["session", "point"])[["angle_rad", "radius_mm", "x_mm"]].mean()
    np.testing.assert_allclose(points.loc["post"], points.loc["pre"], atol=0.2)
    np.testing.assert_allclose(points.angle_rad["post"].diff()[1:], 0.18, atol=0.005)


def test_one_palate_serves_sessions_that_are_aligned_by_numbers(sessions, tmp_path):
    (tmp_path / "in/ann/post/roof.csv").unlink()
    (tmp_path / "t.csv").write_text("recording,rotate_deg,origin_x\nann/post/a,-8,4\n")
    measure(palate="in/ann/pre/roof.csv", recordings="t.csv")
    np.testing.assert_allclose(read("tokens").palate_distance, 4, atol=0.2)


def test_sessions_that_are_not_aligned_differ_and_the_user_is_told(sessions, capsys):
    measure(by="session", palate="roof.csv", align=False)
    assert read("differences").difference.abs().max() > 2
    assert "may be only the probe's" in capsys.readouterr().err


def test_groups_are_compared_by_speaker_whatever_their_size(write, tmp_path):
    sizes = [0.8, 0.9, 1.0, 1.1] * 2
    write(*(recording(f"s{n}/a", rise=10 + 4 * (n > 3), size=size, seed=n) for n, size in enumerate(sizes)))
    rows = [f"s{number}/a,{'treated' if number > 3 else 'control'}" for number in range(8)]
    (tmp_path / "t.csv").write_text("\n".join(["recording,group", *rows]))
    measure(recordings="t.csv", by="GROUP")
    assert read("tokens").groupby("group").highest_y_norm.std().max() < 0.002
    middle = read("differences").loc[25]
    assert middle[["n", "n_baseline", "clear", "unit"]].tolist() == [4, 4, 1, "tongue lengths"]
    assert middle.difference > 0


def test_labels_are_chosen_and_keep_their_neighbours(write):
    write(recording("a"), marks=[Mark(0.1, 0.2, "s"), Mark(0.2, 0.3, "k"), Mark(0.3, 0.4, "S")])
    measure(labels="k, S", exclude=["S"])
    assert read("tokens")[["token", "previous", "label", "next"]].values.tolist() == [[0, "s", "k", "S"]]
    assert set(read("measures").label.dropna()) == {"s", "k", "S"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"labels": "K"}, "No interval has the label 'K'.* are k"),
        ({"by": "group"}, "no column 'group'"),
        ({"by": "speaker"}, "do not differ in 'speaker'"),
        ({"stretch": "1,11"}, "stretch ends at point 11"),
        ({"bite_plane": "nowhere.csv"}, "nowhere.csv is neither here nor beside"),
        ({"bite_plane": "in/ann/pre/a.TextGrid"}, "in no format of contours"),
        ({"recordings": "t.csv"}, "palate of 'ann/pre/a' is 'cleft', which is no file"),
    ],
)
def test_what_does_not_fit_the_study_is_refused(keywords, message, sessions, tmp_path):
    (tmp_path / "t.csv").write_text("recording,palate\nann/pre/a,cleft\n")
    with pytest.raises(InputError, match=message):
        measure(palate="roof.csv", **keywords)
    assert not list(tmp_path.glob("out/*.csv"))


def test_a_palate_in_millimetres_from_front_to_back_and_with_y_first(write):
    write(recording("a"))
    np.savetxt(
        "p.csv", np.c_[PALATE.imag, PALATE.real][::-1], delimiter=";", header="Y (mm);X (mm)", comments=""
    )
    measure(palate="p.csv")
    np.testing.assert_allclose(
        read("tokens")[["palate_distance", "palate_place"]], [[4, 0.38]] * 4, rtol=0.05
    )


def test_figures_for_print_have_no_date_and_nothing_at_their_edges(write, tmp_path):
    write(
        recording("ann/a"),
        marks=[Mark(0.2, 0.3, "a label so long that it runs well past the axes")],
        saves=True,
    )
    measure(figures="svg,PDF,png")
    assert b"Date" not in (tmp_path / "out/shapes/ann.pdf").read_bytes()
    assert b"/Type3" not in (tmp_path / "out/shapes/ann.pdf").read_bytes()
    assert "dc:date" not in (tmp_path / "out/shapes/ann.svg").read_text(encoding="utf-8")
    picture = np.asarray(Image.open("out/shapes/ann.png"))
    assert picture[[0, -1]].min() == picture[:, [0, -1]].min() == 255


def test_a_note_on_many_recordings_says_where_all_are_listed(write, capsys, tmp_path):
    write(*(recording(f"ann/{number}", mm_per_px=None) for number in range(5)))
    measure()
    assert f"2 more (all are listed in {Path('out/notes_of_measure.txt')})" in capsys.readouterr().err
    assert (tmp_path / "out/notes_of_measure.txt").read_text().split("\n\n")[0].count("ann/") == 5
    measure(mm_per_px=0.5, apex="200,300")
    assert not (tmp_path / "out/notes_of_measure.txt").exists()


def test_a_real_palate_is_no_tongue_and_tells_t_from_k(shared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = [shared / f"samples/aaa_splines/{name}.tsv" for name in ("it01", "it01-palate")]
    assert measure_files(files, "out").done == 11
    assert "give it as --palate" in capsys.readouterr().err
    assert measure_files(files, "out", palate=files[1], figures="svg").done == 11
    is_velar = pandas.read_csv(files[0], sep="\t", header=None)[4] == "max_TD"
    rows = read("measures")
    assert rows.palate_place[is_velar].max() < 0.55 < rows.palate_place[~is_velar].min()
    assert rows.palate_distance.max() < 6
    assert (tmp_path / "out/shapes/client1.svg").exists()
