"""Running a session over many recordings, here or on workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from askance.analysis.session import Session
from askance.faces.face import Result
from askance.inputs.frame import Frame
from askance.inputs.recordings import Recording
from askance.workers import ALONE, Workers

_STILLS_A_TASK = 8


@dataclass(frozen=True, eq=False)
class Runner:
    """Gives each recording's results, and draws them into the folder `annotate`. Picklable."""

    session: Session
    annotate: Path | None = None

    def run_all(
        self,
        recordings: Iterable[Recording],
        workers: Workers,
        guard: Callable[[Iterable[Frame]], Iterable[Frame]] = iter,
    ) -> Iterator[Iterable[Result]]:
        """The results of each recording, in order. `guard` wraps the frames that are read here.

        A worker's results come only when its recording ends. So videos and sequences stream here,
        on threads, unless there are several and the workers were asked for by number or address.
        """
        if workers == ALONE and not isinstance(recordings, Sequence):  # they may be live
            yield from (self._run(each, each.frames, int(bool(each.file))) for each in recordings)
            return
        listed = [recording.listed() for recording in recordings]
        all_go = workers not in (Workers(), ALONE) and len(listed) > 1
        for is_still, neighbours in groupby(listed, lambda recording: recording.is_still):
            if is_still:
                tasks = iter(lambda group=neighbours: list(islice(group, _STILLS_A_TASK)), [])  # type: ignore[misc]
                yield from (own for task in workers.map(self._run_stills, tasks) for own in task)
            elif all_go:
                yield from workers.map(self._run_whole, list(neighbours))
            else:
                yield from (
                    self._run(each, guard(each.frames), workers.n_cores) for each in neighbours
                )

    def _run(
        self, recording: Recording, frames: Iterable[Frame], n_threads: int
    ) -> Iterator[Result]:
        return self._drawn(recording, self.session.run(frames, n_threads))

    def _run_whole(self, recording: Recording) -> list[Result]:
        return list(self._run(recording, recording.frames, 1))

    def _run_stills(self, recordings: list[Recording]) -> list[list[Result]]:
        results = self.session.run((recording.outline[0] for recording in recordings), 1)
        return [
            list(self._drawn(*pair))
            for pair in zip(recordings, ([r] for r in results), strict=True)
        ]

    def _drawn(self, recording: Recording, results: Iterable[Result]) -> Iterator[Result]:
        if self.annotate:
            from askance.drawing.annotate import annotated

            results = annotated(recording, results, self.session.options, self.annotate)
        for result in results:
            for face in result.faces:
                face.surface = face.appearance = None
            yield result
