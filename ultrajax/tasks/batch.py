"""A job over many inputs, of which a bad one does not stop the others."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import tqdm

from ultrajax.errors import InputError, describe

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def chained(
        self, job: Callable[[Item], Iterator[Result]], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """For inputs that give many results each. A fault of the caller's, as in writing, is not survived."""
        for item in items:
            with self.surviving():
                for result in job(item):
                    yield item, result
