"""Finding the faces of a stream's frames, in colour, in depth or in both."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from askance.errors import InputError, NoFace
from askance.faces.change import Change
from askance.faces.face import Face, Result
from askance.faces.follower import Follower
from askance.inputs.frame import Frame
from askance.options import Options

if TYPE_CHECKING:
    from askance.detection.detector import Detection, FaceDetector
    from askance.faces.registration import Registration
    from askance.locator.locate import LocatedFace, Locator

_DETAILED_FACE_PIXELS = 128  # a shrunken JPEG is decoded again in full for a smaller face
_DIAGNOSE_EVERY_S = 1.0
_THOROUGH_EVERY = 8  # frames of an empty room


class FaceFinder:
    """Takes one recording's loaded frames, in order. A detector is loaded when first needed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._change = Change()
        self._diagnosed_s: float | None = -math.inf  # None once a head has shown that all is well
        self._diagnosis: str | None = None

    def find(self, frame: Frame) -> Result:
        """The frame's faces from left to right, found but not yet read."""
        result = Result(frame)
        if frame.color is None and frame.depth is None and frame.scan is None:
            result.fail("error", frame.error or "it holds nothing")
            return result
        try:
            result.faces = self._in_scan(frame) if frame.scan else self._in_pictures(frame)
            if frame.color and frame.color.shrink > 1 and any(map(_lacks_detail, result.faces)):
                return self.find(replace(frame, color=frame.color_file).loaded(self._options, True))
        except (NoFace, InputError) as error:
            result.fail("no_face" if isinstance(error, NoFace) else "error", str(error))
        return result

    def _in_scan(self, frame: Frame) -> list[Face]:
        from askance.locator.clouds import faces_in_scan

        faces = faces_in_scan(frame.scan, frame.eyes, frame.pose)
        return [Face(located=face) for face in sorted(faces, key=lambda face: face.eyes[0, 0])]

    def _in_pictures(self, frame: Frame) -> list[Face]:
        if frame.depth is None and (frame.cropped or self._options.cropped):
            return [Face()]
        is_alone, colour, depth = frame.clock_s is None, None, None
        if frame.color:
            colour = Follower(self._detector) if is_alone else self._colour
            colour.follow(frame.color.image, frame.clock_s or 0.0)
        if frame.depth:
            depth = Follower(self._locator) if is_alone else self._depth
            depth.follow(frame.depth, frame.clock_s or 0.0)
        is_empty = not any(follower.faces for follower in (colour, depth) if follower)
        if colour:
            is_cut = not is_alone and self._change.is_sudden(frame.color.image)
            colour.search(frame.color.image, at_once=is_empty or is_cut)
        if depth is None:
            assert colour is not None
            return [Face(detection=d) for d in sorted(colour.trusted, key=lambda d: d.square.x)]
        return self._with_depth(frame, colour, depth, is_empty)

    def _with_depth(
        self,
        frame: Frame,
        colour: "Follower[Detection] | None",
        depth: "Follower[LocatedFace]",
        is_empty: bool,
    ) -> list[Face]:
        """Each stream's faces seed the other's, and those that coincide are one."""
        from askance.faces.registration import Registration
        from askance.locator.clouds import with_given
        from askance.locator.diagnosis import unequal_focals

        views = Registration(frame.depth, frame.color)
        if frame.eyes is None:
            for detection, located in views.paired(colour.faces if colour else [], depth.faces):
                if detection and not located:
                    for seeded in self._locator.detect(
                        frame.depth, depth.faces, views.within(detection)
                    ):
                        depth.adopt(seeded)
            depth.search(frame.depth, at_once=is_empty)
        heads = with_given(depth.trusted, frame.eyes, frame.pose)
        is_unchecked = frame.clock_s is None or self._diagnosed_s is not None
        if depth.trusted and is_unchecked and (fault := unequal_focals(frame.depth, depth.trusted)):
            heads, self._diagnosis = [], fault
        for detection, located in views.paired(colour.faces, heads) if colour else ():
            if colour and located and not detection:
                colour.adopt(self._detector.look(frame.color.image, views.square(located)))
        faces = [Face(*pair) for pair in views.paired(colour.trusted if colour else [], heads)]
        if heads:
            self._diagnosed_s = self._diagnosis = None
        elif self._diagnose(frame) and not faces:
            raise InputError(self._diagnosis)
        return self._outlined(faces, views)

    def _outlined(self, faces: list[Face], views: "Registration") -> list[Face]:
        for face in faces:
            face.outline = face.detection.box if face.detection else views.box(face.located)
            face.notes += [f"its depth was not read: {self._diagnosis}"] * bool(self._diagnosis)
        return sorted(faces, key=lambda face: face.outline or ())

    def _diagnose(self, frame: Frame) -> str | None:
        """Why a depth frame shows no head, if that can be told. A stream may open on nobody."""
        from askance.locator.diagnosis import wrong_calibration

        if frame.clock_s is None:
            self._diagnosis = wrong_calibration(frame.depth)
        elif (
            self._diagnosed_s is not None
            and abs(frame.clock_s - self._diagnosed_s) >= _DIAGNOSE_EVERY_S
        ):
            self._diagnosis = self._diagnosis or wrong_calibration(frame.depth)
            self._diagnosed_s = frame.clock_s
        return self._diagnosis

    @cached_property
    def _detector(self) -> "FaceDetector":
        from askance.detection.detector import FaceDetector

        return FaceDetector(self._options.detector)

    @cached_property
    def _locator(self) -> "Locator":
        from askance.locator.locate import Locator

        return Locator()

    @cached_property
    def _colour(self) -> "Follower[Detection]":
        return Follower(self._detector)

    @cached_property
    def _depth(self) -> "Follower[LocatedFace]":
        from askance.locator.locate import Locator

        return Follower(Locator(_THOROUGH_EVERY))


def _lacks_detail(face: Face) -> bool:
    return face.detection is not None and face.detection.square.side < _DETAILED_FACE_PIXELS
