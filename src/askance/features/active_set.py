"""The lasso kernel: Goldfarb and Idnani's dual active-set method, on the atoms' Gram matrix.

The atoms in use always have a correlation of exactly ±penalty with the residual. An atom whose
correlation is larger enters, and any weight that reaches zero on the way leaves. This ends at the
exact minimum, also when atoms depend on each other.

Reading Gram rows to find such atoms is the main cost, so one scan names 16 candidates, and as many
as are worth it enter before the next. Each atom in use has a slot, with its sign folded in so that
weights are positive. A free slot is zero everywhere, which lets loops run over whole vectors.
"""

from typing import NamedTuple

import numpy as np

from askance.compiled import kernel
from askance.vectors import (
    Lanes,
    aligned_zeros,
    full,
    gather,
    halves,
    largest,
    load,
    padded,
    store,
    total,
    where_greater,
)

SCAN_WIDTH = 64  # rows of the Gram matrix and of the correlations are padded to this
_LANES = 16
_STEPS_PER_SLOT = 30  # far more than any solution takes; stops a cycle caused by rounding


class Slots(NamedTuple):
    """The solver's working memory, which is float64 unless it says otherwise."""

    numbers: np.ndarray  # 0, 1, 2, …: of all atoms
    atoms: np.ndarray
    signs: np.ndarray
    weights: np.ndarray
    shift: np.ndarray  # how fast each weight falls as the entering atom's weight grows
    inverse: np.ndarray  # of the Gram matrix of the atoms in use
    cross: np.ndarray  # their Gram entries with the candidates
    signed: np.ndarray  # the weights with their signs, in the type of the Gram matrix

    @classmethod
    def for_dictionary(cls, n_atoms: int, length: int, dtype: np.dtype) -> "Slots":
        """Room for any code over a dictionary of this shape."""
        size = padded(min(n_atoms, length) + 2, _LANES)
        block = aligned_zeros((3 + _LANES + size, size), np.float64)
        (signs, weights, shift), cross, inverse = block[:3], block[3:-size], block[-size:]
        numbers, atoms = np.arange(n_atoms, dtype=np.uint32), np.zeros(size, np.uint32)
        cross, signed = cross.reshape(size, _LANES), np.zeros(size, dtype)
        return cls(numbers, atoms, signs, weights, shift, inverse, cross, signed)


