"""Dealing tracks out to a known number of people, by a beam search over the ways to do it.

A track is judged with all the others, so that one who is known helps to place their company.
"""

import numpy as np

# In the units of `Appearance.distance`.
MOST_DISTANCE = 1.7  # what it costs to leave a track to nobody
_NEW_PERSON = 1.0
_SOFTNESS = 0.15  # of the minimum over a person's tracks
_TEMPERATURE = 0.05  # a way that costs this much more is e times less likely
_SURE = 0.85
_BEAM = 200


def group_tracks(distances: np.ndarray, lengths: np.ndarray, n_people: int) -> list[list[int]]:
    """The tracks of each person, without those in doubt. Tracks come longest first.

    `distances` (n, n) are infinite between tracks that were seen together.
    """
    if not len(distances):
        return []
    ways, costs = _search(distances, lengths, min(n_people, len(distances)))
    chances = np.exp((costs[0] - costs) / _TEMPERATURE)
    groups = []
    for person in np.unique(ways[0][ways[0] >= 0]):
        members = np.flatnonzero(ways[0] == person)
        theirs = ways[:, members]
        # Another way may number the people otherwise: there, this person is their largest part.
        shares = (theirs[..., None] == np.arange(ways.max() + 1)).transpose(0, 2, 1) @ lengths[
            members
        ]
        kept = chances @ (theirs == shares.argmax(axis=1)[:, None]) / chances.sum()
        groups.append(members[kept >= min(_SURE, kept.max())].tolist())
    return groups


def _search(
    distances: np.ndarray, lengths: np.ndarray, n_people: int
) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest ways (ways, tracks), with -1 for nobody, and their costs."""
    likeness, apart = np.exp(-distances / _SOFTNESS), np.isinf(distances)
    # A passer-by of a few frames must not take the place of someone who stays.
    weights = np.minimum(lengths / (0.1 * lengths.max()), 1)
    ways, costs = np.full((1, len(distances)), -1), np.zeros(1)
    for track in _in_order(apart, distances):
        members = ways[:, None] == np.arange(n_people)[:, None]
        sizes = members.sum(axis=2)
        with np.errstate(divide="ignore", invalid="ignore"):
            joining = -_SOFTNESS * np.log(members @ likeness[track] / sizes)
        joining[members[..., apart[track]].any(axis=2) | (sizes == 0)] = np.inf
        first_free = (sizes == 0) & (np.cumsum(sizes == 0, axis=1) == 1)
        joining[first_free] = _NEW_PERSON + (1 - weights[track]) * (MOST_DISTANCE - _NEW_PERSON)
        totals = costs[:, None] + np.column_stack([np.full(len(ways), MOST_DISTANCE), joining])
        best = np.argsort(totals, axis=None, kind="stable")[: min(_BEAM, np.isfinite(totals).sum())]
        parents, choices = np.divmod(best, n_people + 1)
        ways, costs = ways[parents], totals.ravel()[best]
        ways[:, track] = choices - 1
    return ways, costs


def _in_order(apart: np.ndarray, distances: np.ndarray) -> list[int]:
    """Each track followed by its company, and then the track that is likest to one before."""
    order: list[int] = []
    nearest, left = np.full(len(apart), np.inf), np.ones(len(apart), bool)
    while left.any():
        seed = np.flatnonzero(left)[nearest[left].argmin()]
        company = [seed, *np.flatnonzero(apart[seed] & left & (np.arange(len(left)) != seed))]
        order += company
        left[company] = False
        nearest = np.minimum(nearest, distances[company].min(axis=0))
    return order
