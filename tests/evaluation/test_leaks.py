import numpy as np
import pytest
from toy_scans import write_manifest, write_scans

from askance import PatchForest, SparsePyramid
from askance.evaluation.experiment import new_experiment
from askance.evaluation.plan import make_plan
from askance.evaluation.protocols import PROTOCOLS
from askance.models import patch_forest, sparse_pyramid


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name != "model"])
def test_no_subject_is_on_both_sides_of_a_fold(scans, protocol, quick):
    test = scans.folder if protocol == "cross" else None
    plan = make_plan(new_experiment(protocol, scans.folder, test=test, quick=quick))
    assert {fit.fold for fit in plan.fits} == {0, 1, 2, 3, 4}
    for fit in plan.fits:
        trained = {face.sample.subject for face in fit.faces}
        tested = {f.sample.subject for f in plan.tested if plan.folds[f.subject] == fit.fold}
        assert trained ^ tested == {f"s{number}" for number in range(6)}


@pytest.mark.parametrize(
    ("protocol", "estimator", "module", "splitter"),
    [
        ("frontal", PatchForest, patch_forest, "random_folds"),
        ("multiview", SparsePyramid, sparse_pyramid, "stratified_folds"),
    ],
)
def test_no_subject_is_on_both_sides_of_an_inner_fold(
    evaluate, scans, monkeypatch, protocol, estimator, module, splitter
):
    fit, split, trained, splits = estimator.fit, getattr(module, splitter), [], []

    def watched_fit(model, X, y, groups):
        trained.append(groups)
        return fit(model, X, y, groups)

    def watched_split(*arguments):
        subjects = arguments[0] if estimator is PatchForest else arguments[1]
        splits.append((subjects, split(*arguments)))
        return splits[-1][1]

    monkeypatch.setattr(estimator, "fit", watched_fit)
    monkeypatch.setattr(module, splitter, watched_split)
    run = evaluate(protocol, scans.folder, "--quick", small=estimator.method)
    main_fits = trained[:: len(trained) // 5]  # a dictionary learns from what its fit is given
    for groups, fold in zip(main_fits, run.results["folds"], strict=True):
        assert {*groups} == {*fold["train_subjects"]}
        assert {*groups}.isdisjoint(
            r["subject"] for r in run.rows if r["fold"] == str(fold["fold"])
        )
    for groups, (subjects, folds) in zip(trained, splits, strict=True):
        assert len({*zip(subjects, folds, strict=True)}) == len({*subjects}) == len({*groups})
        assert len({*folds}) > 1


@pytest.fixture(scope="module")
def many_rows(tmp_path_factory):
    rows = write_scans(tmp_path_factory.mktemp("many"), range(24))
    return [row | {"intensity": ""} for row in rows]


def test_shuffled_labels_score_at_chance(evaluate, many_rows, tmp_path):
    labels = np.random.default_rng(0).permutation(["a", "b", "c"] * (len(many_rows) // 3))
    rows = [row | {"expression": label} for row, label in zip(many_rows, labels, strict=True)]
    run = evaluate("frontal", write_manifest(tmp_path / "shuffled.csv", rows))
    low, high = run.results["overall"]["accuracy"]["interval"]
    assert 0.2 < low < 1 / 3 < high < 0.5


def test_labels_that_follow_the_person_are_learned_only_if_subjects_are_withheld(
    evaluate, many_rows, tmp_path
):
    rows = [row | {"expression": "abc"[int(row["subject"][1:]) % 3]} for row in many_rows]
    assert evaluate("frontal", write_manifest(tmp_path / "named.csv", rows)).accuracy < 0.5
    unnamed = [row | {"subject": ""} for row in rows]
    leaky = evaluate("frontal", write_manifest(tmp_path / "unnamed.csv", unnamed))
    assert leaky.accuracy > 0.9
    assert "name no subject" in leaky.err
    assert "name no subject" in leaky.results["notes"][0]
