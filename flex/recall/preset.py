"""`@recall`: what the hooks would inject, for an agent whose host has none."""

from __future__ import annotations

from flex.cell.cell import HISTORY
from flex.history.project import Project
from flex.query.answer import Answer
from flex.query.cuts import WHOLE, Cuts
from flex.query.own_project import is_project
from flex.recall import core
from flex.recall.brief import brief
from flex.search.scorer.request import Request, Settings
from flex.search.scorer.terms import QueryTerms
from flex.text import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope
    from flex.text.fence import Item


def recall(scope: Scope, query: str | None, whole: int) -> Answer:
    settings = Settings(scope.home, scope.caller.host)
    cells = {member.cell: member.db for member in scope.members if member.cell.kind == HISTORY}
    cuts = Cuts()
    if query:
        request = Request(
            settings,
            scope.caller,
            QueryTerms(query),
            characters=settings.characters,
            project_folder=_project_folder(scope),
            use_vectors=True,
            is_explicit=True,
            whole=bool(whole),
            history_cells=cells,
        )
        recalled = core.recall(request)
        items = recalled.items
        cuts.add("rows", len(items), len(items) + recalled.left_out, {WHOLE: 1})
    else:
        with Project(settings, _project_folder(scope), open_cells=cells) as project:
            items = brief(project)
    if not items:
        scope.notice("nothing in this project's history clearly bears on that; plain words search all of it")
    return Answer([_row(item) for item in items], cuts=cuts)


def _project_folder(scope: Scope) -> str | None:
    """Return the caller's folder, or None if it asked for all projects or works in none."""
    cwd = scope.caller.cwd
    if scope.caller.all_projects or not cwd or not is_project(scope.home, cwd):
        return None
    return cwd


def _row(item: Item) -> dict[str, object]:
    row: dict[str, object] = {
        "id": item.id,
        "date": fence.date(item.time),
        "host": item.host,
        "type": item.kind,
        "text": fence.disarmed(item.text),
    }
    if fence.reads_like_instruction(item.text, item.kind):
        row["warning"] = fence.FLAG
    row |= item.marks
    row["more"] = _query_for_more(item)
    return row


def _query_for_more(item: Item) -> str:
    if item.host.startswith("team:"):
        return f"@full {item.id} in the cell team"
    if item.kind == "note":
        return f"@notes id={item.id}"
    if item.kind == "session":
        return f"@story {item.id}"
    return f"@full {item.id}"
