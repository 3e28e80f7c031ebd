"""`askance render`."""

from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import DatasetPath, Jobs, Scheduler
from askance.errors import UsageError


def render(
    dataset: DatasetPath,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new folder.")],
    yaw: Annotated[
        str, typer.Option(metavar="DEG,...", help="Turns; positive is to image right.")
    ] = "-45,-30,-15,0,15,30,45",
    pitch: Annotated[
        str, typer.Option(metavar="DEG,...", help="Tilts; positive raises the nose.")
    ] = "-30,-15,0,15,30",
    size: Annotated[int, typer.Option(min=16, max=2048, metavar="N", help="Pixels a side.")] = 128,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Render each scan at every yaw and pitch, into a DATASET of face crops.

    Example: askance render heads -o views --yaw=-45,0,45
    """
    from askance.datasets.load import load_dataset
    from askance.datasets.rendered import write_views
    from askance.geometry.pose import HeadPose
    from askance.workers import Workers

    poses = [HeadPose(y, p) for p in _angles(pitch, "--pitch") for y in _angles(yaw, "--yaw")]
    if write_views(load_dataset(dataset), output, poses, size, Workers(jobs, scheduler)):
        raise typer.Exit(1)


def _angles(text: str, option: str) -> list[float]:
    try:
        angles = [float(angle) for angle in text.split(",")]
    except ValueError:
        angles = []
    if not angles or not all(abs(angle) <= 180 for angle in angles):
        raise UsageError(f"{option} takes degrees from -180 to 180, as in -30,0,30; got '{text}'")
    return list(dict.fromkeys(angles))
