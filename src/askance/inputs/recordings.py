"""Whatever a user gives, as recordings: runs of frames within which people are tracked."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from askance.datasets.dataset import Sample
from askance.datasets.manifest import is_manifest, read_manifest
from askance.errors import EndedEarly, InputError
from askance.inputs.file_frames import File, frames_of
from askance.inputs.frame import IN_MEMORY, Frame, Stream
from askance.io.files import VIDEO_ENDINGS, find_files, is_recording, read_recording, report_skipped
from askance.io.sources import DepthFrame, Photo, Scan
from askance.options import Options

_ONE_SOURCE = (str, PathLike, Photo, DepthFrame, Scan, np.ndarray, Image.Image)
_ADDRESS = re.compile(r"(https?|rtsps?|rtmps?|ftp|udp|tcp|srt|s3|gs):[/\\]", re.IGNORECASE)
_NO_ADDRESSES = (
    "addresses are not read, since askance opens no connection: save the file first or, for a "
    "live stream, pass its frames to askance.Session in Python"
)


@dataclass(frozen=True, eq=False)
class RecordedFrames:
    """The frames of a file that holds several, decoded anew on each pass."""

    file: File
    options: Options

    def __iter__(self) -> Iterator[Frame]:
        path, blank, options = self.file.path.absolute(), self.file.frame, self.options
        n_read, rate = 0, options.sequence
        try:
            for number, content in read_recording(path, options.selection, options.intrinsics):
                frame = replace(blank, number=number, time_s=number / rate if rate else None)
                frame = frame.holding(content)
                if options.selection.takes(number, frame.time_s):
                    n_read += 1
                    yield (
                        frame
                        if frame.time_s is None
                        else replace(frame, sequence=Stream(blank.source))
                    )
            if not n_read:
                raise InputError("it has no frame between the start and the end that were given")
        except InputError as error:
            last = error.n_frames if isinstance(error, EndedEarly) else None
            yield replace(blank, number=last, error=str(error))


@dataclass(frozen=True, eq=False)
class Recording:
    """A video, a sequence of frames, or one frame alone. `kind` is that of its files."""

    name: str
    frames: Iterable[Frame]
    kind: str = ""

    @property
    def is_still(self) -> bool:
        """Whether it is one frame that is part of no sequence."""
        return (
            isinstance(self.frames, list) and len(self.frames) == 1 and not self.frames[0].sequence
        )

    @property
    def file(self) -> Path | None:
        """The one file that holds all its frames, if it has several."""
        return self.frames.file.path if isinstance(self.frames, RecordedFrames) else None

    @property
    def outline(self) -> list[Frame]:
        """What is known of a `listed` recording's frames before any is decoded."""
        return (
            [self.frames.file.frame] if isinstance(self.frames, RecordedFrames) else [*self.frames]
        )

    def count_frames(self) -> int:
        """About how many frames of a `listed` recording will be read."""
        if not isinstance(self.frames, RecordedFrames):
            return len(self.outline)
        if self.frames.file.path.suffix.lower() not in VIDEO_ENDINGS:
            return 0
        from askance.io.video import count_frames

        return math.ceil(count_frames(self.frames.file.path, self.frames.options.selection))

    def listed(self) -> "Recording":
        """The recording in a form that can be kept, or sent to a worker."""
        return self if self.file else replace(self, frames=list(self.frames))


def find_recordings(source: Any, options: Options) -> Iterator[Recording]:
    """Split a source into recordings. A sequence's frames must be read before the next is taken.

    Frames that carry times are a sequence. With `sequence`, so are the files of each folder.
    """

    def sequence_of(item: Frame | File) -> Stream | None:
        return None if isinstance(item, File) else item.sequence

    for key, items in groupby(_items(source, options), sequence_of):
        if key is not None:
            yield Recording(key.name, in_sequence(items, options), key.kind)  # type: ignore[arg-type]
            continue
        for item in items:
            if isinstance(item, File):
                yield Recording(item.frame.source, RecordedFrames(item, options))
            else:
                yield Recording(item.source, [item])


