"""Learn the locator's face template from generated training faces."""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy
import trimesh
from scipy.spatial import cKDTree

from askance.datasets.action_units import draw_expression, draw_habits
from askance.datasets.face_model import FaceModel, read_face_model
from askance.geometry.pose import turn_towards
from askance.geometry.raster import rasterise
from askance.labels import EXPRESSIONS
from askance.locator.point_pairs import N_KEYS, pair_table
from askance.locator.template import GRID_CORNER, GRID_SHAPE, TEMPLATE_FILE, VOXEL, Template

N_FACES, N_MODES = 1400, 40
SKIN_VERTICES = 11_248  # ICT-FaceKit's face, head and neck; the mouth and eyeballs follow them
CROWDED_KEY = 400  # a pair that fits this many places, as on any smooth curve, says little


def spread(points: np.ndarray, spacing: float) -> np.ndarray:
    """Indices of points that are at least `spacing` apart."""
    free, chosen = np.ones(len(points), bool), []
    for index, near in enumerate(cKDTree(points).query_ball_point(points, spacing)):
        if free[index]:
            chosen.append(index)
            free[near] = False
    return np.array(chosen)


def smoothed(points: np.ndarray, normals: np.ndarray, at: np.ndarray, sigma: float) -> np.ndarray:
    """Unit normals at some places, averaged over evenly spread oriented points."""
    weights = np.exp(-0.5 * np.sum((at[:, None] - points) ** 2, axis=2) / sigma**2)
    mean = weights @ normals
    return mean / np.linalg.norm(mean, axis=1, keepdims=True)


def seen_from(direction: np.ndarray, head: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Which of a head's vertices a distant viewer sees."""
    screen = head @ turn_towards(direction) * [2, 2, 1] + [500, 500, 0]
    nearness = rasterise(screen, triangles, (1000, 1000))[0]
    column, row = screen[:, :2].round().astype(int).clip(0, 999).T
    return ~(nearness[row, column] > screen[:, 2] + 2)


def viewers(count: int) -> np.ndarray:
    """Evenly spread directions, less those behind the head."""
    z, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    return np.stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], 1)[
        z > -0.4
    ]


def training_faces(model: FaceModel, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The chosen vertices and both eyes of many people and expressions."""
    faces = []
    for number in range(N_FACES):
        expression = draw_expression(EXPRESSIONS[number % len(EXPRESSIONS)], rng)
        head = model.person(rng) + model.motion(draw_habits(rng) | expression) * rng.uniform(0.5, 1)
        faces.append(np.concatenate([head[chosen], model.eyes(head)]))
    return np.array(faces)


def learn(model: FaceModel) -> Template:
    rng = np.random.default_rng(2015)
    head = model.mean - model.eyes(model.mean).mean(axis=0)
    all_normals = trimesh.Trimesh(head, model.triangles, process=False).vertex_normals
    directions = viewers(400)
    seen = np.array([seen_from(direction, head, model.triangles) for direction in directions])
    facing = seen & (directions @ all_normals.T > 0.35)
    x, y, z = head.T
    outside = (np.arange(len(head)) < SKIN_VERTICES) & (facing.sum(axis=0) > 25)
    outside = np.flatnonzero(outside & (z > -95) & (y > -145) & (y < 95))
    chosen = outside[spread(head[outside], 2.5)]
    x, y, z = head[chosen].T
    normals = smoothed(head[outside], all_normals[outside], head[chosen], 2.0)

    # Hair may cover the brow, temples and ears, and the neck does not turn with the head.
    hairline = 55 - 0.75 * np.maximum(-z - 5, 0)
    jaw = -118 + 0.55 * np.maximum(-z - 25, 0)
    trust = np.clip(np.minimum.reduce([hairline + 15 - y, y - jaw + 4, z + 72]) / 25, 0, 1)
    trust[trust < 0.15] = 0
    central = (z > -45) & (y < 42) & (y > -100) & (trust > 0.5)

    # Faces are aligned in place and size only: their pose is what the locator must recover.
    faces = training_faces(model, chosen, rng)
    weights = np.append(trust * (y > -60), [0, 0])[:, None] / np.sum(trust * (y > -60))
    faces -= np.sum(weights * faces, axis=1, keepdims=True)
    sizes = np.sqrt(np.sum(weights * faces**2, axis=(1, 2)))
    faces *= (sizes.mean() / sizes)[:, None, None]
    faces -= faces[:, -2:].mean(axis=(0, 1))
    mean = faces.mean(axis=0)
    offsets = faces - mean
    # The modes are those of what a fit can observe: motion along the normal, where it is trusted.
    observed = np.sum(offsets[:, :-2] * normals, axis=2) * np.sqrt(trust)
    scores = np.linalg.eigh(observed @ observed.T)[1][:, ::-1][:, :N_MODES]
    modes = np.tensordot(offsets, scores, (0, 0)) / np.sqrt(N_FACES)
    vertices = mean[:-2]

    voxels = (np.indices(GRID_SHAPE).reshape(3, -1).T + 0.5) * VOXEL + GRID_CORNER
    distances, nearest = cKDTree(vertices).query(voxels, distance_upper_bound=24)
    nearest = np.where(np.isfinite(distances), nearest, -1).reshape(GRID_SHAPE)

    trusted = np.flatnonzero(trust > 0.3)
    anchors, partners = (trusted[spread(vertices[trusted], spacing)] for spacing in (8.5, 4.5))
    even = spread(vertices, 4.5)
    oriented = np.hstack([vertices, smoothed(vertices, normals, vertices, 3.5)]).astype(np.float32)
    pairs = pair_table(oriented[anchors], oriented[partners])
    pairs = pairs[np.bincount(pairs >> 16)[pairs >> 16] < CROWDED_KEY]
    viewer, checked = np.nonzero(facing[:, chosen] & central & np.isin(np.arange(len(x)), even))

    floats = {
        "vertices": vertices,
        "normals": normals,
        "modes": modes[:-2],
        "eyes": mean[-2:],
        "eye_modes": modes[-2:],
        "trust": trust,
        "bland_normals": smoothed(vertices[even], normals[even], vertices, 20.0),
        "directions": directions,
    }
    return Template(
        **{name: array.astype(np.float32) for name, array in floats.items()},
        nearest=nearest.astype(np.int16),
        seen_starts=np.searchsorted(viewer, np.arange(len(directions) + 1)),
        seen=checked.astype(np.uint16),
        anchors=oriented[anchors],
        pair_starts=np.searchsorted(pairs >> 16, np.arange(N_KEYS + 1)).astype(np.uint32),
        pair_entries=(pairs & 0xFFFF).astype(np.uint16),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face_model", type=Path, help="a clone of ICT-FaceKit, or its .npz")
    template = learn(read_face_model(parser.parse_args().face_model))
    arrays = {name: np.ascontiguousarray(array) for name, array in template._asdict().items()}
    TEMPLATE_FILE.write_bytes(safetensors.numpy.save(arrays))
