import numpy as np
import pytest
import trimesh
from heads import head, seeds, similarity
from hypothesis import given, settings

from askance import DepthFrame, HeadPose, Scan, Session, analyze
from askance.analysis.demonstration import simulated_frame
from askance.geometry.pose import angle_between
from askance.geometry.sensor import KINECT, place_head, render_depth, sense
from askance.locator.locate import Locator
from askance.locator.locate_scan import locate_in_scan

BALL = trimesh.creation.icosphere(4)
AHEAD = np.array([0, 0, -0.7])


def sensed(*meshes):
    scene = trimesh.util.concatenate([trimesh.Trimesh(*mesh, process=False) for mesh in meshes])
    depth = render_depth(scene.vertices, scene.faces, KINECT)
    return sense(depth, 1.6, 0.0015, np.random.default_rng(0)).astype(np.float32) / 1000


def locate_in_depth(depth):
    return Locator().detect(DepthFrame(depth, KINECT))


def placed(expression, pose, position):
    scan = head(expression)[0]
    return place_head(scan.points / 1000, pose, np.array(position)), scan.triangles


def eye_error(found, eyes):
    return np.linalg.norm(found - eyes, axis=1).max() / np.linalg.norm(eyes[1] - eyes[0])


@pytest.mark.parametrize(
    "angles", [(0, 0, 0), (90, 0, 0), (-85, -40, 90), (40, 55, -90), (0, -55, 180)]
)
def test_eyes_and_pose_beside_a_body(angles):
    pose, position = HeadPose(*angles), np.array([0.2, 0.1, -0.9])
    body = place_head(BALL.vertices * [0.23, 0.3, 0.12] - [0, 0.45, 0.1], pose, position)
    depth = sensed(placed("surprise", pose, position), (body, BALL.faces))
    [face] = locate_in_depth(depth)
    assert eye_error(face.eyes, place_head(head("surprise")[1] / 1000, pose, position)) < 0.12
    [row] = analyze(DepthFrame(depth, KINECT))
    assert angle_between(HeadPose(row.yaw_deg, row.pitch_deg, row.roll_deg).matrix, pose.matrix) < 6
    assert np.allclose([row.head_x, row.head_y, row.head_z], position, atol=0.006)


def test_two_people_are_found_followed_and_found_again():
    def frame(yaw, shift):
        return sensed(*(placed("neutral", HeadPose(yaw), [x + shift, 0, -1]) for x in (-0.2, 0.2)))

    session = Session(sequence=30)
    for yaw, shift in [(0, 0), (8, 0.01), (-70, 0.15)]:
        xs = sorted(row.head_x for row in session.process(DepthFrame(frame(yaw, shift), KINECT)))
        assert xs == pytest.approx([shift - 0.2, shift + 0.2], abs=0.006)


def test_scenes_without_a_face():
    box = trimesh.creation.box([0.15, 0.2, 0.15])
    for mesh in [
        (BALL.vertices * [0.08, 0.11, 0.1] + AHEAD, BALL.faces),
        (place_head(box.vertices, HeadPose(40, 30), AHEAD), box.faces),
        placed("neutral", HeadPose(180), AHEAD),
    ]:
        assert locate_in_depth(sensed(mesh)) == []
    noise = np.random.default_rng(0).uniform(0.5, 0.6, (480, 640)).astype(np.float32)
    for depth in (noise, 0 * noise, 0 * noise + 1, noise[:1, :1].copy()):
        assert locate_in_depth(depth) == []


@settings(max_examples=6)
@given(seeds)
def test_a_scan_in_any_orientation_unit_and_vertex_order(seed):
    (scan, eyes), (turn, move) = head("happiness"), similarity(seed)
    order = np.random.default_rng(seed).permutation(len(scan.points))
    other = Scan(move(scan.points[order]), np.argsort(order)[scan.triangles][::-1, ::-1])
    [face] = locate_in_scan(other.points, other.triangles)
    assert eye_error(face.eyes, move(eyes)) < 0.06
    assert angle_between(face.rotation, turn) < 4
    first, second = (list(row.probabilities.values()) for row in analyze([scan, other]))
    assert np.allclose(first, second, atol=0.02)


def test_a_cropped_face_a_bare_cloud_and_a_whole_figure():
    scan, eyes = head("neutral")
    on_face = (np.linalg.norm(scan.points - [0, -30, 0], axis=1) < 85)[scan.triangles].all(axis=1)
    body = BALL.vertices * [220, 800, 130] - [0, 960, 100]
    for points, triangles in [
        (scan.points, scan.triangles[on_face]),
        (scan.points, None),
        (
            np.vstack([scan.points, body]),
            np.vstack([scan.triangles, BALL.faces + len(scan.points)]),
        ),
    ]:
        assert eye_error(locate_in_scan(points, triangles)[0].eyes, eyes) < 0.08


