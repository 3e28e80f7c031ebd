"""The eyes and pose of the faces in a scan of any orientation and unit.

The scan is put into its own principal axes and scaled by its own spread, so that neither a rigid
motion nor a unit can matter. Depth views of it are then searched at a series of sizes.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree

from askance.compiled import one_blas_thread
from askance.geometry.camera import Intrinsics
from askance.geometry.pose import HeadPose, turn_towards
from askance.geometry.sensor import render_depth
from askance.geometry.surfels import surfel_mesh
from askance.io.sources import DepthFrame
from askance.locator.depth_samples import Camera
from askance.locator.locate import LocatedFace, Locator
from askance.locator.search import far_from, follow, search
from askance.locator.template import shipped_template
from askance.locator.template_fit import Fits
from askance.workers import batches

# The spread in mm, likeliest first: a head, a cropped face, a bust, and on to a body in a room.
_SPREADS = 110 * 1.22 ** np.array([0, -1, 1, -2, -3, 2, 3, -4, *range(4, 15)])
_VIEWS = [
    HeadPose(*angles).matrix for angles in [(0, 0), (180, 0), (90, 0), (-90, 0), (0, 90), (0, -90)]
]
_DISTANCE = 20_000.0  # mm from the camera, which makes its view nearly parallel
_COARSEST_EDGE = 15.0  # mm; a mesh with no finer triangles cannot show a face
# A scan is clean and is searched many times over, so it must fit better than a depth frame.
_PROMISING, _IS_A_FACE, _CERTAIN = 0.25, 0.52, 0.6
_SEEDS = 90
# In mm from a face's eyes: no second whole head fits this near, above and below its chin.
_OWN_HEAD, _OWN_SHOULDERS, _CHIN = 290.0, 450.0, 110.0
_FEWEST_POINTS = 200
_LARGEST = 1e30  # a damaged coordinate must not overflow the moments


@one_blas_thread
def locate_in_scan(points: np.ndarray, triangles: np.ndarray | None) -> list[LocatedFace]:
    """The faces, best first, in the scan's own frame and unit."""
    if len(points) < _FEWEST_POINTS:
        return []
    points = points.clip(-_LARGEST, _LARGEST)
    faces = _in_own_frame(points, triangles)
    if not faces and triangles is None:
        return _seen_from_origin(points)
    return sorted(faces, key=lambda face: -face.quality)


def _in_own_frame(points: np.ndarray, triangles: np.ndarray | None) -> list[LocatedFace]:
    centre, axes, spread = _principal_frame(points, triangles)
    if not spread > 0:
        return []
    vertices = ((points - centre) @ (axes / spread)).clip(-1000, 1000).astype(np.float32)
    if triangles is None:
        vertices, triangles = surfel_mesh(vertices, 0.01)
    best = None
    for guess in _candidates(vertices, triangles):
        face = _settle(guess, vertices, triangles)
        if face.quality >= (best.quality if best else _IS_A_FACE):
            best = face
            if face.quality >= _CERTAIN:
                break
    faces = [best, *_others(best, vertices, triangles)] if best else []
    return [
        LocatedFace(spread * face.eyes @ axes.T + centre, axes @ face.rotation, face.quality)
        for face in faces
    ]


def _others(first: LocatedFace, vertices: np.ndarray, triangles: np.ndarray) -> list[LocatedFace]:
    """Further heads. The first gives the scan's unit, so the rest is searched at one size."""
    assert first.fit is not None
    size, faces, fits = first.fit.sizes[0], [], [first.fit]
    offsets = (vertices - first.fit.positions[0]) / size
    distances, is_low = np.linalg.norm(offsets, axis=1), offsets @ first.rotation[:, 1] < -_CHIN
    if (distances <= np.where(is_low, _OWN_SHOULDERS, _OWN_HEAD)).all():
        return []
    for view in _VIEWS:
        triangles = triangles[far_from(fits, vertices)[triangles[:, 0]]]
        for guess in _seen_from(view @ first.rotation.T, 1 / size, vertices, triangles):
            face = _settle(guess, vertices, triangles)
            if face.fit and face.quality >= _IS_A_FACE and far_from(fits, face.fit.positions)[0]:
                faces.append(face)
                fits.append(face.fit)
    return faces


