"""The log of what users' hooks did, for `flex hook log`. It holds no prompt, command or reason."""

from __future__ import annotations

import os
import time

from flex.base.errors import FlexError
from flex.base.home import MARKER
from flex.base.json_lines import Log
from flex.hooks.answers import STOP_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.hooks.answers import Answer
    from flex.hooks.event import Event

MAX_BYTES = 128 * 1024
"""The limit of the log, and of the one before it."""


def record(home: Home, event: Event, answer: Answer, unable_to: str, *, is_denied: bool) -> None:
    """Log what came of the answer, if that is possible. An entry left behind must not bring back a deleted data folder.

    `unable_to` is what the host could not do for the call, and `is_denied` whether it was refused for any reason.
    """
    entry = {
        "timestamp": int(time.time()),
        "hook": answer.hook,
        "host": event.host,
        "session": event.session[:100],
        "event": event.name,
        "reason": _describe(answer, event, unable_to, is_denied),
    }
    try:
        if os.path.exists(home.path(MARKER)):
            _log(home).append(entry)
    except (OSError, FlexError):
        return


def entries(home: Home) -> list[dict[str, Any]]:
    """Return the log, oldest first."""
    return _log(home).entries()


def _describe(answer: Answer, event: Event, unable_to: str, is_denied: bool) -> str:
    subject = f"a call of {event.tool[:100]}" if event.tool else "a call"
    if answer.reply.deny and event.name in STOP_EVENTS:
        done = "sent the agent back to work"
    elif answer.reply.deny and event.name == "prompt":
        done = "blocked a prompt"
    elif answer.reply.deny:
        done = f"denied {subject}"
    elif answer.reply.ask and unable_to == "ask":
        done = f"denied {subject}, as the host cannot ask"
    elif answer.reply.input is not None and unable_to == "rewrite":
        done = f"denied {subject}, as the host cannot rewrite one"
    elif answer.reply.ask and is_denied:
        done = f"would have asked about {subject}, which was denied"
    elif answer.reply.ask:
        done = f"asked about {subject}"
    else:
        done = f"rewrote {subject}"
    return f"{done}, since it {answer.fault[:400]}" if answer.fault else done


def _log(home: Home) -> Log:
    return Log(home, "logs", "hook-decisions.jsonl", most_bytes=MAX_BYTES)
