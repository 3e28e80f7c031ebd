"""Whether a fitted template lies on a face, or only on something of a head's size."""

from typing import Any

import numpy as np

from askance.compiled import inlined, kernel, rows_of
from askance.locator.depth_samples import Camera, surface_at
from askance.locator.template import Template, displacement
from askance.locator.template_fit import Fits

_CLOSE = 3.0  # mm


def quality(
    template: Template, fits: Fits, depth: np.ndarray, camera: Camera, every: int = 1
) -> np.ndarray:
    """A score of at most 1 for each fit, from `every` n-th vertex that the sensor should see.

    It is the share of the template's relief (nose, sockets, lips) that has surface close by, times
    the correlation of that relief with the surface's. A ball may have the first, not the second.
    """
    towards_sensor = -(fits.positions[:, None] @ fits.rotations)[:, 0]
    viewers = np.argmax(towards_sensor @ template.directions.T, axis=1)
    surface = template.vertices, template.normals, template.bland_normals, template.modes
    spans = np.column_stack([template.seen_starts[viewers], template.seen_starts[viewers + 1]])
    placed, scores = (*fits[:3], fits.shapes.astype("f4")), np.zeros(len(viewers))
    _compare(*surface, template.seen, spans, every, *placed, depth, camera, scores)
    return scores


@inlined
def _turn(r: Any, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        r[0][0] * x + r[0][1] * y + r[0][2] * z,
        r[1][0] * x + r[1][1] * y + r[1][2] * z,
        r[2][0] * x + r[2][1] * y + r[2][2] * z,
    )


@kernel
def _compare(
    vertices: np.ndarray,
    normals: np.ndarray,
    bland: np.ndarray,
    modes: np.ndarray,
    seen: np.ndarray,
    spans: np.ndarray,
    every: int,
    rotations: np.ndarray,
    positions: np.ndarray,
    sizes: np.ndarray,
    shapes: np.ndarray,
    depth: np.ndarray,
    camera: Camera,
    scores: np.ndarray,
) -> None:
    (fx, fy, cx, cy, _), found = camera, np.empty(6, np.float32)
    for fit in range(len(sizes)):
        rotation, size, shape = rows_of(rotations[fit]), sizes[fit], shapes[fit]
        ox, oy, oz = positions[fit, 0], positions[fit, 1], positions[fit, 2]
        close = shared = ours = theirs = 0.0
        for k in range(spans[fit, 0], spans[fit, 1], every):
            v = seen[k]
            x, y, z = displacement(modes, v, shape)
            x, y, z = _turn(rotation, x + vertices[v, 0], y + vertices[v, 1], z + vertices[v, 2])
            x, y, z = size * x + ox, size * y + oy, size * z + oz
            nx, ny, nz = _turn(rotation, normals[v, 0], normals[v, 1], normals[v, 2])
            bx, by, bz = _turn(rotation, bland[v, 0], bland[v, 1], bland[v, 2])
            row, column = cy + fy * y / z + 0.5, cx - fx * x / z + 0.5
            inside = 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]
            closeness, counts = 0.0, 0.5  # a hole, or the frame's edge, is half a miss
            if inside and surface_at(depth, camera, int(row), int(column), 1.8, found):
                error = (nx * (found[0] - x) + ny * (found[1] - y) + nz * (found[2] - z)) / size
                closeness, counts = 1 / (1 + (error / _CLOSE) ** 4), 1.0
            relief = (nx - bx) ** 2 + (ny - by) ** 2 + (nz - bz) ** 2
            ours, close = ours + counts * relief, close + closeness * relief
            if closeness > 0.01:
                a, b, c = found[3] - bx, found[4] - by, found[5] - bz
                shared += a * (nx - bx) + b * (ny - by) + c * (nz - bz)
                theirs += a * a + b * b + c * c
        if close > 0:
            scores[fit] = close / ours * shared / np.sqrt(ours * theirs + 1e-9)
