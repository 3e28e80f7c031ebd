"""An experiment from its plan to its report."""

import json
import logging
from pathlib import Path

from askance.evaluation.experiment import Experiment
from askance.evaluation.mistakes import worst_mistakes
from askance.evaluation.plan import make_plan
from askance.evaluation.predictions import Predictions, tabulate
from askance.evaluation.report import write_report
from askance.evaluation.results import Results, summarise
from askance.evaluation.runner import run
from askance.evaluation.shipped import score_shipped
from askance.io.outputs import Kind, check_outputs, replacing
from askance.workers import Workers

REPORT = "report.html"
_OUTPUTS = {
    "predictions.csv": Kind(
        "table of predictions", r"\Apath,mirrored,subject,fold,[^\n]*,\"?p_[^,\n]*\n"
    ),
    "results.json": Kind("file of results", r'"versions": \{\s*"askance"'),
    REPORT: Kind("report", r"· askance</title>"),
}


def evaluate(experiment: Experiment, folder: Path, workers: Workers, n_errors: int = 0) -> Results:
    """Run or resume an experiment, and write its predictions, results and report to a folder."""
    outputs = ((folder / name, kind) for name, kind in _OUTPUTS.items())
    check_outputs(outputs, experiment.inputs)
    plan = make_plan(experiment)
    for note in plan.notes:
        logging.getLogger("askance").warning("%s", note)
    scores, models = run(experiment, plan, workers, folder / "checkpoints")
    predictions = tabulate(experiment.protocol, plan, scores)
    predictions.write_csv(folder / "predictions.csv")
    rivals: dict[str, Predictions] = {}
    if experiment.protocol.name == "kfold":
        rivals, notes = score_shipped(experiment, plan, workers, folder / "checkpoints")
        plan.notes.extend(notes)
    results = summarise(experiment, plan, predictions, models, rivals)
    with replacing(folder / "results.json") as partial:
        partial.write_text(json.dumps(results, indent=1, allow_nan=False))
    mistakes = worst_mistakes(predictions, n_errors, experiment.detector) if n_errors else []
    write_report(results, folder / REPORT, mistakes)
    return results
