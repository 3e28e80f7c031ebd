"""A small convolutional network's description of a cylinder map, on NumPy's BLAS."""

from collections.abc import Mapping

import numpy as np

from askance.compiled import kernel
from askance.features.cylinder import COLUMN_STEP, ROW_STEP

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


def trunk_features(heights: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The last hidden layer, averaged over the map and its mirror image."""
    image = slope_image(np.ascontiguousarray(heights, np.float32))
    images = np.stack([image, image[:, ::-1] * MIRROR])
    for number, (side, stride, _) in enumerate(CONVOLUTIONS):
        windows = _windows(images, side, stride)
        images = _layer(windows, weights[f"convolution_{number}"])
    return _layer(images.reshape(2, -1), weights["dense"]).mean(axis=0)


@kernel
def slope_image(heights: np.ndarray) -> np.ndarray:
    """The network's input at half the map's size: slope down, slope across, and 1 where seen."""
    rows, columns, _ = IMAGE_SHAPE
    half, image = np.empty((rows + 1, columns + 1), np.float32), np.zeros(IMAGE_SHAPE, np.float32)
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
    return image


def _windows(images: np.ndarray, side: int, stride: int) -> np.ndarray:
    """Each window of zero-padded images as one row, so that a convolution is a matrix product."""
    count, height, width, channels = images.shape
    padded = np.zeros((count, height + side - 1, width + side - 1, channels), np.float32)
    padded[:, side // 2 : side // 2 + height, side // 2 : side // 2 + width] = images
    views = np.lib.stride_tricks.sliding_window_view(padded, (side, side, channels), (1, 2, 3))
    views = views[:, ::stride, ::stride]
    return views.reshape(*views.shape[:3], -1)


def _layer(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = inputs.reshape(-1, inputs.shape[-1]) @ weights[:-1]
    sums += weights[-1]
    return np.maximum(sums, 0, out=sums).reshape(*inputs.shape[:-1], -1)
