"""Each person's colour, which is the same in pictures, videos, timelines and the page."""

PERSON_COLOURS = (
    *("#ffc53d", "#4cc2ff", "#ff8ac2", "#5fd68b", "#ff9152"),
    *("#b9a0ff", "#4fdcd0", "#d9e35a", "#ff7a7a", "#d7b38c"),
)
UNASSIGNED = "?"


def person_colour(person: int | None) -> str:
    """A light colour on which black text can be read; white for a track that is nobody's."""
    return "#ffffff" if person is None else PERSON_COLOURS[person % len(PERSON_COLOURS)]
