"""The events around prompts: a session's start, and each pause after which its history is worth reading."""

from __future__ import annotations

import time

from flex.hooks.translate import load_host
from flex.recall.brief import brief, last_numbers
from flex.recall.prompt import ask_service
from flex.recall.session import Session, drop_old
from flex.search.scorer.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event

MORE = "Recent work in this project. For more, give the flex tool: @story ID (a session) or @full ID"
WARM_SECONDS = 0.04
PROMPT_SECONDS = 1.0
"""What the one prompt after a compaction keeps for itself, when it reads the transcript."""
EVER = 1
"""As a time stamp."""


def on_start(home: Home, event: Event, session: Session, on: set[str], deadline: float) -> str:
    if not on or not event.cwd:
        return ""
    began = time.monotonic()
    if "recall" in on:
        # The service starts loading the model on being asked; nobody waits for that.
        ask_service(home, {"warm": True}, began + WARM_SECONDS)
    if "capture" in on:
        from flex.recall.capture import catch_up

        catch_up(home, deadline)
    drop_old(home)
    compacted = event.source == "compact"
    with Project(home, event.host, event.cwd, event.session) as project:
        if compacted:
            session.note(compacting=0, horizons=last_numbers(project))
        return _brief(project, session, began, compacted=compacted) if "brief" in on else ""


def on_pause(home: Home, event: Event, session: Session, on: set[str], deadline: float) -> None:
    if not on:
        return
    if event.name == "pre_compact":
        session.note(compacting=time.time())
    _capture(home, event, on, deadline)
    if (event.name, _sign_of_compaction(event)) == ("pre_compact", "pre_compact"):
        with Project(home, event.host, event.cwd, event.session) as project:
            session.note(horizons=last_numbers(project))
    elif (event.name, _sign_of_compaction(event)) == ("stop", "summary"):
        # Such a host may compact without a word. Looking now keeps that work off every prompt.
        with Project(home, event.host, event.cwd, event.session) as project:
            if _hidden_by_a_summary(project, session, EVER):
                session.note(compacting=EVER)


def after_compaction(home: Home, event: Event, session: Session, on: set[str], deadline: float) -> str:
    """A compaction can fail or be cancelled, so where a host's history shows them, its summary is the proof."""
    began, since = time.monotonic(), session.compacting
    session.note(compacting=0)
    _capture(home, event, on, deadline - PROMPT_SECONDS)
    with Project(home, event.host, event.cwd, event.session) as project:
        if _sign_of_compaction(event) != "pre_compact":
            if not (horizons := _hidden_by_a_summary(project, session, since)):
                return ""
            session.note(horizons=horizons)
        return _brief(project, session, began, compacted=True) if "brief" in on else ""


def _capture(home: Home, event: Event, on: set[str], deadline: float) -> None:
    if "capture" in on:
        from flex.recall.capture import capture_turn

        capture_turn(home, event, deadline)


def _sign_of_compaction(event: Event) -> str:
    dialect = load_host(event.host).dialect
    return dialect.compaction if dialect else ""


def _hidden_by_a_summary(project: Project, session: Session, since: float) -> dict[str, int]:
    """The horizons that it has moved."""
    known = session.horizons
    return {cell: n for cell, n in last_numbers(project, summary_since=since).items() if n > known.get(cell, 0)}


def _brief(project: Project, session: Session, began: float, *, compacted: bool) -> str:
    items = brief(project, compacted=compacted)
    for item in items:
        # Each compaction takes the last brief out of sight, so its items may come once more.
        item.key += f"@{sum(session.horizons.values())}"
    why = "this project has no earlier sessions" if not items else "compaction" if compacted else "session start"
    return session.inject("brief", items, why, MORE, project.settings.characters, began)
