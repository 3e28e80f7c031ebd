"""The faces of a DATASET of scans or depth frames."""

import numpy as np

from askance.datasets.dataset import Dataset, Sample
from askance.errors import InputError, NoFace
from askance.geometry.face_cloud import FaceCloud
from askance.geometry.views import FaceMesh
from askance.io.files import read_file
from askance.io.intrinsics import to_intrinsics
from askance.io.sources import DepthFrame, Scan
from askance.locator.clouds import depth_cloud, faces_in_scan, scan_mesh, with_given
from askance.locator.locate import Locator
from askance.progress import progress
from askance.workers import ALONE, Workers


def load_mesh(sample: Sample) -> FaceMesh:
    """A sample's face as a mesh in its own frame. Eyes that are not given are located."""
    source = _read(sample)
    if isinstance(source, Scan):
        return _scan_mesh(source, sample)
    cloud = _frame_cloud(source, sample)
    return FaceMesh.from_scan(cloud.points, None, cloud.eyes, cloud.pose, sample.subject)


def load_faces(dataset: Dataset, workers: Workers = ALONE) -> tuple[list[FaceCloud], np.ndarray]:
    """The faces as `predict` would read them, and for each sample whether it had one."""
    faces = list(
        progress(workers.map(_face_or_none, dataset.samples), "Reading faces", len(dataset))
    )
    return [face for face in faces if face], np.array([face is not None for face in faces])


def _face_or_none(sample: Sample) -> FaceCloud | None:
    try:
        source = _read(sample)
        if isinstance(source, Scan):
            return _scan_mesh(source, sample).surface()
        return _frame_cloud(source, sample)
    except NoFace:
        return None
    except InputError as error:
        raise InputError(f"{sample.path}: {error}") from error


def _read(sample: Sample) -> Scan | DepthFrame:
    source = sample.read() if sample.read else read_file(sample.path)
    if not isinstance(source, Scan | DepthFrame):
        raise InputError("it is a photo, and this method reads scans and depth frames")
    return source


def _scan_mesh(scan: Scan, sample: Sample) -> FaceMesh:
    return scan_mesh(scan, faces_in_scan(scan, sample.eyes, sample.pose)[0], sample.subject)


def _frame_cloud(frame: DepthFrame, sample: Sample) -> FaceCloud:
    camera = to_intrinsics(frame.intrinsics)
    faces = with_given(
        Locator().detect(frame) if sample.eyes is None else [], sample.eyes, sample.pose
    )
    if not faces:
        raise NoFace("nothing in the frame fits a face")
    cloud = depth_cloud(frame.depth, camera, faces[0])
    return FaceCloud(cloud.points, cloud.eyes, cloud.pose, sample.subject)
