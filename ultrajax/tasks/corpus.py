"""A task's examples as arrays: whose they are, who is trained on and who is scored."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from ultrajax.datasets.cache import Examples
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.inputs.source import Source
from ultrajax.messages import a_few, tell
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.saved_model import Model


class Split(NamedTuple):
    """The rows to train on and those to score."""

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
    contents: np.ndarray  # Hashes that stay the same under any name, and in any company.
    digest: str
    facts: Mapping[str, Any]
    sources: Mapping[str, Source]  # By recording.
    by_frame: bool = False  # Splits at random, as papers do, so that speakers are on both sides.
    unlabelled: "Corpus | None" = None  # Frames with no labels, which may be learned from too.

    @classmethod
    def gather(
        cls, examples: Examples, convert: Callable[[dict[str, Any]], Arrays], picture: str | None = None
    ) -> "Corpus":
        """Reads all examples.

        Args:
            examples: A builder's.
            convert: From one of them to the task's arrays.
            picture: The field that an example is known by. By default it is known by its recording's content.
        """
        origins = collections.defaultdict(list)
        content_of = functools.cache(examples.content_of)

        def converted() -> Iterator[Arrays]:
            for index in range(len(examples)):
                example = examples[index]
                for field in ("speaker", "recording", "split", "label"):
                    origins[field].append(example.get(field, ""))
                content = example[picture].tobytes() if picture else content_of(example["recording"]).encode()
                origins["content"].append(hashlib.sha256(content).hexdigest()[:16])
                yield convert(example)

        arrays = collect(converted(), len(examples))
        return cls(
            arrays=arrays,
            speakers=np.array(origins["speaker"]),
            recordings=np.array(origins["recording"]),
            splits=np.array(origins["split"]),
            labels=np.array(origins["label"]),
            contents=np.array(origins["content"]),
            digest=digest(examples.fingerprints),
            facts=examples.facts,
            sources=examples.sources,
        )

    @classmethod
    def empty(cls) -> "Corpus":
        """Returns a corpus with no examples, for a run that has only unlabelled frames."""
        none = np.array([], str)
        return cls({}, none, none, none, none, none, digest=digest({}), facts={}, sources={})

    def class_numbers(self, classes: Sequence[str]) -> Int[np.ndarray, " example"]:
        """Returns the place of each example's label among `classes`, or -1 if it is none of them."""
        numbers = {name: number for number, name in enumerate(classes)}
        return np.array([numbers.get(label, -1) for label in self.labels], np.int32)

    def split(self, holdout: float, seed: int) -> Split:
        """Splits by the data's own splits, else by speaker, else by recording."""
        if not holdout or not len(self.speakers):
            return _split(np.zeros(len(self.speakers), bool), "no held-out data")
        if self.by_frame:
            places = np.random.default_rng(seed).permutation(len(self.speakers))
            return _split(places < holdout * len(places), f"a random {holdout:.0%} of the frames")
        if name := self._own_test_split:
            return Split(np.flatnonzero(self.splits == "train"), np.flatnonzero(self.splits == name), name)
        unit, groups = self.groups
        count = len(set(groups))
        if count < 2:
            raise InputError(
                "The data is a single recording, so none can be held out. Add more, or give --holdout=0."
            )
        held = _spare_groups(groups, self.labels, holdout, seed)
        if not held:
            raise InputError(
                f"Each {unit} has the only examples of some class. Add more data, or give --holdout=0."
            )
        return _split(np.isin(groups, held), f"{len(held)} held-out {unit}(s) of {count}")

    def spare(self, rows: Int[np.ndarray, " row"], share: float, seed: int) -> Bool[np.ndarray, " row"]:
        """Chooses about this share of the rows' speakers, or else recordings, and leaves every class."""
        held: list[str] = []
        for groups in (self.speakers[rows], self.recordings[rows]):
            if share and (held := _spare_groups(groups, self.labels[rows], share, seed)):
                break
        return np.isin(groups, held)

    def learning_from(self, unlabelled: "Corpus", held_out: Int[np.ndarray, " row"]) -> "Corpus":
        """Returns the corpus with these unlabelled frames, less any of a held-out speaker or recording."""
        names = {*self.speakers[held_out], *self.recordings[held_out]} - {""}
        is_held_out = np.isin(unlabelled.speakers, list(names)) | np.isin(unlabelled.recordings, list(names))
        if is_held_out.any():
            tell(f"Skipped {a_few(sorted(set(unlabelled.recordings[is_held_out])))}: held out for scoring.")
        splits = np.where(is_held_out, "test", "train")
        return dataclasses.replace(self, unlabelled=dataclasses.replace(unlabelled, splits=splits))

    @property
    def groups(self) -> tuple[str, np.ndarray]:
        """The largest unit by which the examples can be divided."""
        return ("speaker", self.speakers) if len(set(self.speakers)) > 1 else ("recording", self.recordings)

    @property
    def _own_test_split(self) -> str | None:
        return next((name for name in ("test", "validation") if name in self.splits), None)

    def provenance(self, rows: np.ndarray) -> dict[str, Any]:
        """Returns what a model keeps in order to recognise its training data. It names nobody."""
        return {
            "data": self.digest,
            "speakers": sorted(_hash(self.digest, name) for name in set(self.speakers[rows])),
            "contents": sorted(set(self.contents[rows].tolist())),
        }

    def scored_by(self, model: Model) -> tuple[Int[np.ndarray, " row"], str]:
        """Returns the rows to evaluate `model` on, and words for them and for what it has seen of them."""
        is_own_data = model.facts["data"] == self.digest
        if is_own_data:
            _, rows, name = self.split(model.config.holdout, model.config.seed)
            if not len(rows):
                return np.arange(len(self.speakers)), "the training data itself, so the scores are optimistic"
        else:
            name = self._own_test_split or "all the data given"
            rows = np.flatnonzero(self.splits == (self._own_test_split or "train"))
        return rows, "; ".join([name, *self._overlap(model, rows)])

    def _overlap(self, model: Model, rows: np.ndarray) -> list[str]:
        """Returns words for what the model, or any that it started from, has seen of these rows."""
        lineage = [model.facts, *model.facts.get("inherited", [])]
        trained_on = [content for facts in lineage for content in facts.get("contents", [])]
        is_seen = np.isin(self.contents, trained_on)
        speakers = set(self.speakers[rows])
        # Whatever they are called now, a speaker was trained on if any of their frames was.
        known = set(self.speakers[is_seen]) | {each for each in speakers if _is_in(lineage, each)}
        findings = []
        seen = is_seen[rows].sum()
        shared = (speakers & known) - {""}
        if seen and not self.by_frame:
            findings.append(f"{seen} of its {len(rows)} frames were trained on, so the scores are optimistic")
        if shared:
            findings.append(f"{len(shared)} of its {len(speakers)} speaker(s) were trained on")
        elif "" in speakers or _is_in(lineage, ""):
            findings.append("speakers are not named, and may be on both sides")
        elif any("contents" not in facts and facts["data"] != self.digest for facts in lineage):
            findings.append("the model keeps no record of its frames, which may be among these")
        elif not findings:
            findings.append("no speaker's name is on both sides")
        return findings


def inherited_from(parent: Model) -> list[dict[str, Any]]:
    """Returns the `provenance` of a model that another starts from, and that of its own parents."""
    own: dict[str, Any] = {
        name: parent.facts[name] for name in ("data", "speakers", "contents") if name in parent.facts
    }
    return [own, *parent.facts.get("inherited", [])]


def _is_in(lineage: Sequence[Mapping[str, Any]], speaker: str) -> bool:
    return any(_hash(facts["data"], speaker) in facts["speakers"] for facts in lineage)


def _spare_groups(groups: np.ndarray, labels: np.ndarray, share: float, seed: int) -> list[str]:
    """Chooses about this share of the groups, but none that would take the last examples of a class."""
    names = np.random.default_rng(seed).permutation(np.unique(groups))
    wanted = max(round(share * len(names)), 1)
    held: list[str] = []
    for name in names:
        if len(held) < wanted and set(labels[~np.isin(groups, [*held, name])]) == set(labels):
            held.append(name)
    return held


def _split(held: Bool[np.ndarray, " example"], name: str) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held), name)


def _hash(salt: str, speaker: str) -> str:
    return hashlib.sha256(f"{salt} {speaker}".encode()).hexdigest()[:16]
