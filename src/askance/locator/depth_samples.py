"""Oriented points from a depth image, in mm in the viewer's frame.

`camera` is the tuple fx, fy, cx, cy and mm per depth value. Missing depth is 0.
"""

import numpy as np

from askance.compiled import kernel

Camera = tuple[float, float, float, float, float]
_NEAREST, _FARTHEST = 120.0, 1e6
_SMALLEST_FOCAL_OVER_DEPTH = 0.12  # pixels a mm: under this an eye distance is under 8 pixels
_LATTICE_RATIO = 1.1  # between the distances for which samples are spaced exactly
_RING = np.array([(np.cos(a), np.sin(a)) for a in np.arange(16) * np.pi / 8])


@kernel
def surface_at(
    depth: np.ndarray, camera: Camera, row: int, column: int, spacing: float, out: np.ndarray
) -> bool:
    """Write a pixel's point and normal, from a plane through 5 × 5 samples `spacing` mm apart."""
    fx, fy, cx, cy, to_mm = camera
    centre = depth[row, column]
    if centre <= 0:
        return False
    step = max(1, int(spacing * fx / (centre * to_mm) + 0.5))
    jump = np.float32(7 * step * centre / fx)  # farther off than this is another surface
    n = su = sv = suu = suv = svv = sz = suz = svz = np.float32(0)
    for dv in range(-2, 3):
        i = np.uint32(min(max(row + dv * step, 0), depth.shape[0] - 1))
        for du in range(-2, 3):
            j = np.uint32(min(max(column + du * step, 0), depth.shape[1] - 1))
            z = depth[i, j] - centre
            w = np.float32(1) if abs(z) < jump else np.float32(0)
            u, v = np.float32(du), np.float32(dv)
            n, su, sv, sz = n + w, su + w * u, sv + w * v, sz + w * z
            suu, suv, svv = suu + w * u * u, suv + w * u * v, svv + w * v * v
            suz, svz = suz + w * u * z, svz + w * v * z
    suu, suv, svv = suu - su * su / n, suv - su * sv / n, svv - sv * sv / n
    suz, svz, determinant = suz - su * sz / n, svz - sv * sz / n, suu * svv - suv * suv
    if determinant < 20:
        return False
    zu, zv = (svv * suz - suv * svz) / determinant, (suu * svz - suv * suz) / determinant
    z = (centre + (sz - zu * su - zv * sv) / n) * to_mm
    zu, zv = zu * to_mm / step, zv * to_mm / step
    nx, ny, nz = fx * zu, -fy * zv, z + (column - cx) * zu + (row - cy) * zv
    length = np.sqrt(nx * nx + ny * ny + nz * nz)
    out[0], out[1], out[2] = z * (column - cx) / fx, z * (cy - row) / fy, -z
    out[3], out[4], out[5] = nx / length, ny / length, nz / length
    return True


@kernel
def samples_around(
    depth: np.ndarray, camera: Camera, centres: np.ndarray, radius: float, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points and normals (n, 6) within `radius` of each centre, and where each centre's start.

    Centres at about one distance share a lattice of pixels, so each surface is fitted only once.
    """
    fx, fy, cx, cy, to_mm = camera
    (height, width), reach = depth.shape, int(radius / spacing * _LATTICE_RATIO) + 1
    samples = np.empty((len(centres) * (2 * reach + 1) ** 2, 6), np.float32)
    starts, count = np.zeros(len(centres) + 1, np.int64), 0
    # For each pixel: 0 until it is tried, −1 if it has no surface, else 1 + its first sample.
    first = np.zeros(depth.shape if len(centres) > 1 else (1, 1), np.int32)
    for k in range(len(centres)):
        distance = max(-centres[k, 2], _NEAREST)
        rounded = _LATTICE_RATIO ** np.rint(np.log(distance) / np.log(_LATTICE_RATIO))
        step = spacing * distance / rounded  # in mm, at the centre
        top, left = np.rint(-centres[k, 1] / step), np.rint(centres[k, 0] / step)
        for down in range(-reach, reach + 1):
            row = np.floor(cy + fy * (top + down) * spacing / rounded + 0.5)
            for across in range(-reach, reach + 1):
                column = np.floor(cx + fx * (left + across) * spacing / rounded + 0.5)
                if not (0 <= row < height and 0 <= column < width):
                    continue
                i, j = np.uint32(row), np.uint32(column)
                behind = depth[i, j] * to_mm - distance
                if (
                    down * down + across * across
                ) * step * step + behind * behind >= radius * radius:
                    continue
                known = first[i, j] if len(centres) > 1 else 0
                if known > 0:
                    for m in range(6):
                        samples[count, m] = samples[known - 1, m]
                    count += 1
                elif known == 0:
                    found = surface_at(
                        depth, camera, int(row), int(column), 0.3 * spacing, samples[count]
                    )
                    count += found
                    if len(centres) > 1:
                        first[i, j] = count if found else -1
        starts[k + 1] = count
    return samples[:count], starts


@kernel
def bulges(depth: np.ndarray, camera: Camera, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Points with normals, about `spacing` apart, and how far each stands out of its surroundings.

    A head stands out on most sides; a wall or floor scores little, and a flat one is left out.
    """
    fx, fy, _, _, to_mm = camera
    most = (depth.shape[0] // 2 + 1) * (depth.shape[1] // 2 + 1)
    samples, heights, count = np.empty((most, 6), np.float32), np.empty(most, np.float32), 0
    for row in range(0, depth.shape[0], 2):
        for column in range(0, depth.shape[1], 2):
            z = depth[row, column] * to_mm
            if not _NEAREST < z < fx / _SMALLEST_FOCAL_OVER_DEPTH:
                continue
            # An even spread that thins out as the surface comes nearer: the R2 sequence as dither.
            dither = (0.7548776662 * (column >> 1) + 0.5698402910 * (row >> 1) + 0.3) % 1.0
            if dither * spacing * spacing * fx * fy > 4 * z * z:
                continue
            total, seen = 0.0, 0
            for k in range(len(_RING)):
                i, j = row + 150 * fy / z * _RING[k, 1], column + 150 * fx / z * _RING[k, 0]
                if 0 <= i < depth.shape[0] and 0 <= j < depth.shape[1]:
                    there = depth[int(i), int(j)] * to_mm
                    total += min(max((there if there > 0 else _FARTHEST) - z, -50), 100)
                    seen += 1
            heights[count] = total / seen if seen >= 6 else 50  # else the head fills the frame
            if heights[count] > 15:
                count += surface_at(depth, camera, row, column, 3.0, samples[count])
    return samples[:count], heights[:count]
