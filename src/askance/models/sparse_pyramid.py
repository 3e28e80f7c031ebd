"""The sparse-coded spatial pyramid of Tariq et al. (2012)."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController

from askance.errors import InputError, UsageError
from askance.features.dictionary import learn_dictionary
from askance.features.pooling import PYRAMID_CELLS, SparseRows, pyramid_features
from askance.features.sift import DESCRIPTOR_SIZE, PATCH_SIZE, dense_sift, patch_starts
from askance.features.sparse_codes import SparseCoder
from askance.io.outputs import replacing
from askance.models.base import ExpressionModel, subject_names
from askance.models.crops import as_crops
from askance.models.feature_store import FeatureStore
from askance.models.files import Arrays, checked
from askance.models.inner_folds import stratified_folds
from askance.models.svm import svm_scores, train_svm
from askance.models.svm_calibration import calibrate
from askance.progress import progress
from askance.workers import batches

Pictures = list[Any]  # as they were given: a chunk at a time becomes crops, which spares a copy
_CHUNK = 32  # faces to a task, and to a write
_MOST_AHEAD = 256  # tasks; their results would pile up in memory behind a slow disk
_INNER_TOLERANCE = 1e-2  # the SVMs that only supply scores to calibrate on need not be exact
_thread_pools = cache(ThreadpoolController)  # finding them takes longer than reading a face


class SparsePyramid(ExpressionModel):
    """Dense SIFT, lasso codes, pyramid max pooling and one-against-all linear SVMs.

    `X` is a sequence of face crops, as arrays or PIL images; each is made grey and `crop_size`
    pixels a side. SIFT patches lie `step` pixels apart, and a dictionary of `n_atoms` is learned
    from `n_descriptors` of them. `penalty` is the lasso's, and `C` the SVMs'. Two improvements on
    the paper are off by default: `zoom` enlarges crops before SIFT, so that its patches see finer
    detail, and `mirror` also trains on mirror images and averages a face's scores with its mirror
    image's. The model depends neither on `n_jobs` nor on the order of the faces.

    After `fit`, `dictionary_` is (n_atoms, 128), and `weights_` (21 × n_atoms + 1, classes) holds
    the calibrated SVMs, biases last.
    """

    method = "sparse-pyramid"
    reads = "crops"

    def __init__(
        self,
        n_atoms: int = 1024,
        *,
        crop_size: int = 64,
        step: int = 3,
        penalty: float = 0.15,
        n_descriptors: int = 200_000,
        C: float = 5.0,
        zoom: int = 1,
        mirror: bool = False,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.crop_size = crop_size
        self.step = step
        self.penalty = penalty
        self.n_descriptors = n_descriptors
        self.C = C
        self.zoom = zoom
        self.mirror = mirror
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, work_dir: str | PathLike[str] | None = None
    ) -> Self:
        """Learn the dictionary and the SVMs, and calibrate on inner folds that follow `groups`.

        Features go to disk, by default in a temporary folder. With `work_dir` they go there and
        outlast an interruption, and the same call then goes on where it stopped.
        """
        self.check_settings()
        crops = _listed(X)
        labels = self._start_fit(len(crops), y)
        try:
            self._fit(crops, labels, groups, work_dir)
        except BaseException:
            del self.classes_  # an earlier fit's weights must not answer under the new names
            raise
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row of probabilities for each face, in the order of `classes_`."""
        self._require_fit()

        def score(chunk: Pictures) -> np.ndarray:
            return self._face_means(svm_scores(self._features(chunk), self.weights_))

        scores = [*self._each(score, batches(_listed(X), _CHUNK), "Reading faces")]
        return softmax(np.vstack(scores), axis=1) if scores else np.empty((0, len(self.classes_)))

    def check_settings(self) -> None:
        """Refuse a setting of the wrong kind or range."""
        self._require("n_atoms", Integral, 1, 8192)
        self._require("crop_size", Integral, PATCH_SIZE, 512)
        self._require("zoom", Integral, 1, 512 // self.crop_size)
        self._require("step", Integral, 1, 512)
        self._require("penalty", Real, 0.001, 0.9)
        self._require("n_descriptors", Integral, 1, 10_000_000)
        self._require("C", Real, 1e-6, 1e6)
        if self.mirror not in (True, False):
            raise UsageError(f"mirror must be true or false; got {self.mirror!r}")

    @property
    def _n_views(self) -> int:
        """Feature rows for each face: its own, then with `mirror` its mirror image's."""
        return 2 if self.mirror else 1

    def _views(self, crops: Pictures) -> np.ndarray:
        images = as_crops(as_crops(crops, self.crop_size), self.crop_size * self.zoom)
        if self.mirror:
            return np.stack([images, images[..., ::-1]], axis=1).reshape(-1, *images.shape[1:])
        return images

    def _features(self, crops: Pictures) -> SparseRows:
        return pyramid_features(self._views(crops), self._coder, self.step)

    def _face_means(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(-1, self._n_views, scores.shape[1]).mean(axis=1)

    def _fit(self, crops: Pictures, labels: np.ndarray, groups: Any, work_dir: Any) -> None:
        pixels = (as_crops([crop], self.crop_size).data for crop in crops)
        digests = np.array([hashlib.sha256(crop).digest() for crop in pixels])
        subjects = digests if groups is None else subject_names(groups, len(crops))
        order = np.lexsort((subjects, digests, labels))  # by content: the given order has no say
        crops, labels, subjects = [crops[i] for i in order], labels[order], subjects[order]
        run = repr(self.header()).encode() + digests[order].tobytes() + labels.tobytes()
        with _work_folder(work_dir, hashlib.sha256(run).hexdigest()[:16]) as folder:
            self._fit_dictionary(crops, folder / "dictionary.npy")
            self._fit_svms(self._stored_features(crops, folder), labels, subjects)

    def _fit_dictionary(self, crops: Pictures, saved: Path) -> None:
        if not saved.exists():
            seed = check_random_state(self.random_state).randint(2**31)
            descriptors = self._draw_descriptors(crops, np.random.default_rng(seed))
            with _thread_pools().limit(limits=1), replacing(saved) as partial:
                np.save(partial, learn_dictionary(descriptors, self.n_atoms, self.penalty, seed))
        self._set_dictionary(np.load(saved))

    def _draw_descriptors(self, crops: Pictures, rng: np.random.Generator) -> np.ndarray:
        a_face = self._n_views * len(patch_starts(self.crop_size * self.zoom, self.step)) ** 2
        # Some 40 from each of many faces: describing every face would take longer than learning.
        faces = rng.permutation(len(crops))[: -(-self.n_descriptors // min(a_face, 40))]
        share = -(-self.n_descriptors // len(faces))
        drawn = []
        for face in faces:
            views = self._views(crops[face : face + 1])
            descriptors = np.vstack([dense_sift(view, self.step) for view in views])
            drawn.append(descriptors[rng.permutation(a_face)[:share]])
        return np.vstack(drawn)[: self.n_descriptors]

    def _set_dictionary(self, dictionary: np.ndarray) -> None:
        self.dictionary_, self._coder = dictionary, SparseCoder(dictionary, self.penalty)

    def _stored_features(self, crops: Pictures, folder: Path) -> SparseRows:
        store = FeatureStore(folder, PYRAMID_CELLS * self.n_atoms)
        if done := store.resume(_CHUNK * self._n_views) // self._n_views:
            logging.getLogger("askance").info("Resuming: %d faces are coded already.", done)
        for rows in self._each(self._features, batches(crops[done:], _CHUNK), "Coding faces"):
            store.append(rows)
        return store.rows()

    def _fit_svms(self, features: SparseRows, labels: np.ndarray, subjects: np.ndarray) -> None:
        folds = stratified_folds(labels, subjects)
        row_labels, row_folds = labels.repeat(self._n_views), folds.repeat(self._n_views)

        def train(fold: int | None) -> np.ndarray:
            if fold is None:
                return train_svm(features, row_labels, self.C)
            rest = np.flatnonzero(row_folds != fold)
            return train_svm(features, row_labels, self.C, rows=rest, tolerance=_INNER_TOLERANCE)

        final, *inner = self._each(train, [None, *range(folds.max() + 1)], "Training SVMs")
        scores, learned = np.empty((len(labels), len(self.classes_))), np.empty(len(labels), bool)
        for fold, weights in enumerate(inner):
            held_out, rows = folds == fold, np.flatnonzero(row_folds == fold)
            scores[held_out] = self._face_means(svm_scores(features, weights, rows))
            learned[held_out] = np.isin(labels[held_out], labels[~held_out])
        self.weights_ = calibrate(final, scores[learned], labels[learned], np.bincount(labels))

    def _each(self, work: Callable[[Any], Any], items: list[Any], task: str) -> Iterator[Any]:
        """Results in order, from threads: the kernels and BLAS release the GIL."""
        with _thread_pools().limit(limits=1):  # the same sums for one face as for many
            if len(items) < 2:
                yield from map(work, items)
                return
            threads = Parallel(self.n_jobs, require="sharedmem", return_as="generator")
            rounds = (threads(map(delayed(work), some)) for some in batches(items, _MOST_AHEAD))
            yield from progress(chain.from_iterable(rounds), task, len(items))

    def _arrays(self) -> Arrays:
        return {"dictionary": self.dictionary_, "weights": self.weights_}

    def _set_arrays(self, arrays: Arrays) -> None:
        self.check_settings()
        n_rows = PYRAMID_CELLS * self.n_atoms + 1
        self.weights_ = checked(arrays, "weights", np.float32, n_rows, len(self.classes_))
        self._set_dictionary(
            checked(arrays, "dictionary", np.float32, self.n_atoms, DESCRIPTOR_SIZE)
        )


def _listed(X: Any) -> Pictures:
    if not isinstance(X, Iterable):
        raise InputError(f"X must be a sequence of face crops; got one {type(X).__name__}")
    return list(X)


@contextmanager
def _work_folder(work_dir: str | PathLike[str] | None, run: str) -> Iterator[Path]:
    """A folder for one run, removed when the run ends; in a `work_dir`, only if it ends well."""
    if work_dir is None:
        with TemporaryDirectory(prefix="askance-", ignore_cleanup_errors=True) as temporary:
            yield Path(temporary)
        return
    folder = Path(work_dir) / f"sparse-pyramid-{run}"
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # it holds something else
        Path(work_dir).rmdir()
