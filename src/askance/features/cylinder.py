"""The pose-invariant cylinder map of Vieriu et al. (2015), section III. Lengths: eye distances."""

import math

import numpy as np

from askance.compiled import kernel, rows_of
from askance.geometry.face_cloud import FaceCloud, head_frame
from askance.vectors import Lanes, full, load, store, where_greater

ROWS, COLUMNS = 150, 120
RADIUS = 1.38
AXIS_DEPTH = math.sqrt(1.13**2 - 0.5**2)  # the axis lies 1.13 from both eyes
ROW_STEP = 2.2 / ROWS
ANGLE_STEP = 0.9 * math.pi / (COLUMNS - 1)
COLUMN_STEP = 0.03  # about, at the radius of the cheeks
HEIGHTS = (44.5 - np.arange(ROWS)) * ROW_STEP  # 45 rows above the eyes
ANGLES = (np.arange(COLUMNS) - (COLUMNS - 1) / 2) * ANGLE_STEP  # from the nose, to image right
EPSILON = 0.04

# Nearer to the axis lies the throat; farther out lie shoulders, hands and walls.
_INNERMOST, _OUTERMOST = 0.5, 2.2
# A point this far under another one in its cell is not seen from outside: a tongue, an eyeball.
_SKIN = 0.1
_TOP = float(HEIGHTS[0])
_SINES, _COSINES = np.sin(ANGLES).astype(np.float32), np.cos(ANGLES).astype(np.float32)
_LANE = np.arange(8, dtype=np.float32)
_PADDED_ROWS = 160


def cylinder_map(face: FaceCloud, epsilon: float = EPSILON) -> np.ndarray:
    """The face's height above the cylinder (equation 1): (150, 120), NaN where it was not seen.

    A cell interpolates its three nearest points within `epsilon` in its tangent plane. Beyond the
    paper, the value is signed, points under the outer surface are left out, and one neighbour, or
    several at distance zero, give their mean.
    """
    origin, axes = head_frame(face.eyes, face.pose)
    points = _to_cylinder(face.points, origin, axes)
    best = np.zeros((COLUMNS, 6, _PADDED_ROWS), np.float32)
    best[:, :3] = epsilon * epsilon
    _nearest_three(points, _outer_points(points), epsilon, best)
    return _interpolate(best, epsilon)


def map_surface(heights: np.ndarray) -> np.ndarray:
    """The (150, 120, 3) points, in the head's frame, that a cylinder map describes."""
    radius = heights + np.float32(RADIUS)
    y = np.broadcast_to(HEIGHTS.astype(np.float32)[:, None], radius.shape)
    return np.stack([radius * _SINES, y, radius * _COSINES - np.float32(AXIS_DEPTH)], axis=-1)