def test_a_stray_point_does_no_harm():
    scan, eyes = head("neutral")
    points = scan.points.copy()
    points[-1] = 1e300
    for triangles in (scan.triangles, None):
        assert eye_error(locate_in_scan(points, triangles)[0].eyes, eyes) < 0.08


def test_shapes_that_are_no_face():
    line = np.outer(np.arange(500.0), [1, 2, 3])
    for scan in (Scan(BALL.vertices, BALL.faces), Scan(line), Scan(0 * line), Scan(line[:3])):
        assert [row.status for row in analyze(scan)] == ["no_face"]


def test_a_half_hidden_or_distant_face_is_not_reliable():
    frame = simulated_frame("neutral", HeadPose())
    masked = frame.depth.copy()
    masked[258:] = 0
    far = sensed(placed("neutral", HeadPose(), [0, 0, -1.5]))[::2, ::2]
    rows = analyze(
        [frame, DepthFrame(masked, KINECT), DepthFrame(far, (287.9, 287.9, 159.75, 119.75))]
    )
    assert [bool(row.reliable) for row in rows] == [True, False, False]


@pytest.mark.parametrize("count", [8, 15])
def test_every_head_of_a_group_is_found(count):
    places = [(0.3 * (n % 5 - 2), 0.36 * (n // 5 - 1), -1.55) for n in range(count)]
    depth = sensed(*(placed("neutral", HeadPose(20 * x, 0), (x, y, z + 0.2)) for x, y, z in places))
    found = sorted(face.eyes.mean(axis=0)[:2].round(2).tolist() for face in locate_in_depth(depth))
    assert np.allclose(found, sorted([round(x, 2), round(y, 2)] for x, y, _ in places), atol=0.011)


@pytest.mark.parametrize("turn", [0, 120])
def test_two_heads_in_one_scan_are_both_read(turn):
    first, second = head("happiness")[0], head("surprise")[0]
    beside = second.points @ HeadPose(turn).matrix.T + [380, -40, 60]
    triangles = np.vstack([first.triangles, second.triangles + len(first.points)])
    rows = analyze(Scan(np.vstack([first.points, beside]), triangles))
    assert [(row.track, row.expression) for row in rows] == [(0, "happiness"), (1, "surprise")]


@pytest.mark.parametrize("axes", [(1, 1, 1), (1000, -1000, -1000)], ids=["metres", "mm, z away"])
def test_a_cloud_of_a_whole_room_is_read_as_its_frame_is(axes):
    depth = sensed(placed("happiness", HeadPose(30), [0.1, 0, -0.8]))
    depth[depth > 1.5] *= 4
    rows, columns = np.nonzero(depth)
    (row,) = analyze(Scan(KINECT.unproject(depth[rows, columns], columns, rows) * axes))
    assert row.expression == "happiness"
    assert np.divide([row.head_x, row.head_y, row.head_z], axes) == pytest.approx(
        [0.1, 0, -0.8], abs=0.01
    )


@pytest.mark.parametrize(("rate", "every"), [(30, 10), (1, 1)])
def test_a_newcomer_is_found_within_a_second(rate, every):
    heads = [placed("neutral", HeadPose(), [x, 0, -1]) for x in (-0.2, 0.2)]
    alone, both = (DepthFrame(sensed(*shown), KINECT) for shown in (heads[:1], heads))
    rows = analyze([alone] + [both] * (rate + every), sequence=rate, every=every)
    assert min(row.time_s for row in rows if row.track == 1) <= 1 + 1 / rate


def test_a_wrong_scale_is_named_though_the_room_is_empty_at_first():
    room, person = np.full((480, 640), 1.6), sensed(placed("neutral", HeadPose(), AHEAD))
    frames = [DepthFrame(np.uint16(5000 * depth), KINECT) for depth in [room] * 2 + [person] * 4]
    rows = list(analyze(frames, sequence=2))
    assert [row.status for row in rows] == ["no_face"] * 2 + ["error"] * 4
    assert "--depth-scale" in rows[-1].message and "5000" in rows[-1].message


@pytest.mark.parametrize("focals", [(57.58, 575.8), (5758, 575.8), (875.8, 575.8), (5.758, 5.758)])
def test_a_mistyped_focal_length_is_named(focals):
    depth = sensed(placed("neutral", HeadPose(), AHEAD))
    (row,) = analyze(DepthFrame(depth, (*focals, 319.5, 239.5)))
    assert row.status == "error" and "mistyped" in row.message
