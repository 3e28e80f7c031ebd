"""Running a face detector of YuNet's design (Wu, Peng and Yu 2023)."""

import os
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from askance.errors import InputError
from askance.io.guard import parsing
from askance.io.intrinsics import stamp
from askance.models.registry import WEIGHTS
from askance.runtime import inference_session

STRIDES = (8, 16, 32)
HEADS = ("cls", "obj", "bbox", "kps")
OUTPUTS = [f"{head}_{stride}" for head in HEADS for stride in STRIDES]
LEAST_SCORE = 0.3  # low, since every face is checked by a closer look
_SAME_FACE = 0.3  # the intersection over union from which two boxes frame one face
_WEIGHED_ROWS = 32
# Of a face's row: the order of its columns in a mirror image, and those that start at its cell.
_MIRRORED_COLUMNS = np.r_[0:4, 6, 7, 4, 5, 8, 9, 12, 13, 10, 11, 14]
_X_COLUMNS = np.r_[0, 4:14:2]
_CORNER_OF_COLUMNS = np.array([np.isin(range(14), _X_COLUMNS + down) for down in (0, 1)], float)


class YuNet:
    """The network in a serialised ONNX model."""

    def __init__(self, graph: bytes, is_shipped: bool = False) -> None:
        self._session = inference_session(graph)
        self._input = self._session.get_inputs()[0].name
        self.is_shipped = is_shipped
        # The shipped graph has joined its strides already.
        self._is_joined = len(self._session.get_outputs()) == len(HEADS)

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """A row for each face, surest first: centre x and y, width, height, five landmarks, score.

        Every picture is shown with its lighter half to the left, so that mirror images agree.
        """
        if is_lighter_on_the_left(rgb):
            return self._faces(rgb)
        rows = self._faces(rgb[:, ::-1])[:, _MIRRORED_COLUMNS]
        rows[:, _X_COLUMNS] = rgb.shape[1] - rows[:, _X_COLUMNS]
        return rows

    def _faces(self, rgb: np.ndarray) -> np.ndarray:
        height, width = rgb.shape[:2]
        planes = np.zeros((1, 3, *padded(height, width)), np.float32)
        planes[0, ::-1, :height, :width] = rgb.transpose(2, 0, 1)
        heads = self._session.run(HEADS if self._is_joined else OUTPUTS, {self._input: planes})
        if not self._is_joined:
            heads = [np.concatenate(heads[first : first + 3], axis=1) for first in (0, 3, 6, 9)]
        is_face, overlap, boxes, landmarks = heads
        scores = np.sqrt(is_face * overlap).ravel()
        (kept,) = (scores > LEAST_SCORE).nonzero()
        kept = kept[(-scores[kept]).argsort(kind="stable")]
        cells = anchors(*planes.shape[2:])[kept]
        parts = boxes[0, kept], landmarks[0, kept], scores[kept, None]
        rows = np.concatenate(parts, axis=1, dtype=float)
        rows[:, 2:4] = np.exp(rows[:, 2:4])
        rows[:, :-1] = (rows[:, :-1] + cells[:, :2] @ _CORNER_OF_COLUMNS) * cells[:, 2:]
        return _merged(rows)


def is_lighter_on_the_left(rgb: np.ndarray) -> bool:
    """Whether the picture's left half is at least as light as its right."""
    green = rgb[:: -(-len(rgb) // _WEIGHED_ROWS), :, 1].sum(axis=0, dtype=np.int32)
    return bool(green[: len(green) // 2].sum() >= green[(len(green) + 1) // 2 :].sum())


def padded(height: int, width: int) -> tuple[int, int]:
    """The least shape of whole cells that holds a picture."""
    return height + -height % STRIDES[-1], width + -width % STRIDES[-1]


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
    return YuNet((WEIGHTS / "detector.onnx").read_bytes(), is_shipped=True)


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
        centres, sizes = rows[:, :2], rows[:, 2:4]
        reach = (sizes + sizes[0]) / 2 - abs(centres - centres[0])
        sides = np.minimum(np.maximum(reach, 0), np.minimum(sizes, sizes[0]))
        shared, areas = sides[:, 0] * sides[:, 1], sizes[:, 0] * sizes[:, 1]
        same = shared * (1 + 1 / _SAME_FACE) > areas + areas[0]
        same[0] = True
        weights = ((rows[:, -1] - LEAST_SCORE) ** 4 + 1e-30) * same
        faces.append(weights @ rows / weights.sum())
        faces[-1][-1], rows = rows[0, -1], rows[~same]
    return np.array(faces).reshape(-1, 15)
