"""A person's own resting face as the zero of their scores.

A face's shape adds much the same log-odds to a class whatever the face does. So each class's odds
are divided by as much as the resting face needs to be plainly neutral, and no further: classes that
it does not resemble are left alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from askance.errors import InputError, UsageError
from askance.faces.face import Face, Result
from askance.labels import canonical_label
from askance.postprocess.prior import weigh

# Neutral's least lead in a resting face, in standard deviations of its log scores. A fixed lead
# would drown a model as cautious as the patch forest, and do nothing to a confident one.
RESTING_LEAD = 0.75
_LEAST_SCORE = 1e-4  # a model's smaller scores are noise, which a ratio would magnify
_MOST_RESTING_UNIT = 0.5  # more than this is a movement, such as a blink, and not a face's shape


def frame_range(baseline: Any) -> range | None:
    """The frames that `START:END`, a pair or a `range` names; None for any other baseline."""
    if isinstance(baseline, str) and re.fullmatch(r"[-\d. ]*s?:[-\d. ]*s?", baseline):
        ends = [int(n) if n.strip().isdecimal() else -1 for n in f"0{baseline.strip()}".split(":")]
    elif isinstance(baseline, range):
        ends = [baseline.start, baseline.stop]
    elif isinstance(baseline, tuple | list) and all(isinstance(n, Real) for n in baseline):
        ends = [int(n) if isinstance(n, Integral) else -1 for n in baseline]
    else:
        return None
    if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
        raise UsageError(
            f"a baseline's START:END are frame numbers, END the larger; got {baseline}"
        )
    return range(*ends)


def neutral_place(labels: Sequence[str]) -> int:
    """Where the resting class is among a model's labels."""
    names = [canonical_label(label) for label in labels]
    if "neutral" not in names:
        raise UsageError(
            f"a baseline needs a model with the class neutral; got {', '.join(labels)}"
        )
    return names.index("neutral")


def resting_weights(resting: np.ndarray, neutral: int, lead: float = RESTING_LEAD) -> np.ndarray:
    """What to multiply a person's scores by, from rows of scores of their resting face."""
    logs = np.log(np.maximum(resting, _LEAST_SCORE))
    typical = np.median(logs - logs[:, [neutral]], axis=0)  # a blink must not count
    weights = np.exp(np.minimum(-lead * typical.std() - typical, 0))
    weights[neutral] = 1
    return weights


@dataclass(frozen=True, eq=False)
class Rest:
    """What one person's resting faces say: weights for the scores, and the units' zero."""

    weights: np.ndarray
    units: np.ndarray | None

    @classmethod
    def of(cls, faces: Sequence[Face], labels: Sequence[str]) -> "Rest":
        """From faces whose outputs are still the model's own."""
        scores = np.array([face.outputs["scores"] for face in faces])
        units = [face.outputs["units"] for face in faces if "units" in face.outputs]
        zero = np.minimum(np.median(units, axis=0), _MOST_RESTING_UNIT) if units else None
        return cls(resting_weights(scores, neutral_place(labels)), zero)

    def apply(self, face: Face) -> None:
        """Measure a face from this rest."""
        weigh(face, self.weights)
        if self.units is not None and "units" in face.outputs:
            face.outputs["units"] = ((face.outputs["units"] - self.units) / (1 - self.units)).clip(
                0
            )


def rests_by_model(results: Iterable[Result], labels: Sequence[str]) -> dict[str | None, Rest]:
    """The rest in a baseline file, which must show one person alone."""
    listed, faces = list(results), defaultdict(list)
    for result in listed:
        if len(result.faces) > 1:
            raise InputError(
                f"the baseline {result.frame.source} must show one person, and shows several"
            )
        for face in result.faces:
            faces[result.model].append(face)
    if not faces:
        causes = [f"{result.frame.source}: {result.message}" for result in listed] or [
            "it is empty"
        ]
        raise InputError(f"the baseline shows no face: {causes[0]}")
    return {model: Rest.of(own, labels) for model, own in faces.items()}


class Baseline:
    """One stream's rests: each person's own, from some frames, or else one for each model."""

    def __init__(
        self, labels: Sequence[str], frames: range | None, by_model: dict[str | None, Rest]
    ) -> None:
        self._labels, self._frames, self._by_model = labels, frames, by_model
        self._resting: dict[object, list[Face]] = defaultdict(list)
        self._own: dict[object, Rest] = {}

    def is_open(self, result: Result) -> bool:
        """Whether frames of the baseline are still to come."""
        return self._frames is not None and (result.frame.number or 0) < self._frames.stop - 1

    def watch(self, result: Result) -> None:
        """Keep a frame's faces, if it is one of those at rest."""
        if self._frames and result.frame.sequence and result.frame.number in self._frames:
            for face in result.faces:
                self._resting[face.who].append(replace(face, outputs=dict(face.outputs)))
                self._own.pop(face.who, None)

    def take(self, faces: Sequence[Face]) -> None:
        """Take these faces as their people's rest from now on."""
        self._resting.update({face.who: [face] for face in faces})
        self._own.clear()

    def apply(self, result: Result) -> Result:
        """Measure each face from its rest, or note that it has none."""
        for face in result.faces:
            if face.who in self._resting and face.who not in self._own:
                self._own[face.who] = Rest.of(self._resting[face.who], self._labels)
            if rest := self._own.get(face.who) or self._rest_for(result.model):
                rest.apply(face)
            elif frames := self._frames:
                span = f"{frames.start}:{frames.stop}"
                face.notes.append(f"no baseline: this track is not in frames {span} of a sequence")
            elif self._by_model:
                other = next(iter(self._by_model))
                face.notes.append(f"no baseline: that was read by another model, {other}")
        return result

    def _rest_for(self, model: str | None) -> Rest | None:
        """The file's rest by the same model or, where models were fused, by one of the same."""
        names = set((model or "").split(" + "))
        shared = (
            rest for other, rest in self._by_model.items() if names & {*str(other).split(" + ")}
        )
        return self._by_model.get(model) or next(shared, None)

    def applied(self, results: Iterable[Result]) -> Iterator[Result]:
        """The results, measured from their rests. They wait until its frames have passed."""
        results, early = iter(results), []
        for result in results:
            early.append(result)
            self.watch(result)
            if not self.is_open(result):
                break
        yield from map(self.apply, chain(early, results))
