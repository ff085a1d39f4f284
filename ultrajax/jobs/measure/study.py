"""All of a study's recordings. They wait on disk, since none is measured until its speaker is known whole."""

import collections
import dataclasses
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.stretch import common_stretch, sure_ends
from ultrajax.errors import InputError
from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.io.labels.marks import labels_at
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.reading import Labelled
from ultrajax.jobs.measure.sureness import in_blocks, is_sure
from ultrajax.messages import a_few


@dataclasses.dataclass(frozen=True)
class Summary:
    """What is kept in memory of one recording.

    Attributes:
        contours: Without frames: the names, the user's columns and the axes.
        folder: Where the recording is.
        mean_tongue: The upright mean of its labelled frames.
        labelled_frames: How many those are.
    """

    contours: Contours
    folder: Path
    mean_tongue: Float[np.ndarray, "point 2"]
    labelled_frames: int


class Study:
    """Takes recordings, and gives them back in the same order.

    Args:
        spool: An empty temporary file, in which they wait.
        options: The user's.

    Attributes:
        summaries: One for each recording.
        token_counts: How many intervals have each label, whether or not it is chosen.
    """

    def __init__(self, spool: IO[bytes], options: Options) -> None:
        self.summaries: list[Summary] = []
        self.token_counts: collections.Counter[str] = collections.Counter()
        self._spool = spool
        self._options = options
        # By the number of points and the speaker, and then by label: what `common_stretch` takes.
        self._end_counts: dict[tuple[int, str], dict[str, np.ndarray]] = collections.defaultdict(dict)

    def extend(self, recordings: Iterable[Labelled]) -> None:
        """Adds recordings."""
        for labelled in recordings:
            pickle.dump(labelled, self._spool, pickle.HIGHEST_PROTOCOL)
            contours = labelled.contours
            labels = frame_labels(labelled)
            self._count_ends(contours, labels)
            self.token_counts.update(mark.label for mark in labelled.marks)
            points = contours.points[labels != ""]
            mean_tongue = contours.upright(uncertainty.mean_of_known(np.moveaxis(points, 0, -1)))
            self.summaries.append(
                Summary(_without_frames(contours), labelled.folder, mean_tongue, len(points))
            )

    def __iter__(self) -> Iterator[Labelled]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in self.summaries)

    def check_labels(self) -> None:
        """Raises `InputError` if a label that is asked for is in no TextGrid."""
        for label in self._options.labels:
            if label not in self.token_counts:
                known = a_few([name for name, _ in self.token_counts.most_common()]) or "none"
                raise InputError(
                    f"No interval has the label '{label}'. Check its letter case, and --tier; "
                    f"the labels are {known}."
                )

    def stretches(self, is_pooled: bool) -> dict[tuple[int, str], tuple[int, int]]:
        """Returns the first and last point to measure, by the number of points and the speaker.

        With `is_pooled`, all speakers have the same.
        """
        pools = {
            (count, speaker): (count, "" if is_pooled else speaker) for count, speaker in self._end_counts
        }
        voters: dict[tuple[int, str], list[np.ndarray]] = collections.defaultdict(list)
        for key, by_label in self._end_counts.items():
            chosen = [counts for label, counts in by_label.items() if label and self._options.chooses(label)]
            voters[pools[key]] += chosen or by_label.values()
        by_pool = {pool: self._stretch(np.array(counts)) for pool, counts in voters.items()}
        return {key: by_pool[pool] for key, pool in pools.items()}

    def _stretch(self, counts: Int[np.ndarray, "label 2 point"]) -> tuple[int, int]:
        given = self._options.stretch
        last_point = counts.shape[2] - 1
        if given and given[1] > last_point:
            raise InputError(
                f"stretch ends at point {given[1]}, and some contours at {last_point}. Give a shorter one."
            )
        return given or ((0, last_point) if self._options.partial else common_stretch(counts))

    def _count_ends(self, contours: Contours, labels: np.ndarray) -> None:
        count = contours.points.shape[1]
        blocks = in_blocks(np.arange(len(labels)))
        first, last = np.concatenate([sure_ends(is_sure(contours, rows, self._options)) for rows in blocks]).T
        by_label = self._end_counts[count, contours.speaker]
        for label in set(labels):
            votes = (labels == label) & (first <= last)
            counts = np.array([np.bincount(end[votes], minlength=count) for end in (first, last)])
            by_label[label] = by_label.get(label, 0) + counts


def frame_labels(labelled: Labelled) -> np.ndarray:
    """Returns each frame's label: that of its interval, or with no TextGrid another tool's annotation."""
    contours = labelled.contours
    if contours.labels and not labelled.marks:
        return np.array(contours.labels, object)
    return labels_at(contours.times, labelled.marks)


def _without_frames(contours: Contours) -> Contours:
    kept = ("recording", "speaker", "session", "carried", "tip", "probe", "mm_per_px", "apex", "has_pixels")
    no_points = np.zeros((0, *contours.points.shape[1:]))
    return Contours.of(no_points, **{name: getattr(contours, name) for name in kept})
