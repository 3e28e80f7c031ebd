"""Turning one-against-all SVM scores into probabilities with an equal class prior."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_USUAL_SCALE = 4.0  # where the fit starts, and stays when there are few faces to learn from
_STIFFNESS = 1.0


def calibrate(
    weights: np.ndarray, scores: np.ndarray, labels: np.ndarray, class_counts: np.ndarray
) -> np.ndarray:
    """Rescale SVM weights so that the softmax of their scores is a calibrated probability.

    `scores` are for faces with these `labels` that their SVM did not learn from. A rare class's
    scores huddle near −1, so each class gets a scale and an offset that follow its share of the
    training set: three numbers in all. With equal shares only a temperature is left, and the
    likeliest class is the SVM's own.
    """
    log_prior = np.log(class_counts) - np.log(class_counts).mean()

    def scale_and_offset(fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = _USUAL_SCALE * np.exp(fit[0] + fit[1] * log_prior)
        return scale, scale + fit[2] * log_prior

    def loss(fit: np.ndarray) -> float:
        scale, offset = scale_and_offset(fit)
        chances = log_softmax(scores * scale + offset, axis=1)[np.arange(len(labels)), labels]
        return (_STIFFNESS * fit @ fit - chances.sum()) / (len(labels) + 1)

    scale, offset = scale_and_offset(minimize(loss, np.zeros(3), bounds=[(-4, 4)] * 3).x)
    calibrated = weights * scale
    calibrated[-1] += offset - log_prior
    return calibrated.astype(np.float32)
