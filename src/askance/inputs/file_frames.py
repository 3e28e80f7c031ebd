"""A list of files as frames: colour joined to its depth, and folders as sequences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from askance.errors import InputError
from askance.inputs.frame import Frame, Stream
from askance.io.depth import calibration_for
from askance.io.files import DEPTH_ENDINGS, Kind, kind_of
from askance.io.intrinsics import intrinsics_beside
from askance.io.pairing import Image, pair_by_time
from askance.options import Options

_STREAM_WORD = re.compile(r"(aligned[_ -]?)?depths?|colou?rs?|rgb|images?|imgs?", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{9,13}\.\d+")  # seconds or milliseconds since 1970


@dataclass(frozen=True, eq=False)
class File:
    """A file, and a frame that names it but holds nothing yet."""

    path: Path
    kind: Kind
    frame: Frame

    @classmethod
    def of(cls, path: Path, frame: Frame, options: Options) -> "File":
        """The file with its kind. One that is broken goes by its name, to keep its place."""
        try:
            return cls(path, kind_of(path, options.intrinsics), frame)
        except InputError as error:
            is_depth = (
                path.suffix.lower() in DEPTH_ENDINGS or "depth" in "".join(path.parts[-2:]).lower()
            )
            return cls(path, "depth" if is_depth else "photo", replace(frame, error=str(error)))


def frames_of(files: Sequence[File], options: Options) -> list[Frame | File]:
    """A frame for each moment, with a sequence's frames together. Recordings stay files."""
    partners = _partners(files)
    taken, groups = set(partners.values()), defaultdict[object, list[File]](list)
    paired_folders = {c.path.parent: d.path.parent for d, c in partners.items()}
    paired_folders |= {folder: folder for folder in paired_folders.values()}
    for number, file in enumerate(files):
        if file.kind == "recording" or file.frame.number is None:
            groups[number].append(file)
        elif file not in taken:
            depth_folder = paired_folders.get(file.path.parent) if file.kind != "scan" else None
            stream = depth_folder or (file.path.parent, file.kind)
            groups[stream if depth_folder or options.sequence else number].append(file)
    return [item for group in groups.values() for item in _group_frames(group, partners, options)]


def _group_frames(
    files: list[File], partners: dict[File, File], options: Options
) -> Iterator[Frame | File]:
    if files[0].kind == "recording" or files[0].frame.number is None:
        yield files[0].frame if files[0].frame.error else files[0]
        return
    depth = next((file for file in files if file in partners), None)
    has_two_folders = bool(depth and partners[depth].path.parent != depth.path.parent)
    if depth and len({file.kind for file in files}) > 1:  # some colour has lost its depth
        files = sorted(files, key=_moment_order)
    times = _recorded_times(files, depth.path, options) if depth and has_two_folders else None
    is_sequence = options.sequence or times or (depth and _has_calibration_above(depth.path))
    folder = Path((depth or files[0]).frame.source).parent
    stream = Stream(str(folder.parent if has_two_folders else folder), (depth or files[0]).kind)
    for number, file in enumerate(files):
        frame = _frame(file, partners.get(file), options)
        time_s = times[number] if times and not options.sequence else None
        yield replace(frame, sequence=stream, time_s=time_s) if is_sequence else frame


def _frame(file: File, colour: File | None, options: Options) -> Frame:
    def part(file: File) -> dict[str, Path]:
        return {"color" if file.kind == "photo" else file.kind: file.path.absolute()}

    if colour is None:
        return file.frame if file.frame.error else replace(file.frame, **part(file))  # type: ignore[arg-type]
    named = colour if options.uses("crops") else file  # boxes are in the colour picture
    both = {"color": colour.path.absolute(), "depth": file.path.absolute()}
    columns = {**colour.frame.columns, **file.frame.columns}
    return replace(file.frame, source=named.frame.source, error=None, columns=columns, **both)  # type: ignore[arg-type]


def _partners(files: Sequence[File]) -> dict[File, File]:
    """The colour picture of each depth frame: named alike, or else nearest in time."""
    if not any(file.kind == "depth" for file in files):
        return {}
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for file in files:
        if file.kind in ("photo", "depth") and not file.frame.cropped:
            folder, name = _moment(file.path)
            if (time_s := _timestamp(name)) is None:
                by_name[folder, name].append(file)
            else:
                by_folder[folder].append(Image(time_s, file.kind == "depth", file))
    partners = {}
    for group in by_name.values():
        depths = [file for file in group if file.kind == "depth"]
        # A recorder may save a preview of the depth too, named as the depth is.
        colours = [f for f in group if f.kind == "photo" and "depth" not in f.path.stem.lower()]
        if len(depths) == len(colours) == 1:
            partners[depths[0]] = colours[0]
    for images in by_folder.values():
        pairs = pair_by_time(sorted(images, key=lambda image: image.time_s))
        partners |= {depth.content: colour.content for colour, depth in pairs if colour and depth}
    return partners


def _moment(path: Path) -> tuple[Path, str]:
    """A file's folder and name, without the words that say which stream it is of."""
    folder = path.parent.parent / f"[{_STREAM_WORD.sub('', path.parent.name)}]"
    return folder, _STREAM_WORD.sub("", path.stem).strip("_-. ").casefold()


def _moment_order(file: File) -> tuple[float, list[int]]:
    name = _moment(file.path)[1]
    return _timestamp(name) or 0, list(map(int, re.findall(r"\d+", name)))


def _timestamp(name: str) -> float | None:
    found = _TIMESTAMP.search(name)
    return None if found is None else float(found[0]) / (1000 if float(found[0]) > 1e11 else 1)


def _has_calibration_above(depth: Path) -> bool:
    found = intrinsics_beside(depth)
    return found is not None and found.parent != depth.parent


def _recorded_times(files: list[File], depth: Path, options: Options) -> list[float] | None:
    """Each frame's time from the first, by the files' names or by the recorder's own file."""
    stamps = [time_s for file in files if (time_s := _timestamp(file.path.stem))]
    if len(stamps) == len(files):
        return [round(time_s - stamps[0], 6) for time_s in stamps]
    with suppress(InputError):  # each frame's row will name the cause
        calibration = calibration_for(depth, options.intrinsics)
        if len(calibration.times_s) == len(files):
            return list(calibration.times_s)
        if calibration.fps:
            return [number / calibration.fps for number in range(len(files))]
    return None
