"""A table's rows, arranged by recording and person."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from askance.errors import InputError
from askance.study.readings import Readings


@dataclass(frozen=True, eq=False)
class ByPerson:
    """`order` lists the rows person by person, and `starts` says where each person's begin.

    `names` has each one's recording and person. A track that is nobody's is called `track N`.
    """

    readings: Readings
    order: np.ndarray
    starts: np.ndarray
    names: pd.DataFrame

    @classmethod
    def of(cls, readings: Readings) -> "ByPerson":
        """People come in the order in which they first appear."""
        faces = readings.faces
        is_nobody = (faces["person"] == "").to_numpy()
        who = np.where(is_nobody, -1 - faces["track"], faces["person"].cat.codes)
        numbers = pd.factorize(faces["recording"].cat.codes.to_numpy(np.int64) * 2**32 + who)[0]
        order = np.argsort(numbers, kind="stable")
        starts = np.r_[0, np.bincount(numbers).cumsum()]
        first = faces.iloc[order[starts[:-1]]]
        people = [p or f"track {t}" for p, t in zip(first["person"], first["track"], strict=True)]
        names = pd.DataFrame(
            {"source": first["recording"].astype(str).to_numpy(), "person": people}
        )
        is_twice = (np.diff(faces["frame"].to_numpy()[order]) == 0) & (np.diff(numbers[order]) == 0)
        if is_twice.any():
            row = faces.iloc[order[is_twice.argmax() + 1]]
            raise InputError(
                f"row {row.name}: person {row['person']} has two faces in frame {row['frame']} of "
                f"{row['recording']}"
            )
        return cls(readings, order, starts, names)

    @property
    def numbers(self) -> np.ndarray:
        """The place in `names` of each row of `order`."""
        return np.repeat(np.arange(len(self.names)), np.diff(self.starts))

    def column(self, name: str) -> np.ndarray:
        """A column, in `order`."""
        return self.readings.faces[name].to_numpy()[self.order]
