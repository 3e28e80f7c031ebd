from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from askance.io.ros_images import decode_image

ROWS, COLUMNS = np.indices((30, 42))
RGB = np.uint8(np.dstack([200 - 3 * ROWS, 60 + 2 * COLUMNS, 30 + ROWS + COLUMNS]))


def mosaic(order):
    channels = np.reshape(["rgb".index(letter) for letter in order], (2, 2))
    return RGB[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


ENCODED = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "rgba8": cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA),
    "bgra8": cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA),
    "yuv422": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "yuyv": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    **{f"bayer_{order}8": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
}


@pytest.mark.parametrize("encoding", ENCODED)
def test_every_colour_encoding_gives_rgb(encoding):
    rows = np.pad(ENCODED[encoding].reshape(30, -1), ((0, 0), (0, 6)))
    message = SimpleNamespace(
        encoding=encoding, height=30, width=42, step=rows.shape[1], data=rows.ravel()
    )
    assert np.abs(decode_image(message) - RGB.astype(int)).max() <= 5
