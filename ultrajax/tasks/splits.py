"""Who is trained on and who is scored."""

import collections
import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Int

from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.source import Source
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.stored import Model


class Examples(Protocol):
    """A builder's examples. Each has a `speaker` (empty if unknown), a `recording` and a `split`."""

    @property
    def folder(self) -> Path: ...

    @property
    def fingerprints(self) -> Mapping[str, str]: ...

    @property
    def facts(self) -> Mapping[str, Any]: ...

    @property
    def sources(self) -> Mapping[str, Source]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> dict[str, Any]: ...


class Split(NamedTuple):
    train: Int[np.ndarray, " row"]
    test: Int[np.ndarray, " row"]
    name: str  # Of the test rows.


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """Examples as a task's arrays, with whose they are."""

    arrays: Arrays
    speakers: np.ndarray
    recordings: np.ndarray
    splits: np.ndarray
    labels: np.ndarray  # Empty strings where the task has no classes.
    digest: str
    facts: Mapping[str, Any]
    sources: Mapping[str, Source]  # By recording.
    by_frame: bool = False  # Splits at random, as papers do, so that speakers are on both sides.

    @classmethod
    def gather(cls, examples: Examples, convert: Callable[[dict[str, Any]], Arrays]) -> "Corpus":
        origins = collections.defaultdict(list)

        def converted() -> Iterator[Arrays]:
            for index in range(len(examples)):
                example = examples[index]
                for field in ("speaker", "recording", "split", "label"):
                    origins[field].append(example.get(field, ""))
                yield convert(example)

        arrays = collect(converted(), len(examples))
        speakers, recordings, splits, labels = map(np.array, origins.values())
        about = digest(examples.fingerprints), examples.facts, examples.sources
        return cls(arrays, speakers, recordings, splits, labels, *about)

    def split(self, holdout: float, seed: int) -> Split:
        """By the data's own splits, else by speaker, else by recording."""
        if not holdout:
            return _split(np.zeros(len(self.speakers), bool), "no held-out data")
        if self.by_frame:
            places = np.random.default_rng(seed).permutation(len(self.speakers))
            return _split(places < holdout * len(places), f"a random {holdout:.0%} of the frames")
        if name := self._own_test_split:
            return Split(np.flatnonzero(self.splits == "train"), np.flatnonzero(self.splits == name), name)
        unit, groups = self.groups
        names = np.random.default_rng(seed).permutation(np.unique(groups))
        if len(names) < 2:
            raise InputError(
                "The data is a single recording, so none can be held out. Add more, or give --holdout=0."
            )
        held: list[str] = []
        for name in names:
            keeps_every_class = set(self.labels[~np.isin(groups, [*held, name])]) == set(self.labels)
            if keeps_every_class and len(held) < max(round(holdout * len(names)), 1):
                held.append(name)
        if not held:
            raise InputError(
                f"Each {unit} has the only examples of some class. Add more data, or give --holdout=0."
            )
        return _split(np.isin(groups, held), f"{len(held)} held-out {unit}(s) of {len(names)}")

    @property
    def groups(self) -> tuple[str, np.ndarray]:
        """The largest unit by which the examples can be divided."""
        return ("speaker", self.speakers) if len(set(self.speakers)) > 1 else ("recording", self.recordings)

    @property
    def _own_test_split(self) -> str | None:
        return next((name for name in ("test", "validation") if name in self.splits), None)

    def provenance(self, rows: np.ndarray) -> dict[str, Any]:
        """What a model keeps in order to recognise its training data."""
        return {
            "data": self.digest,
            "speakers": sorted(_hash(self.digest, name) for name in set(self.speakers[rows])),
        }

    def scored_by(self, model: Model) -> tuple[Int[np.ndarray, " row"], str]:
        """The rows to evaluate `model` on, and words that say what they are."""
        if model.facts["data"] == self.digest:
            _, rows, name = self.split(model.config.holdout, model.config.seed)
            if not len(rows):
                return np.arange(len(self.speakers)), "the training data itself, so the scores are optimistic"
        else:
            name = self._own_test_split or "all the data given"
            rows = np.flatnonzero(self.splits == (self._own_test_split or "train"))
        speakers, trained = set(self.speakers[rows]), set(model.facts["speakers"])
        if shared := [name for name in speakers if name and _hash(model.facts["data"], name) in trained]:
            return rows, f"{name}; {len(shared)} of its {len(speakers)} speaker(s) were trained on"
        if "" in speakers or _hash(model.facts["data"], "") in trained:
            return rows, f"{name}; speakers are not named, and may be on both sides"
        return rows, f"{name}; no speaker's name is on both sides"


def _split(held: Bool[np.ndarray, " example"], name: str) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held), name)


def _hash(salt: str, speaker: str) -> str:
    return hashlib.sha256(f"{salt} {speaker}".encode()).hexdigest()[:16]
