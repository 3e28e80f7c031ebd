"""Pictures with no face in them."""

from pathlib import Path

import numpy as np
from PIL import Image

from askance.detection.square import Picture, Square, as_image
from askance.io.photos import read_photo

MOST_SIDE = 1280


def read_scenery(folder: Path) -> list[Image.Image]:
    """The JPEG files in a folder and below it, in RGB."""
    pictures = []
    for path in sorted(folder.rglob("*.jpg")):
        image = read_photo(path, MOST_SIDE).image
        if min(image.size) >= 128:
            image.thumbnail((MOST_SIDE, MOST_SIDE), Image.Resampling.BOX)
            pictures.append(image)
    return pictures


def any_part(picture: Picture, rng: np.random.Generator) -> Square:
    """A square of any size and turn, somewhere in the picture."""
    width, height = as_image(picture).size
    side = np.exp(rng.uniform(np.log(48), np.log(min(height, width))))
    x, y = rng.uniform(side / 2, (width - side / 2, height - side / 2))
    return Square(x, y, side, rng.choice([0, 0, 90, rng.uniform(-180, 180)]))
