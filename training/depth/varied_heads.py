"""Heads that vary more than ICT-FaceKit does, in the ways that real scans and other rigs do."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from gnm import CLASSES, SKIN_END, SOCKETS_END, CarriedMovements
from scipy import sparse
from scipy.spatial import KDTree

from askance.datasets.action_units import draw_expression, draw_habits, draw_speech, draw_units
from askance.datasets.face_model import FaceModel
from askance.geometry.face_cloud import head_frame
from askance.geometry.pose import HeadPose
from askance.geometry.views import FaceMesh

# ICT-FaceKit's vertex ranges.
MOUTH_END, TEETH_END = 13_294, 21_451
# Triangles from lip to lip: scanners and plain rigs close an open mouth this way.
INNER_LIPS = np.array([5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966])
MOUTH_BRIDGE = INNER_LIPS[[[0, 1, 7], [1, 6, 7], [1, 2, 6], [2, 3, 6], [3, 5, 6], [3, 4, 5]]]
SMOOTHING_STEPS = (0, 3, 12, 35)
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
# Shares of the faces that GNM's sampler moves, of the others in GNM's style, and of talking ones.
SAMPLED_SHARE, REAL_STYLE_SHARE, TALKING_SHARE = 0.35, 0.45, 0.25
EYEBROW = [(10, 12), (22, 17), (38, 20), (54, 13)]  # x and y in mm
LAUGH_LINE = [(21, -27), (30, -43), (37, -60), (37, -78)]


class VariedHeads:
    """Draws heads in batches: one matrix product then serves a whole batch."""

    def __init__(self, model: FaceModel, real: CarriedMovements, rng: np.random.Generator) -> None:
        self.model, self.real = model, real
        self.centred = model.mean - model.eyes(model.mean).mean(axis=0)
        self.bumps, self.bump_sizes = self._bumps(rng)
        self.brows = np.array(
            [self._ridge(EYEBROW, (0, up), width) for up in (-5, 0, 5) for width in (4, 8)]
        )
        self.folds = np.array([self._fold(out) for out in (-2, 2, 6)])
        self._is_upper = np.array([name.startswith(("brow", "eye")) for name in model.names])
        self.smoother = self._smoother()

    def batch(
        self, labels: list[str], rng: np.random.Generator, marked: bool = False
    ) -> tuple[list[FaceMesh], np.ndarray]:
        """One new person for each label, and the blendshape weights of their expressions.

        The label `none` gets action units that make no expression. `marked` people have
        stronger features and deeper lines, and some less usual styles.
        """
        count, model = len(labels), self.model
        identity = rng.normal(size=(count, len(model.identity))) * rng.uniform(
            0.6, 1.15, (count, 1)
        )
        anatomy = np.array(
            [self._by_stem(lambda stem: rng.normal(0, ANATOMY[stem])) for _ in labels]
        )
        motion = np.array([self._motion(label, rng, marked) for label in labels])
        real_style = (rng.random((count, 1)) < REAL_STYLE_SHARE) * rng.uniform(0.5, 1, (count, 1))
        sampled, nearest = np.zeros((count, len(self.real.basis))), np.zeros_like(motion)
        for row, label in enumerate(labels):
            if label in CLASSES and rng.random() < SAMPLED_SHARE:
                sampled[row], nearest[row] = self.real.draw(label, rng)
                # GNM's lowered lip corners come without sad brows.
                motion[row] *= self._is_upper if label == "sadness" else rng.uniform(0, 0.25)
        anatomy *= 1 + 0.3 * marked
        heads = model.mean + _mix(identity, model.identity) + _mix(anatomy, model.blendshapes)
        heads += _mix(rng.uniform(-1, 1.1, (count, 1)).clip(0), self.real.shape[None])
        heads += self._bulges(count, rng) * rng.uniform(0.3, 0.9, (count, 1, 1)).astype("f4")
        # Other faces move the same muscles by other amounts, and bunch their skin in other places.
        moved = _mix(motion * (1 - real_style), model.blendshapes) + _mix(sampled, self.real.basis)
        moved += _mix(motion * real_style, self.real.blendshapes)
        motion = motion + nearest
        reach = np.sqrt(np.einsum("hnk,hnk->hn", moved, moved))[..., None]
        heads += moved * (1 + 0.13 * self._bulges(count, rng))
        heads += 0.35 * np.minimum(reach, 6) * self._bulges(count, rng, FINE_BULGES) * SIDEWAYS
        heads[..., 2] += self._relief(motion, rng) * (1 + 0.7 * marked)
        return [self._as_scanned(head, rng) for head in heads], motion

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
        gains = self._by_stem(lambda stem: rng.lognormal(0, 0.22))  # rigs differ, shape by shape
        return [
            weights.get(name, 0) * gain for name, gain in zip(self.model.names, gains, strict=True)
        ]

    def _by_stem(self, draw: Callable[[str], float]) -> list[float]:
        """A number for each blendshape, alike on both sides of the face."""
        stems = [name.split("_")[0] for name in self.model.names]
        drawn = {stem: draw(stem) for stem in sorted(set(stems))}
        return [drawn[stem] for stem in stems]

    def _relief(self, motion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What the model lacks: eyebrow hair, heavy brows, and laugh lines that deepen in use."""
        count, names = len(motion), self.model.names
        brows = rng.dirichlet([0.3] * len(self.brows), count) * rng.exponential(1.2, (count, 1))
        pull = motion[:, [names.index(f"{name}_L") for name in ("mouthSmile", "mouthUpperUp")]]
        depth = rng.exponential(0.6, count) + rng.exponential(1.3, count) * pull.max(axis=1)
        folds = rng.dirichlet([0.3] * len(self.folds), count) * depth[:, None]
        return _mix(brows.clip(0, 4), self.brows) + _mix(folds.clip(0, 5), self.folds)

    def _ridge(
        self, path: list[tuple[int, int]], shift: tuple[int, int], width: float
    ) -> np.ndarray:
        """1 along a path on each side of the face, falling off over `width` mm."""
        line = np.concatenate([np.linspace(a, b, 20) for a, b in pairwise(path)]) + shift
        x, y, z = self.centred.T
        distances = KDTree(line).query(np.column_stack([abs(x), y]))[0]
        return (
            np.exp(-0.5 * (distances / width) ** 2) * (z > -30) * (np.arange(len(x)) < SKIN_END)
        ).astype(np.float32)

    def _fold(self, out: int) -> np.ndarray:
        return 0.7 * self._ridge(LAUGH_LINE, (out + 7, 3), 5) - self._ridge(
            LAUGH_LINE, (out, 0), 2.5
        )

    def _bumps(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = self.centred[:SKIN_END].T
        front = self.centred[:SKIN_END][(z > -40) & (y > -110) & (y < 45) & (x >= 0)]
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

    def _smoother(self) -> sparse.csr_array:
        edges = self.model.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        links = sparse.coo_array((np.ones(len(edges), np.float32), tuple(edges.T))).tocsr()
        links = (links + links.T)[:SOCKETS_END, :SOCKETS_END]
        return sparse.diags_array(1 / links.sum(axis=1)) @ links

    def _as_scanned(self, head: np.ndarray, rng: np.random.Generator) -> FaceMesh:
        origin, axes = head_frame(self.model.eyes(head), HeadPose())
        eyes = (self.model.eyes(head) - origin) @ axes
        for _ in range(rng.choice(SMOOTHING_STEPS, p=[0.45, 0.25, 0.2, 0.1])):
            head[:SOCKETS_END] = self.smoother @ head[:SOCKETS_END]
        kept = np.ones(len(head), bool)
        mouth = rng.choice(["whole", "hole", "bridged"], p=[0.45, 0.25, 0.3])
        kept[SKIN_END:MOUTH_END] = kept[SOCKETS_END:TEETH_END] = mouth == "whole"
        kept[TEETH_END:] = rng.random() > 0.15
        if rng.random() < 0.3:  # cropped to the face
            reach = np.array([rng.uniform(58, 85), rng.uniform(78, 110), 200])
            kept &= (np.linalg.norm((self.centred - [0, -30, 0]) / reach, axis=1) < 1) & (
                self.centred[:, 2] > -75
            )
        triangles = self.model.triangles
        triangles = triangles[kept[triangles[:, 0]] & kept[triangles[:, 1]]]
        if mouth == "bridged":
            triangles = np.vstack([triangles, MOUTH_BRIDGE])
        vertices = (head - origin) @ axes.astype(np.float32)
        return FaceMesh(vertices, triangles.astype(np.int32), eyes)


def _mix(weights: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    return np.tensordot(weights.astype(np.float32), shapes, 1)


def _scattered(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points that are each the farthest from those before."""
    chosen, distances = [points[rng.integers(len(points))]], np.inf
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - chosen[-1], axis=1))
        chosen.append(points[np.argmax(distances)])
    return np.array(chosen)
