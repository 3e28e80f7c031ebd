"""`askance info`."""

from typing import Annotated

import typer


def info(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="depth, photo, photo-sparse or a model file.")
    ],
) -> None:
    """Show a model's classes, settings and what it was trained on.

    Example: askance info photo
    """
    from askance.io.files import INPUTS_OF
    from askance.models.registry import load_model

    estimator = load_model(model)
    header = estimator.header()
    facts = {
        "name": header.name,
        "version": header.version,
        "method": header.method,
        "reads": INPUTS_OF[estimator.reads],
        "classes": ", ".join(map(str, header.classes)),
        "settings": ", ".join(f"{name}={value}" for name, value in header.settings.items()),
        "trained on": header.trained_on,
        "format": estimator.format_,
    }
    for name, fact in facts.items():
        print(f"{name + ':':<12}{fact}")
