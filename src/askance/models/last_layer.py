"""Learning a new last layer for the network from a few labelled faces, without forgetting.

For the classes that the shipped model has too, the layer starts as the shipped one and pays for
each change. It also rehearses: `photo-anchors.safetensors` holds the features of faces at every
pose, and it must keep the shipped answer for those whose pose the new faces do not show.
"""

from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from askance.labels import EXPRESSIONS, canonical_label
from askance.models.inner_folds import stratified_folds
from askance.models.registry import WEIGHTS

# The graph's last layer, under these names: logits = features @ weight.T + bias.
LAST_WEIGHT, LAST_BIAS = "expression.weight", "expression.bias"
ANCHORS_FILE = WEIGHTS / "photo-anchors.safetensors"
_PENALTIES = (100.0, 10.0, 1.0, 0.1)  # the first serves if none can be tested
_SAME_POSE_DEG = 15
_COVERING_FACES = 10  # new faces of about its pose that release an anchor
_BIAS_INPUT = 10.0  # a large constant input leaves the bias all but free


@dataclass(frozen=True)
class _Lesson:
    """Rows of inputs, the probabilities wanted of each, and its weight."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Lesson":
        return _Lesson(self.inputs[rows], self.targets[rows], self.weights[rows])

    def loss(self, layer: np.ndarray) -> tuple[float, np.ndarray]:
        """The weighted cross-entropy, and its gradient."""
        logs = log_softmax(self.inputs @ layer, axis=1)
        errors = self.weights[:, None] * (np.exp(logs) - self.targets)
        return -float(self.weights @ (self.targets * logs).sum(axis=1)), self.inputs.T @ errors


def learn_last_layer(
    outputs: dict[str, np.ndarray], labels: np.ndarray, subjects: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weight (classes, features) and bias whose softmax takes the classes as equally likely."""
    centre = outputs["features"].mean(axis=0)

    def as_inputs(features: np.ndarray) -> np.ndarray:
        return np.column_stack([features - centre, np.full(len(features), _BIAS_INPUT)])

    weights = compute_sample_weight("balanced", labels)
    lesson = _Lesson(as_inputs(outputs["features"]), np.eye(len(classes))[labels], weights)
    start, rehearsal = np.zeros((len(centre) + 1, len(classes))), lesson[labels < 0]
    names, shipped_names = [canonical_label(str(name)) for name in classes], sorted(EXPRESSIONS)
    shared = [number for number, name in enumerate(names) if name in shipped_names]
    if len(shared) > 1:
        anchors = safetensors.numpy.load_file(ANCHORS_FILE)
        columns = [shipped_names.index(names[number]) for number in shared]
        shipped = np.vstack(
            [
                anchors[LAST_WEIGHT].T,
                (anchors[LAST_BIAS] + anchors[LAST_WEIGHT] @ centre) / _BIAS_INPUT,
            ]
        )
        start[:, shared] = shipped[:, columns] - shipped[:, columns].mean(axis=1, keepdims=True)
        inputs = as_inputs(anchors["features"] * anchors["step"])
        targets = np.zeros((len(inputs), len(classes)))
        targets[:, shared] = softmax(inputs @ shipped[:, columns], axis=1)
        is_shared = softmax(inputs @ shipped, axis=1)[:, columns].sum(axis=1)
        # However many new faces there are, they must not outvote the anchors.
        weights = (
            is_shared * _uncovered(anchors["pose"], outputs["pose"]) * max(len(labels) / 200, 1)
        )
        rehearsal = _Lesson(inputs, targets, weights)[weights > 0.02]

    with threadpool_limits(1):  # sums in a fixed order give the same model on any machine
        folds = stratified_folds(labels, subjects)
        penalty = min(_PENALTIES, key=lambda p: _held_out_loss(lesson, rehearsal, start, p, folds))
        layer = _fit(lesson, rehearsal, start, penalty)
    bias = layer[-1] * _BIAS_INPUT - centre @ layer[:-1]
    return layer[:-1].T.astype(np.float32), bias.astype(np.float32)


def _uncovered(anchor_poses: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """From 0 for an anchor at a pose that many new faces have, to 1. Left and right are alike."""
    anchored, shown = (np.column_stack([abs(p[:, 0]), p[:, 1]]) for p in (anchor_poses, poses))
    near = [np.sum(np.hypot(*(shown - pose).T) < _SAME_POSE_DEG) for pose in anchored]
    return 1 - np.minimum(
        np.array(near) / max(min(_COVERING_FACES, len(poses) / 2), len(poses) / 50), 1
    )


def _fit(lesson: _Lesson, rehearsal: _Lesson, start: np.ndarray, penalty: float) -> np.ndarray:
    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        layer = start + change.reshape(start.shape)
        (new, new_slope), (old, old_slope) = lesson.loss(layer), rehearsal.loss(layer)
        slope = (new_slope + old_slope).ravel() + penalty * change
        return new + old + penalty / 2 * change @ change, slope

    found = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", tol=1e-7)
    return start + found.x.reshape(start.shape)


def _held_out_loss(
    lesson: _Lesson, rehearsal: _Lesson, start: np.ndarray, penalty: float, folds: np.ndarray
) -> float:
    """Summed over the folds whose other faces show every class."""
    helds = (folds == fold for fold in np.unique(folds))
    return sum(
        lesson[held].loss(_fit(lesson[~held], rehearsal, start, penalty))[0]
        for held in helds
        if lesson.targets[~held].any(axis=0).all()
    )
