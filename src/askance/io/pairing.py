"""Joining a camera's colour and depth streams into moments."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from askance.io.sources import DepthFrame, Photo, Selection

_MOST_GAP_S = 0.06
_MOST_WAITING = 32  # images of one stream, while the other is silent


class Image(NamedTuple):
    """One stream's image. `content` is whatever gives it, so that skipped ones cost nothing."""

    time_s: float
    is_depth: bool
    content: Any


def pair_by_time(images: Iterable[Image]) -> Iterator[tuple[Image | None, Image | None]]:
    """Colour and depth: together where each is the other's nearest in time, and otherwise alone."""
    queues: tuple[deque[Image], deque[Image]] = deque(), deque()

    def next_moment() -> tuple[Image | None, Image | None]:
        first, second = sorted(queues, key=lambda queue: queue[0].time_s if queue else float("inf"))
        moment = [first.popleft()]
        if second and (gap := second[0].time_s - moment[0].time_s) <= _MOST_GAP_S:
            is_nearest = not first or abs(first[0].time_s - second[0].time_s) > gap - 0.004
            moment += [second.popleft()] if is_nearest else []
        by_kind = {image.is_depth: image for image in moment}
        return by_kind.get(False), by_kind.get(True)

    for image in images:
        queues[image.is_depth].append(image)
        while min(map(len, queues)) > 1 or max(map(len, queues)) > _MOST_WAITING:
            yield next_moment()
    while any(queues):
        yield next_moment()


def moments(
    images: Iterable[Image], selection: Selection, as_frame: Callable[[Any], DepthFrame]
) -> Iterator[tuple[int, Photo | DepthFrame]]:
    """The number and content of each wanted moment. Each image's `content` decodes it."""
    for number, (colour, depth) in enumerate(pair_by_time(images)):
        time_s = next(image.time_s for image in (depth, colour) if image)
        if selection.is_past(time_s):
            return
        if selection.takes(number, time_s):
            rgb = colour.content() if colour else None
            if depth:
                yield number, replace(as_frame(depth.content()), time_s=time_s, color=rgb)
            else:
                yield number, Photo(rgb, time_s)
