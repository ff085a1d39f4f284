"""Writes H.264 whose pictures are single fields, as camcorders do and x264 cannot.

Every macroblock is raw samples (I_PCM), so only the headers of ITU-T H.264, section 7.3, are needed.
"""

import re

import numpy as np


def golomb(*values):
    """Returns the bits of the values' unsigned exponential Golomb codes."""
    codes = [f"{value + 1:b}" for value in values]
    return "".join(code.zfill(2 * len(code) - 1) for code in codes)


def unit(header, bits):
    """Returns a NAL unit: a start code, the header's byte, and the bits with no start code among them."""
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    payload = int(bits, 2).to_bytes(len(bits) // 8)
    return b"\0\0\0\1" + bytes([header]) + re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def picture(pixels, number, field):
    """Returns one slice. `field` is 0 for the top one, 1 for the bottom one, and None for a whole frame."""
    is_first = number == 0 and not field
    bits = golomb(0, 7, 0)  # From macroblock 0, an I slice, with picture parameters 0.
    bits += f"{number % 16:04b}"
    bits += "0" if field is None else f"1{field}"
    if is_first:
        bits += golomb(0)  # The IDR picture's ID.
    bits += f"{(2 * number + (field or 0)) % 256:08b}"  # Its place in the order of showing.
    bits += "00" if is_first else "0"  # The default marking of reference pictures.
    bits += golomb(0, 1)  # The default quantiser, and no deblocking.
    blocks = pixels.reshape(-1, 16, pixels.shape[1] // 16, 16).swapaxes(1, 2).reshape(-1, 256)
    no_colour = np.full(128, 128)
    for block in blocks:
        bits += golomb(25)  # I_PCM, whose samples start at a whole byte.
        bits += "0" * (-len(bits) % 8)
        bits += "".join(f"{sample:08b}" for sample in [*block, *no_colour])
    return unit(0x65 if is_first else 0x41, bits)


def write(path, frames, whole=()):
    """Writes 25 frames a second, top field first. The frames numbered in `whole` are coded as frames."""
    height, width = frames[0].shape
    sequence = f"{77:08b}{0:08b}{30:08b}" + golomb(0, 0, 0, 4, 2) + "0"
    sequence += golomb(width // 16 - 1, height // 32 - 1) + "0010" + "1"
    sequence += "00" + "110110" + "0" + f"1{1:032b}{50:032b}1" + "0000"  # Full range, and the timing.
    data = unit(0x67, sequence) + unit(0x68, golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + "111" + "100")
    for number, frame in enumerate(frames):
        for field in [None] if number in whole else [0, 1]:
            data += picture(frame if field is None else frame[field::2], number, field)
    path.write_bytes(data)
    return path
