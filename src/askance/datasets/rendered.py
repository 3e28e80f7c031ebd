"""A DATASET of scans, rendered into a DATASET of face crops."""

import hashlib
import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.manifest import MANIFEST_NAME, POSE_COLUMNS
from askance.datasets.shading import ShadedFace
from askance.errors import InputError, NoFace, UsageError
from askance.geometry.pose import HeadPose
from askance.io.files import files_read
from askance.io.outputs import replacing
from askance.io.tables import table_file
from askance.progress import progress
from askance.workers import Workers


def grey_views(sample: Sample, poses: Sequence[HeadPose], size: int) -> np.ndarray:
    """A scan's views as grey uint8 crops (len(poses), size, size), ready for an image model."""
    face = ShadedFace.load(sample)
    return np.array([face.view(pose, size).convert("L") for pose in poses])


def write_views(
    dataset: Dataset, folder: Path, poses: Sequence[HeadPose], size: int, workers: Workers
) -> int:
    """Write a PNG of each scan at each pose, then their manifest; returns how many scans failed.

    Pictures that an interrupted run left in the folder are not drawn again.
    """
    log, manifest = logging.getLogger("askance"), folder / MANIFEST_NAME
    if manifest.exists():
        raise UsageError(f"{folder} holds a dataset already: choose another folder")
    extra = dict.fromkeys(name for sample in dataset.samples for name in sample.columns)
    columns = ["path", "expression", "subject", "intensity", *POSE_COLUMNS, "cropped", *extra]
    results = workers.map(partial(_write_scan, folder.resolve(), poses, size), dataset.samples)
    scans = zip(dataset.samples, progress(results, "Rendering", len(dataset)), strict=True)
    n_failed = 0
    with replacing(manifest) as unfinished, table_file(unfinished, columns) as write:
        for sample, result in scans:
            if isinstance(result, Exception):
                log.error("%s: %s", sample.path, result)
                n_failed += 1
                continue
            facts = {
                **sample.columns,
                "expression": sample.expression,
                "subject": sample.subject or result[0].parent.name,  # its views stay in one fold
                "intensity": sample.intensity,
                "cropped": True,
            }
            for path, pose in zip(result, poses, strict=True):
                write({**facts, "path": path.as_posix(), **vars(pose)})
        if n_failed == len(dataset):
            raise InputError("no scan could be rendered")
    log.info("Wrote %d views of %d scans to %s.", len(poses), len(dataset) - n_failed, folder)
    return n_failed


def _write_scan(
    folder: Path, poses: Sequence[HeadPose], size: int, sample: Sample
) -> list[Path] | Exception:
    """The paths within `folder` of one scan's pictures, or why it has none."""
    subfolder = Path(_folder_name(sample, size))
    paths = [subfolder / f"yaw{p.yaw_deg:+g}_pitch{p.pitch_deg:+g}.png" for p in poses]
    if all((folder / path).exists() for path in paths):
        return paths
    try:
        face = ShadedFace.load(sample)
    except (InputError, NoFace) as error:
        return error
    for path, pose in zip(paths, poses, strict=True):
        if not (folder / path).exists():
            with replacing(folder / path) as unfinished:
                face.view(pose, size).save(unfinished, compress_level=1)
    return paths


def _folder_name(sample: Sample, size: int) -> str:
    """The scan's name, and a digest of all that its pictures depend on."""
    inputs = repr((files_read([sample.path]), sample.eyes, sample.pose, size))
    name = re.sub(r"\W", "_", sample.path.stem)[:60]
    return f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:10]}"
