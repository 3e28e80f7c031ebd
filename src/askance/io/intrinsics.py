"""A depth camera's calibration, as numbers or in the files that recorders write."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from askance.errors import InputError
from askance.geometry.camera import Calibration, ColorCamera, Intrinsics, rigid_motion
from askance.io.guard import parsing
from askance.io.sources import Camera
from askance.io.text import decode, read_number_lines, to_numbers

_NAMES = (
    *("intrinsics.json", "depth.cal", "intrinsic.json", "camera_intrinsic.json"),
    *("camera_info.yaml", "intrinsics.yaml", "intrinsics.txt"),
)
_RECORD3D_NAMES = ("metadata.json", "metadata")
_CAL_NUMBERS = 27  # BIWI's matrix, distortion, rotation, translation in mm, and image size
_MAX_OFF_CENTRE = 0.12  # of the image's side; calibrated sensors stay within 0.05
_MOST_BYTES = 50_000_000  # Record3D's holds a pose for each frame
# What each maker calls it, in lower case and without spaces.
_MATRIX = ("intrinsic_matrix", "camera_matrix", "k")
_FOUR = (("fx",), ("fy",), ("cx", "ppx"), ("cy", "ppy"))
_SIZE = (
    ("width", "image_width", "w", "resolutionx"),
    ("height", "image_height", "h", "resolutiony"),
)
_DISTORTION = ("distortion_coefficients", "coeffs", "d")
_NAMED_NUMBER = re.compile(
    r"(?m)^[ \t\"]*([a-z][a-z_ ]*?):?[ \t\"]*[,;:=\t][ \t\"]*([-+.\d][-+.,\de]*)"
)


def intrinsics_beside(frame: Path) -> Path | None:
    """The file of a frame's intrinsics: its own, its folder's, or that above a `depth` folder."""
    own = (frame.with_name(f"{frame.stem}_metadata{ending}") for ending in (".csv", ".txt"))
    folders = [frame.parent, *[frame.parent.parent] * ("depth" in frame.parent.name.lower())]
    shared = (folder / name for folder in folders for name in _NAMES)
    found = next(filter(Path.is_file, (*own, *shared)), None)
    exports = (folder / name for folder in folders for name in _RECORD3D_NAMES)
    return found or next((p for p in exports if p.is_file() and _is_record3d(stamp(p))), None)


def stamp(path: Path) -> tuple[Path, int, int, int]:
    """What changes whenever a file does."""
    status = path.stat()
    return path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def to_intrinsics(camera: Camera) -> Intrinsics:
    """Intrinsics from a file, the text `fx,fy,cx,cy`, those four numbers or a camera matrix."""
    return to_calibration(camera).intrinsics


def to_calibration(camera: Camera) -> Calibration:
    """As `to_intrinsics`, with whatever else a file says."""
    if isinstance(camera, Calibration):
        return camera
    if not isinstance(camera, str | PathLike):
        return Calibration(camera if isinstance(camera, Intrinsics) else _from_numbers(camera))
    path = Path(camera)
    if not path.exists() and str(camera).count(",") >= 3:
        return Calibration(_from_numbers(to_numbers(str(camera).strip("[]() ").replace(",", " "))))
    try:
        with parsing(path, "a file of intrinsics"):
            colour = path.with_name("rgb.cal")
            has_colour = path.name == "depth.cal" and colour.is_file()
            return _read(stamp(path), stamp(colour) if has_colour else None)
    except InputError as error:
        raise InputError(f"cannot read intrinsics from {path}: {error}") from error


def from_entries(entries: Mapping[str, Any]) -> Calibration:
    """The calibration in named values: Open3D's, ROS's, RealSense's or Record3D's."""
    entries = {str(name).lower().replace(" ", ""): value for name, value in entries.items()}
    if isinstance(inner := entries.get("intrinsic") or entries.get("intrinsics"), Mapping):
        return from_entries({k: v for k, v in entries.items() if v is not inner} | dict(inner))

    def entry(*names: str) -> Any:
        value = next((entries[name] for name in names if name in entries), None)
        return value.get("data") if isinstance(value, Mapping) else value

    numbers = entry(*_MATRIX)
    if numbers is None and None in (numbers := [entry(*names) for names in _FOUR]):
        raise InputError(
            "it needs a matrix named intrinsic_matrix, camera_matrix or K, or else fx, fy and "
            "cx, cy (or ppx, ppy)"
        )
    size = [int(float(side)) for names in _SIZE if (side := entry(*names)) is not None]
    scale, fps = (float(entry(*names) or 0) for names in (("depth_scale", "depth_units"), ("fps",)))
    if not (0 <= scale < np.inf and 0 <= fps < np.inf):
        raise InputError(f"its depth scale and fps must be above 0; got {scale:g} and {fps:g}")
    distortion = entry(*_DISTORTION)
    times = tuple(map(float, entry("frametimestamps") or ()))
    return Calibration(
        _from_numbers(numbers, *size),
        depth_scale=1 / scale if 0 < scale < 1 else scale or None,  # RealSense gives metres a unit
        distortion=() if distortion is None else tuple(map(float, distortion)),
        any_resolution="w" in entries,
        fps=fps or None,
        times_s=tuple(time - times[0] for time in times),
    )


def fitted(calibration: Calibration, width: int, height: int) -> Intrinsics:
    """The intrinsics for a frame, refusing those that were made for frames of another size."""
    camera = calibration.intrinsics
    if camera.width and camera.height:
        made_for = f"{camera.width} × {camera.height}"
        fits = (camera.width, camera.height) == (width, height)
        if calibration.any_resolution and camera.width * height == camera.height * width:
            return camera.resized(width, height)
    else:
        made_for = f"about {2 * camera.cx:.0f} × {2 * camera.cy:.0f} (going by cx and cy)"
        fits = max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) <= _MAX_OFF_CENTRE
    if not fits:
        raise InputError(
            f"the intrinsics are for another resolution, {made_for}, and the frame is "
            f"{width} × {height}: give intrinsics for this size, with its width and height if the "
            "frame is cropped"
        )
    return camera


@lru_cache(8)
def _is_record3d(file: tuple[Path, int, int, int]) -> bool:
    return file[1] < _MOST_BYTES and b'"K"' in file[0].read_bytes()


@lru_cache(8)  # a recording's frames share one file
def _read(file: tuple[Any, ...], colour_file: tuple[Any, ...] | None) -> Calibration:
    path, data = file[0], file[0].read_bytes()
    text = decode(data)
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        return from_entries(json.loads(text, object_pairs_hook=_each_once))
    if path.suffix.lower() in (".yaml", ".yml"):
        from ruamel.yaml import YAML

        plain = re.sub(r"%YAML:.*|!!opencv-matrix", "", text)  # OpenCV's dialect
        return from_entries(next(filter(None, YAML(typ="safe").load_all(plain))))
    named = _NAMED_NUMBER.findall(text.lower().replace("\r", "\n"))
    if any(name == "fx" for name, _ in named):
        return from_entries({name: value.strip(",").replace(",", ".") for name, value in named})
    depth = _from_table(data)
    colour = _from_table(colour_file[0].read_bytes()) if colour_file else None
    if depth.color and colour and colour.color:
        motion = colour.color.from_depth @ np.linalg.inv(depth.color.from_depth)
        return replace(depth, color=ColorCamera(colour.intrinsics, motion))
    return replace(depth, color=None)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if repeated := [name for name, value in pairs if entries[name] != value]:
        raise InputError(f"it gives two different values for {repeated[0]}")
    return entries


def _from_table(data: bytes) -> Calibration:
    """A bare matrix, or a BIWI file, whose own place in the rig is returned as `color`."""
    rows = [to_numbers(line) for line in read_number_lines(data)]
    numbers = np.concatenate(rows)
    if len(numbers) != _CAL_NUMBERS:
        is_wide = len(rows) > 1 and len(rows[0]) == 4
        return Calibration(_from_numbers(numbers if is_wide or len(numbers) == 16 else numbers[:9]))
    camera = _from_numbers(numbers[:9], *numbers[-2:].astype(int).tolist())
    place = ColorCamera(camera, rigid_motion(numbers[13:22], numbers[22:25] / 1000))
    return Calibration(camera, color=place)


def _from_numbers(numbers: object, *size: int) -> Intrinsics:
    try:
        values = np.asarray(numbers, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"intrinsics must be numbers: {error}") from error
    if len(values) in (9, 12, 16):
        matrix = values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3]
        matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D stores it by columns
        if matrix[2].tolist() != [0, 0, 1]:
            raise InputError(f"a camera matrix is fx 0 cx, 0 fy cy, 0 0 1; got {values.tolist()}")
        values = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
    if len(values) != 4:
        raise InputError(f"intrinsics are fx,fy,cx,cy or a 3 × 3 matrix; got {len(values)} numbers")
    fx, fy, cx, cy = values.tolist()
    return Intrinsics(fx, fy, cx, cy, *size)
