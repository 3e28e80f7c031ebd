"""A server that only this machine's user can reach: on loopback, under a secret path."""

import logging
import secrets
import socket
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askance.errors import InputError, UsageError

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # recordings of people must not linger in a browser's cache
}


def listen(port: int) -> socket.socket:
    """A socket on loopback."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"port {port} is in use or not allowed: choose another --port, or leave it out"
        ) from error


def serve(listener: socket.socket, page: str, routes: Sequence[BaseRoute], opens: bool) -> None:
    """Serve a page and its routes until Ctrl-C."""
    server, address = make_server(listener, page, routes)
    print(address, flush=True)
    logging.getLogger("askance").info("The page is at that address. Ctrl-C ends it.")
    if opens:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run([listener])


def make_server(
    listener: socket.socket, page: str, routes: Sequence[BaseRoute]
) -> tuple[uvicorn.Server, str]:
    """The server, not yet running, and the page's address."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}

    def static(request: Request) -> Response:
        if (path := files.get(request.path_params.get("name", page))) is None:
            raise HTTPException(404)
        return FileResponse(path, media_type=_TYPES[path.suffix])

    def refusal(request: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    own = [Route("/", static), Route("/static/{name}", static), *routes]
    handlers: Any = dict.fromkeys((InputError, UsageError, OSError), refusal)
    app = _Guard(
        Starlette(routes=[Mount(f"/{token}", routes=own)], exception_handlers=handlers), token, port
    )
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config), f"http://127.0.0.1:{port}/{token}/"


async def body_of(request: Request, most_bytes: int) -> bytes:
    """A request's body, refused as soon as it is too long."""
    body = bytearray()
    async for part in request.stream():
        if len(body := body + part) > most_bytes:
            raise HTTPException(413, f"That is more than the limit of {most_bytes:,} bytes.")
    return bytes(body)


class _Guard:
    """Refuses other sites' pages, which reach loopback too, and other users of this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host, token = headers.get("host"), [*scope["raw_path"].split(b"/"), b""][1]
        is_own = host in self._hosts and headers.get("origin") in (None, f"http://{host}")
        if is_own and secrets.compare_digest(token, self._token):
            await self._app(scope, receive, send_with_headers)
        else:
            refusal = PlainTextResponse("Open the whole address that `askance view` printed.", 403)
            await refusal(scope, receive, send_with_headers)
