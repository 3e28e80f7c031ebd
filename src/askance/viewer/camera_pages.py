"""What the camera's page asks of the server: the readings of each frame, and at last all rows."""

import math
import threading
from io import BytesIO, TextIOWrapper
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from PIL import Image
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from askance.analysis.reading import table_columns
from askance.analysis.session import Session
from askance.errors import InputError, UsageError
from askance.io.photos import to_rgb
from askance.io.sources import Photo
from askance.io.tables import csv_writer
from askance.labels import ACTION_UNITS, UNIT_NAMES
from askance.limits import check_limit
from askance.palette import PERSON_COLOURS, expression_colours
from askance.viewer.server import body_of

_SMOOTH_S = 0.2
_MOST_BYTES, _MOST_PIXELS = 8_000_000, 10_000_000


def camera_routes(model: str | None) -> list[BaseRoute]:
    """The routes of one live session. Frames are never stored; rows wait in a temporary file."""
    session, lock = Session(model=model, smooth=_SMOOTH_S), threading.Lock()
    if not session.options.uses("crops"):
        raise UsageError("the camera needs a model that reads photos")
    labels, spool = session.options.labels, TemporaryFile()  # noqa: SIM115 - it lives as the server does
    write = csv_writer(TextIOWrapper(spool, "utf-8", newline=""), table_columns(labels))
    last_s = [0.0]

    def about(request: Request) -> Response:
        names = dict(zip(ACTION_UNITS, UNIT_NAMES, strict=True))
        colours = {"people": PERSON_COLOURS, "labels": expression_colours(labels)}
        return JSONResponse(
            {"labels": labels, "units": names, "colours": colours, "time_s": last_s[0]}
        )

    def process(jpeg: bytes, time_s: float) -> list[dict[str, Any]]:
        with lock:
            last_s[0] = time_s
            rows = [
                vars(r) | {"source": "camera"}
                for r in session.process(Photo(_decoded(jpeg), time_s))
            ]
            for row in rows:
                write(row)
        return [row for row in rows if row["status"] == "ok"]

    async def frame(request: Request) -> Response:
        try:
            time_s = float(request.query_params.get("time_s", ""))
        except ValueError:
            time_s = math.nan
        if not last_s[0] <= time_s < math.inf:
            raise InputError("Another window is using the camera's session. Close it, and reload.")
        return JSONResponse(
            await run_in_threadpool(process, await body_of(request, _MOST_BYTES), time_s)
        )

    def baseline(request: Request) -> Response:
        with lock:
            session.set_baseline()
        return JSONResponse({})

    def rows(request: Request) -> Response:
        with lock:
            spool.seek(0)
            headers = {"Content-Disposition": 'attachment; filename="camera.csv"'}
            return Response(spool.read(), headers=headers, media_type="text/csv")

    return [
        Route("/api/about", about),
        Route("/api/frame", frame, methods=["POST"]),
        Route("/api/baseline", baseline, methods=["POST"]),
        Route("/camera.csv", rows),
    ]


def _decoded(jpeg: bytes) -> np.ndarray:
    try:
        with Image.open(BytesIO(jpeg), formats=["JPEG"]) as image:
            check_limit(image.width * image.height, _MOST_PIXELS, "pixels")
            return to_rgb(image)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError("A frame must be a JPEG picture.") from error
