"""What an analysis needs of a model. This imports no scikit-learn, which takes most of a second."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

import numpy as np

from askance.errors import InputError
from askance.models.files import Arrays, Header


class Classifier(ABC):
    """A classifier of faces. Its probabilities take all classes as equally likely beforehand."""

    method: ClassVar[str]
    reads: ClassVar[Literal["clouds", "crops"]]
    classes_: np.ndarray
    name_: str
    version_: str
    trained_on_: str

    @abstractmethod
    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""

    @classmethod
    def restore(cls, header: Header, arrays: Arrays) -> Self:
        """The fitted model that a verified file describes."""
        model = cls(**header.settings)
        model.classes_ = np.array(header.classes)
        if model.classes_.ndim != 1 or len(model.classes_) < 2:
            raise InputError("it must name at least two classes")
        model.name_, model.version_ = header.name, header.version
        model.trained_on_ = header.trained_on
        model._set_arrays(arrays)
        return model

    @abstractmethod
    def _set_arrays(self, arrays: Arrays) -> None:
        """Take learned state from a file, checking all that compiled code will index with."""

    def _require_fit(self) -> None:
        if not hasattr(self, "classes_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
