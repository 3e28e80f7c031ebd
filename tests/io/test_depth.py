import json
import struct
from dataclasses import astuple

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from askance import DepthFrame, InputError, Intrinsics, Photo
from askance.io.depth import read_depth, to_metres
from askance.io.files import find_files, read_file, read_recording
from askance.io.intrinsics import to_intrinsics
from askance.io.sources import Selection

CAMERA = (50.5, 51.5, 16, 12)
MILLIMETRES = np.arange(500, 500 + 24 * 32, dtype=np.uint16).reshape(24, 32)
MILLIMETRES[0, :5] = 0
METRES = MILLIMETRES / 1000
OPEN3D = {"width": 32, "height": 24, "intrinsic_matrix": [50.5, 0, 0, 0, 51.5, 0, 16, 12, 1]}
CAL = "50.5 0 16\n0 51.5 12\n0 0 1\n\n0 0 0 0\n\n1 0 0\n0 1 0\n0 0 1\n\n0 0 0\n\n32 24"
BIWI = struct.pack("<4i", 32, 24, 5, 24 * 32 - 5) + MILLIMETRES.ravel()[5:].astype("<i2").tobytes()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", MILLIMETRES),
        ("a.TIF", MILLIMETRES),
        ("a.tiff", METRES.astype("f4")),
        ("a.npy", MILLIMETRES.astype(">u2")),
        ("a.npy", METRES[..., None]),
        ("a.npy", MILLIMETRES.astype("f4")),
        ("a.bin", None),
    ],
)
def test_every_format_gives_metres(tmp_path, name, values):
    path = tmp_path / name
    if values is None:
        path.write_bytes(BIWI)
    elif name.endswith("npy"):
        np.save(path, values)
    else:
        Image.fromarray(values).save(path)
    np.testing.assert_allclose(read_file(path, CAMERA).depth, METRES, rtol=1e-6)


def test_a_scale_and_the_marks_for_missing():
    values = MILLIMETRES * np.float32(5)
    values[0, :5] = 0, 65535, np.nan, np.inf, -1
    np.testing.assert_allclose(to_metres(DepthFrame(values, CAMERA), 5000).depth, METRES, rtol=1e-6)


def test_a_scale_that_no_sensor_has_is_refused():
    with pytest.raises(InputError, match="--depth-scale"):
        to_metres(DepthFrame(METRES, CAMERA), 1000)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("intrinsics.json", json.dumps(OPEN3D)),
        ("intrinsics.json", "\N{BYTE ORDER MARK}" + json.dumps({"intrinsic": OPEN3D}, indent=2)),
        ("depth.cal", CAL),
        ("depth.cal", CAL.replace(".", ",").replace(" ", "\t").replace("\n", "\r\n")),
    ],
)
def test_a_deep_image_is_depth_when_intrinsics_lie_beside_it(tmp_path, name, text):
    Image.fromarray(MILLIMETRES).save(tmp_path / "a.png")
    Image.new("RGB", (32, 24)).save(tmp_path / "colour.png")
    assert isinstance(read_file(tmp_path / "a.png"), Photo)
    (tmp_path / name).write_text(text, "utf-8")
    assert read_file(tmp_path / "a.png").intrinsics == Intrinsics(*CAMERA, 32, 24)
    assert isinstance(read_file(tmp_path / "colour.png"), Photo)


@pytest.mark.parametrize(
    "camera",
    ["50.5,51.5,16,12", "[50.5, 51.5, 16, 12]", CAMERA, [[50.5, 0, 16], [0, 51.5, 12], [0, 0, 1]]],
)
def test_intrinsics_as_numbers(camera):
    assert to_intrinsics(camera) == Intrinsics(*CAMERA)


@pytest.mark.parametrize(
    "camera", ["1,2,3", "a,b,c,d", "50,5,51,5,16,12", (0, 1, 2, 3), np.ones(9), None]
)
def test_wrong_intrinsics_are_refused(camera):
    with pytest.raises(InputError, match=r"intrinsics|numbers|matrix"):
        to_intrinsics(camera)


@pytest.mark.parametrize("camera", [(101, 103, 32, 24), Intrinsics(*CAMERA, 64, 48)])
def test_intrinsics_of_another_resolution_are_refused(camera):
    with pytest.raises(InputError, match=r"64 × 48.*32 × 24"):
        to_metres(DepthFrame(MILLIMETRES, camera))


