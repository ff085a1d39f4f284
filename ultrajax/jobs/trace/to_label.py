"""Picks the frames that are most worth correcting, and writes them as DeepLabCut's labelling folders."""

import collections
import dataclasses
import glob
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import Contours
from ultrajax.io.identity import code_version, digest
from ultrajax.io.inputs.finding import read_recording
from ultrajax.io.output.atomic import writing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.jobs.outcome import Outcome
from ultrajax.messages import tell
from ultrajax.scan.pictures import Pictures
from ultrajax.scan.verdict import Scan

FOLDER = "labeled-data"
_SCORER = "ultrajax"


class _Origin(NamedTuple):
    """What a recording's pictures are made from."""

    recording: Recording
    scan: Scan
    recipe: str


class _Candidate(NamedTuple):
    recording: str
    frame: int
    points: Float[np.ndarray, "part 2"]
    doubt: float
    shape: Float[np.ndarray, " coordinate"]  # On an upright canvas, so that scanners compare.


def most_useful(
    doubts: Float[np.ndarray, " frame"], shapes: Float[np.ndarray, "frame coordinate"], count: int
) -> list[int]:
    """Picks the most doubtful frame, then each time the greatest product of doubt and distance from those."""
    chosen = []
    distances = np.full(len(doubts), 1e6)
    for _ in range(min(count, len(doubts))):
        chosen.append(int((doubts * distances).argmax()))
        distances = np.minimum(distances, np.linalg.norm(shapes - shapes[chosen[-1]], axis=1))
        distances[chosen] = -1
    return chosen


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
        rows = np.flatnonzero(~np.isnan(contours.points).any((1, 2)) & ~contours.repeats)
        if not (self.count and len(rows)):
            return
        shapes = scan.view((100, 100)).to_canvas(contours.points[rows]).reshape(len(rows), -1)
        doubts = 1.01 - contours.confidence[rows].mean(1)
        for best in most_useful(doubts, shapes, self.count):
            row = rows[best]
            points = np.vstack([contours.points[row], contours.landmarks[row]]).astype(float)
            frame = int(contours.frames[row])
            self._candidates.append(
                _Candidate(recording.name, frame, points, doubts[best], shapes[best].copy())
            )

    def write(self, out: OutputFolder, outcome: Outcome) -> None:
        """Writes the frames that were picked, and leaves no picture of a scan that is now seen otherwise."""
        doubts = np.array([candidate.doubt for candidate in self._candidates])
        shapes = np.array([candidate.shape for candidate in self._candidates])
        by_recording = collections.defaultdict(list)
        for index in most_useful(doubts, shapes, self.count):
            by_recording[self._candidates[index].recording].append(self._candidates[index])
        for name, chosen in by_recording.items():
            if _is_corrected(out, name):
                tell(f"{out.path / FOLDER / name} holds your corrections, and is left as it is.")
                continue
            with outcome.surviving():
                chosen.sort(key=lambda candidate: candidate.frame)
                _write_folder(out, chosen, self._origins[name])
                self.written += len(chosen)
        for table in sorted(out.path.glob(f"{FOLDER}/**/CollectedData_{_SCORER}.csv")):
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
    images = [f"img{frame:06}.png" for frame in frames]
    pictures = Pictures(recording, scan, frames)
    for image, canvas in zip(images, pictures.of(frames), strict=True):
        with out.write(f"{FOLDER}/{recording.name}/{image}", recipe) as path:
            Image.fromarray(pictures.window.undraw(canvas, recording.shape)).save(path)
    labels = deeplabcut.Labels(images, np.stack([candidate.points for candidate in chosen]))
    for suffix in (".csv", ".h5"):
        table = f"{FOLDER}/{recording.name}/CollectedData_{_SCORER}{suffix}"
        with out.write(table, recipe) as path, writing(out.path / table, RuntimeError):
            deeplabcut.write_labels(path, labels, _SCORER)
