"""`askance predict`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from askance.cli.options import Cropped, Detector, Jobs, Scheduler


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def predict(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="Files, folders and manifests.")
    ],
    output: Annotated[
        Path | None,
        _option("FILE", "Write the table to a .csv, .tsv or .jsonl file.", "-o", "--output"),
    ] = None,
    model: Annotated[
        str | None, _option("NAME|FILE", "depth, photo, photo-sparse or your own model.")
    ] = None,
    annotate: Annotated[
        Path | None, _option("DIR", "Write pictures, videos and timelines of the readings.")
    ] = None,
    summary: Annotated[Path | None, _option("FILE", "Write a row for each person.")] = None,
    intrinsics: Annotated[
        str | None, _option("FILE|fx,fy,cx,cy", "The camera of the depth frames.")
    ] = None,
    depth_scale: Annotated[
        float | None, _option("UNITS_PER_METRE", "By default the recording's own, or else 1000.")
    ] = None,
    cropped: Cropped = False,
    detector: Detector = None,
    sequence: Annotated[
        float | None, _option("FPS", "Track people through the files of each folder.")
    ] = None,
    every: Annotated[int, _option("N", "Read every Nth frame of a video or sequence.")] = 1,
    start: Annotated[float | None, _option("SECONDS", "Read from this time on.")] = None,
    end: Annotated[float | None, _option("SECONDS", "Read up to this time.")] = None,
    people: Annotated[
        int | None, _option("N", "Join each recording's tracks into this many people.")
    ] = None,
    smooth: Annotated[
        float | None, _option("SECONDS", "Average each track's scores over this window.")
    ] = None,
    baseline: Annotated[
        str | None, _option("FILE|START:END", "The resting face: a file, or frame numbers.")
    ] = None,
    prior: Annotated[
        str | None, _option("LABEL=WEIGHT,...", "Weigh the classes; those left out have 1.")
    ] = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Read every face in scans, depth frames, photos and videos into a table."""
    named = {name: value for name, value in locals().items() if name != "inputs"}
    from askance.analysis.predict import predict
    from askance.options import Options
    from askance.workers import Workers

    options = Options(**{field.name: named[field.name] for field in fields(Options)})
    files = {"output": output, "summary": summary, "annotate": annotate}
    counts = predict(inputs, options, Workers(jobs, scheduler), **files, named=named)
    raise typer.Exit(1 if counts["error"] else 0)
