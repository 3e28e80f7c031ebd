"""Clips composed from the London photos, with the true place of every person."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from askance import Photo
from askance.io.photos import read_photo
from askance.io.video_writer import video_file

FPS = 25
VIEWS = ("left_profile", "left_3quarter", "front", "right_3quarter", "right_profile")
# A place is the middle of a head, as shares of the frame's width and height.
Places = dict[str, tuple[float, float]]


def london_people(london: Path) -> list[str]:
    """The numbers of the test people, on whom nothing was trained or tuned."""
    numbers = {path.name[:3] for path in london.glob("*.jpg")}
    return sorted(number for number in numbers if int(number) % 5 == 2)


def head(
    london: Path, person: str, size: int, view: str = "front", look: str = "neutral"
) -> np.ndarray:
    """A person's photo, `size` pixels a side."""
    pixels = read_photo(london / f"{person}_{look}_{view}.jpg").pixels
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)


def compose(
    heads: dict[str, np.ndarray], script: Sequence[Places], shape: tuple[int, int]
) -> Iterator[Photo]:
    """A frame for each step of the script. Heads are cut out as ovals; later ones are in front."""
    height, width = shape
    size = len(next(iter(heads.values())))
    rows, columns = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    oval = (np.hypot(columns / 0.62, rows / 0.9) < 1).astype(np.uint8)
    for number, places in enumerate(script):
        canvas = np.full((height + 2 * size, width + 2 * size, 3), (120, 125, 135), np.uint8)
        for person, (x, y) in places.items():
            left, top = round(x * width + size / 2), round(y * height + size / 2)
            if 0 <= left <= width + size:
                cv2.copyTo(heads[person], oval, canvas[top : top + size, left : left + size])
        yield Photo(np.ascontiguousarray(canvas[size:-size, size:-size]), number / FPS)


def swaying(person: str, n_frames: int) -> list[Places]:
    """One person who stays in view."""
    return [
        {person: (0.5 + 0.2 * np.sin(n / 20), 0.5 + 0.05 * np.sin(n / 7))} for n in range(n_frames)
    ]


def write_clip(path: Path, frames: Iterator[Photo], shape: tuple[int, int]) -> Path:
    """Encode frames as H.264."""
    with video_file(path, shape[1], shape[0]) as write:
        for frame in frames:
            write(frame)
    return path