def test_depth_needs_intrinsics_and_more_than_8_bits(tmp_path):
    np.save(tmp_path / "a.npy", MILLIMETRES)
    with pytest.raises(InputError, match="no intrinsics"):
        read_depth(tmp_path / "a.npy")
    with pytest.raises(InputError, match="16-bit"):
        to_metres(DepthFrame(MILLIMETRES.astype(np.uint8), CAMERA))


def test_a_header_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.bin").write_bytes(struct.pack("<4i", 40_000, 40_000, 40_000**2, 0))
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (40_000, 40_000)}
        np.lib.format.write_array_header_1_0(file, header)
    for name in ("a.bin", "a.npy"):
        with pytest.raises(InputError, match="limit"):
            read_depth(tmp_path / name, CAMERA)


@given(at=st.integers(0, 24), put=st.binary(max_size=8), end=st.integers(1, len(BIWI)) | st.none())
def test_damaged_biwi_gives_a_frame_or_an_error(tmp_path_factory, at, put, end):
    path = tmp_path_factory.getbasetemp() / "damaged.bin"
    path.write_bytes((BIWI[:at] + put + BIWI[at + len(put) :])[:end])
    try:
        assert np.isfinite(read_depth(path, CAMERA).depth).all()
    except InputError as error:
        assert str(error)


def test_folders_are_walked_in_natural_order_without_strays(tmp_path):
    wanted, strays = (
        ["f2.JPG", "f10.jpg", "sub é/0_depth.bin"],
        ["._f2.JPG", "Thumbs.db", "sub é/0_pose.bin"],
    )
    for name in [*wanted, *strays, ".git/x.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub é/loop").symlink_to(tmp_path)
    assert find_files(tmp_path) == ([tmp_path / n for n in wanted], [tmp_path / n for n in strays])


@pytest.mark.parametrize("camera", [CAMERA, Intrinsics(*CAMERA, 32, 24)])
@pytest.mark.parametrize("name", ["a.raw", "a.bin", "float.raw", "a.npz", "a.pgm", "a.exr"])
def test_exports_without_a_header_or_of_other_kinds(tmp_path, name, camera):
    path, metres = tmp_path / name, METRES.astype("f4")
    if name.endswith("npz"):
        np.savez(path, colour=np.zeros(3), depth=MILLIMETRES)
    elif name.endswith("pgm"):
        path.write_bytes(b"P5 32 24 2047\n" + MILLIMETRES.astype(">u2").tobytes())
    elif name.endswith("exr"):
        OpenEXR.File({}, {"Z": metres}).write(str(path))
    else:
        (metres if "float" in name else MILLIMETRES).tofile(path)
    np.testing.assert_allclose(read_file(path, camera).depth, METRES, rtol=1e-6)


@pytest.mark.parametrize("order", "CF")
def test_a_stacked_array_gives_each_frame(tmp_path, order):
    np.save(tmp_path / "a.npy", np.array([MILLIMETRES, 2 * MILLIMETRES], order=order))
    frames = [
        to_metres(frame).depth
        for _, frame in read_recording(tmp_path / "a.npy", Selection(), CAMERA)
    ]
    np.testing.assert_allclose(frames, [METRES, 2 * METRES], rtol=1e-6)


MATRIX = "[50.5, 0, 16, 0, 51.5, 12, 0, 0, 1]"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.yaml",
            f"image_width: 32\nimage_height: 24\ncamera_matrix:\n  rows: 3\n  data: {MATRIX}",
        ),
        ("a.yml", f"%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n  dt: d\n  data: {MATRIX}"),
        ("echo.yaml", f"height: 24\nwidth: 32\nD: []\nK: {MATRIX}\n---\n"),
        ("a.json", '{"width": 32, "height": 24, "fx": 50.5, "fy": 51.5, "ppx": 16, "ppy": 12}'),
        ("metadata", '{"w": 32, "h": 24, "K": [50.5, 0, 0, 0, 51.5, 0, 16, 12, 1]}'),
        (
            "a.csv",
            "Type,Depth\nResolution x,32\nResolution y,24\n\nFx,50.5\nFy,51.5\nPPx,16\nPPy,12",
        ),
        ("a.txt", "50.5 0 16 0\n0 51.5 12 0\n0 0 1 0\n0 0 0 1\n"),
    ],
)
def test_each_makers_file_of_intrinsics(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert astuple(to_intrinsics(tmp_path / name))[:4] == CAMERA
