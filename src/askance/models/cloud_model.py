"""What the estimators over the cylinder map share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs

from askance.errors import InputError
from askance.geometry.face_cloud import FaceCloud
from askance.models.base import ExpressionModel, subject_names

Result = TypeVar("Result")


class CloudModel(ExpressionModel):
    """A classifier of `FaceCloud`s. Its kernels release the GIL, so it works in threads."""

    reads = "clouds"
    n_jobs: int | None

    def predict_proba(self, X: Iterable[FaceCloud]) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""
        self._require_fit()
        rows = self._each(lambda face: self.score_map(self.face_map(face)), face_list(X))
        return np.array(rows, np.float64).reshape(-1, len(self.classes_))

    def outputs(self, batch: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """All that the model says of each `face_map`, by name."""
        return {"scores": np.array([self.score_map(heights) for heights in batch])}

    @abstractmethod
    def face_map(self, face: FaceCloud) -> np.ndarray:
        """The cylinder map that the model reads."""

    @abstractmethod
    def score_map(self, heights: np.ndarray) -> np.ndarray:
        """The probabilities for one `face_map`."""

    @abstractmethod
    def support(self, heights: np.ndarray, label: int) -> np.ndarray:
        """How far each part of a `face_map` voted for a class (above 0); NaN where none voted."""

    def _each(self, work: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        if len(items) < 2 or (threads := effective_n_jobs(self.n_jobs)) == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:  # joblib's polling would cost ten faces' time
            return list(pool.map(work, items))


def face_list(faces: Iterable[FaceCloud]) -> list[FaceCloud]:
    """`X` as a list, refusing anything but `FaceCloud`s."""
    listed = list(faces) if isinstance(faces, Iterable) else [None]
    if not all(isinstance(face, FaceCloud) for face in listed):
        raise InputError("X must be a sequence of askance.FaceCloud")
    return listed


def content_order(maps: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """An order by class, then by content, so that the order of the rows changes no model."""
    ramp = np.linspace(1, 2, maps[0].shape[1])  # tells a face from its mirror image
    return np.lexsort(([np.nansum(heights, axis=0) @ ramp for heights in maps], labels))


def subject_numbers(faces: Sequence[FaceCloud], groups: Any, order: np.ndarray) -> np.ndarray:
    """A number for the subject of each face in `order`: from `groups`, else from the face."""
    subjects = [face.subject for face in faces] if groups is None else groups
    known = subject_names(["" if each is None else f"={each}" for each in subjects], len(faces))
    names = [known[i] or f"?{k}" for k, i in enumerate(order)]
    return np.unique(names, return_inverse=True)[1]
