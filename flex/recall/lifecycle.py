"""The events around prompts: a session's start, and each pause after which its history is worth reading."""

from __future__ import annotations

import time

from flex.base import fast_json, service_socket
from flex.base.home import Home
from flex.cell.projects import branch_at
from flex.history.project import Project
from flex.recall.brief import brief, last_messages, last_summaries
from flex.recall.session import Session, drop_old
from flex.search.scorer.request import Settings

MORE = "Recent work in this project. For more, give the flex tool: @recap ID (a session) or @full ID"
GIT_SECONDS = 0.3
WARM_SECONDS = 0.01
PROMPT_SECONDS = 1.0
"""The first prompt after a compaction keeps this much time for itself when it reads the transcript."""
LONG_AGO = 1
"""A time stamp before any summary."""


def on_start(session: Session) -> str:
    if not session.event.cwd:
        return ""
    if "recall" in session.hooks_on:
        _warm_service(session.home)
    if "capture" in session.hooks_on:
        from flex.recall.capture import catch_up

        catch_up(session.home, session.deadline)
    drop_old(session.home)
    return brief_at_start(session)


def brief_at_start(session: Session) -> str:
    compacted = session.event.source == "compact"
    with _project_of(session) as project:
        if compacted:
            session.set_compaction_announced(0)
            session.set_compacted_at(last_messages(project))
        if not (clone := project.clone_with_namesake()):
            return _inject_brief(session, project, compacted=compacted)
    _meet_new_clone(session, clone)
    with _project_of(session) as project:
        return _inject_brief(session, project, compacted=compacted)


def on_pause(session: Session) -> None:
    """Capture the turn at `stop`, `pre_compact` and `session_end`, and keep track of compactions."""
    name = session.event.name
    if name == "pre_compact":
        session.set_compaction_announced(time.time())
    _capture(session, session.deadline)
    sign = _sign_of_compaction(session)
    if name == "pre_compact" and sign == "pre_compact":
        with _project_of(session) as project:
            session.set_compacted_at(last_messages(project))
    elif name == "stop" and sign == "summary":
        # Such a host may compact without a word. Looking now keeps that work off every prompt.
        with _project_of(session) as project:
            if _new_summaries(session, project, LONG_AGO):
                session.set_compaction_announced(LONG_AGO)


def after_compaction(session: Session) -> str:
    """Return the brief for the first prompt after a compaction was announced, or "" if none took place."""
    announced = session.compaction_announced
    session.set_compaction_announced(0)
    _capture(session, session.deadline - PROMPT_SECONDS)
    with _project_of(session) as project:
        # A compaction can fail or be cancelled, so where a host's history shows them, its summary is the proof.
        if _sign_of_compaction(session) != "pre_compact":
            summaries = _new_summaries(session, project, announced)
            if not summaries:
                return ""
            session.set_compacted_at(summaries)
        return _inject_brief(session, project, compacted=True)


def _warm_service(home: Home) -> None:
    """Have the service start to load the model. Nobody waits for that."""
    line = fast_json.spell({"warm": True, "program": service_socket.program_identity()})
    service_socket.exchange(home, line, WARM_SECONDS, lambda _: False)


def _meet_new_clone(session: Session, root: str) -> None:
    """Let a repository that no cell knows claim the history of the lost folders whose commits it has."""
    from flex.history.derive.identity.update import meet_clone

    meet_clone(session.home, root, GIT_SECONDS)


def _project_of(session: Session) -> Project:
    event = session.event
    return Project(Settings(session.home, event.host), event.cwd, event.session)


def _capture(session: Session, deadline: float) -> None:
    if "capture" in session.hooks_on:
        from flex.recall.capture import capture_turn

        capture_turn(session.home, session.event, deadline)


def _sign_of_compaction(session: Session) -> str:
    return session.dialect.compaction if session.dialect else ""


def _new_summaries(session: Session, project: Project, since: float) -> dict[str, int]:
    """Return, by cell, the session's last summary if it is later than the last compaction that was known."""
    known = session.compacted_at
    return {cell: n for cell, n in last_summaries(project, since).items() if n > known.get(cell, 0)}


def _inject_brief(session: Session, project: Project, *, compacted: bool) -> str:
    if "brief" not in session.hooks_on:
        return ""
    items = brief(project, branch_at(session.event.cwd, session.home), compacted=compacted)
    for item in items:
        # Each compaction takes the last brief out of the context, so its items may come once more.
        item.key += f"@{sum(session.compacted_at.values())}"
    if not items:
        why = "this project has no earlier sessions"
    elif compacted:
        why = "compaction"
    else:
        why = "session start"
    return session.inject("brief", items, why, MORE, project.settings.characters)
