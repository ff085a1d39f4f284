"""Picks the frames that are most worth correcting, and writes them as DeepLabCut's labelling folders."""

import collections
import dataclasses
import glob
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from ultrajax.corrections.labelling import FOLDER, SCORER, TABLE, image_name, offered_table
from ultrajax.io import uncertainty
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import Contours
from ultrajax.io.identity import code_version, digest
from ultrajax.io.inputs.finding import read_recording
from ultrajax.io.output.atomic import replacing, writing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording, spread
from ultrajax.jobs.outcome import Outcome
from ultrajax.messages import tell
from ultrajax.scan.pictures import Pictures
from ultrajax.scan.verdict import Scan

# A frame is taken to show no clear tongue if it is this many times as uncertain as its recording's
# lower quartile.
_NO_CLEAR_TONGUE = 1.5
_MOST_COMPARED = 500  # Frames. Every pair of them is compared.


class _Origin(NamedTuple):
    """What a recording's pictures are made from."""

    recording: Recording
    scan: Scan
    recipe: str


class _Candidate(NamedTuple):
    recording: str
    frame: int
    points: Float[np.ndarray, "part 2"]
    weight: float
    shape: Float[np.ndarray, " coordinate"]  # On an upright canvas, so that scanners compare.


class Choice(NamedTuple):
    """A frame that was picked."""

    place: int
    weight: float  # That of all the frames that are more like it than like any other choice.


def most_typical(
    shapes: Float[np.ndarray, "frame coordinate"], weights: Float[np.ndarray, " frame"], count: int
) -> list[Choice]:
    """Picks frames so that every other is like one of them, since a correction mends the frames like it.

    Each choice most lowers the weighted sum of all frames' distances to their nearest choice. So it is
    typical of many frames and unlike the earlier choices, and a stray shape, which stands for no other,
    comes late.
    """
    pool = spread(len(shapes), max(_MOST_COMPARED, count))
    if len(pool) <= count:
        return [Choice(place, weights[place] * len(shapes) / len(pool)) for place in pool.tolist()]
    weights = weights[pool] * len(shapes) / len(pool)
    products = shapes[pool] @ shapes[pool].T
    squares = np.diag(products)
    distances = np.sqrt((squares[:, None] + squares - 2 * products).clip(min=0))
    chosen: list[int] = []
    to_nearest = np.full(len(pool), np.inf)
    for _ in range(count):
        remaining = np.minimum(distances, to_nearest) @ weights
        remaining[chosen] = np.inf
        chosen.append(int(remaining.argmin()))
        to_nearest = np.minimum(to_nearest, distances[chosen[-1]])
    totals = np.bincount(distances[chosen].argmin(0), weights, minlength=count)
    return list(map(Choice, pool[chosen].tolist(), totals.tolist()))


