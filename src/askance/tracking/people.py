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
from askance.tracking.grouping import MOST_DISTANCE, group_tracks

if TYPE_CHECKING:
    from askance.faces.appearance import Appearance

_MOST_SAMPLES = 6  # of a track's appearance, spread over its length
_MOST_TRACKS = 400  # the longest; a recording that has more is mostly passers-by
# In the units of `Appearance.distance`.
_SAME_PLACE_BONUS = 0.05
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
            return _BY_PLACE_ALONE if is_same_place else MOST_DISTANCE
        pairs = sorted(product(ours, theirs), key=lambda pair: pair[0].colour_distance(pair[1]))
        texture = min(a.texture_distance(b) for a, b in pairs[:3])
        return (
            0.85 * pairs[0][0].colour_distance(pairs[0][1])
            + 0.15 * texture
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
    """The person of each track that is not in doubt. People are numbered as they first appear."""
    tracks = sorted(tracks, key=lambda track: -track.n_frames)[:_MOST_TRACKS]
    distances = np.full((len(tracks),) * 2, math.inf)
    for (i, first), (j, second) in combinations(enumerate(tracks), 2):
        distances[i, j] = distances[j, i] = first.distance(second)
    groups = group_tracks(distances, np.array([track.n_frames for track in tracks]), n_people)
    numbers = sorted(sorted(tracks[place].number for place in group) for group in groups)
    return {number: person for person, own in enumerate(numbers) for number in own}
