"""From scenes to rows of training data: cropped by the detector, with what is true of them."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from casting import Casting, Scene
from donors import ROOM, SIDE
from head_model import Placement, place
from layout import FEATURES_MIDDLE, USUAL_SIDE_MM

from askance.faces.crop import crop_face, crop_square
from askance.faces.detect import FaceDetector
from askance.faces.square import Square
from askance.models.fitted_network import CROP_SIZE

ROLLED_SHARE = 0.08  # of training views, rolled up to 45°
MIDDLE = Square(SIDE / 2, SIDE / 2, SIDE / ROOM)
LOT = 500  # views that a process draws at a time
Row = dict[str, object]


@cache
def detector() -> FaceDetector:
    return FaceDetector()


def features_in(square: Square, placement: Placement | None) -> list[float]:
    """The last three numbers of a place."""
    if not placement:
        return [np.nan] * 3
    middle = square.from_picture(placement.project(np.float32(FEATURES_MIDDLE))[:2] + 0.5)
    return [*(2 * middle), np.log(placement.scale * USUAL_SIDE_MM / square.side)]


def frame(casting: Casting, scene: Scene) -> Row:
    """The scene as the detector crops it, mirrored half of the time."""
    rng, rgb, landmarks = casting.rng, scene.picture.rgb, scene.picture.landmarks
    (yaw, pitch), roll = scene.pose, np.nan if landmarks is None else 0.0
    if rng.random() < 0.5:
        rgb, yaw = cv2.flip(rgb, 1), -yaw
        if landmarks is not None:
            landmarks = casting.model.mirrored(landmarks, SIDE)
    found = detector().look(rgb, MIDDLE)
    if found and casting.varied and landmarks is not None and rng.random() < ROLLED_SHARE:
        roll = rng.uniform(-45, 45)
        found = replace(found, square=found.square.turned(-roll))
    placement = None if landmarks is None else place(casting.model.landmarks, landmarks)
    features = features_in(crop_square(found) if found else MIDDLE, placement)
    return {
        "crops": crop_face(rgb, found, CROP_SIZE),
        "targets": scene.target.astype(np.float32),
        "places": np.float32([yaw, pitch, roll, *features]),
        "found": found is not None,
        "face": scene.face,
        "kind": scene.kind,
    }


def mixed_views(casting: Casting, seed: int) -> list[Row]:
    casting.reseed(casting.varied, seed)
    return [frame(casting, scene) for scene in casting.mixed(LOT)]


def unchanged_views(casting: Casting, yaws: tuple[int, int], faces: np.ndarray) -> list[Row]:
    casting.reseed(*yaws, faces[0])
    return [frame(casting, casting.as_it_is(face, casting.rng.uniform(*yaws))) for face in faces]
