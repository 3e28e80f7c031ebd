"""The classifier of the shipped `depth` model: a small network over the cylinder map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from askance.features.alignment import REFERENCE_SHAPE
from askance.features.map_trunk import N_OUTPUTS, Trunk, weight_shapes
from askance.labels import ACTION_UNITS
from askance.models.experts import CONSTANT, fit_expert
from askance.models.files import Arrays, checked, read_arrays
from askance.models.registry import SHIPPED
from askance.models.view_model import ViewModel


class MapNetwork(ViewModel):
    """A new last layer, for your own faces and classes, on the network of the `depth` model.

    That network knows turned, noisy and cropped faces, so a few people are enough. Each training
    face is also rendered at `n_views` poses; `ridge` is the penalty on the last layer. The model
    does not depend on `n_jobs`, and reads a face and its mirror image alike.
    """

    method = "map-network"

    def __init__(
        self,
        *,
        n_views: int = 6,
        ridge: float = 0.02,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_views = n_views
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.random_state = random_state

    def score_map(self, heights: np.ndarray) -> np.ndarray:
        """The probabilities that the last layer gives."""
        return self.outputs([heights])["scores"][0]

    def outputs(self, batch: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The scores of each map and, if the model has them, its action units."""
        features = np.array([self._describe(heights) for heights in batch], np.float64)
        outputs = {"scores": softmax(features @ self.last_layer_, axis=1)}
        if self.unit_layer_ is not None:
            outputs["units"] = expit(features @ self.unit_layer_)
        return outputs

    def _prepare(self, maps: list[np.ndarray]) -> None:
        self._set_trunk(read_arrays(SHIPPED["depth"])[1])

    def _describe(self, heights: np.ndarray) -> np.ndarray:
        return np.append(self.trunk_.features(heights), np.float32(CONSTANT))

    def _learn(
        self, views: np.ndarray, labels: np.ndarray, folds: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.last_layer_ = fit_expert(views, labels, folds, np.ones(len(views)), self.ridge)[0]

    def _arrays(self) -> Arrays:
        units = {} if self.unit_layer_ is None else {"unit_layer": self.unit_layer_}
        heads = units | {"last_layer": self.last_layer_}
        return {"reference": self.reference_, **self.trunk_.weights, **heads}

    def _set_arrays(self, arrays: Arrays) -> None:
        self._set_trunk(arrays)
        self.last_layer_ = checked(
            arrays, "last_layer", np.float32, N_OUTPUTS + 1, len(self.classes_)
        )

    def _set_trunk(self, arrays: Arrays) -> None:
        self.reference_ = checked(arrays, "reference", np.float32, *REFERENCE_SHAPE)
        shapes = weight_shapes().items()
        self.trunk_ = Trunk(
            {name: checked(arrays, name, np.float32, *shape) for name, shape in shapes}
        )
        self.unit_layer_ = None  # files of format version 1 have none
        if "unit_layer" in arrays:
            shape = N_OUTPUTS + 1, len(ACTION_UNITS)
            self.unit_layer_ = checked(arrays, "unit_layer", np.float32, *shape)
