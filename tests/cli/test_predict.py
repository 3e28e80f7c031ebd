import json
import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import trimesh
from heads import head
from PIL import Image
from portraits import portrait, scene, stranger, write_clip

from askance.io.video import read_video

ONE = scene((portrait(), 140))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    Image.fromarray(ONE).save("in/a.jpg")
    Image.fromarray(scene()).save("in/b.png")
    Image.fromarray(scene((stranger(), 0), (portrait(), 200))).save("in/c.JPG")
    (tmp_path / "in/Thumbs.db").touch()
    return tmp_path / "in"


def test_bad_files_get_their_rows_and_the_run_goes_on(command, photos):
    (photos / "b1.ply").touch()
    (photos / "b2.jpg").write_bytes((photos / "a.jpg").read_bytes()[:900])
    run = command("predict", "in", "=1+1.jpg")
    table = pd.read_csv(StringIO(run.out))
    assert list(table.status) == ["ok", "no_face", "error", "error", "ok", "ok", "error"]
    assert table.source.iloc[-1] == "'=1+1.jpg"
    assert run.status == 1
    for told in "skipped 1 other", "b1.ply: the file is empty", "3 ok, 1 no_face, 3 error":
        assert told in run.err


def test_no_face_is_no_failure_and_jsonl_has_the_same_rows(command, photos):
    run = command("predict", "in", "-o", "out/rows.jsonl")
    assert (run.status, run.out) == (0, "")
    rows = [
        json.loads(line) for line in (photos.parent / "out/rows.jsonl").read_text().splitlines()
    ]
    table = pd.read_csv(StringIO(command("predict", "in").out))
    assert list(rows[0]) == list(table.columns)
    assert [row["p_fear"] for row in rows] == [table.p_fear[0], None, *table.p_fear[2:]]


def test_order_and_jobs_change_no_number(command, photos, monkeypatch):
    monkeypatch.setattr("askance.workers._ALONE_S", 0)
    alone = command("predict", "in", "--jobs", 1).out.splitlines()
    spread = command("predict", "in/b.png", "in/c.JPG", "in/a.jpg", "--jobs", 2).out.splitlines()
    assert spread == [alone[0], *alone[2:], alone[1]]


def test_a_cluster_gives_the_same_rows(command, photos, scheduler):
    remote = command("predict", "in", "--model=photo", "--scheduler", scheduler)
    assert remote.out == command("predict", "in").out


def test_a_scan_is_explained_in_a_picture(command, photos):
    scan, eyes = head("neutral")
    trimesh.Trimesh(scan.points, scan.triangles).export("head.ply")
    table = pd.read_csv(StringIO(command("predict", "head.ply", "--annotate", "out").out))
    assert table.loc[0, "head_x":"head_z"].tolist() == pytest.approx(eyes.mean(axis=0), abs=6)
    (picture,) = (photos.parent / "out").iterdir()
    assert picture.name.startswith("head-") and np.asarray(Image.open(picture)).std() > 20


def test_a_manifest_is_an_input(command, photos):
    (photos / "list.csv").write_text("path\nc.JPG\ngone.jpg\na.jpg\n")
    table = pd.read_csv(StringIO(command("predict", "in/list.csv").out))
    assert list(table.status) == ["ok", "ok", "error", "ok"]


@pytest.mark.parametrize(
    "wrong",
    [
        "-o rows.xlsx",
        "-o old.csv --summary old.csv",
        "old.csv -o old.csv",
        "-o old.csv --prior x=1",
    ],
)
def test_a_wrong_call_has_status_2_and_destroys_nothing(command, photos, wrong):
    old = photos.parent / "old.csv"
    old.write_text("path\nin/a.jpg\n")
    assert command("predict", "in", *wrong.split()).status == 2
    assert old.read_text() == "path\nin/a.jpg\n"


def test_a_video_is_summarised_and_annotated(command, photos):
    frames = [scene((portrait(), 5 * n), (stranger(), 280)) for n in range(6)]
    write_clip(photos / "clip.mp4", frames)
    options = "--summary", "tracks.csv", "--annotate", "in/pictures", "--smooth", 0.3, "--every", 2
    for _ in range(2):  # the second run must not read the pictures of the first
        table = pd.read_csv(StringIO(command("predict", "in", *options).out))
    tracks = pd.read_csv("tracks.csv")
    assert list(tracks.frames) == [1, 1, 1, 3, 3] and list(tracks.end_s[3:]) == [0.4, 0.4]
    assert tracks.p_fear[3] == pytest.approx(table.p_fear[4::2].mean(), abs=1e-5)

    photo, _, timeline, video = sorted((photos / "pictures").iterdir())
    assert "timeline" in timeline.name
    drawn = [frame for _, frame in read_video(video)]
    assert [frame.time_s for frame in drawn] == pytest.approx([0, 0.2, 0.4])
    for pixels, plain, n in (
        (np.asarray(Image.open(photo)), ONE, 0),
        (drawn[2].pixels, frames[4], 8),
    ):
        changed = abs(pixels.astype(int) - plain).max(axis=2) > 60
        x, y, width = (round(table[f"box_{part}"][n]) for part in "xyw")
        assert changed[y - 1 : y + 2, x : x + width].any(axis=0).mean() > 0.8


def test_a_photo_loads_no_library_that_it_does_not_need(photos):
    script = "import askance, sys; next(askance.analyze('in/a.jpg')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "askance" in loaded.split()
    assert not {"numba", "trimesh", "av", "matplotlib", "sklearn", "scipy"} & set(loaded.split())
