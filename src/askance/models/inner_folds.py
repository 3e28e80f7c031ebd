"""Folds within a training set, each of which holds all the faces of its subjects."""

import numpy as np


def random_folds(subjects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of five folds for each face, as Vieriu et al. weigh patches. Subjects count from 0."""
    return rng.permutation(subjects.max() + 1)[subjects] % 5


def stratified_folds(labels: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """One of three folds for each face.

    Subjects are dealt out in order of their first face's class, which spreads rare classes over the
    folds. One person's faces alone are dealt out singly, as no other split exists.
    """
    _, first, numbers = np.unique(subjects, return_index=True, return_inverse=True)
    if len(first) == 1:
        first = numbers = np.arange(len(labels))
    return np.lexsort((first, labels[first])).argsort()[numbers] % 3
