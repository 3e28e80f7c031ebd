"""A folder with one subfolder for each class."""

from pathlib import Path

from askance.datasets.dataset import Dataset, Sample
from askance.errors import InputError
from askance.io.files import find_files, is_recording, report_skipped
from askance.labels import EXPRESSIONS, canonical_label


def is_class_folders(path: Path) -> bool:
    """Whether the path is a folder with subfolders."""
    return path.is_dir() and any(child.is_dir() for child in path.iterdir())


def load_class_folders(folder: Path) -> Dataset:
    """Every photo, scan or depth frame below a subfolder, labelled by that subfolder's name."""
    files, skipped = find_files(folder)
    samples = []
    for path in files:
        top, *below = path.relative_to(folder).parts
        if not below or is_recording(path):
            skipped.append(path)
            continue
        label = canonical_label(top)
        if label not in EXPRESSIONS and len(below) > 1 and canonical_label(below[0]) in EXPRESSIONS:
            raise InputError(f"the classes of {folder} lie one level down: give {folder / top}")
        samples.append(Sample(path, label))
    if not samples:
        raise InputError(f"the subfolders of {folder} hold no photos, scans or depth frames")
    report_skipped(folder, skipped)
    return Dataset(folder.resolve().name, tuple(sorted(samples, key=lambda s: s.expression)))
