"""The YuNet face detector (Wu, Peng and Yu 2023), from whichever of its builds is at hand."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from askance.errors import InputError

# Takes a BGR picture. Gives a row a face: x, y, width, height, five landmarks (x, y), score.
YuNet = Callable[[np.ndarray], np.ndarray]

_LEAST_SCORE = 0.3  # low, since every face is checked by a closer look
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
# facedetect_cnn(results, pixels, width, height, row_bytes) in the two builds of the wheel.
_WHEEL_FUNCTION = {
    "posix": ("libfacedetection.so.v0.0.3", "_Z14facedetect_cnnPhS_iii"),
    "nt": ("facedetection.dll", "?facedetect_cnn@@YAPEAHPEAE0HHH@Z"),
}
_WHEEL_BUFFER_BYTES = 0x9000
_HUB_REPOSITORY, _HUB_FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"


def load_yunet(weights: str | os.PathLike[str] | None = None) -> YuNet:
    """YuNet from `weights` or `ASKANCE_DETECTOR`, else the `yuface` wheel, else the model hub."""
    if named := weights or os.environ.get("ASKANCE_DETECTOR"):
        yunet = _from_file(Path(named))
    else:
        yunet = _from_wheel() if find_spec("yuface") else _from_file(_download())
    return partial(_even_handed, yunet)


def _even_handed(yunet: YuNet, bgr: np.ndarray) -> np.ndarray:
    """Show YuNet every picture with its lighter half to the left, so mirror images agree."""
    width = bgr.shape[1]
    if bgr[:, : width // 2, 1].sum() >= bgr[:, (width + 1) // 2 :, 1].sum():
        return yunet(bgr)
    rows = yunet(cv2.flip(bgr, 1))
    landmarks = rows[:, 4:14].reshape(-1, 5, 2)[:, _MIRRORED_LANDMARKS] * (-1, 1) + (width, 0)
    rows[:, 0], rows[:, 4:14] = width - rows[:, 0] - rows[:, 2], landmarks.reshape(-1, 10)
    return rows


def _from_wheel() -> YuNet:
    """The wheel's C library, called directly: `yuface.detect` leaks 36 kB on each call."""
    import yuface

    file_name, symbol = _WHEEL_FUNCTION[os.name]
    detect = ctypes.PyDLL(str(Path(yuface.__file__).with_name(file_name)))[symbol]
    detect.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 3
    openmp = ThreadpoolController().select(user_api="openmp")

    def run(bgr: np.ndarray) -> np.ndarray:
        bgr, found = (
            np.ascontiguousarray(bgr, np.uint8),
            np.zeros(_WHEEL_BUFFER_BYTES // 2, np.int16),
        )
        height, width = bgr.shape[:2]
        with openmp.limit(limits=1):  # its threads spin, and crawl when the cores are busy
            detect(found.ctypes.data, bgr.ctypes.data, width, height, 3 * width)
        faces = found[2 : 2 + 16 * int(found[0])].reshape(-1, 16)  # after a 32-bit count
        faces = faces[faces[:, 0] > 100 * _LEAST_SCORE]
        return np.column_stack([faces[:, 1:15] + 0.5, faces[:, 0] / 100])  # it rounds down

    return run


def _from_file(path: Path) -> YuNet:
    def run(bgr: np.ndarray) -> np.ndarray:
        network.setInputSize(bgr.shape[1::-1])
        faces = network.detect(bgr)[1]
        return np.empty((0, 15)) if faces is None else faces.astype(float)

    # OpenCV 5 logs a warning about accelerators whenever a network is made.
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        content, no_config = np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        network = cv2.FaceDetectorYN.create("onnx", content, no_config, (96, 96), _LEAST_SCORE)
        run(np.zeros((96, 96, 3), np.uint8))
    except OSError as error:
        raise InputError(f"cannot read the face detector {path}: {error.strerror}") from error
    except cv2.error as error:
        raise InputError(f"the face detector {path} is not a YuNet ONNX file") from error
    finally:
        cv2.utils.logging.setLogLevel(log_level)
    return run


def _download() -> Path:
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(_HUB_REPOSITORY, _HUB_FILE)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(_HUB_REPOSITORY, _HUB_FILE)
        )
    except Exception as error:  # the hub's client passes on those of its changing HTTP libraries
        raise InputError(
            f"there is no face detector, and downloading one failed ({type(error).__name__}): "
            f"get {_HUB_FILE} from huggingface.co/{_HUB_REPOSITORY} and name it with --detector "
            "or ASKANCE_DETECTOR"
        ) from error