@kernel
def _to_cylinder(points: np.ndarray, origin: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Five planes, so that the loops vectorise: x and z from the axis, row, column, radius."""
    planes = np.empty((5, len(points)), np.float32)
    xs, zs, rows, columns, radii = planes[0], planes[1], planes[2], planes[3], planes[4]
    ox, oy, oz = origin[0], origin[1], origin[2]
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows_of(axes)
    for k in range(len(points)):
        x, y, z = points[k, 0] - ox, points[k, 1] - oy, points[k, 2] - oz
        xs[k] = x * xx + y * yx + z * zx
        rows[k] = (_TOP - (x * xy + y * yy + z * zy)) / ROW_STEP
        zs[k] = x * xz + y * yz + z * zz + AXIS_DEPTH
    for k in range(len(points)):
        radii[k] = np.sqrt(xs[k] * xs[k] + zs[k] * zs[k])
        # atan2 by a polynomial in the half angle's tangent: good to 0.001 columns, which only
        # chooses the cells to visit. Behind the axis it is clamped to lie off the map.
        t = min(max(xs[k] / (radii[k] + zs[k]), np.float32(-1.1)), np.float32(1.1))
        s = t * t
        series = np.float32(-0.08513300) + s * np.float32(0.02083510)
        series = np.float32(-0.3302995) + s * (np.float32(0.1801410) + s * series)
        half_angle = t * (np.float32(0.9998660) + s * series)
        columns[k] = half_angle * np.float32(2 / ANGLE_STEP) + np.float32((COLUMNS - 1) / 2)
    return planes


@kernel
def _outer_points(points: np.ndarray) -> np.ndarray:
    """Indices of the points near the map that are seen from outside, by a radial depth buffer."""
    margin = 8  # rows and columns around the map, from which points may still reach into it
    height, width = ROWS + 2 * margin, COLUMNS + 2 * margin
    rows, columns, radii = points[2], points[3], points[4]
    cells = np.empty(len(rows), np.uint32)
    for k in range(len(rows)):
        row, column = rows[k] + np.float32(margin), columns[k] + np.float32(margin)
        near = (row >= 0) & (row < height) & (column >= 0) & (column < width) & (points[1, k] > 0)
        near &= (radii[k] > np.float32(_INNERMOST)) & (radii[k] < np.float32(_OUTERMOST))
        # Two rows a cell make it square. Cell 0 takes the points that are left out.
        cell = 1 + (np.int32(row if near else 0) >> 1) * width + np.int32(column if near else 0)
        cells[k] = cell if near else 0
    outermost = np.zeros(1 + height // 2 * width, np.float32)
    outermost[0] = np.inf
    for k in range(len(rows)):
        outermost[cells[k]] = max(outermost[cells[k]], radii[k])
    kept, count = np.empty(len(rows), np.uint32), 0
    for k in range(len(rows)):
        kept[count] = k
        count += radii[k] > outermost[cells[k]] - np.float32(_SKIN)
    return kept[:count]


@kernel(inline="always")
def _insert(best: np.ndarray, column: int, row: int, distance: Lanes, value: Lanes) -> None:
    """Sort a point into the three nearest of eight cells at once, with no branch."""
    for rank in range(3):
        old_distance = load(best, (column, rank, row), 8)
        old_value = load(best, (column, 3 + rank, row), 8)
        store(
            best, (column, rank, row), where_greater(old_distance, distance, distance, old_distance)
        )
        store(
            best, (column, 3 + rank, row), where_greater(old_distance, distance, value, old_value)
        )
        value = where_greater(old_distance, distance, old_value, value)
        distance = where_greater(old_distance, distance, old_distance, distance)


@kernel
def _nearest_three(points: np.ndarray, kept: np.ndarray, epsilon: float, best: np.ndarray) -> None:
    """Fill `best`: for each column, three rows of squared distances and three of values.

    Each point is scattered into the few cells within its reach, so nothing is searched. Columns
    are contiguous because a point reaches up to six rows of one column, which fit one vector.
    """
    row_reach = np.float32(epsilon / ROW_STEP)
    column_reach = np.float32(1.03 * epsilon / ANGLE_STEP)  # asin(x) < 1.03 x, for x < 0.4
    # A stride keeps neighbouring points apart in time: their overlapping writes would stall.
    stride = len(kept) // 16 + 1
    for start in range(stride):
        for position in range(start, len(kept), stride):
            k = kept[position]
            x, z, row, column = points[0, k], points[1, k], points[2, k], points[3, k]
            reach = column_reach / points[4, k]
            left, right = (
                max(int(np.ceil(column - reach)), 0),
                min(int(column + reach), COLUMNS - 1),
            )
            top, bottom = max(int(np.ceil(row - row_reach)), 0), min(int(row + row_reach), ROWS - 1)
            while top <= bottom:
                down = (load(_LANE, 0, 8) + (np.float32(top) - row)) * np.float32(ROW_STEP)
                for j in range(left, right + 1):
                    sine, cosine = _SINES[np.uint32(j)], _COSINES[np.uint32(j)]
                    across, value = (
                        x * cosine - z * sine,
                        x * sine + z * cosine - np.float32(RADIUS),
                    )
                    _insert(best, j, top, down * down + across * across, full(value, 8))
                top += 8


@kernel
def _interpolate(best: np.ndarray, epsilon: float) -> np.ndarray:
    """Equation 1."""
    heights, line = np.empty((ROWS, COLUMNS), np.float32), np.empty(ROWS, np.float32)
    limit, zero, one = np.float32(epsilon * epsilon), np.float32(0), np.float32(1)
    for j in range(COLUMNS):
        for i in range(ROWS):
            count = distances = values = products = zero
            for rank in range(3):
                found = one if best[j, rank, i] < limit else zero
                distance, value = found * np.sqrt(best[j, rank, i]), best[j, 3 + rank, i]
                count, distances = count + found, distances + distance
                values, products = values + value, products + distance * value
            weighted = (distances * values - products) / ((count - one) * distances)
            line[i] = weighted if (count > one) & (distances > zero) else values / count
        for i in range(ROWS):  # assigning a slice would take seconds longer to compile
            heights[i, j] = line[i]
    return heights
