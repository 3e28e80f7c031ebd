"""Depth frames: as 16-bit or float pictures, as arrays, and as bare values."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from askance.errors import InputError
from askance.geometry.camera import Calibration, Intrinsics
from askance.io.biwi import read_biwi
from askance.io.guard import parsing
from askance.io.intrinsics import fitted, intrinsics_beside, to_calibration
from askance.io.photos import open_picture, read_pages
from askance.io.sources import EVERY_FRAME, Camera, DepthFrame, Photo, Selection
from askance.limits import MAX_DEPTH_PIXELS, check_limit

DEFAULT_SCALE = 1000.0
NEEDS_DEPTH = (
    "a depth frame must be one channel of 16-bit or float values, not a preview, and needs "
    "--intrinsics, or a file such as intrinsics.json beside it"
)
ARRAY_ENDINGS = (".npy", ".npz")
_PREVIEW_COLOURS = 257  # a colour map, and a colour for what is missing
_MISSING = np.uint16(65535)  # as a Python int, it crashes NumPy 2.1 beside int16 values
_FARTHEST_M = 50.0  # no sensor resolves a face beyond it, nor within as many millimetres
_NEAREST_M = 0.05


def read_depth(
    path: str | PathLike[str], intrinsics: Camera | None = None, depth_scale: float | None = None
) -> DepthFrame:
    """Read a frame as `to_metres` gives it. Without `intrinsics`, those beside the file serve."""
    path = Path(path)
    with parsing(path, "a depth frame"):
        calibration = calibration_for(path, intrinsics)
        values = _read_values(path, calibration.intrinsics)
    return to_metres(DepthFrame(values, calibration), depth_scale)


def read_stack(
    path: Path, selection: Selection = EVERY_FRAME, intrinsics: Camera | None = None
) -> Iterator[tuple[int, DepthFrame]]:
    """The number and raw values of each frame of an array (n, h, w), or of a picture's pages."""
    calibration = calibration_for(path, intrinsics)
    if path.suffix.lower() in ARRAY_ENDINGS:
        pages = ((n, Photo(a)) for n, a in enumerate(_arrays(path)) if selection.takes(n, None))
    else:
        pages = (page for page in read_pages(path, selection))
    for number, page in pages:
        yield number, DepthFrame(page.pixels, calibration, page.time_s)


def count_arrays(path: Path) -> int:
    """How many frames a NumPy file holds."""
    with parsing(path, "a depth frame", streamed=True), _open_array(path) as file:
        return _array_layout(file)[0]


def calibration_for(path: Path, intrinsics: Camera | None) -> Calibration:
    """The given intrinsics, or else those beside a file."""
    camera = intrinsics_beside(path) if intrinsics is None else intrinsics
    if camera is None:
        raise InputError(f"there are no intrinsics: {NEEDS_DEPTH}")
    return to_calibration(camera)


def has_few_colours(image: Image.Image) -> bool:
    """Whether a picture is grey or colour-mapped, as every preview of depth is."""
    sampled = image.resize([-(-n // 4) for n in image.size], Image.Resampling.NEAREST)
    return sampled.getcolors(_PREVIEW_COLOURS) is not None


def to_metres(frame: DepthFrame, depth_scale: float | None = None) -> DepthFrame:
    """The frame in float32 metres, 0 where missing, undistorted, with `Intrinsics` that fit it."""
    values = np.asarray(frame.depth)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu" or values.itemsize < 2:
        raise InputError(f"{NEEDS_DEPTH}; got {values.dtype} of shape {values.shape}")
    check_limit(values.size, MAX_DEPTH_PIXELS, "pixels")
    calibration = to_calibration(frame.intrinsics)
    camera = fitted(calibration, values.shape[1], values.shape[0])
    camera = replace(camera, width=values.shape[1], height=values.shape[0])
    if any(calibration.distortion):
        values = np.append(values, values.dtype.type(0))[
            _undistorting(camera, calibration.distortion)
        ]
    if values.dtype.kind != "f":  # a recorder's scale is that of its whole numbers
        depth_scale = depth_scale or calibration.depth_scale
    sample = values[::8, ::8][_is_seen(values[::8, ::8])]
    scale = _scale(sample, depth_scale) if sample.size else depth_scale or DEFAULT_SCALE
    metres = np.multiply(values, np.float32(1 / scale), dtype=np.float32, casting="unsafe")
    metres[~_is_seen(values) if values.dtype.kind != "u" else values == _MISSING] = 0
    color_camera = frame.color_camera or calibration.color
    return replace(
        frame, depth=metres, intrinsics=camera, color_camera=color_camera, units_per_metre=scale
    )


def _is_seen(values: np.ndarray) -> np.ndarray:
    return (values > 0) & (values != _MISSING) & (values < np.inf)


@lru_cache(4)
def _undistorting(camera: Intrinsics, distortion: tuple[float, ...]) -> np.ndarray:
    """For each pixel of a pinhole image, the flat index of the one that the lens took it to.

    That is the nearest, since a mean of depths would bridge edges; −1 where there is none.
    """
    k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, *[0.0] * 8)[:8]
    height, width = camera.height or 0, camera.width or 0
    rows, columns = np.indices((height, width))
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    columns = np.rint(camera.cx + camera.fx * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)))
    rows = np.rint(camera.cy + camera.fy * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)))
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return np.where(inside, rows * width + columns, -1).astype(np.intp)


