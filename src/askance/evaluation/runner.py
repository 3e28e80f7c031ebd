"""The one runner of every protocol: check the files, fit the models, score the views."""

import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from askance.analysis.session import Session
from askance.datasets.problems import refuse_if_any
from askance.errors import InputError
from askance.evaluation.checkpoints import Checkpoints
from askance.evaluation.experiment import Experiment
from askance.evaluation.inputs import Viewer, unreadable
from askance.evaluation.plan import Fit, Plan
from askance.evaluation.scoring import Scorer, Scores, Trainer, Trial
from askance.evaluation.selection import Face
from askance.evaluation.trained import TrainedScorer
from askance.models.base import ExpressionModel
from askance.progress import progress
from askance.workers import ALONE, Workers, batches

Models = dict[tuple[int, int], ExpressionModel]  # by fold and variant
# A task takes about a second. Its size does not depend on the workers, so any of them can resume.
_VIEWS_A_TASK, _FACES_A_TASK = 1000, 16
_log = logging.getLogger("askance")


def run(
    experiment: Experiment, plan: Plan, workers: Workers, folder: Path
) -> tuple[Scores, Models]:
    """The scores of all tested faces, and the fitted models. Finished work is kept in `folder`."""
    checkpoints = Checkpoints(folder, experiment)
    if checkpoints.folder.exists():
        _log.info("Resuming from %s.", checkpoints.folder)
    else:
        _check_files(experiment, plan, workers)
        checkpoints.folder.mkdir(parents=True)
    if experiment.protocol.training == "none":
        session = Session(model=experiment.model, detector=experiment.detector)
        return _score(TrainedScorer(session, plan.classes), plan, {}, workers, checkpoints), {}
    viewer = Viewer(getattr(experiment.model, "crop_size", None), experiment.detector)
    models, inputs = _fit(experiment.model, plan, viewer, workers, checkpoints)
    scorer = Scorer(experiment.protocol, plan.classes, viewer, models)
    return _score(scorer, plan, inputs, workers, checkpoints), models


def _check_files(experiment: Experiment, plan: Plan, workers: Workers) -> None:
    faces = chain(*(fit.faces for fit in plan.fits), plan.tested)
    tasks = batches(list(dict.fromkeys(face.sample for face in faces)), _FACES_A_TASK)
    problems = progress(workers.map(unreadable, tasks), "Checking the files", len(tasks))
    refuse_if_any(Path(experiment.dataset.name), list(chain.from_iterable(problems)))


def _fit(
    model: ExpressionModel, plan: Plan, viewer: Viewer, workers: Workers, checkpoints: Checkpoints
) -> tuple[Models, dict[Face, list[Any]]]:
    """The models, and those views made for training that are also tested."""
    models = {fit: checkpoints.model(fit) for fit in plan.fits}
    pending = [fit for fit, fitted in models.items() if fitted is None]
    faces = list(dict.fromkeys(face for fit in pending for face in fit.faces))
    tasks = batches(faces, _FACES_A_TASK)
    made = progress(workers.map(viewer, tasks), "Making the training views", len(tasks))
    inputs = list(chain.from_iterable(made))
    if n_missed := sum(not views for views in inputs):
        missed = f"no face was found in {n_missed:,} of {len(faces):,} files to train on"
        if 2 * n_missed > len(faces):
            raise InputError(f"{missed} (for pictures that are crops already, give --cropped)")
        _log.warning("Left out: %s.", missed)

    # A fit takes gigabytes and can use every core, so one machine does one at a time.
    local = workers.scheduler is None
    trainer = Trainer(model, faces, inputs, checkpoints.folder / "fitting" if local else None)
    index = {face: number for number, face in enumerate(faces)}

    def task(fit: Fit) -> tuple[dict[str, Any], np.ndarray]:
        settings = {
            **plan.variants[fit.variant].settings,
            **_threads(model, workers.jobs if local else 1),
        }
        return settings, np.array([index[face] for face in fit.faces])

    results = (ALONE if local else workers).map(trainer, map(task, pending))
    for fit, fitted in zip(pending, progress(results, "Training", len(pending)), strict=True):
        checkpoints.save_model(fit, fitted)
        models[fit] = fitted
    ready = {(f.fold, f.variant): m.set_params(**_threads(m, 1)) for f, m in models.items() if m}
    tested = set(plan.tested)
    return ready, {face: views for face, views in zip(faces, inputs, strict=True) if face in tested}


def _threads(model: ExpressionModel, jobs: int) -> dict[str, int]:
    return {"n_jobs": jobs} if "n_jobs" in model.get_params() else {}


def _score(
    scorer: Callable[[Sequence[Trial]], Scores],
    plan: Plan,
    inputs: Mapping[Face, list[Any]],
    workers: Workers,
    checkpoints: Checkpoints,
) -> Scores:
    def trial(face: Face) -> Trial:
        models = [(plan.folds[face.subject], variant) for variant in plan.variants_of(face)]
        return Trial(face, models, inputs.get(face))

    size = min(max(_VIEWS_A_TASK // len(plan.tested[0].views), 1), _FACES_A_TASK)
    tasks = batches([trial(face) for face in plan.tested], size)
    done = {number: checkpoints.scores(number) for number in range(len(tasks))}
    pending = [number for number, scores in done.items() if scores is None]
    results = workers.map(scorer, (tasks[number] for number in pending))
    for number, scores in zip(pending, progress(results, "Scoring", len(pending)), strict=True):
        checkpoints.save_scores(number, scores)
        done[number] = scores
    return Scores.joined(filter(None, done.values()))
