"""The shipped face detector beside YuNet, on people and scenery that it did not learn from.

    python benchmarks/detector.py DATA SCENERY

DATA holds `london/`, `pointing04/`, `fairface/` and `yunet/`. SCENERY is a folder of JPEG pictures
with nobody in them.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import held_out
import numpy as np
from PIL import Image, ImageOps

from askance.detection.detector import FaceDetector
from askance.io.photos import read_photo, to_rgb
from askance.models.registry import WEIGHTS

CROWD_SIZE, CELL = (1280, 720), 120
Trial = tuple[str, np.ndarray, list[tuple[float, float, float]]]  # each face's x, y and leeway


def with_bystander(rgb: np.ndarray, face: Image.Image, rng: np.random.Generator) -> tuple:
    """A portrait with a second face of 32 to 80 pixels, somewhere along its left or right edge."""
    picture, side = Image.fromarray(rgb), int(rng.uniform(40, 100))
    left = rng.choice([10, picture.width - side - 10])
    top = rng.integers(picture.height - side)
    picture.paste(face.resize((side, side)), (left, top))
    return to_rgb(picture), [(337, 337, 170), (left + side / 2, top + side / 2, side / 2)]


def trials(data: Path, folder: Path) -> Iterator[Trial]:
    rng, london = np.random.default_rng(0), held_out.london(data)
    bystanders = (Image.fromarray(rgb) for rgb, _ in reversed([*held_out.fairface(data)]))
    for number, sample in enumerate(london):
        rgb, middle = read_photo(sample.path).pixels, [(337, 337, 170)]
        yield "London", rgb, middle
        if abs(sample.pose.yaw_deg) == 90:
            dark = 0.08 * rgb + rng.normal(0, 2, (*rgb.shape[:2], 1))
            yield "London profiles at 8% of the light", np.uint8(dark.clip(0)), middle
        yield "London, with one small everyday face", *with_bystander(rgb, next(bystanders), rng)
        if number % 2:
            rolled = Image.fromarray(rgb).rotate(rng.uniform(30, 330), fillcolor=(220,) * 3)
            yield "London, rolled 30° to 330°", to_rgb(rolled), middle
    for sample in held_out.pointing(data):
        yield "Pointing'04", read_photo(sample.path).pixels, [(192, 144, 170)]

    largest = {
        path.parent: path for path in sorted(folder.rglob("*.jpg"), key=lambda p: p.stat().st_size)
    }
    scenery = [
        ImageOps.fit(Image.open(path).convert("RGB"), CROWD_SIZE) for path in largest.values()
    ]
    everyday = (Image.fromarray(rgb) for rgb, _ in held_out.fairface(data))
    for backdrop in scenery:
        yield "Scenery", to_rgb(backdrop), []
        crowd, places = backdrop.copy(), []
        for cell, face in enumerate(islice(everyday, 60)):
            side = int(rng.uniform(30, 80))
            if cell % 3 == 0:
                face, side = Image.open(rng.choice(london).path), min(2 * side, CELL)
            x, y = (cell % 10 + 0.5) * CELL, (cell // 10 + 0.5) * CELL
            crowd.paste(face.resize((side, side)), (int(x - side / 2), int(y - side / 2)))
            places.append((x, y, CELL / 3))
        yield "Composed crowds", to_rgb(crowd), places


def main(data: Path, scenery: Path) -> None:
    detectors = {
        "shipped": FaceDetector(),
        "shipped, with no screener": FaceDetector(WEIGHTS / "detector.onnx"),
        "YuNet": FaceDetector(data / "yunet/yunet_n_dynamic.onnx"),
    }
    counts = defaultdict(lambda: np.zeros(4, int))
    for kind, rgb, places in trials(data, scenery):
        for name, detector in detectors.items():
            squares = [face.square for face in detector.detect(rgb)]
            found = sum(any(np.hypot(s.x - x, s.y - y) < r for s in squares) for x, y, r in places)
            counts[kind, name] += found, len(places), max(len(squares) - found, 0), 1
    for (kind, name), (found, faces, false, pictures) in counts.items():
        print(f"{kind}, {name}: {found} of {faces} found, {false} false in {pictures} pictures")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
