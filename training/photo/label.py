"""Step 3: say what the network should answer for each real face, into NAME_labels.npz.

FER+ and London have people's labels for expression. All else here is model-labelled: the
expressions of FairFace and Pointing'04 by the released network, and action units by MediaPipe.
FairFace's doubtful faces were also shown to a vision-language model (see review.py).
"""

import argparse
from pathlib import Path

import numpy as np
from review import with_reviews
from scipy.special import softmax

from askance.datasets.action_units import NEEDED_BLENDSHAPES, draw_expression, unit_matrix
from askance.labels import EXPRESSIONS, UNIT_NUMBERS
from askance.runtime import inference_session

NEUTRAL, HAPPINESS = (EXPRESSIONS.index(name) for name in ("neutral", "happiness"))
SELDOM = 0.03  # everyday faces are nearly all at rest, talking or smiling
# Action unit: MediaPipe's blendshapes, whose geometric mean measures it, and how far to trust that.
# It is all but blind to raised cheeks and a wrinkled nose, so their neighbours stand in.
MEASURES = {
    1: (["brow_inner_up"], 0.6),
    2: (["brow_outer_up"], 0.7),
    4: (["brow_down"], 0.55),
    5: (["eye_wide"], 0.55),
    6: (["eye_squint", "mouth_smile"], 0.6),
    7: (["eye_squint"], 0.55),
    9: (["mouth_upper_up", "brow_down"], 0.25),
    10: (["mouth_upper_up"], 0.55),
    12: (["mouth_smile"], 0.85),
    14: (["mouth_dimple"], 0.6),
    15: (["mouth_frown"], 0.4),
    17: (["mouth_shrug_lower"], 0.55),
    18: (["mouth_pucker"], 0.8),
    20: (["mouth_stretch"], 0.45),
    24: (["mouth_press"], 0.45),
    25: (["lip_gap"], 1.0),
    26: (["jaw_open"], 0.85),
    43: (["eye_blink"], 1.0),
}
INNER_LIPS = (np.r_[61:64], np.r_[65:68])  # landmarks of the upper lip, and of the lower
LIPS_PRESSED, LIPS_APART = UNIT_NUMBERS.index(24), UNIT_NUMBERS.index(25)
IS_FREE = np.isin(UNIT_NUMBERS, (18, 25, 26, 43))  # a resting face may talk and blink


def soft_targets(faces: dict[str, np.ndarray]) -> np.ndarray:
    """Sharpened votes. FER2013's own label counts as one more, and as three for scarce disgust."""
    meant = faces["meant"][:, None] == np.array(EXPRESSIONS)
    votes = (faces["votes"] + meant * np.where(faces["meant"] == "disgust", 3, 1)[:, None]) ** 1.7
    return votes / votes.sum(axis=1, keepdims=True)


def evening_weights(targets: np.ndarray, power: float) -> np.ndarray:
    """Chances of drawing each face, raised for scarce classes; a power of 1 evens them out."""
    weights = targets @ (targets.mean(axis=0) + 1e-9) ** -power
    return weights / weights.sum()


