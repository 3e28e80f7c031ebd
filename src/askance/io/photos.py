"""Photos, from files or memory, as upright 8-bit RGB."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.sources import Photo, ReducedPhoto
from askance.limits import MAX_PIXELS, check_limit

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "HEIF")

pi_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a 200-megapixel phone's
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(path: str | PathLike[str], enough: int | None = None) -> Photo:
    """Read a JPEG, PNG, BMP, TIFF, WebP or HEIC file, turned as a viewer would show it.

    A JPEG decodes several times faster at a half, quarter or eighth of its size, and is, if that
    leaves `enough` pixels along its longer edge.
    """
    with parsing(Path(path), "a picture"):
        try:
            with Image.open(path, formats=_FORMATS) as image:
                width, height = image.size
                check_limit(width * height, MAX_PIXELS, "pixels")
                factor = max(width, height) // enough if enough else 1
                if factor > 1 and image.format in ("JPEG", "MPO"):
                    image.draft(None, (max(width // factor, 1), max(height // factor, 1)))
                shrink = min(width / image.width, height / image.height)
                pixels = to_rgb(image)
                return ReducedPhoto(pixels, shrink=shrink) if shrink > 1 else Photo(pixels)
        except UnidentifiedImageError as error:
            raise InputError("it is not a JPEG, PNG, BMP, TIFF, WebP or HEIC picture") from error
        except Image.DecompressionBombError as error:
            raise InputError(f"it has more pixels than the limit of {MAX_PIXELS:,}") from error


def to_rgb(picture: Any) -> np.ndarray:
    """A PIL image or a grey, RGB or RGBA array as contiguous uint8 (h, w, 3), without alpha.

    Floats up to 1, and values past 255 (16-bit), are scaled to 8 bits.
    """
    pixels = _upright_pixels(picture) if isinstance(picture, Image.Image) else np.asarray(picture)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    is_picture = pixels.ndim == 3 and pixels.shape[2] <= 4 and pixels.size > 0
    if not is_picture or pixels.dtype.kind not in "buif":
        raise InputError(
            "a photo is an array of numbers, (height, width) or (height, width, channels); "
            f"got {pixels.dtype} {np.shape(picture)}"
        )
    check_limit(pixels.shape[0] * pixels.shape[1], MAX_PIXELS, "pixels")
    if pixels.shape[2] < 3:
        return np.repeat(_to_8_bits(pixels[..., :1]), 3, axis=2)
    return np.ascontiguousarray(_to_8_bits(pixels[..., :3]))


def _upright_pixels(image: Image.Image) -> np.ndarray:
    check_limit(image.width * image.height, MAX_PIXELS, "pixels")
    image.load()  # a TIFF turns itself upright here
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    # Pillow's conversion would clip the deep grey modes.
    is_plain = image.mode in ("RGB", "RGBA", "L", "F") or image.mode.startswith("I")
    return np.asarray(image if is_plain else image.convert("RGBA"))


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    low, high = pixels.min(), pixels.max()
    if not 0 <= low <= high <= 65535:  # also true for NaN
        raise InputError(f"pixel values must lie between 0 and 65535; got {low} to {high}")
    # Resampling may overshoot 1 a little; a picture of 0 to 255 is never that dark.
    white = 1 if pixels.dtype.kind in "bf" and high < 2 else 255 if high < 256 else 65535
    return np.rint(np.minimum(pixels * np.float32(255 / white), 255)).astype(np.uint8)
