"""Video, a frame at a time, through PyAV. A 16-bit grey track is a depth camera's."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import PIL.Image
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL.Image import Transpose

from askance.errors import EndedEarly, InputError
from askance.geometry.camera import Calibration
from askance.io.depth import calibration_for
from askance.io.intrinsics import intrinsics_beside
from askance.io.kinect import kinect_calibration
from askance.io.pairing import Image, moments
from askance.io.photos import is_like_depth, to_image
from askance.io.sources import EVERY_FRAME, Camera, DecodedPhoto, DepthFrame, Photo, Selection
from askance.limits import MAX_VIDEO_PIXELS

# FFmpeg goes by content, and some of its formats are playlists that would open other files.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,gif,mpegts,mpeg,mpegvideo,asf,flv,ogg",
    "max_pixels": str(MAX_VIDEO_PIXELS),
}
_AV_VERSION = int(av.__version__.split(".")[0])
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if _AV_VERSION < 19 else {}
_BROADCAST_FORMATS = ("mpegts", "mpeg", "mpegvideo", "asf", "flv")  # their clocks start anywhere
_END_SLACK_S = 0.2  # headers round their duration, and may count an encoder's delay
_PROBED_PACKETS = 120
# By whether a picture is transposed, and then flipped sideways and upside down.
_TURNS = {
    (False, False, False): None,
    (False, True, False): Transpose.FLIP_LEFT_RIGHT,
    (False, False, True): Transpose.FLIP_TOP_BOTTOM,
    (False, True, True): Transpose.ROTATE_180,
    (True, False, False): Transpose.TRANSPOSE,
    (True, True, False): Transpose.ROTATE_270,
    (True, False, True): Transpose.ROTATE_90,
    (True, True, True): Transpose.TRANSVERSE,
}


def read_video(
    path: Path, selection: Selection = EVERY_FRAME, intrinsics: Camera | None = None
) -> Iterator[tuple[int, Photo | DepthFrame]]:
    """The number and upright content of each wanted frame, at its presentation time."""
    colour_index, depth_index = _choose_streams(path)
    with open_video(path) as container:
        attached = _attached_calibration(container)
        has_camera = intrinsics is not None or attached or intrinsics_beside(path)
        if depth_index is None or (colour_index is None and not has_camera):
            track = _Track(container, depth_index if colour_index is None else colour_index)
            decoder = _Decoder(container, [track], selection.start)
            for track, frame, time_s in decoder:
                if selection.is_past(time_s):
                    return
                if selection.takes(track.n_frames - 1, time_s):
                    yield track.n_frames - 1, track.photo(frame, time_s)
        else:
            tracks = [_Track(container, n) for n in (depth_index, colour_index) if n is not None]
            decoder, calibration = (
                _Decoder(container, tracks),
                cache(partial(_calibration, path, intrinsics, attached, tracks)),
            )
            images = (Image(time, t is tracks[0], partial(t.content, f)) for t, f, time in decoder)
            yield from moments(images, selection, lambda depth: DepthFrame(depth, calibration()))
        decoder.check_end(path)


def count_frames(path: Path, selection: Selection = EVERY_FRAME) -> float:
    """About how many frames of a video are wanted, by its header; 0 if that does not say."""
    try:
        with open_video(path) as container:
            seconds = (container.duration or 0) / av.time_base
            streams = container.streams.video
            count = max(each.frames or seconds * (each.average_rate or 0) for each in streams)
    except InputError:
        return 0
    wanted_s = max(min(selection.end, seconds) - max(selection.start, 0), 0)
    return count * (wanted_s / seconds if seconds else 1) / selection.every


def clock_start_s(container: InputContainer) -> float:
    """The time in a file from which `time_s` counts."""
    is_broadcast = container.format.name in _BROADCAST_FORMATS
    start = container.streams.video[0].start_time if is_broadcast else None
    return float((start or 0) * (container.streams.video[0].time_base or 0))


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """A file that holds video. Errors are named."""
    try:
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        container = av.open(str(path.absolute()), options=_OPTIONS, **_ANY_TITLE)
    except OSError as error:
        raise InputError(error.strerror) from error
    except av.FFmpegError as error:
        raise InputError(
            "the file is cut off or is not an MP4, MOV, MKV, AVI, WebM, GIF, MPEG, WMV, FLV or "
            "Ogg video"
        ) from error
    with container:
        if not any(stream.codec_context for stream in container.streams.video):
            raise InputError("the file holds no video that can be decoded")
        yield container


def _choose_streams(path: Path) -> tuple[int | None, int | None]:
    """The colour track that moves, rather than a cover picture, and the depth track."""
    with open_video(path) as container:
        streams = [stream for stream in container.streams.video if stream.codec_context]
        lit = [stream for stream in streams if _title(stream) != "ir"] or streams
        depths = [stream.index for stream in lit if _is_deep_grey(stream.codec_context.format)]
        colours = [stream.index for stream in lit if stream.index not in depths]
        if len(colours) > 1:
            packets = (packet for packet in _packets(container) if packet.size)
            counts = Counter(packet.stream.index for packet in islice(packets, _PROBED_PACKETS))
            colours = [n for n in colours if 4 * counts[n] >= max(counts[k] for k in colours) + 3]
        return next(iter(colours), None if depths else lit[0].index), next(iter(depths), None)


def _title(stream: av.stream.Stream) -> str:
    return stream.metadata.get("title", "").lower()


def _is_deep_grey(form: av.VideoFormat | None) -> bool:
    return form is not None and form.name.startswith("gray16")


def _attached_calibration(container: InputContainer) -> bytes | None:
    attachments = container.streams.attachments
    return next(
        (a.data for a in attachments if a.metadata.get("filename") == "calibration.json"), None
    )


def _calibration(
    path: Path, intrinsics: Camera | None, attached: bytes | None, tracks: list["_Track"]
) -> Calibration:
    if intrinsics is not None or not attached:
        return calibration_for(path, intrinsics)
    codecs = (track.stream.codec_context for track in tracks)
    depth, *colour = ((codec.width, codec.height) for codec in codecs)
    return kinect_calibration(attached, depth, next(iter(colour), None))


class _Track:
    """One stream: its clock, its count of frames, and how a player would show them."""

    def __init__(self, container: InputContainer, index: Any) -> None:
        self.stream: Any = container.streams[index]
        self.stream.codec_context.thread_count = 1
        self.period = 1 / float(self.stream.guessed_rate or 25)
        self.n_frames, self.time_s = 0, -self.period
        self._offset = clock_start_s(container)
        # AVI stores no presentation time, only the slot of each packet.
        self._slots: deque[int] | None = deque() if container.format.name == "avi" else None
        self._converter, self._display = VideoReformatter(), (1, 0, 0, 1)
        self._has_decoded = False

    def packet_time(self, packet: av.Packet) -> float | None:
        ticks = packet.dts if self._slots is not None or packet.pts is None else packet.pts
        return None if ticks is None else float(ticks * self.stream.time_base) - self._offset

    def decode(self, packet: av.Packet) -> Iterator[tuple[av.VideoFrame, float]]:
        frames = self.stream.decode(packet)
        if self._slots is not None and packet.size and packet.dts is not None:
            self._slots.append(packet.dts)
        for frame in frames:
            ticks = self._slots.popleft() if self._slots else frame.pts
            time_s = None if ticks is None else float(ticks * self.stream.time_base) - self._offset
            if not self._has_decoded and (matrix := frame.side_data.get("DISPLAYMATRIX")):
                self._display = tuple(np.frombuffer(bytes(matrix), "i4")[[0, 1, 3, 4]].tolist())
            if time_s is None or (self._has_decoded and time_s <= self.time_s):
                if time_s is not None and time_s < self.time_s - 1:  # joined files start again
                    self._offset -= self.time_s + self.period - time_s
                time_s = self.time_s + self.period
            self.n_frames, self.time_s, self._has_decoded = self.n_frames + 1, time_s, True
            yield frame, round(time_s, 9)

    def content(self, frame: av.VideoFrame) -> np.ndarray | PIL.Image.Image:
        """Depth values as the sensor gave them, or an RGBX image as a player shows it."""
        if _is_deep_grey(frame.format):
            return frame.to_ndarray()
        width = max(round(frame.width * min(self.stream.sample_aspect_ratio or 1, 4)), 1)
        plane: Any = self._converter.reformat(frame, width, format="rgb0", threads=1).planes[0]
        size, pixels = (width, frame.height), np.frombuffer(plane, np.uint8)
        image = PIL.Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", plane.line_size, 1)
        a, b, c, d = self._display
        is_transposed = abs(b) > abs(a)
        flips = (c < 0, b < 0) if is_transposed else (a < 0, d < 0)
        turn = _TURNS[is_transposed, *flips]
        return image if turn is None else image.transpose(turn)

    def photo(self, frame: av.VideoFrame, time_s: float) -> Photo:
        values = self.content(frame)
        like_depth = isinstance(values, np.ndarray) and is_like_depth(values)
        return DecodedPhoto(to_image(values), time_s, like_depth=like_depth)


class _Decoder:
    """The frames of some tracks, in the file's order, and what was wrong with the file."""

    def __init__(
        self, container: InputContainer, tracks: list[_Track], start_s: float = -np.inf
    ) -> None:
        self._container, self._start_s = container, start_s
        self._tracks = {track.stream.index: track for track in tracks}
        self._n_damaged, self._end_s = 0, 0.0

    def __iter__(self) -> Iterator[tuple[_Track, av.VideoFrame, float]]:
        for packet in self._from_key_frame(self._own_packets()):
            track = self._tracks[packet.stream.index]
            try:
                yield from ((track, frame, time_s) for frame, time_s in track.decode(packet))
                self._n_damaged += packet.is_corrupt
            except av.FFmpegError:
                self._n_damaged += 1

    def check_end(self, path: Path) -> None:
        """Raise an error if a file that was read to its end is cut off or damaged."""
        track = next(iter(self._tracks.values()))
        if track.n_frames == 0:
            raise InputError(
                "no frame can be read: the video is cut off, damaged, or past the limit of "
                f"{MAX_VIDEO_PIXELS:,} pixels a frame"
            )
        if self._end_s and (fault := self._fault(path, track)):
            where = f"its last frame is number {track.n_frames - 1}, at {track.time_s:.2f} s"
            raise EndedEarly(f"the video {fault}: {where}", track.n_frames)

    def _own_packets(self) -> Iterator[av.Packet]:
        end_s = 1e-9
        for packet in _packets(self._container, next(iter(self._tracks))):
            if packet.pts is not None or packet.dts is not None:
                ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, float(ticks * packet.time_base))
            if packet.stream.index in self._tracks:
                yield packet
        self._end_s = end_s

    def _from_key_frame(self, packets: Iterator[av.Packet]) -> Iterator[Any]:
        """Skip to the last key frame before the start. Counting packets keeps frames' numbers."""
        track, waiting = next(iter(self._tracks.values())), list[av.Packet]()
        for packet in packets if self._start_s > 0 else ():
            time_s = track.packet_time(packet)
            if not packet.size or (time_s is not None and time_s >= self._start_s):
                waiting.append(packet)
                break
            if packet.is_keyframe and time_s is not None:
                track.n_frames += sum(not each.is_discard for each in waiting)
                waiting = []
            waiting.append(packet)
        if track.n_frames:  # frames that follow a key frame but are shown before it need the past
            key_s = track.packet_time(waiting[0]) or 0
            waiting += islice(packets, 16)
            kept = [p for p in waiting if (track.packet_time(p) or key_s) >= key_s]
            track.n_frames += len(waiting) - len(kept)
            waiting = kept
        yield from waiting
        yield from packets

    def _fault(self, path: Path, track: _Track) -> str:
        stream, form = track.stream, self._container.format.name
        stated_s = (self._container.duration or 0) / av.time_base
        if form == "avi" and stream.time_base:
            stated_s = float(stream.frames * stream.time_base)  # FFmpeg shrinks `duration` to fit
        if self._end_s + track.period + _END_SLACK_S < stated_s and not form.startswith("mpeg"):
            return f"ends early, though it should last {stated_s:.2f} s"
        if form == "gif":
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - 64, 0))
                if b"\0;" not in file.read():
                    return "ends early, without a GIF's last byte"
        return (
            f"is cut off or damaged in {self._n_damaged} of its frames" if self._n_damaged else ""
        )


def _packets(container: InputContainer, index: int = 0) -> Iterator[Any]:
    """The packets of all streams, since the header's duration is that of the longest."""
    try:
        yield from container.demux()
    except (av.FFmpegError, IndexError):  # IndexError: a stream that the header did not announce
        last = av.Packet()  # an empty packet asks for the frames that the decoder still holds
        last.stream, last.is_corrupt = container.streams[index], True
        yield last
