"""A stronger classifier of the cylinder map: linear experts on what each turn leaves in view."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import softmax

from askance.errors import UsageError
from askance.features.alignment import REFERENCE_SHAPE, learn_reference
from askance.features.cylinder import cylinder_map
from askance.features.shape_cells import N_CELLS, N_MEASURES, shape_cells
from askance.geometry.face_cloud import FaceCloud
from askance.models.experts import CONSTANT, Gate, fit_expert, inverse_temperature
from askance.models.files import Arrays, checked
from askance.models.view_model import ViewModel

_N_FEATURES = (1 + N_MEASURES) * N_CELLS + 1


class MapExperts(ViewModel):
    """Linear experts over the whole cylinder map, blended by which parts of it were seen.

    It learns from the training faces alone, each also rendered at `n_views` poses. `n_experts`
    share those views out by what they hide. `align` corrects the eyes against the mean training
    face. `ridge` is the penalty on the weights: more for fewer people. The model does not depend
    on `n_jobs`, and reads a face and its mirror image alike.
    """

    method = "map-experts"

    def __init__(
        self,
        *,
        n_views: int = 24,
        n_experts: int = 12,
        align: bool = True,
        ridge: float = 0.5,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_views = n_views
        self.n_experts = n_experts
        self.align = align
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.random_state = random_state

    def face_map(self, face: FaceCloud) -> np.ndarray:
        """The cylinder map, from corrected eyes if `align` is on."""
        return super().face_map(face) if self.align else cylinder_map(face)

    def score_map(self, heights: np.ndarray) -> np.ndarray:
        """The probabilities that the blend of experts gives."""
        cells = shape_cells(heights)
        logits = self.gate_.shares(cells[0]) @ (self._features(cells[None])[0] @ self.experts_)
        return softmax(logits.astype(np.float64))

    def check_settings(self) -> None:
        """Refuse a wrong setting."""
        super().check_settings()
        self._require("n_experts", Integral, 1, 100)
        if not isinstance(self.align, bool | np.bool_):
            raise UsageError(f"align must be true or false; got {self.align!r}")

    def _prepare(self, maps: list[np.ndarray]) -> None:
        self.reference_ = learn_reference(np.array(maps))

    def _describe(self, heights: np.ndarray) -> np.ndarray:
        return shape_cells(heights)

    def _learn(
        self, views: np.ndarray, labels: np.ndarray, folds: np.ndarray, rng: np.random.Generator
    ) -> None:
        seen, values = views[:, 0], views[:, 1:]
        total = seen.sum(axis=0, dtype=float) + 1e-3
        centre = np.einsum("nc,nmc->mc", seen, values, dtype=float) / total
        square = np.einsum("nc,nmc,nmc->mc", seen, values, values, dtype=float) / total
        spread = np.sqrt(np.maximum(square - centre**2, 0))
        self.centre_ = centre.astype(np.float32)
        self.spread_ = (spread + 0.2 * spread.mean(axis=1, keepdims=True) + 1e-6).astype(np.float32)
        features = self._features(views)
        self.gate_ = Gate.learn(seen, self.n_experts, int(rng.integers(2**31)))
        shares = list(self.gate_.shares(seen).T)
        fitted = self._each(lambda s: fit_expert(features, labels, folds, s, self.ridge), shares)
        experts, held_out = zip(*fitted, strict=True)
        self.experts_ = np.array(experts) * inverse_temperature(np.sum(held_out, axis=0), labels)

    def _features(self, cells: np.ndarray) -> np.ndarray:
        """Standard scores, faded to 0 where unseen; then what is unseen; then a constant."""
        features = np.full((len(cells), _N_FEATURES), CONSTANT, np.float32)
        for start in range(0, len(cells), 1024):
            seen, values = cells[start : start + 1024, :1], cells[start : start + 1024, 1:]
            scores = np.clip((values - self.centre_) / self.spread_, -4, 4) * seen
            features[start : start + 1024, :-1] = np.hstack([scores, 1 - seen]).reshape(
                len(seen), -1
            )
        return features

    def _arrays(self) -> Arrays:
        learned = {"reference": self.reference_, "centre": self.centre_, "spread": self.spread_}
        return learned | {"experts": self.experts_, **self.gate_._asdict()}

    def _set_arrays(self, arrays: Arrays) -> None:
        self.reference_ = checked(arrays, "reference", np.float32, *REFERENCE_SHAPE)
        self.centre_ = checked(arrays, "centre", np.float32, N_MEASURES, N_CELLS)
        self.spread_ = checked(arrays, "spread", np.float32, N_MEASURES, N_CELLS)
        self.experts_ = checked(
            arrays, "experts", np.float32, None, _N_FEATURES, len(self.classes_)
        )
        self.gate_ = Gate(
            checked(arrays, "patterns", np.float32, len(self.experts_), N_CELLS),
            checked(arrays, "softness", np.float32, 1),
        )
