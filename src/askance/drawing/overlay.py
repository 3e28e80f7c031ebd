"""Drawing a frame's faces onto its picture."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from askance.faces.face import Face, Result
from askance.inputs.frame import Frame
from askance.palette import UNASSIGNED, person_colour

_UNRELIABLE = "#b8b8b8"
_AXIS_COLOURS = ("#ff3b30", "#34c759", "#2f8bff")  # the head's x, y and z, which is the nose
_font = cache(ImageFont.load_default)


def picture_of(frame: Frame) -> np.ndarray:
    """A loaded frame's colour or else its depth, shaded as if lit from the camera."""
    if frame.color:
        return frame.color.pixels
    depth, camera = frame.depth.depth, frame.depth.intrinsics
    distance = np.maximum(depth, 0.1)
    slopes = np.hypot(*np.gradient(depth)) * camera.fx / distance if min(depth.shape) > 1 else 0
    light = (0.25 + 0.75 / np.hypot(1, slopes)) / (1 + (distance / 2.5) ** 2)
    return np.dstack([(255 * light * (depth > 0)).astype(np.uint8)] * 3)


def draw_result(rgb: np.ndarray, result: Result, labels: Sequence[str]) -> Image.Image:
    """The picture with each face's box, pose axes and label, and with the frame's time."""
    image = Image.fromarray(rgb)
    draw = ImageDraw.Draw(image)
    for face in result.faces:
        _draw_face(draw, image.width, face, labels)
    if (time_s := result.frame.time_s) is not None:
        minutes, seconds = divmod(round(time_s, 2), 60)
        size = max(image.height // 30, 11)
        _tag(draw, f"{minutes:.0f}:{seconds:05.2f}", 0, image.height, image.width, size, "white")
    return image


def _draw_face(draw: ImageDraw.ImageDraw, width: int, face: Face, labels: Sequence[str]) -> None:
    """The box has the person's colour. The label is grey if the reading is not reliable."""
    if face.outline is None:
        return
    x, y, across, down = face.outline
    colour, stroke = person_colour(face.person), max(round(down / 80), 1)
    draw.rectangle((x, y, x + across, y + down), outline=colour, width=stroke)
    centre = np.array([x + across / 2, y + down / 2])
    for axis, axis_colour in zip(face.pose.matrix.T, _AXIS_COLOURS, strict=True):
        draw.line([*centre, *(centre + axis[:2] * (1, -1) * down / 2)], axis_colour, stroke)
    scores, who = face.outputs["scores"], UNASSIGNED if face.person is None else face.person
    text = f"{who}: {labels[int(scores.argmax())]} {scores.max():.2f}"
    _tag(draw, text, x, y, width, max(round(down / 9), 11), _UNRELIABLE if face.doubts else colour)


def _tag(
    draw: ImageDraw.ImageDraw,
    text: str,
    x: float,
    bottom: float,
    width: int,
    size: int,
    colour: str,
) -> None:
    _, _, text_width, text_height = draw.textbbox((0, 0), text, _font(size))
    left, top = max(min(x, width - text_width - 4), 0), max(bottom - text_height - 4, 0)
    draw.rectangle((left, top, left + text_width + 4, top + text_height + 3), colour)
    draw.text((left + 2, top), text, "black", _font(size))
