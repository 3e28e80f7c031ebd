"""Which files askance reads, and as what."""

import logging
import pkgutil
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from askance.errors import InputError
from askance.io.depth import ARRAY_ENDINGS, count_arrays, read_depth, read_stack
from askance.io.intrinsics import intrinsics_beside, stamp
from askance.io.outputs import DRAWING
from askance.io.photos import describe_picture, read_pages, read_photo
from askance.io.scans import SCAN_READERS, companions, read_scan
from askance.io.sources import Camera, DepthFrame, Photo, Scan, Selection

Kind = Literal["photo", "depth", "scan", "recording"]
_PLAIN_PHOTOS = (".jpg", ".jpeg", ".jfif", ".jpe", ".mpo", ".bmp", ".ppm")  # one page, never depth
PHOTO_ENDINGS = (
    *_PLAIN_PHOTOS,
    *(".png", ".apng", ".tif", ".tiff", ".pgm", ".webp", ".avif", ".heic", ".heif", ".hif"),
)
DEPTH_ENDINGS = (*ARRAY_ENDINGS, ".bin", ".raw", ".exr")
VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".avi", ".webm", ".gif", ".ogv"),
    *(".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".vob", ".wmv", ".asf", ".flv"),
)
_BAG_ENDINGS = (".bag", ".db3", ".mcap")
# By name, so that a format's library is imported only when a file needs it.
_RECORDING_READERS = {
    **dict.fromkeys(VIDEO_ENDINGS, "askance.io.video:read_video"),
    **dict.fromkeys(_BAG_ENDINGS, "askance.io.bags:read_bag"),
    ".r3d": "askance.io.record3d:read_record3d",
}
INPUTS_OF = {"clouds": "scans and depth frames", "crops": "photos and video"}  # by model.reads
_ENDINGS = (*SCAN_READERS, *DEPTH_ENDINGS, *PHOTO_ENDINGS, *_RECORDING_READERS)
_DECIMAL = r"(?<![\d.,])\d+[.,]\d+(?![.,]?\d)"  # not part of a longer chain, as in a date


def is_recording(path: Path) -> bool:
    """Whether a path is a video or a camera's recording, by its name."""
    return path.suffix.lower() in _RECORDING_READERS or _is_bag_folder(path)


def kind_of(path: Path, intrinsics: Camera | None = None) -> Kind:
    """What a file holds. A deep grey picture is a depth frame if it has intrinsics."""
    ending = path.suffix.lower()
    if ending in _PLAIN_PHOTOS:
        return "photo"
    if ending in SCAN_READERS:
        return "scan"
    if is_recording(path):
        return "recording"
    if ending in DEPTH_ENDINGS:
        return "recording" if ending in ARRAY_ENDINGS and count_arrays(path) > 1 else "depth"
    if ending not in PHOTO_ENDINGS and path.exists():
        raise InputError(f"a file to read ends in one of {' '.join(_ENDINGS)}")
    n_pages, is_deep = describe_picture(path)
    if n_pages > 1:
        return "recording"
    return "depth" if is_deep and has_intrinsics(path, intrinsics) else "photo"


def is_3d(content: object) -> bool:
    """Whether a file or object is a scan or a depth frame."""
    if isinstance(content, Path):
        return kind_of(content) in ("depth", "scan")
    return isinstance(content, DepthFrame | Scan)


def has_intrinsics(path: Path, intrinsics: Camera | None) -> bool:
    """Whether intrinsics were given, or lie beside the file."""
    return intrinsics is not None or intrinsics_beside(path) is not None


def read_file(
    path: Path, intrinsics: Camera | None = None, depth_scale: float | None = None
) -> Photo | DepthFrame | Scan:
    """Read a file that holds one photo, depth frame or scan."""
    kind = kind_of(path, intrinsics)
    if kind == "recording":
        raise InputError("it holds several frames, and one is needed here")
    if kind == "depth":
        return read_depth(path, intrinsics, depth_scale)
    return read_scan(path) if kind == "scan" else read_photo(path)


