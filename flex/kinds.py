"""The one table of the kinds of cell, and what else the engine is handed from above. See `flex.query.kind`."""

from __future__ import annotations

from flex.catalogue.kind import ToolsKind
from flex.folders.kind import FolderKind
from flex.history.kind import HistoryKind
from flex.notes.kind import NotesKind
from flex.query.kind import Kind
from flex.query.kinds import Coded, orient_preset
from flex.team.kind import TeamKind
from flex.web.kind import WebKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.functions import Function
    from flex.query.kinds import Answerer


KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        HistoryKind(),
        NotesKind(),
        FolderKind(),
        WebKind(),
        ToolsKind(),
        TeamKind(),
    )
}


def table_functions() -> dict[str, Function]:
    from flex.search.functions import FUNCTIONS

    return FUNCTIONS


def added_presets(kind: str | None) -> dict[str, Coded]:
    """Return the presets that a kind gets from outside its own folder."""
    presets = {
        "orient": orient_preset(_orient),
        "locate": Coded(
            _locate,
            "Where a symbol, or what a question describes, is in this project's files.",
            "query (required), limit (default: 5)",
            needs_cell=False,
        ),
    }
    if kind == HistoryKind.name:
        presets["recall"] = Coded(
            _recall,
            "This project's earlier turns that bear on a request; alone, a brief.",
            "query, whole (default: 0)",
            remote=True,
            embeds=True,
        )
    if kind == TeamKind.name:
        presets["recall"] = Coded(
            _recall,
            "What teammates shared that bears on a request.",
            "query (required), whole (default: 0)",
            remote=True,
            embeds=True,
        )
    return presets


def _orient() -> Answerer:
    from flex.query.overview import orient

    return orient


def _locate() -> Answerer:
    from flex.locate.preset import locate

    return locate


def _recall() -> Answerer:
    from flex.recall.preset import recall

    return recall
