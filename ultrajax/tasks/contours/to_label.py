"""Picks the frames that are most worth correcting, and writes them as DeepLabCut's labelling folders."""

import collections
import dataclasses
import glob
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from ultrajax.io.contours import Contours
from ultrajax.io.fan import Fan
from ultrajax.io.output import OutputFolder, writing
from ultrajax.io.recording import Recording
from ultrajax.io.traces import deeplabcut
from ultrajax.plots.privacy import text_mask
from ultrajax.tasks.batch import Batch

FOLDER = "labeled-data"
_SCORER = "ultrajax"


class _Candidate(NamedTuple):
    recording: Recording
    fan: Fan
    frame: int
    points: Float[np.ndarray, "part 2"]
    doubt: float
    shape: Float[np.ndarray, " coordinate"]  # As shares of the fan, so that scanners compare.


def most_useful(
    doubts: Float[np.ndarray, " frame"], shapes: Float[np.ndarray, "frame coordinate"], count: int
) -> list[int]:
    """The most doubtful, then each time the greatest product of doubt and distance from those chosen."""
    chosen, distances = [], np.full(len(doubts), 1e6)
    for _ in range(min(count, len(doubts))):
        chosen.append(int((doubts * distances).argmax()))
        distances = np.minimum(distances, np.linalg.norm(shapes - shapes[chosen[-1]], axis=1))
        distances[chosen] = -1
    return chosen


@dataclasses.dataclass
class Picker:
    """Keeps `count` frames of each recording, and in the end that many of them all."""

    count: int
    _candidates: list[_Candidate] = dataclasses.field(default_factory=list)

    def consider(self, recording: Recording, fan: Fan | None, contours: Contours) -> None:
        rows = np.flatnonzero(~np.isnan(contours.points).any((1, 2)) & ~contours.repeats)
        if fan and len(rows):
            corner, extent = np.array(fan.box[:2]), np.ptp(fan.outline, axis=0)
            shapes = ((contours.points[rows] - corner) / extent).reshape(len(rows), -1)
            doubts = 1.01 - contours.confidence[rows].mean(1)
            for best in most_useful(doubts, shapes, self.count):
                row = rows[best]
                points = np.vstack([contours.points[row], contours.landmarks[row]]).astype(float)
                found = recording, fan, int(contours.frames[row]), points, doubts[best], shapes[best].copy()
                self._candidates.append(_Candidate(*found))

    def write(self, out: OutputFolder, batch: Batch) -> int:
        """Returns the number of frames written."""
        doubts, shapes = (
            np.array([getattr(c, name) for c in self._candidates]) for name in ("doubt", "shape")
        )
        by_recording, written = collections.defaultdict(list), 0
        for index in most_useful(doubts, shapes, self.count):
            by_recording[self._candidates[index].recording.name].append(self._candidates[index])
        for name, chosen in by_recording.items():
            tables = [f"{FOLDER}/{name}/CollectedData_{_SCORER}{suffix}" for suffix in (".csv", ".h5")]
            if not _is_corrected(out, f"{FOLDER}/{name}"):
                with batch.surviving():
                    _write_folder(out, tables, sorted(chosen, key=lambda candidate: candidate.frame))
                    written += len(chosen)
            else:
                batch.tell(f"{out.path / FOLDER / name} holds your corrections, and is left as it is.")
        for table in sorted(out.path.glob(f"{FOLDER}/**/CollectedData_{_SCORER}.csv")):
            folder = table.parent.relative_to(out.path).as_posix()
            if not _is_corrected(out, folder):
                for name in out.stale(f"{glob.escape(folder)}/*"):
                    out.remove(name)
        return written


def _is_corrected(out: OutputFolder, folder: str) -> bool:
    tables = (out.path / folder).glob("CollectedData*")
    return not all(out.may_write(f"{folder}/{table.name}") for table in tables)


def _write_folder(out: OutputFolder, tables: list[str], chosen: list[_Candidate]) -> None:
    """Frames keep their size, and all but the fan is black."""
    recording, fan = chosen[0].recording, chosen[0].fan
    shown = fan.mask(recording.shape) & (recording.kind == "ult" or ~text_mask(recording.sample()))
    frames, images = np.array([c.frame for c in chosen]), [f"img{c.frame:06}.png" for c in chosen]
    for image, frame in zip(images, recording.read(frames), strict=True):
        with out.write(f"{FOLDER}/{recording.name}/{image}") as path:
            Image.fromarray(frame * shown).save(path)
    for table in tables:
        with out.write(table) as path, writing(out.path / table, RuntimeError):
            deeplabcut.write_labels(
                path, deeplabcut.Labels(images, np.stack([c.points for c in chosen])), _SCORER
            )
