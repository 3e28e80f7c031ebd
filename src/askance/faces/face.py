"""What the stages of an analysis fill in: a `Face`, and the `Result` of its frame."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from askance.geometry.pose import HeadPose
from askance.inputs.frame import Frame

if TYPE_CHECKING:
    from askance.detection.detector import Detection
    from askance.faces.appearance import Appearance
    from askance.geometry.face_cloud import FaceCloud
    from askance.locator.locate import LocatedFace

Box = tuple[float, float, float, float]  # left, top, width and height in pixels
NOT_A_FACE = "it may not be a face"  # one of the doubts


@dataclass(eq=False)
class Face:
    """One face in one frame.

    Finding it sets `detection`, `located` or both. The models then set `outputs`, where `scores`
    are in the order of the table's columns and `units` in that of `ACTION_UNITS`. `doubts` say why
    it is not reliable, and `weight` how far it counts when colour and depth are fused. `head` is
    the point between the eyes, and `outline` where it lies in the frame's colour or else its depth.
    """

    detection: "Detection | None" = None
    located: "LocatedFace | None" = None
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    weight: float = 1.0
    pose: HeadPose = field(default_factory=HeadPose)
    box: Box | None = None
    head: np.ndarray | None = None
    visible: float | None = None
    outline: Box | None = None
    crop: np.ndarray | None = None  # what the network saw, until its appearance is taken
    appearance: "Appearance | None" = None
    surface: "tuple[FaceCloud, np.ndarray] | None" = None  # its cloud and its map, to be drawn
    track: int = 0
    person: int | None = None

    @property
    def who(self) -> tuple[bool, int]:
        """Its person or, if it has none, its track."""
        return (False, self.track) if self.person is None else (True, self.person)


@dataclass(eq=False)
class Result:
    """A frame and its faces, or why it has none."""

    frame: Frame
    faces: list[Face] = field(default_factory=list)
    status: Literal["ok", "no_face", "error"] = "ok"
    message: str | None = None
    model: str | None = None

    def fail(self, status: Literal["no_face", "error"], message: str) -> None:
        """Give up the frame."""
        self.faces, self.status, self.message = [], status, message
