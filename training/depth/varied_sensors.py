"""A head as a scanner, a Kinect or a phone shows it, and as the locator places it."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from askance.geometry.camera import Intrinsics
from askance.geometry.face_cloud import FaceCloud
from askance.geometry.pose import HeadPose
from askance.geometry.sensor import render_depth
from askance.geometry.views import FACE_CENTRE, FaceMesh
from askance.locator.clouds import depth_cloud
from askance.locator.locate import LocatedFace

EYE_DISTANCE = 0.063  # metres


def observe(head: FaceMesh, rng: np.random.Generator) -> FaceCloud:
    """A whole scan, a clean view or a noisy depth frame, with imprecise eyes and pose."""
    kind = rng.choice(["scan", "view", "frame"], p=[0.25, 0.1, 0.65])
    yaw = rng.choice([0.3, 0.75, 1]) * rng.uniform(-95, 95)
    pose = HeadPose(yaw, np.clip(rng.normal(0, rng.choice([10, 15, 32])), -65, 65))
    if kind == "frame":
        return _depth_frame(head, pose, rng)
    cloud = head.surface() if kind == "scan" else head.view(pose)
    face = _misplaced(cloud.eyes, cloud.pose.matrix, rng)
    return FaceCloud(cloud.points, face.eyes, HeadPose.from_matrix(face.rotation))


def _misplaced(eyes: np.ndarray, rotation: np.ndarray, rng: np.random.Generator) -> LocatedFace:
    """Errors a little larger than the locator's on generated heads, most of all in the nod."""
    turn = Rotation.from_rotvec(rng.normal(0, [3.5, 1.5, 1.2]), degrees=True).as_matrix()
    shift = rng.normal(0, 0.025, (2, 3)) * np.linalg.norm(eyes[1] - eyes[0])
    return LocatedFace(eyes + shift, rotation @ turn)


def _depth_frame(head: FaceMesh, pose: HeadPose, rng: np.random.Generator) -> FaceCloud:
    distance, pixel = rng.uniform(0.27, 1.2), rng.uniform(0.0011, 0.0026)
    half, focal = int(1.9 * EYE_DISTANCE / pixel), distance / pixel
    camera = Intrinsics(focal, focal, half, half, 2 * half, 2 * half)
    turn = (EYE_DISTANCE * pose.matrix.T).astype(np.float32)
    position = (np.array([0, 0, -distance]) - FACE_CENTRE @ turn).astype(np.float32)
    depth = render_depth(head.vertices @ turn + position, head.triangles, camera)

    # Sensors match windows of pixels: that blurs, leaves blotchy noise, and fails at steep edges.
    steepness = np.hypot(*np.gradient(depth)) / pixel
    seen = (depth > 0) & (steepness < rng.uniform(1.8, 6))
    blur = rng.choice([0, 1, 1]) * rng.uniform(0.0005, 0.003) / pixel
    depth = gaussian_filter(depth * seen, blur) / (gaussian_filter(seen.astype("f4"), blur) + 1e-9)
    white, blotchy = rng.standard_normal((2, *depth.shape), np.float32)
    blotchy = gaussian_filter(blotchy, rng.uniform(0.0015, 0.005) / pixel)
    level = rng.random() ** 1.5
    depth += 0.002 * level * rng.random() * white + 0.0011 * level * blotchy / blotchy.std()
    step = rng.choice([0.0002, 0.001, 0.001, 0.003])
    depth = ((depth / step).round() * step * seen).astype(np.float32)
    return depth_cloud(depth, camera, _misplaced(head.eyes @ turn + position, pose.matrix, rng))
