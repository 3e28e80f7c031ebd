"""An experiment from its plan to its three files."""

import json
import logging
from pathlib import Path

from askance.evaluation.experiment import Experiment
from askance.evaluation.plan import make_plan
from askance.evaluation.predictions import tabulate
from askance.evaluation.report import write_report
from askance.evaluation.results import Results, summarise
from askance.evaluation.runner import run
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


def evaluate(experiment: Experiment, folder: Path, workers: Workers) -> Results:
    """Run or resume an experiment, and write its predictions, results and report to a folder."""
    outputs = ((folder / name, kind) for name, kind in _OUTPUTS.items())
    check_outputs(outputs, experiment.inputs)
    plan = make_plan(experiment)
    for note in plan.notes:
        logging.getLogger("askance").warning("%s", note)
    scores, models = run(experiment, plan, workers, folder / "checkpoints")
    predictions = tabulate(experiment.protocol, plan, scores)
    predictions.write_csv(folder / "predictions.csv")
    results = summarise(experiment, plan, predictions, models)
    with replacing(folder / "results.json") as partial:
        partial.write_text(json.dumps(results, indent=1, allow_nan=False))
    write_report(results, folder / REPORT)
    return results
