"""A session, and the pieces of it that its page fetches."""

import hashlib
import re
import shlex
from typing import cast, get_args

from starlette.responses import Response

from flex.history.presets.transcript import pages
from flex.history.presets.transcript.model import Page
from flex.history.presets.transcript.outline import read_outline
from flex.serve.ui import saved
from flex.serve.ui.visit import Visit


def session(visit: Visit) -> Response:
    page = _page(visit)
    return visit.page("session.html", page=page, side="around", state=_state(page), resume=_resume(visit, page))


def turns(visit: Visit) -> Response:
    """Show the page on one side of a message. Given the browser's `state`, show nothing unless it has changed."""
    page = _page(visit)
    state = _state(page)
    if state == visit.text("state"):
        return Response(status_code=204)
    return visit.page("turns.html", page=page, side=visit.text("side"), state=state)


def message(visit: Visit) -> Response:
    found, session = visit.read(lambda scope: pages.read_message(scope, visit.required("id")))
    return visit.page("message.html", message=found, folder=session["primary_cwd"])


def outline(visit: Visit) -> Response:
    return visit.page("outline.html", outline=visit.read(lambda scope: read_outline(scope, visit.required("id"))))


def download(visit: Visit) -> Response:
    page = visit.read(lambda scope: pages.read_whole(scope, visit.required("id")))
    name = re.sub(r"[^A-Za-z0-9]+", "-", page.session["title"] or "").strip("-")[:60].lower() or "session"
    headers = {"Content-Disposition": f'attachment; filename="{name}.html"'}
    return Response(saved.as_html(page, visit.notices), headers=headers, media_type="text/html")


def _page(visit: Visit) -> Page:
    side = cast(pages.Side, visit.choice("side", get_args(pages.Side)))
    return visit.read(lambda scope: pages.read_page(scope, visit.required("id"), side))


def _state(page: Page) -> str:
    return hashlib.sha256(ascii((page.turns, page.later_id)).encode()).hexdigest()[:16]


def _resume(visit: Visit, page: Page) -> str | None:
    session_id = page.session["session_id"]
    # A transcript names its own id, and this is pasted into a shell that may not be POSIX's.
    if not re.fullmatch(r"\w[\w.:@/-]*", session_id):
        return None
    return shlex.join(["flex", "resume", session_id, *(("--cell", visit.cell) if visit.cell else ())])
