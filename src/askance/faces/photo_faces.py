"""From a picture to what each face in it shows: detect, level, crop, read, and judge."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from askance.faces.crop import crop_face
from askance.faces.detect import Detection, FaceDetector
from askance.geometry.pose import HeadPose
from askance.models.classifier import Classifier
from askance.models.fitted_network import FittedNetwork
from askance.models.registry import SHIPPED

_LEVEL_DEG = 20  # a head rolled further is cropped again, upright
_MOST_LEVELLINGS = 3

# What `reliable` asks for. docs/photo.md has the measurements behind these.
_LEAST_FACE_PIXELS = 40
_LEAST_SHARE_IN_PICTURE = 0.7
_LEAST_CLARITY = 0.5
_MOST_ANGLES_DEG = (100, 40, 35)  # yaw, pitch, and the roll that is left in the crop


@dataclass(frozen=True, eq=False)
class PhotoFace:
    """One face. `box` is left, top, width and height in the picture; `crop` is what was read."""

    probabilities: np.ndarray
    pose: HeadPose
    reliable: bool
    box: tuple[float, float, float, float]
    crop: np.ndarray
    detection: Detection | None


class FaceReader:
    """Reads faces in contiguous uint8 RGB pictures with a crop model, by default `photo`.

    Pose and reliability come from the model if it is a network, and else from the shipped one.
    `detector` names a YuNet file, which is loaded when first needed.
    """

    def __init__(
        self, model: Classifier | None = None, detector: str | PathLike[str] | None = None
    ) -> None:
        self._model, self._detector_weights = model, detector

    def __reduce__(self) -> tuple[Any, ...]:
        return FaceReader, (self._model, self._detector_weights)

    def read(self, rgb: np.ndarray, known: Iterable[PhotoFace] = ()) -> list[PhotoFace]:
        """Every face but the `known` ones, from left to right."""
        found = self._detector.detect(rgb, [face.detection for face in known if face.detection])
        return [self._read(rgb, detection) for detection in found]

    def follow(self, rgb: np.ndarray, earlier: PhotoFace) -> PhotoFace | None:
        """The face that lies about where one did in an earlier frame, found without a scan."""
        detection = self._detector.follow(rgb, earlier.detection) if earlier.detection else None
        return self._read(rgb, detection) if detection else None

    def read_crop(self, rgb: np.ndarray) -> PhotoFace:
        """The face that fills the picture."""
        return self._read(rgb, None)

    @cached_property
    def _network(self) -> FittedNetwork:
        if isinstance(self._model, FittedNetwork):
            return self._model
        return FittedNetwork.read(SHIPPED["photo"])

    @cached_property
    def _detector(self) -> FaceDetector:
        return FaceDetector(self._detector_weights)

    def _read(self, rgb: np.ndarray, detection: Detection | None) -> PhotoFace:
        for levellings in range(_MOST_LEVELLINGS + 1):
            crop = crop_face(rgb, detection, self._network.crop_size)
            output = self._network.predict_with_pose([crop])
            yaw, pitch, roll = output.angles_deg[0].tolist()
            if not detection or abs(roll) <= _LEVEL_DEG or levellings == _MOST_LEVELLINGS:
                break
            # YuNet finds a rolled face but misjudges its roll, so the network has the say.
            levelled = self._detector.look(rgb, detection.square.turned(roll))
            if not levelled:
                break
            detection = levelled

        probabilities = output.probabilities[0]
        if self._model is not None and self._model is not self._network:
            crop = crop_face(rgb, detection, self._model.crop_size)  # type: ignore[attr-defined]
            probabilities = self._model.predict_proba([crop])[0]
        height, width = rgb.shape[:2]
        whole_box = detection.box if detection else (0, 0, width, height)
        box = _clipped(whole_box, width, height)
        reliable = bool(
            (detection.square.side if detection else min(width, height)) >= _LEAST_FACE_PIXELS
            and box[2] * box[3] >= _LEAST_SHARE_IN_PICTURE * whole_box[2] * whole_box[3]
            and output.clarity[0] >= _LEAST_CLARITY
            and (abs(output.angles_deg[0]) <= _MOST_ANGLES_DEG).all()
        )
        roll = detection.square.turned(roll).turn_deg if detection else roll
        return PhotoFace(probabilities, HeadPose(yaw, pitch, roll), reliable, box, crop, detection)


def _clipped(box: tuple[float, ...], width: int, height: int) -> tuple[float, float, float, float]:
    left, right = (min(max(x, 0), width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(y, 0), height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top
