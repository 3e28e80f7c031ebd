"""A study's events, such as stimuli or questions: askance's own columns, or those of BIDS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from askance.datasets.problems import refuse_if_any
from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.spreadsheets import Row, check_decimal_marks, number_in, read_rows

_NUMBERS = ("onset_s", "offset_s", "duration_s")
_NAMES = {name: name for name in (*_NUMBERS, "event", "trial_type", "source")}
_NAMES |= {name.removesuffix("_s"): name for name in _NUMBERS}


@dataclass(frozen=True)
class Event:
    """A span of time in one recording or, with no `source`, in each."""

    name: str
    onset_s: float
    offset_s: float
    source: str = ""


def read_events(path: Path, recordings: Sequence[str]) -> dict[str, list[Event]]:
    """The events of each recording. A `source` may be its path, its file name or its stem."""
    try:
        with parsing(path, "a table of events"):
            rows = dict(read_rows(path, _NAMES, ["onset_s"]))
        check_decimal_marks(rows, _NUMBERS)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    events: dict[str, list[Event]] = {recording: [] for recording in recordings}
    by_name: dict[str, list[str]] = {"": list(recordings)}
    for recording in recordings:
        for name in _spellings(recording):
            by_name.setdefault(name, []).append(recording)
    problems = []
    for line, row in rows.items():
        try:
            event = _event(row)
            for recording in _named(event.source, by_name):
                events[recording].append(event)
        except InputError as error:
            problems.append(f"row {line}: {error}")
    refuse_if_any(path, problems if rows else ["it lists no events"])
    return events


def _event(row: Row) -> Event:
    onset_s, offset_s, duration_s = (number_in(row, name) for name in _NUMBERS)
    if onset_s is None or not {"offset_s", "duration_s"} & row.keys():
        raise InputError("it needs an onset, and an offset or a duration")
    offset_s = onset_s + (duration_s or 0) if offset_s is None else offset_s
    if offset_s < onset_s:
        raise InputError(f"it ends at {offset_s:g} s, before it begins at {onset_s:g} s")
    name = " ".join(normalize("NFC", row.get("event", row.get("trial_type", ""))).split())
    return Event(name, onset_s, offset_s, row.get("source", ""))


def _named(source: str, by_name: dict[str, list[str]]) -> list[str]:
    found = next((by_name[name] for name in (_spellings(source) or [""]) if name in by_name), [])
    if not found:
        raise InputError(f"no recording with a face in the table is named '{source}'")
    if source and len(found) > 1:
        raise InputError(f"'{source}' may be {found[0]} or {found[1]}: give more of its path")
    return found


def _spellings(source: str) -> list[str]:
    """Its whole path, then ever less of it, and last its stem."""
    path = PureWindowsPath(normalize("NFC", source).casefold())
    ends = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
    return list(dict.fromkeys([*ends, path.stem])) if source else []
