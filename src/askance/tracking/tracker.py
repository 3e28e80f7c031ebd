"""Which face in this frame is which person of the frames before.

In doubt a face starts a new track: a split can be joined afterwards, a mix cannot be undone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from askance.faces.face import Face
from askance.geometry.pose import HeadPose, angle_between

if TYPE_CHECKING:
    from askance.faces.appearance import Appearance

_MEMORY_S = 1.0  # how long a hidden face keeps its track
_NEXT_FRAME_S = 0.07  # within this time, a face changes little in both colour and texture
_HEAD_M = 0.2
# Lengths are in sizes of the face.
_REACH, _SPEED, _MAX_REACH = 1.0, 6.0, 4.0  # a brisk walk is 6 sizes a second
_CROWDED = 1.5  # faces this near each other show in each other's appearance
_SAME_IN_NEXT, _SAME_AFTER_GAP = 0.87, 0.85  # limits between appearances; otherwise it is 1


class _Place(NamedTuple):
    position: np.ndarray
    size: float


# A face's place in metres if depth saw it, and in pixels if there is a picture; the first counts.
_Places = dict[str, _Place]


@dataclass(eq=False)
class _Track:
    number: int
    places: _Places
    time_s: float
    pose: HeadPose
    appearance: "Appearance | None"
    own_appearance: "Appearance | None"  # from when nobody else was near
    velocities: dict[str, np.ndarray] = field(default_factory=dict)
    in_view: bool = True

    def cost(self, face: Face, places: _Places, time_s: float) -> float:
        """How unlike this person a face is; infinite if it cannot be them."""
        space = next((space for space in places if space in self.places), None)
        if space is None:
            return math.inf
        elapsed, (position, size) = abs(time_s - self.time_s), places[space]
        moved = position - self.places[space].position
        off_course = math.hypot(*(moved - self.velocities.get(space, 0) * elapsed)) / size
        if min(off_course, math.hypot(*moved) / size) > min(_REACH + _SPEED * elapsed, _MAX_REACH):
            return math.inf
        seen, own = face.appearance, self.own_appearance
        if seen is None or own is None or self.appearance is None:
            return off_course
        from_own = seen.colour_distance(own)
        if self.in_view:
            # In depth, a head that is followed from frame to frame is proof enough.
            is_followed = space == "metres" and off_course < 0.25
            is_alike = is_followed or self._goes_on_in(face, from_own, elapsed)
        else:
            is_alike = seen.distance(own, from_own) <= _SAME_AFTER_GAP
        return min(from_own, 2) + off_course / _MAX_REACH if is_alike else math.inf

    def move_to(self, face: Face, places: _Places, time_s: float) -> None:
        for space in places.keys() & self.places.keys() if time_s > self.time_s else ():
            step = (places[space].position - self.places[space].position) / (time_s - self.time_s)
            self.velocities[space] = 0.7 * self.velocities.get(space, 0) + 0.3 * step
        self.places, self.time_s = self.places | places, time_s
        self.pose, self.appearance = face.pose, face.appearance

    def _goes_on_in(self, face: Face, from_own: float, elapsed_s: float) -> bool:
        """Whether a face looks as this one just did. It may differ more if it had time to turn."""
        assert face.appearance and self.appearance
        is_next = elapsed_s <= _NEXT_FRAME_S
        turn_deg = angle_between(face.pose.matrix, self.pose.matrix)
        limit = (_SAME_IN_NEXT if is_next else 1) + min(turn_deg / 120, elapsed_s / 2, 0.2)
        distance = face.appearance.distance(self.appearance, from_own, strict=is_next)
        return distance <= limit or face.appearance.repeats(self.appearance)


class Tracker:
    """Gives the faces of successive frames the numbers of their tracks, from 0 up."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._n_tracks = 0

    def assign(self, faces: Sequence[Face], time_s: float) -> None:
        """Set each face's `track`, and its `person` to the same."""
        places = {face: _places(face) for face in faces}
        tracks = [t for t in self._tracks if t.in_view or abs(time_s - t.time_s) <= _MEMORY_S]
        matched = _match(tracks, places, time_s)
        for face, own in places.items():
            if face not in matched:
                seen = face.appearance
                tracks.append(_Track(self._n_tracks, own, time_s, face.pose, seen, seen))
                matched[face], self._n_tracks = tracks[-1], self._n_tracks + 1
            track = matched[face]
            track.move_to(face, own, time_s)
            if not any(_is_near(own, other) for other in places.values() if other is not own):
                track.own_appearance = face.appearance or track.own_appearance
            face.track = face.person = track.number
        for track in tracks:
            track.in_view = track in matched.values()
        self._tracks = tracks


def _match(
    tracks: Sequence[_Track], places: dict[Face, _Places], time_s: float
) -> dict[Face, _Track]:
    """Surest pairs first. An optimal assignment would force doubtful pairs, to match more."""
    pairs = [(t.cost(face, own, time_s), face, t) for face, own in places.items() for t in tracks]
    matched: dict[Face, _Track] = {}
    for cost, face, track in sorted(pairs, key=lambda pair: pair[0]):
        if cost < math.inf and face not in matched and track not in matched.values():
            matched[face] = track
    return matched


def _places(face: Face) -> _Places:
    if face.outline is None:  # a scan's unit is unknown, so no distance rules a face out
        return {"scan": _Place(np.asarray(face.head), 1e6)}
    x, y, width, height = face.outline
    pixels = {"pixels": _Place(np.array([x + width / 2, y + height / 2]), max(width, height, 1))}
    return pixels if face.head is None else {"metres": _Place(face.head, _HEAD_M)} | pixels


def _is_near(first: _Places, second: _Places) -> bool:
    one, other = first.get("pixels"), second.get("pixels")
    return bool(
        one
        and other
        and math.dist(one.position, other.position) < _CROWDED * max(one.size, other.size)
    )
