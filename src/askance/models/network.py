"""The `photo` network as an estimator."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from askance.models.base import ExpressionModel, subject_names
from askance.models.crops import as_crops
from askance.models.files import Arrays
from askance.models.graph import CROP_SIZE, Graph, angles_deg, with_arrays, write_graph
from askance.models.last_layer import LAST_BIAS, LAST_WEIGHT, learn_last_layer
from askance.models.registry import shipped_predictor


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    """For each crop: class probabilities; yaw, pitch and roll in degrees; and its `clarity`.

    That is the chance that it shows a face that is neither covered, blurred nor stretched. `units`
    are the strengths of the action units, if the model gives them.
    """

    probabilities: np.ndarray
    angles_deg: np.ndarray
    clarity: np.ndarray
    units: np.ndarray | None


class Network(ExpressionModel):
    """The shipped `photo` network, with a last layer that `fit` learns for your own classes.

    `X` is a sequence of face crops. The layer is a logistic regression, with its penalty chosen on
    inner folds that follow `groups`. For the classes that the shipped model has too, it keeps that
    model's answers at the poses that `X` does not show. Head pose, action units and clarity stay
    as shipped. A crop and its mirror image get nearly the same probabilities.

    After `fit`, `graph_` is the serialised ONNX model.
    """

    method = "network"
    reads = "crops"

    @classmethod
    def around(cls, graph: Graph) -> Self:
        """The estimator of a graph that was read from a file."""
        model = cls.restore(graph.header, {})
        model._graph = graph
        return model

    @property
    def graph_(self) -> bytes:
        """The serialised ONNX model."""
        return self._graph.content

    @property
    def crop_size(self) -> int:
        """The pixels a side that each face is brought to."""
        return self._graph.crop_size if hasattr(self, "_graph") else CROP_SIZE

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn a new last layer from face crops `X` with class names `y`."""
        shipped: Any = shipped_predictor("photo")
        crops = as_crops(X, shipped.crop_size)
        content = np.unique(crops, axis=0, return_inverse=True)[1].ravel()
        subjects = content if groups is None else subject_names(groups, len(crops))
        labels = self._start_fit(len(crops), y)
        order = np.lexsort((subjects, labels, content))  # the given order has no say
        outputs = shipped.outputs(crops[order])
        weight, bias = learn_last_layer(outputs, labels[order], subjects[order], self.classes_)
        arrays = {LAST_WEIGHT: weight, LAST_BIAS: bias}
        self._graph = Graph(self.header(), with_arrays(shipped.content, arrays))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""
        return self.outputs(X)["scores"]

    def predict_with_pose(self, X: Any) -> NetworkOutput:
        """All that the network reads from each crop."""
        outputs = self.outputs(X)
        angles, clarity = angles_deg(outputs["pose"]), outputs["clarity"][:, 0]
        return NetworkOutput(outputs["scores"], angles, clarity, outputs.get("units"))

    def outputs(self, batch: Any) -> dict[str, np.ndarray]:
        """The graph's outputs for each crop, by name."""
        self._require_fit()
        return self._graph.outputs(as_crops(batch, self.crop_size))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as an ONNX file, for `askance.load_model` or any ONNX runtime."""
        write_graph(Path(path), self.header(), self.graph_)

    def _arrays(self) -> Arrays:
        return {}  # all is in the graph

    def _set_arrays(self, arrays: Arrays) -> None:
        pass
