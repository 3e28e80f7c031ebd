import zipfile

import numpy as np
import pytest
from heads import head
from PIL import Image

from askance.datasets.action_units import NEEDED_BLENDSHAPES
from askance.datasets.face_model import read_face_model
from askance.datasets.load import load_dataset
from askance.io.scans import read_scan
from askance.labels import EXPRESSIONS


def test_demo_reads_the_sweep_and_saves_its_pictures(command, tmp_path):
    result = command("demo", "-o", tmp_path)
    rows = [line.split() for line in result.out.splitlines()[2:9]]
    assert result.status == 0
    assert sum(row[0] == row[3] for row in rows) >= 6
    assert all(abs(int(row[1]) - int(row[5])) <= 5 for row in rows)
    assert "Grace Hopper" in result.out
    assert [np.std(Image.open(path)) > 10 for path in tmp_path.glob("*.png")] == [True] * 8


def test_demo_takes_a_detector(command, tmp_path):
    (tmp_path / "mine.onnx").write_text("no detector")
    result = command("demo", "-o", tmp_path, "--detector", tmp_path / "mine.onnx")
    assert "mine.onnx" in result.err and "not a YuNet" in result.err


@pytest.fixture
def face_model(tmp_path):
    """A tiny model in which each blendshape moves a vertex of its own."""
    names = sorted(NEEDED_BLENDSHAPES)
    mean = head("neutral")[0].points[: len(names) + 4]
    np.savez(
        tmp_path / "model.npz",
        mean=mean,
        triangles=np.arange(len(mean) // 3 * 3).reshape(-1, 3),
        identity=np.ones((1, *mean.shape)),
        expression=np.eye(len(mean))[4:, :, None] * [0, 0, 10],
        expression_names=names,
        landmarks68=np.arange(68) % 4,
    )
    return tmp_path / "model.npz", names


def test_synth_writes_a_dataset_shaped_by_action_units(command, face_model, tmp_path):
    path, names = face_model
    for folder in ("a", "b"):
        assert (
            command("synth", path, "-o", tmp_path / folder, "--subjects", 2, "--seed", 3).status
            == 0
        )
    dataset = load_dataset(tmp_path / "a")
    assert (len(dataset), set(dataset.labels), len(set(dataset.subjects))) == (
        50,
        set(EXPRESSIONS),
        2,
    )
    assert all(
        s.path.read_bytes() == (tmp_path / "b" / s.path.name).read_bytes() for s in dataset.samples
    )
    smiles = [s for s in dataset.samples if s.expression == "happiness" and s.subject == "s000"]
    corner = [read_scan(s.path).points[4 + names.index("mouthSmile"), 2] for s in smiles]
    assert (np.diff(corner) > 0.8).all()
    assert np.allclose(
        smiles[0].eyes[0], read_scan(smiles[0].path).points[[0, 3]].mean(axis=0), atol=1e-3
    )
    assert command("synth", path, "-o", tmp_path / "a").status == 2


def test_synth_names_what_is_wrong_with_a_model(command, tmp_path):
    np.savez(tmp_path / "other.npz", weights=[1])
    for path, cause in [(tmp_path, "generic_neutral_mesh"), (tmp_path / "other.npz", "mean")]:
        result = command("synth", path, "-o", tmp_path / "out")
        assert result.status == 1
        assert cause in result.err


def test_a_clone_holds_the_same_model_as_the_arrays(command, test_data, tmp_path):
    zipfile.ZipFile(test_data / "ict-facekit/FaceXModel-sample.zip").extractall(tmp_path)
    clone, arrays = (
        read_face_model(tmp_path),
        read_face_model(test_data / "ict-facekit/ict_facekit.npz"),
    )
    assert np.allclose(clone.mean, arrays.mean, atol=0.01)
    assert np.allclose(clone.identity[0], arrays.identity[0], atol=0.02)
    assert np.allclose(clone.motion({"jawOpen": 1}), arrays.motion({"jawOpen": 1}), atol=0.05)
    assert np.array_equal(clone.eye_corners, arrays.eye_corners)
    assert set(map(tuple, clone.triangles)) == set(map(tuple, arrays.triangles))
    assert "lacks browDown" in command("synth", tmp_path, "-o", tmp_path / "out").err
