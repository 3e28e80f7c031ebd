from io import StringIO

import pandas as pd
import pytest
from PIL import Image
from portraits import portrait, scene
from toy_scans import SMALL_SETTINGS, write_scans


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grinning = portrait().copy()
    grinning[82:92, 46:78] = 255
    for label, head in ("=calm", portrait()), ("Happy", grinning):
        (tmp_path / "faces" / label).mkdir(parents=True)
        for n in range(5):
            Image.fromarray(scene((head, 31 * n))).save(f"faces/{label}/{n}.png")
    return tmp_path


def test_a_model_of_ones_own_classes_is_trained_described_and_used(command, folders):
    Image.fromarray(scene()).save("faces/Happy/blank.png")
    trained = command("train", "network", "faces", "-o", "models/lab.onnx")
    assert trained.status == 0 and "no face was found in 1 of 11" in trained.err
    assert [path.name for path in (folders / "models").iterdir()] == ["lab.onnx"]

    facts = command("info", "models/lab.onnx").out
    assert "=calm, happiness" in facts and "10 faces" in facts and "network" in facts

    table = pd.read_csv(StringIO(command("predict", "faces", "--model", "models/lab.onnx").out))
    assert list(table.filter(regex="^p_")) == ["p_happiness", "p_=calm"]
    assert list(table.expression[:10]) == ["'=calm"] * 5 + ["happiness"] * 5
    assert table.model[0].startswith("lab ")


def test_processes_and_a_cluster_give_the_same_model(command, folders, monkeypatch, scheduler):
    monkeypatch.setattr("askance.workers._ALONE_S", 0)
    monkeypatch.setattr("askance.analysis.crops._BATCH", 3)
    for number, way in enumerate(["--jobs=1", "--jobs=2", f"--scheduler={scheduler}"]):
        assert command("train", "network", "faces", "-o", f"{number}/lab.onnx", way).status == 0
    models = [path.read_bytes() for path in folders.glob("*/lab.onnx")]
    assert models == [models[0]] * 3


def test_scans_with_known_eyes_are_learned_and_read(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scans(tmp_path / "train", range(5))
    truth = write_scans(tmp_path / "test", [9])
    assert (
        command("train", "patch-forest", "train", "-o", "m", *SMALL_SETTINGS["patch-forest"]).status
        == 0
    )
    assert "n_trees=3" in command("info", "m").out
    table = pd.read_csv(StringIO(command("predict", "test/manifest.csv", "--model", "m").out))
    assert (table.expression == [row["expression"] for row in truth]).mean() > 0.7
    assert (table[["yaw_deg", "head_x"]] == 0).all(axis=None) and table.box_x.isna().all()


@pytest.mark.parametrize(
    ("call", "status", "told"),
    [
        ("train forest faces -o m", 2, "patch-forest"),
        ("train network faces -o m --set trees=3", 2, "NAME=VALUE"),
        ("train network faces -o faces", 2, "file name"),
        ("train network absent -o m", 1, "no dataset"),
        ("train patch-forest faces -o m", 1, "reads scans"),
        ("info absent", 2, "photo-sparse"),
        ("info faces/Happy/0.png", 1, "cannot load"),
    ],
)
def test_a_failure_is_a_message_and_leaves_no_model(command, folders, call, status, told):
    run = command(*call.split())
    assert run.status == status and told in run.err
    assert [path.name for path in folders.iterdir()] == ["faces"]
