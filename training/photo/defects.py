"""What keeps a face from being read, drawn onto its grey crop: covers, shake and a wrong shape."""

import cv2
import numpy as np
from layout import CROP_SIZE, FEATURES_MIDDLE, USUAL_SIDE_MM

from askance.geometry.pose import HeadPose

# Half of a mask's outline, below the bridge of the nose, and the mouth, on the head in mm.
MASK = np.array(
    [(0, 0, 134), (0, -40, 128), (0, -80, 106), (35, -76, 75), (62, -45, 48), (66, 0, 55),
     (45, 10, 95)]
)  # fmt: skip
MOUTH, EYES = np.array([(0, -34, 122)]), np.array([(0, 36, 100)])
Y, X = np.indices((CROP_SIZE, CROP_SIZE), np.float32)


def projected(points: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Where points of the head lie in a crop."""
    turned = (points - FEATURES_MIDDLE) @ HeadPose(*place[:3]).matrix.T
    return CROP_SIZE * ((1 + place[3:5]) / 2 + turned[:, :2] * (1, -1) * _per_mm(place))


def covered(
    crop: np.ndarray, place: np.ndarray, thing: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A face behind a mask, a hand, or something that looks like the picture `thing`."""
    pattern = (thing - thing.mean()) * rng.random() ** 3
    kind = rng.choice([_mask, _hand, _object, _half], p=[0.26, 0.3, 0.12, 0.32])
    where, shades = kind(crop, place, rng)
    where = cv2.GaussianBlur(np.float32(where), (0, 0), rng.uniform(0.4, 1.0))
    shadow = np.roll(cv2.GaussianBlur(where, (0, 0), 2.5), rng.integers(-1, 3), 0)
    crop = crop * (1 - rng.uniform(0, 0.5) * shadow)
    shades = cv2.GaussianBlur(np.float32(shades + pattern / (1 + 2 * (kind is _hand))), (0, 0), 0.7)
    return crop + where * (shades.clip(0, 255) - crop)


def shaken(crop: np.ndarray, pixels: float, rng: np.random.Generator) -> np.ndarray:
    """The crop, smeared along a line of that length."""
    angle, kernel = rng.uniform(0, np.pi), np.zeros((25, 25), np.float32)
    steps = np.linspace(-0.5, 0.5, 50)[:, None] * pixels * (np.sin(angle), np.cos(angle))
    np.add.at(kernel, tuple(np.rint(steps + 12).astype(int).T), 1 / 50)
    return cv2.filter2D(crop, -1, kernel, borderType=cv2.BORDER_REPLICATE)


def stretched(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As in video that lost its pixels' shape: mostly too narrow, sometimes too wide."""
    factor = rng.uniform(0.42, 0.64)
    scales = (factor, 1) if rng.random() < 0.8 else (1 / factor, 1)
    matrix = np.column_stack([np.diag(scales), (1 - np.array(scales)) * CROP_SIZE / 2])
    border = rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_CONSTANT])
    return cv2.warpAffine(
        crop, matrix, crop.shape, None, cv2.INTER_LINEAR, border, rng.uniform(0, 255)
    )


def trimmed(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the network sees around a crop that was cut tighter than the detector's. No defect."""
    top, bottom, left, right = rng.integers(1, (20, 8, 14, 14)).tolist()
    inner = crop[top:-bottom, left:-right]
    return cv2.copyMakeBorder(inner, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _per_mm(place: np.ndarray) -> float:
    return np.exp(place[5]) / USUAL_SIDE_MM


def _blotches(rng: np.random.Generator, cells: int) -> np.ndarray:
    return cv2.resize(rng.normal(size=(cells, cells)), X.shape, interpolation=cv2.INTER_CUBIC)


def _mask(crop: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> tuple:
    half = np.vstack([MASK + rng.normal(0, 4, MASK.shape), (0, rng.uniform(-5, 26), 122)])
    half[:, 0] *= rng.uniform(0.8, 1.1)
    outline = cv2.convexHull(np.int32(projected(np.vstack([half, half * (-1, 1, 1)]), place)))
    where = cv2.fillConvexPoly(np.zeros_like(crop), outline, 1)
    pleats = np.sin(Y * rng.uniform(0.3, 0.9) + 2 * _blotches(rng, 3)) * rng.uniform(0, 0.1)
    relief = (pleats + rng.uniform(0, 0.14) * _blotches(rng, 5)) * (rng.random() < 0.8)
    return where, rng.uniform(15, 250) * (1 + relief)


def _hand(crop: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> tuple:
    """A palm and four fingers, each a shaded capsule in the face's own tone."""
    mm, angle = CROP_SIZE * _per_mm(place), rng.uniform(-0.3, np.pi + 0.3)
    (x, y), spread = projected(MOUTH, place)[0] + rng.normal(0, 5 * mm, 2), rng.uniform(0, 0.1)
    capsules = [(0, -150, -rng.uniform(45, 70), 42, 0)]  # offset, start, end, radius, splay
    reach = rng.uniform(25, 55)
    capsules += [(18 * n, -50, reach - 9 * abs(n), 10, spread * n) for n in (-1.5, 1.5, -0.5, 0.5)]
    height = np.zeros_like(crop)
    for offset, start, end, radius, splay in capsules:
        cos, sin = np.cos(angle + splay), np.sin(angle + splay)
        along, across = ((X - x) * cos - (Y - y) * sin) / mm, ((X - x) * sin + (Y - y) * cos) / mm
        distance = np.hypot(along - along.clip(start, end), across + offset)
        height = np.maximum(height, np.sqrt((1 - (distance / radius) ** 2).clip(0)))
    tone = np.quantile(crop[35:65, 28:68], 0.65) * rng.uniform(0.8, 1.25)
    relief = rng.uniform(0.2, 0.7) * (height - 0.8) + 0.06 * _blotches(rng, 7)
    return height > 0, tone * (1 + relief)


def _object(crop: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> tuple:
    x, y = projected(MOUTH if rng.random() < 0.75 else EYES, place)[0] + rng.normal(0, 2, 2)
    width, height = rng.uniform((45, 30), (80, 50)) * CROP_SIZE * _per_mm(place)
    power = rng.uniform(2, 6)
    where = abs((X - x) / width) ** power + abs((Y - y) / height) ** power < 1
    return where, rng.uniform(0, 255) + rng.uniform(0, 40) * _blotches(rng, 6)


def _half(crop: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> tuple:
    """All on one side of a line through the features, or through a turned face's cheek."""
    angle = np.radians(90 * rng.integers(4) + rng.normal(0, 8))
    x, y = CROP_SIZE * (1 + place[3:5] * (rng.uniform(-0.1, 1.3), 1)) / 2
    where = (X - x) * np.cos(angle) + (Y - y) * np.sin(angle) > rng.uniform(-8, 7)
    if rng.random() < 0.4:  # a board or a censor's bar ends somewhere
        where &= (abs(X - x) < rng.uniform(30, 60)) & (abs(Y - y) < rng.uniform(35, 60))
    return where, rng.uniform(0, 255) + 50 * rng.random() ** 3 * _blotches(rng, 8)
