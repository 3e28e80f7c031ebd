import logging
import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold

from askance import SparsePyramid, analyze, load_model
from askance.datasets.load import load_dataset
from askance.errors import InputError, UsageError
from askance.models.feature_store import FeatureStore
from askance.models.files import write_arrays

SMALL = {"n_atoms": 24, "crop_size": 28, "n_descriptors": 600}


def stripes(count, seed):
    """Noisy gratings whose class is their direction."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:28, :28]
    waves = {"upright": np.sin(x), "level": np.sin(y), "crossed": np.sin(x) * np.sin(y)}
    labels = np.resize(list(waves), count)
    images = [128 + 30 * waves[label] + rng.normal(0, 15, x.shape) for label in labels]
    return np.clip(images, 0, 255).astype(np.uint8), labels


X, Y = stripes(81, 0)
UNSEEN, UNSEEN_Y = stripes(30, 1)


@pytest.fixture(scope="module")
def model():
    return SparsePyramid(**SMALL, n_jobs=1).fit(X, Y)


def test_reads_unseen_images(model):
    probabilities = model.predict_proba(UNSEEN)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.max(axis=1).min() > 0.8
    assert model.score(UNSEEN, UNSEEN_Y) == 1
    assert model.predict_proba([]).shape == (0, 3)


def test_jobs_and_row_order_change_nothing(model):
    order = np.random.default_rng(0).permutation(len(X))
    again = clone(model).set_params(n_jobs=2).fit(X[order], Y[order])
    np.testing.assert_array_equal(again.weights_, model.weights_)
    alone = np.vstack([model.predict_proba([image]) for image in X])
    np.testing.assert_allclose(again.predict_proba(X), alone, atol=1e-5)


def test_crops_may_be_floats_or_of_mixed_sizes(model):
    np.testing.assert_array_equal(model.predict_proba(UNSEEN / 255), model.predict_proba(UNSEEN))
    resized = [Image.fromarray(image).resize((40 + i,) * 2) for i, image in enumerate(UNSEEN)]
    assert model.score(resized, UNSEEN_Y) == 1


def test_mirror_gives_a_mirror_image_the_same_probabilities():
    model = SparsePyramid(**SMALL, mirror=True, zoom=2, step=8).fit(X, Y)
    assert model.score(UNSEEN, UNSEEN_Y) == 1
    mirrored = model.predict_proba(UNSEEN[:, :, ::-1])
    np.testing.assert_allclose(mirrored, model.predict_proba(UNSEEN), atol=1e-5)


def test_shuffled_labels_give_doubtful_probabilities():
    model = SparsePyramid(**SMALL).fit(X, np.random.default_rng(0).permutation(Y))
    assert model.predict_proba(UNSEEN).max(axis=1).mean() < 0.45


def test_works_in_a_grid_search_with_groups_and_two_numbered_classes():
    search = GridSearchCV(SparsePyramid(**SMALL), {"C": [1, 5]}, cv=GroupKFold(2))
    search.fit(X, np.where(Y == "level", 7, 3), groups=np.arange(len(X)) // 9)
    assert search.best_score_ == 1
    assert search.classes_.tolist() == [3, 7]


def test_one_face_a_class_is_enough():
    assert SparsePyramid(**SMALL).fit(X[:3], Y[:3]).score(UNSEEN, UNSEEN_Y) == 1


def test_an_interrupted_run_resumes_to_the_same_model(model, tmp_path, monkeypatch, caplog):
    append = FeatureStore.append

    def append_then_stop(store, rows):
        append(store, rows)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FeatureStore, "append", append_then_stop)
        clone(model).fit(X, Y, work_dir=tmp_path / "work")
    with caplog.at_level(logging.INFO, "askance"):
        clone(model).fit(UNSEEN, UNSEEN_Y, work_dir=tmp_path / "work")
        assert "Resuming" not in caplog.text
        resumed = clone(model).fit(X, Y, work_dir=tmp_path / "work")
        assert "Resuming: 32 faces" in caplog.text
    np.testing.assert_array_equal(resumed.weights_, model.weights_)
    assert not list(tmp_path.iterdir())


def test_saving_and_pickling_change_nothing(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    for loaded in (load_model(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(loaded.predict_proba(UNSEEN), model.predict_proba(UNSEEN))


def test_a_file_with_short_weights_is_refused(model, tmp_path):
    arrays = {"dictionary": model.dictionary_, "weights": model.weights_[:-5]}
    write_arrays(tmp_path / "short.safetensors", model.header(), arrays)
    with pytest.raises(InputError, match="'weights'"):
        load_model(tmp_path / "short.safetensors")


@pytest.mark.parametrize(
    "setting", [{"n_atoms": 0}, {"C": "5"}, {"crop_size": 8}, {"mirror": "no"}]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        SparsePyramid(**setting).fit(X, Y)


def test_wrong_input_is_named(model):
    with pytest.raises(InputError, match="height, width"):
        model.predict(X[0])
    with pytest.raises(InputError, match="groups"):
        clone(model).fit(X, Y, groups=[1, 2])
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_a_failed_fit_leaves_no_half_fitted_model(model):
    failed = clone(model).fit(X[:3], Y[:3])
    with pytest.raises(InputError, match="blank"):
        failed.fit(0 * X[:3], ["a", "b", "c"])
    with pytest.raises(NotFittedError):
        failed.predict(X)


def test_the_shipped_model_reads_frontal_photos_of_unseen_people(test_data):
    london = load_dataset(test_data / "london")
    faces = [s for s in london.samples if int(s.subject) % 5 == 2 and s.pose.yaw_deg == 0]
    readings = analyze([face.path for face in faces], model="photo-sparse")
    right = [r.expression == face.expression for r, face in zip(readings, faces, strict=True)]
    assert np.mean(right) >= 0.75
