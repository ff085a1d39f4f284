from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import ultrajax
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.observer import Observer
from ultrajax.scan.verdict import Verdict
from ultrajax.tasks import familiarity
from ultrajax.tasks.gestures import registration

SHAPE = 36, 60


def sample(path, change=None):
    """Returns a recording's canvases. `change` acts on each as a picture four times as large."""
    recording = ultrajax.read_recording(path)
    pictures = [
        Image.fromarray(observation["canvas"])
        for observation in Observer((144, 240)).sample(recording, ScanFinder().usable(recording))
    ]
    return np.stack([(change(picture) if change else picture).reduce(4) for picture in pictures])


@pytest.fixture(scope="module")
def first_take(shared):
    canvases = [sample(shared / f"vowels/take1/{vowel}1.mp4") for vowel in "aeiou"]
    recordings = np.repeat(list("aeiou"), len(canvases[0]))
    corpus = SimpleNamespace(speakers=np.full(len(recordings), ""), recordings=recordings)
    rows = np.arange(len(recordings))
    return familiarity.fit(np.concatenate(canvases), corpus, rows, registration.best_likeness)


def frames_of(canvases):
    return canvases[familiarity.sample_of(np.arange(len(canvases)))] / np.float32(255)


@pytest.mark.parametrize("degrees", [-7, 0, 7])
def test_a_turned_probe_is_undone_in_a_real_take(first_take, shared, degrees):
    def turn(picture):  # Pillow turns anticlockwise.
        return picture.rotate(-degrees, Image.Resampling.BILINEAR, center=(120, 146))

    frames = frames_of(sample(shared / "vowels/take2/i2.mp4", turn)) ** 0.7
    log_zoom, radians, *_ = registration.find_pose(first_take["exemplars"], frames)
    assert np.degrees(radians) == pytest.approx(degrees, abs=1.5)
    assert log_zoom == pytest.approx(0, abs=0.04)
    assert np.median(registration.best_likeness(first_take["exemplars"], frames)) > first_take["limit"]


def test_another_speaker_and_noise_are_well_below_the_limit(first_take, shared):
    other = frames_of(sample(shared / "video/video10.avi"))
    own_fan = frames_of(sample(shared / "vowels/take1/a1.mp4")) > 0
    noise = own_fan * np.random.default_rng(0).uniform(0.2, 0.3, other.shape).astype(np.float32)
    for frames in (other, noise):
        assert (
            np.median(registration.best_likeness(first_take["exemplars"], frames)) < 0.8 * first_take["limit"]
        )


def test_points_move_with_their_picture():
    pose = np.float32([0.1, -0.15, 0.1, 0.05])
    y, x = np.indices(SHAPE)
    spot = np.exp(-((x - 25) ** 2 + (y - 14) ** 2) / 4, dtype=np.float32)
    [moved] = registration.restored(pose, spot[None])
    centre = np.average(x, weights=moved), np.average(y, weights=moved)
    np.testing.assert_allclose(
        registration.restored_points(pose, np.float32([25, 14]), SHAPE), centre, atol=0.05
    )


def test_a_stretch_is_withheld_and_an_odd_frame_is_not():
    model = SimpleNamespace(arrays={familiarity.ARRAYS: {"limit": np.array([0.6])}})
    likeness = np.full(400, 0.9)
    likeness[[20, 21]] = 0.1
    likeness[200:300] = 0.1
    likeness[350] = np.nan
    judgement = familiarity.judge(model, likeness)
    assert np.flatnonzero(judgement.is_unlike).tolist() == list(range(200, 300))
    assert judgement.status(Verdict(None, "ok"), force=False).name == "check"
    assert familiarity.judge(model, likeness[180:320]).is_unlike.all()
