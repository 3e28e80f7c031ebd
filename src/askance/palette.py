"""The colours of people and of expressions, the same in pictures, videos and on the page."""

from collections.abc import Sequence
from itertools import cycle

from askance.labels import EXPRESSIONS

PERSON_COLOURS = (
    *("#ffc53d", "#4cc2ff", "#ff8ac2", "#5fd68b", "#ff9152"),
    *("#b9a0ff", "#4fdcd0", "#d9e35a", "#ff7a7a", "#d7b38c"),
)
UNASSIGNED = "?"
_CLASS_COLOURS = ("#8b95a1", "#e5484d", "#46a758", "#9d6fe0", "#e8a500", "#3e8ef0", "#12b5b0")
_OTHER_COLOURS = ("#d6409f", "#a18072", "#f76b15", "#6e56cf", "#8db654")


def person_colour(person: int | None) -> str:
    """A light colour on which black text can be read; white for a track that is nobody's."""
    return "#ffffff" if person is None else PERSON_COLOURS[person % len(PERSON_COLOURS)]


def expression_colours(labels: Sequence[str]) -> list[str]:
    """A colour for each class, which shows on light and on dark."""
    own = dict(zip(EXPRESSIONS, _CLASS_COLOURS, strict=True))
    spare = cycle([*_OTHER_COLOURS, *(own[name] for name in own if name not in labels)])
    return [own.get(label) or next(spare) for label in labels]
