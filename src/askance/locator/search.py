"""Finding faces in one depth image: guess widely, fit the likeliest, keep those that hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from askance.locator.depth_samples import Camera, bulges, samples_around
from askance.locator.fit_quality import quality
from askance.locator.point_pairs import PAIR_RADIUS, poses_from_votes, vote
from askance.locator.template import shipped_template
from askance.locator.template_fit import Fits, refine

_FACE_CENTRE, _FACE_RADIUS = np.array([0.0, -30.0, -15.0]), 105.0
_HEAD_CENTRE = np.array([0.0, -15.0, -60.0])


class _Stage(NamedTuple):
    most_fits: int
    n_modes: int
    spacing: float  # of the samples, mm
    tolerances: tuple[float, ...]
    evidence: float
    judge_every: int


_FINE = _Stage(2, 40, 3.5, (4.0, 3.0, 2.5, 2.5), 0.4, 1)
_WORTH_REFINING = 0.2
HEADS_APART, _HEAD_RADIUS = 110.0, 130.0


class Effort(NamedTuple):
    """How hard a search tries. Seeds lie `spacing` mm apart."""

    spacing: float
    rough: _Stage
    worth_shaping: float
    shaped: _Stage
    fine: _Stage


QUICK = Effort(
    19.0,
    _Stage(56, 0, 11.0, (12.0, 8.0, 6.0, 4.0), 0.3, 4),
    0.08,
    _Stage(10, 16, 7.0, (8.0, 6.0, 4.0, 3.0), 0.13, 2),
    _FINE,
)
THOROUGH = Effort(
    13.0,
    _Stage(160, 0, 11.0, (12.0, 8.0, 6.0, 4.0), 0.3, 4),
    0.0,
    _Stage(20, 16, 6.0, (8.0, 6.0, 4.0, 3.0, 3.0), 0.1, 2),
    _Stage(6, 40, 3.5, (4.0, 3.0, 2.5, 2.5), 0.4, 1),
)


def search(
    depth: np.ndarray,
    camera: Camera,
    n_seeds: int,
    is_a_face: Callable[[Fits, float], bool],
    is_wanted: Callable[[np.ndarray], np.ndarray] | None = None,
    effort: Effort = QUICK,
) -> Iterator[tuple[Fits, float]]:
    """Fits of the template to head after head, with their quality, until one is not a face.

    Only the points (n, 3) that are wanted start a guess.
    """
    seeds, heights = bulges(depth, camera, effort.spacing)
    # In a cluttered room, a weighted sample: what is near and stands out is likeliest a head.
    chance = np.random.default_rng(0).random(len(seeds))
    seeds = seeds[np.argsort(chance * abs(seeds[:, 2]) ** 3 / heights**2)]
    seeds = seeds[is_wanted(seeds[:, :3])] if is_wanted else seeds
    guesses, votes = _guesses(depth, camera, seeds[:0])
    while True:
        # Each head that is found makes room for more seeds, however many heads there are.
        more, more_votes = _guesses(depth, camera, seeds[len(votes) : n_seeds])
        guesses = Fits(*map(np.concatenate, zip(guesses, more, strict=True)))
        votes = np.concatenate([votes, more_votes])
        likeliest = guesses.take(_distinct(guesses, votes, 2 * effort.rough.most_fits))
        fits, scores = _refined(likeliest, depth, camera, effort)
        tried = ((fits.take([k]), float(score)) for k, score in enumerate(scores))
        if (best := next((pair for pair in tried if is_a_face(*pair)), None)) is None:
            return
        yield best
        is_left = far_from([best[0]], seeds[:, :3])
        if is_left.all():
            return
        guesses, votes = guesses.take(is_left[: len(votes)]), votes[is_left[: len(votes)]]
        seeds = seeds[is_left]


def follow(fit: Fits, depth: np.ndarray, camera: Camera) -> tuple[Fits, float]:
    """A fit and its quality in an image where the head has moved a little."""
    rough = _fitted(
        QUICK.shaped._replace(spacing=8.0, tolerances=(14.0, 8.0, 4.0)), fit, depth, camera
    )
    fit, scores = _run(
        _FINE._replace(spacing=4.2, tolerances=(3.0, 2.5), evidence=0.58), rough, depth, camera
    )
    return fit, float(scores[0])


def far_from(heads: Sequence[Fits], points: np.ndarray) -> np.ndarray:
    """Which points lie on none of the heads."""
    is_far = np.ones(len(points), bool)
    for head in heads:
        centre = head.positions[0] + head.sizes[0] * head.rotations[0] @ _HEAD_CENTRE
        is_far &= np.linalg.norm(points - centre, axis=1) > _HEAD_RADIUS * head.sizes[0]
    return is_far


def _guesses(depth: np.ndarray, camera: Camera, seeds: np.ndarray) -> tuple[Fits, np.ndarray]:
    """The pose that each seed's pairs vote for, and its votes."""
    template = shipped_template()
    samples, starts = samples_around(depth, camera, seeds[:, :3].astype(float), PAIR_RADIUS, 11.0)
    table = (template.pair_starts, template.pair_entries, len(template.anchors))
    anchors, spins, votes = vote(*table, seeds, samples, starts).T
    return Fits.rigid(*poses_from_votes(template.anchors[anchors], seeds, spins)), votes


def _refined(
    guesses: Fits, depth: np.ndarray, camera: Camera, effort: Effort
) -> tuple[Fits, np.ndarray]:
    """The best fits that the guesses lead to, best first."""
    fits, scores = _run(effort.rough, guesses, depth, camera)
    # Samples pull a small template out, but nothing pulls in a nose or chin that overshoots them:
    # so each fit also starts again from a smaller size.
    fits = fits.take(np.repeat(np.flatnonzero(scores > effort.worth_shaping), 2))
    fits.sizes[1::2] *= 0.88
    fits, scores = _run(effort.shaped, fits, depth, camera)
    return _run(effort.fine, fits.take(scores > _WORTH_REFINING), depth, camera)


def _fitted(stage: _Stage, fits: Fits, depth: np.ndarray, camera: Camera) -> Fits:
    fits = fits.take(slice(stage.most_fits)).with_modes(stage.n_modes)
    centres = fits.positions + fits.rotations @ _FACE_CENTRE
    samples, starts = samples_around(depth, camera, centres, _FACE_RADIUS, stage.spacing)
    return refine(shipped_template(), fits, samples, starts, stage.tolerances, stage.evidence)


def _run(stage: _Stage, fits: Fits, depth: np.ndarray, camera: Camera) -> tuple[Fits, np.ndarray]:
    if not len(fits.sizes):
        return fits, np.empty(0)
    fits = _fitted(stage, fits, depth, camera)
    scores = quality(shipped_template(), fits, depth, camera, stage.judge_every)
    best = _distinct(fits, scores, len(scores))
    return fits.take(best), scores[best]


def _distinct(fits: Fits, scores: np.ndarray, most: int) -> np.ndarray:
    """Indices of the `most` best fits, best first, less those that are much like a better one."""
    if len(scores) < 2:
        return np.arange(len(scores))
    order = np.argsort(-scores, kind="stable")[:most]
    flat, positions = fits.rotations[order].reshape(-1, 9), fits.positions[order]
    alike = flat @ flat.T > 1 + 2 * np.cos(np.radians(12))
    alike &= np.linalg.norm(positions[:, None] - positions, axis=2) < 10
    alike &= abs(fits.sizes[order, None] - fits.sizes[order]) < 0.03
    return order[~np.tril(alike, -1).any(axis=1)]
