"""Reading a table of `predict` back, also after a spreadsheet has saved it again."""

import csv
import re
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from askance.analysis.reading import Reading
from askance.errors import InputError
from askance.io.files import is_recording
from askance.io.guard import parsing
from askance.io.spreadsheets import NO_VALUE, NOT_UTF_8, column_name, find_header, number_in
from askance.io.tables import cell_text
from askance.labels import ACTION_UNITS

_OWN = [field.name for field in fields(Reading)]
_NAMES = {name: name for name in _OWN}
_TEXT = ("source", "model", "status", "message", "expression", "reliable", "person")
_REQUIRED = ("status", "source", "frame", "time_s", "track", "reliable")
_STATUSES = ("ok", "no_face", "error")
# As spreadsheets of several languages write it.
_TRUE = ("true", "1", "1.0", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
_FALSE = ("false", "0", "0.0", "no", "falsch", "faux", "falso", "onwaar")
_SAMPLED_LINES = 200


@dataclass(frozen=True, eq=False)
class Readings:
    """The faces of a table, sorted by `recording` and time. `extra` are a manifest's columns.

    A sequence of files is one recording, named by its folder. A `person` of "" is nobody.
    """

    faces: pd.DataFrame
    labels: list[str]
    extra: list[str]

    @property
    def units(self) -> list[str]:
        """The action units that the table has values for."""
        return [
            name for name in ACTION_UNITS if name in self.faces and self.faces[name].notna().any()
        ]


def read_readings(path: Path) -> Readings:
    """The table in a `.csv`, `.tsv` or `.jsonl` file. What is wrong with it is named by row."""
    try:
        with parsing(path, "a table of readings", streamed=True):
            try:
                table = (
                    _read_json_lines(path) if path.suffix.lower() == ".jsonl" else _read_csv(path)
                )
            except UnicodeDecodeError as error:
                raise InputError(NOT_UTF_8) from error
            return _checked(table)
    except InputError as error:
        raise InputError(f"cannot read the table {path}: {error}") from error


def _is_number(name: str) -> bool:
    return name.startswith("p_") or (name in _OWN and name not in _TEXT)


def _read_csv(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, _SAMPLED_LINES))
    n_above, delimiter, header = find_header(lines, _NAMES, _REQUIRED)
    rows = csv.reader(lines[n_above + 1 :], delimiter=delimiter)
    cells = [
        cell for row in rows for name, cell in zip(header, row, strict=False) if _is_number(name)
    ]
    table = pd.read_csv(
        path,
        sep=delimiter,
        skiprows=n_above + 1,
        header=None,
        names=[name or f" {number}" for number, name in enumerate(header)],
        index_col=False,
        dtype={name: "category" for name in header if name and not _is_number(name)},
        decimal="," if any(re.fullmatch(r"\s*-?\d+,\d+\s*", cell) for cell in cells) else ".",
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return table.set_axis(table.index + n_above + 2)[list(filter(None, header))]


def _read_json_lines(path: Path) -> pd.DataFrame:
    table = pd.read_json(path, lines=True, encoding="utf-8-sig", dtype=False, precise_float=True)
    if missing := [name for name in _REQUIRED if name not in table]:
        raise InputError(f"it needs a column '{missing[0]}'")
    return table.set_axis(table.index + 1)


def _checked(table: pd.DataFrame) -> Readings:
    labels = [name[2:] for name in table if name.startswith("p_")]
    if len(labels) < 2:
        raise InputError("it needs the p_ columns of the classes, which `askance predict` writes")
    for name in table:
        if not _is_number(name):
            table[name] = _as_text(table[name])
    status = table["status"] = _recoded(
        table["status"], lambda text: column_name(text, {s: s for s in (*_STATUSES, "status")})
    )
    is_other = ~status.isin([*_STATUSES, "status"]) & table["frame"].notna()
    _refuse(table, is_other, "status", "must be ok, no_face or error")
    faces = table[status == "ok"].copy() if (status != "ok").any() else table
    for name in filter(_is_number, faces):
        faces[name] = _as_numbers(faces[name], name)
    for name in ("frame", "track"):
        _refuse(faces, faces[name] % 1 != 0, name, "must be a whole number")
    for name in (f"p_{label}" for label in labels):
        _refuse(faces, ~faces[name].between(0, 1.001), name, "must lie between 0 and 1")
    reliable = _recoded(faces["reliable"], str.casefold)
    _refuse(faces, ~reliable.isin(_TRUE + _FALSE), "reliable", "must be true or false")
    _refuse(faces, faces["source"] == "", "source", "must name a file")
    tracks = faces["track"].astype(int)
    people = faces["person"] if "person" in faces else _as_text(tracks)
    faces = faces.assign(
        reliable=reliable.isin(_TRUE),
        frame=faces["frame"].astype(int),
        track=tracks,
        person=_recoded(people, lambda text: re.sub(r"^(\d+)[.,]0+$", r"\1", text)),
        recording=_recordings(faces),
    )
    order = np.lexsort((faces["track"], faces["frame"], faces["recording"].cat.codes))
    faces = faces if (np.diff(order) == 1).all() else faces.iloc[order]
    keys = np.column_stack([faces["recording"].cat.codes, faces["frame"], faces["track"]])
    repeats = np.r_[False, (keys[1:] == keys[:-1]).all(axis=1)][: len(faces)]
    _refuse(faces, repeats, "frame", "comes twice for one track of one source")
    extra = [
        name for name in table if name not in _OWN and not _is_number(name) and name != "recording"
    ]
    return Readings(faces, labels, extra)


def _refuse(table: pd.DataFrame, is_wrong: Any, name: str, rule: str) -> None:
    if np.any(is_wrong):
        line, value = next(iter(table[name][is_wrong].items()))
        raise InputError(f"row {line}: {name} {rule}; got '{'' if pd.isna(value) else value}'")


def _as_text(column: pd.Series) -> pd.Series:
    return _recoded(
        column.astype("category"), lambda cell: normalize("NFC", cell_text(cell.strip()))
    )


def _recoded(column: pd.Series, change: Any) -> pd.Series:
    """A column of categories with each changed once, however many rows have it. Empty is ""."""
    changed = [*(change(str(value)) for value in column.cat.categories), ""]
    codes, names = pd.factorize(np.array(changed, object))
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], names), column.index)


