"""`askance.Session`: the stages of an analysis, and all the state of one stream."""

import time
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from askance.analysis.reading import Reading, as_reading, rows_of
from askance.errors import UsageError
from askance.faces.face import Face, Result
from askance.faces.finder import FaceFinder
from askance.faces.predictor import predict_faces
from askance.inputs.frame import IN_MEMORY, Frame, Stream
from askance.inputs.recordings import find_recordings, in_sequence, one_frame
from askance.options import Options
from askance.postprocess.baseline import Baseline, frame_range, neutral_place, rests_by_model
from askance.postprocess.prior import prior_weights, weigh
from askance.postprocess.smoothing import Window, smoothed
from askance.tracking.tracker import Tracker
from askance.workers import in_threads, prefetched

_BATCH_FRAMES = 4  # of a file; frames from memory are read one by one, as they may be live


class Session:
    """Reads a live stream, a frame at a time, and gives each frame's rows at once.

    It takes the keywords of `analyze` but for `people`, `n_jobs` and `scheduler`. With no smoothing
    or baseline it gives the rows that `analyze` would. Its smoothing looks only backwards.
    """

    _number: int
    _start_s: float
    _window: Window

    def __init__(self, **options: Any) -> None:
        if options.get("people") is not None:
            raise UsageError("people are joined when a recording has ended: use analyze")
        self._set_up(Options(**options))

    @classmethod
    def with_options(cls, options: Options) -> Self:
        """A session for whole recordings."""
        session = cls.__new__(cls)
        session._set_up(options)
        return session

    def process(self, frame: Any) -> list[Reading]:
        """The rows of the next frame: a `Photo`, `DepthFrame`, `Scan`, bare picture or file.

        Frames that carry times are tracked, and so are all with `sequence` or `smooth`. A frame
        that `every`, `start` or `end` leaves out has no rows.
        """
        given, self._number = one_frame(frame, self._number, self.options), self._number + 1
        if given.sequence is None and (self.options.smooth or self._baseline_frames):
            given = replace(
                given, sequence=Stream(IN_MEMORY), time_s=time.monotonic() - self._start_s
            )
        wanted = in_sequence([given], self.options, self._number - 1) if given.sequence else [given]
        readings: list[Reading] = []
        for result in self._tracked(wanted):
            self._last_faces = [replace(face, outputs=dict(face.outputs)) for face in result.faces]
            self._baseline.watch(result)
            self._weighed(self._baseline.apply(result))
            if self.options.smooth:
                self._window.add(result)
                self._window.average(result)
            readings += map(as_reading, rows_of(result, self.options.labels))
        return readings

    def set_baseline(self) -> None:
        """Take the faces of the last frame as their people's resting faces, from now on."""
        neutral_place(self.options.labels)
        if not self._last_faces:
            raise UsageError("a baseline needs a face, and the last frame showed none")
        self._baseline.take(self._last_faces)
        self._window = Window(self.options.smooth or 0, 0)

    def reset(self) -> None:
        """Forget all tracks and their baselines, and number frames from 0 again."""
        self._finder, self._tracker = FaceFinder(self.options), Tracker()
        self._baseline = Baseline(self.options.labels, self._baseline_frames, self._rests)
        self._window, self._last_faces = Window(self.options.smooth or 0, 0), list[Face]()
        self._number, self._start_s = 0, time.monotonic()

    def run(self, frames: Iterable[Frame], n_threads: int = 0) -> Iterator[Result]:
        """The finished results of one recording, or of any number of independent frames.

        With threads, frames are taken ahead of their results; no number depends on that.
        """
        session = copy(self)
        session.reset()
        results = session._tracked(frames, n_threads)
        if self.options.people:
            from askance.tracking.people import with_people

            results = with_people(results, self.options.people)
        results = map(self._weighed, session._baseline.applied(results))
        return smoothed(results, self.options.smooth) if self.options.smooth else results

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: vars(self)[name] for name in ("options", "_prior", "_baseline_frames", "_rests")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        _keep_freed_memory()
        vars(self).update(state)
        self.reset()

    def _set_up(self, options: Options) -> None:
        _keep_freed_memory()
        self.options, self._rests = replace(options, baseline=None), {}
        self._prior = (
            None if options.prior is None else prior_weights(options.prior, options.labels)
        )
        self._baseline_frames = frame_range(options.baseline)
        if options.baseline is not None:
            neutral_place(options.labels)
        if options.baseline is not None and self._baseline_frames is None:
            unset: dict[str, Any] = dict.fromkeys(
                ("sequence", "start", "end", "people", "smooth", "baseline", "prior")
            )
            plain = Session.with_options(replace(options, **unset))
            results = (
                plain.run(each.frames) for each in find_recordings(options.baseline, plain.options)
            )
            self._rests = rests_by_model(chain.from_iterable(results), options.labels)
        self.reset()

    def _tracked(self, frames: Iterable[Frame], n_threads: int = 0) -> Iterator[Result]:
        """Load, find, predict, track. Only finding and tracking need the frames in turn."""
        loaded: Iterable[Frame] = (frame.loaded(self.options) for frame in frames)
        found = map(self._finder.find, prefetched(loaded) if n_threads > 2 else loaded)
        batches = iter(lambda: list(islice(found, _BATCH_FRAMES if n_threads else 1)), [])
        predict = partial(predict_faces, options=self.options)
        # This thread is one of them: with more threads than cores, all wait longer for the GIL.
        predicted = (
            in_threads(predict, batches, n_threads - 1) if n_threads > 1 else map(predict, batches)
        )
        for result in chain.from_iterable(predicted):
            clock_s = result.frame.clock_s
            if result.status != "error":
                (Tracker() if clock_s is None else self._tracker).assign(result.faces, clock_s or 0)
            result.faces.sort(key=lambda face: face.track)
            for face in result.faces if clock_s is not None else ():
                face.surface = None  # it is drawn only for a frame on its own
            yield result

    def _weighed(self, result: Result) -> Result:
        for face in result.faces if self._prior is not None else ():
            weigh(face, self._prior)  # type: ignore[arg-type]
        return result


def _keep_freed_memory() -> None:
    """Spare every frame its page faults, which take longer than converting its colours.

    glibc keeps up to twice the largest block that was ever freed, if that was under 32 MB.
    """
    np.empty(31 << 20, np.uint8)
