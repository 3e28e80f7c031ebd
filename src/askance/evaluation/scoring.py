"""The work that goes to the workers: fitting one model, and scoring a few faces."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from askance.evaluation.inputs import Viewer
from askance.evaluation.protocols import Protocol
from askance.evaluation.selection import Face
from askance.faces.in_depth import shows_enough
from askance.features.haar import integral_image
from askance.geometry.face_cloud import FaceCloud
from askance.models.base import ExpressionModel
from askance.models.patch_forest import PatchForest


class Scores(NamedTuple):
    """A row for each face, view, eye noise, variant and weighting, the last changing fastest.

    `probabilities` are NaN where no face was found. `reliable` is empty for bare crops.
    """

    probabilities: np.ndarray
    reliable: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Scores"]) -> "Scores":
        """The rows of all parts, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Trial(NamedTuple):
    """A face, the keys of the models that read it, and its views if they are made already."""

    face: Face
    models: list[tuple[int, int]]
    inputs: list[Any] | None


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits `model` to some of the `faces`, whose views are `inputs`."""

    model: ExpressionModel
    faces: list[Face]
    inputs: list[list[Any]]
    work_dir: Path | None

    def __call__(self, task: tuple[Mapping[str, Any], np.ndarray]) -> ExpressionModel:
        """The model with other settings, fitted to the faces with these indices."""
        settings, indices = task
        model = clone(self.model).set_params(**settings)
        views = [view for index in indices for view in self.inputs[index]]
        faces = [self.faces[index] for index in indices for _ in self.inputs[index]]
        resumable = {"work_dir": self.work_dir} if has_fit_parameter(model, "work_dir") else {}
        labels, subjects = [f.sample.expression for f in faces], [f.subject for f in faces]
        return model.fit(views, labels, subjects, **resumable)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Reads faces with the `models` of their fold. Each view is made once for all of them."""

    protocol: Protocol
    classes: list[str]
    viewer: Viewer
    models: Mapping[tuple[int, int], ExpressionModel]

    def __call__(self, trials: Sequence[Trial]) -> Scores:
        """The scores of some faces."""
        with threadpool_limits(1):  # the same sums in every kind of worker
            made = iter(self.viewer.views([trial.face for trial in trials if trial.inputs is None]))
            return Scores.joined(
                self._score(trial, next(made) if trial.inputs is None else trial.inputs)
                for trial in trials
            )

    def _score(self, trial: Trial, inputs: Iterable[Any]) -> Scores:
        protocol, face = self.protocol, trial.face
        weighted = [_weighted(self.models[key], protocol.weightings) for key in trial.models]
        readers = [model for group in weighted for model in group]
        shape = (len(face.views) * len(protocol.eye_noises), len(readers))
        table, reliable = np.full((*shape, len(self.classes)), np.nan, "f4"), np.zeros(shape, bool)
        if reads_clouds := readers[0].reads == "clouds":
            clouds = _with_eye_noise(inputs, protocol.eye_noises, face.number)
            read: Iterable[Any] = _read_clouds(clouds, weighted)
        else:
            crops = list(inputs)
            read = ((model.predict_proba(crops), False) for model in readers if crops)
        for number, (rows, enough) in enumerate(read):
            table[:, number] = 0  # stays for a class that the fold had no face of to train on
            table[:, number, [*map(self.classes.index, readers[number].classes_)]] = rows
            reliable[:, number] = enough
        judged = reliable.ravel() if reads_clouds else np.empty(0, bool)
        return Scores(table.reshape(-1, len(self.classes)), judged)


def _weighted(model: Any, weightings: Sequence[str]) -> list[Any]:
    """The model under each weighting. The trees do not depend on it, so one fit serves both."""
    models = [copy(model) for _ in weightings]
    for forest, weighting in zip(models, weightings, strict=True):
        if weighting == "equal":
            forest.weights_ = np.full(len(forest.weights_), 1 / len(forest.weights_))
    return models or [model]


def _with_eye_noise(
    clouds: Iterable[FaceCloud], noises: Sequence[float], seed: int
) -> Iterator[FaceCloud]:
    """Each cloud at each level of noise. Its lengths are eye distances, and its pose stays true."""
    rng = np.random.default_rng([seed, 1])  # apart from the draw of a quick run's views
    for cloud in clouds:
        shift = rng.uniform(-1, 1, (2, 3))
        for noise in noises:
            yield replace(cloud, eyes=cloud.eyes + noise * shift) if noise else cloud


def _read_clouds(
    clouds: Iterable[FaceCloud], weighted: list[list[Any]]
) -> Iterator[tuple[np.ndarray, list[bool]]]:
    """Each model's probabilities for all clouds, and whether each of them is reliable.

    All maps are made first, so that one model at a time fills the cache. A forest's map owes
    nothing to its training, so the first forest's serve all.
    """
    shared = isinstance(weighted[0][0], PatchForest)
    mappers = [group[0] for group in (weighted[:1] if shared else weighted)]
    by_cloud = ([model.face_map(cloud) for model in mappers] for cloud in clouds)
    for number, maps in enumerate(zip(*by_cloud, strict=True)):
        enough = [shows_enough(heights) for heights in maps]
        for group in weighted if shared else [weighted[number]]:
            yield from ((rows, enough) for rows in _read_maps(maps, group))


def _read_maps(maps: Sequence[np.ndarray], weighted: list[Any]) -> np.ndarray:
    """Probabilities (weightings, maps, classes). One set of votes serves all weightings."""
    model = weighted[0]
    if len(weighted) == 1:
        return np.array([[model.score_map(heights) for heights in maps]])
    votes = (model.votes(integral_image(heights)) for heights in maps)
    return np.swapaxes([[forest.fuse(*cast) for forest in weighted] for cast in votes], 0, 1)
