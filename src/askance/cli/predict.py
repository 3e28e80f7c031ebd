"""`askance predict`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import Cropped, Detector, Jobs, Scheduler, option


def predict(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="Files, folders and manifests.")
    ],
    output: Annotated[
        Path | None,
        option("FILE", "Write the table to a .csv, .tsv or .jsonl file.", "-o", "--output"),
    ] = None,
    model: Annotated[
        str | None,
        option(
            "NAME|FILE",
            "Use one model alone: photo (colour), depth (scans and depth frames), "
            "photo-sparse (the image paper's method) or a file from askance train.",
        ),
    ] = None,
    annotate: Annotated[
        Path | None, option("DIR", "Write pictures, videos and timelines of the readings.")
    ] = None,
    summary: Annotated[Path | None, option("FILE", "Write a row for each person.")] = None,
    intrinsics: Annotated[
        str | None, option("FILE|fx,fy,cx,cy", "The camera of the depth frames.")
    ] = None,
    depth_scale: Annotated[
        float | None, option("UNITS_PER_METRE", "By default the recording's own, or else 1000.")
    ] = None,
    cropped: Cropped = False,
    detector: Detector = None,
    sequence: Annotated[
        float | None, option("FPS", "Track people through the files of each folder.")
    ] = None,
    every: Annotated[int, option("N", "Read every Nth frame of a video or sequence.")] = 1,
    start: Annotated[float | None, option("SECONDS", "Read from this time on.")] = None,
    end: Annotated[float | None, option("SECONDS", "Read up to this time.")] = None,
    people: Annotated[
        int | None, option("N", "Join each recording's tracks into this many people.")
    ] = None,
    smooth: Annotated[
        float | None, option("SECONDS", "Average each track's scores over this window.")
    ] = None,
    baseline: Annotated[
        str | None, option("FILE|START:END", "The resting face: a file, or frame numbers.")
    ] = None,
    prior: Annotated[
        str | None, option("LABEL=WEIGHT,...", "Weigh the classes; those left out have 1.")
    ] = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Read every face in scans, depth frames, photos and videos into a table.

    Without -o, the table is printed. Colour and depth of one moment give one row for each face.

    Example: askance predict interview.mp4 --people 2 -o interview.csv
    """
    named = {name: value for name, value in locals().items() if name != "inputs"}
    from askance.analysis.predict import predict
    from askance.options import Options
    from askance.workers import Workers

    options = Options(**{field.name: named[field.name] for field in fields(Options)})
    files = {"output": output, "summary": summary, "annotate": annotate}
    counts = predict(inputs, options, Workers(jobs, scheduler), **files, named=named)
    raise typer.Exit(1 if counts["error"] else 0)