def _scale(sample: np.ndarray, depth_scale: float | None) -> float:
    """Units in a metre, once they put the scene at a distance that a sensor can see."""
    nearest, farthest = float(sample.min()), float(sample.max())
    in_metres = sample.dtype.kind == "f" and nearest < _FARTHEST_M
    scale = depth_scale or (1.0 if in_metres else DEFAULT_SCALE)
    if nearest / scale > _FARTHEST_M or farthest / scale < _NEAREST_M:
        raise InputError(
            f"at {scale:g} units a metre the scene lies from {nearest / scale:.3g} to "
            f"{farthest / scale:.3g} m away: give the right --depth-scale"
        )
    return scale


def _read_values(path: Path, camera: Intrinsics) -> np.ndarray:
    ending = path.suffix.lower()
    if ending in ARRAY_ENDINGS:
        return next(_arrays(path))
    if ending in (".bin", ".raw"):
        return _read_bare(path, camera)
    if ending == ".exr":
        return _read_exr(path)
    with open_picture(path) as image:
        check_limit(image.width * image.height, MAX_DEPTH_PIXELS, "pixels")
        if image.format == "PPM" and isinstance(stated := vars(image)["tile"][0].args, tuple):
            # Pillow stretches a PGM file's stated maximum to 65535.
            return np.rint(np.asarray(image) * (stated[-1] / 65535)).astype(np.uint16)
        return np.asarray(image)


def _read_bare(path: Path, camera: Intrinsics) -> np.ndarray:
    """Little-endian 16-bit or float values with no header, or else BIWI's runs."""
    n_bytes, width, height = path.stat().st_size, camera.width, camera.height
    if not (width and height):  # the one size of that many bytes that has cx and cy mid-frame
        widths = range(int(1.76 * camera.cx) + 1, min(int(2.3 * camera.cx), 10_000))
        sizes = [
            (w, n_bytes // (size * w))
            for w in widths
            for size in (2, 4)
            if n_bytes % (size * w) == 0
        ]
        width, height = min(
            (size for size in sizes if size[0] % 4 == 0 and abs(size[1] / camera.cy - 2) < 0.3),
            key=lambda size: math.hypot(size[0] - 2 * camera.cx, size[1] - 2 * camera.cy),
            default=(0, 0),
        )
    is_bare = n_bytes in (2 * width * height, 4 * width * height)
    stated = np.fromfile(path, "<i4", 2).tolist()
    if path.suffix.lower() == ".bin" and not (is_bare and stated != [width, height]):
        return read_biwi(path)
    if not is_bare:
        raise InputError(
            f"its {n_bytes:,} bytes are not one frame of 16-bit or float values at the size that "
            "the intrinsics are for: give intrinsics with its width and height"
        )
    check_limit(width * height, MAX_DEPTH_PIXELS, "pixels")
    return np.fromfile(path, "<u2" if n_bytes == 2 * width * height else "<f4").reshape(height, -1)


def _read_exr(path: Path) -> np.ndarray:
    import OpenEXR

    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    check_limit(math.prod((high - low + 1).tolist()), MAX_DEPTH_PIXELS, "pixels")
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    name = next((name for name in ("Z", "R", "Y") if name in channels), None)
    return channels[name or next(iter(channels))].pixels.astype(np.float32)


def _open_array(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".npy":
        return path.open("rb")
    with ZipFile(path) as archive:  # an open member outlives it
        names = archive.namelist()
        depths = [name for name in names if "depth" in name.lower() and "scale" not in name.lower()]
        if len(depths or names) != 1:
            raise InputError(
                f"it needs one array, or one named depth; it has {', '.join(names)[:200]}"
            )
        return archive.open((depths or names)[0])


def _array_layout(file: IO[bytes]) -> tuple[int, tuple[int, ...], bool, np.dtype]:
    """The number of frames, their shape, whether it is stored by columns, and the values' type."""
    is_first = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    is_stack = len(shape) == 4 or (len(shape) == 3 and shape[2] > 4)
    count, shape = (shape[0], shape[1:]) if is_stack else (1, shape)
    check_limit(math.prod(shape) * (count if by_columns else 1), MAX_DEPTH_PIXELS, "pixels")
    if dtype.kind not in "fiu":
        raise InputError(f"{NEEDS_DEPTH}; got {dtype}")
    return count, shape, by_columns, dtype


def _arrays(path: Path) -> Iterator[np.ndarray]:
    """A NumPy file's frames, one at a time, so that a long stack is never held whole."""
    with parsing(path, "a depth frame", streamed=True), _open_array(path) as file:
        count, shape, by_columns, dtype = _array_layout(file)
        n_bytes = math.prod(shape) * dtype.itemsize
        if by_columns:
            yield from np.frombuffer(file.read(count * n_bytes), dtype).reshape(
                count, *shape, order="F"
            )
        else:
            yield from (
                np.frombuffer(file.read(n_bytes), dtype).reshape(shape) for _ in range(count)
            )
