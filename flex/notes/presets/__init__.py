"""`@recall` and `@notes` on the notes cell."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.base.times import local_day
from flex.notes import listing, recall_rows, stored
from flex.notes.files.markdown import clean_tags
from flex.notes.visibility.member import NotesMember
from flex.notes.visibility.visible import VisibleNotes, quoted
from flex.query.answer import Answer
from flex.query.cuts import Cuts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.scope import Scope

    Rows = list[dict[str, Any]]

SECONDS = 1.5
LEFT_OUT = ("est_tokens", "tier", "recorded_at", "updated_at")


def recall(scope: Scope, query: str | None, limit: int, tags: str | None, as_of: str | None) -> Answer:
    if not query:
        return notes(scope, tags, None, None, None, limit, 0)
    moment = recall_rows.moment_of(as_of, "as_of") if as_of else None
    question = recall_rows.Question(query, limit, clean_tags((tags or "").split(",")), as_of=moment)
    visible = _visible_notes(scope)
    notices: list[str] = []
    cuts = Cuts()
    rows = recall_rows.recall(visible, question, notices, seconds=SECONDS, cuts=cuts)
    recall_rows.count_use(visible, [row["id"] for row in rows])
    if not rows:
        notices.append("no note here bears on that")
    return _answer(scope, rows, notices, cuts)


def notes(
    within: Scope, tags: str | None, id: str | None, scope: str | None, kind: str | None, limit: int, offset: int
) -> Answer:
    visible = _visible_notes(within)
    scopes = [scope] if scope else []
    kinds = [kind] if kind else []
    where = listing.condition(
        visible, scopes=scopes, kinds=kinds, tags=clean_tags((tags or "").split(",")), past=bool(id)
    )
    if id:
        where += f" AND id = {quoted(stored.find(visible, id).id)}"
    rows, total = listing.page(visible, where, limit, int(offset))
    end = int(offset) + len(rows)
    cuts = Cuts()
    cuts.add("notes", len(rows), total - int(offset), {"limit": total - end, "offset": end})
    return _answer(within, rows, [], cuts)


def _visible_notes(scope: Scope) -> VisibleNotes:
    member = scope.members[0]
    if not isinstance(member, NotesMember):
        raise FlexError(f"{scope.name} is a copy of somebody's notes", hint="search it with plain words or SQL")
    return member.visible


def _answer(scope: Scope, rows: Rows, notices: list[str], cuts: Cuts) -> Answer:
    for notice in notices:
        scope.notice(notice)
    short_rows = []
    for row in rows:
        short = {name: value for name, value in row.items() if value != [] and name not in LEFT_OUT}
        short["date"] = local_day(row.get("updated_at") or row["recorded_at"])
        short_rows.append(short)
    return Answer(short_rows, cuts=cuts)
