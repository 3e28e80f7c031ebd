"""The faces of a DATASET of photos, cropped as they are for prediction."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.problems import refuse_if_any
from askance.errors import InputError
from askance.faces.crop import crop_face
from askance.faces.photo_faces import FaceReader
from askance.io.files import read_file
from askance.io.photos import to_rgb
from askance.io.sources import Photo
from askance.progress import progress
from askance.workers import ALONE, Workers, in_lots

_LOT = 16  # photos to a task


def load_crops(
    dataset: Dataset,
    size: int,
    detector: str | PathLike[str] | None = None,
    workers: Workers = ALONE,
) -> tuple[np.ndarray, np.ndarray]:
    """A grey crop (size, size) of each sample's largest face, and whether it had one.

    A sample with no face gets a black crop. Unreadable files are all listed in one error.
    """
    crop_lot, problems = partial(_crop_each, FaceReader(detector=detector), size), []
    results = chain.from_iterable(workers.map(crop_lot, in_lots(dataset.samples, _LOT)))
    crops, found = np.zeros((len(dataset), size, size), np.uint8), np.zeros(len(dataset), bool)
    for index, result in enumerate(progress(results, "Cropping faces", len(dataset))):
        if isinstance(result, InputError):
            problems.append(f"{dataset.samples[index].path}: {result}")
        elif result is not None:
            crops[index], found[index] = result, True
    refuse_if_any(Path(dataset.name), problems)
    return crops, found


def _crop_each(
    reader: FaceReader, size: int, samples: Sequence[Sample]
) -> list[np.ndarray | InputError | None]:
    return [_crop(reader, size, sample) for sample in samples]


def _crop(reader: FaceReader, size: int, sample: Sample) -> np.ndarray | InputError | None:
    try:
        rgb = _pixels(sample)
    except InputError as error:
        return error
    if sample.cropped:
        return crop_face(rgb, None, size)
    largest = max(reader.read(rgb), key=lambda face: face.box[2] * face.box[3], default=None)
    return crop_face(rgb, largest.detection, size) if largest else None


def _pixels(sample: Sample) -> np.ndarray:
    content = sample.read() if sample.read else read_file(sample.path)
    if not isinstance(content, Photo):
        raise InputError("this method reads photos; `askance render` makes them from scans")
    return to_rgb(content.pixels)
