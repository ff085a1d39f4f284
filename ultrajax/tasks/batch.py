"""A job over many inputs, of which a bad one does not stop the others."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import tqdm

from ultrajax.errors import InputError, describe

Item, Result = TypeVar("Item"), TypeVar("Result")


@dataclasses.dataclass
class Batch:
    tell: Callable[[str], None]  # Is given each fault and note as it comes.
    faults: list[str] = dataclasses.field(default_factory=list)
    done: int = 0

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.faults.append(describe(error))
            self.tell(self.faults[-1])

    def results(self, job: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
        for item in tqdm.tqdm(items, title, unit="input", disable=None, delay=2, leave=False):
            with self.surviving():
                result = job(item)
                self.done += 1
                yield result
