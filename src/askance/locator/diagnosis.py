"""Finding out whether a frame shows no head, or a misshapen one, because of its calibration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from askance.io.sources import DepthFrame
from askance.locator.locate import LocatedFace, Locator

_USUAL_SCALES = (1000, 4000, 5000, 10000)  # Kinect; RealSense L515; TUM; RealSense D405
_NEARLY_SQUARE, _NEVER_SO_UNEQUAL = 1.1, 2.0  # fx over fy, or the reverse
_PLAINLY_BETTER = 0.05  # in the quality of a fit
_FOCAL_OVER_WIDTH = (0.15, 4.0)  # a view from 147° down to 14° wide


def unequal_focals(frame: DepthFrame, heads: Sequence[LocatedFace] = ()) -> str | None:
    """That fx or fy is mistyped, if a head fits plainly better with the two equal."""
    camera: Any = frame.intrinsics
    unequal = max(camera.fx / camera.fy, camera.fy / camera.fx)
    if unequal <= _NEARLY_SQUARE:
        return None
    squares = (replace(camera, fx=focal, fy=focal) for focal in (camera.fx, camera.fy))
    found = (head for own in squares for head in Locator().detect(replace(frame, intrinsics=own)))
    least = max((head.quality + _PLAINLY_BETTER for head in heads), default=0)
    if (unequal > _NEVER_SO_UNEQUAL and not heads) or any(head.quality > least for head in found):
        return (
            f"the intrinsics look mistyped: fx is {camera.fx:g} and fy {camera.fy:g}, and a depth "
            "camera has them nearly equal"
        )
    return None


def wrong_calibration(frame: DepthFrame) -> str | None:
    """What is mistyped or misjudged, if that can be told of a frame in metres that has no head."""
    camera: Any = frame.intrinsics
    given = f"fx is {camera.fx:g} and fy {camera.fy:g}"
    if fault := unequal_focals(frame):
        return fault
    if not _FOCAL_OVER_WIDTH[0] < camera.fx / camera.width < _FOCAL_OVER_WIDTH[1]:
        return (
            f"the intrinsics look mistyped: {given}, and they must be in pixels, about as many as "
            f"the frame is wide ({camera.width})"
        )
    used = frame.units_per_metre or 1
    rescaled = {
        s: replace(frame, depth=frame.depth * (used / s))
        for s in _USUAL_SCALES
        if abs(s - used) > 1
    }
    fitting = [
        str(scale) for scale, other in rescaled.items() if used > 1 and Locator().detect(other)
    ]
    if fitting:
        return (
            f"no head has a plausible size at {used:g} units a metre, but one has with "
            f"--depth-scale {' or '.join(fitting)}"
        )
    return None
