"""The many ways in which people make each expression, as ICT-FaceKit blendshape weights.

The core units follow the Facial Action Coding System's prototypes. The styles around them are our
own: real resting faces are not blank, smiles may show teeth, and disgust and fear part the lips.
"""

from collections.abc import Sequence

import numpy as np

from askance.labels import UNIT_NUMBERS

# Action unit: {blendshape, without its side: weight at full strength}.
_BLENDSHAPES: dict[int, dict[str, float]] = {
    1: {"browInnerUp": 1.0},
    2: {"browOuterUp": 0.9},
    4: {"browDown": 1.0},
    5: {"eyeWide": 1.0},
    6: {"cheekSquint": 0.6, "cheekRaiser": 0.6},
    7: {"eyeSquint": 1.0},
    9: {"noseSneer": 0.9},
    10: {"mouthUpperUp": 0.9},
    11: {"mouthShrugUpper": 0.6},
    12: {"mouthSmile": 1.0},
    14: {"mouthDimple": 0.8},
    15: {"mouthFrown": 1.1},
    16: {"mouthLowerDown": 1.0},
    17: {"mouthShrugLower": 0.8},
    18: {"mouthPucker": 0.6},
    20: {"mouthStretch": 1.0},
    22: {"mouthFunnel": 0.7},
    24: {"mouthPress": 1.0},
    26: {"jawOpen": 0.7},
    28: {"mouthRollLower": 0.5, "mouthRollUpper": 0.5},
    29: {"jawForward": 0.5},
    43: {"eyeBlink": 1.0},
}
# Action unit: (share of people who use it, least strength, most strength).
_Units = dict[int, tuple[float, float, float]]
_UPPER_FACE: dict[str, _Units] = {
    "neutral": {},
    "anger": {4: (1, 0.6, 1.3), 7: (0.7, 0.3, 1), 5: (0.3, 0.3, 0.9), 9: (0.35, 0.1, 0.35)},
    "disgust": {9: (0.92, 0.45, 1.2), 4: (0.7, 0.3, 1), 7: (0.7, 0.3, 1), 6: (0.5, 0.2, 0.8)},
    "fear": {1: (0.92, 0.4, 1.2), 2: (0.6, 0.2, 0.8), 4: (0.6, 0.2, 0.8), 5: (0.8, 0.4, 1.2)},
    "happiness": {6: (0.7, 0.2, 1), 7: (0.4, 0.2, 0.7), 2: (0.15, 0.1, 0.5)},
    "sadness": {1: (0.75, 0.3, 1.1), 4: (0.75, 0.3, 0.9), 7: (0.3, 0.2, 0.6), 43: (0.4, 0.1, 0.4)},
    "surprise": {1: (0.95, 0.5, 1.2), 2: (0.95, 0.5, 1.2), 5: (0.8, 0.4, 1.2)},
}
# Expression: the styles of its lower face, each with its share.
_LOWER_FACE: dict[str, list[tuple[float, _Units]]] = {
    "neutral": [(1, {})],
    "anger": [
        (0.85, {24: (0.9, 0.5, 1.3), 17: (0.6, 0.2, 0.8), 28: (0.65, 0.3, 1), 18: (0.4, 0.2, 0.7),
                15: (0.25, 0.1, 0.4), 29: (0.2, 0.2, 0.7)}),
        (0.15, {10: (0.6, 0.1, 0.4), 16: (1, 0.7, 1.4), 26: (0.6, 0.1, 0.7), 22: (0.3, 0.2, 0.5),
                20: (0.4, 0.1, 0.5), 29: (0.5, 0.3, 0.9)}),
    ],
    "disgust": [
        (0.3, {10: (0.9, 0.4, 1), 17: (0.85, 0.4, 1.1), 15: (0.5, 0.2, 0.8), 11: (0.4, 0.3, 1)}),
        (0.7, {10: (1, 0.4, 1.2), 16: (0.6, 0.2, 1), 26: (0.55, 0.05, 0.35), 15: (0.5, 0.2, 0.8),
               20: (0.4, 0.1, 0.6), 17: (0.35, 0.2, 0.6)}),
    ],
    "fear": [
        (1, {20: (0.95, 0.35, 1.2), 16: (0.85, 0.3, 1.2), 26: (0.8, 0.08, 0.5),
             10: (0.35, 0.1, 0.4), 15: (0.35, 0.1, 0.6), 12: (0.2, 0.05, 0.25)}),
    ],
    "happiness": [
        (0.35, {12: (1, 0.45, 1.1), 14: (0.5, 0.1, 0.8), 24: (0.3, 0.1, 0.5)}),
        (0.65, {12: (1, 0.55, 1.2), 10: (0.8, 0.1, 0.7), 16: (0.9, 0.3, 1.2),
                26: (0.6, 0.05, 0.6), 20: (0.4, 0.1, 0.5)}),
    ],
    "sadness": [
        (1, {15: (0.97, 0.5, 1.3), 17: (0.8, 0.3, 1.1), 11: (0.3, 0.2, 0.8), 20: (0.25, 0.1, 0.4),
             18: (0.25, 0.1, 0.4), 24: (0.2, 0.1, 0.5), 6: (0.25, 0.1, 0.5)}),
    ],
    "surprise": [
        (0.75, {26: (1, 0.25, 1.1), 16: (0.4, 0.1, 0.6), 22: (0.3, 0.1, 0.5), 18: (0.3, 0.1, 0.5)}),
        (0.25, {26: (1, 0.25, 0.8), 18: (1, 0.5, 1.4), 22: (0.8, 0.3, 1)}),
    ],
}  # fmt: skip
# What any face may do besides.
_HABITS: _Units = dict.fromkeys(_BLENDSHAPES, (0.25, 0.0, 0.22)) | {
    12: (0.3, 0.0, 0.18),
    26: (0.2, 0.0, 0.08),
    43: (0.2, 0.2, 1.0),
}
# The shapes that a mouth passes through in speech, each with its share.
_SPEECH: list[tuple[float, _Units]] = [
    (0.35, {26: (1, 0.1, 0.4), 16: (0.7, 0.1, 0.5), 10: (0.3, 0.05, 0.25)}),
    (0.25, {26: (0.9, 0.05, 0.3), 18: (0.9, 0.3, 1.1), 22: (0.8, 0.2, 0.9)}),
    (0.2, {26: (0.8, 0.03, 0.2), 16: (1, 0.2, 0.6), 20: (0.6, 0.05, 0.3), 10: (0.5, 0.05, 0.25)}),
    (0.2, {28: (0.9, 0.3, 1.2), 24: (0.5, 0.1, 0.5), 26: (0.3, 0.03, 0.15)}),
]
# No blendshape parts the lips alone (unit 25); these do so in passing.
_LIPS_APART = {
    "jawOpen": 3.0,
    "mouthLowerDown": 0.9,
    "mouthUpperUp": 0.9,
    "mouthFunnel": 0.7,
    "mouthClose": -3.0,
}
NEEDED_BLENDSHAPES = frozenset(name for shapes in _BLENDSHAPES.values() for name in shapes)


