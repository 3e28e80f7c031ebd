"""Telling which face in a colour picture is which head in the depth frame of the same moment."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from askance.faces.face import Box
from askance.geometry.camera import ColorCamera
from askance.geometry.views import FACE_CENTRE
from askance.io.sources import DepthFrame, Photo
from askance.locator.locate import LocatedFace

if TYPE_CHECKING:
    from askance.detection.detector import Detection
    from askance.detection.square import Square

_FACE_HEIGHT, _FACE_WIDTH = 3.0, 2.3  # of a detector's box, in eye distances
_SAME_FACE = 0.7  # face heights apart; lenses a few centimetres apart stay within it
_SIZE_RATIO = 1.7


class Registration:
    """Projects heads into a frame's colour picture or, if it has none, into its depth."""

    def __init__(self, depth: DepthFrame, colour: Photo | None) -> None:
        own: Any = depth.intrinsics
        self._camera = (depth.color_camera if colour else None) or ColorCamera(own)
        self._size = (colour.pixels if colour else depth.depth).shape[1::-1]

    def box(self, head: LocatedFace | None) -> Box:
        """Where a head's face lies."""
        assert head is not None
        x, y, height = self._place(head)
        width = height * _FACE_WIDTH / _FACE_HEIGHT
        return x - width / 2, y - height / 2, width, height

    def square(self, head: LocatedFace) -> "Square":
        """Where to look for a head's face in colour, turned with it."""
        from askance.detection.square import Square

        up = head.rotation[:, 1]
        return Square(*self._place(head), math.degrees(math.atan2(-up[0], up[1])))

    def within(self, detection: "Detection") -> Callable[[np.ndarray], np.ndarray]:
        """A test of which points (n, 3), in metres, may lie on a detected face."""
        square = detection.square

        def test(points: np.ndarray) -> np.ndarray:
            x, y, per_metre = self._camera.project(points, *self._size).T
            is_sized = abs(np.log(per_metre * 0.19 / square.side)) < math.log(_SIZE_RATIO)
            return is_sized & (np.hypot(x - square.x, y - square.y) < 0.6 * square.side)

        return test

    def paired(
        self, detections: Sequence["Detection"], heads: Sequence[LocatedFace]
    ) -> list[tuple["Detection | None", LocatedFace | None]]:
        """Each face once, with what each stream found of it. The nearest are paired first."""
        gaps = []
        for head in heads if detections else ():
            x, y, height = self._place(head)
            for detection in detections:
                square = detection.square
                gap = math.hypot(x - square.x, y - square.y) / max(height, square.side)
                if gap < _SAME_FACE and 1 / _SIZE_RATIO < height / square.side < _SIZE_RATIO:
                    gaps.append((gap, detection, head))
        partners: dict[Detection, LocatedFace] = {}
        for _, detection, head in sorted(gaps, key=lambda gap: gap[0]):
            if detection not in partners and head not in partners.values():
                partners[detection] = head
        alone = [(None, head) for head in heads if head not in partners.values()]
        return [*((detection, partners.get(detection)) for detection in detections), *alone]

    def _place(self, head: LocatedFace) -> tuple[float, float, float]:
        eye_distance = math.dist(*head.eyes)
        centre = head.eyes.mean(axis=0) + eye_distance * head.rotation @ FACE_CENTRE
        x, y, per_metre = self._camera.project(centre, *self._size).tolist()
        return x, y, _FACE_HEIGHT * eye_distance * per_metre
