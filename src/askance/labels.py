"""What askance names: the seven expressions, under all their names, and the action units."""

from collections.abc import Iterable

EXPRESSIONS = ("neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise")
UNIT_NUMBERS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 43)
UNIT_NAMES = (
    *("inner brow raiser", "outer brow raiser", "brow lowerer", "upper lid raiser", "cheek raiser"),
    *("lid tightener", "nose wrinkler", "upper lip raiser", "lip corner puller", "dimpler"),
    *("lip corner depressor", "chin raiser", "lip pucker", "lip stretcher", "lip pressor"),
    *("lips part", "jaw drop", "eyes closed"),
)
ACTION_UNITS = tuple(f"au{number:02d}" for number in UNIT_NUMBERS)
# What keeps a crop from being read, in the order of a network's output `defects`.
DEFECTS = ("no_face", "covered", "blurred", "stretched")

_OTHER_NAMES = {
    "neutral": ("ne", "neutrality"),
    "anger": ("an", "angry"),
    "disgust": ("di", "disgusted"),
    "fear": ("fe", "af", "afraid", "fearful"),
    "happiness": ("ha", "happy", "joy"),
    "sadness": ("sa", "sad"),
    "surprise": ("su", "surprised"),
}
_LABEL_OF = {name: label for label, names in _OTHER_NAMES.items() for name in (label, *names)}


def canonical_label(name: str) -> str:
    """Map `happy`, `Angry` or `SU` to its expression; keep any other class name as it is."""
    return _LABEL_OF.get(name.strip().casefold(), name.strip())


def column_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Class names as the table has them: the seven expressions in their order, then others."""
    labels = list(labels)
    return tuple(sorted(labels, key=[*EXPRESSIONS, *labels].index))
