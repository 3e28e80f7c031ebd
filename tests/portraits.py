"""Pictures and clips made from the one real face that a dependency ships."""

from functools import cache

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

from askance import Photo
from askance.io.video_writer import video_file


@cache
def portrait():
    """A head, 120 × 120."""
    with get_sample_data("grace_hopper.jpg") as file:
        return np.asarray(Image.open(file).crop((100, 50, 420, 370)).resize((120, 120)))


def stranger():
    """The same head, mirrored and with other colouring."""
    return (portrait()[:, ::-1] * [0.6, 0.7, 0.8]).astype(np.uint8)


def scene(*heads):
    """Each (head, left edge) on a grey frame, later ones in front."""
    frame = np.full((160, 400, 3), 128, np.uint8)
    for pixels, left in heads:
        frame[20:140, left : left + 120] = pixels
    return frame


def write_clip(path, frames, fps=10):
    with video_file(path, 400, 160) as write:
        for number, frame in enumerate(frames):
            write(Photo(frame, number / fps))
    return path
