import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.svm import LinearSVC

from askance.features.pooling import SparseRows
from askance.models.feature_store import FeatureStore
from askance.models.inner_folds import stratified_folds
from askance.models.svm import svm_scores, train_svm
from askance.models.svm_calibration import calibrate


def problem(n_classes, n_rows=150):
    rng = np.random.default_rng(0)
    labels = np.arange(n_rows) % n_classes
    dense = np.maximum(rng.normal(size=(n_classes, 50))[labels] + rng.normal(size=(n_rows, 50)), 0)
    return (dense / np.linalg.norm(dense, axis=1, keepdims=True)).astype(np.float32), labels


def sparse_rows(dense):
    matrix = csr_array(dense)
    columns = matrix.indices.astype(np.uint16)
    return SparseRows(matrix.indptr.astype(np.int64), columns, matrix.data, dense.shape[1])


@pytest.mark.parametrize("n_classes", [3, 11])
def test_equals_liblinear(n_classes):
    dense, labels = problem(n_classes)
    weights = train_svm(sparse_rows(dense), labels, 5, tolerance=1e-9)
    peer = LinearSVC(C=5, tol=1e-8, dual=False).fit(dense, labels)
    np.testing.assert_allclose(weights, np.vstack([peer.coef_.T, peer.intercept_]), atol=2e-3)
    scores = svm_scores(sparse_rows(dense), weights)
    np.testing.assert_allclose(scores, peer.decision_function(dense), atol=2e-3)


def test_only_the_chosen_rows_are_learned_from():
    dense, labels = problem(3)
    chosen = train_svm(sparse_rows(dense), labels, rows=np.arange(60))
    np.testing.assert_array_equal(chosen, train_svm(sparse_rows(dense[:60]), labels[:60]))


def test_calibration_finds_the_true_probabilities_without_the_prior():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 20_000, p=[0.7, 0.25, 0.05])
    evidence = 1.5 * np.eye(3)[labels] + rng.normal(size=(len(labels), 3))
    identity = np.vstack([np.eye(3), np.zeros(3)])
    weights = calibrate(identity, evidence, labels, np.bincount(labels))
    got = softmax(evidence @ weights[:-1] + weights[-1], axis=1)
    assert np.abs(got - softmax(1.5 * evidence, axis=1)).max() < 0.05


def test_calibration_keeps_the_svms_answer_for_balanced_classes():
    dense, labels = problem(3)
    weights = train_svm(sparse_rows(dense), labels, 0.01)
    scores = svm_scores(sparse_rows(dense), weights)
    calibrated = calibrate(weights, scores[::-1], labels, np.bincount(labels))
    assert (svm_scores(sparse_rows(dense), calibrated).argmax(1) == scores.argmax(1)).all()


def test_inner_folds_keep_subjects_whole_and_spread_rare_classes():
    subjects = np.random.default_rng(0).integers(10, size=100)
    folds = stratified_folds(np.arange(100) % 4, subjects)
    assert len(set(zip(subjects, folds, strict=True))) == 10
    assert set(folds) == {0, 1, 2}
    rare = np.arange(90) % 30 == 0
    assert set(stratified_folds(rare.astype(int), np.arange(90))[rare]) == {0, 1, 2}


@pytest.mark.parametrize("cut_file", ["columns", "values", "counts"])
def test_the_store_resumes_after_a_write_was_cut_off(tmp_path, cut_file):
    dense = problem(3, 12)[0]
    store = FeatureStore(tmp_path, 50)
    for chunk in np.split(dense, 3):
        store.append(sparse_rows(chunk))
    path = tmp_path / f"{cut_file}.bin"
    path.write_bytes(path.read_bytes()[:-3])
    store = FeatureStore(tmp_path, 50)
    assert store.resume(4) == 8
    store.append(sparse_rows(dense[8:]))
    for got, written in zip(store.rows(), sparse_rows(dense), strict=True):
        np.testing.assert_array_equal(got, written)
