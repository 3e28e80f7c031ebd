"""Recognising what kind of DATASET a path is."""

import pkgutil
from dataclasses import replace
from os import PathLike
from pathlib import Path

from askance.datasets.dataset import Dataset
from askance.errors import InputError

# Kind: its module, which has `is_<kind>(path)` and `load_<kind>(path)`. The first to match wins,
# so the known databases come before the general kinds that their folders would also match.
KINDS = {
    "ferplus": "askance.datasets.ferplus",
    "manifest": "askance.datasets.manifest",
    "bu3dfe": "askance.datasets.bu3dfe",
    "bosphorus": "askance.datasets.bosphorus",
    "kdef": "askance.datasets.kdef",
    "class_folders": "askance.datasets.folders",
}


def load_dataset(path: str | PathLike[str], cropped: bool = False) -> Dataset:
    """A manifest, a folder with one, a folder of class folders, or a known database.

    With `cropped`, every picture in it is taken to be the crop of one face.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"there is no dataset at {path}")
    for kind, module in KINDS.items():
        if pkgutil.resolve_name(f"{module}:is_{kind}")(path):
            dataset: Dataset = pkgutil.resolve_name(f"{module}:load_{kind}")(path)
            samples = (replace(sample, cropped=True) for sample in dataset.samples)
            return replace(dataset, samples=tuple(samples)) if cropped else dataset
    raise InputError(
        f"{path} is not a dataset: give a manifest CSV, a folder with manifest.csv, a folder with "
        "a subfolder for each class, or a known database as it was shipped"
    )
