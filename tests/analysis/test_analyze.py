from collections import Counter, deque
from dataclasses import replace
from itertools import count, islice
from unittest.mock import Mock

import numpy as np
import pandas as pd
import psutil
import pytest
from matplotlib import colormaps
from PIL import ExifTags, Image
from portraits import portrait, scene, stranger, write_clip

import askance
from askance import DepthFrame, InputError, Photo, UsageError, analyze
from askance.io.depth import read_depth

COLUMNS = """source frame time_s track model status message expression confidence p_neutral p_anger
p_disgust p_fear p_happiness p_sadness p_surprise reliable yaw_deg pitch_deg roll_deg nod_deg head_x
head_y head_z visible box_x box_y box_w box_h person au01 au02 au04 au05 au06 au07 au09 au10 au12
au14 au15 au17 au18 au20 au24 au25 au26 au43"""
ONE, NOBODY = scene((portrait(), 140)), scene()


def test_readings_go_straight_into_a_data_frame():
    table = pd.DataFrame(
        analyze([scene((portrait(), 10), (portrait(), 250)), NOBODY, "absent.jpg"])
    )
    assert list(table.columns) == COLUMNS.split()
    assert list(table.status) == ["ok", "ok", "no_face", "error"]
    assert list(table.track[:2]) == [0, 1] and table.box_x[0] < 70 < 250 < table.box_x[1]
    assert list(table.filter(like="p_").sum(axis=1)[:2]) == pytest.approx([1, 1])
    assert table.loc[2:, "expression":].isna().all(axis=None) and table.message[2:].notna().all()


def test_a_path_an_array_and_a_pil_image_agree(tmp_path):
    Image.fromarray(ONE).save(tmp_path / "é 头.PNG")
    sources = [tmp_path / "é 头.PNG", str(tmp_path), ONE, Image.fromarray(ONE), Photo(ONE)]
    assert len({replace(next(analyze(source)), source="") for source in sources}) == 1


@pytest.mark.parametrize(("sides", "decodes"), [([1200], 1), ([1200, 150], 2)])
def test_a_large_jpeg_is_decoded_in_full_only_for_small_faces(
    tmp_path, monkeypatch, sides, decodes
):
    picture, exif = Image.new("RGB", (3001, 4003), "grey"), Image.Exif()
    for number, side in enumerate(sides):
        picture.paste(Image.fromarray(portrait()).resize((side, side)), (200 + 2000 * number, 900))
    exif[ExifTags.Base.Orientation] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    monkeypatch.setattr(Image, "open", Mock(wraps=Image.open))
    read, whole = (pd.DataFrame(analyze(source)) for source in (tmp_path / "phone.jpg", picture))
    assert Image.open.call_count == decodes and list(read.status) == ["ok"] * len(sides)
    misplaced = abs(read.filter(like="box_") - whole.filter(like="box_")).max(axis=1)
    assert (misplaced < 0.08 * whole.box_h).all()
    assert np.allclose(read.filter(like="p_"), whole.filter(like="p_"), atol=0.1)


def test_an_endless_stream_gives_each_row_before_taking_the_next_frame():
    ticks = count()
    readings = analyze(Photo(ONE, tick / 30) for tick in ticks)
    rows = [next(readings) for _ in range(3)]
    assert [(row.frame, row.time_s, row.track) for row in rows] == [
        (n, n / 30, 0) for n in range(3)
    ]
    assert next(ticks) == 3


@pytest.mark.parametrize("grey", [False, True])
def test_no_track_passes_on_when_people_cross(grey):
    lefts = range(0, 281, 10)
    frames = [scene((stranger(), 280 - left), (portrait(), left)) for left in lefts]
    frames = [frame[..., 1] for frame in frames] if grey else frames
    in_front = Counter()
    for row in analyze(frames, sequence=25):
        in_front[row.track, abs(row.box_x + row.box_w / 2 - lefts[row.frame] - 60) < 20] += 1
    assert in_front.pop((0, True)) == len(frames)
    assert in_front and all(track != 0 and not front for track, front in in_front)


def test_a_stranger_in_the_same_place_and_a_newcomer_are_noticed_at_once():
    frames = [ONE, ONE, scene((stranger(), 140)), NOBODY, ONE, ONE]
    frames.append(scene((portrait(), 140), (stranger(), 0)))
    tracks = [(row.frame, row.track) for row in analyze(frames, sequence=25)]
    assert tracks == [(0, 0), (1, 0), (2, 1), (3, None), (4, 0), (5, 0), (6, 0), (6, 1)]


def test_memory_does_not_grow_with_the_frames():
    readings = analyze((Photo(ONE, tick / 30) for tick in count()), smooth=1)
    used = []
    for _ in range(2):
        deque(islice(readings, 150), 0)
        used.append(psutil.Process().memory_info().rss)
    assert used[1] - used[0] < 150 * 15_000


