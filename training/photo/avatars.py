"""Computer-drawn heads of many rigs, bare or painted: how scans and animated characters look."""

import numpy as np
from coarse_head import EYES, MOUTH, TEETH
from donors import SIDE, stage
from scenes import TINT, Picture, Pose, Studio, develop
from varied_heads import EYEBROW, VariedHeads

from askance.datasets.shading import vertex_normals
from askance.geometry.raster import interpolate, rasterise
from askance.geometry.views import FaceMesh

EYE_DISTANCE_MM, BETWEEN_EYES = 63, (0, 33, 89)
LIPS_MIDDLE, LIPS_REACH = (0, -67), np.array([25, 9])  # mm from between the eyes
PAINTED_SHARE, IRIS_SHARE = 0.45, 0.8


def draw_avatar(heads: VariedHeads, mesh: FaceMesh, pose: Pose, studio: Studio) -> Picture:
    """One of `heads`, under a lamp near the camera."""
    rng = studio.rng
    screen = stage(*pose).project(mesh.vertices * EYE_DISTANCE_MM + np.float32(BETWEEN_EYES))
    owner = rasterise(screen, mesh.triangles, (SIDE, SIDE))[1]
    normals = vertex_normals(screen, mesh.triangles)
    lamp = np.r_[rng.normal((0, -0.35), 0.3), 1]
    lit = lamp @ normals / np.linalg.norm(lamp)
    lit = abs(lit) if rng.random() < 0.5 else (lit * np.sign(normals[2])).clip(0)
    ambient = rng.uniform(0.1, 0.65)
    shades = (ambient + (1 - ambient) * lit) * _paint(heads, rng) * rng.uniform(110, 230)
    grey = interpolate(screen, mesh.triangles, owner, shades[:, None])[..., 0]
    behind = rng.choice([0, 255]) if rng.random() < 0.4 else studio.backdrop()
    return Picture(develop([np.where(owner < 0, behind, grey * c) for c in TINT]), None)


def _paint(heads: VariedHeads, rng: np.random.Generator) -> np.ndarray:
    """How light each vertex is, beside the skin."""
    parts, (x, y, _) = heads.head.parts, heads.centred.T
    paint = np.ones(len(parts))
    if rng.random() < PAINTED_SHARE:
        brows = heads.ridge(EYEBROW, (0, rng.integers(-1, 8)), rng.uniform(2, 4.5))
        lips = np.exp(-((((heads.centred[:, :2] - LIPS_MIDDLE) / LIPS_REACH) ** 2).sum(1) ** 3))
        paint *= (1 - rng.uniform(0.1, 0.85) * brows) * (1 - rng.uniform(0, 0.4) * lips)
        paint[parts == MOUTH], paint[parts >= TEETH] = rng.uniform(0.1, 0.5), rng.uniform(1, 1.4)
    if rng.random() < IRIS_SHARE:
        is_iris = (parts == EYES) & (np.hypot(abs(x) - 31, y) < rng.uniform(5, 6.5))
        paint[is_iris] = rng.uniform(0.1, 0.5)
    return paint
