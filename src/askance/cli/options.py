"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Jobs = Annotated[
    int, typer.Option("--jobs", metavar="N", help="How many cores to use; -1 is all of them.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the method; repeatable."),
]
Detector = Annotated[
    Path | None,
    typer.Option("--detector", metavar="FILE", help="Weights of the YuNet face detector (ONNX)."),
]
Cropped = Annotated[
    bool, typer.Option("--cropped", help="Each picture is the crop of one face: skip detection.")
]
DatasetPath = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET", help="A manifest, a folder of class folders, or a known database."
    ),
]
Events = Annotated[
    Path | None,
    typer.Option(
        "--events",
        metavar="FILE",
        help="A table of events with onset_s, offset_s, event and optionally source; or BIDS's.",
    ),
]


def option(metavar: str, text: str, *names: str) -> Any:
    """An option that takes a value."""
    return typer.Option(*names, metavar=metavar, help=text)
