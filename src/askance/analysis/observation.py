"""What a reader makes of one face."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from askance.geometry.pose import HeadPose

if TYPE_CHECKING:
    from askance.analysis.looks import Looks


@dataclass(frozen=True, eq=False)
class Observation:
    """One face in one frame, before baseline, smoothing and prior.

    `probabilities` are in the order of the model's `classes_`. `head` is the point between the
    eyes, `box` is x, y, width and height in pixels. `detail` is the reader's own: what it needs to
    follow the face into the next frame, or to draw it.
    """

    probabilities: np.ndarray
    reliable: bool
    pose: HeadPose | None = None
    head: np.ndarray | None = None
    visible: float | None = None
    box: tuple[float, float, float, float] | None = None
    looks: "Looks | None" = None
    detail: Any = None

    def enlarged(self, factor: float) -> "Observation":
        """The face in a copy of its picture that is so many times as large."""
        return replace(self, box=self.box and tuple(factor * length for length in self.box))  # type: ignore[arg-type]
