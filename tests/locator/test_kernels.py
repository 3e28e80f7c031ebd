"""Each of the locator's kernels against its plain twin."""

import numpy as np
import pytest
import rgbd
from scipy.spatial.transform import Rotation

from askance import DepthFrame
from askance.geometry.sensor import KINECT
from askance.locator import point_pairs
from askance.locator.clouds import _resample
from askance.locator.depth_samples import bulges, samples_around, surface_at
from askance.locator.fit_quality import quality
from askance.locator.locate import Locator
from askance.locator.template import GRID_CORNER, GRID_SHAPE, VOXEL, shipped_template
from askance.locator.template_fit import _normal_equations, _turns

CAMERA = (KINECT.fx, KINECT.fy, KINECT.cx, KINECT.cy, 1000.0)
NOSE = np.array([[0.0, -30, -690]])


@pytest.fixture(scope="module")
def depth():
    return np.float32(rgbd.depth()) / 1000


@pytest.fixture(scope="module")
def fit(depth):
    return Locator().detect(DepthFrame(depth, KINECT))[0].fit


def pixels_of(points):
    return np.rint(KINECT.project(points)[:, 1::-1]).astype(int)


def plain_surface(depth, row, column, spacing):
    """A pixel's point and normal from a least-squares plane; None if too few samples are near."""
    centre = depth[row, column]
    if centre <= 0:
        return None
    step = max(round(spacing * KINECT.fx / (1000 * centre)), 1)
    down, across = step * (np.indices((5, 5)).reshape(2, -1) - 2)
    values = depth[(row + down).clip(0, 479), (column + across).clip(0, 639)]
    near = abs(values - centre) < 7 * step * centre / KINECT.fx
    places = np.column_stack([down, across])[near]
    if np.linalg.det(np.cov(places.T / step, bias=True) * near.sum()) < 20:
        return None
    plane = np.linalg.lstsq(np.column_stack([places, np.ones(near.sum())]), 1000.0 * values[near])[
        0
    ]
    steps = np.array([[0, 0], [1e-3, 0], [0, 1e-3]])
    point, below, beside = KINECT.unproject(
        steps @ plane[:2] + plane[2], column + steps[:, 1], row + steps[:, 0]
    )
    normal = np.cross(below - point, beside - point)
    return np.r_[point, normal / np.linalg.norm(normal)]


def test_surface_at(depth):
    found = np.empty(6, np.float32)
    for row, column in np.random.default_rng(0).integers((130, 230), (380, 410), (200, 2)).tolist():
        plain = plain_surface(depth, row, column, 3.0)
        assert surface_at(depth, CAMERA, row, column, 3.0, found) == (plain is not None)
        assert plain is None or np.allclose(found, plain, atol=0.01)


def test_samples_around_cover_the_surface_evenly_whether_or_not_they_are_shared(depth):
    centres = np.vstack([NOSE, NOSE + np.array([20, 10, -8])])
    samples, starts = samples_around(depth, CAMERA, centres, 60.0, 6.0)
    rows, columns = np.nonzero(depth)
    every = KINECT.unproject(1000 * depth[rows, columns], columns, rows)
    for centre, own in zip(centres, np.split(samples, starts[1:-1]), strict=True):
        assert np.array_equal(own, samples_around(depth, CAMERA, centre[None], 60.0, 6.0)[0])
        assert np.allclose(
            own, [plain_surface(depth, *p, 1.8) for p in pixels_of(own[:, :3])], atol=0.01
        )
        area = np.sum(np.linalg.norm(every - centre, axis=1) < 60) * (centre[2] / KINECT.fx) ** 2
        assert len(own) == pytest.approx(area / 36, rel=0.15)


def test_bulges(depth):
    seeds, heights = bulges(depth, CAMERA, 13.0)
    angles = np.arange(16) * np.pi / 8
    for (row, column), height in zip(pixels_of(seeds[:, :3]), heights, strict=True):
        z = 1000.0 * depth[row, column]
        ring = np.array([row, column])[:, None] + 150 * KINECT.fx / z * np.array(
            [np.sin(angles), np.cos(angles)]
        )
        there = (
            1000.0
            * depth[tuple(ring[:, ((ring >= 0) & (ring < [[480], [640]])).all(axis=0)].astype(int))]
        )
        rise = (np.where(there > 0, there, 1e6) - z).clip(-50, 100).mean()
        assert height == pytest.approx(rise if len(there) >= 6 else 50, abs=0.01)
    assert np.sum(seeds[:, 2] > -900) == pytest.approx(
        np.sum((depth > 0) & (depth < 0.9)) * (750 / 576 / 13) ** 2, rel=0.25
    )


