"""Recall for one prompt: by the service, which has the vectors warm, or else here by keywords."""

from __future__ import annotations

import os
import time

from flex.base import fast_json
from flex.hooks.translate import load_host
from flex.search.scorer.cues import NO_SUBJECT, Cues
from flex.search.scorer.settings import Settings
from flex.text import fence
from flex.text.item import Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.recall.session import Session

MORE = "For one in full, give the flex tool: @full ID"
ACCEPT_SECONDS = 0.25
ANSWER_SECONDS = 0.5


def on_prompt(home: Home, event: Event, session: Session, on: set[str], deadline: float) -> str:
    if not on or not event.cwd:
        return ""
    began, most = time.monotonic(), Settings(home, event.host).characters
    if "capture" in on and _is_told_only_now(event):
        from flex.recall.capture import hold_prompt

        hold_prompt(home, event)
    if session.compacting:
        from flex.recall.lifecycle import after_compaction

        # This host did not say that it had compacted, so the brief takes this prompt's place.
        if brief := after_compaction(home, event, session, on, deadline):
            return brief
    if "recall" not in on:
        return ""
    cues = Cues(event.prompt)
    if not cues.has_subject:
        return session.inject("recall", [], NO_SUBJECT, MORE, most, began)
    request: dict[str, object] = {
        "recall": cues.text,
        "host": event.host,
        "cwd": event.cwd,
        "session": event.session,
        "agent": home.env.get("FLEX_AGENT", ""),
        "horizons": session.horizons,
        "room": fence.room_inside(most, MORE),
    }
    reply = ask_service(home, request, deadline)
    if reply is None:
        from flex.recall.request import answer

        reply = answer(home, request, vectors=False)
    if time.monotonic() > deadline:
        # The host would drop them, and they would count as given.
        reply = {"items": [], "why": "out of time"}
    return session.inject("recall", [Item(**item) for item in reply["items"]], reply["why"], MORE, most, began)


def ask_service(home: Home, request: dict[str, object], deadline: float) -> dict[str, Any] | None:
    """Leaves at least half of the time for doing without it."""
    if not os.path.exists(home.path("run")):
        return None
    from flex.base import service_socket

    spare = max(0.001, (deadline - time.monotonic()) / 4)
    line = fast_json.spell({**request, "program": service_socket.program_identity()})
    received = service_socket.exchange(
        home, line, min(ACCEPT_SECONDS, spare), lambda waited: waited < min(ANSWER_SECONDS, spare)
    )
    reply = fast_json.parse_object(received)
    return reply if reply and "items" in reply else None


def _is_told_only_now(event: Event) -> bool:
    dialect = load_host(event.host).dialect
    return bool(dialect and dialect.null_transcript and event.raw.get(dialect.fields["transcript"], "") is None)
