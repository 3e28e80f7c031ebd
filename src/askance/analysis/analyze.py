"""`askance.analyze`."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

from askance.analysis.reading import Reading, as_reading, rows_of
from askance.analysis.runner import Runner
from askance.analysis.session import Session
from askance.inputs.recordings import find_recordings
from askance.options import Options
from askance.workers import Workers


def analyze(
    source: Any, *, n_jobs: int = 1, scheduler: str | None = None, **options: Any
) -> Iterator[Reading]:
    """Yield a `Reading` for each face, and at least one for each input or frame, in order.

    A wrong argument raises `UsageError` at once. Input that cannot be read gives a row with the
    status `error`, and the rest still runs.

    Args:
        source: A file, folder or manifest; a `Photo`, `DepthFrame` or `Scan`; an RGB array or PIL
            image; or an iterable of these. Frames that carry times are a sequence.
        n_jobs: How many cores to use; −1 is all of them.
        scheduler: The address of a Dask scheduler to spread files over instead.
        options: `model`, `intrinsics`, `depth_scale`, `cropped`, `detector`, `sequence`, `every`,
            `start`, `end`, `people`, `smooth`, `baseline` and `prior`, as described in
            `askance.options.Options`.
    """
    settings, workers = Options(**options), Workers(n_jobs, scheduler)
    recordings: Any = find_recordings(source, settings)
    paths = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(path, str | PathLike) for path in paths):  # files can be read in batches
        recordings = [recording.listed() for recording in recordings]
    results = Runner(Session.with_options(settings)).run_all(recordings, workers)
    rows = (row for own in results for result in own for row in rows_of(result, settings.labels))
    return map(as_reading, rows)
