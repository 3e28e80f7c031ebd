"""ICT-FaceKit's head, fitted to a photo's landmarks or moved by action units."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.spatial import KDTree

from askance.datasets.action_units import draw_expression, draw_habits, unit_matrix

N_IDENTITY = 30  # later modes move the face by less than 0.1 mm
EXPRESSION_SPREAD = 0.2  # the prior on a blendshape's weight
# How far a landmark may lie from the model's, in mm: jaw, brows, nose, eyes, lips.
LANDMARK_ERROR = np.repeat([4.0, 1.0, 1.5, 0.5, 0.7], [17, 10, 9, 12, 20])
DEPTH_ERROR = 6.0  # times as much for depth, which Face Mesh only guesses
RIGID = np.r_[0:3, 14:17, 27:37, 39, 42, 45]  # landmarks that expressions barely move
UPPER_FACE = ("brow", "eye", "nose", "cheekSquint")  # how its blendshapes' names begin
UP = np.array([1.0, -1.0, 1.0])  # from column, row, nearness to x, y, z, and back


@dataclass(frozen=True)
class Placement:
    """A parallel view: how the head's millimetres become a picture's column, row and nearness."""

    rotation: np.ndarray
    scale: float
    shift: np.ndarray

    def project(self, points: np.ndarray) -> np.ndarray:
        matrix = (self.scale * self.rotation.T * UP).astype(np.float32)
        return points @ matrix + self.shift.astype(np.float32)

    def unproject(self, screen: np.ndarray) -> np.ndarray:
        return (screen - self.shift) * UP @ self.rotation / self.scale


def place(points: np.ndarray, screen: np.ndarray) -> Placement:
    """The view that best takes a head's 68 landmarks to those found in a picture."""
    matrix = trimesh.registration.procrustes(
        points[RIGID], screen[RIGID] * UP, reflection=False, return_cost=False
    )
    scale = np.linalg.norm(matrix[0, :3])
    return Placement(matrix[:3, :3] / scale, scale, matrix[:3, 3] * UP)


class HeadModel:
    """`resting` holds Face Mesh's landmarks (n, 68, 3) of neutral faces, to learn its offsets."""

    def __init__(self, path: Path, resting: np.ndarray) -> None:
        arrays = np.load(path)
        self.mean, self.names = arrays["mean"], arrays["expression_names"]
        self.identity = arrays["identity"][:N_IDENTITY].astype(np.float32)
        self.expression = arrays["expression"].astype(np.float32)
        self.moves_upper = np.array([name.startswith(UPPER_FACE) for name in self.names])
        sizes = np.diff(arrays["part_ranges"]).ravel()
        self.part = np.repeat(arrays["part_names"], sizes)
        triangles = arrays["triangles"]
        self.triangles = triangles[~np.char.startswith(self.part[triangles[:, 0]], "iris")]
        self.marked = arrays["landmarks68"]
        self.landmarks = self.mean[self.marked]
        self._mirror_order = KDTree(self.landmarks).query(self.landmarks * (-1, 1, 1))[1]
        self.resting = np.mean([place(self.landmarks, s).unproject(s) for s in resting], axis=0)
        self.creases, self.to_units = self._creases(), unit_matrix(self.names)

        self._weight = 1 / np.outer(LANDMARK_ERROR, [1, 1, DEPTH_ERROR]).ravel()
        self._a, self._b = (
            modes[:, self.marked].reshape(len(modes), -1) * self._weight
            for modes in (self.identity, self.expression)
        )
        # Identity is solved in closed form, which leaves a small problem with bounds.
        self._solve = cho_solve(cho_factor(self._a @ self._a.T + np.eye(N_IDENTITY)), self._a)
        self._b_left = self._b - self._b @ self._solve.T @ self._a
        prior = np.eye(len(self._b)) / EXPRESSION_SPREAD**2
        self._root = cholesky(self._b_left @ self._b.T + prior)

    def fit(self, screen: np.ndarray) -> tuple[np.ndarray, np.ndarray, Placement]:
        """Identity, blendshape weights and view for a picture's landmarks."""
        placement = place(self.resting, screen)
        moved = (placement.unproject(screen) - self.resting).ravel() * self._weight
        weights = nnls(self._root, solve_triangular(self._root, self._b_left @ moved, trans="T"))[0]
        return self._solve @ (moved - weights @ self._b), weights, placement

    def mirrored(self, landmarks: np.ndarray, width: int) -> np.ndarray:
        """The landmarks that the mirror image of a picture has."""
        return landmarks[self._mirror_order] * (-1, 1, 1) + (width - 1, 0, 0)

    def unseen(self, identity: np.ndarray) -> np.ndarray:
        """The part of an identity that landmarks leave open, such as the depth of nose and chin."""
        return identity - self._solve @ (identity @ self._a)

    def shape(self, identity: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (
            self.mean + np.tensordot(identity.astype("f4"), self.identity, 1) + self.motion(weights)
        )

    def motion(self, weights: np.ndarray) -> np.ndarray:
        moved = np.zeros_like(self.mean)
        for index in np.flatnonzero(weights > 0.03):
            moved += np.float32(weights[index]) * self.expression[index]
        return moved

    def act(self, expression: str, rng: np.random.Generator) -> np.ndarray:
        """Blendshape weights for one person's try at an expression, and their habits."""
        posed, habits = map(self.weights, (draw_expression(expression, rng), draw_habits(rng)))
        return rng.uniform(0.85, 1.2) * posed + rng.uniform(0, 0.7) * habits

    def weights(self, drawn: dict[str, float]) -> np.ndarray:
        """Weights by name as a vector. A name with no side stands for both."""
        return np.array([drawn.get(n, drawn.get(n.split("_")[0], 0.0)) for n in self.names])

    def _creases(self) -> np.ndarray:
        """How much each blendshape lightens each vertex, by turning it to or from a high lamp."""

        def lit(vertices: np.ndarray) -> np.ndarray:
            mesh = trimesh.Trimesh(vertices, self.triangles, process=False)
            sums = mesh.faces_sparse @ mesh.triangles_cross
            return trimesh.util.unitize(sums) @ (0, 0.75, 0.66)

        at_rest = lit(self.mean)
        return np.array([lit(self.mean + move) - at_rest for move in self.expression], np.float32)
