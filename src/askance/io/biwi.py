"""The run-length depth frames of the BIWI Kinect database."""

import struct
from pathlib import Path

import numpy as np

from askance.errors import InputError
from askance.limits import MAX_DEPTH_PIXELS, check_limit

_PAIR = struct.Struct("<ii")


def read_biwi(path: Path) -> np.ndarray:
    """Depths in millimetres, 0 where missing."""
    data = path.read_bytes()
    width, height = _PAIR.unpack_from(data)
    if width <= 0 or height <= 0:
        raise InputError("it is neither a BIWI depth frame nor bare values of the intrinsics' size")
    check_limit(width * height, MAX_DEPTH_PIXELS, "pixels")
    pixels, filled, offset = bytearray(2 * width * height), 0, _PAIR.size
    while filled < len(pixels):
        if offset + _PAIR.size > len(data):
            raise InputError(f"the file is cut off at row {filled // (2 * width)} of {height}")
        n_empty, n_full = _PAIR.unpack_from(data, offset)
        start, filled = filled + 2 * n_empty, filled + 2 * (n_empty + n_full)
        offset += _PAIR.size + 2 * n_full
        if n_empty < 0 or n_full < 0 or filled > len(pixels) or offset > len(data):
            raise InputError("the file is cut off or is not a BIWI depth frame: a run overflows")
        pixels[start:filled] = data[offset - 2 * n_full : offset]
    return np.frombuffer(pixels, "<i2").reshape(height, width)
