"""flex's own hooks: a brief when a session starts, recall on each prompt, and capture when a turn ends."""

from __future__ import annotations

import os

from flex.base.home import MARKER
from flex.recall import switches
from flex.recall.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event


def handle(home: Home, event: Event, deadline: float, session: Session | None = None) -> str:
    """The context to inject, if any, by `deadline` on the monotonic clock."""
    # An entry left behind must not bring back a deleted data folder. In a read-only one, repeats could not be known.
    if not os.path.exists(home.path(MARKER)) or not os.access(home.data, os.W_OK):
        return ""
    try:
        return _handle(home, event, session or Session(home, event), deadline)
    except OSError:
        # The disk is full, or a part of the folder is read-only. `flex health` tells the user.
        return ""


def _handle(home: Home, event: Event, session: Session, deadline: float) -> str:
    on = switches.hooks_on(home, event.session, event.cwd)
    if event.name == "prompt":
        from flex.recall.prompt import on_prompt

        return on_prompt(home, event, session, on, deadline)
    from flex.recall import lifecycle

    if event.name == "session_start":
        return lifecycle.on_start(home, event, session, on, deadline)
    lifecycle.on_pause(home, event, session, on, deadline)
    return ""
