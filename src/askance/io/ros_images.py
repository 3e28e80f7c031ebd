"""The pixels of ROS's `Image` and `CompressedImage` messages."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from askance.errors import InputError
from askance.io.photos import to_rgb
from askance.limits import MAX_VIDEO_PIXELS, check_limit

_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "32fc1": "f4"}
# Encoding: bytes a pixel, and FFmpeg's name for it.
_COLOURS = {
    "rgb8": (3, "rgb24"),
    **dict.fromkeys(("bgr8", "8uc3"), (3, "bgr24")),
    "rgba8": (4, "rgba"),
    "bgra8": (4, "bgra"),
    **dict.fromkeys(("mono8", "8uc1"), (1, "gray")),
    **dict.fromkeys(("yuv422", "uyvy"), (2, "uyvy422")),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, "yuyv422")),
    **{f"bayer_{order}8": (1, f"bayer_{order}8") for order in ("rggb", "bggr", "gbrg", "grbg")},
}
_DEPTH_HEADER_BYTES = 12  # of compressedDepth: a format, and two numbers for inverse depth


def is_depth_image(message: Any) -> bool:
    """Whether a message holds one channel of 16-bit or float values."""
    return _encoding(message) in _DEPTH_TYPES


def decode_image(message: Any) -> np.ndarray:
    """Depth values in the message's own unit, or RGB."""
    encoding = _encoding(message)
    if hasattr(message, "format"):
        return _decompressed(message.data.tobytes(), encoding, message.format)
    rows = message.data.reshape(message.height, message.step)
    if encoding in _DEPTH_TYPES:
        dtype = np.dtype((">" if message.is_bigendian else "<") + _DEPTH_TYPES[encoding])
        return rows[:, : message.width * dtype.itemsize].copy().view(dtype)
    if encoding not in _COLOURS:
        raise InputError(f"its images have the encoding {encoding}; {', '.join(_COLOURS)} are read")
    n_bytes, form = _COLOURS[encoding]
    pixels = rows[:, : message.width * n_bytes]
    if form == "rgb24":
        return pixels.reshape(message.height, message.width, n_bytes)
    import av

    check_limit(message.width * message.height, MAX_VIDEO_PIXELS, "pixels")
    frame: Any = av.VideoFrame(message.width, message.height, form)
    padded = np.frombuffer(frame.planes[0], np.uint8).reshape(message.height, -1)
    padded[:, : message.width * n_bytes] = pixels
    return frame.to_ndarray(format="rgb24", threads=1)


def _encoding(message: Any) -> str:
    return (getattr(message, "encoding", "") or message.format).split(";")[0].strip().lower()


def _decompressed(data: bytes, encoding: str, form: str) -> np.ndarray:
    if "rvl" in form:
        raise InputError("its depth is compressed as RVL: record it raw or as PNG")
    header = _DEPTH_HEADER_BYTES * ("compressedDepth" in form)
    with Image.open(BytesIO(data[header:]), formats=("JPEG", "PNG")) as image:
        check_limit(image.width * image.height, MAX_VIDEO_PIXELS, "pixels")
        values = np.asarray(image) if encoding in _DEPTH_TYPES else to_rgb(image)
    if encoding == "32fc1":
        factor, offset = np.frombuffer(data[4:header], "<f4")
        return np.where(values > 0, factor / (values - offset), 0)
    return values
