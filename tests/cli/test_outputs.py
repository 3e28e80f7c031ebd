"""No command loses a file, and none sends anything anywhere."""

import json
import os
import signal
import subprocess
import sys
import time
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rgbd
from PIL import Image
from portraits import portrait, scene, stranger, write_clip

from askance.io.video import read_video

ONE = scene((portrait(), 140))


@pytest.fixture
def faces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faces").mkdir()
    lines = ["path,expression,subject,condition"]
    for n in range(6):
        Image.fromarray(scene(((portrait(), stranger())[n % 2], 30 * n))).save(f"faces/{n}.png")
        lines.append(f"{n}.png,{('neutral', 'happy')[n % 2]},s{n // 2},{'ab'[n // 3]}")
    for name in ("manifest.csv", "labels.csv", "predictions.csv"):
        (tmp_path / "faces" / name).write_text("\n".join(lines))
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "call",
    [
        "train network faces -o faces/manifest.csv",
        "train network faces -o faces/0.png",
        "predict faces -o faces/labels.csv",
        "predict faces/0.png --summary faces/labels.csv",
        "predict faces/0.png --baseline faces/labels.csv -o faces/labels.csv",
        "predict faces -o link.csv",
        "predict faces -o notes.csv",
        "evaluate model faces/predictions.csv --model photo -o faces",
        "evaluate model faces --model photo -o mine",
        "demo -o mine",
    ],
)
def test_a_file_that_askance_did_not_write_is_never_replaced(command, faces, call):
    Path("link.csv").symlink_to("faces/labels.csv")
    Path("mine").mkdir()
    for name in ("mine/report.html", "mine/photo.png", "notes.csv.run.json"):
        Path(name).write_text("mine")
    before, run = contents(faces), command(*call.split())
    assert run.status == 2 and "not be overwritten" in run.err
    assert contents(faces) == before


@pytest.mark.parametrize(
    "call",
    [
        "predict faces/labels.csv -o out/a.csv --summary out/b.jsonl --annotate out",
        "predict faces -o out/a.tsv",
        "train network faces -o out/m.onnx",
        "evaluate model faces --model photo -o out",
    ],
)
def test_a_command_runs_again_over_its_own_output(command, faces, call):
    assert command(*call.split()).status == 0
    names = set(contents(faces))
    assert command(*call.split()).status == 0 and set(contents(faces)) == names


def test_a_table_is_replaced_by_any_other_run_but_not_once_it_is_edited(command, faces):
    assert command("predict", "faces/labels.csv", "-o", "a.csv").status == 0
    assert command("predict", "faces/1.png", "-o", "a.csv").status == 0
    Path("a.csv.run.json").unlink()
    assert command("predict", "faces/0.png", "-o", "a.csv").status == 0
    assert list(pd.read_csv("a.csv").source) == ["faces/0.png"]
    Path("a.csv").write_text(edited := Path("a.csv").read_text().replace(",ok,", ",ok,checked"))
    assert command("predict", "faces", "-o", "a.csv").status == 2
    assert Path("a.csv").read_text() == edited


def test_a_run_that_reads_nothing_leaves_the_earlier_tables(command, faces):
    options = "-o", "a.csv", "--summary", "b.csv"
    command("predict", "faces", *options)
    before, run = contents(faces), command("predict", "facse", *options)
    assert run.status == 1 and "facse" in run.err and "left as it was" in run.err
    assert contents(faces) == before


def test_drawn_pictures_are_no_input_even_when_renamed(command, faces):
    command("predict", "faces", "--annotate", "faces/pictures")
    next(Path("faces/pictures").iterdir()).rename("faces/renamed.jpg")
    assert len(pd.read_csv(StringIO(command("predict", "faces").out))) == 6


def test_a_manifests_own_columns_reach_the_table(command, faces):
    table = pd.read_csv(StringIO(command("predict", "faces/labels.csv").out))
    assert list(table.columns[-4:]) == ["au43", "subject", "manifest_expression", "condition"]
    assert "".join(table.condition) == "aaabbb"


