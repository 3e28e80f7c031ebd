"""`askance train`."""

import logging
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

from askance.cli.options import Cropped, DatasetPath, Detector, Jobs, Scheduler, Settings
from askance.models.registry import SHIPPED, new_model

_METHODS = (
    "For photos: network (fine-tunes the shipped model) or sparse-pyramid (the image paper's). "
    "For 3D faces: map-network (fine-tunes the shipped model), patch-forest (the depth paper's) "
    "or map-experts."
)


def train(
    method: Annotated[str, typer.Argument(metavar="METHOD", help=_METHODS)],
    dataset: DatasetPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    settings: Settings = None,
    cropped: Cropped = False,
    detector: Detector = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Train a model on your own labelled faces.

    Example: askance train network faces.csv -o mine.onnx
    """
    from askance.analysis.training import fit_on_dataset
    from askance.datasets.load import load_dataset
    from askance.io.outputs import MODEL, check_outputs
    from askance.workers import Workers

    model, workers = new_model(method, settings or ()), Workers(jobs, scheduler)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=jobs)
    check_outputs([(output, MODEL)], [*SHIPPED.values(), *filter(None, [dataset, detector])])
    output.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=output.parent).close()  # so that a read-only folder shows before training
    work_dir = output.with_name(f".{output.name}.work")
    faces = load_dataset(dataset.absolute(), cropped)  # a cluster's workers start in other folders
    fit_on_dataset(model, faces, detector and detector.absolute(), workers, work_dir)
    model.name_ = output.stem
    model.save(output)
    logging.getLogger("askance").info("Wrote %s, trained on %s.", output, model.trained_on_)