def _seen_from_origin(points: np.ndarray) -> list[LocatedFace]:
    """A depth camera's cloud of a whole room, searched as the frame that it came from."""
    distances = np.linalg.norm(points, axis=1)
    points, distances = points[distances > 0], distances[distances > 0]
    ahead = (points / distances[:, None]).sum(axis=0)
    if len(points) < _FEWEST_POINTS or np.linalg.norm(ahead) < 0.6 * len(points):
        return []  # the origin is not a viewpoint
    flip = np.diag([1.0, 1, 1] if ahead[2] < 0 else [1, -1, -1])
    to_scan = flip @ turn_towards(-flip @ ahead)
    seen = points @ to_scan
    seen = seen[-seen[:, 2] > 0.3 * distances]
    slopes = seen[:, :2] / -seen[:, 2:]
    some = slopes[:: len(slopes) // 2000 + 1]
    gap = np.median(cKDTree(slopes).query(some, [3])[0])
    focal = min(0.8 / max(gap, 1e-6), 500 / abs(slopes).max())
    middle = int(focal * abs(slopes).max()) + 1
    camera = Intrinsics(focal, focal, middle, middle, 2 * middle + 1, 2 * middle + 1)
    columns, rows, nearness = camera.project(seen).T
    image = np.zeros((2 * middle + 1,) * 2, np.float32)
    np.maximum.at(image, (np.rint(rows).astype(int), np.rint(columns).astype(int)), nearness)
    depth = np.divide(1, image, out=image, where=image > 0)
    for unit in (1, 1000, 100):  # in a metre
        faces = Locator().detect(DepthFrame(depth / np.float32(unit), camera))
        if faces:
            return [
                LocatedFace(unit * f.eyes @ to_scan.T, to_scan @ f.rotation, f.quality)
                for f in faces
            ]
    return []


def _principal_frame(
    points: np.ndarray, triangles: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """The centre, right-handed axes (thinnest last) and spread of the surface."""
    weights = np.ones(len(points))
    if triangles is not None:
        points, weights = _centroids(points, triangles)
    offsets = points - np.median(points[:: len(points) // 5000 + 1], axis=0)
    squares = np.einsum("nk,nk->n", offsets, offsets)
    weights = weights * (squares <= 9 * np.quantile(squares, 0.95))  # stray points
    centre = weights @ points / weights.sum()
    offsets = points - centre
    variances, axes = np.linalg.eigh(offsets.T * weights @ offsets / weights.sum())
    axes = axes[:, ::-1]
    along = offsets @ axes
    axes = axes * np.where(weights @ (along * along * along) < 0, -1, 1)
    axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    return centre, axes, float(np.sqrt(variances.sum()))


def _centroids(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's middle, and twice its area. A batch at a time stays in the cache."""
    middles, areas = [], []
    for part in batches(triangles, 16384):
        a, b, c = (points.take(corner, axis=0) for corner in part.T)
        (ux, uy, uz), (vx, vy, vz) = (b - a).T, (c - a).T
        middles.append((a + b + c) / 3)
        areas.append(
            np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2)
        )
    return np.concatenate(middles), np.concatenate(areas) + 1e-300


def _candidates(vertices: np.ndarray, triangles: np.ndarray) -> Iterator[Fits]:
    """Promising fits in the principal frame, one size and view at a time."""
    if not len(triangles):
        return
    some = triangles[:: len(triangles) // 20_000 + 1]
    fine_edge = np.quantile(
        np.linalg.norm(vertices[some[:, 0]] - vertices[some[:, 1]], axis=1), 0.1
    )
    for spread in _SPREADS[fine_edge * _SPREADS < _COARSEST_EDGE]:
        for view in _VIEWS:
            yield from islice(_seen_from(view, spread, vertices, triangles), 1)


def _seen_from(
    view: np.ndarray, to_mm: float, vertices: np.ndarray, triangles: np.ndarray
) -> Iterator[Fits]:
    """Promising fits in one view, at one size."""
    if not len(triangles):
        return
    some = vertices[triangles[:: len(triangles) // 20_000 + 1, 0]]
    reach = to_mm * min(float(np.sqrt(np.einsum("nk,nk->n", some, some).max())), 4.0)
    placed = vertices @ (to_mm * view.T).astype(np.float32)
    image = _look(placed, triangles, reach, max(2.2, reach / 450))
    n_seeds = int(_SEEDS * max(reach / 300, 1))
    for fit, _ in search(*image, n_seeds, lambda fit, score: score > _PROMISING):
        yield _in_scan(fit, view, np.zeros(3), to_mm)


def _settle(fit: Fits, vertices: np.ndarray, triangles: np.ndarray) -> LocatedFace:
    """Refit a guess on views from straight ahead, until the view that found it no longer shows."""
    offsets = vertices - fit.positions[0].astype(np.float32)
    near = np.einsum("nk,nk->n", offsets, offsets) < (150 * fit.sizes[0]) ** 2
    triangles = triangles[near[triangles[:, 0]]]
    for _ in range(3):
        view, origin, to_mm = fit.rotations[0].T, fit.positions[0], 1 / fit.sizes[0]
        placed = (vertices - origin.astype(np.float32)) @ (to_mm * view.T).astype(np.float32)
        ahead = Fits(np.eye(3)[None], np.array([[0, 0, -_DISTANCE]]), np.ones(1), fit.shapes)
        fitted, score = follow(ahead, *_look(placed, triangles, 140, 1.5))
        fit = _in_scan(fitted, view, origin, to_mm)
    return LocatedFace(fit.eyes(shipped_template())[0], fit.rotations[0], score, fit)


def _look(
    vertices: np.ndarray, triangles: np.ndarray, reach: float, pixel: float
) -> tuple[np.ndarray, Camera]:
    """A depth image of what lies within `reach` mm of the z axis."""
    focal, middle = float(_DISTANCE / pixel), int(reach / pixel) + 1
    camera = Intrinsics(focal, focal, middle, middle, 2 * middle + 1, 2 * middle + 1)
    depth = render_depth(vertices - np.array([0, 0, _DISTANCE], np.float32), triangles, camera)
    return depth, (focal, focal, float(middle), float(middle), 1.0)


def _in_scan(fit: Fits, view: np.ndarray, origin: np.ndarray, to_mm: float) -> Fits:
    """A fit made on a `_look`, in the frame of the vertices before they were placed."""
    positions = (fit.positions + np.array([0, 0, _DISTANCE])) @ view / to_mm + origin
    return Fits(view.T @ fit.rotations, positions, fit.sizes / to_mm, fit.shapes)
