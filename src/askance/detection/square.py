"""A turned square region of a picture, and cutting it out."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

Picture = Image.Image | np.ndarray  # in RGB; an array must be converted first
# Pillow picks out and averages 3 × 3 pixels sooner than it interpolates one, so only a picture
# that is barely shrunk is interpolated.
SAMPLES, _BARELY_SHRUNK = 3, 1.3
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Square:
    """Its centre and side in pixels (the first pixel spans 0 to 1), and its anticlockwise turn."""

    x: float
    y: float
    side: float
    turn_deg: float = 0.0

    def to_picture(self, offsets: np.ndarray) -> np.ndarray:
        """Picture positions of offsets (..., 2) right and down from the centre, in sides."""
        return offsets @ self._axes().T + (self.x, self.y)

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_picture`."""
        return (points - (self.x, self.y)) @ self._axes() / self.side**2

    def moved(self, right: float, down: float) -> "Square":
        """The square shifted along its own axes, by shares of its side."""
        x, y = self.to_picture(np.array([right, down])).tolist()
        return Square(x, y, self.side, self.turn_deg)

    def scaled(self, factor: float) -> "Square":
        """The square with a side so many times as long."""
        return Square(self.x, self.y, self.side * factor, self.turn_deg)

    def turned(self, angle_deg: float) -> "Square":
        """The square turned further anticlockwise."""
        return Square(self.x, self.y, self.side, math.remainder(self.turn_deg + angle_deg, 360))

    def overlaps(self, other: "Square") -> bool:
        """Whether the two frame the same thing."""
        return math.hypot(self.x - other.x, self.y - other.y) < 0.4 * max(self.side, other.side)

    def cut(
        self, picture: Picture, size: int, mode: str = "RGB", most_samples: int = SAMPLES
    ) -> np.ndarray:
        """Its pixels in RGB or grey ("L"), upright and averaged; the picture's edge repeats.

        Each pixel is the mean of up to `most_samples` of the picture's, across and down.
        """
        image, angle = as_image(picture), math.radians(self.turn_deg)
        reach = self.side * (abs(math.cos(angle)) + abs(math.sin(angle))) / 2
        margin = min(self.x, self.y, image.width - self.x, image.height - self.y)
        if self.turn_deg and reach > margin + _ROUNDING:
            around = Square(self.x, self.y, 2 * reach)
            pixels = math.ceil(min(around.side, 2 * size * around.side / self.side))
            within = Square(pixels / 2, pixels / 2, self.side * pixels / around.side, self.turn_deg)
            return within.cut(
                around.cut(image, pixels, mode, most_samples), size, mode, most_samples
            )

        needed = max(round(self.side / size), SAMPLES) if self.side >= _BARELY_SHRUNK * size else 1
        samples = min(needed, most_samples)
        step = self.side / (size * samples)
        cos, sin, half = step * math.cos(angle), step * math.sin(angle), size * samples / 2
        left, top = self.x - half * (cos + sin), self.y - half * (cos - sin)
        fine = image.transform(
            (size * samples,) * 2,
            Image.Transform.AFFINE,
            (cos, sin, left, -sin, cos, top),
            Image.Resampling.NEAREST if samples > 1 else Image.Resampling.BILINEAR,
        )
        coarse = fine.reduce(samples) if samples > 1 else fine
        cut = np.asarray(coarse if coarse.mode == mode else coarse.convert(mode))
        if reach <= margin + _ROUNDING:
            return cut
        rows, columns = (
            _nearest_inside(start, length, step, samples, size)
            for start, length in ((top, image.height), (left, image.width))
        )
        return cut.take(rows, 0).take(columns, 1)

    def _axes(self) -> np.ndarray:
        angle = math.radians(self.turn_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        return self.side * np.array([[cos, sin], [-sin, cos]])


def as_image(picture: Picture) -> Image.Image:
    """The picture as Pillow holds it."""
    return picture if isinstance(picture, Image.Image) else Image.fromarray(picture)


def _nearest_inside(start: float, length: int, step: float, samples: int, size: int) -> np.ndarray:
    """For each pixel along one side of a cut, the nearest whose samples all lie in the picture."""
    first = math.ceil((-start / step - 0.5 + _ROUNDING) / samples)
    last = math.floor(((length - start) / step + 0.5 - _ROUNDING) / samples) - 1
    first, last = (min(max(index, 0), size - 1) for index in (first, last))
    return np.minimum(np.maximum(np.arange(size), first), last)
