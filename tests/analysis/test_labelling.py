import numpy as np
import pytest

from ultrajax.analysis.labelling import find_gestures, label_frames
from ultrajax.io.labels.marks import Mark

TIMES = 1 + np.arange(30) / 100
MARKS = [Mark(0.2, 0.98, "early"), Mark(1.015, 1.045, "t"), Mark(1.203, 1.203, "k"), Mark(1.31, 1.31, "late")]


@pytest.mark.parametrize(
    ("peak_only", "labels"), [(False, {2: "t", 3: "t", 4: "t", 20: "k"}), (True, {3: "t", 20: "k"})]
)
def test_frames_get_their_labels(peak_only, labels):
    found = label_frames(TIMES, MARKS, peak_only)
    assert (found.labels, found.missed) == (labels, 2)
    assert found.free.tolist() == [*range(9, 16), *range(25, 30)]


def test_a_gesture_spans_its_run_and_peaks_at_its_centre():
    t = np.zeros(30)
    t[10:15] = [0.6, 1, 1, 1, 0.6]
    t[20] = 0.6  # A flicker.
    t[25] = np.nan
    [interval], [peak] = find_gestures(TIMES, np.c_[t, 1 - t], ["t", "none"])
    assert interval == (pytest.approx(1.095), pytest.approx(1.145), "t")
    assert peak.start == pytest.approx(1.12)
