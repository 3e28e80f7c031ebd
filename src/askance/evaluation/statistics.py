"""Accuracy with an interval by subject, F1, and calibration."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

_CONFIDENCE_BINS = 15


def rate(
    right: np.ndarray, subjects: np.ndarray, classes: np.ndarray | None = None
) -> dict[str, Any]:
    """The share of rows that are `right`, or with `classes` its mean over them, and a 95% interval.

    One person's rows are not independent. So the variance is taken between subjects, and the
    interval is Wilson's for the number of independent rows that would have this variance.
    """
    strata = np.zeros(len(right), int) if classes is None else np.unique_inverse(classes)[1]
    sizes = np.bincount(strata)
    shares = np.bincount(strata, right) / sizes
    share = float(shares.mean())
    n_subjects = np.count_nonzero(np.bincount(subjects))
    if n_subjects < 2:
        return {"value": share, "interval": [0.0, 1.0]}
    pulls = np.bincount(subjects, (right - shares[strata]) / (sizes[strata] * len(sizes)))
    variance = pulls @ pulls * n_subjects / (n_subjects - 1)
    n = min(share * (1 - share) / variance, len(right)) if variance else n_subjects
    k = stdtrit(n_subjects - 1, 0.975) ** 2 / n
    reach = np.sqrt(k * share * (1 - share) + k**2 / 4)
    ends = (share + k / 2 + np.array([-reach, reach])) / (1 + k)
    return {"value": share, "interval": ends.clip(0, 1).tolist()}


def class_scores(counts: np.ndarray) -> np.ndarray:
    """Precision, recall and F1 (classes, 3) of a confusion matrix whose last column is misses.

    A score of no rows at all is 0.
    """
    right, shown, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
    totals = np.column_stack([predicted, shown, (predicted + shown) / 2])
    return right[:, None] / np.maximum(totals, 0.5)


def reliability(right: np.ndarray, confidence: np.ndarray) -> list[dict[str, Any]]:
    """The mean confidence and accuracy in each of 15 bins of confidence that holds a row."""
    found = ~np.isnan(confidence)
    bins = np.minimum(confidence[found] * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    sums = (
        np.bincount(bins, weights).tolist() for weights in (None, confidence[found], right[found])
    )
    return [
        {"n": n, "confidence": sure / n, "accuracy": n_right / n}
        for n, sure, n_right in zip(*sums, strict=True)
        if n
    ]


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float | None:
    """The mean gap between confidence and accuracy over those bins; None if there are none."""
    bins = reliability(right, confidence)
    gaps = [abs(own["accuracy"] - own["confidence"]) for own in bins]
    return float(np.average(gaps, weights=[own["n"] for own in bins])) if bins else None
