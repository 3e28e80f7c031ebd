"""FER2013 (Goodfellow et al. 2013), with the votes of FER+ (Barsoum et al. 2016) if present.

A face's split is its `usage` column. Test pictures that repeat a training picture are dropped, and
other copies share a subject, so that no picture can lie on both sides of a split.
"""

import csv
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.problems import refuse_if_any
from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.sources import Photo
from askance.labels import EXPRESSIONS

Parsed = TypeVar("Parsed")
_PICTURE_TABLES = ("fer2013.csv", "icml_face_data.csv")  # Kaggle has it under both names
_VOTES = "fer2013new.csv"
_SIDE = 48
_OWN_LABELS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
_SPLITS = ("Training", "PublicTest", "PrivateTest")
_HALF_THE_VOTES = 5


def is_ferplus(path: Path) -> bool:
    """Whether the path is one of the two tables, or a folder with one."""
    return any(path.name == name or (path / name).is_file() for name in (*_PICTURE_TABLES, _VOTES))


def load_ferplus(path: Path) -> Dataset:
    """The faces with more than five of ten votes for one of the seven expressions.

    With no table of votes, all faces, under FER2013's own labels.
    """
    folder = path if path.is_dir() else path.parent
    tables = [path] if path.name in _PICTURE_TABLES else [folder / name for name in _PICTURE_TABLES]
    if (pictures := next(filter(Path.is_file, tables), None)) is None:
        raise InputError(f"the FER+ votes need their pictures, {_PICTURE_TABLES[0]}, in {folder}")
    rows = _read_table(pictures, ("usage", "emotion", "pixels"), _picture)
    labels: list[str | None] = [label for _, label, _ in rows]
    database = "FER+" if (folder / _VOTES).is_file() else "FER2013"
    if database == "FER+":
        votes = _read_table(folder / _VOTES, ("usage", *EXPRESSIONS), _majority)
        if [usage for usage, _ in votes] != [usage for usage, _, _ in rows]:
            raise InputError(
                f"{_VOTES} must follow {pictures.name} row for row, but their usage columns differ "
                f"({len(votes):,} and {len(rows):,} rows): is one cut off or sorted?"
            )
        labels = [label for _, label in votes]
    else:
        logging.getLogger("askance").info("No %s: using FER2013's own, noisier labels.", _VOTES)
    in_training = {pixels for usage, _, pixels in rows if usage == "Training"}
    first_row: dict[bytes, int] = {}
    samples = tuple(
        Sample(
            folder / f"fer{number:07d}.png",  # FER+'s name for the row; no such file is needed
            label,
            subject=f"fer{first_row.setdefault(pixels, number):07d}",
            columns={"usage": usage},
            read=partial(_photo, pixels),
            cropped=True,
        )
        for number, ((usage, _, pixels), label) in enumerate(zip(rows, labels, strict=True))
        if label and (usage == "Training" or pixels not in in_training)
    )
    refuse_if_any(folder, [] if samples else ["it holds no face with a clear label"])
    return Dataset(database, samples, database)


def with_usage(dataset: Dataset, *splits: str) -> Dataset:
    """The part of FER2013 or FER+ in these splits: `Training`, `PublicTest`, `PrivateTest`."""
    samples = tuple(sample for sample in dataset.samples if sample.columns["usage"] in splits)
    return replace(dataset, samples=samples)


def _read_table(path: Path, columns: tuple[str, ...], parse: Callable[..., Parsed]) -> list[Parsed]:
    """`parse(*cells)` of each row's cells in the named columns, the first of which is `usage`."""
    parsed, problems = [], []
    try:
        with parsing(path, "a CSV table"), path.open(encoding="utf-8-sig", newline="") as file:
            table = csv.DictReader(file, restval="", skipinitialspace=True)
            table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
            if missing := [name for name in columns if name not in table.fieldnames]:
                raise InputError(f"it needs a comma-separated column '{missing[0]}'")
            for row in table:
                try:
                    if row["usage"] not in _SPLITS:
                        raise InputError(f"usage must be one of {', '.join(_SPLITS)}")
                    parsed.append(parse(*(row[name] for name in columns)))
                except ValueError as error:
                    problems.append(f"row {table.line_num}: {error}")
    except InputError as error:
        problems.append(str(error))
    refuse_if_any(path, problems)
    return parsed


def _picture(usage: str, emotion: str, text: str) -> tuple[str, str, bytes]:
    pixels = np.fromstring(text, np.int64, sep=" ")
    if len(pixels) != _SIDE**2 or pixels.min() < 0 or pixels.max() > 255:
        raise InputError(f"pixels must be {_SIDE**2:,} numbers from 0 to 255; got {len(pixels):,}")
    if int(emotion) not in range(len(_OWN_LABELS)):
        raise InputError(f"emotion must be a number from 0 to 6; got '{emotion}'")
    return usage, _OWN_LABELS[int(emotion)], pixels.astype(np.uint8).tobytes()


def _majority(usage: str, *votes: str) -> tuple[str, str | None]:
    most, label = max(zip(map(int, votes), EXPRESSIONS, strict=True))
    return usage, label if most > _HALF_THE_VOTES else None


def _photo(pixels: bytes) -> Photo:
    return Photo(np.frombuffer(pixels, np.uint8).reshape(_SIDE, _SIDE))
