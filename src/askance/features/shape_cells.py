"""Height, slope and bend of a cylinder map, pooled over cells that fold its two sides together."""

import numpy as np

from askance.compiled import kernel
from askance.features.cylinder import COLUMN_STEP, COLUMNS, ROW_STEP, ROWS

N_MEASURES = 7
_CELL_ROWS, _CELL_COLUMNS = 5, 3.5


def _tents(size: int, centres: np.ndarray, step: float) -> np.ndarray:
    """Overlapping triangular windows, so that a feature slides from one cell into the next."""
    return np.maximum(0, 1 - abs(np.arange(size) - centres[:, None]) / step).astype(np.float32)


# Hair and ears, which lie above and beside these cells, show no expression.
_DOWN = _tents(ROWS, np.arange(12, ROWS, _CELL_ROWS), _CELL_ROWS)
_ACROSS = _tents(COLUMNS // 2, 59.5 - _CELL_COLUMNS * np.arange(12, -1, -1), _CELL_COLUMNS)
_FOLDED = np.ascontiguousarray(np.hstack([_ACROSS, _ACROSS[:, ::-1]]).T)
N_CELLS = len(_DOWN) * len(_ACROSS)


def shape_cells(heights: np.ndarray) -> np.ndarray:
    """(8, cells): how well each cell was seen, from 0 to 1, then its seven mean measures.

    A cell pools a place and its mirror image, so whichever side was seen stands in for the other,
    and a mirrored face gives the same numbers.
    """
    sums = (_DOWN @ _measures(np.ascontiguousarray(heights, np.float32))) @ _FOLDED
    cells = sums.reshape(1 + N_MEASURES, N_CELLS)
    cells[1:] /= np.maximum(cells[0], 1e-3)
    cells[0] = np.minimum(cells[0] / (0.5 * _CELL_ROWS * _CELL_COLUMNS), 1)
    return cells


@kernel(inline="always")
def _sine(rise: float, run: float) -> float:
    """A slope that stays bounded at the edge of an open mouth."""
    return rise / np.sqrt(np.float32(run * run) + rise * rise)


@kernel
def _measures(heights: np.ndarray) -> np.ndarray:
    planes, zero = np.zeros((1 + N_MEASURES, ROWS, COLUMNS), np.float32), np.float32(0)
    line = np.empty((1 + N_MEASURES, COLUMNS), np.float32)
    for i in range(2, ROWS - 2):
        above, here, below = heights[i - 2], heights[i], heights[i + 2]
        for j in range(COLUMNS - 2):
            middle = here[j + 1]
            up = _sine(middle - above[j + 1], 2 * ROW_STEP)
            down = _sine(below[j + 1] - middle, 2 * ROW_STEP)
            left = _sine(middle - here[j], COLUMN_STEP)
            right = _sine(here[j + 2] - middle, COLUMN_STEP)
            inwards = left + right if j + 1 < COLUMNS // 2 else -left - right
            line[1, j], line[2, j], line[3, j] = middle, up + down, inwards
            line[4, j], line[5, j] = down - up, right - left
        for j in range(COLUMNS - 2):
            whole = line[4, j] + line[5, j]
            line[0, j] = np.float32(1) if whole == whole else zero
            line[6, j], line[7, j] = abs(line[4, j]), abs(line[5, j])
        for plane in range(1 + N_MEASURES):
            for j in range(COLUMNS - 2):
                planes[plane, i, j + 1] = line[plane, j] if line[0, j] > 0 else zero
    return planes
