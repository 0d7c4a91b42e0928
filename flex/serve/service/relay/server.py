"""The child that answers HTTP: the SDK's server, behind a gate that every request passes first."""

import hmac
import os
import socket

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from flex.base.home import Home
from flex.base.system import processes
from flex.net import listening
from flex.query.caller import Caller
from flex.serve.mcp.answering import GAVE_UP
from flex.serve.mcp.server import build
from flex.serve.service.background import RELAY
from flex.serve.service.children import join_parent
from flex.serve.service.relay import state


def main(descriptor: str) -> int:
    listener = processes.take_socket(descriptor)
    home = join_parent(RELAY, urgent=True)
    settings = state.settings(home)
    if settings is None:
        return 1
    anyio.run(_serve, home, settings, listener)
    return 0


async def _serve(home: Home, settings: state.Settings, listener: socket.socket) -> None:
    server = build(home, on_stuck=lambda: os._exit(GAVE_UP), remote=Caller.remote(list(settings.cells)))
    # Without sessions or streams, a restart loses nothing and a tunnel that buffers does no harm.
    sessions = StreamableHTTPSessionManager(server, stateless=True, json_response=True, json_cancel_on_disconnect=True)
    app = CORSMiddleware(
        Gate(sessions.handle_request, home, settings),
        allow_origins=settings.origins,
        allow_methods=["POST"],
        allow_headers=["*"],
    )
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        # Strangers' malformed requests are warnings, and must not fill the disk.
        log_level="error",
        access_log=False,
        server_header=False,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
    )
    async with sessions.run():
        await uvicorn.Server(config).serve(sockets=[listener])


class Gate:
    """Refuses a request from a strange origin, without the token, or for a cell that has been replaced.

    `Host` is not checked, since a tunnel passes its own; a page that rebinds a name to us still sends an Origin.
    """

    def __init__(self, app: ASGIApp, home: Home, settings: state.Settings) -> None:
        self._app = app
        self._home = home
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        if any(origin.lower() not in self._settings.origins for origin in headers.getlist("origin")):
            return _refuse(403, "this origin is not allowed", "the relay's owner can add it with --allow-origin")
        token = listening.bearer_token(headers.get("authorization", ""))
        if not hmac.compare_digest(listening.token_digest(token), self._settings.token_sha256):
            hint = "send the header `Authorization: Bearer TOKEN`"
            return _refuse(401, "the token is missing or wrong", hint, {"WWW-Authenticate": 'Bearer realm="flex"'})
        if scope["path"].rstrip("/") != state.PATH:
            return _refuse(404, "there is nothing at this path", f"MCP is at {state.PATH}")
        if state.replaced(self._home, self._settings):
            return _refuse(503, "a cell was replaced by another", "the relay's owner must run `flex relay start` again")
        return None


def _refuse(status: int, message: str, hint: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message, "hint": hint}, status, headers)