def read_recording(
    path: Path, selection: Selection, intrinsics: Camera | None
) -> Iterator[tuple[int, Photo | DepthFrame]]:
    """The number and content of the wanted frames in a file that holds several."""
    if is_recording(path):
        reader = _RECORDING_READERS[".bag" if path.is_dir() else path.suffix.lower()]
        return pkgutil.resolve_name(reader)(path, selection, intrinsics)
    is_array = path.suffix.lower() in ARRAY_ENDINGS
    if is_array or (describe_picture(path)[1] and has_intrinsics(path, intrinsics)):
        return read_stack(path, selection, intrinsics)
    return read_pages(path, selection)


def files_read(paths: Sequence[Path]) -> list[Any]:
    """A stamp of all that reading these files may open: intrinsics, materials and textures too."""
    files = list(paths)
    for scan in (path for path in paths if path.suffix.lower() in SCAN_READERS):
        files += companions(scan)
    for path in (p for p in paths if p.suffix.lower() not in (*SCAN_READERS, *_PLAIN_PHOTOS)):
        files += filter(None, [intrinsics_beside(path)])
    return [stamp(path) if path.exists() else path for path in dict.fromkeys(files)]


def find_files(folder: Path, has_camera: bool = False) -> tuple[list[Path], list[Path]]:
    """The inputs in a folder and then in its subfolders, `2` before `10`, and the other files.

    Hidden subfolders are left out, and so are the pictures that askance drew.
    """
    inputs, others, pending, visited = list[Path](), list[Path](), [folder], set()
    while pending:
        if (current := pending.pop()).resolve() in visited:  # links may lead in a circle
            continue
        visited.add(current.resolve())
        children, folders = list(current.iterdir()), []
        for path in sorted(children, key=_natural_order([child.stem for child in children])):
            if path.is_dir() and not _is_bag_folder(path):
                folders += [] if path.name.startswith(".") else [path]
            elif not _is_input(path, has_camera):
                others.append(path)
            elif not _is_drawing(path):
                inputs.append(path)
        pending += reversed(folders)
    return inputs, others


def report_skipped(folder: Path, files: Sequence[Path]) -> None:
    """Say how many of a folder's files were not read, and how they end."""
    endings = Counter(path.suffix.lower() or "no ending" for path in files)
    if endings:
        counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
        logging.getLogger("askance").info(
            "%s: skipped %d other files (%s)", folder, len(files), counts
        )


def _is_bag_folder(path: Path) -> bool:
    has_index = (path / "metadata.yaml").exists()
    return has_index and any(child.suffix in _BAG_ENDINGS for child in path.iterdir())


def _is_input(path: Path, has_camera: bool) -> bool:
    ending, place = path.suffix.lower(), f"{path.parent.name}/{path.stem}".lower()
    if path.name.startswith("."):
        return False
    if ending in DEPTH_ENDINGS and ending != ".npy":  # many other programs use these endings
        if re.search(r"(^|[\W_])(pose|colou?r|rgb|infrared)($|[\W_])", path.stem.lower()):
            return False
        return "depth" in place or has_camera or has_intrinsics(path, None)
    return ending in _ENDINGS or path.is_dir()


def _is_drawing(path: Path) -> bool:
    with suppress(OSError):  # the reader will name the cause
        return path.suffix in (".jpg", ".png", ".mp4") and path.is_file() and DRAWING.matches(path)
    return False


def _natural_order(stems: Sequence[str]) -> Callable[[Path], tuple[list[Any], str]]:
    """Numbers in names go by value, and `0.033` comes before `0.1`.

    Where a folder has both `1.1` and `1.10`, the point parts two whole numbers instead.
    """

    def pieces(stem: str, decimals: bool) -> list[Any]:
        parts = re.split(rf"({_DECIMAL}|\d+)" if decimals else r"(\d+)", stem.casefold())
        return [Decimal(part.replace(",", ".")) if i % 2 else part for i, part in enumerate(parts)]

    dotted = {stem for stem in stems if re.search(_DECIMAL, stem)}
    decimals = bool(dotted) and len({(*pieces(stem, True),) for stem in dotted}) == len(dotted)
    return lambda path: (pieces(path.stem, decimals), path.name)
