"""Which files are one moment, and which are one sequence."""

import json
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import rgbd
from PIL import Image

from askance import HeadPose, analyze
from askance.geometry.pose import turn_towards
from askance.inputs.recordings import find_recordings
from askance.options import Options

SMALL = {"width": 32, "height": 24, "intrinsic_matrix": [50, 0, 0, 0, 50, 0, 16, 12, 1]}


def write(folder, *names, camera=None):
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".json"):
            path.write_text(json.dumps(camera or SMALL))
        elif name.endswith(".exr"):
            OpenEXR.File({}, {"R": np.full((24, 32), 0.5, "f2")}).write(str(path))
        elif "depth" in name:
            Image.fromarray(np.full((24, 32), 2000, np.uint16)).save(path)
        else:
            Image.new("RGB", (64, 48)).save(path)


def outline(folder, **options):
    """For each recording, each frame's time and the stems of its colour and depth."""
    return [
        [(f.time_s, *(p and p.stem for p in (f.color, f.depth))) for f in recording.frames]
        for recording in find_recordings(folder, Options(**options))
    ]


@pytest.mark.parametrize(
    "stems",
    [
        ["0.0", "0.033", "0.067", "0.1", "0.133", "1", "10.5"],
        ["t_9,5", "t_9,75", "t_10,0"],
        ["take1.1", "take1.2", "take1.9", "take1.10"],
        ["2024.1.9", "2024.1.10", "2024.2.1"],
    ],
)
def test_frames_come_in_the_order_of_their_numbers(tmp_path, stems):
    write(tmp_path, *(f"{stem}.png" for stem in stems))
    assert [[colour for _, colour, _ in frames] for frames in outline(tmp_path, sequence=1)] == [
        stems
    ]


def test_a_subfolder_between_frames_does_not_split_the_sequence(tmp_path):
    write(tmp_path, "f1.png", "f1_thumbs/a.png", "f2.png")
    assert outline(tmp_path, sequence=2) == [[(0, "f1", None), (0.5, "f2", None)], [(0, "a", None)]]


@pytest.mark.parametrize("name", ["intrinsic.json", "camera_intrinsic.json"])
def test_open3ds_recording_is_one_sequence_with_its_scale_and_rate(tmp_path, name):
    frames = "color/0.jpg", "color/1.jpg", "color/2.jpg", "depth/0.png", "depth/2.png"
    write(tmp_path, name, *frames, camera=SMALL | {"depth_scale": 4000, "fps": 10})
    assert outline(tmp_path) == [[(0, "0", "0"), (0.1, "1", None), (0.2, "2", "2")]]
    first = next(iter(next(find_recordings(tmp_path, Options())).frames))
    assert first.loaded(Options()).depth.depth[0, 0] == pytest.approx(0.5)


def test_streams_that_are_named_by_their_times_are_paired_by_them(tmp_path):
    stamps = "1305031102.175", "1305031102.160", "1305031102.211", "1305031102.194"
    write(
        tmp_path,
        "intrinsics.json",
        *(f"{('rgb', 'depth')[n % 2]}/{s}.png" for n, s in enumerate(stamps)),
    )
    assert outline(tmp_path) == [[(0, *stamps[:2]), (pytest.approx(0.034, abs=1e-5), *stamps[2:])]]


def test_record3ds_export_has_intrinsics_for_its_colour_and_its_own_times(tmp_path):
    camera = {
        "w": 64,
        "h": 48,
        "K": [100, 0, 0, 0, 100, 0, 31.5, 23.5, 1],
        "frameTimestamps": [5, 5.25],
    }
    write(
        tmp_path,
        "metadata.json",
        "rgb/0.jpg",
        "rgb/1.jpg",
        "depth/0.exr",
        "depth/1.exr",
        camera=camera,
    )
    assert outline(tmp_path) == [[(0, "0", "0"), (0.25, "1", "1")]]
    depth = next(iter(next(find_recordings(tmp_path, Options())).frames)).loaded(Options()).depth
    assert (depth.intrinsics.fx, depth.intrinsics.cx, depth.depth[0, 0]) == (50, 15.5, 0.5)


@pytest.mark.parametrize(
    "colour_name", ["frame_{}_rgb.png", "other_{}0.jpg"], ids=["paired", "apart"]
)
def test_colour_and_depth_in_one_folder_both_get_their_baseline(tmp_path, colour_name):
    (tmp_path / "intrinsics.json").write_text(json.dumps(rgbd.CAMERA))
    for n in range(3):
        Image.fromarray(rgbd.colour()).save(tmp_path / colour_name.format(n))
        Image.fromarray(rgbd.depth("anger")).save(tmp_path / f"frame_{n}_depth.png")
    rows = list(analyze(tmp_path, sequence=5, baseline="0:2"))
    assert len(rows) == (3 if "rgb" in colour_name else 6)
    assert {(row.expression, row.message) for row in rows} == {("neutral", None)}


def test_a_broken_colour_file_leaves_its_depth_to_be_read(tmp_path):
    (tmp_path / "intrinsics.json").write_text(json.dumps(rgbd.CAMERA))
    Image.fromarray(rgbd.depth()).save(tmp_path / "a_depth.png")
    (tmp_path / "a_color.jpg").touch()
    (row,) = analyze(tmp_path)
    assert row.status == "ok" and "colour was not read: the file is empty" in row.message


def test_skipped_endings_are_named(tmp_path, command):
    write(tmp_path, "a.png")
    for name in "a.CR2", "b.cr2", "notes":
        (tmp_path / name).touch()
    assert "skipped 3 other files (2 .cr2, 1 no ending)" in command("predict", tmp_path).err


def test_the_iphones_sweep_is_one_track_with_boxes_and_positions(test_data):
    rows = list(analyze(test_data / "truedepth-rgbd"))
    assert [(row.frame, row.track) for row in rows] == [(n, 0) for n in range(45)]
    assert sum(row.box_x is not None and row.head_z is not None for row in rows) >= 42
    labels = [row.expression for row in rows]
    assert max(map(labels.count, labels)) >= 41


def test_biwis_pair_is_one_row_that_faces_where_it_should(test_data):
    rows = [row for row in analyze(test_data / "biwi-rgbd") if row.head_z and row.head_z > -1.2]
    (row,) = rows
    truth = np.loadtxt(Path(row.source).with_name("frame_00054_pose.txt"))[:3]
    sight = turn_towards(-np.array([row.head_x, row.head_y, row.head_z]))
    facing = sight @ HeadPose(row.yaw_deg, row.pitch_deg, row.roll_deg).matrix[:, 2]
    assert row.box_x and facing @ (truth[:, 2] * (-1, 1, 1)) > np.cos(np.radians(10))
