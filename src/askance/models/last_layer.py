"""Learning a new last layer for the network from a few labelled faces."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from askance.models.inner_folds import stratified_folds
from askance.models.logistic import class_logits

_STRENGTHS = (1e-2, 1e-1, 1.0, 10.0)  # scikit-learn's C; the first serves if none can be tested


def learn_last_layer(
    features: np.ndarray, labels: np.ndarray, subjects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weight (classes, features) and bias whose softmax takes the classes as equally likely."""
    centre = features.mean(axis=0)
    inputs = features - centre
    folds = stratified_folds(labels, subjects)
    strength = min(_STRENGTHS, key=lambda C: _held_out_loss(inputs, labels, folds, C))
    weight, bias = class_logits(_regress(inputs, labels, strength))
    return weight.astype(np.float32), (bias - weight @ centre).astype(np.float32)


def _regress(inputs: np.ndarray, labels: np.ndarray, C: float) -> LogisticRegression:
    return LogisticRegression(C=C, class_weight="balanced", max_iter=5000).fit(inputs, labels)


def _held_out_loss(inputs: np.ndarray, labels: np.ndarray, folds: np.ndarray, C: float) -> float:
    """Summed over the folds whose other faces show every class."""
    classes, weights, loss = np.unique(labels), compute_sample_weight("balanced", labels), 0.0
    for fold in np.unique(folds):
        held = folds == fold
        if len(np.unique(labels[~held])) == len(classes):
            chances = _regress(inputs[~held], labels[~held], C).predict_proba(inputs[held])
            loss += log_loss(
                labels[held], chances, normalize=False, sample_weight=weights[held], labels=classes
            )
    return loss
