"""The calibration that an Azure Kinect attaches to its Matroska recordings."""

import json
from typing import Any

from askance.errors import InputError
from askance.geometry.camera import Calibration, ColorCamera, Intrinsics, rigid_motion

# A depth image's size: the binned size of the sensor, and the image's corner within that.
_DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}


def kinect_calibration(
    attached: bytes, depth_size: tuple[int, int], colour_size: tuple[int, int] | None
) -> Calibration:
    """The calibration for the modes that gave images of these sizes."""
    try:
        listed = json.loads(attached.rstrip(b"\0"))["CalibrationInformation"]["Cameras"]
        cameras = {
            each["Location"].removeprefix("CALIBRATION_CameraLocation"): each for each in listed
        }
        side, left, top = _DEPTH_MODES[depth_size]
        k1, k2, k3, k4, k5, k6, _, _, p2, p1 = cameras["D0"]["Intrinsics"]["ModelParameters"][4:14]
        return Calibration(
            _in_pixels(cameras["D0"], side, side, left, top, depth_size),
            distortion=(k1, k2, p1, p2, k3, k4, k5, k6),
            color=_colour_camera(cameras["PV0"], *colour_size) if colour_size else None,
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"its calibration.json is not an Azure Kinect's for this depth mode ({error}): "
            "give --intrinsics"
        ) from error


def _colour_camera(camera: dict[str, Any], width: int, height: int) -> ColorCamera:
    """Every mode shows the sensor's whole width, and the middle of its height."""
    whole = width * camera["SensorHeight"] / camera["SensorWidth"]
    intrinsics = _in_pixels(camera, width, whole, 0, (whole - height) / 2, (width, height))
    return ColorCamera(
        intrinsics, rigid_motion(camera["Rt"]["Rotation"], camera["Rt"]["Translation"])
    )


def _in_pixels(
    camera: dict[str, Any],
    width: float,
    height: float,
    left: float,
    top: float,
    size: tuple[int, int],
) -> Intrinsics:
    """The file measures in shares of the sensor, from the corner of its first pixel."""
    cx, cy, fx, fy = camera["Intrinsics"]["ModelParameters"][:4]
    return Intrinsics(
        fx * width, fy * height, cx * width - left - 0.5, cy * height - top - 0.5, *size
    )
