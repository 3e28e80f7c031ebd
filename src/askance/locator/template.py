"""The locator's face template, learned by `training/depth/template.py`. Lengths are in mm."""

from functools import cache
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from askance.compiled import Single, inlined
from askance.models.registry import WEIGHTS

TEMPLATE_FILE = WEIGHTS / "face-template.safetensors"
VOXEL = 3.0
GRID_CORNER = (-105.0, -150.0, -120.0)
GRID_SHAPE = (70, 85, 62)


class Template(NamedTuple):
    """A mean face that looks along +z from the origin between its eyes, and how faces differ."""

    vertices: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3)
    modes: np.ndarray  # (n, 3, k), scaled so that their weights have unit variance
    eyes: np.ndarray  # (2, 3)
    eye_modes: np.ndarray  # (2, 3, k)
    trust: np.ndarray  # (n,) weight in the fit: 0 on the rim, low where hair or a collar may lie
    bland_normals: np.ndarray  # (n, 3) of the face with its features smoothed away
    nearest: np.ndarray  # GRID_SHAPE: the vertex nearest to each voxel, −1 if none is near
    directions: np.ndarray  # (d, 3) towards viewers
    seen_starts: np.ndarray  # where each viewer's part of `seen` starts
    seen: np.ndarray  # the central vertices that each viewer sees
    anchors: np.ndarray  # (a, 6) the points, with normals, that point pairs vote for
    pair_starts: np.ndarray  # where each pair key's entries start in `pair_entries`
    pair_entries: np.ndarray  # anchor and spin of the template's pairs, sorted by key


@cache
def shipped_template() -> Template:
    """The one template behind all 3D models."""
    return Template(**safetensors.numpy.load_file(TEMPLATE_FILE))


@inlined
def nearest_vertex(nearest: np.ndarray, x: float, y: float, z: float) -> int:
    """Look a point up in `Template.nearest`."""
    i, j, k = (
        (x - GRID_CORNER[0]) / VOXEL,
        (y - GRID_CORNER[1]) / VOXEL,
        (z - GRID_CORNER[2]) / VOXEL,
    )
    if 0 <= i < GRID_SHAPE[0] and 0 <= j < GRID_SHAPE[1] and 0 <= k < GRID_SHAPE[2]:
        return nearest[np.uint32(i), np.uint32(j), np.uint32(k)]
    return -1


@inlined
def displacement(modes: np.ndarray, vertex: int, shape: np.ndarray) -> tuple[Single, ...]:
    """How far a vertex moves under the weights of the first modes."""
    x = y = z = np.float32(0)
    for m in range(len(shape)):
        x += modes[vertex, 0, m] * shape[m]
        y += modes[vertex, 1, m] * shape[m]
        z += modes[vertex, 2, m] * shape[m]
    return x, y, z
