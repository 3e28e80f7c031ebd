"""The depth-buffer rasteriser behind every rendered view."""

import numpy as np

from askance.compiled import kernel
from askance.errors import InputError
from askance.vectors import load, store, where_greater

# A pixel this close to an edge, in barycentric units, belongs to both triangles: no cracks.
_EDGE = np.float32(1e-4)
_FAR = np.float32(-np.inf)
_TILE_Y, _TILE_X = np.divmod(np.arange(16, dtype=np.float32), np.float32(4))
_BATCH = 256


def rasterise(
    screen: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Find the nearest triangle at each pixel, whichever way it faces.

    `screen` is (n, 3): column, row and nearness of each vertex, with pixel centres at whole
    numbers. Nearness is z for a parallel view and inverse depth for a perspective one. Returns
    the nearness (NaN where nothing is seen) and the triangle's index (−1 there), each of `shape`.
    """
    screen, triangles = _as_kernel_input(screen, triangles)
    nearness, owner = np.empty(shape, np.float32), np.empty(shape, np.int32)
    tiles = ((shape[0] + 3) // 4, (shape[1] + 3) // 4, 16)
    near_tiles, owner_tiles = np.full(tiles, _FAR), np.full(tiles, -1, np.int32)
    # Vectors hold floats; selecting leaves the bits of an index alone.
    batch = np.empty(_BATCH, np.int32)
    bits = owner_tiles.view(np.float32), batch.view(np.float32)
    _draw(screen, triangles, *shape, near_tiles, batch, *bits)
    _untile(near_tiles, owner_tiles, nearness, owner)
    return nearness, owner


def interpolate(
    screen: np.ndarray, triangles: np.ndarray, owner: np.ndarray, corner_values: np.ndarray
) -> np.ndarray:
    """Spread values over the pixels that `rasterise` gave to each triangle; 0 elsewhere.

    `corner_values` is (n, c), a row a vertex, or (m, 3, c), a row for each triangle's corners.
    Returns (h, w, c). Values are linear on the screen, which is exact for a parallel view.
    """
    screen, triangles = _as_kernel_input(screen, triangles)
    rows = triangles
    if corner_values.ndim == 3:
        rows = np.arange(triangles.size, dtype=np.uint32).reshape(-1, 3)
    values = np.ascontiguousarray(corner_values, np.float32).reshape(-1, corner_values.shape[-1])
    if len(values) != (triangles.size if corner_values.ndim == 3 else len(screen)):
        raise InputError("there must be one value for each vertex or for each corner")
    image = np.zeros((*owner.shape, values.shape[1]), np.float32)
    _blend(screen, triangles, owner, values, rows, image)
    return image


def _as_kernel_input(screen: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    corners = np.ascontiguousarray(triangles, np.int32).view(np.uint32)
    if corners.size and corners.max() >= len(screen):
        raise InputError(f"a triangle names a vertex outside the {len(screen):,} that there are")
    return np.ascontiguousarray(screen, np.float32), corners


@kernel(inline="always")
def _gradients(screen: np.ndarray, a: int, b: int, c: int) -> tuple[float, float, float, float]:
    """How the weights of corners b and c change with x and y; not finite when seen edge-on."""
    bx, by = screen[b, 0] - screen[a, 0], screen[b, 1] - screen[a, 1]
    cx, cy = screen[c, 0] - screen[a, 0], screen[c, 1] - screen[a, 1]
    inverse_area = np.float32(1) / (bx * cy - by * cx)
    return cy * inverse_area, -cx * inverse_area, -by * inverse_area, bx * inverse_area


@kernel
def _draw(
    screen: np.ndarray,
    triangles: np.ndarray,
    height: int,
    width: int,
    near: np.ndarray,
    batch: np.ndarray,
    owner_bits: np.ndarray,
    batch_bits: np.ndarray,
) -> None:
    """Fill a tile of 4 × 4 pixels as one vector: a scan's triangle covers one or two tiles."""
    zero, last_x, last_y = np.float32(0), np.float32(width - 1), np.float32(height - 1)
    boxes = np.empty((_BATCH, 4), np.float32)
    for start in range(0, len(triangles), _BATCH):
        count = np.uint32(0)  # unsigned indices spare Numba's wrap-around test on every read
        for index in range(np.uint32(start), np.uint32(min(start + _BATCH, len(triangles)))):
            a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            left = np.ceil(max(min(screen[a, 0], screen[b, 0], screen[c, 0]), zero))
            right = np.floor(min(max(screen[a, 0], screen[b, 0], screen[c, 0]), last_x))
            top = np.ceil(max(min(screen[a, 1], screen[b, 1], screen[c, 1]), zero))
            bottom = np.floor(min(max(screen[a, 1], screen[b, 1], screen[c, 1]), last_y))
            batch[count], boxes[count, 0], boxes[count, 1] = index, left, right
            boxes[count, 2], boxes[count, 3] = top, bottom
            count += np.uint32((left <= right) & (top <= bottom))  # many cover no pixel centre
        for k in range(count):
            drawn = np.uint32(batch[k])
            a, b, c = triangles[drawn, 0], triangles[drawn, 1], triangles[drawn, 2]
            ux, uy, vx, vy = _gradients(screen, a, b, c)
            first_i, first_j = int(boxes[k, 2]) >> 2, int(boxes[k, 0]) >> 2
            last_i, last_j = int(boxes[k, 3]) >> 2, int(boxes[k, 1]) >> 2
            i, j = first_i, first_j
            while i <= last_i:  # one loop, not two: its end is the only branch to guess
                x = load(_TILE_X, 0, 16) + (np.float32(4 * j) - screen[a, 0])
                y = load(_TILE_Y, 0, 16) + (np.float32(4 * i) - screen[a, 1])
                u, v = x * ux + y * uy, x * vx + y * vy
                z = u * (screen[b, 2] - screen[a, 2]) + v * (screen[c, 2] - screen[a, 2])
                z = where_greater(u, -_EDGE, z + screen[a, 2], _FAR)
                z = where_greater(v, -_EDGE, z, _FAR)
                z = where_greater(u + v, _EDGE + np.float32(1), _FAR, z)
                old, old_owner = load(near, (i, j, 0), 16), load(owner_bits, (i, j, 0), 16)
                store(near, (i, j, 0), where_greater(z, old, z, old))
                store(owner_bits, (i, j, 0), where_greater(z, old, batch_bits[k], old_owner))
                i, j = i + (j == last_j), first_j if j == last_j else j + 1


@kernel
def _untile(near: np.ndarray, owner: np.ndarray, image: np.ndarray, indices: np.ndarray) -> None:
    for y in range(np.uint64(image.shape[0])):
        for x in range(np.uint64(image.shape[1])):
            at = (np.uint32(y >> 2), np.uint32(x >> 2), np.uint32((y & 3) * 4 + (x & 3)))
            image[y, x], indices[y, x] = near[at] if owner[at] >= 0 else np.nan, owner[at]


@kernel
def _blend(
    screen: np.ndarray,
    triangles: np.ndarray,
    owner: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    image: np.ndarray,
) -> None:
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            t = owner[y, x]
            if t < 0:
                continue
            ux, uy, vx, vy = _gradients(screen, triangles[t, 0], triangles[t, 1], triangles[t, 2])
            dx = np.float32(x) - screen[triangles[t, 0], 0]
            dy = np.float32(y) - screen[triangles[t, 0], 1]
            u, v = dx * ux + dy * uy, dx * vx + dy * vy
            a, b, c = rows[t, 0], rows[t, 1], rows[t, 2]
            for k in range(values.shape[1]):
                first = values[a, k]
                image[y, x, k] = first + u * (values[b, k] - first) + v * (values[c, k] - first)
