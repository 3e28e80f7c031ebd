"""Guesses at the head's pose by point-pair voting (Drost et al. 2010). Lengths are in mm.

Two oriented points have a distance and three angles that no rigid motion changes: the pair's key.
A scene pair votes for every template pair with its key: for which anchor its first point is, and
for the spin about that point's normal.
"""

import numpy as np

from askance.compiled import Single, kernel

PAIR_RADIUS = 100.0
SPINS = 24
_DISTANCE_STEP, _SHORTEST = 10.0, 20.0
_ANGLES = 12
N_KEYS = int(PAIR_RADIUS / _DISTANCE_STEP) * _ANGLES**3
# Looked up by the cosine, in 256 steps: the bin of an angle.
_ANGLE_BIN = (np.arccos(np.linspace(-1, 1, 257) * 0.999) / np.pi * _ANGLES).astype(np.uint8)


@kernel(inline="always")
def _tangent(nx: float, ny: float, nz: float) -> tuple[Single, ...]:
    """Two axes that make a right-handed frame with a normal that is not −z."""
    k = np.float32(1) / (np.float32(1) + nz)
    return 1 - k * nx * nx, -k * nx * ny, -nx, -k * nx * ny, 1 - k * ny * ny, -ny


@kernel(inline="always")
def _angle_bin(cosine: float) -> int:
    return _ANGLE_BIN[np.uint32(min(max(cosine * 128 + 128.5, 0), 256))]


@kernel
def pair_keys(first: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys and spins of an oriented point's pairs with those others that are in range."""
    keys, spins, count = np.empty(len(others), np.uint32), np.empty(len(others), np.uint32), 0
    nx, ny, nz = first[3], first[4], first[5]
    ux, uy, uz, vx, vy, vz = _tangent(nx, ny, nz)
    for k in range(len(others)):
        x, y, z = others[k, 0] - first[0], others[k, 1] - first[1], others[k, 2] - first[2]
        mx, my, mz = others[k, 3], others[k, 4], others[k, 5]
        distance = np.sqrt(x * x + y * y + z * z)
        if _SHORTEST < distance < PAIR_RADIUS:
            key = int(distance / _DISTANCE_STEP)
            key = key * _ANGLES + _angle_bin((nx * x + ny * y + nz * z) / distance)
            key = key * _ANGLES + _angle_bin((mx * x + my * y + mz * z) / distance)
            keys[count] = key * _ANGLES + _angle_bin(nx * mx + ny * my + nz * mz)
            spin = np.arctan2(
                np.float32(vx * x + vy * y + vz * z), np.float32(ux * x + uy * y + uz * z)
            )
            spins[count] = int(spin / (2 * np.pi) * SPINS + SPINS) % SPINS
            count += 1
    return keys[:count], spins[:count]


@kernel
def vote(
    pair_starts: np.ndarray,
    pair_entries: np.ndarray,
    n_anchors: int,
    seeds: np.ndarray,
    samples: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """For each seed, the anchor and spin that its pairs with its own samples favour most.

    An entry is `(2 * anchor + 1) * SPINS - spin`, so adding the scene's spin is the whole address:
    each anchor has two turns of counters, which are folded afterwards.
    """
    winners, counts = (
        np.zeros((len(seeds), 3), np.int32),
        np.empty(n_anchors * 2 * SPINS, np.uint16),
    )
    for k in range(len(seeds)):
        counts[:] = 0
        keys, spins = pair_keys(seeds[k], samples[starts[k] : starts[k + 1]])
        for pair in range(len(keys)):
            for entry in range(pair_starts[keys[pair]], pair_starts[keys[pair] + 1]):
                counts[pair_entries[entry] + spins[pair]] += 1
        for anchor in range(n_anchors):
            for spin in range(SPINS):
                at = np.uint32(2 * anchor * SPINS + spin)
                if counts[at] + counts[at + SPINS] > winners[k, 2]:
                    winners[k, 0], winners[k, 1] = anchor, spin
                    winners[k, 2] = counts[at] + counts[at + SPINS]
    return winners


def pair_table(anchors: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """A face's distinct pairs, each as `key << 16 | entry`."""
    rows = []
    for number, anchor in enumerate(anchors):
        keys, spins = pair_keys(anchor, partners)
        rows.append(keys.astype(np.int64) << 16 | ((2 * number + 1) * SPINS - spins))
    return np.unique(np.concatenate(rows))


def poses_from_votes(
    anchors: np.ndarray, seeds: np.ndarray, spins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rotations and positions that lay each oriented anchor on its seed, spun as voted."""
    angles = spins * (2 * np.pi / SPINS)
    spun = np.zeros((len(seeds), 3, 3))
    spun[:, 0, 0] = spun[:, 1, 1] = np.cos(angles)
    spun[:, 1, 0], spun[:, 0, 1], spun[:, 2, 2] = np.sin(angles), -np.sin(angles), 1
    rotations = _frames(seeds[:, 3:]) @ spun @ _frames(anchors[:, 3:]).transpose(0, 2, 1)
    return rotations, seeds[:, :3] - np.einsum("nij,nj->ni", rotations, anchors[:, :3])


def _frames(normals: np.ndarray) -> np.ndarray:
    rows = np.stack([*_tangent.py_func(*normals.T), *normals.T], axis=1)
    return rows.reshape(-1, 3, 3).transpose(0, 2, 1)
