"""`askance predict`: running an analysis into its tables, with progress and messages."""

import logging
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from askance.analysis.interruption import Interruption
from askance.analysis.reading import carried, rows_of, table_columns
from askance.analysis.record import RunRecord, table_outputs
from askance.analysis.runner import Runner
from askance.analysis.session import Session
from askance.analysis.summary import Summary, summary_columns
from askance.faces.face import Result
from askance.inputs.recordings import Recording, find_recordings
from askance.io.outputs import check_outputs
from askance.io.tables import WriteRow, stdout_csv, terminal_writer
from askance.options import Options
from askance.progress import progress
from askance.workers import Workers

_log = logging.getLogger("askance")


def predict(
    inputs: Sequence[str],
    options: Options,
    workers: Workers,
    *,
    output: Path | None = None,
    summary: Path | None = None,
    annotate: Path | None = None,
    named: dict[str, object] | None = None,
) -> Counter[str]:
    """Write rows as they come, to `output` or else stdout. Returns how many have each status.

    `named` are the options as they were typed, for the record of the run.
    """
    recordings = [recording.listed() for recording in find_recordings(inputs, options)]
    frames = [frame for recording in recordings for frame in recording.outline]
    extra = dict.fromkeys(carried(name) for frame in frames for name in frame.columns)
    columns = [*table_columns(options.labels), *extra]
    tables = (output, columns), (summary, summary_columns(options.labels))
    outputs = [pair for path, names in tables if path for pair in table_outputs(path, names)]
    if annotate:
        from askance.drawing.annotate import earlier_drawings

        outputs += earlier_drawings(recordings, annotate)
    check_outputs(outputs, map(Path, (*inputs, *(frame.source for frame in frames))))
    runner = Runner(Session.with_options(options), annotate and annotate.absolute())
    record, counts = RunRecord("predict", inputs, named or {}), Counter[str]()
    on_terminal = output is None and sys.stdout.isatty()

    with Interruption() as interruption, ExitStack() as stack:
        rows, tracks = (_Table(path, names, record, stack) for path, names in tables)

        def written(recording: Recording, results: Iterable[Result]) -> Iterator[Result]:
            totals = Summary(recording.name, options.labels)
            try:
                for result in results:
                    if result.status != "error":
                        rows.open()
                        if summary:
                            tracks.open()
                    elif not on_terminal:
                        _log.warning("%s: %s", result.frame.source, result.message)
                    for row in rows_of(result, options.labels):
                        rows.write(row)
                        counts[result.status] += 1
                    if summary:
                        totals.add(result)
                    record.models.add(result.model)
                    yield result
            finally:
                for row in totals.rows():
                    tracks.write(row)
            interruption.check()

        all_results = runner.run_all(recordings, workers, interruption.guard)
        steps: Iterable[Result] = chain.from_iterable(map(written, recordings, all_results))
        if not on_terminal:
            steps = progress(steps, "Reading", sum(map(Recording.count_frames, recordings)))
        deque(steps, 0)
        for table in [rows, *[tracks] * bool(summary)]:
            table.open_unless_it_exists()
        record.is_finished = True
    _log.info("%d ok, %d no_face, %d error", counts["ok"], counts["no_face"], counts["error"])
    return counts


class _Table:
    """A file, or else stdout. Rows wait until it opens, so a failed run replaces nothing."""

    def __init__(
        self, path: Path | None, columns: Sequence[str], record: RunRecord, stack: ExitStack
    ) -> None:
        self._path, self._columns, self._record, self._stack = path, columns, record, stack
        self._waiting: list[Any] = []
        self.write: WriteRow = self._waiting.append
        self._is_open = False

    def open(self) -> None:
        if not self._is_open:
            if self._path:
                self.write = self._stack.enter_context(
                    self._record.table(self._path, self._columns)
                )
            else:
                is_terminal = sys.stdout.isatty()
                self.write = (
                    terminal_writer(sys.stdout) if is_terminal else stdout_csv(self._columns)
                )
            self._is_open = True
            for row in self._waiting:
                self.write(row)

    def open_unless_it_exists(self) -> None:
        if not self._is_open and self._path and self._path.is_file() and self._path.stat().st_size:
            _log.warning("Nothing could be read, so %s is left as it was.", self._path)
        else:
            self.open()
