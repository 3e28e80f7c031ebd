"""What tells one person from another in nearby frames. It is no face recognition."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from askance.detection.square import Square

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
_SAME_DETAIL, _RIM = 0.8, 19
_SCALES = sorted(np.linspace(0.9, 1.1, 11), key=lambda scale: abs(scale - 1))
_OTHER_COLOURS = 1.3
# Of 1,000 pairs of people photographed alike (London's training people), about 3 are this near.
_COLOUR_UNIT, _GREY_UNIT, _TEXTURE_UNIT = 0.74, 0.52, 0.65


@dataclass(frozen=True, eq=False)
class Appearance:
    """A head's colouring, which survives a turn or a smile, and its fine texture, which survives a
    change of light or background."""

    histogram: np.ndarray
    texture: np.ndarray
    close_up: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray, face: Square) -> "Appearance":
        """The appearance of the face that fills a square."""
        # Single pixels, not means: their noise smooths the histogram.
        level = cv2.getRotationMatrix2D(
            (face.x, face.y), -face.turn_deg, _SIZE / _WIDER / face.side
        )
        level[:, 2] += _SIZE / 2 - np.array([face.x, face.y])
        samples = cv2.warpAffine(rgb, level, (_SIZE, _SIZE), borderMode=cv2.BORDER_REPLICATE)
        luma, red, blue = cv2.split(cv2.cvtColor(samples, cv2.COLOR_RGB2YCrCb))
        grey = cv2.resize(luma, (_TEXTURE_SIZE, _TEXTURE_SIZE)).astype(np.float32)
        close_up = replace(face, side=face.side * _WIDER).cut(rgb, _SIZE)
        return cls(_histogram(luma, red, blue), grey - cv2.GaussianBlur(grey, (0, 0), 3), close_up)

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
        now, before = _detail(self.close_up), _detail(last.close_up)[_RIM:-_RIM, _RIM:-_RIM]
        patches = (cv2.resize(before, None, fx=scale, fy=scale) for scale in _SCALES)
        matches = (cv2.matchTemplate(now, patch, cv2.TM_CCOEFF_NORMED) for patch in patches)
        return any(match.max() > _SAME_DETAIL for match in matches)

    def colour_distance(self, other: "Appearance") -> float:
        """Hellinger distance, scaled so that two people are seldom within 1."""
        if self.histogram.shape != other.histogram.shape:
            return math.inf
        unit = _GREY_UNIT if self.histogram.size == _N_CELLS * _LEVELS else _COLOUR_UNIT
        return _from_cosine(float(self.histogram @ other.histogram)) / unit

    def texture_distance(self, other: "Appearance") -> float:
        """Distance at the best small shift, scaled likewise."""
        middle = self.texture[_SLIP:-_SLIP, _SLIP:-_SLIP]
        cosines = cv2.matchTemplate(other.texture, middle, cv2.TM_CCOEFF_NORMED)
        return _from_cosine(float(cosines.max())) / _TEXTURE_UNIT


def _histogram(luma: np.ndarray, red: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """Root shares of colours in four bands; of greys, which tell less, in 8 × 8 cells."""
    if np.ptp(red) <= 2 and np.ptp(blue) <= 2:
        groups, n_groups = _CELLS, _N_CELLS
    else:
        groups, n_groups = (_BANDS * _HUES + _RED[red]) * _HUES + _BLUE[blue], 4 * _HUES**2
    bins = groups * _LEVELS + luma // (256 // _LEVELS)
    return np.sqrt(np.bincount(bins.ravel(), _WEIGHTS, n_groups * _LEVELS), dtype=np.float32)


def _detail(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey - cv2.GaussianBlur(grey, (0, 0), 1.5)


def _from_cosine(cosine: float) -> float:
    return math.sqrt(max(2 - 2 * cosine, 0))
