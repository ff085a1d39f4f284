"""A job over many inputs, of which a bad one does not stop the others."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import tqdm

from ultrajax.errors import InputError, describe

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_NAMED = 3


@dataclasses.dataclass
class Batch:
    """Counts what is done, tells each fault as it comes, and gathers notes to tell at the end."""

    tell: Callable[[str], None]
    faults: list[str] = dataclasses.field(default_factory=list)
    done: int = 0
    _notes: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """A block that a bad input ends early."""
        try:
            yield
        except (InputError, OSError) as error:
            self._fail(error)

    def note(self, recording: str, *notes: str) -> None:
        """Keeps what the user should know of a recording, so that a note that many share is told once."""
        for note in notes:
            self._notes.setdefault(note, []).append(recording)

    def report(self, recording: str, status: str, notes: Sequence[str]) -> None:
        """Like `note`, but a recording whose status is not "ok" gets a line of its own at once."""
        if status == "ok":
            self.note(recording, *notes)
        else:
            self.tell(f"{recording} has the status '{status}': {'; '.join(notes)}.")

    def tell_notes(self) -> None:
        """Tells the notes that have been kept, and forgets them."""
        for note, names in self._notes.items():
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            self.tell(f"{', '.join(names[:_MOST_NAMED])}{more}: {note}.")
        self._notes.clear()

    def results(self, job: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
        """What `job` gives for each item that is not at fault."""
        for item in tqdm.tqdm(items, title, unit="input", disable=None, delay=2, leave=False):
            with self.surviving():
                yield job(item)

    def chained(
        self, job: Callable[[Item], Iterator[Result | InputError]], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """For inputs that give many results each. A fault of the caller's, as in writing, is not survived."""
        for item in items:
            with self.surviving():
                for result in job(item):
                    if isinstance(result, InputError):
                        self._fail(result)
                    else:
                        yield item, result

    def _fail(self, error: InputError | OSError) -> None:
        self.faults.append(describe(error))
        self.tell(self.faults[-1])
