"""Fitting the template to oriented points: robust point-to-plane ICP with scale and shape."""

from typing import Any, NamedTuple

import numpy as np

from askance.compiled import kernel, rows_of
from askance.locator.template import Template, displacement, nearest_vertex

_SIZE_SPREAD = 0.08  # of the logarithm of a head's size
_RIGID = 7  # parameters: a turn, a shift and a change of size
_CROSS = -np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)  # from v to the matrix of v × ·


class Fits(NamedTuple):
    """Many fits at once. A template point v lies at `size * rotation @ v + position`."""

    rotations: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    shapes: np.ndarray  # weights of the template's first modes

    @classmethod
    def rigid(cls, rotations: np.ndarray, positions: np.ndarray) -> "Fits":
        """Fits of the mean face at its own size."""
        return cls(rotations, positions, np.ones(len(positions)), np.zeros((len(positions), 0)))

    def take(self, chosen: Any) -> "Fits":
        """The fits at some indices."""
        return Fits(*(np.ascontiguousarray(array[chosen]) for array in self))

    def with_modes(self, count: int) -> "Fits":
        """The same fits, free to use the first `count` modes."""
        shapes = np.zeros((len(self.shapes), count))
        shapes[:, : self.shapes.shape[1]] = self.shapes[:, :count]
        return self._replace(shapes=shapes)

    def eyes(self, template: Template) -> np.ndarray:
        """(fits, 2, 3): where each fit puts the right and left eye."""
        modes = template.eye_modes[..., : self.shapes.shape[1]]
        shaped = template.eyes + np.einsum("eak,fk->fea", modes, self.shapes)
        turned = shaped @ self.rotations.transpose(0, 2, 1)
        return self.sizes[:, None, None] * turned + self.positions[:, None]


def refine(
    template: Template,
    fits: Fits,
    samples: np.ndarray,
    starts: np.ndarray,
    tolerances: tuple[float, ...],
    evidence: float,
) -> Fits:
    """One Gauss-Newton step for each tolerance (mm), each fit on its own samples.

    `evidence` weighs a sample's squared error (mm²) against the priors on size and shape.
    """
    n_modes = fits.shapes.shape[1]
    # Rotation and shift have no prior, only enough damping to stay put where nothing holds them.
    stiffness = np.array([30.0] * 3 + [0.01] * 3 + [_SIZE_SPREAD**-2] + [1.0] * n_modes)
    for tolerance in tolerances:
        system = _normal_equations(template, fits, samples, starts, tolerance)
        gradient = evidence * system[:, -1, :-1].astype(np.float64)
        gradient[:, 6] -= np.log(fits.sizes) * stiffness[6]
        gradient[:, _RIGID:] += fits.shapes
        curvature = evidence * system[:, :-1, :-1] + np.diag(stiffness)
        step = -np.linalg.solve(curvature, gradient[..., None])[..., 0]
        rotations = fits.rotations @ _turns(-step[:, :3])
        sizes = fits.sizes * np.exp(-step[:, 6].clip(-0.1, 0.1))
        positions = fits.positions - sizes[:, None] * (rotations @ step[:, 3:6, None])[..., 0]
        fits = Fits(rotations, positions, sizes, fits.shapes + step[:, _RIGID:])
    return fits


def _turns(vectors: np.ndarray) -> np.ndarray:
    """Rotations about each vector by its length, to second order (Cayley's transform)."""
    cross = (vectors @ _CROSS).reshape(-1, 3, 3)
    scale = 4 / (4 + (vectors * vectors).sum(axis=1))
    return np.eye(3) + scale[:, None, None] * (cross + cross @ cross / 2)


def _normal_equations(
    template: Template, fits: Fits, samples: np.ndarray, starts: np.ndarray, tolerance: float
) -> np.ndarray:
    """`[J r]ᵀ W [J r]` for each fit, in the template's frame.

    Samples find the template, not the other way round, so it does not matter what is hidden.
    """
    width = _RIGID + fits.shapes.shape[1] + 1
    system = np.zeros((len(fits.sizes), width, width), np.float32)
    rows = np.empty((len(samples), width), np.float32)
    # A kernel that took the whole template would take twice as long to compile.
    surface = template.vertices, template.normals, template.modes, template.nearest, template.trust
    _sum_rows(
        *surface, *fits[:3], fits.shapes.astype("f4"), samples, starts, tolerance, rows, system
    )
    return system


@kernel
def _sum_rows(
    vertices: np.ndarray,
    normals: np.ndarray,
    modes: np.ndarray,
    nearest: np.ndarray,
    trust: np.ndarray,
    rotations: np.ndarray,
    positions: np.ndarray,
    sizes: np.ndarray,
    shapes: np.ndarray,
    samples: np.ndarray,
    starts: np.ndarray,
    tolerance: float,
    rows: np.ndarray,
    system: np.ndarray,
) -> None:
    n_modes, width = shapes.shape[1], rows.shape[1]
    for fit in range(len(sizes)):
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows_of(rotations[fit])
        ox, oy, oz = positions[fit, 0], positions[fit, 1], positions[fit, 2]
        size, shape, count = sizes[fit], shapes[fit], 0
        for k in range(starts[fit], starts[fit + 1]):
            a, b, c = (
                (samples[k, 0] - ox) / size,
                (samples[k, 1] - oy) / size,
                (samples[k, 2] - oz) / size,
            )
            x, y, z = a * xx + b * yx + c * zx, a * xy + b * yy + c * zy, a * xz + b * yz + c * zz
            v = nearest_vertex(nearest, x, y, z)
            if v >= 0 and n_modes:  # the table is of the mean face: undo the shape and look again
                dx, dy, dz = displacement(modes, v, shape)
                v = nearest_vertex(nearest, x - dx, y - dy, z - dz)
            if v < 0 or trust[v] == 0:
                continue
            nx, ny, nz = normals[v, 0], normals[v, 1], normals[v, 2]
            error = (
                nx * (x - vertices[v, 0]) + ny * (y - vertices[v, 1]) + nz * (z - vertices[v, 2])
            )
            for m in range(n_modes):
                along = nx * modes[v, 0, m] + ny * modes[v, 1, m] + nz * modes[v, 2, m]
                rows[count, _RIGID + m] = -along
                error -= along * shape[m]
            a, b, c = samples[k, 3], samples[k, 4], samples[k, 5]
            facing = nx * (a * xx + b * yx + c * zx) + ny * (a * xy + b * yy + c * zy)
            facing += nz * (a * xz + b * yz + c * zz)
            closeness = 1 / (1 + (error / tolerance) ** 2)
            rows[count, 0], rows[count, 1] = y * nz - z * ny, z * nx - x * nz
            rows[count, 2], rows[count, 3], rows[count, 4], rows[count, 5] = (
                x * ny - y * nx,
                nx,
                ny,
                nz,
            )
            rows[count, 6], rows[count, width - 1] = x * nx + y * ny + z * nz - error, error
            root_weight = np.float32(closeness * max(facing, 0) * np.sqrt(trust[v]))
            for m in range(width):
                rows[count, m] *= root_weight
            count += 1
        if count:
            np.dot(rows[:count].T, rows[:count], system[fit])
