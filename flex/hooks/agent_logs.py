"""What Kimi Code's payloads leave out, read from the logs of the session's agents.

Its `stop` has no reply, and is the same for a sub-agent as for the main one.
"""

from __future__ import annotations

import os
import time

from flex.base.home import Home
from flex.hooks.fields import text_at, value_at
from flex.hooks.transcript_tail import last_records
from flex.hosts.place import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.hooks.event import Event
    from flex.hosts import Host

MAIN, LOG = "main", "wire.jsonl"
WAIT_SECONDS = 0.25
"""The step that ended may not be on the disk yet."""


def complete_stop(event: Event, host: Host, pattern: str) -> None:
    """Give the event its transcript and its reply, or else the id of the sub-agent that has stopped."""
    if not event.session.replace("_", "").replace("-", "").isalnum():
        return
    home = Home()
    folder = next(Place(pattern.format(session=event.session)).matches(home, host.place.resolve(home)), None)
    if folder is None:
        return
    event.transcript = os.path.join(folder, MAIN, LOG)
    limit = time.monotonic() + WAIT_SECONDS
    while (reply := _final_reply(event.transcript)) is None and time.monotonic() < limit:
        time.sleep(0.01)
    if reply is not None:
        event.reply = reply
    elif _has_sub_agents(folder):
        event.agent_id = "sub-agent"


def _final_reply(log: str) -> str | None:
    """Return the last text of the agent's last step. Return None if it is at work, or its turn is over."""
    is_ended = False
    for record in last_records(log):
        kind = value_at(record, "event.type|type")
        if kind == "step.end" and not is_ended:
            is_ended = True
        elif kind in ("turn.ended", "tool.call", "tool.result"):
            return None
        elif kind == "step.begin":
            return "" if is_ended else None
        elif is_ended and (text := text_at(record, "event.part.text")):
            return text
    return None


def _has_sub_agents(folder: str) -> bool:
    try:
        return any(name != MAIN for name in os.listdir(folder))
    except OSError:
        return False
