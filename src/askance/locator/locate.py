"""The eyes and pose of every face in a depth frame, from geometry alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from askance.compiled import one_blas_thread
from askance.io.sources import DepthFrame
from askance.locator.depth_samples import Camera
from askance.locator.search import HEADS_APART, QUICK, THOROUGH, far_from, follow, search
from askance.locator.template import shipped_template
from askance.locator.template_fit import Fits

_IS_A_FACE = 0.44  # fit quality; docs/depth.md has what faces and other shapes score
_SIZES = (0.72, 1.3)  # of the mean adult head
_TRIES = ((400, QUICK), (900, THOROUGH))  # seeds, and effort


@dataclass(frozen=True, eq=False)
class LocatedFace:
    """The eye centres (right, left), the rotation from the head's frame, and the fit's quality."""

    eyes: np.ndarray
    rotation: np.ndarray
    quality: float = 1.0
    fit: Fits | None = None
    is_sure = True

    def is_new(self, known: Iterable["LocatedFace"]) -> bool:
        """Whether this is none of the known faces of a frame in metres."""
        gaps = (np.linalg.norm((self.eyes - face.eyes).mean(axis=0)) for face in known)
        return all(1000 * gap > HEADS_APART for gap in gaps)


class Locator:
    """Finds faces in frames that `to_metres` gave, and places them in the viewer's frame."""

    search_every_s = 0.9

    def __init__(self, thorough_every: int = 1) -> None:
        """Of the searches that see nobody, one in `thorough_every` is tried again, harder."""
        self._is_thorough = cycle([True] + [False] * (thorough_every - 1))

    @one_blas_thread
    def detect(
        self,
        frame: DepthFrame,
        known: Sequence[LocatedFace] = (),
        within: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> list[LocatedFace]:
        """Every face but the `known` ones, best first. `within` picks points to start from."""
        taken = [face.fit for face in known if face.fit]

        def is_wanted(points: np.ndarray) -> np.ndarray:
            return far_from(taken, points) & (True if within is None else within(points / 1000))

        faces: list[LocatedFace] = []
        for n_seeds, effort in _TRIES:
            found = search(frame.depth, _camera(frame), n_seeds, _is_a_face, is_wanted, effort)
            for fit, score in found:
                if (face := _located(fit, score)).is_new([*known, *faces]):
                    faces.append(face)
            if faces or known or (effort is QUICK and not next(self._is_thorough)):
                break
        return sorted(faces, key=lambda face: -face.quality)

    @one_blas_thread
    def follow(self, frame: DepthFrame, last: LocatedFace) -> LocatedFace | None:
        """The face near where it was a moment ago, which is far cheaper than a search."""
        assert last.fit is not None
        fit, score = follow(last.fit, frame.depth, _camera(frame))
        return _located(fit, score) if _is_a_face(fit, score) else None


def _camera(frame: DepthFrame) -> Camera:
    own: Any = frame.intrinsics
    return float(own.fx), float(own.fy), float(own.cx), float(own.cy), 1000.0


def _is_a_face(fit: Fits, score: float) -> bool:
    return score >= _IS_A_FACE and _SIZES[0] < fit.sizes[0] < _SIZES[1]


def _located(fit: Fits, score: float) -> LocatedFace:
    return LocatedFace(fit.eyes(shipped_template())[0] / 1000, fit.rotations[0], score, fit)