def _as_numbers(column: pd.Series, name: str) -> pd.Series:
    if column.dtype.kind in "fiu":
        return column
    numbers = {}
    for line, cell in column.dropna().drop_duplicates().items():
        try:
            text = "".join(str(cell).split())
            numbers[cell] = np.nan if text.casefold() in NO_VALUE else number_in({name: text}, name)
        except InputError as error:
            raise InputError(f"row {line}: {error}") from error
    return column.map(numbers).astype(float)


def _recordings(faces: pd.DataFrame) -> pd.Series:
    """Each row's source or, for a file that is one frame of a sequence, its folder."""
    by_source = faces.groupby("source", observed=True)
    spans, times = by_source["frame"].agg(["min", "max"]), by_source["time_s"].count()
    folders = {
        source: source[: -len(PureWindowsPath(source).name)].rstrip("/\\") or "."
        for source in spans.index
    }
    is_one_frame = spans["min"] == spans["max"]
    in_sequence = [
        s
        for s in spans.index[is_one_frame & ((times > 0) | (spans["min"] > 0))]
        if not is_recording(Path(s))
    ]
    sequences = {folders[source] for source in in_sequence}
    files = {
        s
        for s in spans.index[is_one_frame]
        if folders[s] in sequences and not is_recording(Path(s))
    }
    names = _recoded(faces["source"], lambda source: folders[source] if source in files else source)
    return names.cat.set_categories(names.unique().tolist())
