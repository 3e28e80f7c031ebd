"""What a model makes of a face in a scan or depth frame: its map, its scores, and the doubts."""

import math
from typing import Any

import numpy as np

from askance.compiled import one_blas_thread
from askance.errors import NoFace
from askance.faces.face import Face
from askance.geometry.pose import HeadPose
from askance.io.sources import DepthFrame, Scan
from askance.locator.clouds import depth_cloud, line_of_sight, scan_mesh
from askance.locator.locate import LocatedFace

_LEAST_VISIBLE = 0.05
# Limits of `reliable`.
_RELIABLE_VISIBLE = 0.75
_RELIABLE_QUALITY = 0.5
_RELIABLE_EYE_PIXELS = 20.0
_BROWS_TO_LIPS = (slice(24, 132), slice(30, 90))


@one_blas_thread
def predict_in_3d(model: Any, source: Scan | DepthFrame, located: LocatedFace) -> Face:
    """The face, with its scores in the order of the model's classes. A frame is in metres."""
    if isinstance(source, Scan):
        cloud, eye_pixels = scan_mesh(source, located).surface(), math.inf
        pose = HeadPose.from_matrix(located.rotation)
    else:
        camera: Any = source.intrinsics
        cloud = depth_cloud(source.depth, camera, located)
        eye_pixels = math.dist(*located.eyes) * camera.fx / -located.eyes[0, 2]
        pose = HeadPose.from_matrix(line_of_sight(located.eyes).T @ located.rotation)
    heights = model.face_map(cloud)
    visible = float(np.mean(~np.isnan(heights)))
    if visible < _LEAST_VISIBLE:
        raise NoFace("there is no surface around the eyes: check their place and unit")
    doubts = {
        "the head is too far from the depth camera": eye_pixels < _RELIABLE_EYE_PIXELS,
        "its shape fits a face poorly": located.quality < _RELIABLE_QUALITY,
        "too little of its surface was seen": not shows_enough(heights),
    }
    return Face(
        located=located,
        outputs={name: rows[0] for name, rows in model.outputs([heights]).items()},
        doubts=[doubt for doubt, holds in doubts.items() if holds],
        weight=min(eye_pixels / (1.5 * _RELIABLE_EYE_PIXELS), 1)
        * min(located.quality / 0.65, 1) ** 3,
        pose=pose,
        head=located.eyes.mean(axis=0),
        visible=visible,
        surface=(cloud, heights),
    )


def shows_enough(heights: np.ndarray) -> bool:
    """Whether enough of the middle of the face was seen, on one side or the other."""
    seen = ~np.isnan(heights[_BROWS_TO_LIPS])
    return bool(np.mean(seen | seen[:, ::-1]) >= _RELIABLE_VISIBLE)
