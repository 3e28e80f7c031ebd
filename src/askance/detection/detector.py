"""Finding every face in a picture, at any size and roll, up to full profile.

A scan of the shrunken picture proposes faces. Each is then detected again, close up and at one
fixed size, which weeds out false ones and makes the framing independent of the picture's size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
from PIL import Image

from askance.detection.screener import lone_face
from askance.detection.square import Picture, Square, as_image
from askance.detection.yunet import load_yunet

# The network sees faces of about 12 to 320 pixels. Scans are measured along the longer edge.
_LARGEST_FACE = 320
_SCAN_SCALE = 0.4
_COARSE_SIDE, _USUAL_SIDE, _MOST_SIDE = 160, 256, 960
_CLOSE_SIDE = 96  # pixels across a close look
_CLOSE_ROOM = 1.6  # its width in face heights
_FACE_SCORE, _SURE_SCORE = 0.6, 0.85
_TURNED_SCORE = 0.7  # a picture that is tried on each side has three more chances of a false face
_TURNS_DEG = (0, 60, -60, 120, -120, 180)
_ROLLED_DEG = 40  # a face whose landmarks lean further from its square is looked at again
_SAME_SIZE = 0.25  # as the log of a ratio
_BRIGHT, _MOST_GAIN = 200, 16


@dataclass(frozen=True, eq=False)
class Detection:
    """A face. `square` is as high as the face and turned with a head that is rolled far.

    `landmarks` (5, 2) are the eyes, nose tip and mouth corners, in pixels.
    """

    square: Square
    width: float
    landmarks: np.ndarray
    score: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, width and height; it may reach past the picture's edge."""
        sin = math.sin(math.radians(self.square.turn_deg))
        swap = (self.square.side - self.width) * sin * sin
        width, height = self.width + swap, self.square.side - swap
        return self.square.x - width / 2, self.square.y - height / 2, width, height

    @property
    def is_sure(self) -> bool:
        """Whether it is plainly a face."""
        return self.score >= _SURE_SCORE

    def is_new(self, known: Iterable["Detection"]) -> bool:
        """Whether this is none of the known faces."""
        return not any(self.square.overlaps(face.square) for face in known)


class FaceDetector:
    """Finds faces in RGB pictures. `weights` names a YuNet ONNX file."""

    search_every_s = 0.5

    def __init__(self, weights: str | PathLike[str] | None = None) -> None:
        self._yunet = load_yunet(weights)

    def detect(self, picture: Picture, known: Sequence[Detection] = ()) -> list[Detection]:
        """Every face but the `known` ones, from left to right.

        The scans depend on the picture's size alone, so that company hides no face.
        """
        faces, long_side = list(known), max((rgb := as_image(picture)).size)
        least = min(max(long_side, _COARSE_SIDE), _USUAL_SIDE)
        side = min(max(32 * round(long_side * _SCAN_SCALE / 32), least), _MOST_SIDE)
        if self._yunet.is_shipped and not known and (face := self._portrait(rgb, side)):
            return [face]
        for copy in _scales(small := _shrunk(rgb, side)):
            self._add(faces, rgb, copy)
        if not faces:  # perhaps one fills the picture, or a hard one lies on its side
            self._add(faces, rgb, _shrunk(small, _CLOSE_SIDE))
            small = _shrunk(small, min(side, _USUAL_SIDE))
            for quarter_turns in (1, 3, 2):
                self._add(faces, rgb, small, quarter_turns)
        return sorted(faces[len(known) :], key=lambda face: face.square.x)

    def follow(self, rgb: Picture, near: Detection) -> Detection | None:
        """The face at about the place and size of `near`, such as the last frame's, if any.

        This costs a small fraction of `detect`.
        """
        looks = (self.look(rgb, near.square.turned(turn)) for turn in _TURNS_DEG)
        face = next(filter(None, looks), None)
        if face is not None and (level := _upright(face)) is not face:
            return self.look(rgb, level.square) or level
        return face

    def look(self, rgb: Picture, at: Square) -> Detection | None:
        """The face that about fills a square, detected with the square upright."""
        window = at.scaled(_CLOSE_ROOM)
        rows = self._yunet(_brightened(window.cut(rgb, _CLOSE_SIDE)))
        faces = (_detection(row, window, (_CLOSE_SIDE, _CLOSE_SIDE)) for row in rows)
        here = [f for f in faces if f.score >= _FACE_SCORE and f.square.overlaps(at)]
        return max(here, key=lambda face: face.score * face.square.side, default=None)

    def _portrait(self, rgb: Image.Image, side: int) -> Detection | None:
        """The picture's face, if it plainly has just one and that is upright."""
        if not (places := lone_face(_scales(_roughly_shrunk(rgb, side)), _whole(rgb))):
            return None
        face = self.look(rgb, places[0])
        if face is None or not face.is_sure or _upright(face) is not face:
            return None
        is_as_expected = abs(math.log(face.square.side / places[0].side)) < _SAME_SIZE
        others = filter(None, (self.look(rgb, at) for at in places[1:]))
        return (
            face if is_as_expected and not any(other.is_new([face]) for other in others) else None
        )

    def _add(
        self, faces: list[Detection], rgb: Image.Image, small: Image.Image, turns: int = 0
    ) -> None:
        """Add the new faces in a shrunken copy of the picture, after quarter `turns` leftwards."""
        whole = _whole(rgb).turned(-90 * turns)
        shown = np.rot90(np.asarray(small.convert("RGB")), turns)
        for row in self._yunet(_brightened(shown)):
            proposal = _upright(_detection(row, whole, shown.shape[:2]))
            if proposal.is_new(faces):
                is_strong = proposal.score >= _FACE_SCORE  # only these are tried at other turns
                face = self.follow(rgb, proposal) if is_strong else self.look(rgb, proposal.square)
                if face and face.is_new(faces) and (not turns or face.score >= _TURNED_SCORE):
                    faces.append(face)


