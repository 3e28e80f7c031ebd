"""The real faces that MediaPipe has measured: the rows of faces.npz, then FairFace."""

from pathlib import Path

import cv2
import numpy as np
from head_model import HeadModel, place

from askance.geometry.pose import HeadPose

EVERYDAY_SIZE = 48  # leaves a FairFace face as coarse as FER+'s, so sharpness tells no class


def columns_of(work: Path, *names: str) -> dict[str, np.ndarray]:
    """All arrays of the named files."""
    return {key: array for name in names for key, array in np.load(work / f"{name}.npz").items()}


class RealFaces:
    def __init__(self, work: Path) -> None:
        faces = columns_of(work, "faces", "faces_labels", "faces_measured")
        everyday = columns_of(work, "fairface", "fairface_labels", "fairface_measured")
        self.split, self.targets, self.units, self.landmarks = (
            np.concatenate([faces[name], everyday[name]])
            for name in ("split", "targets", "units", "landmarks")
        )
        greys = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in everyday["pictures"])
        self.pictures = [*faces["crops"], *greys]
        self.source = np.r_[
            np.where(faces["subject"] < 0, "ferplus", "london"),
            ["fairface"] * len(everyday["split"]),
        ]
        emphasis, covered = everyday["review"].T
        # How often a face should lend its features: never, if something hides them.
        self.emphasis = np.r_[
            np.ones(len(faces["split"])), np.nan_to_num(emphasis, nan=1) * (covered != 1)
        ]

    def place(self, model: HeadModel) -> None:
        """Set `placements` and `angles`; None and NaN where MediaPipe found no face."""
        self.placements = [
            None if np.isnan(found).any() else place(model.resting, found)
            for found in self.landmarks
        ]
        poses = (p and HeadPose.from_matrix(p.rotation) for p in self.placements)
        self.angles = np.array([[*vars(pose).values()] if pose else [np.nan] * 3 for pose in poses])

    def small(self, face: int) -> tuple[np.ndarray, np.ndarray]:
        """A picture and its landmarks, with no more detail than FER+ has."""
        picture = self.pictures[face]
        scale = min(EVERYDAY_SIZE / len(picture), 1)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return picture, (self.landmarks[face] + (0.5, 0.5, 0)) * scale - (0.5, 0.5, 0)

    def turned_right(self, face: int, model: HeadModel) -> tuple[np.ndarray, np.ndarray]:
        """A picture and its landmarks, mirrored if the face looks to the left."""
        picture, landmarks = self.pictures[face], self.landmarks[face]
        if self.angles[face, 0] < 0:
            return np.fliplr(picture), model.mirrored(landmarks, len(picture))
        return picture, landmarks
