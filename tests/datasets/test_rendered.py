import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from askance import HeadPose, Scan
from askance.datasets.dataset import Sample
from askance.datasets.load import load_dataset
from askance.datasets.manifest import EYE_COLUMNS
from askance.datasets.rendered import grey_views
from askance.datasets.shading import ShadedFace
from askance.evaluation.protocols import PROTOCOLS

EYES = np.array([[-0.5, 0, 0], [0.5, 0, 0]])
BALL = trimesh.creation.icosphere(3).apply_translation([0, -0.3, -0.5])  # in the frame's middle
FRONT_IS_RED = np.where(BALL.vertices[:, 2:] > 0.4, [255, 0, 0], [0, 0, 255]).astype(np.uint8)


def face(scan, eyes=EYES, pose=None):
    return ShadedFace.load(Sample(None, "neutral", eyes=eyes, pose=pose, read=lambda: scan))


def picture(scan, pose=None, **placement):
    return np.asarray(face(scan, **placement).view(pose or HeadPose(), 58), float)


def test_a_ball_is_shaded_by_lamberts_law():
    down, right = (np.mgrid[:58, :58] - 28.5) / 20
    inside, outside = np.hypot(down, right) < 0.85, np.hypot(down, right) > 1.05
    towards = np.sqrt(np.maximum(1 - down**2 - right**2, 0))
    expected = 255 * (0.15 + 0.85 * (0.937 * towards - 0.35 * down))
    got = picture(Scan(BALL.vertices, BALL.faces), HeadPose(30, 15))
    np.testing.assert_allclose(got[inside], expected[inside], atol=4)
    assert not got[outside].any()


def test_positive_yaw_turns_the_nose_right_and_positive_pitch_raises_it():
    pixels = picture(Scan(BALL.vertices, BALL.faces, colours=FRONT_IS_RED), HeadPose(40, 20))
    rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 2])
    assert columns.mean() > 38
    assert rows.mean() < 26


def test_a_coloured_cloud_looks_like_its_mesh():
    dense = trimesh.creation.icosphere(5).apply_translation([0, -0.3, -0.5])
    colours = np.where(dense.vertices[:, :1] > 0, [255, 0, 0], [0, 0, 255]).astype(np.uint8)
    cloud = picture(Scan(dense.vertices, colours=colours), HeadPose(30))
    mesh = picture(Scan(dense.vertices, dense.faces, colours=colours), HeadPose(30))
    assert np.abs(cloud - mesh).mean() < 2


def test_a_texture_is_drawn_upright():
    texture = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]], np.uint8)
    uv = (BALL.vertices[:, :2] + [1, 1.3])[BALL.faces] / 2
    pixels = picture(Scan(BALL.vertices, BALL.faces, texture=texture, uv=uv))
    np.testing.assert_array_equal(pixels[20:40:17, 20:40:17] > 0, texture > 0)


def test_unit_placement_and_winding_change_nothing():
    turn = Rotation.random(random_state=0).as_matrix()
    moved = Scan(60 * BALL.vertices @ turn.T + 5, BALL.faces[:, ::-1], colours=FRONT_IS_RED)
    view = face(moved, 60 * EYES @ turn.T + 5, HeadPose.from_matrix(turn)).view(HeadPose(30), 58)
    plain = picture(Scan(BALL.vertices, BALL.faces, colours=FRONT_IS_RED), HeadPose(30))
    assert np.abs(view - plain).mean() < 0.1


@pytest.fixture
def scans(tmp_path):
    BALL.export(tmp_path / "bare.ply")
    trimesh.Trimesh(BALL.vertices, BALL.faces, vertex_colors=FRONT_IS_RED).export(
        tmp_path / "=1.ply"
    )
    eyes = ",".join(map(str, EYES.flat))
    (tmp_path / "manifest.csv").write_text(
        f"path,expression,subject,sex,{','.join(EYE_COLUMNS)}\n"
        f"bare.ply,happy,ann,F,{eyes}\n=1.ply,sad,,M,{eyes}\n"
    )
    return tmp_path


def test_the_command_writes_the_papers_views_as_a_dataset(command, scans):
    assert command("render", scans, "-o", scans / "views", "--size", 32, "--jobs", 1).status == 0
    views = load_dataset(scans / "views")
    assert views.labels.tolist() == 35 * ["happiness"] + 35 * ["sadness"]
    assert len(set(views.subjects)) == 2
    assert tuple(view.pose for view in views.samples) == 2 * PROTOCOLS["multiview"].views
    assert all(view.cropped for view in views.samples)
    assert views.samples[-1].columns == {"sex": "M"}
    assert Image.open(views.samples[-1].path).mode == "RGB"
    written = [Image.open(view.path).convert("L") for view in views.samples[35:]]
    np.testing.assert_array_equal(
        written, grey_views(load_dataset(scans).samples[1], PROTOCOLS["multiview"].views, 32)
    )


def test_a_broken_scan_is_named_and_finished_pictures_are_kept(command, scans):
    (scans / "=1.ply").write_bytes(b"")
    arguments = ("render", scans, "-o", scans / "views", "--yaw", "-90,90", "--pitch", "0")
    result = command(*arguments)
    assert result.status == 1
    assert "=1.ply: the file is empty" in result.err
    first, second = (view.path for view in load_dataset(scans / "views").samples)
    written = first.stat().st_mtime_ns, second.stat().st_mtime_ns
    (scans / "views" / "manifest.csv").unlink()
    command(*arguments)
    assert (first.stat().st_mtime_ns, second.stat().st_mtime_ns) == written
    assert len(load_dataset(scans / "views")) == 2


def test_wrong_calls_overwrite_nothing(command, scans):
    manifest = (scans / "manifest.csv").read_text()
    assert command("render", scans, "-o", scans).status == 2
    assert (scans / "manifest.csv").read_text() == manifest
    result = command("render", scans, "-o", scans / "views", "--yaw", "left")
    assert result.status == 2
    assert "--yaw" in result.err
