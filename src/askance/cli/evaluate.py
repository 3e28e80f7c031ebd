"""`askance evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import Cropped, DatasetPath, Detector, Jobs, Scheduler, Settings
from askance.models.registry import METHODS

_PROTOCOLS = (
    "kfold cross-validates a method by subject. model scores a trained model. frontal, set1, set2, "
    "eye-noise, patch-grid and cross repeat the depth paper's experiments, and multiview the image "
    "paper's."
)


def evaluate(
    protocol: Annotated[str, typer.Argument(metavar="PROTOCOL", help=_PROTOCOLS)],
    dataset: DatasetPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the report.")
    ],
    method: Annotated[
        str | None,
        typer.Option(
            "--method",
            metavar="METHOD",
            help=f"What to train: {', '.join(METHODS)}. "
            "By default it is the paper's method, or for kfold a network.",
        ),
    ] = None,
    settings: Settings = None,
    test: Annotated[
        Path | None, typer.Option("--test", metavar="DATASET", help="What `cross` is tested on.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME|FILE", help="What `model` scores.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use only a sample of the subjects and views.")
    ] = False,
    errors: Annotated[
        int,
        typer.Option(
            "--errors", metavar="N", min=0, max=120, help="Show the N worst errors' faces."
        ),
    ] = 0,
    cropped: Cropped = False,
    detector: Detector = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate a method, score a model, or repeat an experiment of the papers.

    The same command resumes a stopped run.

    Example: askance evaluate kfold faces.csv -o report
    """
    from askance.evaluation.evaluate import REPORT, evaluate
    from askance.evaluation.experiment import new_experiment
    from askance.evaluation.grids import rate_cell
    from askance.workers import Workers

    workers = Workers(jobs, scheduler)
    experiment = new_experiment(
        protocol,
        dataset,
        method=method,
        settings=settings or (),
        test=test,
        model=model,
        quick=quick,
        cropped=cropped,
        detector=detector,
    )
    results = evaluate(experiment, output, workers, errors)
    overall = results["overall"]
    accuracy = rate_cell(overall["accuracy"])
    print(
        f"{accuracy.text}% of {overall['n']:,} predictions are right "
        f"(95% interval {accuracy.interval.replace('–', ' to ')}). See {output / REPORT}"
    )
    if results["shipped"]:
        shipped = rate_cell(results["shipped"]["accuracy"])
        print(f"The shipped model reads {shipped.text}% of the same faces right.")
