"""A turned square region of a picture, and cutting it out."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

# More samples than this a side for each output pixel change it by less than sensor noise does.
_MOST_SAMPLES = 4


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
        return replace(self, x=x, y=y)

    def turned(self, angle_deg: float) -> "Square":
        """The square turned further anticlockwise."""
        return replace(self, turn_deg=math.remainder(self.turn_deg + angle_deg, 360))

    def overlaps(self, other: "Square") -> bool:
        """Whether the two frame the same thing."""
        return math.hypot(self.x - other.x, self.y - other.y) < 0.4 * max(self.side, other.side)

    def cut(self, picture: np.ndarray, size: int) -> np.ndarray:
        """Its pixels (size, size, ...), upright and averaged down; the picture's edge repeats."""
        fine = size * min(max(round(self.side / size), 1), _MOST_SAMPLES)
        first_sample = self.to_picture(np.full(2, 0.5 / fine - 0.5)) - 0.5
        sampled = cv2.warpAffine(
            picture,
            np.column_stack([self._axes() / fine, first_sample]),
            (fine, fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.resize(sampled, (size, size), interpolation=cv2.INTER_AREA)

    def _axes(self) -> np.ndarray:
        angle = math.radians(self.turn_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        return self.side * np.array([[cos, sin], [-sin, cos]])
