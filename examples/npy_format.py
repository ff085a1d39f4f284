"""A recording format: NumPy's `.npy`, holding uint8 frames [frame, height, width].

To add it to ultrajax, put this file in `ultrajax/io/recording_formats/` and list its `FORMAT` in `table.py`
there. `read_recording` and the commands then find such files and read them. They hold no times, so give
`--fps`.
"""

import tokenize
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Int, UInt8

from ultrajax import InputError, Recording
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import Frame
from ultrajax.io.recording_formats.format import RecordingFormat
from ultrajax.io.settings.values import Settings

# All that NumPy raises on a file that is cut short, has a damaged header, or holds pickled objects.
_UNREADABLE = ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError


def is_npy(file: Path) -> bool:
    """Returns whether the file is ours to read. This is asked of every file, so it opens none."""
    return file.suffix.lower() == ".npy"


def read_npy(path: Path, settings: Settings) -> Recording:
    """Reads what the file states. ultrajax then applies `settings`, such as the frame rate and the crop."""
    count, height, width = _map_frames(path).shape

    def read_frames(numbers: Int[np.ndarray, " wanted"]) -> Iterator[Frame]:
        # A map holds its file open, and a study may have thousands, so each read makes its own.
        frames = _map_frames(path)
        for number in numbers:
            yield frames[number]

    # Recording itself refuses a file with no frames, or with frames of an absurd size.
    return Recording(
        path=path,
        kind="npy",
        shape=(height, width),
        times=np.full(count, np.nan),  # What is unknown is NaN, never a guess.
        on_audio_clock=False,  # Nothing says when the first frame was taken.
        reader=read_frames,
        files=(path,),  # Results are reused for as long as these files stay the same.
        audio=sound_beside(path),
    )


def _map_frames(path: Path) -> UInt8[np.ndarray, "frame height width"]:
    """Maps the file into memory, which reads only the frames that are used and never runs a pickle."""
    # Commands print an InputError as one line, so it gives the file, the fault and the remedy.
    try:
        frames = np.lib.format.open_memmap(path, mode="r")
    except _UNREADABLE as error:
        raise InputError(f"{path} is damaged or holds no plain array. Save it again with np.save.") from error
    if frames.dtype != np.uint8 or frames.ndim != 3:
        raise InputError(
            f"{path} holds {frames.dtype} of shape {frames.shape}. Save uint8 [frame, height, width]."
        )
    return frames


FORMAT = RecordingFormat(name=".npy", recognises=is_npy, read=read_npy)
