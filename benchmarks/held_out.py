"""The real faces that no shipped model learned from, as training/photo/splits.py deals them."""

import csv
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from PIL import Image

import askance
from askance.datasets.dataset import Sample
from askance.datasets.load import load_dataset
from askance.io.photos import to_rgb
from askance.labels import ACTION_UNITS

sys.path.append(str(Path(__file__).parents[1] / "training/photo"))
from splits import fairface_split, london_split, pointing_split


def london(data: Path, split: str = "test") -> list[Sample]:
    return [
        s for s in load_dataset(data / "london").samples if london_split(int(s.subject)) == split
    ]


def pointing(data: Path, split: str = "test") -> list[Sample]:
    """Resting faces over yaw ±90° and pitch ±60°."""
    samples = load_dataset(data / "pointing04").samples
    return [
        s
        for s in samples
        if pointing_split(int(s.subject)) == split and abs(s.pose.pitch_deg) <= 60
    ]


def fairface(data: Path, split: str = "test") -> Iterator[tuple[np.ndarray, dict[str, str]]]:
    """Each face with the age, gender and race that FairFace's publishers gave it."""
    with (data / "fairface/labels.csv").open() as file:
        labels = {row["name"]: row for row in csv.DictReader(file)}
    for archive in map(ZipFile, sorted((data / "fairface").glob("*.zip"))):
        for name in archive.namelist():
            if fairface_split(name) == split:
                yield to_rgb(Image.open(archive.open(name))), labels[name]


def read_each(pictures: Iterable, **options) -> pd.DataFrame:
    """A row for each picture: that of its largest face, or an empty one."""
    rows = []
    for picture in pictures:
        found = [vars(row) for row in askance.analyze(picture, **options)]
        rows.append(max(found, key=lambda row: row["box_h"] or 0))
    return pd.DataFrame(rows).reindex(columns=[*dict.fromkeys([*rows[0], *ACTION_UNITS])])
