"""Photos, from files or memory, as upright 8-bit RGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.sources import EVERY_FRAME, DecodedPhoto, Photo, Selection
from askance.limits import MAX_PIXELS, check_limit

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
_WHITES = (255, 1023, 4095, 16383, 65535)  # cameras write 8 to 16 bits into 16-bit files
_OTHER_BYTE_ORDER = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B"}  # N: as this processor has it
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101  # in a TIFF page

if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a 200-megapixel phone's
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(path: str | PathLike[str], enough: int | None = None) -> DecodedPhoto:
    """Read a picture file, turned as a viewer would show it.

    A JPEG decodes several times faster at a half, quarter or eighth of its size, and is, if that
    leaves `enough` pixels along its longer edge.
    """
    with open_picture(Path(path)) as image:
        width, height = image.size
        factor = max(width, height) // enough if enough else 1
        if factor > 1 and image.format in ("JPEG", "MPO"):
            image.draft(None, (max(width // factor, 1), max(height // factor, 1)))
        shrink = min(width / image.width, height / image.height)
        upright = _deep_colour(Path(path)) if _has_deep_colour(image) else _upright(image)
        like_depth = upright.mode.startswith(("I", "F")) and is_like_depth(np.asarray(upright))
        return DecodedPhoto(to_image(upright), shrink=shrink, like_depth=like_depth)


def read_pages(path: Path, selection: Selection = EVERY_FRAME) -> Iterator[tuple[int, Photo]]:
    """The number and values of each page of a TIFF, or of each timed frame of an animation."""
    with open_picture(path) as image:
        time_s, pages = 0.0, filter(_is_page, ImageSequence.Iterator(image))
        for number, page in enumerate(pages):
            page.load()  # WebP tells a frame's duration only now
            duration_ms = page.info.get("duration")
            if selection.takes(number, time_s if duration_ms else None):
                yield number, Photo(_upright_pixels(page), time_s if duration_ms else None)
            time_s = round(time_s + (duration_ms or 0) / 1000, 6)


def describe_picture(path: Path) -> tuple[int, bool]:
    """How many pages a picture file has, and whether they are one channel of 16 bits or more."""
    with open_picture(path) as image:
        is_deep = image.mode.startswith(("I", "F"))
        if image.format == "TIFF":
            return sum(map(_is_page, ImageSequence.Iterator(image))), is_deep
        # The further pictures in a camera's JPEG are previews, or the other eye's view.
        return 1 if image.format == "MPO" else getattr(image, "n_frames", 1), is_deep


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """A picture file of a size within the limit, whatever its ending says. Errors are named."""
    with parsing(path, "a picture"):
        try:
            try:
                image = Image.open(path, formats=_FORMATS)
            except UnidentifiedImageError:
                image = Image.open(path, formats=[_heif_format()])
        except UnidentifiedImageError as error:
            raise InputError(
                "it is not a JPEG, PNG, BMP, PPM, TIFF, WebP, AVIF or HEIC picture"
            ) from error
        except Image.DecompressionBombError as error:
            raise InputError(f"it has more pixels than the limit of {MAX_PIXELS:,}") from error
        with image:
            check_limit(image.width * image.height, MAX_PIXELS, "pixels")
            yield image


def to_rgb(picture: Any) -> np.ndarray:
    """A PIL image or a grey, RGB or RGBA array as contiguous uint8 (h, w, 3), without alpha.

    Floats up to 1, and values of 10, 12, 14 or 16 bits, are scaled to 8 bits.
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


def to_image(picture: Any) -> Image.Image:
    """The same as `to_rgb`, as a PIL image in the mode RGB or RGBX. It may be `picture` itself."""
    if isinstance(picture, Image.Image):
        picture = _upright(picture)
        if picture.mode in ("RGB", "RGBX", "RGBA", "L") and min(picture.size):
            return picture if picture.mode in ("RGB", "RGBX") else picture.convert("RGB")
    return Image.fromarray(to_rgb(picture))


def decoded(photo: Photo) -> DecodedPhoto:
    """The photo as the models take it. One from a file is so already."""
    return photo if isinstance(photo, DecodedPhoto) else DecodedPhoto(to_image(photo.pixels))


@cache
def _heif_format() -> str:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "HEIF"


def _is_page(page: Image.Image) -> bool:
    return not getattr(page, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK


def _has_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow would keep only the upper 8 of each colour's 16 bits."""
    layouts = [str(tile.args) for tile in getattr(image, "tile", ())]
    return image.mode in ("RGB", "RGBA") and any(";16" in a or "65535" in a for a in layouts)


def _deep_colour(path: Path) -> Image.Image:
    """The picture in 8 bits, from all 16. Pillow gives the lower 8 if told the other byte order."""
    halves = []
    for orders in ({}, _OTHER_BYTE_ORDER):
        with open_picture(path) as image:
            image.tile = [_with_byte_order(tile, orders) for tile in image.tile]  # type: ignore[attr-defined]
            halves.append(_upright_pixels(image).astype(np.uint16))
    return Image.fromarray(to_rgb(halves[0] << 8 | halves[1]))


def _with_byte_order(tile: Any, orders: dict[str, str]) -> Any:
    if tile.codec_name == "ppm":  # its own decoder scales the values
        tile = tile._replace(codec_name="raw", args="RGB;16B")
    layout, *rest = [tile.args] if isinstance(tile.args, str) else tile.args
    layout = layout[:-4] + orders.get(layout[-4:], layout[-4:])
    return tile._replace(args=(layout, *rest) if rest else layout)


def is_like_depth(values: np.ndarray) -> bool:
    """Whether deep grey values have a sensor's holes, or change as slowly as distances do."""
    if values.ndim != 2 or values.itemsize < 2:
        return False
    rows = values[::4].astype(np.float32)
    is_seen = (rows > 0) & (rows < 65535)
    levels = np.unique(rows[is_seen])
    if len(levels) < 8:
        return False
    # Light fades into black; a sensor has nothing between its holes and its nearest surface.
    return bool(
        levels[0] > 100 * np.diff(levels).min() and (np.mean(~is_seen) > 0.002 or _is_smooth(rows))
    )


def _is_smooth(rows: np.ndarray) -> bool:
    bends = abs(np.diff(rows, 2)) if rows.shape[1] > 2 else rows
    return bool(np.quantile(bends, 0.9) < 0.004 * np.median(rows) and rows.max() < 16384)


def _upright(image: Image.Image) -> Image.Image:
    check_limit(image.width * image.height, MAX_PIXELS, "pixels")
    image.load()  # a TIFF turns itself upright here
    is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    return ImageOps.exif_transpose(image) if is_turned else image


def _upright_pixels(image: Image.Image) -> np.ndarray:
    image = _upright(image)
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
    is_fraction = pixels.dtype.kind in "bf" and high < 2
    white = 1 if is_fraction else next(white for white in _WHITES if high < white + 1)
    return np.rint(np.minimum(pixels * np.float32(255 / white), 255)).astype(np.uint8)
