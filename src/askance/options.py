"""The settings of an analysis: declared here alone, and checked before any input is read."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from askance.errors import InputError, UsageError
from askance.io.intrinsics import to_calibration
from askance.io.sources import Camera, Selection
from askance.labels import EXPRESSIONS, column_order
from askance.models.registry import SHIPPED, Predictor, load_predictor, shipped_predictor

_MOST_PEOPLE = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """The keywords of `analyze` and `Session`.

    Attributes:
        model: A shipped model's name, a model file or a fitted estimator. By default `depth` reads
            scans and depth frames, `photo` reads photos and video, and both read colour with depth.
        intrinsics: The camera of depth files: `fx, fy, cx, cy`, a matrix or a file.
        depth_scale: Depth units in a metre. By default the recording's own, or else 1000, or 1 for
            floats in metres.
        cropped: Each picture is already the crop of one face.
        detector: An ONNX file of a YuNet face detector, in place of the shipped one.
        sequence: Treat separate frames as a sequence, at this many frames a second.
        every: Read only every so many frames of a video or sequence.
        start, end: Read only the frames between these times, in seconds.
        people: Join each recording's tracks into this many people.
        smooth: Average each track's scores over a window of this many seconds.
        baseline: The person's resting face, as any source; or `(start, end)`, the frames before
            `end` in which each person of a video or sequence is at rest.
        prior: Relative weights of the classes beforehand; those left out have 1.
    """

    model: Any = None
    intrinsics: Camera | None = None
    depth_scale: float | None = None
    cropped: bool = False
    detector: str | PathLike[str] | None = None
    sequence: float | None = None
    every: int = 1
    start: float | None = None
    end: float | None = None
    people: int | None = None
    smooth: float | None = None
    baseline: Any = None
    prior: Any = None

    def __post_init__(self) -> None:
        for name, value in ("depth scale", self.depth_scale), ("sequence's rate", self.sequence):
            if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
                raise UsageError(f"the {name} must be a number above 0; got {value!r}")
        for name, value in ("smooth", self.smooth), ("start", self.start), ("end", self.end):
            if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):
                raise UsageError(f"{name} must be 0 or more seconds; got {value!r}")
        if self.end is not None and self.end <= (self.start or 0):
            raise UsageError(f"end must come after start; got {self.start or 0} and {self.end}")
        if not isinstance(self.every, Integral) or self.every < 1:
            raise UsageError(f"every must be a whole number from 1 up; got {self.every!r}")
        if self.people is not None and self.people not in range(1, _MOST_PEOPLE + 1):
            raise UsageError(f"people must be from 1 to {_MOST_PEOPLE}; got {self.people!r}")
        if self.detector is not None:
            if not Path(self.detector).is_file():
                raise UsageError(
                    f"the detector must be a YuNet ONNX file; there is no {self.detector}"
                )
            object.__setattr__(self, "detector", Path(self.detector).absolute())
        if self.intrinsics is not None:
            try:
                object.__setattr__(self, "intrinsics", to_calibration(self.intrinsics))
            except InputError as error:
                raise UsageError(str(error)) from error
        object.__setattr__(self, "model", _loaded(self.model))

    @property
    def selection(self) -> Selection:
        """The frames that are read."""
        start, end = self.start or -math.inf, self.end or math.inf
        return Selection(self.every, start, end)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The classes, in the order of their columns."""
        return column_order(EXPRESSIONS if self.model is None else map(str, self.model.classes_))

    def uses(self, reads: str) -> bool:
        """Whether there is a model for `crops`, or for `clouds`."""
        return self.model is None or self.model.reads == reads

    def model_for(self, reads: str) -> Predictor:
        """The chosen model if it `reads` that, and else the shipped one."""
        if self.model is not None and self.model.reads == reads:
            return self.model
        return shipped_predictor("photo" if reads == "crops" else "depth")


def _loaded(model: Any) -> Predictor | None:
    if isinstance(model, str | PathLike):
        return shipped_predictor(model) if model in SHIPPED else load_predictor(model)
    if model is not None and not (hasattr(model, "reads") and hasattr(model, "classes_")):
        raise UsageError(f"a model is a name, a file or a fitted askance estimator; got {model!r}")
    return model
