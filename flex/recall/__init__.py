"""flex's memory as a hook handler: a brief at the start, recall on prompts, hints at tool calls, capture after turns.

Every hook call imports this, tool calls too, so each event imports its own work.
"""

from __future__ import annotations

import os

from flex.base.home import MARKER
from flex.hooks.dispatch import InProcessHandler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.recall.moments import Moment
    from flex.recall.session import Session

NAME = "memory"
HINT_EVENTS = ("pre_tool", "post_tool", "tool_failure")
SECONDS = {"session_start": 3.0, "prompt": 2.0, "stop": 4.0, "pre_compact": 4.0, "session_end": 2.0}
SECONDS |= dict.fromkeys(HINT_EVENTS, 2.0)


def handle(home: Home, event: Event, deadline: float, session_type: type[Session] | None = None) -> str:
    """Return the context to inject, if any, by `deadline` on the monotonic clock."""
    moment = None
    if event.name in HINT_EVENTS:
        from flex.recall.moments import Moment

        if not (moment := Moment(event)):
            return ""
    # An entry left behind must not bring back a deleted data folder. In a read-only one, repeats could not be known.
    if not os.path.exists(home.path(MARKER)) or not os.access(home.data, os.W_OK):
        return ""
    from flex.recall.session import Session

    try:
        return _route((session_type or Session)(home, event, deadline), moment)
    except OSError:
        # The disk is full, or a part of the folder is read-only. `flex health` tells the user.
        return ""


def _route(session: Session, moment: Moment | None) -> str:
    if not session.hooks_on:
        return ""
    if moment:
        from flex.recall.hints import on_tool

        return on_tool(session, moment)
    if session.event.name == "prompt":
        from flex.recall.prompt import on_prompt

        is_due = session.is_brief_late and "brief" in session.hooks_on and session.event.cwd
        if is_due and session.is_first_time("brief"):
            from flex.recall.lifecycle import brief_at_start

            return f"{brief_at_start(session)}\n\n{on_prompt(session)}".strip()
        return on_prompt(session)
    from flex.recall import lifecycle

    if session.event.name == "session_start":
        return lifecycle.on_start(session)
    lifecycle.on_pause(session)
    return ""


HANDLER = InProcessHandler(NAME, SECONDS, handle)
