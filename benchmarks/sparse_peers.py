"""Each stage of the sparse pyramid against its fastest peer, on one thread and real faces.

    python benchmarks/sparse_peers.py LONDON FERPLUS [sift] [lasso] [dictionary] [svm]

Needs `spams-bin`, whose old OpenBLAS misses newer processors: set OPENBLAS_CORETYPE, for example
to SkylakeX where there is AVX-512. The last two stages are timed once, in CPU time.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import spams
from PIL import Image
from scipy.sparse import csr_array, vstack
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits
from timing import seconds

from askance.datasets.ferplus import load_ferplus
from askance.detection.crop import crop_face
from askance.detection.detector import FaceDetector
from askance.features import dense_sift, lasso
from askance.features.dictionary import learn_dictionary
from askance.features.pooling import SparseRows, pyramid_features
from askance.features.sift import patch_starts
from askance.features.sparse_codes import SparseCoder
from askance.io.photos import read_photo
from askance.models.svm import train_svm

PENALTY, C = 0.15, 5.0
SIZES = ((128, 1024), (64, 512), (96, 2048))  # pixels a side, atoms
N_TIMED = 4  # faces that no dictionary learns from


def london_faces(folder):
    detector = FaceDetector()
    photos = (read_photo(path).pixels for path in sorted(folder.glob("*.jpg"))[::3])
    return [crop_face(rgb, detector.detect(rgb)[0], 128) for rgb in photos]


def resized(faces, side):
    return np.array([Image.fromarray(face).resize((side, side)) for face in faces])


def descriptors(faces, side, count):
    signals = np.vstack([dense_sift(face) for face in resized(faces, side)])
    return np.random.default_rng(0).permutation(signals)[:count]


def cpu_seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def report(what, ours, peer, note=""):
    print(f"{what}: {1e3 * ours:.4g} ms, peer {1e3 * peer:.5g} ms, {peer / ours:.1f}× {note}")


def mean_seconds(work, inputs, repeats):
    return np.mean([seconds(partial(work, item), repeats) for item in inputs])


def time_sift(faces, _):
    opencv = cv2.SIFT_create()
    for side in (128, 64, 256):
        images, centres = resized(faces[:N_TIMED], side), patch_starts(side, 3) + 7.5
        grid = [cv2.KeyPoint(x, y, 16 / 6, 0) for y in centres for x in centres]
        peer = mean_seconds(lambda image, grid=grid: opencv.compute(image, grid), images, 5)
        report(f"SIFT {side} px", mean_seconds(dense_sift, images, 50), peer)


def time_lasso(faces, _):
    for side, n_atoms in SIZES:
        atoms = learn_dictionary(descriptors(faces[N_TIMED:], side, 50_000), n_atoms)
        compare_lasso([dense_sift(face) for face in resized(faces[:N_TIMED], side)], atoms)


def compare_lasso(images, atoms):
    peer_lasso = partial(spams.lasso, lambda1=PENALTY, numThreads=1)
    gram = np.asfortranarray(atoms @ atoms.T)
    what = f"lasso, {len(images[0])} signals, {len(atoms)} atoms"
    peer = mean_seconds(lambda x: peer_lasso(x.T, Q=gram, q=(x @ atoms.T).T), images, 3)
    report(f"{what}, Gram kept", mean_seconds(partial(lasso, dictionary=atoms), images, 15), peer)
    peer = mean_seconds(lambda x: peer_lasso(x.T, D=atoms.T), images, 3)
    ours = mean_seconds(lambda x: SparseCoder(atoms, PENALTY).encode(x), images, 15)
    report(f"{what}, new dictionary", ours, peer)


def lasso_objective(signals, atoms):
    codes = lasso(signals, atoms.astype(np.float64))
    return (((signals - codes @ atoms) ** 2).sum() / 2 + PENALTY * abs(codes).sum()) / len(signals)


def time_dictionary(faces, _):
    for (side, n_atoms), count in zip(SIZES, (204_800, 51_200), strict=False):
        signals = descriptors(faces[N_TIMED:], side, count)
        held_out = descriptors(faces[:N_TIMED], side, count)
        learn_dictionary(signals[:100], 8)  # compiles
        atoms, ours = cpu_seconds(partial(learn_dictionary, signals, n_atoms))
        settings = {"K": n_atoms, "lambda1": PENALTY, "numThreads": 1, "verbose": False}
        for batch in (512, 2048):  # its default, and ours
            train = partial(spams.trainDL, signals.T, iter=count // batch, batchsize=batch)
            peer_atoms, peer = cpu_seconds(partial(train, **settings))
            mine, theirs = (lasso_objective(held_out, a) for a in (atoms, peer_atoms.T))
            what = f"dictionary, {count} signals, {n_atoms} atoms, peer's batch {batch}"
            report(what, ours, peer, f"objective {mine:.5f}, peer {theirs:.5f}")


def time_svm(_, ferplus):
    dataset = load_ferplus(ferplus)
    faces = [sample.read().pixels for sample in dataset.samples[:3000]]
    labels = np.unique(dataset.labels[:3000], return_inverse=True)[1]
    for side, n_atoms in SIZES[:2]:
        coder = SparseCoder(learn_dictionary(descriptors(faces[:200], side, 50_000), n_atoms), 0.15)
        chunks = (pyramid_features(x, coder) for x in np.split(resized(faces, side), 100))
        parts = [csr_array(x[2::-1], (30, x.n_columns)) for x in chunks]
        matrix = vstack(parts)
        matrix.indptr = matrix.indptr.astype(np.int32)
        matrix.indices = matrix.indices.astype(np.int32)
        compare_svm(matrix, labels)


def compare_svm(matrix, labels):
    signs = np.where(labels[:, None] == np.unique(labels), 1, -1)
    rows = SparseRows(matrix.indptr, matrix.indices.astype(np.uint16), matrix.data, matrix.shape[1])

    def objective(weights):
        weights = weights.astype(np.float64)
        losses = np.maximum(1 - signs * (matrix @ weights[:-1] + weights[-1]), 0)
        return (weights**2).sum() / 2 + C * (losses**2).sum()

    train_svm(rows, labels, rows=np.arange(9))  # compiles
    for settings in ({}, {"tol": 0.1}, {"dual": False}):  # tol=0.1 is LIBLINEAR's own default
        svc, peer = cpu_seconds(partial(LinearSVC(C=C, **settings).fit, matrix, labels))
        target = objective(np.vstack([svc.coef_.T, svc.intercept_]))
        for tolerance in 10.0 ** -np.arange(2, 9):
            weights, ours = cpu_seconds(partial(train_svm, rows, labels, C, tolerance=tolerance))
            if objective(weights) <= target * (1 + 1e-7):
                break
        note = f"objective {objective(weights):.4f}, peer {target:.4f}"
        report(f"SVM {matrix.shape}, LinearSVC({settings})", ours, peer, note)


STAGES = {"sift": time_sift, "lasso": time_lasso, "dictionary": time_dictionary, "svm": time_svm}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    parser.add_argument("ferplus", type=Path)
    parser.add_argument("stages", nargs="*", default=list(STAGES))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        faces = london_faces(arguments.london)
        for stage in arguments.stages:
            STAGES[stage](faces, arguments.ferplus)
