"""The `photo` network as an estimator."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from askance.models.base import ExpressionModel, subject_names
from askance.models.crops import as_crops
from askance.models.files import Arrays
from askance.models.fitted_network import FittedNetwork
from askance.models.onnx_files import with_arrays, write_graph
from askance.models.registry import SHIPPED

# The graph's last layer, under these names: logits = features @ weight.T + bias.
LAST_WEIGHT, LAST_BIAS = "expression.weight", "expression.bias"


class Network(FittedNetwork, ExpressionModel):
    """The shipped `photo` network, with a last layer that `fit` learns for your own classes.

    `X` is a sequence of face crops. The layer is a logistic regression, with its penalty chosen on
    inner folds that follow `groups`. Head pose and clarity stay as shipped.
    A crop and its mirror image always get the same probabilities.

    After `fit`, `graph_` is the serialised ONNX model.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn a new last layer from face crops `X` with class names `y`."""
        from askance.models.last_layer import learn_last_layer

        shipped = FittedNetwork.read(SHIPPED["photo"])
        crops = as_crops(X, shipped.crop_size)
        content = np.unique(crops, axis=0, return_inverse=True)[1].ravel()
        subjects = content if groups is None else subject_names(groups, len(crops))
        labels = self._start_fit(len(crops), y)
        order = np.lexsort((subjects, labels, content))  # the given order has no say
        features = shipped._run(crops[order])[-1]
        weight, bias = learn_last_layer(features, labels[order], subjects[order])
        self._use(with_arrays(shipped.graph_, {LAST_WEIGHT: weight, LAST_BIAS: bias}))
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as an ONNX file, for `askance.load_model` or any ONNX runtime."""
        write_graph(Path(path), self.header(), self.graph_)

    def _arrays(self) -> Arrays:
        return {"graph": np.frombuffer(self.graph_, np.uint8)}
