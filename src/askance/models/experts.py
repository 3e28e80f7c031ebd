"""Linear classifiers that each know one kind of occlusion, and the gate that blends them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

CONSTANT = 10.0  # the last feature: large, so that the ridge penalty leaves the intercept free
_LEAST_SHARE = 0.03  # an expert does not learn from views that belong less to it than this


class Gate(NamedTuple):
    """Typical patterns of seen cells (experts, cells), and how softly a view is shared out."""

    patterns: np.ndarray
    softness: np.ndarray

    @classmethod
    def learn(cls, seen: np.ndarray, n_experts: int, seed: int) -> "Gate":
        """Cluster the training views by what they show."""
        from sklearn.cluster import KMeans

        some = seen[:: len(seen) // 5000 + 1].astype(np.float64)
        n_experts = min(n_experts, len(np.unique(some.round(1), axis=0)))
        clusters = KMeans(n_experts, n_init=3, random_state=seed).fit(some)
        softness = 0.5 * clusters.inertia_ / len(some) + 1e-3
        return cls(clusters.cluster_centers_.astype(np.float32), np.array([softness], np.float32))

    def shares(self, seen: np.ndarray) -> np.ndarray:
        """How much each expert has to say about each view; rows add up to 1."""
        closeness = 2 * seen @ self.patterns.T - np.sum(self.patterns**2, axis=1)
        return softmax(closeness / self.softness, axis=-1)


def fit_expert(
    features: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    shares: np.ndarray,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray]:
    """One expert's (features, classes) matrix, and its share of each view's held-out logits.

    A ridge regression scores each class. A logistic regression then learns to weigh those scores
    from folds of people that the first did not see, which also calibrates them. Every class
    weighs the same in both. The last feature is `CONSTANT`.
    """
    from sklearn.linear_model import LogisticRegression

    class_sizes = np.bincount(labels)
    # The bar comes down if an expert would otherwise miss a class, or have no fold to hold out.
    tops = [shares[kind == value].max() for kind in (labels, folds) for value in np.unique(kind)]
    rows = np.flatnonzero(shares >= min(_LEAST_SHARE, *tops))
    labels, folds = labels[rows], folds[rows]
    weights = np.maximum(shares[rows], 1e-6)
    weights *= (weights.sum() / len(class_sizes) / np.bincount(labels, weights))[labels]
    roots = np.sqrt(weights).astype(np.float32)[:, None]
    targets = np.eye(len(class_sizes), dtype=np.float32)[labels] * roots

    parts = [folds == fold for fold in np.unique(folds)]
    weighted = [features[rows[part]] * roots[part] for part in parts]
    grams = [x.T @ x for x in weighted]
    moments = [x.T @ targets[part] for x, part in zip(weighted, parts, strict=True)]
    gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)
    gram[np.diag_indices_from(gram)] += ridge * weights.sum()
    scores = np.empty_like(targets)
    for part, x, part_gram, part_moment in zip(parts, weighted, grams, moments, strict=True):
        scores[part] = x @ _solve(gram - part_gram, moment - part_moment) / roots[part]

    fusion = LogisticRegression(C=10, max_iter=500).fit(scores.astype(np.float64), labels, weights)
    mixing, offsets = _class_logits(fusion)
    logits = _solve(gram, moment) @ mixing.T
    logits[-1] += offsets / CONSTANT
    held_out = np.zeros((len(shares), len(class_sizes)))
    held_out[rows] = shares[rows, None] * (scores @ mixing.T + offsets)
    return logits.astype(np.float32), held_out


def inverse_temperature(logits: np.ndarray, labels: np.ndarray) -> np.float32:
    """The factor that calibrates held-out logits: a blend is surer than any of its experts."""
    weights = 1 / np.bincount(labels)[labels]

    def loss(factor: float) -> float:
        return -weights @ log_softmax(factor * logits, axis=1)[np.arange(len(labels)), labels]

    return np.float32(minimize_scalar(loss, bounds=(0.5, 2), method="bounded").x)


def _solve(gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, moment, check_finite=False)


def _class_logits(regression: Any) -> tuple[np.ndarray, np.ndarray]:
    """Weights and a bias for each class. Of two, scikit-learn keeps only their difference."""
    weights, biases = regression.coef_, regression.intercept_
    if len(weights) > 1:
        return weights, biases
    return np.vstack([-weights, weights]) / 2, np.hstack([-biases, biases]) / 2
