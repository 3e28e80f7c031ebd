"""Manifests: a CSV with a row for each face, as people and spreadsheets save it."""

import os
from pathlib import Path
from unicodedata import normalize

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.problems import refuse_if_any
from askance.errors import InputError
from askance.geometry.pose import HeadPose
from askance.io.guard import parsing
from askance.io.spreadsheets import Row, check_decimal_marks, number_in, read_rows
from askance.labels import canonical_label

MANIFEST_NAME = "manifest.csv"
EYE_COLUMNS = tuple(f"{side}_eye_{axis}" for side in ("right", "left") for axis in "xyz")
POSE_COLUMNS = ("yaw_deg", "pitch_deg", "roll_deg")
_NUMBER_COLUMNS = ("intensity", *POSE_COLUMNS, *EYE_COLUMNS)
_OWN_COLUMNS = ("path", "expression", "subject", "cropped", *_NUMBER_COLUMNS)
_TRUE, _FALSE = ("true", "yes", "1"), ("false", "no", "0", "")
_NAMES = {name: name for name in _OWN_COLUMNS} | {name[:-4]: name for name in POSE_COLUMNS}


def is_manifest(path: Path) -> bool:
    """Whether the path is a manifest, or a folder that holds one."""
    return (path / MANIFEST_NAME).is_file() or path.suffix.lower() in (".csv", ".tsv")


def load_manifest(path: Path) -> Dataset:
    """The labelled faces of a manifest, all of whose files must exist."""
    path = path / MANIFEST_NAME if path.is_dir() else path
    name = path.resolve().parent.name if path.name == MANIFEST_NAME else path.stem
    return Dataset(name, read_manifest(path, labelled=True))


def read_manifest(path: Path, *, labelled: bool) -> tuple[Sample, ...]:
    """A sample for each row. Unless `labelled`, expressions and files may be missing."""
    try:
        with parsing(path, "a CSV table"):
            rows = dict(read_rows(path, _NAMES, ("path", "expression") if labelled else ("path",)))
        check_decimal_marks(rows, _NUMBER_COLUMNS)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    _unify_spellings(rows)
    samples, problems = [], []
    for line, row in rows.items():
        try:
            samples.append(_sample(row, path.parent, labelled))
        except InputError as error:
            problems.append(f"row {line}: {error}")
    refuse_if_any(path, problems if rows else ["it lists no files"])
    return tuple(samples)


def _unify_spellings(rows: dict[int, Row]) -> None:
    """Spell `Pain` and `pain`, or the two Unicode forms of `Zürich`, as they first appear."""
    first: dict[tuple[str, str], str] = {}
    for row in rows.values():
        for name in row.keys() - {"path", *_NUMBER_COLUMNS}:
            key = name, normalize("NFKC", row[name]).casefold()
            row[name] = first.setdefault(key, normalize("NFC", row[name]))


def _file(folder: Path, name: str) -> Path:
    """The file of that name, though the disk may store its accents in the other Unicode form."""
    name = name.replace("\\", "/")
    spellings = (folder / each for each in (name, normalize("NFC", name), normalize("NFD", name)))
    return next(filter(os.path.exists, spellings), folder / name)


def _sample(row: Row, folder: Path, labelled: bool) -> Sample:
    if not row["path"]:
        raise InputError("it has no path")
    path = _file(folder, row["path"])
    if labelled and not row["expression"]:
        raise InputError("it has no expression")
    if labelled and not os.path.isfile(path):  # noqa: PTH113 - Path raises on a name too long
        raise InputError(f"there is no file {path}")
    intensity = number_in(row, "intensity")
    if intensity is not None and not intensity.is_integer():
        raise InputError(f"intensity must be a whole number; got '{row['intensity']}'")
    angles = [number_in(row, name) for name in POSE_COLUMNS]
    return Sample(
        path,
        canonical_label(row.get("expression", "")),
        subject=row.get("subject") or None,
        intensity=None if intensity is None else int(intensity),
        pose=None if angles == [None] * 3 else HeadPose(*(angle or 0.0 for angle in angles)),
        eyes=_eyes(row),
        columns={name: cell for name, cell in row.items() if name not in _OWN_COLUMNS},
        cropped=_is_cropped(row.get("cropped", "")),
    )


def _is_cropped(cell: str) -> bool:
    if cell.casefold() not in (*_TRUE, *_FALSE):
        raise InputError(f"cropped must be true or false; got '{cell}'")
    return cell.casefold() in _TRUE


def _eyes(row: Row) -> np.ndarray | None:
    values = [number_in(row, name) for name in EYE_COLUMNS]
    if values == [None] * 6:
        return None
    if None in values:
        raise InputError(f"eyes need all six numbers; {EYE_COLUMNS[values.index(None)]} is missing")
    if values[:3] == values[3:]:
        raise InputError("both eyes are at the same point")
    return np.array(values).reshape(2, 3)
