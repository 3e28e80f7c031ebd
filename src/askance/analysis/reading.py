"""The table: its columns, and the rows that a frame's result gives."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Literal

import numpy as np

from askance.faces.face import Face, Result
from askance.labels import ACTION_UNITS

Row = dict[str, Any]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Reading:
    """One face in one frame, or why there is none. What does not apply is None.

    A model with other classes, or a manifest with columns of its own, gives a subclass that has
    those fields.
    """

    source: str
    frame: int | None
    time_s: float | None
    track: int | None
    model: str | None
    status: Literal["ok", "no_face", "error"]
    message: str | None
    expression: str | None
    confidence: float | None
    p_neutral: float | None
    p_anger: float | None
    p_disgust: float | None
    p_fear: float | None
    p_happiness: float | None
    p_sadness: float | None
    p_surprise: float | None
    reliable: bool | None
    yaw_deg: float | None
    pitch_deg: float | None
    roll_deg: float | None
    nod_deg: float | None
    head_x: float | None
    head_y: float | None
    head_z: float | None
    visible: float | None
    box_x: float | None
    box_y: float | None
    box_w: float | None
    box_h: float | None
    person: int | None
    au01: float | None
    au02: float | None
    au04: float | None
    au05: float | None
    au06: float | None
    au07: float | None
    au09: float | None
    au10: float | None
    au12: float | None
    au14: float | None
    au15: float | None
    au17: float | None
    au18: float | None
    au20: float | None
    au24: float | None
    au25: float | None
    au26: float | None
    au43: float | None

    # These methods are written out because a column's name need not be a Python identifier.
    def __init__(self, **columns: Any) -> None:
        vars(self).update({name: columns.pop(name, None) for name in self.__dataclass_fields__})
        if columns:
            raise TypeError(f"a Reading has no column {', '.join(columns)}")

    def __repr__(self) -> str:
        filled = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"Reading({', '.join(filled)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reading) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return as_reading, (vars(self),)

    @property
    def probabilities(self) -> dict[str, Any]:
        """The `p_<label>` columns, by label."""
        return {name[2:]: value for name, value in vars(self).items() if name.startswith("p_")}


_USUAL = tuple(field.name for field in fields(Reading))


@cache
def table_columns(labels: Sequence[str]) -> tuple[str, ...]:
    """The columns for a model with these classes."""
    before, after = _USUAL[: _USUAL.index("p_neutral")], _USUAL[_USUAL.index("reliable") :]
    return (*before, *(f"p_{label}" for label in labels), *after)


def carried(name: str) -> str:
    """What a manifest's column is called in the table, where its name may be taken."""
    return (
        f"manifest_{name}" if hasattr(Reading, name) or name in _USUAL or name[:2] == "p_" else name
    )


def rows_of(result: Result, labels: Sequence[str]) -> Iterator[Row]:
    """A row for each face, or one that says why there is none."""
    frame = result.frame
    blank: Row = dict.fromkeys(table_columns(labels))
    blank |= {"source": frame.source, "frame": frame.number, "time_s": frame.time_s}
    blank |= {"model": result.model, "status": result.status, "message": result.message}
    blank |= {carried(name): value or None for name, value in frame.columns.items()}
    if not result.faces:
        yield blank
    for face in result.faces:
        yield blank | _face_columns(face, labels)


def score_columns(labels: Sequence[str], scores: np.ndarray) -> Row:
    """The columns that follow from a score for each label."""
    shares = (scores / scores.sum()).tolist()
    columns: Row = {f"p_{label}": share for label, share in zip(labels, shares, strict=True)}
    return columns | {"expression": labels[int(scores.argmax())], "confidence": max(shares)}


def as_reading(row: Row) -> Reading:
    """A row as a frozen dataclass, which pandas takes as it is."""
    return _reading_type(tuple(row))(**row)


def _face_columns(face: Face, labels: Sequence[str]) -> Row:
    columns = {"track": face.track, "person": face.person, "reliable": not face.doubts}
    numbers: list[tuple[Iterable[str], Any]] = [
        (
            ("yaw_deg", "pitch_deg", "roll_deg", "nod_deg"),
            (*vars(face.pose).values(), face.pose.nod_deg),
        ),
        (("head_x", "head_y", "head_z"), face.head),
        (("box_x", "box_y", "box_w", "box_h"), face.box),
        (ACTION_UNITS, face.outputs.get("units")),
    ]
    return {
        **columns,
        **{
            n: float(v)
            for names, values in numbers
            if values is not None
            for n, v in zip(names, values, strict=True)
        },
        **score_columns(labels, face.outputs["scores"]),
        "visible": face.visible,
        "message": "; ".join(face.doubts + face.notes) or None,
    }


@cache
def _reading_type(columns: tuple[str, ...]) -> type[Reading]:
    if columns == _USUAL:
        return Reading
    frozen = dataclass(frozen=True, init=False, repr=False, eq=False)
    subclass: type[Reading] = frozen(type("Reading", (Reading,), {"__doc__": Reading.__doc__}))
    subclass.__dataclass_fields__ = {name: copy(fields(Reading)[0]) for name in columns}
    for name, field in subclass.__dataclass_fields__.items():
        field.name = name
    return subclass
