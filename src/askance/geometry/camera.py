"""The pinhole camera. It sits at the origin of the viewer's frame and looks along −z."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from askance.errors import InputError


@dataclass(frozen=True)
class Intrinsics:
    """Focal lengths and principal point in pixels, and the image size they are for, if known."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int | None = None
    height: int | None = None

    def __post_init__(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy)
        if not all(map(math.isfinite, numbers)) or self.fx <= 0 or self.fy <= 0:
            raise InputError(f"intrinsics must be finite, with fx and fy above 0; got {numbers}")

    def resized(self, width: int, height: int) -> "Intrinsics":
        """The same camera, for pictures that are scaled from its own size to another."""
        across, down = width / (self.width or width), height / (self.height or height)
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(self.fx * across, self.fy * down, cx, cy, width, height)

    def unproject(self, depth: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The (..., 3) points that pixels see at the given depths."""
        x, y = (columns - self.cx) / self.fx, (self.cy - rows) / self.fy
        return np.stack([depth * x, depth * y, -depth], axis=-1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Column, row and inverse depth of (..., 3) points: what `rasterise` takes."""
        nearness = -1 / points[..., 2]
        column = self.cx + self.fx * points[..., 0] * nearness
        row = self.cy - self.fy * points[..., 1] * nearness
        return np.stack([column, row, nearness], axis=-1)


@dataclass(frozen=True, eq=False)
class ColorCamera:
    """A colour camera beside a depth camera.

    `from_depth` (4, 4) takes points from the depth camera's frame to its own, as makers give it:
    in metres, with x right, y down and z away.
    """

    intrinsics: Intrinsics
    from_depth: np.ndarray = field(default_factory=lambda: np.eye(4))

    def project(self, points: np.ndarray, width: int, height: int) -> np.ndarray:
        """Where points (..., 3) of the viewer's frame lie in its picture, at any resolution.

        Gives x and y, with the first pixel spanning 0 to 1, and the pixels in a metre there.
        """
        camera, flip = self.intrinsics, np.array([1, -1, -1])
        own = (points * flip @ self.from_depth[:3, :3].T + self.from_depth[:3, 3]) * flip
        scale = np.array([width / (camera.width or width), height / (camera.height or height)])
        return (camera.project(own) + np.array([0.5, 0.5, 0])) * [*scale, camera.fy * scale[1]]


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a recording says of its depth camera.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, then optionally k3 to k6. With
    `any_resolution` the intrinsics are those of the colour pictures, which depth is registered to.
    """

    intrinsics: Intrinsics
    depth_scale: float | None = None
    distortion: tuple[float, ...] = ()
    color: ColorCamera | None = None
    any_resolution: bool = False
    fps: float | None = None
    times_s: tuple[float, ...] = ()


def rigid_motion(rotation: Any, translation: Any) -> np.ndarray:
    """The 4 × 4 matrix that turns by nine numbers, given row by row, and then shifts."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(rotation, (3, 3)), translation
    return matrix
