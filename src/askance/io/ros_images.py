"""The pixels of ROS's `Image` and `CompressedImage` messages."""

from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image

from askance.errors import InputError
from askance.io.photos import to_rgb
from askance.limits import MAX_VIDEO_PIXELS, check_limit

_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "32fc1": "f4"}
# Encoding: bytes a pixel, and OpenCV's conversion. It names Bayer patterns by their second row.
_COLOURS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(("mono8", "8uc1"), (1, cv2.COLOR_GRAY2RGB)),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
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
    n_bytes, conversion = _COLOURS[encoding]
    pixels = rows[:, : message.width * n_bytes].reshape(message.height, message.width, n_bytes)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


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
