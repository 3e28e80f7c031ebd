"""Averaging a track's outputs over time."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from askance.faces.face import Result
from askance.io.sources import ROUNDING_S


class Window:
    """The outputs from `before_s` before a frame to `after_s` after it."""

    def __init__(self, before_s: float, after_s: float) -> None:
        self._before_s, self._after_s = before_s + ROUNDING_S, after_s + ROUNDING_S
        self._held: deque[tuple[float, dict[int, dict[str, np.ndarray]]]] = deque()

    def add(self, result: Result) -> None:
        """Take the next frame's outputs."""
        if (time_s := result.frame.clock_s) is not None:
            self._held.append((time_s, {face.track: face.outputs for face in result.faces}))

    def average(self, result: Result) -> Result:
        """Give each face of a frame that was added the mean outputs of its track."""
        if (now_s := result.frame.clock_s) is None:
            return result
        while not -self._before_s <= self._held[0][0] - now_s <= self._after_s:
            self._held.popleft()
        near = [tracks for time_s, tracks in self._held if time_s - now_s <= self._after_s]
        for face in result.faces:
            own = [tracks[face.track] for tracks in near if face.track in tracks]
            face.outputs = {
                name: np.mean([outputs[name] for outputs in own if name in outputs], axis=0)
                for name in face.outputs
            }
        return result


def smoothed(results: Iterable[Result], seconds: float) -> Iterator[Result]:
    """Each face with the mean outputs of its track in a window centred on it.

    Centred, so that no onset is moved; the price is that rows come half a window late.
    """
    window, waiting = Window(seconds / 2, seconds / 2), deque[Result]()
    for result in results:
        window.add(result)
        waiting.append(result)
        while waiting and not _is_within(waiting[0], result, seconds / 2 + ROUNDING_S):
            yield window.average(waiting.popleft())
    yield from map(window.average, waiting)


def _is_within(first: Result, second: Result, seconds: float) -> bool:
    start_s, end_s = first.frame.clock_s, second.frame.clock_s
    return start_s is not None and end_s is not None and abs(end_s - start_s) <= seconds
