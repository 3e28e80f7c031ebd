"""Sparse codes of signals over a dictionary (Tariq et al. 2012, equation 1)."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array

from askance.errors import InputError, UsageError
from askance.features.active_set import SCAN_WIDTH, Slots, solve
from askance.vectors import aligned_empty, padded

_BLOCK = 192  # signals whose correlations are computed at once, and still fit the cache
_TOLERANCE = {np.float32: 5e-7, np.float64: 5e-9}  # of a correlation, as a share of the penalty
# Under this share of the largest possible correlation, a penalty is too fine for float32.
_LEAST_FLOAT32_PENALTY = 0.04
_last_coder: "SparseCoder | None" = None


def lasso(signals: ArrayLike, dictionary: ArrayLike, penalty: float = 0.15) -> csr_array:
    """The exact minimiser z of ½‖x − z·dictionary‖² + penalty·‖z‖₁ for each signal x.

    `signals` is (n, d) and `dictionary` is (k, d); its atoms need not be distinct or of unit
    length. Returns the codes as a sparse (n, k) array, in float32 if both inputs are. The paper's
    λ is twice the penalty. The last dictionary's k × k Gram matrix is kept for the next call.
    """
    global _last_coder
    coder, atoms = _last_coder, _as_matrix(dictionary, "dictionary")
    if not (
        coder
        and (coder.penalty, coder.dictionary.dtype) == (penalty, atoms.dtype)
        and np.array_equal(coder.dictionary, atoms)
    ):
        coder = _last_coder = SparseCoder(atoms.copy(), penalty)
    return coder.encode(signals)


class SparseCoder:
    """The lasso for one dictionary and penalty. Threads may share it."""

    def __init__(self, dictionary: ArrayLike, penalty: float) -> None:
        if not 0 < penalty < math.inf:
            raise UsageError(f"penalty must be a number above 0; got {penalty!r}")
        self.dictionary, self.penalty = _as_matrix(dictionary, "dictionary"), float(penalty)
        if not len(self.dictionary):
            raise InputError("the dictionary must hold at least one atom")
        self._longest_atom = _longest_row(self.dictionary, "dictionary")

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, float]]:
        return SparseCoder, (self.dictionary, self.penalty)  # a pickled Gram loses its alignment

    def encode(self, signals: ArrayLike) -> csr_array:
        """The (n, k) codes of (n, d) signals. The atoms within a row come in no set order."""
        signals = _as_matrix(signals, "signals")
        n_atoms, length = self.dictionary.shape
        if signals.shape[1] != length:
            raise InputError(
                f"rows are signals and atoms, which must be equally long; got {signals.shape} "
                f"signals and a {self.dictionary.shape} dictionary"
            )
        dtype = np.result_type(signals, self.dictionary)
        reach = _longest_row(signals, "signals") * self._longest_atom
        single = dtype == np.float32 and self.penalty >= _LEAST_FLOAT32_PENALTY * reach
        counts, atoms, weights = self._solve(signals, *(self._float32 if single else self._float64))
        starts = np.zeros(len(signals) + 1, np.int32 if len(atoms) < 2**31 else np.int64)
        np.maximum(counts, 0).cumsum(out=starts[1:])
        codes = csr_array((weights, atoms, starts), (len(signals), n_atoms), dtype)
        if len(spoiled := np.flatnonzero(counts < 0)):
            redone = coo_array([self._solve_by_qr(signals[row]) for row in spoiled], dtype=dtype)
            codes += csr_array((redone.data, (spoiled[redone.row], redone.col)), codes.shape)
        return codes

    @cached_property
    def _float32(self) -> tuple[np.ndarray, np.ndarray]:
        return _columns_and_gram(self.dictionary, np.float32)

    @cached_property
    def _float64(self) -> tuple[np.ndarray, np.ndarray]:
        return _columns_and_gram(self.dictionary, np.float64)

    def _solve(
        self, signals: np.ndarray, columns: np.ndarray, gram: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        slots, rows = (
            Slots.for_dictionary(len(gram), len(columns), gram.dtype),
            min(_BLOCK, len(signals)),
        )
        correlations = aligned_empty((rows, len(gram)), gram.dtype)
        room = rows * len(slots.atoms)
        found = np.empty(room, np.int32), np.empty(room, gram.dtype)
        counts, atoms, weights = np.empty(len(signals), np.int32), [found[0][:0]], [found[1][:0]]
        tolerance = _TOLERANCE[gram.dtype.type] * self.penalty
        for start in range(0, len(signals), _BLOCK):
            block = signals[start : start + _BLOCK]
            products = np.matmul(block, columns, out=correlations[: len(block)])
            end = solve(gram, products, self.penalty, tolerance, slots, counts[start:], *found)
            atoms.append(found[0][:end].copy())
            weights.append(found[1][:end].copy())
        return counts, np.concatenate(atoms), np.concatenate(weights)

    def _solve_by_qr(self, signal: np.ndarray) -> np.ndarray:
        """Slow but stable, for a code whose atoms are all but dependent. The lasso's dual is a
        least-distance problem, which Lawson and Hanson reduce to non-negative least squares."""
        from scipy.optimize import nnls

        length = np.linalg.norm(signal.astype(np.float64))
        atoms = np.vstack([self.dictionary, -self.dictionary], dtype=np.float64)
        excess = (atoms @ signal - self.penalty) / length
        target = np.append(np.zeros(len(signal)), 1)
        shares = nnls(np.vstack([atoms.T, excess]), target, maxiter=30 * len(atoms))[0]
        positive, negative = np.split(shares * length / (1 - excess @ shares), 2)
        return positive - negative


def _columns_and_gram(dictionary: np.ndarray, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """The atoms as columns, padded with zero atoms that no code can use; and their Gram matrix."""
    size = padded(len(dictionary), SCAN_WIDTH)
    atoms: np.ndarray = np.zeros((size, dictionary.shape[1]), dtype)
    atoms[: len(dictionary)] = dictionary
    columns = atoms.T.copy()
    gram = aligned_empty((size, size + 16), dtype)  # rows 4 kB apart would share cache sets
    # Only this form is exactly symmetric on every processor, and the solver depends on that.
    np.matmul(atoms, atoms.T, out=gram[:, :size])
    return columns, gram


def _as_matrix(values: ArrayLike, name: str) -> np.ndarray:
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError(f"{name} must be a 2-D real array; got {matrix.dtype} {matrix.shape}")
    return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)


def _longest_row(matrix: np.ndarray, name: str) -> float:
    longest = math.sqrt(np.einsum("ij,ij->i", matrix, matrix).max(initial=0))
    if not math.isfinite(longest):
        raise InputError(f"{name} must hold finite numbers only")
    return longest