@kernel
def solve(
    gram: np.ndarray,
    correlations: np.ndarray,
    penalty: float,
    tolerance: float,
    slots: Slots,
    counts: np.ndarray,
    atoms: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Code each row of `correlations`, appending its atoms and weights; returns how many in all.

    `counts` gets each row's share, or −1 where rounding spoiled the code and none was appended.
    """
    end = 0
    for signal in range(len(correlations)):
        used = _solve_one(gram, correlations, signal, penalty, tolerance, slots)
        if used < 0 or not _is_level(gram, correlations, signal, penalty, tolerance, slots, used):
            counts[signal] = -1
            _clear(slots, len(slots.atoms))
            continue
        start = end
        for slot in range(used):
            atoms[end], weights[end] = slots.atoms[slot], slots.signs[slot] * slots.weights[slot]
            end += slots.weights[slot] > 0
        counts[signal] = end - start
        _clear(slots, used)
    return end


@kernel(forceinline=True)
def _solve_one(
    gram: np.ndarray,
    correlations: np.ndarray,
    signal: int,
    penalty: float,
    tolerance: float,
    slots: Slots,
) -> int:
    """Leave one signal's code in the first slots; returns how many it touched, or −1 if stuck."""
    used, steps = 0, _STEPS_PER_SLOT * len(slots.atoms)
    while True:
        candidates, worst = _scan(gram, correlations, signal, slots, used)
        if not worst > penalty + tolerance:
            return used
        residual = gather(correlations, signal, candidates)
        for slot in range(used):
            cross = gather(gram, slots.atoms[slot], candidates) * slots.signs[slot]
            store(slots.cross, (slot, 0), cross)
            residual -= cross * slots.weights[slot]
        worst, lane = largest(abs(residual))
        if not worst > penalty + tolerance:  # the scan saw only its own rounding
            return used
        # A candidate that is only just over the penalty would mostly have to leave again.
        worthwhile = penalty + max(tolerance, (worst - penalty) / 10)
        while worst > worthwhile:
            if used == len(slots.atoms):
                return -1
            atom, sign = candidates[lane], np.copysign(1.0, residual[lane])
            cross = gather(gram, atom, candidates) * sign
            excess, weight = worst - penalty, 0.0
            while True:
                fall_rate, leaving = _find_shift(slots, used, lane, sign)
                change = cross
                for slot in range(used):
                    change -= load(slots.cross, (slot, 0), _LANES) * slots.shift[slot]
                pivot = change[lane] * sign
                fits = pivot > excess * fall_rate
                steps -= 1
                if steps < 0 or not (fits or fall_rate > 0):
                    return -1
                step = excess / pivot if fits else 1 / fall_rate
                _lower_weights(slots, used, step)
                residual -= change * step
                weight += step
                if fits:
                    break
                excess = max(excess - step * pivot, 0.0)
                _leave(slots, used, leaving)
            used = _enter(slots, used, atom, sign, weight, cross, pivot)
            worst, lane = largest(abs(residual))


@kernel(forceinline=True)
def _is_level(
    gram: np.ndarray,
    correlations: np.ndarray,
    signal: int,
    penalty: float,
    tolerance: float,
    slots: Slots,
    used: int,
) -> bool:
    """Whether the atoms in use are still at ±penalty: nearly parallel ones blur the inverse."""
    level = True
    for start in range(0, used, _LANES):
        atoms, signs = load(slots.atoms, start, _LANES), load(slots.signs, start, _LANES)
        residual = gather(correlations, signal, atoms)
        for slot in range(used):
            weight = slots.signs[slot] * slots.weights[slot]
            residual -= gather(gram, slots.atoms[slot], atoms) * weight
        error = abs(residual * signs - abs(signs) * penalty)
        level &= total(where_greater(full(tolerance, _LANES), error, 0, 1)) == 0
    return level


@kernel(forceinline=True)
def _scan(
    gram: np.ndarray, correlations: np.ndarray, signal: int, slots: Slots, used: int
) -> tuple[Lanes, float]:
    """Among the atoms of each lane, the one most like the residual; and the largest likeness."""
    best, where = full(gram.dtype.type(0), SCAN_WIDTH), full(np.uint32(0), SCAN_WIDTH)
    for slot in range(used):
        slots.signed[slot] = slots.signs[slot] * slots.weights[slot]
    for column in range(0, correlations.shape[1], SCAN_WIDTH):
        residual = load(correlations, (signal, column), SCAN_WIDTH)
        for slot in range(used):
            residual -= load(gram, (slots.atoms[slot], column), SCAN_WIDTH) * slots.signed[slot]
        where = where_greater(abs(residual), best, load(slots.numbers, column, SCAN_WIDTH), where)
        best = where_greater(abs(residual), best, abs(residual), best)
    half_best, half_where = _better_half(best, where)
    lane_best, lane_where = _better_half(half_best, half_where)
    return lane_where, largest(lane_best)[0]


@kernel(forceinline=True)
def _better_half(values: Lanes, places: Lanes) -> tuple[Lanes, Lanes]:
    (first, second), (first_place, second_place) = halves(values), halves(places)
    return (
        where_greater(second, first, second, first),
        where_greater(second, first, second_place, first_place),
    )


@kernel(forceinline=True)
def _find_shift(slots: Slots, used: int, lane: int, sign: float) -> tuple[float, int]:
    """Set `shift` for a candidate. Returns the fastest relative fall of a weight, and its slot."""
    fall_rate, leaving = 0.0, 0
    for start in range(0, used + 1, _LANES):
        shift = full(0.0, _LANES)
        for slot in range(used):
            shift += load(slots.inverse, (slot, start), _LANES) * slots.cross[slot, lane]
        shift *= sign
        store(slots.shift, start, shift)
        rates = where_greater(shift, 0, shift / load(slots.weights, start, _LANES), 0)
        rate, slot = largest(rates)
        if rate > fall_rate:
            fall_rate, leaving = rate, start + slot
    return fall_rate, leaving


@kernel(forceinline=True)
def _lower_weights(slots: Slots, used: int, step: float) -> None:
    for start in range(0, used, _LANES):
        weights = load(slots.weights, start, _LANES) - load(slots.shift, start, _LANES) * step
        store(slots.weights, start, where_greater(weights, 0, weights, 0))


@kernel(forceinline=True)
def _enter(
    slots: Slots, used: int, atom: int, sign: float, weight: float, cross: Lanes, pivot: float
) -> int:
    """Put an atom in the first free slot, bordering the inverse. Returns the new `used`."""
    slot = 0
    while slots.signs[slot] != 0:
        slot += 1
    used = max(used, slot + 1)
    slots.atoms[slot], slots.signs[slot], slots.weights[slot] = atom, sign, weight
    store(slots.cross, (slot, 0), cross)
    slots.shift[slot] = -1
    for start in range(0, used, _LANES):
        scaled = load(slots.shift, start, _LANES) * (1 / pivot)
        for row in range(used):
            bordered = load(slots.inverse, (row, start), _LANES) + scaled * slots.shift[row]
            store(slots.inverse, (row, start), bordered)
    return used


@kernel(forceinline=True, fastmath=False)
def _leave(slots: Slots, used: int, slot: int) -> None:
    """Free a slot. True division leaves its column of the inverse at exactly zero."""
    for row in range(used):
        slots.shift[row] = slots.inverse[row, slot]
    for start in range(0, used, _LANES):
        scaled = load(slots.inverse, (slot, start), _LANES) / slots.shift[slot]
        for row in range(used):
            reduced = load(slots.inverse, (row, start), _LANES) - scaled * slots.shift[row]
            store(slots.inverse, (row, start), reduced)
        store(slots.inverse, (slot, start), full(0.0, _LANES))
    slots.signs[slot] = slots.weights[slot] = 0


@kernel(forceinline=True)
def _clear(slots: Slots, used: int) -> None:
    for start in range(0, used, _LANES):
        store(slots.signs, start, full(0.0, _LANES))
        store(slots.weights, start, full(0.0, _LANES))
        for row in range(used):
            store(slots.inverse, (row, start), full(0.0, _LANES))
