"""Joining a recording's tracks into a known number of people.

It goes by appearance, by place, and by the rule that nobody is in two places at once. It is not
face recognition: it knows only this recording's tracks, and keeps nothing.
"""

import logging
import math
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, product
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from askance.faces.face import Face, Result

if TYPE_CHECKING:
    from askance.faces.appearance import Appearance

_MOST_SAMPLES = 6  # of a track's appearance, spread over its length
_MOST_TRACKS = 400  # the longest; a recording that has more is mostly passers-by
# In the units of `Appearance.distance`.
_SAME_PLACE_BONUS, _MOST_DISTANCE, _MARGIN = 0.08, 1.45, 0.04
_BY_PLACE_ALONE = 1.1  # for depth, where only a head in the same place can be the same person


@dataclass(eq=False)
class _Track:
    number: int
    n_frames: int = 0
    company: set[int] = field(default_factory=set)
    place_sum: np.ndarray = field(default_factory=lambda: np.zeros(3))
    samples: list["Appearance"] = field(default_factory=list)
    every: int = 1
    stand_in: "Appearance | None" = None  # for a track that has no clear face

    def add(self, face: Face, result: Result) -> None:
        self.company.update(other.track for other in result.faces if other is not face)
        x, y, width, height = face.outline or (0, 0, 1, 1)
        self.place_sum += x + width / 2, y + height / 2, height
        # A face that is cut by the picture's edge, covered or blurred is a poor likeness.
        if (
            face.appearance
            and not face.doubts
            and (self.n_frames % self.every == 0 or not self.samples)
        ):
            self.samples.append(face.appearance)
            if len(self.samples) > _MOST_SAMPLES:
                self.samples, self.every = self.samples[::2], 2 * self.every
        self.stand_in = face.appearance or self.stand_in
        self.n_frames += 1

    def distance(self, other: "_Track") -> float:
        """How unlike two tracks are; infinite if they were ever seen together."""
        if other.number in self.company:
            return math.inf
        (x, y, size), (u, v, other_size) = (t.place_sum / t.n_frames for t in (self, other))
        is_same_place = math.hypot(x - u, y - v) < 0.7 * max(size, other_size)
        ours, theirs = (t.samples or [*filter(None, [t.stand_in])] for t in (self, other))
        if not (ours and theirs):
            return _BY_PLACE_ALONE if is_same_place else _MOST_DISTANCE
        pairs = sorted(product(ours, theirs), key=lambda pair: pair[0].colour_distance(pair[1]))
        texture = min(a.texture_distance(b) for a, b in pairs[:3])
        return (
            0.7 * pairs[0][0].colour_distance(pairs[0][1])
            + 0.3 * texture
            - _SAME_PLACE_BONUS * is_same_place
        )


def with_people(results: Iterable[Result], n_people: int) -> Iterator[Result]:
    """The results with each face's `person`, or None in doubt. They wait on disk until the end."""
    tracks: dict[int, _Track] = {}
    with TemporaryFile() as spool:
        n_results, name = 0, ""
        for result in results:
            for face in result.faces if result.frame.sequence else ():
                tracks.setdefault(face.track, _Track(face.track)).add(face, result)
                face.appearance = None
            name = result.frame.sequence.name if result.frame.sequence else name
            pickle.dump(result, spool)
            n_results += 1
        people = _people_of(list(tracks.values()), n_people)
        if left := [number for number in tracks if number not in people]:
            logging.getLogger("askance").warning(
                "%s: %d of %d tracks could not be given to a person, so their `person` is empty "
                "(track %s). `askance view` lets you join them.",
                *(
                    name,
                    len(left),
                    len(tracks),
                    ", ".join(map(str, left[:12])) + ", …" * (len(left) > 12),
                ),
            )
        spool.seek(0)
        for result in (pickle.load(spool) for _ in range(n_results)):
            for face in result.faces if result.frame.sequence else ():
                face.person = people.get(face.track)
            yield result


def _people_of(tracks: list[_Track], n_people: int) -> dict[int, int]:
    """Join the likest groups that were never seen together, until `n_people` are left."""
    tracks = sorted(tracks, key=lambda track: -track.n_frames)[:_MOST_TRACKS]
    distances = np.full((len(tracks),) * 2, math.inf)
    for (i, first), (j, second) in combinations(enumerate(tracks), 2):
        distances[i, j] = distances[j, i] = first.distance(second)
    groups = {i: [track] for i, track in enumerate(tracks)}
    while len(groups) > n_people and (pair := _surest_pair(distances)):
        i, j = pair
        # A person is known by their likest track, but one sighting together rules a pair out.
        joined = np.where(
            np.isinf(distances[[i, j]]).any(axis=0), math.inf, distances[[i, j]].min(axis=0)
        )
        distances[i], distances[:, i], distances[j], distances[:, j] = (
            joined,
            joined,
            math.inf,
            math.inf,
        )
        groups[i] += groups.pop(j)
    largest = sorted(groups.values(), key=lambda group: -sum(t.n_frames for t in group))[:n_people]
    in_order = sorted(largest, key=lambda group: min(track.number for track in group))
    return {track.number: person for person, group in enumerate(in_order) for track in group}


def _surest_pair(distances: np.ndarray) -> tuple[int, int] | None:
    """The nearest two groups for which no rival is nearly as near.

    A rival is a group that could join one of the two, but not both.
    """
    rows, columns = np.nonzero(np.triu(distances < _MOST_DISTANCE))
    for k in np.argsort(distances[rows, columns], kind="stable"):
        i, j = int(rows[k]), int(columns[k])
        is_rival = np.isinf(distances[i]) != np.isinf(distances[j])
        is_rival[[i, j]] = False
        nearest = np.minimum(distances[i], distances[j])[is_rival].min(initial=math.inf)
        if nearest > distances[i, j] + _MARGIN:
            return i, j
    return None
