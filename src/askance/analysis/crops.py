"""The faces of a DATASET of photos, cropped as they are for prediction."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from PIL.Image import Image

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.problems import refuse_if_any
from askance.detection.crop import crop_face
from askance.detection.detector import FaceDetector
from askance.errors import InputError
from askance.faces.in_color import ColorPredictor, Sight
from askance.io.files import read_file
from askance.io.photos import decoded
from askance.io.sources import Photo
from askance.models.registry import shipped_predictor
from askance.progress import progress
from askance.workers import ALONE, Workers, batches

Detector = str | PathLike[str] | None
_BATCH = 16  # photos to a task


def load_crops(
    dataset: Dataset,
    size: int,
    detector: Detector = None,
    workers: Workers = ALONE,
) -> tuple[np.ndarray, np.ndarray]:
    """A grey crop (size, size) of each sample's largest face, and whether it had one.

    A sample with no face gets a black crop. Unreadable files are all listed in one error.
    """
    crop_each, problems = partial(_crop_each, detector, size), []
    results = chain.from_iterable(workers.map(crop_each, batches(dataset.samples, _BATCH)))
    crops, found = np.zeros((len(dataset), size, size), np.uint8), np.zeros(len(dataset), bool)
    for index, result in enumerate(progress(results, "Cropping faces", len(dataset))):
        if isinstance(result, InputError):
            problems.append(f"{dataset.samples[index].path}: {result}")
        elif result is not None:
            crops[index], found[index] = result, True
    refuse_if_any(Path(dataset.name), problems)
    return crops, found


def _crop_each(
    detector: Detector, size: int, samples: Sequence[Sample]
) -> list[np.ndarray | InputError | None]:
    return [_crop(detector, size, sample) for sample in samples]


def _crop(detector: Detector, size: int, sample: Sample) -> np.ndarray | InputError | None:
    try:
        rgb = _image(sample)
    except InputError as error:
        return error
    if sample.cropped:
        return crop_face(rgb, None, size)
    largest = max(FaceDetector(detector).detect(rgb), key=lambda d: d.square.side, default=None)
    if largest is None:
        return None
    (face,) = ColorPredictor(shipped_predictor("photo"), detector).predict([Sight(rgb, largest)])
    return crop_face(rgb, face.detection, size)


def _image(sample: Sample) -> Image:
    content = sample.read() if sample.read else read_file(sample.path)
    if not isinstance(content, Photo):
        raise InputError("this method reads photos; `askance render` makes them from scans")
    return decoded(content).image
