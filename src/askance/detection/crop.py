"""The one way that a face is cut out of a picture, for training and for prediction."""

import numpy as np

from askance.detection.detector import Detection
from askance.detection.square import SAMPLES, Picture, Square, as_image

# FER+ frames a face in a square as high as YuNet's box, centred this share of a side above it.
_RAISE = 0.025
# Sliding part of the way towards the features keeps a profile's nose and lips clear of the edge.
_TOWARDS_FEATURES = 0.4
_MOST_SAMPLED = 384  # pixels across a face; more would change a crop by less than sensor noise does


def crop_face(picture: Picture, face: Detection | None, size: int) -> np.ndarray:
    """A grey uint8 crop (size, size), framed as FER+ frames faces and turned with `face.square`.

    With no `face` the picture is a crop already: its middle square is taken.
    """
    width, height = (image := as_image(picture)).size
    square = crop_square(face) if face else Square(width / 2, height / 2, min(width, height))
    return square.cut(image, size, "L", max(_MOST_SAMPLED // size, SAMPLES))


def crop_square(face: Detection) -> Square:
    """The region that `crop_face` cuts out."""
    right, _ = face.square.from_picture(face.landmarks.mean(axis=0))
    return face.square.moved(_TOWARDS_FEATURES * right, -_RAISE)
