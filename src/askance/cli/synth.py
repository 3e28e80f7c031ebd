"""`askance synth`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from askance.errors import UsageError


def synth(
    face_model: Annotated[
        Path, typer.Argument(metavar="FACE_MODEL", help="A clone of ICT-FaceKit, or its .npz.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new folder.")],
    subjects: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many people; 23 MB each.")
    ] = 20,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Chooses the people.")] = 0,
) -> None:
    """Generate a DATASET of labelled 3D heads to train on.

    Example: askance synth ICT-FaceKit -o heads --subjects 20
    """
    from askance.datasets.face_model import read_face_model
    from askance.datasets.manifest import MANIFEST_NAME
    from askance.datasets.synthetic import write_heads

    if (output / MANIFEST_NAME).exists():
        raise UsageError(f"{output} holds a dataset already: choose another folder")
    write_heads(read_face_model(face_model), output, subjects, seed)
    logging.getLogger("askance").info("Wrote the heads of %d people to %s.", subjects, output)
