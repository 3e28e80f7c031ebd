"""The shipped model, scored on the faces of a cross-validation to show what training gains."""

from dataclasses import replace
from pathlib import Path

from askance.datasets.overlap import overlap_notes
from askance.evaluation.experiment import Experiment
from askance.evaluation.inputs import is_photo_set
from askance.evaluation.plan import Plan
from askance.evaluation.predictions import Predictions, tabulate
from askance.evaluation.protocols import PROTOCOLS
from askance.evaluation.runner import run
from askance.models.registry import SHIPPED, load_model
from askance.workers import Workers


def score_shipped(
    experiment: Experiment, plan: Plan, workers: Workers, checkpoints: Path
) -> tuple[dict[str, Predictions], list[str]]:
    """Its predictions under its name, if it knows every class; and notes for the reader."""
    name = "photo" if is_photo_set(experiment.test) else "depth"
    model = load_model(name)
    if unknown := [label for label in plan.classes if label not in model.classes_]:
        return {}, [f"The shipped model is not compared: it has no class {', '.join(unknown)}."]
    rival = replace(experiment, protocol=PROTOCOLS["model"], model=model, model_file=SHIPPED[name])
    scores, _ = run(rival, replace(plan, fits=[]), workers, checkpoints)
    notes = overlap_notes(model.seen_, [face.sample for face in plan.tested])
    notes = [f"The shipped model: {note}" for note in notes]
    if len(plan.classes) < len(model.classes_):
        notes.append("The shipped model chooses among this dataset's classes alone.")
    return {f"shipped {name} {model.version_}": tabulate(rival.protocol, plan, scores)}, notes
