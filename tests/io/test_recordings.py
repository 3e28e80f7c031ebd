"""Depth cameras' recordings. The RealSense fixtures were written by librealsense's own recorder."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import av
import cv2
import lzfse
import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from askance import InputError
from askance.io.depth import to_metres
from askance.io.files import read_recording
from askance.io.pairing import Image as Stamped
from askance.io.pairing import pair_by_time
from askance.io.sources import Selection

DEPTH, COLOUR = np.full((24, 32), 1500, "u2"), np.full((48, 64, 3), (200, 100, 0), "u1")


def frames_of(path, **selection):
    return [to_metres(frame) for _, frame in read_recording(path, Selection(**selection), None)]


@pytest.mark.parametrize("name", ["realsense_2.55.bag", "realsense_2.59.db3"])
def test_a_realsense_recording_has_its_unit_and_extrinsics(name):
    frames = frames_of(Path(__file__).parent / "fixtures" / name)
    assert [frame.depth[0, 0] for frame in frames] == pytest.approx([0.25, 0.25025, 0.2505])
    assert [frame.color[0, 0, 0] for frame in frames] == [0, 1, 2]
    assert frames[0].time_s == 0 and 0.03 < frames[1].time_s < 0.07
    assert (frames[0].intrinsics.fx, frames[0].color_camera.intrinsics.fx) == (50, 90)
    moved = frames[0].color_camera.from_depth @ [1, 0, 0, 1]
    assert moved == pytest.approx([np.cos(0.1) + 0.015, np.sin(0.1), 0, 1], abs=1e-5)


def write_bag(path, version, with_info=True):
    store = get_typestore(Stores.ROS1_NOETIC if version == 1 else Stores.ROS2_HUMBLE)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    serialise = store.serialize_ros1 if version == 1 else store.serialize_cdr
    connections = {}

    def add(topic, seconds, kind, **fields):
        stamp = store.types["builtin_interfaces/msg/Time"](sec=100, nanosec=round(1e9 * seconds))
        header = types["Header"](
            **{"seq": 0} if version == 1 else {}, stamp=stamp, frame_id="camera"
        )
        message = types[kind](header=header, **fields)
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
        writer.write(
            connections[topic],
            round(1e9 * (101 + seconds)),
            serialise(message, message.__msgtype__),
        )

    with rosbag1.Writer(path) if version == 1 else rosbag2.Writer(path, version=9) as writer:
        matrices = {
            "d": np.zeros(5),
            "k": np.array([50.0, 0, 16, 0, 50, 12, 0, 0, 1]),
            "r": np.zeros(9),
            "p": np.zeros(12),
        }
        matrices = {name.upper() if version == 1 else name: m for name, m in matrices.items()}
        rest = {"binning_x": 0, "binning_y": 0, "roi": types["RegionOfInterest"](0, 0, 0, 0, False)}
        if with_info:
            add(
                "/cam/depth/camera_info",
                0,
                "CameraInfo",
                height=24,
                width=32,
                distortion_model="plumb_bob",
                **matrices,
                **rest,
            )
        for n in range(4):
            depth = DEPTH + n if version == 1 else np.float32(DEPTH + n) / 1000
            for topic, late, pixels, encoding in (
                ("/cam/depth/image_raw", 0, depth, "16UC1" if version == 1 else "32FC1"),
                ("/cam/color/image_raw", 0.01, COLOUR[..., ::-1].copy(), "bgr8"),
                ("/cam/infra1/image_raw", 0, DEPTH, "mono16"),
            ):
                layout = {
                    "height": len(pixels),
                    "width": pixels.shape[1],
                    "step": pixels.strides[0],
                }
                add(
                    topic,
                    n / 10 + late,
                    "Image",
                    **layout,
                    encoding=encoding,
                    is_bigendian=0,
                    data=pixels.view("u1").ravel(),
                )
    return path


@pytest.mark.parametrize(("version", "name"), [(1, "a.bag"), (2, "folder")])
def test_a_ros_bag_gives_depth_with_its_colour_at_their_times(tmp_path, version, name):
    frames = frames_of(write_bag(tmp_path / name, version), start=0.1, end=0.3)
    assert [(f.time_s, f.depth[0, 0]) for f in frames] == [
        pytest.approx(pair) for pair in ((0.1, 1.501), (0.2, 1.502))
    ]
    assert np.array_equal(frames[0].color, COLOUR) and frames[0].intrinsics.cx == 16


def test_a_bag_with_no_camera_info_or_cut_off_is_refused(tmp_path):
    path = write_bag(tmp_path / "a.bag", 1, with_info=False)
    with pytest.raises(InputError, match="camera_info"):
        frames_of(path)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="cut off"):
        frames_of(path)


def test_an_azure_kinects_depth_is_undistorted_by_its_attached_calibration(tmp_path):
    lens = [0.5, 0.51, 0.49, 0.49, 0.4, -0.02, 0.001, 0.74, 0.04, 0, 0, 0, 0.001, -0.002]
    place = {"Rotation": np.eye(3).ravel().tolist(), "Translation": [-0.032, 0, 0]}
    cameras = [
        {
            "Location": f"CALIBRATION_CameraLocation{name}",
            "Intrinsics": {"ModelParameters": lens},
            "Rt": place,
            "SensorWidth": width,
            "SensorHeight": height,
        }
        for name, width, height in (("D0", 1024, 1024), ("PV0", 4096, 3072))
    ]
    matrix = np.array(
        [[0.49 * 512, 0, 0.5 * 512 - 96.5], [0, 0.49 * 512, 0.51 * 512 - 90.5], [0, 0, 1]]
    )
    distortion = np.array(lens)[[4, 5, 13, 12, 6, 7, 8, 9]]
    column, row = np.rint(
        cv2.projectPoints(np.array([0.5, -0.4, 1]), *np.zeros((2, 3)), matrix, distortion)[
            0
        ].ravel()
    ).astype(int)
    depth = np.full((288, 320), 3000, "u2")
    depth[row - 2 : row + 3, column - 2 : column + 3] = 1000
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        tracks = [
            ("COLOR", "mjpeg", "yuvj422p", np.zeros((720, 1280, 3), "u1")),
            ("IR", "ffv1", "gray16le", 0 * depth),
            ("DEPTH", "ffv1", "gray16le", depth),
        ]
        streams = []
        for title, codec, form, pixels in tracks:
            streams.append(
                container.add_stream(
                    codec, 30, width=pixels.shape[1], height=len(pixels), pix_fmt=form
                )
            )
            streams[-1].metadata["title"] = title
        attached = json.dumps({"CalibrationInformation": {"Cameras": cameras}}).encode()
        container.add_attachment("calibration.json", "application/octet-stream", attached)
        for n in range(2):
            for stream, (_, _, form, pixels) in zip(streams, tracks, strict=True):
                frame = av.VideoFrame.from_ndarray(pixels, form if pixels.ndim == 2 else "rgb24")
                frame.pts = n
                container.mux(stream.encode(frame))
        container.mux([packet for stream in streams for packet in stream.encode()])
    first, second = frames_of(tmp_path / "a.mkv")
    rows, columns = np.nonzero(abs(first.depth - 1) < 0.001)
    assert first.intrinsics.unproject(np.ones(1), columns.mean(), rows.mean())[0] == pytest.approx(
        [0.5, 0.4, -1], abs=0.005
    )
    assert first.color.size == (1280, 720) and second.time_s == pytest.approx(1 / 30, abs=0.001)
    assert first.color_camera.intrinsics.cy == pytest.approx(0.51 * 960 - 120.5)


def test_record3ds_own_file(tmp_path):
    Image.fromarray(COLOUR).save(jpeg := BytesIO(), "JPEG")
    with ZipFile(tmp_path / "a.r3d", "w") as archive:
        archive.writestr(
            "metadata",
            json.dumps({"w": 64, "h": 48, "fps": 60, "K": [100, 0, 0, 0, 100, 0, 32, 24, 1]}),
        )
        for n in (10, 0, 2):
            archive.writestr(
                f"rgbd/{n}.depth", lzfse.compress(np.full((24, 32), n + 0.5, "f4").tobytes())
            )
            archive.writestr(f"rgbd/{n}.jpg", jpeg.getvalue())
    frames = frames_of(tmp_path / "a.r3d")
    assert [(frame.time_s, frame.depth[0, 0]) for frame in frames] == [
        (0, 0.5),
        (2 / 60, 2.5),
        (10 / 60, 10.5),
    ]
    assert frames[0].intrinsics.fx == 50 and frames[0].color.shape == COLOUR.shape


@pytest.mark.parametrize("offset_s", [0, 0.005, 0.0166, -0.0166])
def test_streams_at_one_rate_are_paired_whatever_their_offset(offset_s):
    jitter = np.random.default_rng(0).normal(0, 0.0004, (50, 2))
    images = [
        Stamped(n / 30 + k * offset_s + jitter[n, k], bool(k), n) for n in range(50) for k in (0, 1)
    ]
    assert sum(all(pair) for pair in pair_by_time(sorted(images))) >= 49


def test_a_slower_stream_joins_the_frames_of_its_own_time():
    images = [Stamped(n / 30, False, n) for n in range(9)] + [
        Stamped(n / 30 + 0.002, True, n) for n in (0, 3, 6)
    ]
    pairs = [
        (colour.content, depth and depth.content) for colour, depth in pair_by_time(sorted(images))
    ]
    assert pairs == [(n, None if n % 3 else n) for n in range(9)]
