"""Video, a frame at a time, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from askance.errors import InputError
from askance.io.atomic import replacing
from askance.io.sources import Photo
from askance.limits import MAX_VIDEO_PIXELS

# FFmpeg goes by content, and some of its formats are playlists that would open other files.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,gif", "max_pixels": str(MAX_VIDEO_PIXELS)}
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_ANY_TITLE: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_END_SLACK_S = 0.2  # headers round their duration, and may count an encoder's delay
_TICK = Fraction(1, 1000)


class VideoEnded(InputError):
    """A video was cut off or damaged; the frames that could be read were given first."""

    def __init__(self, message: str, n_frames: int) -> None:
        super().__init__(message)
        self.n_frames = n_frames


def read_video(path: Path, every: int = 1) -> Iterator[tuple[int, Photo]]:
    """The number and upright picture of every `every`th frame, at its presentation time."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        period = 1 / float(stream.guessed_rate or 25)
        converter = VideoReformatter()
        n_frames, n_damaged, time_s, end_s = 0, 0, -period, 0.0
        for packet in _packets(container):
            if packet.pts is not None or packet.dts is not None:
                ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, float(ticks * packet.time_base))
            if packet.stream.index != stream.index:
                continue
            try:
                frames = stream.decode(packet)
                n_damaged += packet.is_corrupt
            except av.FFmpegError:
                frames, n_damaged = [], n_damaged + 1
            for frame in frames:
                time_s = time_s + period if frame.time is None else frame.time
                if n_frames % every == 0:
                    pixels = _upright(frame, stream.sample_aspect_ratio, converter)
                    yield n_frames, Photo(pixels, time_s)
                n_frames += 1
        fault = _fault(path, container, end_s + period, n_damaged)
    if n_frames == 0:
        raise InputError(
            "no frame can be read: the video is cut off, damaged, or past the limit of "
            f"{MAX_VIDEO_PIXELS:,} pixels a frame"
        )
    if fault:
        where = f"its last frame is number {n_frames - 1}, at {time_s:.2f} s"
        raise VideoEnded(f"the video {fault}: {where}", n_frames)


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        container = av.open(str(path.absolute()), options=_OPTIONS, **_ANY_TITLE)
    except OSError as error:
        raise InputError(error.strerror) from error
    except av.FFmpegError as error:
        raise InputError(
            "the file is cut off or is not an MP4, MOV, MKV, AVI, WebM or GIF video"
        ) from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError("the file holds no video that can be decoded")
        yield container


def _packets(container: av.container.InputContainer) -> Iterator[av.Packet]:
    """The packets of all streams, since the header's duration is that of the longest."""
    try:
        yield from container.demux()
    except (av.FFmpegError, IndexError):  # IndexError: a stream that the header did not announce
        last = av.Packet()  # an empty packet asks for the frames that the decoder still holds
        last.stream, last.is_corrupt = container.streams.video[0], True
        yield last


def _upright(
    frame: av.VideoFrame, aspect: Fraction | None, converter: VideoReformatter
) -> np.ndarray:
    width = max(round(frame.width * min(aspect or 1, 4)), 1)
    pixels = converter.reformat(frame, width, format="rgb24").to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _fault(path: Path, container: av.container.InputContainer, end_s: float, n_damaged: int) -> str:
    """What is wrong with a video whose packets ran until `end_s`, if anything."""
    stream = container.streams.video[0]
    stated_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        stated_s = float(stream.frames * stream.time_base)  # FFmpeg shrinks `duration` to fit
    if end_s + _END_SLACK_S < stated_s:
        return f"ends early, though it should last {stated_s:.2f} s"
    if container.format.name == "gif":
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 64, 0))
            if b"\0;" not in file.read():
                return "ends early, without a GIF's last byte"
    return f"is cut off or damaged in {n_damaged} of its frames" if n_damaged else ""


def count_frames(path: Path) -> int:
    """About how many frames a video has, by its header; 0 if that does not say."""
    try:
        with _opened(path) as container:
            stream = container.streams.video[0]
            seconds = (container.duration or 0) / av.time_base
            return stream.frames or round(seconds * (stream.average_rate or 0))
    except InputError:
        return 0


@contextmanager
def video_file(path: Path, width: int, height: int) -> Iterator[Callable[[Photo], None]]:
    """A writer of timed RGB frames to an H.264 file."""
    with replacing(path) as partial, av.open(str(partial.absolute()), "w") as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.time_base = _TICK
        ticks = -1

        def write(photo: Photo) -> None:
            nonlocal ticks
            frame = av.VideoFrame.from_ndarray(photo.pixels, "rgb24")
            frame.pts = ticks = max(round((photo.time_s or 0) / _TICK), ticks + 1)
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
