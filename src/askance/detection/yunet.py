"""Running a face detector of YuNet's design (Wu, Peng and Yu 2023)."""

import os
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.intrinsics import stamp
from askance.models.registry import WEIGHTS
from askance.runtime import inference_session

STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps") for stride in STRIDES]
LEAST_SCORE = 0.3  # low, since every face is checked by a closer look
_SAME_FACE = 0.3  # the intersection over union from which two boxes frame one face
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


class YuNet:
    """The network in a serialised ONNX model."""

    def __init__(self, graph: bytes) -> None:
        self._session = inference_session(graph)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """A row for each face, surest first: centre x and y, width, height, five landmarks, score.

        Every picture is shown with its lighter half to the left, so that mirror images agree.
        """
        width = rgb.shape[1]
        if sum(cv2.sumElems(rgb[:, : width // 2])) >= sum(cv2.sumElems(rgb[:, (width + 1) // 2 :])):
            return self._faces(rgb)
        rows = self._faces(rgb[:, ::-1])
        landmarks = rows[:, 4:14].reshape(-1, 5, 2)[:, _MIRRORED_LANDMARKS] * (-1, 1) + (width, 0)
        rows[:, 0], rows[:, 4:14] = width - rows[:, 0], landmarks.reshape(-1, 10)
        return rows

    def _faces(self, rgb: np.ndarray) -> np.ndarray:
        height, width = rgb.shape[:2]
        padded = height + -height % STRIDES[-1], width + -width % STRIDES[-1]
        planes = np.zeros((1, 3, *padded), np.float32)
        planes[0, ::-1, :height, :width] = rgb.transpose(2, 0, 1)
        outputs = self._session.run(OUTPUTS, {self._input: planes})
        is_face, overlap, boxes, landmarks = (
            np.concatenate(outputs[first : first + 3], axis=1)[0] for first in (0, 3, 6, 9)
        )
        scores = np.sqrt(is_face * overlap)[:, 0]
        kept = np.flatnonzero(scores > LEAST_SCORE)
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        corners, strides = np.hsplit(anchors(*padded)[kept], [2])
        centres, sizes = corners + boxes[kept, :2], np.exp(boxes[kept, 2:])
        lengths = np.hstack([centres, sizes, np.tile(corners, 5) + landmarks[kept]]) * strides
        return _merged(np.column_stack([lengths, scores[kept]]))


def load_yunet(weights: str | os.PathLike[str] | None = None) -> YuNet:
    """The YuNet file that `weights` or `ASKANCE_DETECTOR` names, or else the shipped detector."""
    named = weights or os.environ.get("ASKANCE_DETECTOR")
    return (
        _from_file(Path(named), Path(named).exists() and stamp(Path(named)))
        if named
        else _shipped()
    )


@lru_cache(16)
def anchors(height: int, width: int) -> np.ndarray:
    """The column, row and stride of each cell that the network answers for, in its order."""
    cells = (np.indices((height // stride, width // stride)).reshape(2, -1) for stride in STRIDES)
    return np.vstack(
        [
            np.column_stack([columns, rows, np.full(len(rows), float(stride))])
            for (rows, columns), stride in zip(cells, STRIDES, strict=True)
        ]
    )


@cache
def _shipped() -> YuNet:
    return YuNet((WEIGHTS / "detector.onnx").read_bytes())


@lru_cache(4)
def _from_file(path: Path, version: object) -> YuNet:
    import onnx

    try:
        with parsing(path, "a YuNet ONNX file"):
            model = onnx.load(path, "protobuf")
            # OpenCV's copy declares one picture size, though its layers take any.
            for value in model.graph.input[0], *model.graph.output:
                value.type.tensor_type.ClearField("shape")
            model.graph.ClearField("value_info")
            yunet = YuNet(model.SerializeToString())
            yunet(np.zeros((96, 64, 3), np.uint8))
    except InputError as error:
        raise InputError(f"cannot read the face detector {path}: {error}") from error
    return yunet


def _merged(rows: np.ndarray) -> np.ndarray:
    """One row for each group of overlapping ones: their weighted mean, with the best score.

    A mean moves smoothly, where the best row alone would jump between cells from frame to frame.
    """
    faces = []
    while len(rows):
        low, high = rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        areas = rows[:, 2] * rows[:, 3]
        same = shared > _SAME_FACE * (areas + areas[0] - shared)
        same[0] = True
        weights = (rows[same, -1] - LEAST_SCORE) ** 4 + 1e-30
        faces.append([*weights @ rows[same, :-1] / weights.sum(), rows[0, -1]])
        rows = rows[~same]
    return np.array(faces).reshape(-1, 15)
