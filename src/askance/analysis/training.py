"""Fitting any estimator to a dataset."""

import logging
from collections import Counter
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from askance.datasets.dataset import Dataset
from askance.datasets.overlap import digests_of
from askance.errors import InputError
from askance.models.base import ExpressionModel
from askance.workers import Workers

_log = logging.getLogger("askance")


def fit_on_dataset(
    model: ExpressionModel,
    dataset: Dataset,
    detector: Path | None,
    workers: Workers,
    work_dir: Path,
) -> None:
    """Fit to the faces that can be found, grouped by subject, and note what they were.

    A method that can resume keeps its unfinished work in `work_dir`.
    """
    if dataset.database in ("FER+", "FER2013"):
        from askance.datasets.ferplus import with_usage

        _log.info("Keeping the test splits of %s out of training.", dataset.database)
        dataset = with_usage(dataset, "Training")
    if len(classes := set(dataset.labels.tolist())) < 2:
        raise InputError(f"training needs at least two classes; got {sorted(classes)}")
    faces, found = _load_faces(model, dataset, detector, workers)
    labels = dataset.labels[found]
    if not found.all():
        first = dataset.samples[int(found.argmin())].path
        hint = " (for pictures that are crops already, give --cropped)" * (model.reads == "crops")
        missed = (
            f"no face was found in {np.sum(~found)} of {len(found)} files, such as {first}{hint}"
        )
        if found.mean() < 0.5 or len(set(labels)) < len(classes):
            raise InputError(missed)
        _log.warning("Left out: %s", missed)
    counts = ", ".join(f"{n:,} {label}" for label, n in sorted(Counter(labels).items()))
    _log.info("Training %s on %s.", model.method, counts)
    resuming = {"work_dir": work_dir} if has_fit_parameter(model, "work_dir") else {}
    model.fit(faces, labels, groups=dataset.subjects[found], **resuming)
    model.trained_on_ = f"{model.trained_on_} of {dataset.database or dataset.name}"
    model.seen_ = digests_of(list(compress(dataset.samples, found)))


def _load_faces(
    model: Any, dataset: Dataset, detector: Path | None, workers: Workers
) -> tuple[Any, np.ndarray]:
    """The faces that were found, and which samples they are."""
    if model.reads == "clouds":
        from askance.datasets.faces3d import load_faces

        return load_faces(dataset, workers)
    from askance.analysis.crops import load_crops

    crops, found = load_crops(dataset, model.crop_size, detector, workers)
    return crops[found], found