def draw_expression(label: str, rng: np.random.Generator) -> dict[str, float]:
    """One person's way of making an expression at full strength; nothing for `neutral`."""
    shares, styles = zip(*_LOWER_FACE[label], strict=True)
    return _draw(_UPPER_FACE[label] | styles[rng.choice(len(styles), p=shares)], rng)


def draw_habits(rng: np.random.Generator) -> dict[str, float]:
    """The small movements of a resting face, and sometimes shut eyes."""
    return _draw(_HABITS, rng)


def draw_speech(rng: np.random.Generator) -> dict[str, float]:
    """A moment of speech."""
    shares, shapes = zip(*_SPEECH, strict=True)
    return _draw(shapes[rng.choice(len(shapes), p=shares)], rng)


def draw_units(rng: np.random.Generator) -> dict[str, float]:
    """One to three action units that need not belong together."""
    chosen = rng.choice(list(_BLENDSHAPES), rng.integers(1, 4), replace=False)
    return _draw(dict.fromkeys(chosen.tolist(), (1, 0.3, 1.1)), rng)


def unit_matrix(blendshapes: Sequence[str]) -> np.ndarray:
    """The matrix that takes weights of the named blendshapes to strengths of `ACTION_UNITS`."""
    stems = np.array([name.split("_")[0] for name in blendshapes])
    matrix = np.zeros((len(stems), len(UNIT_NUMBERS)))
    for column, unit in enumerate(UNIT_NUMBERS):
        shapes = _BLENDSHAPES.get(unit, {})
        factors = {name: 1 / (full * len(shapes)) for name, full in shapes.items()} or _LIPS_APART
        for name, factor in factors.items():
            matrix[stems == name, column] = factor / max(np.sum(stems == name), 1)
    return matrix


def _draw(units: _Units, rng: np.random.Generator) -> dict[str, float]:
    weights = {}
    for unit, (share, least, most) in units.items():
        if rng.random() < share:
            strength, lopsided = rng.uniform(least, most), rng.normal(0, 0.1) * (unit != 43)
            for name, weight in _BLENDSHAPES[unit].items():
                for side, factor in (("", 1), ("_L", 1 + lopsided), ("_R", 1 - lopsided)):
                    weights[name + side] = strength * weight * factor
    return weights
