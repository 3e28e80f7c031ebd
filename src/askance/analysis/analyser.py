"""The whole way from recordings to finished rows, here or on workers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from askance.analysis import baseline
from askance.analysis.observer import Observer
from askance.analysis.options import Options
from askance.analysis.prior import prior_weights
from askance.analysis.reading import Reading, weighted
from askance.analysis.recordings import Frame, Recording, find_recordings
from askance.analysis.smoothing import smoothed
from askance.datasets.dataset import Sample
from askance.errors import InputError
from askance.workers import ALONE, Workers


class Analyser:
    """Checks the options when it is made, and then reads any number of recordings. Picklable."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._observer = Observer(options)
        self.labels = self._observer.labels
        self._prior = None if options.prior is None else prior_weights(options.prior, self.labels)
        self._resting_frames = baseline.frame_range(options.baseline)
        self._resting_faces: list[Reading] = []
        if options.baseline is not None:
            baseline.neutral_place(self.labels)
            if self._resting_frames is None:
                stills = replace(options, sequence=None, annotate=None)
                observe = Observer(stills).observe
                recordings = find_recordings(options.baseline, stills)
                rows = (row for recording in recordings for row in observe(recording.frames))
                self._resting_faces = baseline.resting_faces(rows)

    def read(self, recording: Recording) -> Iterator[Reading]:
        """A recording's rows, each as soon as it is known."""
        readings = self._observer.observe(recording.frames)
        if self._resting_frames is not None:
            readings = baseline.against_frames(readings, self._resting_frames)
        if self._resting_faces:
            readings = baseline.against_faces(readings, self._resting_faces)
        if self._prior is not None:
            readings = (weighted(row, self._prior) for row in readings)
        if self._options.smooth:
            readings = smoothed(readings, self._options.smooth)
        if self._options.annotate:
            from askance.analysis.pictures import annotated

            readings = annotated(recording, readings, self._options.annotate)
        return readings

    def read_sample(self, sample: Sample) -> list[Reading]:
        """The rows of one sample of a dataset."""
        source = str(sample.path)
        try:
            frame = Frame(source, sample.read() if sample.read else sample.path)
        except InputError as error:
            frame = Frame(source, error)
        frame = replace(frame, eyes=sample.eyes, pose=sample.pose, cropped=sample.cropped)
        return self._read_whole(Recording(source, [frame]))

    def read_all(
        self, recordings: Iterable[Recording], workers: Workers
    ) -> Iterator[Iterable[Reading]]:
        """The rows of each recording, in order.

        A worker's rows come only when its recording ends. So videos and sequences stream here,
        unless there are several and the workers were asked for by number or address.
        """
        if workers == ALONE:
            yield from map(self.read, recordings)
            return
        listed = [recording.listed() for recording in recordings]
        all_go = workers != Workers() and len(listed) > 1
        for goes, neighbours in groupby(listed, lambda recording: all_go or recording.is_still):
            group = list(neighbours)
            yield from workers.map(self._read_whole, group) if goes else map(self.read, group)

    def _read_whole(self, recording: Recording) -> list[Reading]:
        return list(self.read(recording))