def _whole(image: Image.Image) -> Square:
    return Square(image.width / 2, image.height / 2, max(image.size))


def _scales(small: Image.Image) -> list[Image.Image]:
    """A shrunken picture, after a coarser copy if a face in it may be too large to be seen."""
    return [_shrunk(small, _COARSE_SIDE), small] if max(small.size) > _LARGEST_FACE else [small]


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    """The picture with `side` pixels along its longer edge."""
    return image.resize(_size_within(image, side), Image.Resampling.HAMMING, reducing_gap=1.0)


def _roughly_shrunk(image: Image.Image, side: int) -> Image.Image:
    """The same in a third of the time. Its jagged edges would cost the detector some faces."""
    width, height = _size_within(image, side)
    return image.resize((2 * width, 2 * height), Image.Resampling.NEAREST).reduce(2)


def _size_within(image: Image.Image, side: int) -> tuple[int, int]:
    width, height = (max(round(n * side / max(image.size)), 1) for n in image.size)
    return width, height


def _brightened(rgb: np.ndarray) -> np.ndarray:
    gain = min(_BRIGHT / max(int(rgb.max()), 1), _MOST_GAIN)
    return rgb * np.float32(gain) if gain > 1 else rgb


def _detection(row: np.ndarray, region: Square, shape: tuple[int, ...]) -> Detection:
    """A row of YuNet's, for a view of `shape` whose longer edge spans `region`."""
    scale = region.side / max(shape)
    points = region.to_picture((row[:14].reshape(7, 2) - (shape[1] / 2, shape[0] / 2)) / max(shape))
    x, y = points[0].tolist()
    square = Square(x, y, float(row[3] * scale), region.turn_deg)
    return Detection(square, float(row[2] * scale), points[2:], float(row[14]))


def _upright(face: Detection) -> Detection:
    """A face, turned with the line from its eyes to its mouth if its square is far from that."""
    right, down = (face.landmarks[3:] - face.landmarks[:2]).sum(axis=0).tolist()
    lean_deg = math.remainder(math.degrees(math.atan2(right, down)) - face.square.turn_deg, 360)
    if abs(lean_deg) < _ROLLED_DEG:
        return face
    width, height = sorted((face.width, face.square.side))
    return replace(face, square=replace(face.square, side=height).turned(lean_deg), width=width)
