"""What a method is shown of a face: point clouds or grey crops, one for each view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.datasets.faces3d import load_mesh
from askance.datasets.rendered import grey_views
from askance.errors import InputError, NoFace
from askance.evaluation.selection import Face
from askance.geometry.pose import HeadPose
from askance.io.files import is_3d, read_file


def is_photo_set(dataset: Dataset) -> bool:
    """Whether a dataset holds photos, and not scans or depth frames. It may not mix them."""
    photos = [sample for sample in dataset.samples if _is_photo(sample)]
    if 0 < len(photos) < len(dataset):
        raise InputError(
            f"{dataset.name} mixes {len(dataset) - len(photos):,} scans or depth frames with "
            f"{len(photos):,} photos, such as {photos[0].path}: list one kind in a manifest"
        )
    return bool(photos)


def unreadable(samples: Sequence[Sample]) -> list[str]:
    """What is wrong with each sample that cannot be read."""
    problems = []
    for sample in samples:
        try:
            sample.read() if sample.read else read_file(sample.path)
        except InputError as error:
            problems.append(f"{sample.path}: {error}")
    return problems


@dataclass(frozen=True)
class Viewer:
    """Makes crops of `crop_size` pixels or, if that is None, clouds with true self-occlusion."""

    crop_size: int | None
    detector: Path | None = None

    def __call__(self, faces: Sequence[Face]) -> list[list[Any]]:
        """All views of each face."""
        return [list(views) for views in self.views(faces)]

    def views(self, faces: Sequence[Face]) -> Sequence[Iterable[Any]]:
        """The views of each face, none if it is not found. A scan's are made as they are used."""
        if not faces or self.crop_size is None or not _is_photo(faces[0].sample):
            return [self._rendered(face) for face in faces]
        from askance.analysis.crops import load_crops

        photos = Dataset("the dataset", tuple(face.sample for face in faces))
        crops, found = load_crops(photos, self.crop_size, self.detector)
        return [
            [np.fliplr(crop) if face.mirrored else crop] if has_face else []
            for face, crop, has_face in zip(faces, crops, found, strict=True)
        ]

    def _rendered(self, face: Face) -> Iterator[Any]:
        poses = [view or HeadPose() for view in face.views]
        try:
            if self.crop_size is None:
                mesh = load_mesh(face.sample)
                yield from map((mesh.mirrored() if face.mirrored else mesh).view, poses)
            elif face.mirrored:
                opposite = [HeadPose(-pose.yaw_deg, pose.pitch_deg) for pose in poses]
                yield from map(np.fliplr, grey_views(face.sample, opposite, self.crop_size))
            else:
                yield from grey_views(face.sample, poses, self.crop_size)
        except NoFace:
            return
        except InputError as error:
            raise InputError(f"{face.sample.path}: {error}") from error


def _is_photo(sample: Sample) -> bool:
    try:
        return not is_3d(sample.read() if sample.read else sample.path)
    except InputError as error:
        raise InputError(f"{sample.path}: {error}") from error
