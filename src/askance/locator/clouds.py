"""From a scan or depth frame to the faces in it, ready for the cylinder map."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from askance.compiled import kernel
from askance.errors import NoFace
from askance.geometry.camera import Intrinsics
from askance.geometry.face_cloud import FaceCloud
from askance.geometry.pose import HeadPose, turn_towards
from askance.geometry.views import FACE_CENTRE, FaceMesh
from askance.io.sources import Scan
from askance.locator.locate import LocatedFace
from askance.locator.locate_scan import locate_in_scan

# In eye distances.
_REACH = 1.75
_SPACING = 0.02
_BLUR = 0.02
_JUMP = 0.2


def faces_in_scan(scan: Scan, eyes: np.ndarray | None, pose: HeadPose | None) -> list[LocatedFace]:
    """A scan's faces, best first. What is given overrides the locator; eyes alone mean frontal."""
    if eyes is not None:
        return [LocatedFace(eyes, (pose or HeadPose()).matrix)]
    faces = locate_in_scan(scan.points, scan.triangles)
    if not faces:
        raise NoFace("no part of the shape fits a face")
    return faces if pose is None else [replace(faces[0], rotation=pose.matrix)]


def scan_mesh(scan: Scan, face: LocatedFace, subject: Hashable | None = None) -> FaceMesh:
    """A scan in the frame of its face."""
    pose = HeadPose.from_matrix(face.rotation)
    return FaceMesh.from_scan(scan.points, scan.triangles, face.eyes, pose, subject)


def with_given(
    faces: list[LocatedFace], eyes: np.ndarray | None, pose: HeadPose | None
) -> list[LocatedFace]:
    """A depth frame's faces, or the one that is given. A given pose is from the line of sight."""
    if eyes is not None:
        return [LocatedFace(eyes, line_of_sight(eyes) @ (pose or HeadPose()).matrix)]
    if pose is not None:
        return [
            replace(face, rotation=line_of_sight(face.eyes) @ pose.matrix) for face in faces[:1]
        ]
    return faces


def line_of_sight(eyes: np.ndarray) -> np.ndarray:
    """The rotation of a head at `eyes` that looks straight at the camera."""
    if eyes[:, 2].max() >= 0:
        raise NoFace("the given eyes lie behind the camera, which looks along −z")
    return turn_towards(-eyes.mean(axis=0))


def depth_cloud(depth: np.ndarray, intrinsics: Intrinsics, face: LocatedFace) -> FaceCloud:
    """The surface around a face, lightly smoothed and evenly sampled whatever the sensor."""
    eye_distance = float(np.linalg.norm(face.eyes[1] - face.eyes[0]))
    centre = face.eyes.mean(axis=0) + eye_distance * face.rotation @ FACE_CENTRE
    column, row, nearness = intrinsics.project(centre)
    pixels = eye_distance * nearness * np.array([intrinsics.fy, intrinsics.fx])
    steps = np.arange(-_REACH, _REACH, _SPACING)
    rows, columns = row + pixels[0] * steps, column + pixels[1] * steps
    blur = float(np.clip(_BLUR * pixels[1], 0.6, 1.2))
    surface = _resample(depth, rows, columns, blur, _JUMP * eye_distance)
    i, j = np.nonzero(abs(surface + np.float32(centre[2])) < _REACH * eye_distance)
    points = intrinsics.unproject(surface[i, j], columns.astype("f4")[j], rows.astype("f4")[i])
    return FaceCloud(points, face.eyes, HeadPose.from_matrix(face.rotation))


@kernel
def _resample(
    depth: np.ndarray, rows: np.ndarray, columns: np.ndarray, blur: float, jump: float
) -> np.ndarray:
    """Gaussian means of the 4 × 4 pixels around grid points, never across an edge or a hole."""
    surface = np.full((len(rows), len(columns)), np.nan, np.float32)
    across, down = np.empty((len(columns), 4), np.float32), np.empty(4, np.float32)
    for j in range(len(columns)):
        for k in range(4):
            across[j, k] = np.exp(-0.5 * ((columns[j] % 1 + 1 - k) / blur) ** 2)
    for i in range(len(rows)):
        for k in range(4):
            down[k] = np.exp(-0.5 * ((rows[i] % 1 + 1 - k) / blur) ** 2)
        for j in range(len(columns)):
            if not (1 <= rows[i] < depth.shape[0] - 2 and 1 <= columns[j] < depth.shape[1] - 2):
                continue
            top, left = np.uint32(rows[i] - 1), np.uint32(columns[j] - 1)
            nearest = depth[np.uint32(rows[i] + 0.5), np.uint32(columns[j] + 0.5)]
            total = weights = np.float32(0)
            for a in range(np.uint32(4)):
                for b in range(np.uint32(4)):
                    offset = depth[top + a, left + b] - nearest
                    weight = down[a] * across[j, b] * np.float32(abs(offset) < np.float32(jump))
                    total, weights = total + weight * offset, weights + weight
            if nearest > 0:
                surface[i, j] = nearest + total / weights
    return surface
