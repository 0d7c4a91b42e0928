"""Asks the service. Whatever goes wrong with it, the caller can still answer by itself."""

from __future__ import annotations

import json
import os

from flex.base import service_socket
from flex.base.errors import FlexError
from flex.query.answer import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from flex.base.home import Home

ACCEPT_SECONDS = 2.0
ANSWER_SECONDS = 34.0


def ask(home: Home, request: dict[str, object], cancelled: Callable[[], bool] | None) -> Answer | None:
    """Return the answer, or None if the service did not answer."""
    reply = send(home, request, cancelled)
    if reply is None:
        return None
    return Answer(reply["rows"], in_parts=reply["in_parts"], notices=reply["notices"])


def send(home: Home, request: dict[str, object], cancelled: Callable[[], bool] | None) -> dict[str, Any] | None:
    """Return the service's reply, if it gave one. One that is an error is raised."""

    def waiting(seconds: float) -> bool:
        if cancelled is not None and cancelled():
            raise FlexError("the query was cancelled")
        if seconds > ANSWER_SECONDS:
            raise FlexError(
                "the query was stopped at its time limit", hint="narrow it; if it is small, see `flex health`"
            )
        return True

    line = json.dumps({**request, "zone": os.environ.get("TZ"), "program": service_socket.program_identity()})
    try:
        reply: dict[str, Any] = json.loads(service_socket.exchange(home, line, ACCEPT_SECONDS, waiting))
    except ValueError:
        return None
    if "error" in reply:
        raise FlexError(reply["error"], hint=reply["hint"])
    return reply
