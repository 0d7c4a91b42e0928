"""The presets that are written in Python. A new one is a module and one entry in `PRESETS`."""

from __future__ import annotations

from flex.cell.cell import HISTORY, NOTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.query.answer import Answer


class Coded:
    def __init__(
        self,
        module: str,
        description: str,
        params: str = "",
        *,
        remote: bool = False,
        embeds: bool = False,
        needs_cell: bool = True,
    ) -> None:
        self.module = module
        """Holds a function of the preset's name that takes the scope and the arguments."""
        self.description = description
        self.params = params
        self.remote = remote
        """It opens no file but the cells for a remote caller. Any other preset is refused to one."""
        self.embeds = embeds
        """The service answers it, with its one copy of the model. Never for one that reads the caller's files: that
        needs the caller's own permissions, and a long scan would hold up the hooks that wait on the service."""
        self.needs_cell = needs_cell
        """If not, its function takes the home, the caller and `cancelled` in place of the scope."""

    def function(self, name: str) -> Callable[..., Answer]:
        name = name.replace("-", "_")
        found: Callable[..., Answer] = getattr(__import__(self.module, fromlist=[name]), name)
        return found


ANY = "any"
ORIENT = "What this cell holds and how to query it."
FOLDER = "flex.folders.presets"
WHOLE = "whole (default: 0)"
SYMBOL = "symbol (required), limit (default: 500)"

PRESETS: dict[str, dict[str, Coded]] = {
    ANY: {
        "orient": Coded("flex.query.overview", ORIENT, WHOLE, remote=True),
        "locate": Coded(
            "flex.locate.preset",
            "Where a symbol, or what a question describes, is in this project's files.",
            "query (required), limit (default: 5)",
            needs_cell=False,
        ),
    },
    "folder": {
        "callers": Coded(f"{FOLDER}.calls", "What calls a name, Class.name or path#name.", SYMBOL, remote=True),
        "callees": Coded(f"{FOLDER}.calls", "What a definition calls.", SYMBOL, remote=True),
        "impact": Coded(f"{FOLDER}.calls", "A definition's callers, and theirs.", SYMBOL, remote=True),
        "imports": Coded(
            f"{FOLDER}.importing",
            "What a file or module imports, and what imports it.",
            "path (required), limit (default: 500)",
            remote=True,
        ),
        "subtree": Coded(
            f"{FOLDER}.nesting",
            "The chunks inside a chunk, a symbol or a file.",
            "root (required), limit (default: 500)",
            remote=True,
        ),
        "communities": Coded(
            f"{FOLDER}.network",
            "Groups of files that link or import each other.",
            "limit (default: 50), whole (default: 0)",
            remote=True,
        ),
        "bridges": Coded(
            f"{FOLDER}.network", "Files that join one community to another.", "limit (default: 20)", remote=True
        ),
    },
    "tools": {
        "usage": Coded(
            "flex.catalogue.presets.usage",
            "How often history shows each tool in use.",
            "days (default: 0)",
            remote=True,
        ),
        "unused": Coded(
            "flex.catalogue.presets.usage",
            "Enabled tools that history shows no use of.",
            "days (default: 0)",
            remote=True,
        ),
    },
    "team": {
        "recall": Coded(
            "flex.recall.preset",
            "What teammates shared that bears on a request.",
            "query (required), whole (default: 0)",
            remote=True,
            embeds=True,
        )
    },
    NOTES: {
        "recall": Coded(
            "flex.notes.presets",
            "The notes that bear on a question, with their conflicts.",
            "query, limit (default: 5), tags, as_of",
            remote=True,
            embeds=True,
        ),
        "notes": Coded(
            "flex.notes.presets",
            "Notes, newest first, or one whole.",
            "tags, id, scope, kind, limit (default: 20), offset (default: 0)",
            remote=True,
        ),
    },
    HISTORY: {
        "orient": Coded("flex.history.presets.orient", ORIENT, WHOLE, remote=True),
        "recall": Coded(
            "flex.recall.preset",
            "This project's earlier turns that bear on a request; alone, a brief.",
            "query, whole (default: 0)",
            remote=True,
            embeds=True,
        ),
        "recap": Coded(
            "flex.history.presets.recap",
            "A hand-over: goal, decisions, files, open ends, and how to resume.",
            "session (required), whole (default: 0)",
            remote=True,
        ),
        "why": Coded(
            "flex.history.presets.why.preset",
            "Who wrote PATH[:LINE], why, and what failed first.",
            "path (required), limit (default: 8), whole (default: 0)",
            remote=True,
        ),
        "fix": Coded(
            "flex.history.presets.fix",
            "What made a command pass after this error.",
            "query (required), limit (default: 3), whole (default: 0)",
            remote=True,
        ),
        "delegation-tree": Coded(
            "flex.history.presets.delegation_tree",
            "A session's sub-agents, and theirs.",
            "session (required), limit (default: 500)",
            remote=True,
        ),
    },
}
"""By kind of cell."""


def of_kind(kind: str) -> dict[str, Coded]:
    return PRESETS[ANY] | PRESETS.get(kind, {})
