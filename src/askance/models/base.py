"""What every askance estimator shares: labels, provenance, saving."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from askance import __version__
from askance.errors import InputError, UsageError
from askance.models.files import Arrays, Header, write_arrays


class ExpressionModel(ClassifierMixin, BaseEstimator, ABC):
    """A classifier of faces that can be fitted and saved, as a scikit-learn estimator.

    Its probabilities take all classes as equally likely beforehand. `name_`, `version_` and
    `trained_on_` are set by `fit`; change them before `save` to describe the model better.
    `seen_` holds digests of the files and people that `askance train` showed it.
    """

    method: ClassVar[str]
    reads: ClassVar[Literal["clouds", "crops"]]
    classes_: np.ndarray
    name_: str
    version_: str
    trained_on_: str
    seen_: dict[str, str]
    format_: int

    @abstractmethod
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from faces `X` with class names `y`; `groups` names each face's subject."""

    @abstractmethod
    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""

    def outputs(self, batch: Any) -> dict[str, np.ndarray]:
        """All that the model says of each face, by name."""
        return {"scores": self.predict_proba(batch)}

    def check_settings(self) -> None:
        """Refuse a wrong setting. `fit` does so too; this spares loading the faces first."""

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each face."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model for `askance.load_model`."""
        write_arrays(Path(path), self.header(), self._arrays())

    def header(self) -> Header:
        """The description that is saved with the fitted model."""
        self._require_fit()
        settings = self.get_params()
        settings.pop("n_jobs", None)  # belongs to the machine, not the model
        if not isinstance(settings.get("random_state"), int | np.integer):
            settings.pop("random_state", None)
        classes = self.classes_.tolist()
        provenance = self.name_, self.version_, self.trained_on_, self.seen_
        return Header(self.method, classes, settings, *provenance)

    @classmethod
    def restore(cls, header: Header, arrays: Arrays) -> Self:
        """The fitted model that a verified file describes."""
        model = cls(**header.settings)
        model.classes_, model.name_, model.version_ = (
            header.class_array(),
            header.name,
            header.version,
        )
        model.trained_on_, model.seen_ = header.trained_on, header.seen
        model.format_ = header.format
        model._set_arrays(arrays)
        return model

    @abstractmethod
    def _arrays(self) -> Arrays:
        """All learned state, by name."""

    @abstractmethod
    def _set_arrays(self, arrays: Arrays) -> None:
        """Take learned state from a file, checking all that compiled code will index with."""

    def _require_fit(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _start_fit(self, n_faces: int, y: Any) -> np.ndarray:
        """Set `classes_` and the provenance; return each face's index into `classes_`."""
        labels = np.asarray(y)
        if labels.shape != (n_faces,):
            raise InputError(
                f"y must hold one label for each of {n_faces} faces; got {labels.shape}"
            )
        classes, indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"training needs at least two classes; got {classes.tolist()}")
        self.classes_, self.seen_ = classes, {}
        self.name_, self.version_, self.trained_on_ = self.method, __version__, f"{n_faces:,} faces"
        return indices

    def _require(self, name: str, kind: type, lowest: float, highest: float) -> None:
        value = getattr(self, name)
        if isinstance(value, bool) or not isinstance(value, kind) or not lowest <= value <= highest:  # type: ignore[operator]
            what = "a number" if isinstance(0.5, kind) else "a whole number"
            raise UsageError(f"{name} must be {what} from {lowest} to {highest}; got {value!r}")


def subject_names(groups: Any, n_faces: int) -> np.ndarray:
    """`groups` as text, refusing any that do not name one subject for each face."""
    names = np.asarray(groups, str)
    if names.shape != (n_faces,):
        raise InputError(f"groups must name the subject of {n_faces} faces; got {names.shape}")
    return names
