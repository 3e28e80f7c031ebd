"""The contract that both estimators over the cylinder map keep."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from heads import CLASSES, moved, people, seeds
from hypothesis import given
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

from askance import (
    HeadPose,
    InputError,
    MapExperts,
    MapNetwork,
    PatchForest,
    UsageError,
    load_model,
)
from askance.models import patch_forest, view_model
from askance.models.inner_folds import random_folds

SMALL = [
    PatchForest(4, stride=15, n_pairs=20, min_samples=4),
    MapExperts(n_views=3, n_experts=1),
    MapNetwork(n_views=1),
]


@pytest.fixture(scope="module", params=SMALL, ids=lambda model: model.method)
def fitted(request):
    return clone(request.param).fit(*people(0, 6))


def test_unseen_people_are_read_frontal_and_turned(fitted):
    for pose in (None, HeadPose(45, 10)):
        faces, labels = people(6, 9, pose)
        assert fitted.score(faces, labels) >= 8 / 9
        assert np.allclose(fitted.predict_proba(faces).sum(axis=1), 1)
    assert tuple(fitted.classes_) == CLASSES


def test_cores_and_row_order_change_nothing(fitted):
    (faces, labels), test = people(0, 6), people(6, 9)[0]
    again = clone(fitted).set_params(n_jobs=1).fit(faces[::-1], labels[::-1])
    assert np.array_equal(again.predict_proba(test[::-1])[::-1], fitted.predict_proba(test))


def test_saving_and_pickling_change_nothing(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    test = people(6, 9)[0]
    for copy in (load_model(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert copy.get_params() == fitted.get_params()
        assert np.array_equal(copy.predict_proba(test), fitted.predict_proba(test))


@given(seed=seeds)
def test_rigid_motion_and_unit_change_no_answer(fitted, seed):
    face = people(6, 9)[0][seed % 9]
    assert np.allclose(*fitted.predict_proba([face, moved(face, seed)]), atol=0.005)


def test_two_classes_of_any_name_and_one_subject(fitted):
    faces = [replace(face, subject="me") for face in people(0, 6)[0]]
    labels = np.where(people(0, 6)[1] == "surprise", 7, -1)
    assert clone(fitted).fit(faces, labels).predict(people(6, 7)[0]).tolist() == [-1, -1, 7]


def test_wrong_calls_are_named(fitted):
    faces, labels = people(0, 6)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(faces)
    with pytest.raises(InputError, match="FaceCloud"):
        fitted.predict([faces[0].points])
    with pytest.raises(InputError, match="one label for each"):
        clone(fitted).fit(faces, labels[1:])
    with pytest.raises(InputError, match="two classes"):
        clone(fitted).fit(faces[::3], labels[::3])
    with pytest.raises(InputError, match="check the eyes"):
        clone(fitted).fit([replace(face, eyes=face.eyes + 50) for face in faces], labels)


@pytest.mark.parametrize(
    "model",
    [
        PatchForest(0),
        PatchForest(weighting="best"),
        PatchForest(patch_size=121),
        MapExperts(align=2),
    ],
)
def test_wrong_settings_are_named(model):
    with pytest.raises(UsageError, match=r"must be .*; got"):
        model.fit(*people(0, 6))


@pytest.mark.parametrize("routed", [False, True])
def test_inner_folds_keep_subjects_whole(routed, monkeypatch):
    """With metadata routing `groups` reaches `fit`; without, each face's `subject` serves."""
    faces, labels = people(0, 9)
    groups, drawn = [face.subject for face in faces], []

    def spy(subjects, rng):
        drawn.append((subjects, random_folds(subjects, rng)))
        return drawn[-1][1]

    monkeypatch.setattr(patch_forest, "random_folds", spy)
    with sklearn.config_context(enable_metadata_routing=routed):
        model, given_groups = clone(SMALL[0]), {"groups": groups}
        if routed:
            faces = [replace(face, subject=None) for face in faces]
            model, given_groups = model.set_fit_request(groups=True), {"params": given_groups}
        assert cross_val_score(model, faces, labels, cv=GroupKFold(3), **given_groups).mean() > 0.8
    assert len(drawn) == 3
    for subjects, folds in drawn:
        assert np.bincount(subjects).tolist() == [3] * 6
        assert len(set(zip(subjects, folds, strict=True))) == 6


def test_the_views_of_a_face_stay_with_its_subject(monkeypatch):
    drawn = []
    monkeypatch.setattr(view_model, "random_folds", lambda s, rng: drawn.append(s) or s % 2)
    clone(SMALL[1]).fit(*people(0, 6))
    assert np.bincount(drawn[0]).tolist() == [3 * 4] * 6


def test_grid_search():
    search = GridSearchCV(SMALL[0], {"weighting": ["equal", "performance"]}, cv=2)
    assert search.fit(*people(0, 6)).score(*people(6, 9)) >= 8 / 9


def test_experts_share_out_the_views_and_read_profiles_and_mirrors():
    model = MapExperts(n_views=8, n_experts=3).fit(*people(0, 6))
    faces, labels = people(6, 9, HeadPose(85, -30))
    assert model.score(faces, labels) >= 8 / 9
    mirrored = model.predict_proba([face.mirrored() for face in faces])
    assert np.allclose(mirrored, model.predict_proba(faces), atol=0.02)
