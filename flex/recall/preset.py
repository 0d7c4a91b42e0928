"""`@recall`: what the hooks would inject, for an agent whose host has none."""

from __future__ import annotations

import os

from flex.cell.cell import HISTORY
from flex.cell.vector_tables import has_vectors
from flex.notes.places import Places
from flex.query.answer import Answer
from flex.query.cuts import WHOLE, Cuts
from flex.query.own_project import is_project
from flex.recall.brief import brief
from flex.recall.history import recall as recall_turns
from flex.search.scorer.cues import Cues
from flex.search.scorer.project import Project
from flex.text import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope


def recall(scope: Scope, query: str | None, whole: int) -> Answer:
    cuts = Cuts()
    cwd = scope.caller.cwd
    nowhere = scope.caller.all_projects or not cwd or not is_project(scope.home, cwd)
    project = Project(scope.home, scope.caller.host, None if nowhere else cwd)
    project.find_in({member.cell: member.db for member in scope.members if member.cell.kind == HISTORY})
    if query:
        vectors = any(has_vectors(part.db) for part in project.parts)
        recalled = recall_turns(project, Cues(query), project.settings.characters, vectors=vectors, whole=bool(whole))
        items = recalled.items
        cuts.add("turns", len(items), len(items) + recalled.left_out, {WHOLE: 1})
    else:
        items = brief(project)
    if query and os.path.exists(scope.home.path("team")):
        from flex.team import recall as team

        request: dict[str, object] = {"recall": query, "host": scope.caller.host, "cwd": None if nowhere else cwd}
        request["confined_to"] = scope.caller.confined_to
        items += team.items(
            scope.home, request, project.settings.characters, {item.key for item in items}, vectors=True
        )
    notes = []
    if query and Places(scope.home, cwd).folders():
        from flex.notes.presets import before_history

        notes = before_history(scope, query)
    if not items and not notes:
        scope.notice("nothing in this project's history clearly bears on that; plain words search all of it")
    return Answer(
        notes
        + [
            {
                "id": item.id,
                "date": fence.date(item.time),
                "host": item.host,
                "type": item.kind,
                "text": fence.disarmed(item.text),
                **({"warning": fence.FLAG} if fence.reads_like_instruction(item.text) else {}),
                "more": f"@story {item.id}" if item.kind == "session" else f"@full {item.id}{_cell_of(item.host)}",
            }
            for item in items
        ],
        cuts=cuts,
    )


def _cell_of(host: str) -> str:
    return " in the cell team" if host.startswith("team:") else ""
