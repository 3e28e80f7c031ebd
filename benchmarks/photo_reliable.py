"""What `reliable` says of clear and of spoiled faces: `python benchmarks/photo_reliable.py DATA`.

The faces are London's test people. The crops with no face are cut from the hair, clothes and
background of their photos and of Pointing'04's.
"""

import sys
from pathlib import Path

import cv2
import held_out
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

HALVES = ((0, 0.5, 1, 1), (0, 0, 1, 0.5), (0, 0, 0.5, 1), (0.5, 0, 1, 1))
rng = np.random.default_rng(0)


def covered(image, box, corners, shape):
    corners = (np.array(corners) * 1.2 - 0.1) * np.tile(box[2:], 2) + np.tile(box[:2], 2)
    getattr(ImageDraw.Draw(image), shape)([*corners], tuple(rng.integers(0, 256, 3).tolist()))
    return image


def shaken(image, box):
    length = round(0.15 * box[3])
    return cv2.blur(np.asarray(image), (length, 1) if rng.random() < 0.5 else (1, length))


def masked(image, box):
    return covered(image, box, (0.08, 0.5, 0.92, 0.98), "ellipse")


CHANGES = {
    "unchanged": lambda image, box: image,
    "rolled by any angle": lambda image, box: image.rotate(
        rng.uniform(0, 360), Image.Resampling.BILINEAR, fillcolor=image.getpixel((5, 5))
    ),
    "48 pixels high": lambda image, box: ImageOps.scale(image, 48 / box[3]),
    "32 pixels high": lambda image, box: ImageOps.scale(image, 32 / box[3]),
    "blurred by 4% of its height": lambda image, box: image.filter(
        ImageFilter.GaussianBlur(0.04 * float(box[3]))
    ),
    "shaken by 15% of its height": shaken,
    "squeezed to half width": lambda image, box: image.resize((image.width // 2, image.height)),
    "half covered": lambda image, box: covered(image, box, rng.choice(HALVES), "rectangle"),
    "mouth and nose covered": masked,
}


def faceless(paths):
    for path in paths:
        image = Image.open(path)
        side = image.height // 4
        x, y = int(rng.integers(image.width - side)), image.height - side
        yield image.crop(
            (x, y, x + side, y + side) if rng.random() < 0.5 else (x, 0, x + side, side)
        )


def main(data):
    samples = held_out.london(data)
    boxes = held_out.read_each(s.path for s in samples)[["box_x", "box_y", "box_w", "box_h"]]
    for name, change in CHANGES.items():
        pairs = zip(samples, boxes.to_numpy(), strict=True)
        rows = held_out.read_each(change(Image.open(s.path), box) for s, box in pairs)
        right = np.mean(rows.expression == [sample.expression for sample in samples])
        found, reliable = rows.expression.notna().mean(), rows.reliable.eq(True).mean()
        print(f"{name}: found {found:.0%}, reliable {reliable:.1%}, right {right:.0%}")
    paths = [sample.path for sample in (*samples, *held_out.pointing(data))]
    rows = held_out.read_each(faceless(paths), cropped=True)
    print(f"no face, with --cropped: reliable {rows.reliable.eq(True).mean():.1%} of {len(rows)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
