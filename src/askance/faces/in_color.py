"""What a model makes of faces in colour pictures: crop, level, run the network, and judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL.Image import Image

from askance.detection.crop import crop_face
from askance.detection.detector import Detection, FaceDetector
from askance.faces.face import NOT_A_FACE, Box, Face
from askance.geometry.pose import HeadPose
from askance.labels import DEFECTS
from askance.models.graph import angles_deg
from askance.models.registry import Predictor, shipped_predictor

_LEVEL_DEG = 30  # a head rolled further is cropped again, upright
_MOST_LEVELLINGS = 2
# What `reliable` asks for. docs/photo.md has the measurements behind these.
_LEAST_FACE_PIXELS = 40
_LEAST_SHARE_IN_PICTURE, _LEAST_SHARE_WITH_FEATURES = 0.7, 0.4
_FEATURES_MARGIN = 0.05  # of the face's height, around eyes, nose and mouth
_MOST_YAW_DEG, _MOST_PITCH_DEG, _MOST_ROLL_IN_CROP_DEG = 100, 62, 50
_LEAST_CONTRAST = 2.5  # the spread of a crop's grey levels
_DOUBTS = {
    "no_face": NOT_A_FACE,
    "covered": "the face is partly covered",
    "blurred": "the face is blurred",
    "stretched": "the picture looks squeezed or stretched",
}


@dataclass(frozen=True, eq=False)
class Sight:
    """A face in an RGB picture that its file has `shrink` times as large; or a picture of one."""

    rgb: Image
    detection: Detection | None = None
    shrink: float = 1.0


class ColorPredictor:
    """Runs a crop model. Pose and doubts come from the shipped network unless the model is one."""

    def __init__(self, model: Predictor, detector: Any = None) -> None:
        self._model: Any = model
        is_network = getattr(model, "method", "") == "network"
        self._network: Any = model if is_network else shipped_predictor("photo")
        self._detector = detector

    def predict(self, sights: Sequence[Sight]) -> list[Face]:
        """A face for each sight, with its scores in the order of the model's classes."""
        sights, crops, outputs = self._levelled(list(sights), _MOST_LEVELLINGS)
        faces = list(map(self._face, sights, crops, outputs))
        if self._model is not self._network:
            own = [crop_face(s.rgb, s.detection, self._model.crop_size) for s in sights]
            for face, scores in zip(faces, self._model.outputs(own)["scores"], strict=True):
                face.outputs = {"scores": scores}
        return faces

    def _levelled(
        self, sights: list[Sight], tries: int
    ) -> tuple[list[Sight], list[np.ndarray], list[dict[str, np.ndarray]]]:
        """The sights, turned upright where the network finds them rolled, and its outputs."""
        crops = [crop_face(s.rgb, s.detection, self._network.crop_size) for s in sights]
        batch = self._network.outputs(np.array(crops))
        batch["pose"] = angles_deg(batch["pose"])
        outputs = [{name: rows[n] for name, rows in batch.items()} for n in range(len(sights))]
        for n, (sight, roll) in enumerate(zip(sights, batch["pose"][:, 2].tolist(), strict=True)):
            if tries and sight.detection and abs(roll) > _LEVEL_DEG:
                square = sight.detection.square.turned(roll)
                level = FaceDetector(self._detector).look(sight.rgb, square)
                level = level or replace(sight.detection, square=square)
                again = self._levelled([replace(sight, detection=level)], tries - 1)
                (sights[n],), (crops[n],), (outputs[n],) = again
        return sights, crops, outputs

    def _face(self, sight: Sight, crop: np.ndarray, outputs: dict[str, np.ndarray]) -> Face:
        (width, height), detection = sight.rgb.size, sight.detection
        yaw, pitch, roll = outputs["pose"].tolist()
        whole = detection.box if detection else (0, 0, width, height)
        box, clarity = _clipped(whole, width, height), float(outputs["clarity"][0])
        pixels = sight.shrink * (detection.square.side if detection else min(width, height))
        is_steep = abs(yaw) > _MOST_YAW_DEG or abs(pitch) > _MOST_PITCH_DEG
        doubts = {
            f"the face is under {_LEAST_FACE_PIXELS} pixels high": pixels < _LEAST_FACE_PIXELS,
            "the face is partly out of the picture": _is_cut_off(detection, width, height),
            "the head is turned too far": is_steep or abs(roll) > _MOST_ROLL_IN_CROP_DEG,
            "the face is too dark or faint": crop[::4, ::4].std() < _LEAST_CONTRAST,
        }
        if "defects" in outputs:
            # The first that holds explains the rest: what is no face may also seem covered.
            doubts[_DOUBTS[DEFECTS[np.argmax(outputs["defects"] > 0.5)]]] = clarity < 0.5
        else:
            doubts["the face is blurred or partly covered"] = clarity < 0.5
        return Face(
            detection=detection,
            crop=crop,
            outputs={name: outputs[name] for name in ("scores", "units") if name in outputs},
            doubts=[doubt for doubt, holds in doubts.items() if holds],
            weight=clarity * min(pixels / (1.5 * _LEAST_FACE_PIXELS), 1),
            pose=HeadPose(
                yaw, pitch, detection.square.turned(roll).turn_deg if detection else roll
            ),
            box=tuple(sight.shrink * length for length in box),  # type: ignore[arg-type]
        )


def _is_cut_off(face: Detection | None, width: int, height: int) -> bool:
    """Whether much of its box is missing. Forehead and ears may be, as in a tight portrait."""
    if face is None:
        return False
    share = np.prod(_clipped(face.box, width, height)[2:]) / np.prod(face.box[2:])
    margin = _FEATURES_MARGIN * face.square.side
    has_features = (
        abs(face.landmarks - (width / 2, height / 2)) + margin < (width / 2, height / 2)
    ).all()
    return bool(share < (_LEAST_SHARE_WITH_FEATURES if has_features else _LEAST_SHARE_IN_PICTURE))


def _clipped(box: Box, width: int, height: int) -> Box:
    left, right = (min(max(x, 0), width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(y, 0), height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top