def plain_pairs(first, others):
    offsets = np.float64(others[:, :3]) - first[:3]
    distances = np.linalg.norm(offsets, axis=1)
    kept = (distances > 20) & (distances < 100)
    lines, normals = offsets[kept] / distances[kept, None], others[kept, 3:]
    cosines = np.array([lines @ first[3:], np.sum(lines * normals, axis=1), normals @ first[3:]])
    bins = (np.arccos(np.rint(128 * cosines) / 128 * 0.999) / np.pi * 12).astype(int)
    level = Rotation.align_vectors([[0, 0, 1]], [first[3:]])[0].apply(lines)
    spins = np.floor(np.arctan2(level[:, 1], level[:, 0]) / (2 * np.pi) * 24).astype(int) % 24
    return np.ravel_multi_index(
        [(distances[kept] // 10).astype(int), *bins], (10, 12, 12, 12)
    ), spins


def test_pair_keys_and_votes(depth):
    template, (samples, _) = shipped_template(), samples_around(depth, CAMERA, NOSE, 100.0, 10.0)
    for seed in samples[20::40]:
        keys, spins = point_pairs.pair_keys(seed, samples)
        assert np.mean(np.equal([keys, spins], plain_pairs(seed, samples))) > 0.99
        counts = np.zeros((len(template.anchors), 24), int)
        for key, spin in zip(keys, spins, strict=True):
            entries = template.pair_entries[
                template.pair_starts[key] : template.pair_starts[key + 1]
            ].astype(int)
            np.add.at(counts, ((entries - 1) // 48, (entries + spin) % 24), 1)
        table = template.pair_starts, template.pair_entries, len(template.anchors)
        ((anchor, spin, votes),) = point_pairs.vote(
            *table, seed[None], samples, np.array([0, len(samples)])
        )
        assert votes == counts.max() == counts[anchor, spin]


def test_normal_equations(depth, fit):
    template, (samples, starts) = (
        shipped_template(),
        samples_around(depth, CAMERA, NOSE, 105.0, 6.0),
    )

    def nearest(points):
        cells = np.floor((points - GRID_CORNER) / VOXEL).astype(int)
        inside = ((cells >= 0) & (cells < GRID_SHAPE)).all(axis=1)
        return np.where(
            inside, template.nearest[tuple(cells.clip(0, np.subtract(GRID_SHAPE, 1)).T)], -1
        )

    points = (samples[:, :3] - fit.positions[0]) @ fit.rotations[0] / fit.sizes[0]
    moves, first = template.modes @ fit.shapes[0], nearest(points)
    vertex = np.where(first >= 0, nearest(points - moves[first]), -1)
    normals = template.normals[vertex]
    errors = np.sum(normals * (points - template.vertices[vertex] - moves[vertex]), axis=1)
    growth, shaping = (
        np.sum(points * normals, axis=1) - errors,
        -np.einsum("nk,nkm->nm", normals, template.modes[vertex]),
    )
    rows = np.column_stack([np.cross(points, normals), normals, growth, shaping, errors])
    facing = np.sum(normals * (samples[:, 3:] @ fit.rotations[0]), axis=1).clip(0)
    weights = (vertex >= 0) * template.trust[vertex] * (facing / (1 + (errors / 3) ** 2)) ** 2
    plain = rows.T * weights @ rows
    assert np.allclose(
        _normal_equations(template, fit, samples, starts, 3.0)[0],
        plain,
        atol=1e-4 * np.sqrt(np.outer(*[np.diag(plain)] * 2)),
    )


def test_turns_are_rotations_about_their_vectors():
    vectors = np.random.default_rng(0).normal(0, 0.05, (9, 3))
    assert np.allclose(_turns(vectors), Rotation.from_rotvec(vectors).as_matrix(), atol=5e-4)
    assert np.allclose(np.linalg.det(_turns(20 * vectors)), 1)


def test_quality(depth, fit):
    template, rotation = shipped_template(), fit.rotations[0]
    viewer = np.argmax(template.directions @ (-fit.positions[0] @ rotation))
    seen = template.seen[template.seen_starts[viewer] : template.seen_starts[viewer + 1]]
    points = (
        fit.sizes[0] * (template.vertices + template.modes @ fit.shapes[0])[seen] @ rotation.T
        + fit.positions[0]
    )
    normals, bland = template.normals[seen] @ rotation.T, template.bland_normals[seen] @ rotation.T
    surfaces = (plain_surface(depth, *pixel, 1.8) for pixel in pixels_of(points))
    found = np.array([np.full(6, np.nan) if each is None else each for each in surfaces])
    errors = np.sum(normals * (found[:, :3] - points), axis=1) / fit.sizes[0]
    closeness, relief = (
        np.nan_to_num(1 / (1 + (errors / 3) ** 4)),
        np.sum((normals - bland) ** 2, axis=1),
    )
    ours, theirs = (
        np.where(np.isnan(errors), 0.5, 1) @ relief,
        (found[:, 3:] - bland)[closeness > 0.01],
    )
    correlation = np.sum(theirs * (normals - bland)[closeness > 0.01]) / np.sqrt(
        ours * np.sum(theirs**2)
    )
    assert quality(template, fit, depth, CAMERA)[0] == pytest.approx(
        closeness @ relief / ours * correlation, abs=0.002
    )


def test_resample(depth):
    rows, columns = np.linspace(200.3, 330.1, 9), np.linspace(240.71, 330.2, 11)
    plain = np.full((9, 11), np.nan)
    for i, j in np.ndindex(plain.shape):
        down, across = (
            np.mgrid[-1:3, -1:3] + np.array([int(rows[i]), int(columns[j])])[:, None, None]
        )
        if nearest := depth[round(rows[i]), round(columns[j])]:
            weights = np.exp(-((down - rows[i]) ** 2 + (across - columns[j]) ** 2) / 2)
            plain[i, j] = np.average(
                depth[down, across], weights=weights * (abs(depth[down, across] - nearest) < 0.0105)
            )
    assert np.allclose(
        _resample(depth, rows, columns, 1.0, 0.0105), plain, atol=1e-5, equal_nan=True
    )
