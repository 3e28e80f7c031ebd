"""What tells one person from another in nearby frames. It is no face recognition."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from PIL import Image

from askance.detection.crop import crop_square
from askance.detection.detector import Detection
from askance.detection.square import Picture, Square

_SIZE = 64
_WIDER = 1.3  # to take in hair and neck
_LEVELS, _HUES, _N_CELLS = 16, 24, 64
_BANDS = np.arange(_SIZE)[:, None] // 16
_CELLS = np.arange(_SIZE)[:, None] // 8 * 8 + np.arange(_SIZE) // 8
# Skin and hair lie in a fifth of the range of Cr and of Cb, so the levels are spent there.
_RED = ((np.arange(256) - 120) // 2).clip(0, _HUES - 1)
_BLUE = ((136 - np.arange(256)) // 2).clip(0, _HUES - 1)
_AXIS = np.linspace(-1, 1, _SIZE)
_WEIGHTS = (1 - 0.6 * _AXIS**2 - 0.3 * _AXIS[:, None] ** 2).ravel()  # the edge is background
_WEIGHTS /= _WEIGHTS.sum()
_PLAINLY_ALIKE = 0.7  # in colour, which then spares the costlier comparison of texture
_SAY_OF_FARTHER = 0.35
_TEXTURE_SIZE, _SLIP = 48, 6
# Two people of London's training set shared at most 0.77 of their detail, over five such scales.
_SAME_DETAIL, _MIDDLE = 0.8, 26
_SCALES = sorted(np.linspace(0.9, 1.1, 11), key=lambda scale: abs(scale - 1))
_OTHER_COLOURS = 1.3
# Of 1,000 pairs of people photographed alike (London's training people), about 3 are this near.
_COLOUR_UNIT, _GREY_UNIT, _TEXTURE_UNIT = 0.74, 0.52, 0.65


@dataclass(frozen=True, eq=False)
class Appearance:
    """A head's colouring, which survives a turn or a smile, and its fine texture, which survives a
    change of light or background."""

    histogram: np.ndarray
    luma: np.ndarray
    crop: np.ndarray
    in_crop: Square  # the face, level

    @classmethod
    def of(cls, rgb: Picture, face: Detection, crop: Any, roll_deg: float) -> "Appearance":
        """The appearance of a face, from its picture and from what `crop_face` cut out of that."""
        level = face.square.turned(roll_deg - face.square.turn_deg)
        # Single pixels, not means: their noise smooths the histogram.
        single = Image.fromarray(level.scaled(_WIDER).cut(rgb, _SIZE, most_samples=1))
        luma, blue, red = np.asarray(single.convert("YCbCr")).transpose(2, 0, 1).copy()
        x, y = len(crop) * (0.5 + crop_square(face).from_picture(np.array([level.x, level.y])))
        in_crop = Square(x, y, len(crop), roll_deg - face.square.turn_deg)
        return cls(_histogram(luma, red, blue), luma.copy(), crop, in_crop)

    @cached_property
    def texture(self) -> np.ndarray:
        """Its single pixels, without their coarse shading."""
        return _detail(_middle(self.luma, _SIZE, _TEXTURE_SIZE), 3)

    def distance(
        self, other: "Appearance", colour_limit: float = math.inf, strict: bool = False
    ) -> float:
        """How unlike two heads are: two people are seldom within 1 of each other.

        The distance in colour counts as `colour_limit` at most. The nearer of colour and
        texture decides, but if `strict` the other has a say too.
        """
        colour = min(self.colour_distance(other), colour_limit)
        if colour < _PLAINLY_ALIKE:
            return colour
        near, far = sorted((colour, self.texture_distance(other)))
        return near + strict * _SAY_OF_FARTHER * (min(far, 2) - near)

    def repeats(self, last: "Appearance") -> bool:
        """Whether the middle of the face shows the very detail that it did a moment ago.

        That holds before a moving background too, which the distances take for a change.
        """
        if self.colour_distance(last) > _OTHER_COLOURS:
            return False
        now, before = self._fine_detail(), last._fine_detail()
        patches = (_middle(before, _MIDDLE * scale, _MIDDLE) for scale in _SCALES)
        return any(best_correlation(now, patch) > _SAME_DETAIL for patch in patches)

    def colour_distance(self, other: "Appearance") -> float:
        """Hellinger distance, scaled so that two people are seldom within 1."""
        if self.histogram.shape != other.histogram.shape:
            return math.inf
        unit = _GREY_UNIT if self.histogram.size == _N_CELLS * _LEVELS else _COLOUR_UNIT
        return _from_cosine(float(self.histogram @ other.histogram)) / unit

    def texture_distance(self, other: "Appearance") -> float:
        """Distance at the best small shift, scaled likewise."""
        middle = self.texture[_SLIP:-_SLIP, _SLIP:-_SLIP]
        return _from_cosine(best_correlation(other.texture, middle)) / _TEXTURE_UNIT

    def _fine_detail(self) -> np.ndarray:
        return _detail(self.in_crop.cut(self.crop, _TEXTURE_SIZE, "L", most_samples=1), 1.5)


def _histogram(luma: np.ndarray, red: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """Root shares of colours in four bands; of greys, which tell less, in 8 × 8 cells."""
    if np.ptp(red) <= 2 and np.ptp(blue) <= 2:
        groups, n_groups = _CELLS, _N_CELLS
    else:
        groups, n_groups = (_BANDS * _HUES + _RED[red]) * _HUES + _BLUE[blue], 4 * _HUES**2
    bins = groups * _LEVELS + luma // (256 // _LEVELS)
    return np.sqrt(np.bincount(bins.ravel(), _WEIGHTS, n_groups * _LEVELS), dtype=np.float32)


def best_correlation(picture: np.ndarray, patch: np.ndarray) -> float:
    """The highest correlation of a square patch with any part of a square picture."""
    side, shifts = len(patch), len(picture) - len(patch) + 1
    patch = patch - patch.mean()
    spectrum = np.fft.rfft2(picture) * np.fft.rfft2(patch, picture.shape).conj()
    products = np.fft.irfft2(spectrum, picture.shape)[:shifts, :shifts]
    windows = np.tri(shifts, len(picture), side - 1) - np.tri(shifts, len(picture), -1)
    sums, squares = (windows @ values @ windows.T for values in (picture, picture**2))
    spreads = (squares - sums**2 / patch.size).clip(0) * np.square(patch).sum()
    return float((products / np.sqrt(spreads + 1)).max())


def _middle(grey: np.ndarray, side: float, size: int) -> np.ndarray:
    """The square with that side in the middle of a picture, at a new size."""
    box = np.repeat([len(grey) - side, len(grey) + side], 2) / 2
    image = Image.fromarray(grey.astype(np.float32))
    extent, bilinear = Image.Transform.EXTENT, Image.Resampling.BILINEAR
    return np.asarray(image.transform((size, size), extent, box.tolist(), bilinear))


def _detail(grey: np.ndarray, sigma: float) -> np.ndarray:
    blur = _blurring(len(grey), sigma)
    return grey - blur @ grey @ blur.T


@cache
def _blurring(side: int, sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * ((np.arange(side)[:, None] - np.arange(side)) / sigma) ** 2)
    return np.where(weights > 1e-6, weights / weights.sum(axis=1, keepdims=True), 0)


def _from_cosine(cosine: float) -> float:
    return math.sqrt(max(2 - 2 * cosine, 0))
