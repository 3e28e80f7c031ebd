"""Finished models and scores on disk, from which a stopped run goes on."""

import hashlib
import os
import pickle
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from askance import __version__
from askance.errors import InputError
from askance.evaluation.experiment import Experiment
from askance.evaluation.plan import Fit
from askance.evaluation.scoring import Scores
from askance.io.files import files_read
from askance.io.outputs import replacing
from askance.models.base import ExpressionModel
from askance.models.registry import WEIGHTS, load_model


class Checkpoints:
    """A folder named after all that decides the numbers, so that no other run's work is reused.

    A file that a crash of the machine left damaged counts as not written.
    """

    def __init__(self, parent: Path, experiment: Experiment) -> None:
        digest = hashlib.sha256()
        for fact in _facts(experiment):
            digest.update(repr(fact).encode())
        self.folder = parent / f"{experiment.protocol.name}-{digest.hexdigest()[:16]}"

    def model(self, fit: Fit) -> ExpressionModel | None:
        """The model of a fit, if it is finished."""
        try:
            return load_model(self._model_path(fit)) if self._model_path(fit).exists() else None
        except InputError:
            return None

    def save_model(self, fit: Fit, model: ExpressionModel) -> None:
        """Keep the model of a fit."""
        model.save(self._model_path(fit))

    def scores(self, task: int) -> Scores | None:
        """The scores of a task, if it is finished."""
        try:
            with self._scores_path(task).open("rb") as file:
                return Scores(**np.load(file))
        except (FileNotFoundError, EOFError, ValueError, BadZipFile):
            return None

    def save_scores(self, task: int, scores: Scores) -> None:
        """Keep the scores of a task."""
        with replacing(self._scores_path(task)) as partial:
            np.savez(partial, **scores._asdict())

    def _model_path(self, fit: Fit) -> Path:
        return self.folder / f"fold-{fit.fold + 1}-variant-{fit.variant + 1}.model"

    def _scores_path(self, task: int) -> Path:
        return self.folder / f"scores-{task:05d}.npz"


def _facts(experiment: Experiment) -> Iterable[object]:
    yield __version__, replace(experiment.protocol, description="", breakdowns=()), experiment.quick
    yield experiment.model.method, experiment.settings
    detector = experiment.detector or os.environ.get("ASKANCE_DETECTOR")
    samples = dict.fromkeys((*experiment.dataset.samples, *experiment.test.samples))
    named = [Path(name) for name in (experiment.model_file, detector) if name]
    yield files_read([*named, *sorted(WEIGHTS.iterdir())])
    yield files_read([sample.path for sample in samples if not sample.read])
    for sample in samples:
        yield pickle.dumps(sample.read) if sample.read else str(sample.path)
        yield sample.expression, sample.subject, sample.intensity, sample.pose, sample.cropped
        yield None if sample.eyes is None else sample.eyes.tolist()
