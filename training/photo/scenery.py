"""Pictures with no face in them."""

from pathlib import Path

import cv2
import numpy as np

from askance.detection.square import Square
from askance.io.photos import read_photo

MOST_SIDE = 1280


def read_scenery(folder: Path) -> list[np.ndarray]:
    """The JPEG files in a folder and below it, in RGB."""
    pictures = []
    for path in sorted(folder.rglob("*.jpg")):
        rgb = read_photo(path, MOST_SIDE).pixels
        if min(rgb.shape[:2]) >= 128:
            scale = min(MOST_SIDE / max(rgb.shape), 1)
            pictures.append(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    return pictures


def any_part(picture: np.ndarray, rng: np.random.Generator) -> Square:
    """A square of any size and turn, somewhere in the picture."""
    height, width = picture.shape[:2]
    side = np.exp(rng.uniform(np.log(48), np.log(min(height, width))))
    x, y = rng.uniform(side / 2, (width - side / 2, height - side / 2))
    return Square(x, y, side, rng.choice([0, 0, 90, rng.uniform(-180, 180)]))
