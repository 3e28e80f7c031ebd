"""Corrections to a table's tracks, which lie in a file beside it and never alter it."""

import json
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from askance.errors import InputError
from askance.io.outputs import replacing
from askance.study.readings import Readings

ACTIONS = ("join", "split", "name", "drop")
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Edit:
    """`join` gives a track to the person of the `other` track; `split` starts a new track at
    `frame`; `name` names the track's person; `drop` leaves the track out."""

    action: str
    recording: str
    track: int
    other: int | None = None
    frame: int | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        needed = {"join": self.other, "split": self.frame}.get(self.action, 0)
        is_named = self.action != "name" or isinstance(self.name, str)
        if self.action not in ACTIONS or not is_named or {type(self.track), type(needed)} != {int}:
            raise InputError("that is no correction")


def corrections_path(table: Path) -> Path:
    """Where a table's corrections lie."""
    return table.with_name(f"{table.name}.corrections.json")


def read_corrections(table: Path, readings: Readings) -> list[Edit]:
    """The edits in the order that they were made, once they are known to be of these tracks."""
    path = corrections_path(table)
    if not path.exists():
        return []
    try:
        saved = json.loads(path.read_text("utf-8-sig"))
        edits, digests = [Edit(**edit) for edit in saved["edits"]], dict(saved["tracks"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a file of corrections that askance wrote") from error
    if digests != _digests(readings, edits):
        raise InputError(
            f"the corrections in {path} were made for other tracks than {table} has now: put the "
            "earlier table back, or move the corrections away"
        )
    return edits


def write_corrections(table: Path, readings: Readings, edits: Sequence[Edit]) -> None:
    """Save the edits, with a digest of the tracks that they were made on."""
    listed = [{name: v for name, v in asdict(edit).items() if v is not None} for edit in edits]
    saved = {"askance_corrections": 1, "tracks": _digests(readings, edits), "edits": listed}
    with replacing(corrections_path(table)) as partial:
        partial.write_text(json.dumps(saved, indent=1) + "\n")


def corrected(readings: Readings, edits: Sequence[Edit]) -> Readings:
    """The readings with the edits made. `first_track` keeps each row's track from the table."""
    faces = readings.faces.assign(first_track=readings.faces["track"])
    if not edits:
        return replace(readings, faces=faces)
    tracks, people = faces["track"].to_numpy(copy=True), faces["person"].to_numpy(object, copy=True)
    kept = np.ones(len(faces), bool)
    for name in dict.fromkeys(edit.recording for edit in edits):
        own = _rows_of(faces, name)
        for edit in (edit for edit in edits if edit.recording == name):
            _apply(edit, faces["frame"].to_numpy()[own], tracks[own], people[own], kept[own])
    faces = faces.assign(track=tracks, person=pd.Categorical(people))
    return replace(readings, faces=faces[kept])


def _rows_of(faces: pd.DataFrame, recording: str) -> slice:
    rows = np.flatnonzero(faces["recording"] == recording)
    return slice(rows[0], rows[-1] + 1) if len(rows) else slice(0)


def _apply(
    edit: Edit, frames: np.ndarray, tracks: np.ndarray, people: np.ndarray, kept: np.ndarray
) -> None:
    """Change one recording's columns in place."""

    def rows_of(track: int | None) -> np.ndarray:
        if not (rows := kept & (tracks == track)).any():
            raise InputError(f"{edit.recording} has no track {track}")
        return rows

    def new_person() -> str:
        return str(max((int(name) for name in set(people) if name.isdecimal()), default=-1) + 1)

    rows = rows_of(edit.track)
    if edit.action == "drop":
        kept[rows] = False
    elif edit.action == "split":
        later = rows & (frames >= edit.frame)
        if not 0 < later.sum() < rows.sum():
            raise InputError("A track can be split only at a frame inside it.")
        tracks[later], people[later] = tracks.max() + 1, new_person()
    else:
        if edit.action == "join":
            other = rows_of(edit.other)
            people[other] = person = people[other][0] or new_person()
        else:
            person = _tidy(edit.name or "")
            rows = kept & (people == people[rows][0]) if people[rows][0] else rows
        if len(both := np.intersect1d(frames[rows], frames[kept & ~rows & (people == person)])):
            raise InputError(f"These cannot be one person: both are in frame {both[0]}.")
        people[rows] = person


def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= _LONGEST_NAME or any(
        unicodedata.category(c) in ("Cc", "Cs", "Cn") for c in name
    ):
        raise InputError(f"A name needs from 1 to {_LONGEST_NAME} printable characters.")
    return name


def _digests(readings: Readings, edits: Sequence[Edit]) -> dict[str, str]:
    """For each edited recording, a checksum of where its tracks begin and end."""
    digests = {}
    for name in dict.fromkeys(edit.recording for edit in edits):
        own = readings.faces.iloc[_rows_of(readings.faces, name)]
        spans = own.groupby("track")["frame"].agg(["min", "max"]).reset_index().to_numpy().tolist()
        digests[name] = f"{zlib.crc32(repr(spans).encode()):08x}"
    return digests
