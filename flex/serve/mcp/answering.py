"""Turns a query into the pages of its answer. The worker, the service and the relay all do it here, and so alike."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.query.caller import NO_PROJECT
from flex.serve.mcp import reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.base.home import Home
    from flex.query.answer import Answer
    from flex.serve.mcp.query import Query
    from flex.serve.mcp.wire import Json

STOP_SECONDS = 3.0
"""How long a cancelled query has to stop."""
GAVE_UP = 75
"""The exit code of a process that ended itself to be rid of a cancelled query. Its other calls did no wrong."""
ONE_PROJECT = 'This project alone was read; params {"projects": "all"} asks the user for the others'


def pages(home: Home, query: Query, ask: Callable[..., Answer], cancelled: Callable[[], bool]) -> list[bytes]:
    """Return at least one page. `ask` is that of the engine or of the gateway."""
    caller = query.caller
    try:
        answer = ask(home, query.text, cell=query.cell, params=query.params, caller=caller, cancelled=cancelled)
    except FlexError as error:
        if caller.confined_to is None:
            raise
        # What was not found may be in another project. This is said whether or not it is.
        reach = ONE_PROJECT if caller.confined_to else NO_PROJECT
        raise FlexError(error.message, hint=". ".join(filter(None, (error.hint, reach)))) from error
    return reply.pages(answer.for_json().rows, in_parts=answer.in_parts, notices=answer.notices)


def for_front(made: list[bytes]) -> Json:
    return {"pages": [page.decode() for page in made]}


def as_failure(error: Exception) -> FlexError:
    """Return the error that the agent is shown.

    A fault of ours must cost the agent one call, and read as a failed call rather than as a broken server.
    """
    if isinstance(error, FlexError):
        return error
    import logging

    logging.getLogger(__name__).error("a query failed unexpectedly", exc_info=error)
    hint = "try a simpler query; if that fails too, run `flex health`"
    return FlexError(f"flex failed: {type(error).__name__}: {error}", hint=hint)
