"""The kinds of cell. A kind's package has these parts, each loaded only when it is needed:

    schema.sql   Its tables beside core.sql's and vectors.sql's, with the views `chunks` (id, content, timestamp,
                 source_id, ...) and `sources` (source_id, ...).
    changes.py   Light, since every query asks it.
                 files_behind(home, cell, db): how many things a refresh would read. 0 if that needs the network.
                 watched(home, cell): the folders for the service to watch, and for each whether at any depth.
                 follows(cell, path): whether writing or deleting that path may change the cell.
                 A scheduled kind has is_due(home, cell, db) instead of all three. It may have files_behind too, for a
                 local part: its `read` then stays off the network whenever `run.seconds` is set.
    reading.py   read(run): brings the cell up to date; see `refresh.Run`. It stores text through `chunks`.
    setup.py     set_up(home, request), if it has modules for `flex init`; see `modules.Request`.
    ambient.py   If it is ambient. unborn_cell(): what is queried until its cell is made.
                 claims(home, preset, cwd): whether it answers one of its own presets when the call names no cell.

Its presets lie in flex/query/presets/KIND.
"""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.cell.cell import HISTORY, NOTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from flex.cell.cell import Cell


class Kind:
    def __init__(
        self,
        package: str,
        chunk: str,
        source: str,
        *,
        modules: tuple[str, ...] = (),
        scripts: tuple[str, ...] = (),
        indexes: tuple[str, ...] = ("chunks_fts",),
        scheduled: bool = False,
        unasked: bool = False,
        ambient: str | None = None,
    ) -> None:
        self.package = package
        self.chunk = chunk
        """What the user calls a chunk."""
        self.source = source
        """And what chunks belong to."""
        self.modules = modules
        self.scripts = scripts
        """Those in flex/cell/schema that follow its own."""
        self.indexes = indexes
        """Its full-text indexes."""
        self.scheduled = scheduled
        """Reading it may need the network, so only a command or the service's schedule refreshes it, never a query."""
        self.unasked = unasked
        """flex makes its cells without `flex init`, under their modules' names."""
        self.ambient = ambient
        """It has one cell, which shows each caller what can be seen from where they work. This names the module whose
        `open_member(scope)` catches it up and opens it for a query."""

    def part(self, name: str) -> ModuleType:
        return __import__(f"{self.package}.{name}", fromlist=[name])


KINDS = {
    HISTORY: Kind(
        "flex.history.store",
        "message",
        "session",
        scripts=("enrichments", "sessions", "history_views"),
        indexes=("chunks_fts", "content_fts"),
        unasked=True,
    ),
    NOTES: Kind("flex.cell.notes", "note", "file", unasked=True, ambient="flex.notes.member"),
    "folder": Kind(
        "flex.folders",
        "chunk",
        "file",
        modules=("filesystem", "instant", "markdown", "obsidian", "codegraph", "code"),
    ),
    "web": Kind(
        "flex.web",
        "post",
        "thread",
        modules=("github", "reddit", "hn", "arxiv"),
        scripts=("feeds",),
        scheduled=True,
    ),
    "tools": Kind("flex.catalogue", "tool", "source", modules=("tools",), scripts=("feeds",), scheduled=True),
    "team": Kind("flex.team", "record", "source", scheduled=True),
}


def find(name: str) -> Kind:
    if name not in KINDS:
        raise FlexError(f"this flex knows no cells of the kind {name!r}", hint="upgrade it by running install.sh again")
    return KINDS[name]


def ambient(cell: Cell) -> str | None:
    """Its kind's, except that a copy which was pulled from a hub is a cell like any other."""
    return None if cell.origin or cell.kind not in KINDS else KINDS[cell.kind].ambient
