"""Finding and reading faces in photos, through `analyze`."""

import csv

import numpy as np
import onnx
import pytest
from matplotlib import cbook
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from askance import analyze
from askance.detection import yunet
from askance.detection.crop import crop_face
from askance.detection.detector import FaceDetector
from askance.errors import InputError
from askance.io.photos import read_photo, to_rgb
from askance.models.registry import WEIGHTS


@pytest.fixture(scope="module")
def portrait():
    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
        return image.convert("RGB")


@pytest.fixture(scope="module")
def upright(portrait):
    return only_face(portrait)


@pytest.fixture(scope="module")
def london(test_data):
    """Two of the test people, at five views, neutral and smiling."""
    with (test_data / "london/manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["subject"]) in (2, 7)]
    return [(read_photo(test_data / "london" / row["path"]).pixels, row) for row in rows]


def only_face(image, **options):
    (face,) = analyze(image, **options)
    assert face.status == "ok", face.message
    return face


def box(face):
    return np.array([face.box_x, face.box_y, face.box_w, face.box_h])


def centre(face):
    return box(face)[:2] + box(face)[2:] / 2


def distance(face, other):
    """The share of probability that would have to move."""
    return sum(abs(p - other.probabilities[name]) for name, p in face.probabilities.items()) / 2


def test_a_portrait_has_one_frontal_reliable_face(upright):
    assert np.allclose(centre(upright), (266, 230), atol=20)
    assert max(abs(upright.yaw_deg), abs(upright.roll_deg)) < 15
    assert upright.reliable and upright.message is None


@pytest.mark.parametrize("angle", [35, 90, 135, 180, -90, -55])
def test_a_rolled_head_is_found_and_read_upright(portrait, upright, angle):
    face = only_face(portrait.rotate(angle, Image.Resampling.BICUBIC, expand=True))
    assert abs((face.roll_deg - upright.roll_deg - angle + 180) % 360 - 180) < 8
    assert face.expression == upright.expression


@pytest.mark.parametrize("scale", [0.3, 6])
def test_the_size_of_the_photo_does_not_matter(portrait, upright, scale):
    face = only_face(ImageOps.scale(portrait, scale))
    assert np.allclose(box(face) / scale, box(upright), atol=25)
    assert face.expression == upright.expression


def test_a_face_that_fills_the_photo_is_found(portrait):
    assert only_face(portrait.crop((160, 110, 370, 330)).resize((840, 880))).box_h > 700


@pytest.mark.parametrize(("size", "large"), [((1280, 720), 1.1), ((2400, 1800), 3)])
def test_small_faces_are_found_beside_a_large_one_from_left_to_right(portrait, size, large):
    group = Image.new("RGB", size, "grey")
    placed = [(0, 0.3), (200, large), (size[0] - 300, 0.2), (size[0] - 160, 0.24)]
    for left, scale in placed:
        group.paste(ImageOps.scale(portrait, scale), (left, 30))
    middles = [left + 266 * scale for left, scale in placed]
    assert [centre(face)[0] for face in analyze(group)] == pytest.approx(middles, abs=15 * large)


def test_small_faces_that_join_a_video_late_are_found_within_a_second(portrait):
    def frame(count):
        wall = Image.new("RGB", (640, 360), "grey")
        for n in range(count):
            wall.paste(ImageOps.scale(portrait, 0.17), (n % 6 * 104, n // 6 * 115))
        return wall

    rows = list(analyze([frame(2)] * 2 + [frame(18)] * 6, sequence=5))
    assert sum(row.frame == 7 for row in rows) == 18


def test_a_face_is_followed_until_it_goes(portrait):
    detector, moved = FaceDetector(), to_rgb(portrait.rotate(0, translate=(30, -20)))
    (face,) = detector.detect(to_rgb(portrait))
    shift = np.subtract(detector.follow(moved, face).box, face.box)[:2]
    assert np.allclose(shift, (30, -20), atol=8)
    assert detector.follow(np.full_like(moved, 90), face) is None
    assert detector.detect(to_rgb(portrait), [face]) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (300, 400)])
def test_noise_of_any_shape_holds_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert [row.status for row in analyze(noise)] == ["no_face"]


def test_the_detectors_own_crop_gives_the_same_reading(portrait, upright):
    rgb = to_rgb(portrait)
    face = only_face(crop_face(rgb, FaceDetector().detect(rgb)[0], 96), cropped=True)
    assert (face.probabilities, face.yaw_deg) == (upright.probabilities, upright.yaw_deg)


def masked(image):
    outline = [(178, 250), (266, 228), (354, 250), (340, 310), (266, 350), (192, 310)]
    ImageDraw.Draw(image := image.copy()).polygon(outline, "lightblue")
    return image


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: image.filter(ImageFilter.GaussianBlur(8)), "blurred"),
        (lambda image: ImageOps.scale(image, 0.12), "40 pixels"),
        (masked, "covered"),
        (lambda image: image.resize((image.width // 2, image.height)), "squeezed"),
    ],
    ids=["blurred", "tiny", "masked", "squeezed"],
)
def test_a_face_that_cannot_be_read_is_not_reliable_and_says_why(portrait, spoil, cause):
    face = only_face(spoil(portrait))
    assert not face.reliable and cause in face.message


@pytest.mark.parametrize("corner", [(0, 0), (20, 400), (200, 400), (390, 100)])
def test_a_crop_of_no_face_is_not_reliable(portrait, corner):
    assert not only_face(
        portrait.crop((*corner, corner[0] + 120, corner[1] + 120)), cropped=True
    ).reliable


def test_london_is_read_at_every_view_and_in_a_mirror(london):
    right = []
    for rgb, row in london:
        face, mirrored = only_face(rgb), only_face(rgb[:, ::-1])
        assert abs(face.yaw_deg - float(row["yaw_deg"])) < 25
        assert (
            abs(face.yaw_deg + mirrored.yaw_deg) < 2 and abs(face.roll_deg + mirrored.roll_deg) < 2
        )
        assert face.expression == mirrored.expression
        right.append(face.expression == row["expression"])
    assert np.mean(right) >= 0.7


def test_a_smile_raises_the_lip_corners_at_every_view(london):
    units = {(row["path"], row["expression"]): only_face(rgb).au12 for rgb, row in london}
    for (name, expression), resting in units.items():
        if expression == "neutral":
            assert resting < units[name.replace("neutral", "happiness"), "happiness"]


def test_dark_profiles_are_found(london):
    rng = np.random.default_rng(0)
    for rgb, row in london:
        if abs(float(row["yaw_deg"])) == 90:
            dark = np.uint8((0.08 * rgb + rng.normal(0, 2, (*rgb.shape[:2], 1))).clip(0))
            assert np.allclose(centre(only_face(dark)), centre(only_face(rgb)), atol=40)


def test_a_lowered_resting_face_is_neutral(test_data):
    with (test_data / "pointing04/manifest.csv").open() as file:
        rows = [
            r
            for r in csv.DictReader(file)
            if r["subject"] in ("7", "15") and r["pitch_deg"] == "-30"
        ]
    readings = analyze([test_data / "pointing04" / row["path"] for row in rows[::2]])
    assert np.mean([reading.expression == "neutral" for reading in readings]) >= 0.88


@pytest.mark.parametrize("view", ["front", "left_3quarter", "right_profile"])
def test_a_cut_to_another_person_in_the_same_studio_starts_a_track(test_data, view):
    paths = sorted((test_data / "london").glob(f"*_neutral_{view}.jpg"))[:12]
    frames = [Image.open(path).resize((220, 220)) for path in paths for _ in range(2)]
    assert [row.track for row in analyze(frames, sequence=25)] == [n // 2 for n in range(24)]


def test_a_head_on_its_side_keeps_one_track_as_it_turns(test_data):
    assert {row.track for row in analyze(test_data / "truedepth-rgbd/color", sequence=14)} - {
        None
    } == {0}


def test_yunet_itself_gives_like_readings(london, test_data):
    original = test_data / "yunet/yunet_n_dynamic.onnx"
    assert (
        np.mean([distance(only_face(rgb), only_face(rgb, detector=original)) for rgb, _ in london])
        < 0.06
    )


def test_a_detector_file_may_declare_one_size_and_keep_its_weights_apart(
    tmp_path, portrait, upright
):
    model = onnx.load(WEIGHTS / "detector.onnx")
    for dimension, size in zip(
        model.graph.input[0].type.tensor_type.shape.dim, (1, 3, 640, 640), strict=True
    ):
        dimension.dim_value = size
    onnx.save(model, tmp_path / "fixed.onnx", save_as_external_data=True)
    assert only_face(portrait, detector=tmp_path / "fixed.onnx") == upright


def test_the_environment_can_name_the_detector(monkeypatch, tmp_path):
    monkeypatch.setenv("ASKANCE_DETECTOR", str(tmp_path / "missing.onnx"))
    with pytest.raises(InputError, match=r"missing\.onnx"):
        yunet.load_yunet()


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"not a network", "not a YuNet")])
def test_a_file_that_is_no_detector_is_refused(tmp_path, content, cause):
    (tmp_path / "wrong.onnx").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        yunet.load_yunet(tmp_path / "wrong.onnx")
