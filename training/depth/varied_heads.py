"""Heads that vary more than ICT-FaceKit does, in the ways that real scans and other rigs do."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from coarse_head import EYES, MOUTH, SKIN, TEETH, CoarseHead
from gnm import CLASSES, CarriedMovements
from scipy.spatial import KDTree

from askance.datasets.action_units import draw_expression, draw_habits, draw_speech, draw_units
from askance.datasets.face_model import FaceModel
from askance.geometry.face_cloud import head_frame
from askance.geometry.pose import HeadPose
from askance.geometry.views import FaceMesh

SMOOTHING_STEPS = (0, 2, 8, 22)
# Reach and size, in mm, of the random bulges that reshape a face, and how many there are of each.
BULGES = ((35, 1.3, 12), (18, 0.6, 36), (9, 0.3, 90))
FINE_BULGES = 48  # where the smallest start
SIDEWAYS = np.array([0.4, 0.4, 1], np.float32)  # skin bunches outwards more than it slides
# A blendshape's spread as part of a person's anatomy. Real brows, lids and lips differ the most.
ANATOMY = defaultdict(
    lambda: 0.1,
    browDown=0.42, browInnerUp=0.22, browOuterUp=0.25, eyeSquint=0.35, eyeWide=0.3, cheekSquint=0.2,
    mouthPress=0.25, mouthFrown=0.2, mouthDimple=0.2, noseSneer=0.13, jawOpen=0, mouthClose=0,
    mouthSmile=0.14,
)  # fmt: skip
# Weights that override those of the action units: a resting frown, a tight smile, a broad laugh.
MARKED_STYLES = {
    "neutral": [
        {"browDown": (0.2, 0.8), "eyeSquint": (0, 0.6)},
        {"mouthPress": (0, 0.6), "mouthFrown": (0, 0.3), "browDown": (0, 0.4)},
        {"mouthFrown": (0.2, 0.65), "mouthShrugLower": (0, 0.2)},
        {"mouthFrown": (0, 0.5), "browInnerUp": (0, 0.4), "browDown": (0, 0.4)},
        {"mouthSmile": (0.05, 0.22), "mouthDimple": (0, 0.35), "eyeSquint": (0, 0.4)},
        {"mouthLowerDown": (0, 0.3), "jawOpen": (0, 0.06), "browOuterUp": (0, 0.3)},
    ],
    "happiness": [
        {"mouthSmile": (0.35, 0.75), "mouthDimple": (0.3, 0.9), "mouthFrown": (0, 0.6),
         "cheekSquint": (0.3, 1), "jawOpen": (0, 0.02), "mouthLowerDown": (0, 0.1),
         "mouthUpperUp": (0, 0.1), "noseSneer": (0, 0.25)},
        {"mouthSmile": (0.6, 1.1), "mouthUpperUp": (0.3, 0.9), "mouthLowerDown": (0.5, 1.3),
         "jawOpen": (0.1, 0.45), "mouthStretch": (0.2, 0.9), "eyeSquint": (0.3, 1),
         "cheekSquint": (0.4, 1), "noseSneer": (0, 0.4), "browDown": (0, 0.4)},
    ],
    "anger": [{"browDown": (1, 1.7), "mouthFrown": (0, 0.7), "browOuterUp": (0, 0.5)}],
}  # fmt: skip
TALKING_SHARE = 0.25  # of resting faces
BROAD = ("disgust", "fear", "happiness", "surprise")
RIGID = ("jaw", "eye", "mouthClose")  # blendshapes that every rig moves much alike
AXIS_SPREADS = (0.22, 0.12, 0.3)  # of the log of how far a rig's blendshape moves along x, y and z
EYEBROW = [(10, 12), (22, 17), (38, 20), (54, 13)]  # x and y in mm
LAUGH_LINE = [(21, -27), (30, -43), (37, -60), (37, -78)]


class Family(NamedTuple):
    """Heads of one kind. The smoother their faces, the less they need to move to show something."""

    features: float  # how far people differ
    lines: float  # how deep their lines are
    least_gain: float  # how little they may move
    sampled_share: float  # of the faces that GNM's sampler moves
    styles: tuple[float, ...]  # how much of ICT-FaceKit's, GNM's, local and sliding movements
    flattening: int = 0  # the most steps of smoothing that a resting face gets
    ruggedness: float = 0.0  # how far a resting face is set and bunched just as a moving one is
    restraint: float = 0.0  # the share of a broad expression that its lower face may hold back
    is_marked: bool = False  # whether it uses `MARKED_STYLES`


PLAIN = Family(0.95, 0.15, 0.6, 0.08, (0.3, 0.2, 1.0, 0.7), flattening=12)
USUAL = Family(1.0, 1.0, 0.85, 0.3, (0.8, 0.6, 0.3, 0.3))
MARKED = Family(1.3, 1.7, 1.0, 0.35, (1.0, 0.7, 0.1, 0.1), is_marked=True)


def rugged(family: Family) -> Family:
    """The family with resting faces that are harder to tell from moving ones."""
    return family._replace(features=0.5 * family.features, ruggedness=1.1)


RESTRAINED = rugged(PLAIN)._replace(restraint=0.45, sampled_share=0.0)


class VariedHeads:
    """Draws heads in batches: one matrix product then serves a whole batch."""

    def __init__(self, model: FaceModel, real: CarriedMovements, rng: np.random.Generator) -> None:
        self.names, self.real, self.head = model.names, real, CoarseHead(model)
        self.centred, self.is_skin = self.head.centred, self.head.parts == SKIN
        self.identity, self.basis = self.head.of(model.identity), self.head.of(real.basis)
        self.blendshapes = self.head.of(model.blendshapes)
        self.real_shape = self.head.of(real.shape)
        self.bumps, self.bump_sizes = self._bumps(rng)
        self.brows = np.array(
            [self.ridge(EYEBROW, (0, up), width) for up in (-5, 0, 5) for width in (4, 8)]
        )
        self.folds = np.array([self._fold(out) for out in (-2, 2, 6)])
        self._is_upper = np.array([name.startswith(("brow", "eye")) for name in self.names])
        stems, self._stems = np.unique([n.split("_")[0] for n in self.names], return_inverse=True)
        self._anatomy = np.array([ANATOMY[stem] for stem in stems])
        self._styles = np.ascontiguousarray(np.vstack(self._restyled()).transpose(2, 0, 1))

    def batch(
        self, labels: list[str], family: Family, rng: np.random.Generator
    ) -> tuple[list[FaceMesh], np.ndarray]:
        """One new person for each label, and the blendshape weights of their expressions.

        The label `none` gets action units that make no expression.
        """
        count = len(labels)
        motion = np.array([self._motion(label, rng, family.is_marked) for label in labels])
        motion *= rng.lognormal(0, 0.15, (count, len(self._anatomy)))[:, self._stems]
        held_back = np.isin(labels, BROAD) * rng.uniform(0.5, 1, count) * family.restraint
        motion *= 1 - held_back[:, None] * ~self._is_upper
        sampled, nearest = np.zeros((count, len(self.basis))), np.zeros_like(motion)
        for row, label in enumerate(labels):
            if label in CLASSES and rng.random() < family.sampled_share:
                sampled[row], nearest[row] = self.real.draw(label, rng)
                # GNM's lowered lip corners come without sad brows.
                motion[row] *= self._is_upper if label == "sadness" else rng.uniform(0, 0.25)
        # Other faces move the same muscles by other amounts, and bunch their skin in other places.
        moved = self._moved(motion, family, rng) + _mix(sampled, self.basis)
        if family.ruggedness:  # or the network takes any sharp brow or narrow eye for a frown
            moved += self._moved(family.ruggedness * self._draw_anatomy(count, rng), PLAIN, rng)
        reach = np.sqrt(np.einsum("hnk,hnk->hn", moved, moved))[..., None]
        reach += family.ruggedness * np.float32(rng.uniform(0, 3, (count, 1, 1)))
        heads = self._people(count, family, rng) + moved * (1 + 0.13 * self._bulges(count, rng))
        heads += 0.35 * np.minimum(reach, 6) * self._bulges(count, rng, FINE_BULGES) * SIDEWAYS
        heads[..., 2] += family.lines * self._relief(motion + nearest, rng)
        return [self._as_scanned(head, rng) for head in heads], motion + nearest

    def _people(self, count: int, family: Family, rng: np.random.Generator) -> np.ndarray:
        """Resting heads."""
        identity = rng.normal(size=(count, len(self.identity))) * rng.uniform(0.5, 1.15, (count, 1))
        anatomy = family.features * self._draw_anatomy(count, rng)
        heads = self.centred + _mix(identity, self.identity)
        heads += _mix(anatomy, self.blendshapes)
        heads += _mix(rng.uniform(-1, 1.1, (count, 1)).clip(0), self.real_shape[None])
        heads += self._bulges(count, rng) * rng.uniform(0.3, 0.9, (count, 1, 1)).astype("f4")
        if family.flattening:  # in depth alone, so that lips and lids still meet
            flat = self.head.smoothed(heads[..., 2].T.copy(), family.flattening).T
            heads[..., 2] += np.float32(rng.uniform(0, 1, (count, 1))) * (flat - heads[..., 2])
        return heads

    def _draw_anatomy(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Blendshape weights that are part of each person's face, alike on both sides."""
        return rng.normal(0, self._anatomy, (count, len(self._anatomy)))[:, self._stems]

    def _restyled(self) -> list[np.ndarray]:
        """The blendshapes in each of a family's `styles`.

        Hand-made rigs move the skin only near the muscle, or slide it with no bulge or fold.
        """
        own = self.blendshapes
        reach = np.linalg.norm(own, axis=2, keepdims=True)
        peaks = reach[:, self.is_skin].max(axis=1, keepdims=True) + 1e-6
        local = own * (1.25 * reach / peaks).clip(max=1) ** 1.3
        sliding = np.array([self.head.smoothed(shape, 40) for shape in (own + local) * 0.6])
        is_rigid = np.array([name.startswith(RIGID) for name in self.names])[:, None, None]
        others = (np.where(is_rigid, own, shapes) for shapes in (local, sliding))
        return [own, self.head.of(self.real.blendshapes), *others]

    def _moved(self, motion: np.ndarray, family: Family, rng: np.random.Generator) -> np.ndarray:
        """Each head's movement on a rig of its own, which mixes the styles shape by shape."""
        count, n_stems = len(motion), len(self._anatomy)
        leanings = rng.dirichlet(family.styles, count)
        shares = rng.gamma(2.5 * leanings[..., None] + 0.03, size=(*leanings.shape, n_stems)) + 1e-9
        shares /= shares.sum(axis=1, keepdims=True)
        shares *= rng.uniform(family.least_gain, 1, (count, 1, n_stems))
        gains = rng.lognormal(0, AXIS_SPREADS, (n_stems, 1, count, 3)).T
        weights = (gains * shares)[..., self._stems] * motion[:, None]
        moved = np.float32(weights.reshape(3, count, -1)) @ self._styles
        return np.ascontiguousarray(moved.transpose(1, 2, 0))

    def _motion(self, label: str, rng: np.random.Generator, marked: bool) -> list[float]:
        strength = rng.uniform(0.6, 1.15)
        drawn = draw_units(rng) if label == "none" else draw_expression(label, rng)
        weights = draw_habits(rng) | {name: strength * weight for name, weight in drawn.items()}
        if label == "neutral" and rng.random() < TALKING_SHARE:
            weights |= draw_speech(rng)
        if marked and label in MARKED_STYLES:
            style = MARKED_STYLES[label][rng.integers(len(MARKED_STYLES[label]))]
            for stem, span in style.items():
                weights |= dict.fromkeys([stem, f"{stem}_L", f"{stem}_R"], rng.uniform(*span))
        return [weights.get(name, 0.0) for name in self.names]

    def _relief(self, motion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What the model lacks: eyebrow hair, heavy brows, and laugh lines that deepen in use."""
        count, names = len(motion), self.names
        brows = rng.dirichlet([0.3] * len(self.brows), count) * rng.exponential(1.2, (count, 1))
        pull = motion[:, [names.index(f"{name}_L") for name in ("mouthSmile", "mouthUpperUp")]]
        depth = rng.exponential(0.6, count) + rng.exponential(1.3, count) * pull.max(axis=1)
        folds = rng.dirichlet([0.3] * len(self.folds), count) * depth[:, None]
        return _mix(brows.clip(0, 4), self.brows) + _mix(folds.clip(0, 5), self.folds)

    def ridge(
        self, path: list[tuple[int, int]], shift: tuple[int, int], width: float
    ) -> np.ndarray:
        """1 along a path on each side of the face, falling off over `width` mm."""
        line = np.concatenate([np.linspace(a, b, 20) for a, b in pairwise(path)]) + shift
        x, y, z = self.centred.T
        distances = KDTree(line).query(np.column_stack([abs(x), y]))[0]
        return (np.exp(-0.5 * (distances / width) ** 2) * (z > -30) * self.is_skin).astype(
            np.float32
        )

    def _fold(self, out: int) -> np.ndarray:
        return 0.7 * self.ridge(LAUGH_LINE, (out + 7, 3), 5) - self.ridge(LAUGH_LINE, (out, 0), 2.5)

    def _bumps(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = self.centred.T
        front = self.centred[self.is_skin & (z > -40) & (y > -110) & (y < 45) & (x >= 0)]
        folded = self.centred * np.where(self.centred[:, :1] < 0, [-1, 1, 1], 1)
        bumps, sizes = [], []
        for reach, size, count in BULGES:
            for centre in _scattered(front, count, rng):
                bumps.append(np.exp(-0.5 * np.sum((folded - centre) ** 2, axis=1) / reach**2))
                sizes.append(size)
        return np.array(bumps, np.float32), np.array(sizes, np.float32)

    def _bulges(self, count: int, rng: np.random.Generator, first: int = 0) -> np.ndarray:
        """Smooth, symmetric random displacements (count, n, 3) of about 2 mm."""
        weights = rng.standard_normal((count * 3, len(self.bumps)), np.float32) * self.bump_sizes
        fields = (weights[:, first:] @ self.bumps[first:]).reshape(count, 3, -1)
        fields[:, 0] *= np.tanh(self.centred[:, 0] / 15)
        return fields.transpose(0, 2, 1)

    def _as_scanned(self, head: np.ndarray, rng: np.random.Generator) -> FaceMesh:
        eyes = head[self.head.eye_corners].mean(axis=1)
        origin, axes = head_frame(eyes, HeadPose())
        head = self.head.smoothed(head, rng.choice(SMOOTHING_STEPS, p=[0.45, 0.25, 0.2, 0.1]))
        mouth = rng.choice(["whole", "hole", "bridged"], p=[0.45, 0.25, 0.3])
        parts = self.head.parts
        kept = (mouth == "whole") | ((parts != MOUTH) & (parts != TEETH))
        kept[parts == EYES] = rng.random() > 0.15
        if rng.random() < 0.3:  # cropped to the face
            reach = np.array([rng.uniform(58, 85), rng.uniform(78, 110), 200])
            kept &= (np.linalg.norm((self.centred - [0, -30, 0]) / reach, axis=1) < 1) & (
                self.centred[:, 2] > -75
            )
        triangles = self.head.triangles
        triangles = triangles[kept[triangles[:, 0]] & kept[triangles[:, 1]]]
        if mouth == "bridged":
            triangles = np.vstack([triangles, self.head.mouth_bridge])
        vertices = np.float32(head - origin) @ np.float32(axes)
        return FaceMesh(vertices, np.int32(triangles), (eyes - origin) @ axes)


def _mix(weights: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    return np.tensordot(weights.astype(np.float32), shapes, 1)


def _scattered(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points that are each the farthest from those before."""
    chosen, distances = [points[rng.integers(len(points))]], np.inf
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - chosen[-1], axis=1))
        chosen.append(points[np.argmax(distances)])
    return np.array(chosen)
