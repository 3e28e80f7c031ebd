"""Reading a fitted logistic regression."""

from typing import Any

import numpy as np


def class_logits(regression: Any) -> tuple[np.ndarray, np.ndarray]:
    """Weights and a bias for each class. Of two, scikit-learn keeps only their difference."""
    weights, biases = regression.coef_, regression.intercept_
    if len(weights) > 1:
        return weights, biases
    return np.vstack([-weights, weights]) / 2, np.hstack([-biases, biases]) / 2
