"""Correcting imprecise eyes, by shifting and scaling a face onto the mean of the training maps."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from askance.compiled import kernel
from askance.features.cylinder import (
    ANGLE_STEP,
    AXIS_DEPTH,
    COLUMNS,
    HEIGHTS,
    ROW_STEP,
    ROWS,
    cylinder_map,
    map_surface,
)
from askance.geometry.face_cloud import FaceCloud, head_frame

REFERENCE_SHAPE = (ROWS, COLUMNS, 7)  # the mean face's point and normal, and its precision
_TOP = float(HEIGHTS[0])
_EYE_SPREAD = 0.06  # how far given eyes may be off, in eye distances
_EVIDENCE = 0.3  # neighbouring cells err together, so each counts as a part of one measurement


def learn_reference(maps: np.ndarray) -> np.ndarray:
    """What `aligned` needs to know of a stack of maps. Cells that vary least count most."""
    both = np.concatenate([maps, maps[:, :, ::-1]])
    seen, values = np.mean(~np.isnan(both), axis=0), np.nan_to_num(both)
    support = gaussian_filter(seen, 1.0) + 1e-9
    mean, square = (gaussian_filter(v.mean(axis=0), 1.0) / support for v in (values, values**2))
    surface = map_surface(mean)
    normals = np.cross(*np.gradient(surface, axis=(0, 1)))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    precision = (support > 0.3) / (np.maximum(square - mean**2, 0) + 0.02**2)
    # The middle of the upper face moves least, and hair seldom covers it.
    precision *= np.exp(
        -0.5 * ((surface[..., 1] + 0.1) / 0.4) ** 2 - 0.5 * (surface[..., 0] / 0.8) ** 4
    )
    return np.dstack([surface, normals, precision]).astype(np.float32)


def aligned(face: FaceCloud, reference: np.ndarray) -> FaceCloud:
    """The face with the eyes that lay it best on the reference. Its pose stays."""
    points = map_surface(cylinder_map(face))[2::4, 1::3].reshape(-1, 3)
    points = points[~np.isnan(points[:, 0])]
    change = np.zeros(4)  # a shift, and a growth about the point between the eyes
    for tolerance in (0.2, 0.15, 0.1, 0.1, 0.07, 0.07, 0.07, 0.07):
        system = np.zeros((5, 5))
        _add_normal_equations(points, reference, change, tolerance, np.empty(5), system)
        system *= _EVIDENCE
        curvature = system[:4, :4] + np.eye(4) / _EYE_SPREAD**2
        change -= np.linalg.solve(curvature, system[4, :4] + change / _EYE_SPREAD**2)
    origin, axes = head_frame(face.eyes, face.pose)
    eyes = ((face.eyes - origin) @ axes - change[:3]) / (1 + change[3].clip(-0.5, 0.5))
    return replace(face, eyes=origin + eyes @ np.linalg.inv(axes))


@kernel
def _add_normal_equations(
    points: np.ndarray,
    reference: np.ndarray,
    change: np.ndarray,
    tolerance: float,
    row: np.ndarray,
    system: np.ndarray,
) -> None:
    """`[J r]ᵀ W [J r]` of the distances to the reference's tangent planes, cell by cell."""
    for k in range(len(points)):
        x = (1 + change[3]) * points[k, 0] + change[0]
        y = (1 + change[3]) * points[k, 1] + change[1]
        z = (1 + change[3]) * points[k, 2] + change[2]
        i = (_TOP - y) / ROW_STEP + 0.5
        j = np.arctan2(np.float32(x), np.float32(z + AXIS_DEPTH)) / ANGLE_STEP + COLUMNS / 2
        if 0 <= i < ROWS and 0 <= j < COLUMNS:
            px, py, pz, nx, ny, nz, precision = reference[int(i), int(j)]
            error = nx * (x - px) + ny * (y - py) + nz * (z - pz)
            row[0], row[1], row[2], row[3], row[4] = nx, ny, nz, nx * px + ny * py + nz * pz, error
            weight = precision / (1 + (error / tolerance) ** 2) ** 2
            for a in range(5):
                for b in range(4):
                    system[a, b] += weight * row[a] * row[b]
