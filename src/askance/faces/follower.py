"""The one rule for when a stream is searched for faces again."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

_TRIAL_S = 0.3


class Sighting(Protocol):
    """What a detector finds."""

    @property
    def is_sure(self) -> bool:
        """Whether it is plainly a face."""

    def is_new(self, known: Iterable[Self]) -> bool:
        """Whether it is none of the known faces."""


Found = TypeVar("Found", bound=Sighting)


class Detector(Protocol[Found]):
    """Finds faces in one kind of picture. A stream is searched at least every `search_every_s`."""

    search_every_s: float

    def detect(self, picture: Any, known: Sequence[Found]) -> list[Found]:
        """Every face but the known ones."""

    def follow(self, picture: Any, last: Found) -> Found | None:
        """The face near where one was a moment ago, at a small part of the cost of `detect`."""


class Follower(Generic[Found]):
    """The faces in one stream. Call `follow` and then `search` for each frame.

    A hand passes for a face now and then, so a doubtful newcomer beside others must last a while
    before it is `trusted`.
    """

    def __init__(self, detector: Detector[Found]) -> None:
        self.faces: list[Found] = []
        self._detector, self._trusted_s = detector, list[float]()
        self._now_s = self._last_s = self._searched_s = -math.inf
        self._has_lost = False

    @property
    def trusted(self) -> list[Found]:
        """The faces that count."""
        pairs = zip(self.faces, self._trusted_s, strict=True)
        return [face for face, since_s in pairs if since_s <= self._now_s]

    def follow(self, picture: Any, now_s: float) -> None:
        """Find the last frame's faces in this one."""
        last = list(zip(self.faces, self._trusted_s, strict=True))
        self.faces, self._trusted_s, self._last_s, self._now_s = [], [], self._now_s, now_s
        for face, since_s in last:
            self.adopt(self._detector.follow(picture, face), since_s)
        self._has_lost = len(self.faces) < len(last)

    def search(self, picture: Any, at_once: bool) -> None:
        """Look for newcomers: `at_once`, when a face was lost, and when it is time again."""
        is_due = abs(self._now_s - self._searched_s) >= self._detector.search_every_s
        if at_once or is_due or self._has_lost:
            # Where frames are far apart, a trial would keep the newcomer waiting for too long.
            on_trial = self.faces and not self._has_lost and self._now_s - self._last_s < _TRIAL_S
            for face in self._detector.detect(picture, self.faces):
                self.adopt(face, self._now_s + _TRIAL_S if on_trial else -math.inf)
            self._searched_s = self._now_s

    def adopt(self, face: Found | None, since_s: float = -math.inf) -> None:
        """Follow a face from now on, unless it is followed already."""
        if face is not None and face.is_new(self.faces):
            self.faces.append(face)
            self._trusted_s.append(-math.inf if face.is_sure else since_s)
