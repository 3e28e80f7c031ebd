"""`askance view`."""

from pathlib import Path
from typing import Annotated

import typer

from askance.cli.options import Events, option
from askance.errors import UsageError


def view(
    table: Annotated[
        Path | None, typer.Argument(metavar="TABLE", help="A table that `predict` wrote.")
    ] = None,
    camera: Annotated[
        bool, typer.Option("--camera", help="Read the browser's camera live instead.")
    ] = False,
    events: Events = None,
    model: Annotated[str | None, option("NAME|FILE", "The model that reads the camera.")] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
) -> None:
    """Check a table against its recordings on a local page, and correct its tracks.

    The page is served to this machine alone, until Ctrl-C.

    \b
    Examples:
      askance view readings.csv
      askance view --camera
    """
    if (table is None) != camera or (camera and events) or (model and not camera):
        raise UsageError(
            "give a TABLE, with or without --events; or --camera, with or without --model"
        )
    from askance.viewer.server import listen, serve

    with listen(port) as listener:
        if table:
            from askance.viewer.table_pages import table_routes

            serve(listener, "table.html", table_routes(table, events), not no_browser)
        else:
            from askance.viewer.camera_pages import camera_routes

            serve(listener, "camera.html", camera_routes(model), not no_browser)