def released_logits(released: Path, crops: np.ndarray) -> np.ndarray:
    """The released network's logits, in the order of `EXPRESSIONS`."""
    session = inference_session(released.read_bytes())
    parts = np.array_split(crops, len(crops) // 16)
    logits = np.vstack([session.run(["logits"], {"crops": part})[0] for part in parts])
    return logits[:, np.argsort(np.argsort(EXPRESSIONS))]


def everyday_targets(released: Path, crops: np.ndarray) -> np.ndarray:
    """The released network's scores, weighed by how seldom people show the other five classes."""
    odds = softmax(released_logits(released, crops), axis=1)
    odds = (odds * np.where(np.isin(range(7), (NEUTRAL, HAPPINESS)), 1, SELDOM)) ** 1.7
    return odds / odds.sum(axis=1, keepdims=True)


def measures(measured: dict[str, np.ndarray]) -> np.ndarray:
    """A number for each action unit, on a scale of its own."""
    marks = measured["landmarks"][..., :2]
    upper, lower = (marks[:, points].mean(axis=1) for points in INNER_LIPS)
    nose = np.linalg.norm(marks[:, 27] - marks[:, 33], axis=1)
    columns = np.column_stack([measured["blendshapes"], (np.hypot(*(upper - lower).T) / nose) ** 2])
    names = np.append(measured["names"], "lip_gap")

    def score(stem: str) -> np.ndarray:
        return columns[:, np.char.startswith(names, stem)].mean(axis=1)

    stems = (stems for stems, _ in MEASURES.values())
    return np.column_stack([np.prod([*map(score, s)], axis=0) ** (0.5 / len(s)) for s in stems])


def usual_units() -> np.ndarray:
    """The mean strength (classes, units) with which people make each expression."""
    rng, names = np.random.default_rng(0), sorted(NEEDED_BLENDSHAPES)
    tries = [[draw_expression(label, rng) for _ in range(500)] for label in EXPRESSIONS]
    weights = np.array([[[drawn.get(n, 0) for n in names] for drawn in own] for own in tries])
    return (weights @ unit_matrix(names)).clip(0, 1).mean(axis=1)


class UnitLabeller:
    """Joins MediaPipe's measure of a face to what its expression usually takes.

    A measure is 0 up to where most resting faces lie, and 1 where the strongest faces do.
    """

    def __init__(self, measured: np.ndarray, targets: np.ndarray) -> None:
        self.usual = usual_units()
        usual, rare = np.nanquantile(measured[targets[:, NEUTRAL] > 0.8], (0.82, 0.95), axis=0)
        self.rest = np.where(np.equal(UNIT_NUMBERS, 18), rare, usual)  # full lips score as puckered
        self.full = np.nanquantile(measured, 0.99, axis=0)
        self.rest[-1], self.full[-1] = np.sqrt([0.35, 0.7])  # lowered eyes score as half shut
        self.full[LIPS_APART] = 0.25  # of the nose's length

    def __call__(self, measured: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Strengths from 0 to 1; NaN for what an unmeasured face may or may not do."""
        seen = ((measured - self.rest) / (self.full - self.rest)).clip(0, 1)
        seen *= np.where(IS_FREE, 1, 1 - 0.6 * targets[:, [NEUTRAL]])
        usual, trust = targets @ self.usual, np.array([trust for _, trust in MEASURES.values()])
        joined = (1.15 * (trust * seen + (1 - trust) * usual)).clip(0, 1)
        joined[:, LIPS_PRESSED] *= 1 - joined[:, LIPS_APART]
        return np.where(np.isnan(joined) & ~IS_FREE, usual, joined).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("released", type=Path, help="photo.onnx of askance 0.2.0")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    names = ("faces", "london", "fairface", "pointing")
    sets = {name: np.load(args.work / f"{name}.npz") for name in names}
    targets = {name: soft_targets(sets[name]) for name in names[:2]}
    targets |= {name: everyday_targets(args.released, sets[name]["crops"]) for name in names[2:]}
    # Pointing'04's people were at rest, unless they plainly smile.
    at_rest = targets["pointing"][:, HAPPINESS] < 0.995
    targets["pointing"][at_rest] = np.eye(len(EXPRESSIONS))[NEUTRAL]

    measured = {name: np.full((len(targets[name]), len(MEASURES)), np.nan) for name in names}
    for name in names[:3]:
        found = measures(dict(np.load(args.work / f"{name}_measured.npz")))
        measured[name][: len(found)] = found
    # A London person's turned photos show the expression of their frontal one.
    london = {name: sets["london"][name] for name in ("subject", "meant", "yaw_deg")}
    for front in np.flatnonzero(london["yaw_deg"] == 0):
        same = np.all([london[n] == london[n][front] for n in ("subject", "meant")], axis=0)
        measured["london"][same] = measured["london"][front]

    is_train = sets["faces"]["split"] == "train"
    labeller = UnitLabeller(measured["faces"][is_train], targets["faces"][is_train])
    for name in names:
        labels = {"targets": np.float32(targets[name])}
        if name == "fairface":
            labels = with_reviews(sets[name]["name"], labels["targets"])
        units = labeller(measured[name], labels["targets"])
        if name == "pointing":
            units[at_rest] = 0
        np.savez(args.work / f"{name}_labels.npz", **labels, units=units)


if __name__ == "__main__":
    main()
