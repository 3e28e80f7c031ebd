"""Movements that GNM learned from scans of real people, carried over to ICT-FaceKit's mesh."""

from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from askance.datasets.face_model import FaceModel

# The classes of GNM's sampler that stand for an expression. Its others are no emotion, or unclear.
CLASSES = {
    "happiness": ("happy", "smile_wide", "smile_wide"),
    "surprise": ("surprise",),
    "disgust": ("disgust", "disgust", "snarl"),
    "sadness": ("corners_down",),
    "neutral": (
        *("suck", "funneler", "lips_roll_in", "pucker", "blow", "mouth_left", "mouth_right"),
        *("wink_left", "wink_right", "suck", "funneler", "lips_roll_in"),
    ),
}
N_LAYERS, N_LATENT = 5, 64
SKIN_END, SOCKETS_END = 11_248, 14_062  # of ICT-FaceKit's vertices
LIPS_APART_MM = 25  # how much farther a match lies for being on the other jaw
LOWER_LIP = 57  # landmark


class Gnm:
    """GNM's own head, in mm, and its sampler."""

    def __init__(self, path: Path) -> None:
        self.arrays = dict(np.load(path))
        self.template, self.triangles = 1000 * self.arrays["template"], self.arrays["triangles"]
        self.basis = 1000 * np.float32(self.arrays["expression_basis"])
        self.names = self.arrays["class_names"].tolist()

    def sample(self, name: str, rng: np.random.Generator) -> np.ndarray:
        """Weights of the basis for one try at a class."""
        x = np.r_[rng.normal(size=N_LATENT), np.equal(self.names, name)]
        for layer in range(N_LAYERS):
            x = x.clip(0) if layer else x
            x = x @ self.arrays[f"decoder_k{layer}"] + self.arrays[f"decoder_b{layer}"]
        return np.float32(x)

    def landmarks(self, vertices: np.ndarray) -> np.ndarray:
        corners = vertices[self.arrays["landmark_vertices"]]
        return np.einsum("lck,lc->lk", corners, self.arrays["landmark_weights"])


class CarriedMovements:
    """GNM's basis on ICT-FaceKit's vertices.

    `shape` makes the mean head into GNM's. `blendshapes` are ICT-FaceKit's as nearly as real faces
    can make them, which gives every expression a second style.
    """

    def __init__(self, gnm: Gnm, model: FaceModel, marked: np.ndarray, rng: np.random.Generator):
        self.gnm, own, target = gnm, gnm.landmarks(gnm.template), model.mean[marked]
        own[:8] = own[np.argsort(-own[:8, 1])]  # one side of its jaw is listed out of order
        apart = np.r_[0:61, 64]  # the inner lips touch, which a spline cannot take
        warp = RBFInterpolator(own[apart], target[apart], kernel="linear", degree=1, smoothing=1)
        opened = np.tensordot(
            np.mean([gnm.sample("surprise", rng) for _ in range(50)], 0), gnm.basis, 1
        )
        dropped = model.motion({"jawOpen": 1})
        jaws = (
            opened[:, 1] / gnm.landmarks(opened)[LOWER_LIP, 1],
            dropped[:, 1] / dropped[marked[LOWER_LIP], 1],
        )
        source, wanted = (
            np.column_stack([points, LIPS_APART_MM * jaw.clip(0, 1)])
            for points, jaw in zip((warp(gnm.template), model.mean), jaws, strict=True)
        )
        edges = gnm.triangles[:, [0, 1, 1, 2]].reshape(-1, 2)
        parts = connected_components(coo_array((np.ones(len(edges)), edges.T), (len(source),) * 2))[
            1
        ]
        # Skin follows skin, and teeth and eyeballs follow their own kind.
        source = np.column_stack([source, 50 * (parts != np.bincount(parts).argmax())])
        wanted = np.column_stack([wanted, 50 * (np.arange(len(wanted)) >= SOCKETS_END)])
        distances, nearest = KDTree(source).query(wanted, 6)
        shares = np.float32(1 / (distances + 0.5) ** 2)
        shares /= shares.sum(axis=1, keepdims=True)
        self.basis = sum(
            gnm.basis[:, n] * share[:, None] for n, share in zip(nearest.T, shares.T, strict=True)
        )
        back = RBFInterpolator(
            target[apart], own[apart] - own.mean(0) + target.mean(0), kernel="linear", degree=1
        )
        self.shape = np.float32(back(model.mean) - model.mean)

        face = np.flatnonzero(model.mean[:SKIN_END, 2] > 60)[::3]
        self._modes, self._shapes = (
            a[:, face].reshape(len(a), -1) for a in (self.basis, model.blendshapes)
        )
        self._root = cholesky(
            np.float64(self._shapes @ self._shapes.T) + 300 * np.eye(len(self._shapes))
        )
        tries = np.array([gnm.sample(name, rng) for name in gnm.names for _ in range(60)])
        prior = np.linalg.inv(
            tries.T @ tries / len(tries) + 1e-3 * np.var(tries) * np.eye(tries.shape[1])
        )
        weights = cho_solve(
            cho_factor(self._modes @ self._modes.T + 20 * prior), self._modes @ self._shapes.T
        )
        self.blendshapes = np.tensordot(np.float32(weights.T), self.basis, 1)

    def draw(self, label: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Weights of the basis for a class, and the blendshape weights nearest to them."""
        weights = self.gnm.sample(rng.choice(CLASSES[label]), rng) * np.float32(
            rng.uniform(0.7, 1.15)
        )
        along = solve_triangular(self._root, self._shapes @ (weights @ self._modes), trans="T")
        return weights, nnls(self._root, along)[0]
