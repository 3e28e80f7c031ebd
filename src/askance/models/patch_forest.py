"""The patch forests of Vieriu et al. (2015), section IV."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from askance.errors import InputError, UsageError
from askance.features.cylinder import COLUMNS, EPSILON, ROWS, cylinder_map
from askance.features.haar import (
    INTEGRAL_SIZE,
    corner_offsets,
    haar_table,
    integral_image,
    seen_cells,
)
from askance.geometry.face_cloud import FaceCloud
from askance.models.cloud_model import CloudModel, content_order, face_list, subject_numbers
from askance.models.files import Arrays, checked
from askance.models.inner_folds import random_folds
from askance.models.trees import Trees, grow, is_sound, join, patch_votes, votes_from_table

_SMALLEST_SIDE = 3
_PATCHES_A_TASK = 17  # neighbours, whose features come from the same part of each integral image


class PatchForest(CloudModel):
    """A random forest for each patch of the cylinder map; the patches that were seen vote.

    `weighting` is `"performance"` (a patch counts by its accuracy over five inner folds by
    subject) or `"equal"`. Each patch has a pool of `n_pairs` rectangle pairs; a node tries
    `n_tests` of them on all nine channels, and nodes under `min_samples` faces are leaves.
    `epsilon` is the reach of equation 1, in eye distances. The model does not depend on `n_jobs`.

    After `fit`, `patches_` (n, 4) holds each patch's top, left, bottom and right, and `weights_`
    its weight.
    """

    method = "patch-forest"

    def __init__(
        self,
        n_trees: int = 10,
        *,
        weighting: str = "performance",
        patch_size: int = 40,
        stride: int = 5,
        n_pairs: int = 100,
        n_tests: int = 4,
        min_samples: int = 20,
        epsilon: float = EPSILON,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_trees = n_trees
        self.weighting = weighting
        self.patch_size = patch_size
        self.stride = stride
        self.n_pairs = n_pairs
        self.n_tests = n_tests
        self.min_samples = min_samples
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Iterable[FaceCloud], y: Any, groups: Any = None) -> Self:
        """Grow the forests. Inner folds follow `groups`, or else each face's `subject`."""
        self._lay_out_patches()
        faces = face_list(X)
        labels = self._start_fit(len(faces), y)
        maps = self._each(self.face_map, faces)
        order = content_order(maps, labels)
        labels = labels[order]
        integrals = np.empty((len(faces), INTEGRAL_SIZE), np.float32)
        self._each(lambda k: integral_image(maps[order[k]], integrals[k]), range(len(faces)))
        seen = np.array([self._is_seen(integral) for integral in integrals]).T
        if not seen.any():
            raise InputError("no face fills half a patch: check the eyes, poses and point spacing")

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        folds = random_folds(subject_numbers(faces, groups, order), rng)
        self._set_rectangles(self._draw_rectangles(rng))
        patch_rngs = rng.spawn(len(self.patches_))

        def fit_patches(first: int) -> list[tuple[Trees, float]]:
            pairs = self._pairs[first * self.n_pairs :][: _PATCHES_A_TASK * self.n_pairs]
            tables = np.split(haar_table(integrals, pairs), len(pairs) // self.n_pairs)
            return [
                self._fit_patch(table, labels, seen[patch], folds, patch_rngs[patch])
                for patch, table in enumerate(tables, first)
            ]

        tasks = self._each(fit_patches, range(0, len(self.patches_), _PATCHES_A_TASK))
        forests, scores = zip(*(patch for task in tasks for patch in task), strict=True)
        self.trees_ = join(list(forests), self.n_pairs)
        # With one subject there are no inner folds, and so no scores: all patches count alike.
        weights = np.array(scores) if any(scores) else np.ones(len(scores))
        self.weights_ = weights / weights.sum()
        return self

    def face_map(self, face: FaceCloud) -> np.ndarray:
        """The paper's cylinder map."""
        return cylinder_map(face, self.epsilon)

    def score_map(self, heights: np.ndarray) -> np.ndarray:
        """The weighted mean of the votes."""
        return self.fuse(*self.votes(integral_image(heights)))

    def support(self, heights: np.ndarray, label: int) -> np.ndarray:
        """The mean posterior above chance of the voting patches that cover each cell."""
        voters, posteriors = self.votes(integral_image(heights))
        return cell_means(self.patches_[voters], posteriors[:, label] - posteriors.mean(axis=1))

    def votes(self, integral: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patches that were more than half seen in an integral image, and their posteriors."""
        voters = np.flatnonzero(self._is_seen(integral))
        return voters, patch_votes(self.trees_, self._pairs, integral, voters)

    def fuse(self, voters: np.ndarray, posteriors: np.ndarray) -> np.ndarray:
        """Probabilities from `votes`; all classes alike if no patch voted."""
        scores = self.weights_[voters] @ posteriors + 1e-30
        return scores / scores.sum()

    def check_settings(self) -> None:
        """Refuse a wrong setting."""
        if self.weighting not in ("performance", "equal"):
            raise UsageError(f"weighting must be 'performance' or 'equal'; got {self.weighting!r}")
        for name in ("n_trees", "n_pairs", "n_tests"):
            self._require(name, Integral, 1, 1000)
        self._require("patch_size", Integral, 2 * _SMALLEST_SIDE, COLUMNS)
        self._require("stride", Integral, 1, ROWS)
        self._require("min_samples", Integral, 2, 1_000_000)
        self._require("epsilon", Real, 0.005, 0.12)

    def _lay_out_patches(self) -> None:
        self.check_settings()
        size = self.patch_size
        tops, lefts = (range(0, side - size + 1, self.stride) for side in (ROWS, COLUMNS))
        self.patches_ = np.array([(i, j, i + size, j + size) for i in tops for j in lefts])
        self._patch_corners = corner_offsets(self.patches_)

    def _is_seen(self, integral: np.ndarray) -> np.ndarray:
        return seen_cells(integral, self._patch_corners) > self.patch_size**2 / 2

    def _draw_rectangles(self, rng: np.random.Generator) -> np.ndarray:
        shape = (len(self.patches_), self.n_pairs, 2, 2)
        sides = rng.integers(_SMALLEST_SIDE, self.patch_size // 2 + 1, shape)
        starts = self.patches_[:, None, None, :2] + rng.integers(self.patch_size - sides + 1)
        return np.concatenate([starts, starts + sides], axis=-1).astype(np.uint8)

    def _set_rectangles(self, rectangles: np.ndarray) -> None:
        self.rectangles_ = rectangles
        self._pairs = corner_offsets(rectangles.reshape(-1, 2, 4))

    def _fit_patch(
        self,
        table: np.ndarray,
        labels: np.ndarray,
        seen: np.ndarray,
        folds: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Trees, float]:
        """A patch's forest and its unnormalised weight."""
        faces = np.flatnonzero(seen).astype(np.uint32)
        class_weights = 1 / np.bincount(labels)  # takes the training set's prior out of the leaves
        settings = (int(self.n_trees), int(self.n_tests), int(self.min_samples))

        def forest(chosen: np.ndarray) -> Trees:
            return Trees(*grow(table, chosen, labels, class_weights, *settings, rng))

        trees = forest(faces)
        if self.weighting == "equal":
            return trees, 1.0
        right = 0
        for fold in np.unique(folds[faces]):
            held_out, rest = faces[folds[faces] == fold], faces[folds[faces] != fold]
            if len(rest):
                votes = votes_from_table(forest(rest), table, held_out)
                right += int(np.sum(votes.argmax(axis=1) == labels[held_out]))
        return trees, right / max(len(faces), 1)

    def _arrays(self) -> Arrays:
        return {"rectangles": self.rectangles_, "weights": self.weights_, **self.trees_._asdict()}

    def _set_arrays(self, arrays: Arrays) -> None:
        self._lay_out_patches()
        n_patches = len(self.patches_)
        rectangles = checked(arrays, "rectangles", np.uint8, n_patches, self.n_pairs, 2, 4)
        self.weights_ = checked(arrays, "weights", np.float64, n_patches)
        self.trees_ = Trees(
            checked(arrays, "roots", np.int32, n_patches, self.n_trees),
            checked(arrays, "nodes", np.int32, None, 4),
            checked(arrays, "leaves", np.uint8, None, len(self.classes_)),
        )
        on_map = (rectangles <= [ROWS, COLUMNS, ROWS, COLUMNS]).all()
        if not (on_map and is_sound(self.trees_, n_patches * self.n_pairs)):
            raise InputError("its trees point outside their arrays")
        self._set_rectangles(rectangles)


def cell_means(patches: Iterable[Any], values: Iterable[float]) -> np.ndarray:
    """For each cell of the cylinder map, the mean value of the patches that cover it, or NaN."""
    total, count = np.zeros((2, ROWS, COLUMNS))
    for (top, left, bottom, right), value in zip(patches, values, strict=True):
        total[top:bottom, left:right] += value
        count[top:bottom, left:right] += 1
    return total / np.where(count > 0, count, np.nan)
