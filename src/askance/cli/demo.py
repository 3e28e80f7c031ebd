"""`askance demo`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import Detector


def demo(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where the pictures go.")
    ] = Path("askance-demo"),
    detector: Detector = None,
) -> None:
    """Read a generated head from profile to profile, then a real photo.

    Example: askance demo
    """
    from askance.analysis.demonstration import NEXT_STEPS, photo_lines, picture_paths, sweep_lines
    from askance.io.outputs import DRAWING, check_outputs

    check_outputs((path, DRAWING) for path in picture_paths(output))
    for line in chain(sweep_lines(output, detector), photo_lines(output, detector)):
        print(line, flush=True)
    print(f"The pictures are in {output}\n\n{NEXT_STEPS}")
