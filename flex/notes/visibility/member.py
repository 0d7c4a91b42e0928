"""The notes cell in a query: caught up with the caller's folders, and showing only what can be seen from there."""

from __future__ import annotations

from flex.notes.visibility.visible import VisibleNotes
from flex.query.freshness import CATCH_UP_SECONDS
from flex.query.member import Member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Views
    from flex.query.scope import Scope

MOST_WARNINGS = 3
_KEYS = {"notes": ("id",), "note_tags": ("id", "tag"), "chunks": ("id",), "sources": ("source_id",)}


class NotesMember(Member):
    def __init__(self, visible: VisibleNotes) -> None:
        super().__init__(visible.index.cell, visible.index.db)
        self.visible = visible
        self.readable = f"SELECT n FROM _raw_notes WHERE {visible.current()}"

    def views(self) -> Views:
        ever = f"EXISTS (SELECT 1 FROM _raw_notes WHERE _raw_notes.n = t.n AND {self.visible.where()})"
        views: Views = {name: (key, self.may_read("t.n")) for name, key in _KEYS.items()}
        views["note_history"] = (("id",), ever)
        return views


def open_member(scope: Scope) -> Member:
    member = NotesMember(VisibleNotes(scope.home, scope.caller, CATCH_UP_SECONDS))
    for warning in member.visible.warnings()[:MOST_WARNINGS]:
        scope.notice(warning)
    return member
