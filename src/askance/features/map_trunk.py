"""A small convolutional network's description of a cylinder map."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from askance.compiled import kernel
from askance.features.cylinder import COLUMN_STEP, ROW_STEP
from askance.runtime import inference_session

GRAPH_FILE = Path(__file__).with_suffix(".onnx")
# Side, stride and outputs of each convolution. A dense layer follows them.
CONVOLUTIONS = ((5, 2, 16), (3, 1, 32), (3, 2, 48), (3, 1, 48), (3, 2, 64), (3, 1, 64))
IMAGE_SHAPE = (65, 41, 3)  # odd sides, so that strides sample a mirror image alike
N_OUTPUTS = 128
_TOP, _LEFT = 18, 18  # hair and ears lie above and beside the image
MIRROR = np.array([1, -1, 1], np.float32)


def weight_shapes() -> dict[str, tuple[int, int]]:
    """Each layer's matrix: a row for each input, in row, column, channel order, then the bias."""
    (height, width, channels), shapes = IMAGE_SHAPE, {}
    for number, (side, stride, outputs) in enumerate(CONVOLUTIONS):
        shapes[f"convolution_{number}"] = (side * side * channels + 1, outputs)
        height, width, channels = -(-height // stride), -(-width // stride), outputs
    return shapes | {"dense": (height * width * channels + 1, N_OUTPUTS)}


def graph_arrays(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The layers' matrices, laid out as the graph takes them."""
    arrays = {f"{name}.bias": matrix[-1] for name, matrix in weights.items()}
    for number, (side, _, outputs) in enumerate(CONVOLUTIONS):
        filters = weights[f"convolution_{number}"][:-1].reshape(side, side, -1, outputs)
        arrays[f"convolution_{number}.weight"] = filters.transpose(3, 2, 0, 1)
    arrays["dense.weight"] = weights["dense"][:-1]
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


class Trunk:
    """The network with one model's weights, which have the `weight_shapes`."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = dict(weights)
        self._session = inference_session(GRAPH_FILE.read_bytes(), graph_arrays(weights))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trunk, (self.weights,)

    def features(self, heights: np.ndarray) -> np.ndarray:
        """The last hidden layer, averaged over a map and its mirror image."""
        image = slope_image(np.ascontiguousarray(heights, np.float32))
        images = np.stack([image, image[:, ::-1] * MIRROR])
        return self._session.run(None, {"images": images})[0].mean(axis=0)


def slope_image(heights: np.ndarray) -> np.ndarray:
    """The network's input at half the map's size: slope down, slope across, and 1 where seen."""
    rows, columns, _ = IMAGE_SHAPE
    half, image = np.empty((rows + 1, columns + 1), np.float32), np.zeros(IMAGE_SHAPE, np.float32)
    _draw_slopes(heights, half, image)
    return image


@kernel
def _draw_slopes(heights: np.ndarray, half: np.ndarray, image: np.ndarray) -> None:
    rows, columns = image.shape[0], image.shape[1]
    for i in range(rows + 1):
        for j in range(columns + 1):
            total = count = 0.0
            for k in range(4):
                value = heights[_TOP + 2 * i + k // 2, _LEFT + 2 * j + k % 2]
                total, count = total + (value if value == value else 0), count + (value == value)
            half[i, j] = total / count
    for i in range(rows):
        for j in range(columns):
            a, b, c, d = half[i, j], half[i, j + 1], half[i + 1, j], half[i + 1, j + 1]
            down, across = (c + d - a - b) / (4 * ROW_STEP), (b + d - a - c) / (4 * COLUMN_STEP)
            if down == down:
                scale = 2 / np.sqrt(1 + down * down + across * across)
                image[i, j, 0], image[i, j, 1], image[i, j, 2] = down * scale, across * scale, 1