def rows_to_offer(
    contours: Contours, doubts: Float[np.ndarray, " frame"], count: int
) -> Int[np.ndarray, " row"]:
    """Returns the frames in which a person could see the tongue, or the `count` surest if those are fewer.

    A frame is judged against its own recording, since one that is unsure throughout has the most to gain.
    """
    is_passed_over = contours.repeats | contours.bridged | contours.corrected
    rows = np.flatnonzero(~np.isnan(contours.points).any((1, 2)) & ~is_passed_over)
    if len(rows) <= count:
        return rows
    ranked = np.sort(doubts[rows])
    limit = max(_NO_CLEAR_TONGUE * ranked[len(rows) // 4], ranked[count - 1])
    return rows[doubts[rows] <= limit]


@dataclasses.dataclass
class FramePicker:
    """Keeps `count` frames of each recording, and in the end that many of them all."""

    count: int
    written: int = 0
    _candidates: list[_Candidate] = dataclasses.field(default_factory=list)
    _origins: dict[str, _Origin] = dataclasses.field(default_factory=dict)

    def consider(self, recording: Recording, scan: Scan, contours: Contours, origin: str) -> None:
        """Notes a recording's best frames. `origin` names its content and its scan."""
        self._origins[recording.name] = _Origin(recording, scan, digest(code_version(), origin))
        if not self.count:
            return
        doubts = uncertainty.doubts(contours)
        rows = rows_to_offer(contours, doubts, self.count)
        if not len(rows):
            return
        shapes = scan.view((100, 100)).to_canvas(contours.points[rows]).reshape(len(rows), -1)
        # A frame counts by its expected squared error, so that doubtful kinds of frame get more choices.
        for best, weight in most_typical(shapes, doubts[rows] ** 2, self.count):
            row = rows[best]
            points = np.vstack([contours.points[row], contours.landmarks[row]]).astype(float)
            frame = int(contours.frames[row])
            self._candidates.append(_Candidate(recording.name, frame, points, weight, shapes[best].copy()))

    def write(self, out: OutputFolder, outcome: Outcome) -> None:
        """Writes the frames that were picked, and leaves no picture of a scan that is now seen otherwise."""
        weights = np.array([candidate.weight for candidate in self._candidates])
        shapes = np.array([candidate.shape for candidate in self._candidates])
        by_recording = collections.defaultdict(list)
        for index, _ in most_typical(shapes, weights, self.count):
            by_recording[self._candidates[index].recording].append(self._candidates[index])
        for name, chosen in by_recording.items():
            if _is_corrected(out, name):
                tell(f"{out.path / FOLDER / name} holds your corrections, and is left as it is.")
                continue
            with outcome.surviving():
                chosen.sort(key=lambda candidate: candidate.frame)
                _write_folder(out, chosen, self._origins[name])
                self.written += len(chosen)
        for table in sorted(out.path.glob(f"{FOLDER}/**/{TABLE}.csv")):
            name = table.parent.relative_to(out.path / FOLDER).as_posix()
            with outcome.surviving():
                self._tidy(out, name)

    def _tidy(self, out: OutputFolder, name: str) -> None:
        """Deals with the files of an earlier run. Corrections stay, with their pictures."""
        earlier = out.stale(f"{FOLDER}/{glob.escape(name)}/*")
        origin = self._origins.get(name)
        outdated = [file for file in earlier if not (origin and out.is_current(file, origin.recipe))]
        if not _is_corrected(out, name):
            for file in earlier if self.count else outdated:
                out.remove(file)
        elif origin:
            for file in outdated:
                if file.endswith(".png"):
                    _hide_more(out, file, origin)


def _hide_more(out: OutputFolder, file: str, origin: _Origin) -> None:
    """Blacks out of a labelled image what may no longer be shown. The rest stays as it was labelled."""
    image = read_recording(out.path / file)
    if image.shape != origin.recording.shape:
        return  # It is of the recording as that was once read, and the scan does not fit it.
    pictures = Pictures(image, dataclasses.replace(origin.scan, is_inverted=False), np.zeros(1, int))
    [canvas] = pictures.of(np.zeros(1, int))
    may_be_shown = pictures.window.undraw(canvas, image.shape) > 0
    shown = np.where(may_be_shown, image.read(np.zeros(1, int))[0], np.uint8(0))
    with out.write(file, origin.recipe) as path:
        Image.fromarray(shown).save(path)


def _is_corrected(out: OutputFolder, name: str) -> bool:
    tables = (out.path / FOLDER / name).glob("CollectedData*")
    return not all(out.may_write(f"{FOLDER}/{name}/{table.name}") for table in tables)


def _write_folder(out: OutputFolder, chosen: list[_Candidate], origin: _Origin) -> None:
    """Images keep the frames' size, so that labels are in the recording's pixels."""
    recording, scan, recipe = origin
    frames = np.array([candidate.frame for candidate in chosen])
    images = [image_name(frame) for frame in frames]
    pictures = Pictures(recording, scan, frames)
    for image, canvas in zip(images, pictures.of(frames), strict=True):
        with out.write(f"{FOLDER}/{recording.name}/{image}", recipe) as path:
            Image.fromarray(pictures.window.undraw(canvas, recording.shape)).save(path)
    labels = deeplabcut.Labels(images, np.stack([candidate.points for candidate in chosen]))
    with replacing(offered_table(out, recording.name)) as path:
        deeplabcut.write_labels(path, labels, SCORER)
    for suffix in (".csv", ".h5"):
        table = f"{FOLDER}/{recording.name}/{TABLE}{suffix}"
        with out.write(table, recipe) as path, writing(out.path / table, RuntimeError):
            deeplabcut.write_labels(path, labels, SCORER)
