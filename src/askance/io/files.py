"""Which files askance reads, and as what."""

import re
from pathlib import Path

from askance.errors import InputError
from askance.io.depth import holds_depth_values, read_depth
from askance.io.intrinsics import intrinsics_beside
from askance.io.scans import SCAN_READERS, read_scan
from askance.io.sources import Camera, DepthFrame, Photo, Scan

PHOTO_ENDINGS = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif")
DEPTH_ENDINGS = (".npy", ".bin")
VIDEO_ENDINGS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".gif")
INPUTS_OF = {"clouds": "scans and depth frames", "crops": "photos and video"}  # by model.reads
_ENDINGS = (*SCAN_READERS, *DEPTH_ENDINGS, *PHOTO_ENDINGS, *VIDEO_ENDINGS)


def is_video(path: Path) -> bool:
    """Whether the file's ending is that of a video."""
    return path.suffix.lower() in VIDEO_ENDINGS


def find_files(folder: Path, *, avoid: Path | None = None) -> tuple[list[Path], int]:
    """The inputs in a folder and below it, `2` before `10`, and the number of other files.

    Hidden subfolders are left out, and so is `avoid`.
    """
    inputs, n_strays, pending = [], 0, [folder]
    visited = {avoid.resolve()} - {folder.resolve()} if avoid else set()
    while pending:
        path = pending.pop()
        if not path.is_dir():
            if _is_input(path):
                inputs.append(path)
            else:
                n_strays += 1
        elif (path == folder or not path.name.startswith(".")) and path.resolve() not in visited:
            visited.add(path.resolve())  # links may lead in a circle
            pending += sorted(path.iterdir(), key=_natural_order, reverse=True)
    return inputs, n_strays


def is_3d(content: object, intrinsics: Camera | None = None) -> bool:
    """Whether a file or object is a scan or depth frame, as a deep image with intrinsics is."""
    if not isinstance(content, Path):
        return isinstance(content, DepthFrame | Scan)
    if content.suffix.lower() in (*SCAN_READERS, *DEPTH_ENDINGS):
        return True
    return has_intrinsics(content, intrinsics) and holds_depth_values(content)


def has_intrinsics(path: Path, intrinsics: Camera | None) -> bool:
    """Whether intrinsics were given, or lie beside the file."""
    return intrinsics is not None or intrinsics_beside(path) is not None


def read_file(
    path: Path,
    intrinsics: Camera | None = None,
    depth_scale: float | None = None,
    enough: int | None = None,
) -> Photo | DepthFrame | Scan:
    """Read any input but a video. `enough` is as for `read_photo`."""
    if path.suffix.lower() in SCAN_READERS:
        return read_scan(path)
    if is_3d(path, intrinsics):
        return read_depth(path, intrinsics, depth_scale)
    if path.suffix.lower() not in PHOTO_ENDINGS and path.exists():
        raise InputError(f"a file to read ends in one of {' '.join(_ENDINGS)}")
    from askance.io.photos import read_photo

    return read_photo(path, enough)


def _is_input(path: Path) -> bool:
    ending = path.suffix.lower()
    if ending == ".bin" and "depth" not in path.stem.lower():  # BIWI keeps poses in .bin too
        return False
    return ending in _ENDINGS and not path.name.startswith(".")


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.stem.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name
