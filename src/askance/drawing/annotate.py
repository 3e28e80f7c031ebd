"""The files that `--annotate` writes."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, PngImagePlugin

from askance.drawing.overlay import draw_result, picture_of
from askance.faces.face import Result
from askance.inputs.frame import Frame
from askance.inputs.recordings import Recording
from askance.io.outputs import DRAWING, DRAWN_MARK, Kind, replacing
from askance.io.sources import Photo
from askance.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def annotated(
    recording: Recording, results: Iterable[Result], options: Options, folder: Path
) -> Iterator[Result]:
    """Pass on a recording's results, while drawing them on its frames and in a timeline.

    Frames are decoded a second time here, so that results may wait for a baseline, a window or
    the joining of people without holding their pixels.
    """
    timeline, write = None, None
    with ExitStack() as stack:
        for result, frame in zip(results, recording.frames, strict=False):
            if frame.sequence and not timeline:
                from askance.drawing.timeline import Timeline

                timeline = Timeline(options.labels)
                stack.callback(_save_timeline, timeline, folder, recording)
            if timeline:
                timeline.add(result)
            # A video gives a video, and so does a sequence of depth; separate photos stay photos.
            if not (frame.sequence and (recording.file or recording.kind == "depth")):
                _draw_still(result, frame, options, folder, recording.file is not None)
            elif (loaded := frame.loaded(options)).color or loaded.depth:
                from askance.io.video_writer import video_file

                image = draw_result(picture_of(loaded), result, options.labels)
                path = folder / f"{_stem(recording.name, recording.kind)}.mp4"
                write = write or stack.enter_context(
                    video_file(path, *image.size, recording.file, DRAWN_MARK)
                )
                write(Photo(np.asarray(image), frame.clock_s))
            yield result


def earlier_drawings(recordings: Sequence[Recording], folder: Path) -> list[tuple[Path, Kind]]:
    """The files in a folder whose names a run over these recordings may use."""
    if not folder.is_dir():
        return []
    sources = {frame.source for recording in recordings for frame in recording.outline}
    stems = [*map(_stem, sources), *(_stem(each.name, each.kind) for each in recordings)]
    digests = {stem[-8:] for stem in stems}
    return [(path, DRAWING) for path in folder.iterdir() if digests & {*path.stem.split("-")[1:]}]


def save_drawing(drawing: "Image.Image | Figure", path: Path) -> None:
    """Write a picture or figure, marked so that askance knows it for its own."""
    with replacing(path) as partial:
        if isinstance(drawing, Image.Image):
            marked = PngImagePlugin.PngInfo()
            marked.add_text("Comment", DRAWN_MARK)
            drawing.save(partial, quality=90, comment=DRAWN_MARK, pnginfo=marked)
        else:
            drawing.savefig(partial, metadata={"Comment": DRAWN_MARK})


def _draw_still(
    result: Result, frame: Frame, options: Options, folder: Path, is_page: bool
) -> None:
    stem = _stem(frame.source) + f"-frame-{frame.number}" * is_page
    if any(face.box for face in result.faces):
        picture = picture_of(frame.loaded(options, in_full=True))
        save_drawing(draw_result(picture, result, options.labels), folder / f"{stem}.jpg")
    for face in (face for face in result.faces if face.surface):
        from askance.drawing.depth_picture import explain

        figure = explain(face, options.model_for("clouds"), options.labels)
        save_drawing(figure, folder / f"{stem}-track-{face.track}.png")


def _save_timeline(timeline: Any, folder: Path, recording: Recording) -> None:
    for page, figure in enumerate(timeline.pages(Path(recording.name).resolve().name), 1):
        save_drawing(
            figure, folder / f"{_stem(recording.name, recording.kind)}-timeline-{page}.png"
        )


def _stem(name: str, kind: str = "") -> str:
    """A name that no input has, nor the picture of another input of the same name."""
    path = Path(name).resolve()
    return f"{path.stem[:60]}-{hashlib.sha256(os.fsencode(path) + kind.encode()).hexdigest()[:8]}"
