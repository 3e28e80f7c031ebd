"""What the page of a table asks of the server."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from askance.errors import InputError
from askance.viewer.checked_table import CheckedTable
from askance.viewer.media import played_as
from askance.viewer.server import body_of

_MOST_EDIT_BYTES = 4096
_MOST_NUMBER = 10**9


def table_routes(path: Path, events: Path | None) -> list[BaseRoute]:
    """The routes for one table, which is read now."""
    table = CheckedTable(path, events)

    def get(pattern: str, answer: Callable[..., Any], media_type: str | None = None) -> Route:
        def respond(request: Request) -> Response:
            try:
                if max(request.path_params.values(), default=0) > _MOST_NUMBER:
                    raise IndexError
                content = answer(**request.path_params)
            except IndexError as error:
                raise HTTPException(404) from error
            if isinstance(content, Response):
                return content
            return Response(content, media_type=media_type) if media_type else _json(content)

        return Route(pattern, respond)

    def original(number: int) -> Response:
        if (media_type := played_as(file := table.file_of(number))) is None:
            raise HTTPException(404)
        return FileResponse(file, media_type=media_type)

    async def correct(request: Request) -> Response:
        try:
            edit = json.loads(await body_of(request, _MOST_EDIT_BYTES))
        except (ValueError, RecursionError):
            edit = None
        if not edit or not isinstance(edit, dict):
            raise InputError("that is no correction")
        return _json(await run_in_threadpool(table.correct, edit))

    return [
        get("/api/table", table.overview),
        get("/api/gallery", table.gallery),
        get("/api/gallery/{number:int}.jpg", lru_cache(2000)(table.picture), "image/jpeg"),
        get("/api/recordings/{number:int}/tracks", table.tracks),
        get("/api/recordings/{number:int}/rows", table.rows, "application/octet-stream"),
        get("/api/recordings/{number:int}/playback", table.playback),
        get("/api/recordings/{number:int}/original", original),
        get(
            "/api/recordings/{number:int}/clips/{index:int}", lru_cache(12)(table.clip), "video/mp4"
        ),
        Route("/api/edits", correct, methods=["POST"]),
        Route("/api/undo", lambda request: _json(table.correct(None)), methods=["POST"]),
    ]


def _json(content: Any) -> Response:
    """In ASCII, since a file's name may not be Unicode."""
    return Response(json.dumps(content), media_type="application/json")
