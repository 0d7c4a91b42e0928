"""The viewer's routes, and the server that answers them."""

import mimetypes
import os
import socket
from collections.abc import Awaitable, Callable

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.history.presets.resolve import NoSuchSession
from flex.query.answer import Ambiguous
from flex.query.caller import Caller
from flex.serve.ui.gate import Gate, Keys
from flex.serve.ui.pages import conversation, files, notes, sessions, setup, sql, usage
from flex.serve.ui.rendering import FOLDER
from flex.serve.ui.visit import NoHistory, Visit

View = Callable[[Visit], Response]

VIEWS: dict[str, View] = {
    "/": sessions.listing,
    "/session": conversation.session,
    "/turns": conversation.turns,
    "/message": conversation.message,
    "/outline": conversation.outline,
    "/download": conversation.download,
    "/files": files.listing,
    "/file": files.file,
    "/why": files.why_line,
    "/usage": usage.usage,
    "/notes": notes.notes,
    "/sql": sql.sql,
    "/sql-guide": sql.guide,
    "/setup": setup.setup,
    "/recall": setup.recall,
}


class Viewer:
    def __init__(self, home: Home, caller: Caller, cell: str | None, on_bug: Callable[[Exception], FlexError]) -> None:
        """`on_bug` logs an unexpected error, and returns what the user is told of it."""
        self._home = home
        self._caller = caller
        self._cell = cell
        self._on_bug = on_bug

    def serve(self, listener: socket.socket, keys: Keys) -> None:
        """Answer until the process is interrupted."""
        # Windows takes these from its registry, which other programs change, and a browser refuses a wrong one.
        for ending, media_type in ((".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")):
            mimetypes.add_type(media_type, ending)
        routes = [
            *(Route(path, self._endpoint(view)) for path, view in VIEWS.items()),
            Mount("/static", StaticFiles(directory=os.path.join(FOLDER, "static"))),
            Route("/{other:path}", self._endpoint(_no_such_page)),
        ]
        config = uvicorn.Config(
            Gate(Starlette(routes=routes), keys),
            lifespan="off",
            ws="none",
            log_level="critical",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run(sockets=[listener])

    def _endpoint(self, view: View) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            visit = Visit(request, self._home, self._caller, self._cell)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_notice_leaving, request, visit)
                response = await anyio.to_thread.run_sync(self._answer, view, visit)
                tasks.cancel_scope.cancel()
            return response

        return endpoint

    def _answer(self, view: View, visit: Visit) -> Response:
        try:
            return view(visit)
        except NoHistory:
            return visit.page("welcome.html")
        except Ambiguous as several:
            return visit.page("ambiguous.html", rows=several.rows)
        except NoSuchSession as error:
            gone = FlexError(error.message, hint="it may have been forgotten, or its history may not have been read")
            return visit.page("error.html", 404, error=gone)
        except FlexError as error:
            return visit.page("error.html", 400, error=error)
        except Exception as error:  # noqa: BLE001
            # One page's fault must not end the viewer.
            return visit.page("error.html", 500, error=self._on_bug(error))


async def _notice_leaving(request: Request, visit: Visit) -> None:
    """Stop the visit's queries once the browser has gone, or the server ends."""
    try:
        while (await request.receive())["type"] != "http.disconnect":
            pass
    finally:
        visit.is_abandoned = True


def _no_such_page(visit: Visit) -> Response:
    return visit.page("error.html", 404, error=FlexError("there is no such page"))
