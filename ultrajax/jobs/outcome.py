"""How a job over many inputs went. A bad input does not stop the others."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from ultrajax.errors import InputError, describe
from ultrajax.messages import MOST_NAMED, a_few, tell

if TYPE_CHECKING:  # It imports NumPy, which `--help` does without.
    from ultrajax.io.output.folder import OutputFolder


@dataclasses.dataclass
class Outcome:
    """What a job did. Printing it gives what the command prints.

    Attributes:
        done: How many recordings were finished.
        faults: A line for each input that failed. Each was also told on stderr as it came.
        summary: Lines that say what was written, and where.

    Example:
        >>> import ultrajax
        >>> with open("empty.mp4", "w"):
        ...     pass
        >>> outcome = ultrajax.trace_files("empty.mp4", "nothing")
        >>> outcome.done, outcome.faults
        (0, ['empty.mp4 is empty, damaged or not a video. Copy or export it again.'])
    """

    done: int = 0
    faults: list[str] = dataclasses.field(default_factory=list)
    summary: list[str] = dataclasses.field(default_factory=list)
    _notes: dict[str, list[str]] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def __str__(self) -> str:
        return "\n".join(self.summary)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """Opens a block that a bad input ends early, as one more of `faults`."""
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
            tell(f"{recording} has the status '{status}': {'; '.join(notes)}.")

    def tell_notes(self, out: "OutputFolder", command: str) -> None:
        """Tells the notes that have been kept, and forgets them.

        Where a note has too many recordings to name, all are listed in a file of `command` in `out`.
        """
        listing = f"notes_of_{command}.txt"
        long_notes = {note: names for note, names in self._notes.items() if len(names) > MOST_NAMED}
        for note, names in self._notes.items():
            where = f" (all are listed in {out.path / listing})" if note in long_notes else ""
            tell(f"{a_few(names)}{where}: {note}.")
        self._notes.clear()
        if long_notes:
            paragraphs = ["\n  ".join([f"{note}:", *names]) for note, names in long_notes.items()]
            with self.surviving(), out.write(listing) as path:
                path.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
        elif out.stale(listing):
            out.remove(listing)

    def chained[Item, Result](
        self, read: Callable[[Item], Iterator[Result | InputError]], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Yields each item with each of its results. A caller's fault, as in writing, is not survived."""
        for item in items:
            with self.surviving():
                for result in read(item):
                    if isinstance(result, InputError):
                        self._fail(result)
                    else:
                        yield item, result

    def _fail(self, error: InputError | OSError) -> None:
        self.faults.append(describe(error))
        tell(self.faults[-1])