def test_the_record_of_a_run_has_versions_options_and_methods(command, faces):
    command("predict", "faces", "--sequence", 5, "--smooth", 0.4, "-o", "out/a.csv")
    record = json.loads(Path("out/a.csv.run.json").read_text())
    assert record["options"]["smooth"] == 0.4 and record["options"]["every"] == 1
    assert record["models"] == [pd.read_csv("out/a.csv").model[0]] and record["finished"]
    assert record["versions"]["askance"] in record["methods"] and "0.4 s" in record["methods"]


def test_testing_on_training_data_is_pointed_out(command, faces):
    Path("faces/some.csv").write_text(
        "\n".join(Path("faces/labels.csv").read_text().split("\n")[:5])
    )
    command("train", "network", "faces/some.csv", "-o", "m.onnx")
    run = command("evaluate", "model", "faces", "--model", "m.onnx", "-o", "out")
    for text in run.err, Path("out/report.html").read_text():
        assert "trained on 4 of the 6 test files and on 2 of its 3 people" in text


def test_corrected_intrinsics_start_an_evaluation_afresh(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d/happiness").mkdir(parents=True)
    Image.fromarray(rgbd.depth("happiness")).save("d/happiness/a.png")
    for focal, right in (1500, "0.0%"), (575.8, "100.0%"):
        matrix = [focal, 0, 0, 0, focal, 0, 319.5, 239.5, 1]
        Path("d/happiness/intrinsics.json").write_text(
            json.dumps(rgbd.CAMERA | {"intrinsic_matrix": matrix})
        )
        run = command("evaluate", "model", "d", "--model", "depth", "-o", "out")
        assert run.out.startswith(right) and "Resuming" not in run.err


def test_an_address_is_refused_with_the_way_to_read_a_stream(command):
    run = command("predict", "rtsp://127.0.0.1:9/camera.mp4")
    assert run.status == 1 and "rtsp://127.0.0.1:9/camera.mp4: addresses are not read" in run.err


def test_ctrl_c_keeps_the_rows_the_summary_and_the_video_so_far(tmp_path):
    write_clip(tmp_path / "long.mp4", [ONE] * 1500)
    options = ["-o", "a.csv", "--summary", "b.csv", "--annotate", "pictures", "--smooth", "0.5"]
    program = "from askance.cli import main; main()"
    run = subprocess.Popen(
        [sys.executable, "-c", program, "predict", "long.mp4", *options], cwd=tmp_path
    )
    while run.poll() is None and not (
        (table := tmp_path / "a.csv").exists() and table.stat().st_size > 3000
    ):
        time.sleep(0.02)
    run.send_signal(signal.SIGINT)
    assert run.wait() != 0
    n_rows = len(pd.read_csv(table))
    assert 5 < n_rows < 1500 and list(pd.read_csv(tmp_path / "b.csv").frames) == [n_rows]
    assert len(list(read_video(next(tmp_path.glob("pictures/*.mp4"))))) == n_rows


def test_no_device_id_is_left_in_the_home_folder_also_by_workers(faces):
    home = faces / "home"
    home.mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    program = (
        "import askance, askance.workers as w; w._ALONE_S = -1\n"
        "assert len(list(askance.analyze(['faces'] * 5, n_jobs=2))) == 30"
    )
    subprocess.run(
        [sys.executable, "-c", program], env=environment | {"HOME": str(home)}, check=True
    )
    assert list(home.rglob("*")) == []


def test_a_sequence_of_depth_is_annotated_as_one_video(command, tmp_path):
    for n in range(3):
        np.save(tmp_path / f"{n}.npy", rgbd.depth())
    options = "--intrinsics", "575.8,575.8,319.5,239.5", "--sequence", 10
    assert command("predict", tmp_path, *options, "--annotate", tmp_path / "out").status == 0
    timeline, video = sorted((tmp_path / "out").iterdir())
    frames = [photo for _, photo in read_video(video)]
    assert "timeline" in timeline.name and [photo.time_s for photo in frames] == [0, 0.1, 0.2]
    assert np.ptp(frames[0].pixels[150:350, 230:410].astype(int), axis=2).max() > 100  # the box
