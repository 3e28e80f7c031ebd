"""Small pictures of scenery with real faces pasted in, at any size and roll and in any light."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from donors import ROOM
from prepare import as_row
from real_faces import columns_of
from scenery import any_part, read_scenery

from askance.detection.detector import FaceDetector
from askance.detection.square import Square

SIDE, LARGE_SIDE = 128, 288
SOURCE_SHARES = {"fairface": 0.62, "london": 0.19, "pointing": 0.19}
# A scene's share, its most faces, and their least and greatest height in pixels.
LAYOUTS = ((0.22, 0, 1, 1), (0.26, 12, 9, 22), (0.24, 4, 20, 50), (0.28, 1, 48, 120))
LARGE_LAYOUT = (1, 2, 90, 310)
ROLLED_SHARE, DARK_SHARE = 0.4, 0.2
DECOY_SHARE = 0.25  # pasted patches that are no face, lest any patch of skin pass for one


@dataclass(frozen=True)
class Mosaic:
    """`faces` has YuNet's row for each face, with its roll for a score. `shown` may be dark."""

    clear: np.ndarray
    shown: np.ndarray
    faces: np.ndarray


class Mosaics:
    def __init__(self, work: Path, scenery: Path, yunet: Path) -> None:
        self.sources = {name: columns_of(work, name) for name in SOURCE_SHARES}
        london, teacher = self.sources["london"], FaceDetector(yunet)
        london["pictures"], side = london["portraits"], london["portraits"].shape[1]
        middle = Square(side / 2, side / 2, side / ROOM)
        london["found"] = np.array(
            [as_row(teacher.look(rgb, middle)) for rgb in london["pictures"]]
        )
        self.rows = {
            name: np.flatnonzero((each["split"] == "train") & (each["found"][:, -1] > 0.7))
            for name, each in self.sources.items()
        }
        self.scenery = read_scenery(scenery)

    def draw(self, side: int, rng: np.random.Generator) -> Mosaic:
        backdrop = self.scenery[rng.integers(len(self.scenery))]
        part = any_part(backdrop, rng)
        if rng.random() < 0.25:  # ears, hair and necks
            backdrop, face = self._face(rng)
            x, y = face[:2] + face[2:4] * rng.uniform(-0.7, 0.7, 2)
            part = Square(x, y, face[3] * rng.uniform(0.25, 0.7), rng.uniform(-180, 180))
        canvas, faces = np.float32(part.cut(backdrop, side)), []
        if rng.random() < 0.3:  # in the colours of skin
            canvas = 0.3 * canvas + canvas.mean(axis=2, keepdims=True) * rng.normal(
                (0.9, 0.62, 0.48), 0.07
            )
            canvas = np.float32(canvas)
        layout = LAYOUTS[rng.choice(len(LAYOUTS), p=[row[0] for row in LAYOUTS])]
        _, most, low, high = layout if side == SIDE else LARGE_LAYOUT
        is_rolled = rng.random() < ROLLED_SHARE
        for _ in range(most):
            height = np.exp(rng.uniform(np.log(low), np.log(high)))
            centre = rng.uniform(0.35 * height, side - 0.35 * height, 2)
            if all(np.hypot(*(centre - f[:2])) > 0.7 * (height + max(f[2:4])) for f in faces):
                roll = rng.uniform(-180, 180) if is_rolled and height > 14 else rng.normal(0, 10)
                # Only the first may bring its surroundings, which would hide other faces.
                room = rng.uniform(0.62, 0.8 if faces else 2.5)
                is_decoy = rng.random() < DECOY_SHARE
                source = self._decoy(rng) if is_decoy else self._face(rng)
                row = _paste(canvas, *source, centre, height, roll, room, rng)
                faces += [] if is_decoy else [row]
        if rng.random() < 0.12:
            canvas[:] = canvas.mean(axis=2, keepdims=True)
        clear = shown = canvas.clip(0, 255).astype(np.uint8)
        if rng.random() < DARK_SHARE:
            shown = _darkened(clear, rng)
        return Mosaic(clear, shown, np.reshape(faces, (-1, 15)))

    def _face(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        name = rng.choice(list(SOURCE_SHARES), p=list(SOURCE_SHARES.values()))
        row = rng.choice(self.rows[name])
        return self.sources[name]["pictures"][row], self.sources[name]["found"][row]

    def _decoy(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A small part of a face, or of scenery, and a row that frames it as a face."""
        rgb, face = self._face(rng)
        x, y = face[:2] + face[2:4] * rng.uniform(-0.5, 0.5, 2)
        part = Square(x, y, face[3] * rng.uniform(0.2, 0.42), rng.uniform(-180, 180))
        if rng.random() < 0.3:
            part = any_part(rgb := self.scenery[rng.integers(len(self.scenery))], rng)
        return part.cut(rgb, 64), np.r_[32, 32, 48, 64, np.zeros(11)]


def _paste(
    canvas: np.ndarray,
    rgb: np.ndarray,
    face: np.ndarray,
    centre: np.ndarray,
    height: float,
    roll: float,
    room: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Blend in an oval `room` times a face's size from its centre; returns the face's new row."""
    scale = height / face[3]
    matrix = cv2.getRotationMatrix2D(tuple(face[:2]), roll, scale)
    matrix[:, 2] += centre - face[:2]
    landmarks = face[4:14].reshape(5, 2) @ matrix[:, :2].T + matrix[:, 2]

    shrink = min(1.3 * scale, 1)
    small = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    offsets = (np.indices(small.shape[:2])[::-1].T + 0.5) / shrink - face[:2]
    reach = np.hypot(*(offsets / face[2:4]).T) / room
    layer = np.dstack([small, ((1 - reach) * 6).clip(0, 1)]).astype(np.float32)
    linear = matrix[:, :2] / shrink
    placed = np.column_stack([linear, matrix[:, 2] + linear.sum(axis=1) / 2 - 0.5])
    layer = cv2.warpAffine(layer, placed, canvas.shape[:2])
    gain = rng.uniform(0.15, 0.5) if rng.random() < 0.12 else rng.uniform(0.8, 1.15)
    canvas += layer[..., 3:] * (gain * layer[..., :3] - canvas)
    swap = (face[3] - face[2]) * scale * np.sin(np.radians(roll)) ** 2
    return np.r_[centre, face[2] * scale + swap, height - swap, landmarks.ravel(), roll]


def _darkened(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Underexposed and noisy; half of the time brightened again, as the detector does."""
    gain = np.exp(rng.uniform(np.log(0.05), np.log(0.4)))
    dark = np.rint(rgb * gain + rng.normal(0, rng.uniform(0, 1.5), (*rgb.shape[:2], 1))).clip(
        0, 255
    )
    return np.uint8(dark * (200 / max(dark.max(), 12) if rng.random() < 0.5 else 1))
