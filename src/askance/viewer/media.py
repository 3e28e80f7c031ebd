"""A table's sources in forms that a browser shows: video with its sound, and small pictures."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from askance.drawing.overlay import picture_of
from askance.errors import InputError, NoFace
from askance.inputs.frame import Frame
from askance.inputs.recordings import find_recordings
from askance.io.files import VIDEO_ENDINGS
from askance.io.sources import Photo
from askance.io.video import open_video
from askance.io.video_writer import video_file
from askance.options import Options

CLIP_S = 6.0
_CLIP_SIDE, _THUMBNAIL_SIDE = 960, 240
_PLAYED = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/mp4", ".webm": "video/webm"}
_PLAYED_CODECS = {
    "h264",
    "vp8",
    "vp9",
    "av1",
    "libdav1d",
    "aac",
    "mp3",
    "mp3float",
    "opus",
    "vorbis",
}
_HEAD_M = 0.2


def played_as(path: Path) -> str | None:
    """The media type of a file that browsers play as it is, showing what askance read."""
    if path.suffix.lower() not in _PLAYED:
        return None
    with open_video(path) as container:
        video, streams = (
            container.streams.video,
            (*container.streams.video, *container.streams.audio),
        )
        is_plain = len(video) == 1 and video[0].codec_context.pix_fmt in ("yuv420p", "yuvj420p")
        is_known = all(s.codec_context and s.codec_context.name in _PLAYED_CODECS for s in streams)
    return _PLAYED[path.suffix.lower()] if is_plain and is_known else None


def duration_s(path: Path) -> float:
    """How long a video is by its header; 0 for any other source."""
    if path.suffix.lower() not in VIDEO_ENDINGS:
        return 0.0
    with open_video(path) as container:
        return (container.duration or 0) / 1e6


def frames_of(path: Path, options: Options) -> Iterator[Frame]:
    """The loaded frames of one source. An error is raised only if it gives none."""
    frames = (
        frame.loaded(options, True)
        for each in find_recordings(path, options)
        for frame in each.frames
    )
    for number, frame in enumerate(frames):
        if frame.color or frame.depth or frame.scan:
            yield frame
        elif not number:
            raise InputError(f"{path.name} cannot be shown: {frame.error}")


def clip(frames: Iterable[Frame], from_s: float, sound_from: Path | None) -> bytes:
    """An MP4 file of some frames, which begins at `from_s` of their recording."""
    with TemporaryDirectory() as folder:
        path, write, last = Path(folder, "clip.mp4"), None, None
        with ExitStack() as stack:
            for frame in frames:
                rgb = picture_of(frame)
                if write is None:
                    scale = min(_CLIP_SIDE / max(rgb.shape), 1)
                    width, height = (max(round(scale * side), 2) for side in rgb.shape[1::-1])
                    file = video_file(
                        path, width, height, sound_from, from_s=from_s, preset="ultrafast"
                    )
                    write = stack.enter_context(file)
                write(Photo(rgb, frame.clock_s if last else from_s))
                last = Photo(rgb, frame.clock_s)
            if write is None or last is None:
                raise InputError("There is no picture at this time.")
            write(replace(last, time_s=from_s + CLIP_S))  # so that each clip lasts until the next
        return path.read_bytes()


def outlines_in_depth(heads: np.ndarray, frame: Frame) -> np.ndarray:
    """Boxes (n, 4) in a frame's picture for heads that were seen in its depth alone."""
    from askance.geometry.camera import ColorCamera

    camera = (frame.depth.color_camera if frame.color else None) or ColorCamera(
        frame.depth.intrinsics
    )
    x, y, per_metre = camera.project(heads, *picture_of(frame).shape[1::-1]).T
    height = _HEAD_M * per_metre
    return np.column_stack([x - 0.4 * height, y - 0.42 * height, 0.8 * height, height])


def thumbnail(frame: Frame, box: np.ndarray, head: np.ndarray) -> bytes:
    """A JPEG picture of one face, at its `box` or its `head`."""
    if frame.scan:
        image = _scan_picture(frame.scan, head)
    else:
        image = Image.fromarray(picture_of(frame))
        if np.isnan(box).any() and frame.depth:
            box = outlines_in_depth(head[None], frame)[0]
        if np.isfinite(box).all():
            centre, half = box[:2] + box[2:] / 2, min(0.7 * box[2:].max(), max(image.size) / 2) + 1
            image = image.crop(
                np.r_[centre - half, centre + half].clip(-1e4, 1e5).astype(int).tolist()
            )
    written = BytesIO()
    ImageOps.fit(image.convert("RGB"), (_THUMBNAIL_SIDE,) * 2).save(written, "JPEG", quality=85)
    return written.getvalue()


def _scan_picture(scan: Any, head: np.ndarray) -> Image.Image:
    from askance.datasets.shading import ShadedFace
    from askance.geometry.pose import HeadPose
    from askance.locator.clouds import faces_in_scan

    try:
        faces = faces_in_scan(scan, None, None)
    except NoFace as error:
        raise InputError(str(error)) from error
    face = min(faces, key=lambda face: float(np.linalg.norm(face.eyes.mean(axis=0) - head)))
    return ShadedFace.of(scan, face).view(HeadPose(15), _THUMBNAIL_SIDE)
