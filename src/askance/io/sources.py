"""The three kinds of input, in memory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from askance.errors import InputError
from askance.geometry.camera import Calibration, ColorCamera, Intrinsics
from askance.limits import MAX_POINTS, MAX_TRIANGLES, check_limit

if TYPE_CHECKING:
    from PIL.Image import Image

Camera = Intrinsics | Calibration | Sequence[float] | np.ndarray | str | PathLike[str]
ROUNDING_S = 1e-6  # by which a time that lies just on a limit may miss it


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright picture: an RGB or grey array, or a PIL image."""

    pixels: Any
    time_s: float | None = None


class DecodedPhoto(Photo):
    """A photo as an RGB or RGBX `image`, which its file has `shrink` times as large.

    `like_depth` says that its values are those of a depth frame rather than of light.
    """

    def __init__(
        self,
        image: "Image",
        time_s: float | None = None,
        shrink: float = 1.0,
        like_depth: bool = False,
    ) -> None:
        self.image, self.shrink, self.like_depth = image, shrink, like_depth
        object.__setattr__(self, "time_s", time_s)

    @cached_property
    def pixels(self) -> np.ndarray:
        """An RGB array. Reading a face needs none, and making it costs as much as finding one."""
        return np.asarray(self.image.convert("RGB") if self.image.mode == "RGBX" else self.image)


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """A depth image (h, w) with its camera: an `Intrinsics`, `fx, fy, cx, cy`, a matrix or a file.

    Whole numbers are millimetres and floats are metres, unless a depth scale is given.
    0, 65535 and NaN are missing. `color` is an RGB picture of the same moment, at any resolution.
    It is from the same viewpoint, unless `color_camera` says where it was taken.
    """

    depth: np.ndarray
    intrinsics: Camera
    time_s: float | None = None
    color: Any = None
    _: KW_ONLY
    color_camera: ColorCamera | None = None
    units_per_metre: float | None = None  # what its values were divided by, once in metres


@dataclass(frozen=True, eq=False)
class Scan:
    """Points (n, 3) in any unit and orientation, with triangles (m, 3) if it is a mesh.

    Points that are not finite are dropped, with their triangles.

    Only rendering uses the rest: RGB `colours` (n, 3), or an RGB `texture` with the `uv` (m, 3, 2)
    of each triangle's corners, v upwards.
    """

    points: np.ndarray
    triangles: np.ndarray | None = None
    _: KW_ONLY
    colours: np.ndarray | None = None
    texture: np.ndarray | None = None
    uv: np.ndarray | None = None

    def __post_init__(self) -> None:
        points = np.asarray(self.points)
        if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
            raise InputError(f"points must be numbers of shape (n, 3); got {points.shape}")
        check_limit(len(points), MAX_POINTS, "points")
        self._set("points", np.require(points, np.float64, ["C", "W"]))
        self._set("triangles", _checked_triangles(self.triangles, len(points)))
        if self.colours is not None and len(self.colours) != len(points):
            raise InputError(f"there are {len(self.colours):,} colours for {len(points):,} points")
        if self.uv is not None and (self.triangles is None or len(self.uv) != len(self.triangles)):
            raise InputError("the texture coordinates do not match the triangles")
        if not np.isfinite(points).all():
            self._keep(np.isfinite(points).all(axis=1))

    @property
    def has_colours(self) -> bool:
        """Whether it has a texture, or colours at its points."""
        return self.texture is not None or self.colours is not None

    def _keep(self, kept: np.ndarray) -> None:
        self._set("points", self.points[kept])
        self._set("colours", None if self.colours is None else self.colours[kept])
        if self.triangles is not None:
            whole = kept[self.triangles].all(axis=1)
            renumbered = (np.cumsum(kept) - 1)[self.triangles[whole]]
            self._set("triangles", _checked_triangles(renumbered, len(self.points)))
            self._set("uv", None if self.uv is None else self.uv[whole])

    def _set(self, name: str, value: np.ndarray | None) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Selection:
    """Which frames of a recording are wanted: every so many, from `start` to before `end`."""

    every: int = 1
    start: float = -math.inf
    end: float = math.inf

    def takes(self, number: int, time_s: float | None) -> bool:
        """Whether a frame is wanted. One with no time lies in any span."""
        in_span = time_s is None or self.start <= time_s + ROUNDING_S < self.end
        return in_span and number % self.every == 0

    def is_past(self, time_s: float | None) -> bool:
        """Whether no frame from this time on is wanted."""
        return time_s is not None and time_s + ROUNDING_S >= self.end


EVERY_FRAME = Selection()


def join_scans(scans: Iterable[Scan]) -> Scan:
    """The parts of a scene as one scan. Where some parts are meshes, the clouds are left out."""
    parts = list(scans)
    meshes = [part for part in parts if part.triangles is not None]
    if len(meshes or parts) == 1:
        return (meshes or parts)[0]
    points = np.concatenate([np.empty((0, 3)), *(part.points for part in meshes or parts)])
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Scan(points, np.concatenate(triangles) if meshes else None)


def _checked_triangles(triangles: np.ndarray | None, n_points: int) -> np.ndarray | None:
    """Indices that compiled code may trust."""
    if triangles is None or np.size(triangles) == 0:
        return None
    triangles = np.asarray(triangles)
    if triangles.ndim != 2 or triangles.shape[1] != 3 or triangles.dtype.kind not in "iu":
        raise InputError(f"triangles must be whole numbers of shape (m, 3); got {triangles.shape}")
    check_limit(len(triangles), MAX_TRIANGLES, "triangles")
    if triangles.min() < 0 or triangles.max() >= n_points:
        raise InputError(f"a triangle names a point that is not among the {n_points:,} there are")
    return np.require(triangles, np.int32, ["C", "W"])
