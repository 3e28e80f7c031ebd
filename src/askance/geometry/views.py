"""What a sensor sees of a scanned face: the test poses of the paper, with true self-occlusion."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from askance.compiled import kernel, rows_of
from askance.geometry.face_cloud import FaceCloud, head_frame
from askance.geometry.pose import HeadPose
from askance.geometry.raster import rasterise
from askance.geometry.surfels import surfel_mesh

# In eye distances: points about 1 mm apart, in a window that holds the map's surface at any pose.
_PIXEL = 0.017
_FACE_BOX = np.array([[x, y, z] for x in (-1.4, 1.4) for y in (-1.6, 0.72) for z in (-0.9, 0.7)])
FACE_CENTRE, _FACE_RADIUS = np.array([0, -0.45, -0.35]), 1.85


@dataclass(frozen=True, eq=False)
class FaceMesh:
    """A scan in its head's frame: frontal, in eye distances, with the origin between the eyes."""

    vertices: np.ndarray
    triangles: np.ndarray
    eyes: np.ndarray
    subject: Hashable | None = None

    @classmethod
    def from_scan(
        cls,
        points: np.ndarray,
        triangles: np.ndarray | None,
        eyes: np.ndarray,
        pose: HeadPose,
        subject: Hashable | None = None,
    ) -> "FaceMesh":
        """Move a mesh, or a bare cloud, with known eyes and pose into its head's frame."""
        origin, axes = head_frame(eyes, pose)
        vertices = ((points - origin) @ axes).astype(np.float32)
        if triangles is None or not len(triangles):
            near = np.linalg.norm(vertices - FACE_CENTRE, axis=1) < 1.5 * _FACE_RADIUS
            vertices, triangles = surfel_mesh(vertices[near], _PIXEL)
        eyes = (eyes - origin) @ axes
        return cls(vertices, np.ascontiguousarray(triangles, np.int32), eyes, subject)

    def mirrored(self) -> "FaceMesh":
        """The face with left and right exchanged."""
        flip = np.array([-1, 1, 1], np.float32)
        return FaceMesh(self.vertices * flip, self.triangles, self.eyes[::-1] * flip, self.subject)

    def view(self, pose: HeadPose, pixel: float = _PIXEL) -> FaceCloud:
        """The points that a distant sensor sees of the head at a pose, `pixel` apart."""
        rotation = pose.matrix
        box, centre = (_FACE_BOX @ rotation.T)[:, :2], (rotation @ FACE_CENTRE)[:2]
        left, bottom = np.maximum(box.min(axis=0), centre - _FACE_RADIUS)
        right, top = np.minimum(box.max(axis=0), centre + _FACE_RADIUS)
        to_screen = (rotation.T * [1 / pixel, -1 / pixel, 1]).astype(np.float32)
        screen = _transform(self.vertices, to_screen, -left / pixel, top / pixel)
        shape = (int((top - bottom) / pixel) + 1, int((right - left) / pixel) + 1)
        depth = rasterise(screen, self.triangles, shape)[0]
        points = _seen_points(depth, left, top, pixel).copy()  # lets go of the unused rows
        return FaceCloud(points, self.eyes @ rotation.T, pose, self.subject)

    def surface(self) -> FaceCloud:
        """The whole face as seen from outside: from the front, and from both sides below."""
        poses = (HeadPose(), HeadPose(55, 10), HeadPose(-55, 10))
        pixels = (_PIXEL, 1.5 * _PIXEL, 1.5 * _PIXEL)
        views = (self.view(pose, pixel) for pose, pixel in zip(poses, pixels, strict=True))
        points = np.concatenate([view.points @ view.pose.matrix.astype("f4") for view in views])
        return FaceCloud(points, self.eyes, HeadPose(), self.subject)


@kernel
def _transform(points: np.ndarray, matrix: np.ndarray, right: float, down: float) -> np.ndarray:
    screen = np.empty_like(points)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows_of(matrix)
    for k in range(len(points)):
        x, y, z = points[k, 0], points[k, 1], points[k, 2]
        screen[k, 0] = x * xx + y * yx + z * zx + np.float32(right)
        screen[k, 1] = x * xy + y * yy + z * zy + np.float32(down)
        screen[k, 2] = x * xz + y * yz + z * zz
    return screen


@kernel
def _seen_points(depth: np.ndarray, left: float, top: float, pixel: float) -> np.ndarray:
    points, count = np.empty((depth.size + 1, 3), np.float32), np.uint32(0)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            points[count, 0], points[count, 1] = left + j * pixel, top - i * pixel
            points[count, 2] = depth[i, j]
            count += np.uint32(depth[i, j] == depth[i, j])
    return points[:count]
