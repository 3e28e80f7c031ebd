import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from matplotlib import cbook
from PIL import Image
from scipy.special import softmax
from sklearn.model_selection import cross_val_score

import askance
from askance.analysis.crops import load_crops
from askance.datasets.dataset import Dataset
from askance.datasets.load import load_dataset
from askance.errors import InputError
from askance.labels import EXPRESSIONS
from askance.models.crops import as_crops
from askance.models.network import Network
from askance.models.registry import SHIPPED
from askance.runtime import InferenceSession


@pytest.fixture(scope="module")
def shipped():
    return askance.load_model("photo")


@pytest.fixture(scope="module")
def faces():
    """One face framed in many ways, in three classes that the shipped model knows nothing of."""
    rng = np.random.default_rng(0)
    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
        boxes = np.array([156, 105, 376, 325]) + rng.integers(-12, 13, (36, 4))
        crops = np.array([image.convert("L").resize((48, 48), box=tuple(box)) for box in boxes])
    labels = np.tile(["bare", "masked", "shades"], 12)
    crops[labels == "masked", 28:, 10:38] = 220
    crops[labels == "shades", 14:24, 8:40] = 10
    return crops, labels


@pytest.fixture(scope="module")
def adapted(faces):
    return Network().fit(faces[0][:24], faces[1][:24])


def test_the_shipped_model_is_small_and_names_the_seven_expressions(shipped):
    assert SHIPPED["photo"].stat().st_size <= 12_000_000
    assert shipped.classes_.tolist() == sorted(EXPRESSIONS)


def test_a_mirror_image_keeps_its_expression_and_negates_yaw_and_roll(shipped, faces):
    straight, mirrored = (shipped.predict_with_pose(x) for x in (faces[0], faces[0][..., ::-1]))
    assert np.allclose(straight.probabilities, mirrored.probabilities, atol=1e-5)
    assert np.allclose(straight.angles_deg, mirrored.angles_deg * (-1, 1, -1), atol=1e-2)


def test_batches_do_not_change_the_numbers(shipped, faces):
    alone = np.vstack([shipped.predict_proba([crop]) for crop in faces[0]])
    assert np.array_equal(shipped.predict_proba(faces[0][::-1])[::-1], alone)
    many = shipped.predict_with_pose([*faces[0]] * 5)
    assert np.array_equal(many.probabilities, np.tile(alone, (5, 1)))
    assert shipped.predict_proba([]).shape == (0, 7)


def test_crops_may_be_floats_or_colour(shipped, faces):
    crop = faces[0][0]
    first, *rest = shipped.predict_proba([crop, crop / 255, np.dstack([crop] * 3)])
    assert np.allclose(rest, first, atol=1e-5)


def test_a_new_last_layer_learns_new_classes_and_keeps_the_pose(shipped, adapted, faces):
    crops, labels = faces[0][24:], faces[1][24:]
    assert np.array_equal(adapted.predict(crops), labels)
    poses = [model.predict_with_pose(crops).angles_deg for model in (shipped, adapted)]
    assert np.allclose(*poses)


def test_the_order_of_the_faces_changes_nothing(adapted, faces):
    assert Network().fit(faces[0][:24][::-1], faces[1][:24][::-1]).graph_ == adapted.graph_


@pytest.mark.parametrize("groups", [["a"] * 5, [["a"]] * 6, "abcdef"])
def test_groups_must_name_one_subject_for_each_face(faces, groups):
    with pytest.raises(InputError, match="subject of 6 faces"):
        Network().fit(faces[0][:6], faces[1][:6], groups)


def test_no_faces_are_refused():
    with pytest.raises(InputError, match="two classes"):
        Network().fit([], [])


def test_two_classes_work_in_cross_validation(faces):
    crops, labels = faces[0][:16], faces[1][:16]
    assert cross_val_score(Network(), crops, labels == "masked", cv=2).min() > 0.8


def test_a_common_class_is_not_favoured(faces):
    same = faces[0][[0] * 12]
    model = Network().fit(same, ["common"] * 9 + ["rare"] * 3)
    assert np.allclose(model.predict_proba(same), 0.5, atol=0.01)


def test_saving_and_pickling_change_nothing(adapted, faces, tmp_path):
    adapted.save(tmp_path / "mine.onnx")
    crops = as_crops(faces[0][:4], adapted.crop_size)
    expected = adapted.predict_proba(crops)
    for copy in (askance.load_model(tmp_path / "mine.onnx"), pickle.loads(pickle.dumps(adapted))):
        assert copy.classes_.tolist() == ["bare", "masked", "shades"]
        assert np.array_equal(copy.predict_proba(crops), expected)
    (logits,) = InferenceSession(tmp_path / "mine.onnx").run(["logits"], {"crops": crops})
    assert np.allclose(softmax(logits, axis=1), expected, atol=1e-5)


def test_the_shipped_graph_takes_crops_of_any_size(shipped, faces):
    session = InferenceSession(SHIPPED["photo"])
    logits, pose = session.run(["logits", "pose"], {"crops": faces[0]})
    enlarged = shipped.predict_with_pose(faces[0])
    assert faces[0].shape[1] < shipped.crop_size
    assert np.abs(softmax(logits, axis=1) - enlarged.probabilities).mean() < 0.02
    assert np.median(abs(pose[:, :2] - enlarged.angles_deg[:, :2])) < 1


def test_a_version_1_file_gives_its_recorded_outputs():
    crop = np.zeros((48, 48), np.uint8)
    crop[0] = 100
    model = askance.load_model(Path(__file__).parent / "version_1/network.onnx")
    output = model.predict_with_pose([crop])
    assert np.allclose(output.probabilities, [0.75, 0.25])
    assert np.allclose(output.angles_deg, [30, -10, 45])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file[: len(file) // 2], "cut off"),
        (lambda file: file[:99_999] + bytes([file[99_999] ^ 1]) + file[100_000:], "altered"),
        (lambda file: file.replace(b'"anger"', b'"angry"'), "altered"),
        (lambda file: file.replace(b"_format\x12\x012", b"_format\x12\x019"), "upgrade"),
        (lambda file: file.replace(b"askance_format", b"another_format"), "not an askance"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(tmp_path, damage, cause):
    (tmp_path / "bad.onnx").write_bytes(damage(SHIPPED["photo"].read_bytes()))
    with pytest.raises(InputError, match=cause):
        askance.load_model(tmp_path / "bad.onnx")


def test_a_file_with_external_data_is_refused_for_that(tmp_path):
    onnx.save(onnx.load(SHIPPED["photo"]), tmp_path / "split.onnx", save_as_external_data=True)
    with pytest.raises(InputError, match="weights in a separate file"):
        askance.load_model(tmp_path / "split.onnx")


def test_training_on_frontal_faces_keeps_the_shipped_answers_in_profile(shipped, test_data):
    samples = [s for s in load_dataset(test_data / "london").samples if int(s.subject) % 5 == 2]
    frontal = Dataset("frontal", tuple(s for s in samples if not s.pose.yaw_deg)[::2])
    turned = Dataset("turned", tuple(s for s in samples if abs(s.pose.yaw_deg) == 90)[::2])
    model = Network().fit(load_crops(frontal, 96)[0], frontal.labels, frontal.subjects)
    crops = load_crops(turned, 96)[0]
    both = np.isin(shipped.classes_, model.classes_)
    before = shipped.classes_[both][shipped.predict_proba(crops)[:, both].argmax(axis=1)]
    assert np.mean(model.predict(crops) == before) >= 0.94