def frame_in_memory(item: Any, number: int, options: Options) -> Frame:
    """A picture, depth frame or scan. With a time, or with `sequence`, it is part of a sequence."""
    frame = Frame(IN_MEMORY, number).holding(item)
    is_timed = options.sequence is not None or frame.time_s is not None
    return replace(frame, sequence=Stream(IN_MEMORY)) if is_timed else frame


def one_frame(item: Any, number: int, options: Options) -> Frame:
    """What a `Session` is given: a frame in memory, or the file of one."""
    if not isinstance(item, str | PathLike):
        return frame_in_memory(item, number, options)
    frame = _alone(Path(item), Frame(str(item), number), options)
    return replace(frame, sequence=Stream(IN_MEMORY)) if options.sequence else frame


def frame_of_sample(sample: Sample, options: Options) -> Frame:
    """A dataset's face, with all that the dataset knows of it."""
    blank = _blank(sample)
    if sample.read is None:
        return _alone(sample.path, blank, options)
    try:
        return blank.holding(sample.read())
    except InputError as error:
        return replace(blank, error=str(error))


def in_sequence(frames: Iterable[Frame], options: Options, first: int = 0) -> Iterator[Frame]:
    """Number and time a sequence's frames, and pass on those that are wanted."""
    for number, frame in enumerate(frames, first):
        time_s = (
            number / options.sequence if options.sequence and frame.time_s is None else frame.time_s
        )
        frame = replace(frame, number=number, time_s=time_s)
        if options.selection.is_past(frame.clock_s):
            return
        if options.selection.takes(number, frame.clock_s):
            yield frame


def _alone(path: Path, blank: Frame, options: Options) -> Frame:
    (item,) = frames_of([File.of(path, blank, options)], options)
    if isinstance(item, File):
        return replace(blank, error="it holds several frames, and one is needed here")
    return item


def _items(source: Any, options: Options) -> Iterator[Frame | File]:
    is_one = isinstance(source, _ONE_SOURCE) or not isinstance(source, Iterable)
    is_stack = isinstance(source, np.ndarray) and source.ndim == 4
    items = [source] if is_one and not is_stack else source
    for is_path, run in groupby(enumerate(items), lambda pair: isinstance(pair[1], str | PathLike)):
        if not is_path:
            yield from (frame_in_memory(item, number, options) for number, item in run)
            continue
        # Files can be paired only if they are known together, and an iterator may never end.
        for together in [list(run)] if isinstance(items, Sequence) else ([pair] for pair in run):
            files = [file for _, name in together for file in _files_at(name, options)]
            yield from frames_of(files, options)


def _files_at(name: str | PathLike[str], options: Options) -> list[File]:
    path = Path(name)
    try:
        if _ADDRESS.match(str(name)) and not path.exists():
            raise InputError(_NO_ADDRESSES)
        if path.is_dir() and not is_recording(path):
            paths, skipped = find_files(path, options.intrinsics is not None)
            report_skipped(path, skipped)
            if not paths:
                raise InputError("the folder holds no scans, depth frames, photos or videos")
            return [File.of(each, Frame(str(each)), options) for each in paths]
        if is_manifest(path):
            samples = read_manifest(path, labelled=False)
            return [File.of(sample.path, _blank(sample), options) for sample in samples]
    except (InputError, OSError) as error:
        return [File(path, "photo", Frame(str(name), None, error=str(error)))]
    return [File.of(path, Frame(str(path)), options)]


def _blank(sample: Sample) -> Frame:
    known = {
        "subject": sample.subject,
        "expression": sample.expression,
        "intensity": sample.intensity,
    }
    columns = {name: str(value) for name, value in known.items() if value not in (None, "")}
    return Frame(
        str(sample.path),
        eyes=sample.eyes,
        pose=sample.pose,
        cropped=sample.cropped,
        columns={**columns, **sample.columns},
    )
