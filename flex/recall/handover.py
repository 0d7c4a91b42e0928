"""The `@recap` of the session that a prompt asks to carry on, cut to the size of an injection."""

from __future__ import annotations

from typing import Any

from flex.base.errors import FlexError
from flex.cell import store
from flex.cell.cell import Cell
from flex.history.presets.recap.preset import recap
from flex.history.project import Project
from flex.query.caller import Access, Caller
from flex.query.scope import Scope
from flex.recall import carry_on
from flex.recall.brief import has_own_reply, latest_sessions
from flex.search.scorer.excerpt import opening
from flex.search.scorer.request import Recalled, Request
from flex.text import fence
from flex.text.fence import Item, key_of
from flex.text.words import split_words

SESSIONS_TRIED = 8
LATEST = 3
"""How many commits, pull requests and open ends are named."""

Parts = dict[str, list[dict[str, Any]]]


def recall(request: Request, asked: carry_on.CarryOn) -> Recalled:
    """Return the recap, or nothing if the project has no such session."""
    with Project(request.settings, request.project_folder, request.session) as project:
        # In the middle of a conversation, "where we left off" means that conversation.
        if asked.who == carry_on.UNSAID and has_own_reply(project):
            return Recalled([])
        project.cells = [part for part in project.cells if _is_meant(part.cell, asked.who, request.caller.host)]
        latest = latest_sessions(project, SESSIONS_TRIED)
    if asked.session_id:
        latest = [item for item in latest if item.id == asked.session_id]
    if not latest:
        return Recalled([])
    chosen = max(latest, key=lambda item: len(asked.topic & set(split_words(item.text.lower()))))
    cells = [part.cell for part in project.cells if part.cell.module == chosen.host]
    try:
        parts = _recap(request, cells, chosen.id)
    except (FlexError, *store.STORAGE_ERRORS):
        return Recalled([])
    return Recalled(_items(chosen, _lines(parts), request.characters), carry_on.WHY)


def _is_meant(cell: Cell, who: str, asking_host: str | None) -> bool:
    if who == carry_on.OTHER_HOST:
        return cell.module != asking_host
    return who in (carry_on.ANY_HOST, carry_on.UNSAID, cell.module)


def _recap(request: Request, cells: list[Cell], session_id: str) -> Parts:
    """Run the preset as the host's own tool would, but without a refresh, for which a prompt has no time."""
    host, folder = request.caller.host, str(request.project_folder)
    scope = Scope(request.home, cells[0].name, Caller(host, folder, confined_to=[folder]), [], None)
    try:
        scope.open(cells, Access(request.home, host), {})
        return recap(scope, session_id, 0).parts
    finally:
        scope.close()


def _lines(parts: Parts) -> list[str]:
    """Return the goal, the work, what is open and the last word, a line each."""
    (about,) = parts["session"]
    requests = [row["asked"] for row in parts["goal"]]
    pulls = [f"#{row['number']} {row['did']}" for row in parts["pull_requests"] if row["number"]]
    commits = [" ".join(filter(None, (row["sha"], row["subject"], row["note"]))) for row in parts["commits"]]
    work = {
        "Branch": [about["git_branch"]] if about["git_branch"] else [],
        "Pull requests": pulls[-LATEST:],
        "Last commits": commits[-LATEST:],
        "Checks": list({row["kind"]: f"{row['kind']} {row['result']}" for row in parts["checks"]}.values()),
        "Changed": [row["path"] for row in parts["files"]][:5],
        "Decided": [row["text"] for row in parts["decisions"]][-1:],
    }
    lines = [
        {"Goal": [opening(asked, 300) for asked in requests[:1]], "Last asked": requests[1:][-1:]},
        work,
        {"Open": [f"({row['kind']}) {row['text']}" for row in parts["open_ends"]][: 2 * LATEST]},
        {"Last said": [row["text"] for row in parts["last_reply"]][:1]},
    ]
    worded = [" | ".join(f"{name}: {'; '.join(said)}" for name, said in line.items() if said) for line in lines]
    return [" ".join(line.split()) for line in worded if line]


def _items(chosen: Item, lines: list[str], room: int) -> list[Item]:
    """Share the room among the lines. What a short one leaves over goes to the longer ones."""
    items = {
        line: Item(chosen.id, chosen.host, "session", chosen.time, "", "its recap", key_of(line)) for line in lines
    }
    for at, line in enumerate(sorted(items, key=len)):
        item = items[line]
        item.text = opening(line, max(60, room // (len(items) - at) - fence.length(item)))
        room -= fence.length(item)
    return list(items.values())
