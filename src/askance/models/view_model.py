"""What the classifiers share that learn, from turned views, what each turn hides."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cache
from itertools import product
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from askance.errors import InputError
from askance.features.alignment import aligned
from askance.features.cylinder import COLUMNS, ROWS, cylinder_map, map_surface
from askance.geometry.face_cloud import FaceCloud
from askance.geometry.pose import HeadPose
from askance.geometry.views import FaceMesh
from askance.models.cloud_model import CloudModel, content_order, face_list, subject_numbers
from askance.models.inner_folds import random_folds
from askance.progress import progress
from askance.workers import batches

_EYES = np.array([[-0.5, 0, 0], [0.5, 0, 0]])
_WIDEST_TURN = np.array([92.0, 62.0])
_BLOCK = (15, 12)  # cells that `support` hides at a time


class ViewModel(CloudModel):
    """Aligns each training face, renders it at `n_views` poses, and learns from all those maps.

    The poses reach to profile, and to 60° from above and below.
    """

    n_views: int
    ridge: float
    random_state: Any
    reference_: np.ndarray

    def fit(self, X: Iterable[FaceCloud], y: Any, groups: Any = None) -> Self:
        """Learn from whole faces. Inner folds follow `groups`, or else each face's `subject`."""
        self.check_settings()
        faces = face_list(X)
        labels = self._start_fit(len(faces), y)
        maps = self._each(cylinder_map, faces)
        if all(np.isnan(heights).all() for heights in maps):
            raise InputError("every face's map is empty: check the eyes, poses and point spacing")
        order = content_order(maps, labels)
        self._prepare([maps[k] for k in order])
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        poses = _poses(len(faces), self.n_views, rng)
        shape = self._describe(maps[0]).shape
        views = np.empty((len(faces), 1 + self.n_views, *shape), np.float32)

        def describe(k: int) -> None:
            heights = self.face_map(faces[order[k]])
            mesh = _mesh(heights)
            turned = (self.face_map(mesh.view(HeadPose(*angles))) for angles in poses[k])
            views[k] = [self._describe(view) for view in (heights, *turned)]

        per_face = [labels[order], subject_numbers(faces, groups, order)]
        labels, subjects = np.repeat(per_face, 1 + self.n_views, axis=1)
        # With one subject, folds of views are the only ones to be had.
        folds = random_folds(subjects if subjects.any() else np.arange(len(subjects)), rng)
        # One BLAS thread: sums in a fixed order make the model the same for any `n_jobs`.
        with threadpool_limits(1):
            parts = batches(range(len(faces)), 32)
            for part in progress(parts, "Turning faces", len(parts)):
                self._each(describe, part)
            self._learn(views.reshape(-1, *shape), labels, folds, rng)
        return self

    def face_map(self, face: FaceCloud) -> np.ndarray:
        """The cylinder map, once the eyes are corrected against the mean training face."""
        return cylinder_map(aligned(face, self.reference_))

    def support(self, heights: np.ndarray, label: int) -> np.ndarray:
        """How much the class's log odds fall when each block of the map is hidden."""

        def log_odds(shown: np.ndarray) -> float:
            logs = np.log(self.score_map(shown) + 1e-30)
            return logs[label] - logs.mean()

        whole, falls = log_odds(heights), np.zeros(heights.shape)
        for i, j in product(range(0, ROWS, _BLOCK[0]), range(0, COLUMNS, _BLOCK[1])):
            block, hidden = np.s_[i : i + _BLOCK[0], j : j + _BLOCK[1]], heights.copy()
            hidden[block] = np.nan
            falls[block] = whole - log_odds(hidden)
        return np.where(np.isnan(heights), np.nan, gaussian_filter(falls, 4))

    def check_settings(self) -> None:
        """Refuse a wrong setting."""
        self._require("n_views", Integral, 0, 1000)
        self._require("ridge", Real, 0.001, 1000)

    @abstractmethod
    def _prepare(self, maps: list[np.ndarray]) -> None:
        """Set `reference_` and whatever else `_describe` needs."""

    @abstractmethod
    def _describe(self, heights: np.ndarray) -> np.ndarray:
        """What the classifier is shown of a map."""

    @abstractmethod
    def _learn(
        self, views: np.ndarray, labels: np.ndarray, folds: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Fit the classifier to the descriptions of all views."""


def _poses(n_faces: int, n_views: int, rng: np.random.Generator) -> np.ndarray:
    """Yaw and pitch, evenly spread for each face, and denser at the extremes, which are hardest."""
    steps = np.arange(n_views)[:, None] * np.array([0.7548776662, 0.5698402910])  # the R2 sequence
    return _WIDEST_TURN * np.cos(np.pi * ((rng.random((n_faces, 1, 2)) + steps) % 1))


def _mesh(heights: np.ndarray) -> FaceMesh:
    """The surface that a map describes: unlike the cloud, it can hide its own far side."""
    triangles = _grid_triangles()
    whole = ~np.isnan(heights.ravel()[triangles].sum(axis=1))
    return FaceMesh(map_surface(heights).reshape(-1, 3), triangles[whole], _EYES)


@cache
def _grid_triangles() -> np.ndarray:
    grid = np.arange(ROWS * COLUMNS, dtype=np.int32).reshape(ROWS, COLUMNS)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
