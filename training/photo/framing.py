"""From scenes to rows of training data: cropped by the detector, with what is true of them."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from casting import Casting, Scene
from donors import ROOM, SIDE
from head_model import Placement, place
from layout import CROP_SIZE, FEATURES_MIDDLE, USUAL_SIDE_MM

from askance.detection.crop import crop_square
from askance.detection.detector import FaceDetector
from askance.detection.square import Square

ROLLED_SHARE = 0.08  # of training views, rolled up to 45°
MIDDLE = Square(SIDE / 2, SIDE / 2, SIDE / ROOM)
BATCH = 500  # views that a process draws at a time
Row = dict[str, object]


detector_of = cache(FaceDetector)


def features_in(square: Square, placement: Placement | None) -> list[float]:
    """The last three numbers of a place."""
    if not placement:
        return [np.nan] * 3
    middle = square.from_picture(placement.project(np.float32(FEATURES_MIDDLE))[:2] + 0.5)
    return [*(2 * middle), np.log(placement.scale * USUAL_SIDE_MM / square.side)]


def frame(casting: Casting, yunet: Path, scene: Scene) -> Row:
    """The scene as the detector crops it, mirrored half of the time."""
    rng, rgb, landmarks = casting.rng, scene.picture.rgb, scene.picture.landmarks
    (yaw, pitch), roll = scene.pose, np.nan if landmarks is None else 0.0
    if rng.random() < 0.5:
        rgb, yaw = cv2.flip(rgb, 1), -yaw
        if landmarks is not None:
            landmarks = casting.model.mirrored(landmarks, SIDE)
    found = detector_of(yunet).look(rgb, MIDDLE)
    square = crop_square(found) if found else MIDDLE
    if casting.varied and landmarks is not None and rng.random() < ROLLED_SHARE:
        roll = rng.uniform(-45, 45)
        square = square.turned(-roll)
    placement = None if landmarks is None else place(casting.model.landmarks, landmarks)
    return {
        "crops": square.cut(rgb, CROP_SIZE, "L"),
        "targets": np.float32(scene.target),
        "units": np.float32(scene.units),
        "places": np.float32([yaw, pitch, roll, *features_in(square, placement)]),
        "found": found is not None,
        "face": scene.face,
        "kind": scene.kind,
    }


def mixed_views(casting: Casting, yunet: Path, seed: int) -> list[Row]:
    casting.reseed(casting.varied, seed)
    return [frame(casting, yunet, scene) for scene in casting.mixed(BATCH)]


def avatar_views(casting: Casting, yunet: Path, seed: int) -> list[Row]:
    casting.reseed(casting.varied, seed, 1)
    return [frame(casting, yunet, scene) for scene in casting.avatars(BATCH)]


def turned_views(casting: Casting, yunet: Path, faces: np.ndarray) -> list[Row]:
    """The faces as they are, at 60° to 90°."""
    casting.reseed(60, 90, faces[0])
    scenes = (casting.as_it_is(face, casting.rng.uniform(60, 90)) for face in faces)
    return [frame(casting, yunet, scene) for scene in scenes]
