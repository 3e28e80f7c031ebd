"""Writing H.264 video that any player shows, with the sound of the recording that it came from."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from askance.errors import InputError
from askance.io.outputs import replacing
from askance.io.sources import Photo
from askance.io.video import clock_start_s, open_video

_TICK = Fraction(1, 1000)
_SOUND_RATE = 48_000


@contextmanager
def video_file(
    path: Path,
    width: int,
    height: int,
    sound_from: Path | None = None,
    comment: str = "",
    from_s: float = 0.0,
    preset: str = "veryfast",
) -> Iterator[Callable[[Photo], None]]:
    """A writer of timed RGB frames. Whatever ends the writing, the frames so far are kept.

    The file begins at the time `from_s` of the frames and of the sound.
    """
    failure = None
    with (
        replacing(path) as partial,
        av.open(str(partial.absolute()), "w") as container,
        ExitStack() as stack,
    ):
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", options={"preset": preset, "g": "50"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.time_base = _TICK
        sound, ticks = _Sound.of(sound_from, container, from_s, stack), -1

        def write(photo: Photo) -> None:
            nonlocal ticks
            frame = av.VideoFrame.from_ndarray(photo.pixels, "rgb24")
            frame.pts = ticks = max(round(((photo.time_s or 0) - from_s) / _TICK), ticks + 1)
            frame.time_base = _TICK
            if sound:
                sound.copy_until(float(ticks * _TICK))
            container.mux(stream.encode(frame))

        try:
            yield write
        except BaseException as error:
            failure = error
        container.mux(stream.encode())
        if sound:
            sound.finish()
    if failure:
        raise failure


class _Sound:
    """A recording's first sound track, encoded again as AAC while the pictures are written."""

    def __init__(self, source: Any, output: Any, from_s: float) -> None:
        self._output, self._offset = output, clock_start_s(source) + from_s
        if from_s > 1:
            with suppress(av.FFmpegError):
                source.seek(int((self._offset - 1) * av.time_base))
        self._stream = output.add_stream("aac", _SOUND_RATE, layout="stereo")
        self._resampler = av.AudioResampler("fltp", "stereo", _SOUND_RATE)
        self._frames = source.decode(audio=0)
        self._samples: int | None = None

    @classmethod
    def of(cls, path: Path | None, output: Any, from_s: float, stack: ExitStack) -> "_Sound | None":
        with suppress(InputError):  # not a video file
            source = stack.enter_context(open_video(path)) if path else None
            if source and source.streams.audio and source.streams.audio[0].codec_context:
                return cls(source, output, from_s)
        return None

    def copy_until(self, time_s: float) -> None:
        """Add the sound up to a little after a picture's time, from the first picture's on."""
        with suppress(av.FFmpegError, ValueError):  # damaged sound must not cost the pictures
            while self._samples is None or self._samples / _SOUND_RATE < time_s + 0.03:
                if (frame := next(self._frames, None)) is None:
                    return
                at = (frame.time or 0) - self._offset
                if self._samples is None and at < time_s - 0.05:
                    continue
                if self._samples is None or at > self._samples / _SOUND_RATE + 0.1:
                    self._samples = max(round(at * _SOUND_RATE), 0)
                frame.pts = None
                for part in self._resampler.resample(frame):
                    part.pts, part.time_base = self._samples, Fraction(1, _SOUND_RATE)
                    self._samples += part.samples
                    self._output.mux(self._stream.encode(part))

    def finish(self) -> None:
        self._output.mux(self._stream.encode())
