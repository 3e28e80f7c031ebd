"""The wrong predictions that a model was surest of, with the faces behind them."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askance.evaluation.inputs import Viewer
from askance.evaluation.predictions import Predictions

_SIDE = 128


class Mistake(NamedTuple):
    """A face in grey, as it was tested, and what went wrong."""

    picture: np.ndarray
    path: str
    shown: str
    predicted: str
    confidence: float


def worst_mistakes(table: Predictions, count: int, detector: Path | None) -> list[Mistake]:
    """Up to `count` mistakes, the most confident first, and one for a face at most."""
    path, shown, predicted = (table.columns[name] for name in ("path", "expression", "predicted"))
    rows = table.rows(table.varied)
    confidence = table.probabilities.max(axis=1)
    rows = rows[(shown.codes != predicted.codes)[rows] & ~np.isnan(confidence[rows])]
    rows = rows[np.argsort(-confidence[rows], kind="stable")]
    rows = rows[np.sort(np.unique(table.faces.codes[rows], return_index=True)[1])][:count]
    faces = [replace(table.faces.at(row), views=(table.views.at(row),)) for row in rows]
    return [
        Mistake(picture, path.at(row), shown.at(row), predicted.at(row), float(confidence[row]))
        for row, pictures in zip(rows, Viewer(_SIDE, detector)(faces), strict=True)
        for picture in pictures
    ]