def test_a_video_has_a_row_for_each_frame_that_is_read(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [ONE] * 3 + [NOBODY] * 2 + [ONE] * 2)
    rows = [(row.frame, row.time_s, row.status) for row in analyze(clip, every=2)]
    assert rows == [(0, 0, "ok"), (2, 0.2, "ok"), (4, 0.4, "no_face"), (6, 0.6, "ok")]


def test_a_cut_off_video_keeps_its_rows(tmp_path):
    clip = write_clip(tmp_path / "a.mkv", [scene((portrait(), 5 * n)) for n in range(40)])
    clip.write_bytes(clip.read_bytes()[: -clip.stat().st_size // 10])
    *kept, last = analyze(clip, smooth=0.5)
    assert kept and all(row.status == "ok" for row in kept)
    assert (last.status, last.frame) == ("error", len(kept)) and "ends early" in last.message


def test_each_folder_is_a_sequence_of_its_own(tmp_path):
    for name in "a/10.png", "a/2.png", "b/1.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(ONE).save(tmp_path / name)
    (tmp_path / "a/3.png").touch()
    rows = [
        (row.source[-5:], row.frame, row.time_s, row.track) for row in analyze(tmp_path, sequence=4)
    ]
    assert rows == [
        ("2.png", 0, 0, 0),
        ("3.png", 1, 0.25, None),
        ("0.png", 2, 0.5, 0),
        ("1.png", 0, 0, 0),
    ]


@pytest.mark.parametrize("baseline", [ONE, "0:1"], ids=["photo", "frames"])
def test_a_face_is_neutral_against_itself(baseline):
    assert {row.expression for row in analyze([ONE] * 2, sequence=5, baseline=baseline)} == {
        "neutral"
    }


@pytest.mark.parametrize("picture", [NOBODY, scene((portrait(), 10), (portrait(), 250))])
def test_a_baseline_must_show_one_face(picture):
    with pytest.raises(InputError, match="baseline"):
        analyze(ONE, baseline=picture)


@pytest.mark.parametrize(
    "wrong",
    [
        {"model": "fer"},
        {"model": object()},
        {"every": 0},
        {"smooth": -1},
        {"sequence": 0},
        {"depth_scale": np.nan},
        {"intrinsics": "1,2,3"},
        {"detector": "absent.onnx"},
        {"prior": {"bored": 1}},
        {"n_jobs": 0},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_argument_is_refused_before_any_row(wrong):
    with pytest.raises(UsageError):
        analyze(ONE, **wrong)


def test_input_that_is_wrong_for_the_model_or_no_input_at_all_gives_a_row():
    rows = list(analyze([askance.Scan(np.eye(3)), None, np.zeros(5)], model="photo"))
    assert [row.status for row in rows] == ["error"] * 3
    assert "reads photos and video" in rows[0].message


@pytest.mark.parametrize("colours", [None, "gray", "turbo"])
def test_depth_without_intrinsics_and_previews_are_told_what_is_needed(tmp_path, colours):
    dome = 1 - np.hypot(*np.mgrid[-1:1:120j, -1:1:160j]) / 2
    pixels = (
        colormaps[colours](dome, bytes=True) if colours else (900 + 300 * dome).astype(np.uint16)
    )
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (row,) = analyze(tmp_path)
    assert row.status == ("no_face" if colours else "error")
    assert "16-bit" in row.message and "--intrinsics" in row.message


def test_real_clips_have_one_track_for_each_person(test_data):
    table = pd.DataFrame(analyze(test_data / "video", every=3))
    assert (table.status == "ok").all()
    assert table.groupby("source").track.nunique().tolist() == [1, 3, 2, 1, 1, 1]


def test_a_real_depth_sequence_is_one_track_that_is_found_again(test_data):
    frames = [read_depth(path) for path in sorted((test_data / "truedepth").glob("*.png"))]
    frames[7] = DepthFrame(0 * frames[7].depth, frames[7].intrinsics)
    rows = list(analyze(frames, sequence=5))
    assert [row.track for row in rows] == [0] * 7 + [None] + [0] * 7
    assert all(np.diff([row.yaw_deg for row in rows if row.status == "ok"]) < 0)


@pytest.mark.parametrize("scale", [4000, 5000])
def test_a_wrong_depth_scale_is_named(test_data, scale):
    metres = read_depth(test_data / "biwi/frame_00100_depth.bin")
    frame = DepthFrame((metres.depth * scale).round().astype(np.uint16), metres.intrinsics)
    (wrong,), (right,), (plain,) = (
        analyze(frame),
        analyze(frame, depth_scale=scale),
        analyze(metres),
    )
    assert (
        wrong.status == "error" and "--depth-scale" in wrong.message and str(scale) in wrong.message
    )
    assert right.probabilities == pytest.approx(plain.probabilities, abs=0.01)
