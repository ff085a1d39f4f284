"""A recording's sound, of which any stretch is at hand at once."""

import contextlib
import io
import tempfile
import threading
import wave
from pathlib import Path

import numpy as np
from jaxtyping import Int16

from ultrajax.errors import InputError, describe
from ultrajax.io.audio import RATE, read_sound
from ultrajax.io.output.atomic import writing
from ultrajax.messages import tell

_BYTES = 2  # Of a sample.
_LOUDEST = 2**15 - 1


class Sound:
    """Decodes the sound in a thread, into a temporary file that has no name.

    Samples are counted from the first, as everywhere else. Seeking would trust the file's own stamps.

    Args:
        path: The file that holds it.
        end: How many seconds are wanted.
    """

    def __init__(self, path: Path, end: float) -> None:
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._progress = threading.Condition()
        self._count = 0
        self._is_done = False
        threading.Thread(target=self._decode, args=(path, end), daemon=True).start()

    def close(self) -> None:
        """Stops decoding, and frees the file."""
        with self._progress:
            self._spool.close()

    def samples(self, start: float, end: float) -> Int16[np.ndarray, " sample"]:
        """Returns those between two times, once they are decoded. Beyond the sound's ends is silence."""
        first = round(start * RATE)
        stop = round(end * RATE)
        samples = np.zeros(stop - first, np.int16)
        silent = min(max(-first, 0), len(samples))
        with self._progress:
            self._progress.wait_for(lambda: self._is_done or self._count >= stop)
            if not self._spool.closed:
                self._spool.seek(max(first, 0) * _BYTES)
                self._spool.readinto(samples[silent:])
        return samples

    def wav(self, start: float, end: float) -> bytes:
        """Returns those samples as a file, which has none of the original's metadata."""
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((1, _BYTES, RATE, 0, "NONE", ""))
            writer.writeframes(self.samples(start, end))
        return file.getvalue()

    def envelope(self, start: float, end: float, bins: int) -> Int16[np.ndarray, "2 bin"]:
        """Returns the lowest and the highest sample in each of `bins` equal stretches."""
        samples = self.samples(start, max(end, start + 1 / RATE))
        edges = np.arange(bins) * len(samples) // bins
        return np.stack([np.minimum.reduceat(samples, edges), np.maximum.reduceat(samples, edges)])

    def _decode(self, path: Path, end: float) -> None:
        try:
            # What comes after damage is silence.
            with writing(Path(tempfile.gettempdir())), contextlib.suppress(InputError):
                for position, samples in read_sound(path, 0, end):
                    with self._progress:
                        if self._spool.closed:
                            return
                        self._spool.seek(position * _BYTES)
                        self._spool.write((samples.clip(-1, 1) * _LOUDEST).astype(np.int16).tobytes())
                        self._count = position + len(samples)
                        self._progress.notify_all()
        except OSError as error:
            tell(f"The sound is cut short. {describe(error)}")
        finally:
            with self._progress:
                self._is_done = True
                self._progress.notify_all()
