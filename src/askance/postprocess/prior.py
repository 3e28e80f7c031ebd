"""How likely each class is before the face is seen."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from askance.errors import UsageError
from askance.faces.face import Face
from askance.labels import canonical_label


def weigh(face: Face, weights: np.ndarray) -> None:
    """Multiply each class's odds by its weight."""
    scores = (face.outputs["scores"] + 1e-30) * weights  # never all zero
    face.outputs["scores"] = scores / scores.sum()


def prior_weights(prior: str | Mapping[str, Any], labels: Sequence[str]) -> np.ndarray:
    """A weight for each label, from a mapping or `LABEL=WEIGHT,...`; 1 where none is given."""
    if isinstance(prior, str):
        prior = dict(entry.rpartition("=")[::2] for entry in prior.split(","))
    places = {canonical_label(label).casefold(): place for place, label in enumerate(labels)}
    weights = np.ones(len(labels))
    for name, given in prior.items():
        place = places.get(canonical_label(str(name)).casefold())
        try:
            weight = float(given)
        except (TypeError, ValueError):
            weight = math.nan
        if place is None or not 0 <= weight < math.inf:
            raise UsageError(
                f"a prior is LABEL=WEIGHT,... with weights from 0 up and labels among "
                f"{', '.join(labels)}; got '{name}={given}'"
            )
        weights[place] = weight
    if not weights.any():
        raise UsageError("a prior must give some class a weight above 0")
    return weights / weights.max()
