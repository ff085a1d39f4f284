import parselmouth
import pytest
from parselmouth.praat import call

from ultrajax import InputError
from ultrajax.io.labels.marks import Mark, read_marks, write_textgrid

INTERVALS = [Mark(1e-7, 0.25, "ʃ"), Mark(0.25, 0.5, 'a "b" 2'), Mark(0.75, 1.0, "!")]


@pytest.fixture(params=["Save as text file", "Save as short text file"])
def from_praat(request, tmp_path):
    grid = parselmouth.TextGrid(0, 1, ["phones", "peaks"], ["peaks"])
    for time in (1e-7, 0.25, 0.5, 0.75):
        call(grid, "Insert boundary", 1, time)
    for number, mark in zip((2, 3, 5), INTERVALS, strict=True):
        call(grid, "Set interval text", 1, number, mark.label)
    call(grid, "Insert point", 2, 0.4, "ɹ")
    call(grid, request.param, str(tmp_path / "a.TextGrid"))
    return tmp_path / "a.TextGrid"


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_what_praat_saves(from_praat, encoding):
    if encoding:
        from_praat.write_text(from_praat.read_text("utf-16").strip(), encoding, newline="\r\n")
    assert read_marks(from_praat, "phones") == INTERVALS
    assert read_marks(from_praat, "peaks") == [Mark(0.4, 0.4, "ɹ")]


def test_an_unclear_tier_lists_those_there_are(from_praat):
    with pytest.raises(InputError, match="one of: phones, peaks"):
        read_marks(from_praat, "words")


def test_a_cut_file_is_refused(from_praat):
    from_praat.write_bytes(from_praat.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole TextGrid"):
        read_marks(from_praat, "phones")


def test_overlaps(tmp_path):
    head = 'File type = "ooTextFile short"\n"TextGrid"\n\n0\n1\n<exists>\n1\n"IntervalTier"\n"t"\n0\n1\n2\n'
    (tmp_path / "a.TextGrid").write_text(head + '0\n0.5000001\n"p"\n0.5\n1\n"t"\n')
    assert read_marks(tmp_path / "a.TextGrid") == [Mark(0, 0.5000001, "p"), Mark(0.5, 1, "t")]


def test_praat_opens_what_we_write(tmp_path):
    write_textgrid(tmp_path / "a.TextGrid", {"gestures": INTERVALS}, {"peaks": [Mark(0.4, 0.4, "ɹ")]}, 1.5)
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    numbers = [call(grid, "Get interval at time", 1, time) for time in (0.1, 0.3, 0.6)]
    labels = [call(grid, "Get label of interval", 1, number) for number in numbers]
    assert labels == ["ʃ", 'a "b" 2', ""]
    assert call(grid, "Get label of point", 2, 1) == "ɹ"
    assert call(grid, "Get time of point", 2, 1) == 0.4


def test_real_files(shared):
    marks = read_marks(shared / "samples/ultrasuite/07F-028A.TextGrid")
    assert " ".join(mark.label for mark in marks) == "w O tS f I S I N g 5 V v z s p ae d @ r"
    assert marks[9] == Mark(2.8679101, 3.0379101, "5")
    segments = read_marks(shared / "samples/aaa/File009.TextGrid", "segment")
    assert Mark(2.11282836735, 2.18422836735, "n") in segments


def grid_with(tmp_path, *tiers):
    """Writes a TextGrid in Latin-1, in which each tier's one label holds its number."""
    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', 0, 1, "<exists>", len(tiers)]
    for number, tier in enumerate(tiers):
        rows += ['"IntervalTier"', f'"{tier}"', 0, 1, 1, 0, 1, f'"é{number}"']
    (tmp_path / "a.TextGrid").write_text("\n".join(map(str, rows)), "latin-1")
    return tmp_path / "a.TextGrid"


@pytest.mark.parametrize("wanted", ["", "phones"])
@pytest.mark.parametrize("name", ["phones", "Phones", "S1 - phones"])
def test_the_phones_are_taken_under_their_usual_names(name, wanted, tmp_path):
    told = []
    assert read_marks(grid_with(tmp_path, "words", name), wanted, told.append) == [Mark(0, 1, "é1")]
    assert len(told) == (0 if wanted else 1)


@pytest.mark.parametrize(
    ("tiers", "wanted", "message"),
    [
        (("phones", "phones"), "phones", "2 tiers named 'phones'. Rename"),
        (("S1 - phones", "S2 - phones"), "phones", "one of: S1 - phones, S2 - phones"),
        (("words", "notes"), "", "one of: words, notes"),
    ],
)
def test_tiers_that_fit_alike_are_refused(tiers, wanted, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_marks(grid_with(tmp_path, *tiers), wanted)
