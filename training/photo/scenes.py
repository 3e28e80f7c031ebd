"""Pictures of a head at any pose: lifted from photos, acted by a donor, or plain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from donors import PIXELS_PER_MM, SIDE, Donor, local_mean, sample, stage
from head_model import N_IDENTITY, HeadModel
from lifting import TONE_MM, Lift
from scipy.spatial import KDTree

from askance.geometry.raster import interpolate, rasterise

TINT = np.float32([1.17, 0.95, 0.82])  # skin colour for the detector; it leaves grey unchanged
TONE_SIGMA = TONE_MM * PIXELS_PER_MM
Pose = tuple[float, float]


@dataclass(frozen=True)
class Picture:
    """An RGB scene, and the column, row and nearness of its head's 68 landmarks, if known."""

    rgb: np.ndarray
    landmarks: np.ndarray | None
    nearness: np.ndarray | None = None


class Studio:
    """Draws scenes, with heads turned to the right. `resting` are lifts of neutral faces."""

    def __init__(self, model: HeadModel, resting: Sequence[Lift], rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        # The features, the chin, and the forehead with its wrinkles.
        marks = model.landmarks
        features = np.vstack(
            [marks[17:], np.add(marks[8], (0, 12, 6)), np.add(marks[18:26], (0, 12, 0))]
        )
        self._from_features = KDTree(features).query(model.mean)[0].astype(np.float32)
        self._is_mouth = np.isin(model.part, ("mouth_socket", "gums_tongue"))
        self._is_teeth = model.part == "teeth"
        self._is_eye = np.char.startswith(model.part, "sclera")
        x, y, z = model.mean.T
        self._upper = ((y + 8) / 22).clip(0, 1)
        is_iris = np.hypot(abs(x) - 31, y - 36) < 6.2
        # Log-grey of what no photo of a closed mouth shows, relative to the skin around it.
        self._paint = np.select(
            [self._is_teeth, self._is_eye & is_iris, self._is_eye],
            [0.25 - (108 - z) / 70, -1.0, 0.05],
            np.maximum(-0.5 - (108 - z) / 30, -1.4),
        ).astype(np.float32)
        self._resting_detail = np.mean([self.on_vertices(lift) for lift in resting], axis=0)
        self._resting_weights = np.mean([lift.weights for lift in resting], axis=0)

    def on_vertices(self, lift: Lift) -> np.ndarray:
        return sample(np.float32(lift.detail), lift.pixels(self.model).T[:, None])[0]

    def lifted(
        self, upper: Lift, lower: Lift, donor: Donor, pose: Pose, acted: np.ndarray, varied: bool
    ) -> Picture:
        """The eyes of one photo and the mouth of another, or of the same, on a donor's head.

        `acted` moves them further. If `varied`, the donor's own features show through a little.
        """
        model, rng = self.model, self.rng
        identity = (upper.identity + lower.identity) / 2
        identity += model.unseen(rng.normal(0, 0.9, N_IDENTITY))
        weights = np.where(model.moves_upper, upper.weights, lower.weights)
        if varied:
            identity += rng.normal(0, 0.3, N_IDENTITY)
            weights = weights * rng.uniform(0.9, 1.35)
        if donor.pose:  # the photo's own outline stays in the picture
            identity = donor.identity
        painted = self._is_mouth | (self._is_teeth & (rng.random() < 0.3))
        share = self._share()
        share[self._is_teeth | self._is_eye] = 1
        pixels = [upper.pixels(model)] + ([] if lower is upper else [lower.pixels(model)])
        vertices = model.shape(identity, weights + acted)
        stack = self._draw(vertices, pose, donor, painted, acted, share, self._upper, *pixels)

        share, upper_share = stack.more[:2]
        detail = sample(np.float32(upper.detail), stack.more[2:4])
        if lower is not upper:
            detail += (1 - upper_share) * (
                sample(np.float32(lower.detail), stack.more[4:]) - detail
            )
        detail -= local_mean(detail, share, TONE_SIGMA)
        skin = sample(donor.skin, stack.uv)
        own = skin - local_mean(skin, share, TONE_SIGMA)
        kept = max(rng.uniform(-0.3, 0.45), 0) * varied
        skin += share * (detail * rng.uniform(0.8, 1.25) - own) * (1 - kept)
        return self._finish(skin, stack, donor)

    def acted(
        self,
        donor: Donor,
        pose: Pose,
        acted: np.ndarray,
        like: Sequence[Lift],
        further: np.ndarray | float = 0.0,
    ) -> Picture:
        """A donor's own face, moved by blendshape weights, and further as the faces `like` are.

        What those have in common, less what resting faces have, gives it their folds and wrinkles.
        `further` moves each vertex by what no blendshape does.
        """
        rng = self.rng
        likeness = 1 if donor.pose else rng.uniform(0.5, 1)
        identity = likeness * donor.identity
        identity += np.sqrt(1 - likeness**2) * rng.normal(0, 0.8, N_IDENTITY)
        weights, folds = donor.weights * rng.random() + acted, np.zeros_like(self._upper)
        if like:
            moved = np.mean([lift.weights for lift in like], axis=0) - self._resting_weights
            weights = weights + moved.clip(0)
            folds = np.mean([self.on_vertices(lift) for lift in like], axis=0)
            folds = (folds - self._resting_detail) * self._share() * rng.uniform(0.6, 1.2)
        painted = self._is_mouth | self._is_teeth | (self._is_eye & (rng.random() < 0.3))
        vertices = self.model.shape(identity, weights) + further
        stack = self._draw(vertices, pose, donor, painted, acted, folds)
        return self._finish(sample(donor.skin, stack.uv) + stack.more[0], stack, donor)

    def plain(self, pose: Pose, acted: np.ndarray) -> Picture:
        """A shaded head without texture, as scans are often shown."""
        screen = stage(*pose).project(self.model.shape(self.rng.normal(size=N_IDENTITY), acted))
        nearness, owner = rasterise(screen, self.model.triangles, (SIDE, SIDE))
        ambient = self.rng.uniform(0.05, 0.4)
        shade = ambient + (1 - ambient) * self._lamp(nearness, 0.3)
        backdrop = self.rng.choice([0, 255, self.rng.uniform(0, 255)])
        grey = np.where(owner < 0, backdrop, shade * self.rng.uniform(160, 255))
        return Picture(develop([grey] * 3), screen[self.model.marked])

    def with_glasses(self, picture: Picture, pose: Pose) -> Picture:
        """Rims, a bridge and arms, drawn wherever the head does not hide them."""
        rng, turn = self.rng, np.linspace(0, 2 * np.pi, 160)
        ring = np.column_stack([np.cos(turn), np.sin(turn)])
        ring = np.sign(ring) * abs(ring) ** rng.uniform(0.45, 1) * rng.uniform((22, 13), (27, 22))
        rim = np.column_stack([np.add(ring, (33, rng.uniform(28, 35))), 113 - 0.2 * ring[:, 0]])
        hinge = rim[ring.sum(axis=1).argmax()]
        lines = ((0, 38, 118), rim[80]), (hinge, (72, 38, 95)), ((72, 38, 95), (82, 30, 10))
        half = np.vstack([rim, *(np.linspace(*ends, 80) for ends in lines)])
        points = stage(*pose).project(np.vstack([half, half * (-1, 1, 1)]))
        columns, rows = np.rint(points[:, :2]).astype(int).clip(0, SIDE - 1).T
        shown = ~(picture.nearness[rows, columns] > points[:, 2] + 6)
        frame = np.zeros((SIDE, SIDE), np.float32)
        frame[rows[shown], columns[shown]] = 1
        cover = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.6, 1.1)) * rng.uniform(1, 5)
        rgb = picture.rgb + cover.clip(0, 1)[..., None] * (180 * rng.random() ** 3 - picture.rgb)
        return replace(picture, rgb=rgb.astype(np.uint8))

    def backdrop(self) -> np.ndarray:
        """Mostly a studio's even wall of any tone, sometimes blotchy like a room."""
        cells, contrast = (3, 8) if self.rng.random() < 0.75 else (self.rng.integers(4, 20), 50)
        tones = self.rng.uniform(20, 240) + contrast * self.rng.normal(size=(cells, cells))
        return cv2.resize(tones.astype(np.float32), (SIDE, SIDE))

    def _share(self) -> np.ndarray:
        """How far each vertex belongs to the features, which reach a little further or less far."""
        return ((self.rng.uniform(26, 40) - self._from_features) / 16).clip(0, 1)

    def _draw(
        self,
        vertices: np.ndarray,
        pose: Pose,
        donor: Donor,
        painted: np.ndarray,
        acted: np.ndarray,
        *more: np.ndarray,
    ) -> "_Layers":
        screen = stage(*pose).project(vertices)
        nearness, owner = rasterise(screen, self.model.triangles, (SIDE, SIDE))
        creases = np.float32(acted) @ self.model.creases
        values = np.column_stack([donor.uv, painted, self._paint, creases, *more])
        layers = cv2.split(interpolate(screen, self.model.triangles, owner, values))
        return _Layers(screen[self.model.marked], nearness, layers[:2], *layers[2:5], layers[5:])

    def _finish(self, skin: np.ndarray, stack: "_Layers", donor: Donor) -> Picture:
        rng, seen = self.rng, np.isfinite(stack.nearness)
        tone = local_mean(skin, seen * (1 - stack.painted), 11)
        skin += stack.painted * (tone + stack.paint * rng.uniform(0.7, 1.2) - skin)
        skin += (1 - stack.painted) * rng.uniform(0.2, 0.8) * stack.creases.clip(-0.7, 0.3)
        if not donor.pose:
            skin += rng.uniform(0, 0.6) * (self._lamp(stack.nearness, 0.6) - 0.7)
        behind = self.backdrop()
        behind += donor.around * (np.exp(donor.skin) - 12 - behind)
        grey = np.exp(skin) - 12
        rgb = develop([np.where(seen, grey * c, behind) for c in TINT])
        return Picture(rgb, stack.landmarks, stack.nearness)

    def _lamp(self, nearness: np.ndarray, spread: float) -> np.ndarray:
        """How squarely a lamp near the camera lights each pixel."""
        x, y = self.rng.normal((0, 0.25), spread).tolist()
        down, right = (np.where(np.isnan(slope), 1, slope) for slope in np.gradient(nearness))
        length = np.sqrt((1 + right**2 + down**2) * (1 + x * x + y * y))
        return ((1 - x * right + y * down) / length).clip(0)


@dataclass(frozen=True)
class _Layers:
    """A drawn head before it is coloured. `uv` is each pixel's place in the donor's photo."""

    landmarks: np.ndarray
    nearness: np.ndarray
    uv: Sequence[np.ndarray]
    painted: np.ndarray
    paint: np.ndarray
    creases: np.ndarray
    more: Sequence[np.ndarray]


def develop(channels: list[np.ndarray]) -> np.ndarray:
    """Soften the rasteriser's hard edges as a lens would."""
    rgb = cv2.merge([channel.clip(0, 255).astype(np.uint8) for channel in channels])
    return cv2.GaussianBlur(rgb, (3, 3), 0.6)
