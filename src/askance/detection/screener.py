"""A quick look over a picture, which spares most portraits the detector's scan.

Its network learned from the detector to mark whatever might be a face, in a third of the time.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from askance.detection.square import Square
from askance.detection.yunet import anchors, is_lighter_on_the_left, padded
from askance.models.registry import WEIGHTS
from askance.runtime import InferenceSession, inference_session

LEAST_LOGIT, _LIKELY_LOGIT = -1.5, 2.0  # of a cell that might hold a face, and one that does
_MOST_OTHERS = 2  # a close look at more would cost as much as the scan
_DARK, _WEIGHED_ROWS = 100, 16  # a darker picture is left to the detector, which brightens it
# In heights of a face: cells this near are its own, and hair and ears reach this far.
_FACE_REACH, _HEAD_REACH = 0.45, 0.8


def lone_face(copies: Sequence[Image.Image], whole: Square) -> list[Square]:
    """The place of what seems a picture's only face, and then the few others that might be one.

    It is empty if the picture is not that simple. `copies` are the picture at the sizes of the
    detector's scans, and `whole` is the square on its longer edge.
    """
    cells = np.vstack([suspects(copy) for copy in copies])
    places: list[Square] = []
    while len(cells):
        logits = cells[:, 0]
        if places and (len(places) > _MOST_OTHERS or logits.max() > _LIKELY_LOGIT):
            return []
        best = cells[logits.argmax()]
        distances = np.hypot(cells[:, 1] - best[1], cells[:, 2] - best[2]) / best[3]
        is_own = distances < np.where(logits > 0, _FACE_REACH, _HEAD_REACH)
        weights = np.exp(2 * (logits - best[0])) * is_own
        right, down, height = (whole.side * weights @ cells[:, 1:] / weights.sum()).tolist()
        places.append(Square(whole.x + right, whole.y + down, height))
        cells = cells[~is_own]
    return places


def suspects(image: Image.Image) -> np.ndarray:
    """A logit, a centre and a height for each cell that might hold a face.

    Lengths are shares of the picture's longer edge, and centres are measured from its middle.
    """
    width, height = image.size
    rows = image.resize((width, min(height, _WEIGHED_ROWS)), Image.Resampling.NEAREST)
    facing = 1 if is_lighter_on_the_left(sampled := np.asarray(rows)) else -1
    if sampled[..., :3].max() < _DARK:
        return np.empty((0, 4))
    shown = image if facing > 0 else image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    rgb = shown.crop((0, 0, *padded(width, height))).tobytes("raw", "RGB")
    pixels = np.frombuffer(rgb, np.uint8).reshape(1, *padded(height, width), 3)
    cells = _session().run(None, {"pixels": pixels})[0][0]
    kept = np.flatnonzero(cells[:, 0] > LEAST_LOGIT)
    cells, places = cells[kept], anchors(*pixels.shape[1:3])[kept]
    centres = (places[:, :2] + cells[:, 1:3]) * places[:, 2:] - (width / 2, height / 2)
    lengths = np.column_stack([centres * (facing, 1), np.exp(cells[:, 3]) * places[:, 2]])
    return np.column_stack([cells[:, 0], lengths / max(height, width)])


@cache
def _session() -> InferenceSession:
    return inference_session((WEIGHTS / "screener.onnx").read_bytes())
