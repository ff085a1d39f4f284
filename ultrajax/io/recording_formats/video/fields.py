"""Interlaced video weaves two fields, of the even and of the odd rows, that were taken at different times."""

import numpy as np
from jaxtyping import Float, UInt8

from ultrajax.io.recording import Frame

_POOL = 8  # Pixels along a row that are averaged.
_STILL = 0.2  # A mean squared change, in grey levels, that compression alone can cause.

_Fields = Float[np.ndarray, "frame row column"]


def first_field(frames: UInt8[np.ndarray, "frame height width"], declared: int | None) -> int | None:
    """Returns which rows were taken first: 0 for the even ones, 1 for the odd, and None if all at once.

    Files are often wrong about this, so moving pictures decide. In a woven one, a field differs from the
    other as much as from its neighbour in the next frame, and more from the field that is three away.

    Args:
        frames: Frames in a row.
        declared: What the file says, in the same terms. It stands where the frames do not tell.
    """
    if len(frames) < 2:
        return declared
    even, odd = _smoothed_fields(frames)
    motion = _difference(odd[1:], odd[:-1])
    if motion.mean() < _STILL:
        return declared
    within = _difference(even, odd)
    odd_to_next_even = _difference(even[1:], odd[:-1])
    even_to_next_odd = _difference(odd[1:], even[:-1])
    nearest = min(odd_to_next_even.mean(), even_to_next_odd.mean())
    excess = (nearest - within.mean()) / motion.mean()  # About 1 in whole frames, and 0 in woven ones.
    if excess > 0.4:
        return None
    lead = (even_to_next_odd - odd_to_next_even) / motion.mean()  # Positive if the even rows come first.
    mean_lead = lead.mean()
    is_steady = len(lead) > 4 and abs(mean_lead) > 3 * lead.std() / np.sqrt(len(lead))
    is_large = abs(mean_lead) > max(0.22, 2 * excess)
    if is_steady and is_large:
        return 0 if mean_lead > 0 else 1
    return declared


def _smoothed_fields(frames: UInt8[np.ndarray, "frame height width"]) -> tuple[_Fields, _Fields]:
    """Returns the even and the odd rows, brought to the same heights."""
    # Means along the rows and over a field's rows quieten the speckle, which changes from scan to scan.
    count, height, width = frames.shape
    pools = frames[..., : width // _POOL * _POOL].reshape(count, height, -1, _POOL)
    rows = pools.mean(-1, dtype=np.float32)
    even = (rows[:, 0:-4:2] + 6 * rows[:, 2:-2:2] + rows[:, 4::2]) / 8
    odd = (rows[:, 1:-2:2] + rows[:, 3::2]) / 2
    return even, odd[:, : even.shape[1]]


def _difference(first: _Fields, second: _Fields) -> Float[np.ndarray, " frame"]:
    return np.square(first - second).mean((1, 2))


def field_of(frame: Frame, parity: int) -> Frame:
    """Returns the even (0) or the odd (1) rows, with the mean of their neighbours in place of the others."""
    padded = np.pad(frame, ((1, 1), (0, 0)), mode="reflect").astype(np.uint16)
    first_other = 1 - parity
    above = padded[first_other:-2:2]
    below = padded[first_other + 2 :: 2]
    field = frame.copy()
    field[first_other::2] = (above + below + 1) // 2
    return field
