"""The kind of cell that lists skills, MCP servers, hooks and plugins."""

from __future__ import annotations

from flex.query.kind import Kind
from flex.query.kinds import Coded
from flex.web.kind import WebKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import ExitStack

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.modules import Request
    from flex.cell.refresh import Refreshed, Run
    from flex.cell.rescan.scan import Scan
    from flex.cell.transfer.publishing import Portion
    from flex.query.kinds import Answerer


class ToolsKind(Kind):
    name = "tools"
    may_be_public = True
    published_sync_tables = WebKind.published_sync_tables
    chunk = "tool"
    scheduled = True
    json_columns = ("_raw_tools.extra",)

    def schema_scripts(self) -> list[str]:
        return [self.path("schema.sql"), WebKind().path("feeds.sql")]

    def set_up(self, home: Home, request: Request) -> Cell:
        from flex.catalogue.setup import set_up

        return set_up(home, request)

    def text_columns(self) -> dict[str, str]:
        return {
            "_raw_tools": "name project plugin path description command url version call_pattern extra",
            "_sync_feeds": "error capped",
        }

    def impossible_dates(self, db: apsw.Connection) -> str | None:
        from flex.cell.misdated import IN_ITEMS, describe

        select = IN_ITEMS.format("_raw_tools")
        return describe(db, select, "tool", "such a tool has no date")

    def read(self, run: Run) -> Refreshed:
        from flex.catalogue.refresh import read

        return read(run)

    def files_behind(self, home: Home, cell: Cell, db: apsw.Connection) -> int:
        from flex.catalogue.changes import files_behind

        return files_behind(home, cell, db)

    def is_due(self, home: Home, cell: Cell, db: apsw.Connection) -> bool:
        from flex.catalogue.changes import is_due

        return is_due(home, cell, db)

    def read_again(self, home: Home, cell: Cell, scan: Scan) -> None:
        from flex.cell.rescan.mirrors import MARKED, mark_unread

        mark_unread(scan, f"UPDATE _raw_tools SET digest = x'' WHERE n IN ({MARKED})")

    def coded_presets(self) -> dict[str, Coded]:
        return {
            "usage": Coded(_usage, "How often history shows each tool in use.", "days (default: 0)", remote=True),
            "unused": Coded(_unused, "Enabled tools that history shows no use of.", "days (default: 0)", remote=True),
        }

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        from flex.cell.transfer.publishing import Portion, selected_folders

        db = super().published_portion(home, cell, spare_path, cleanup).db
        return Portion(db, selected_folders(db, "SELECT DISTINCT project FROM _raw_tools"))

    def finish_published(self, home: Home, copy: apsw.Connection, roots: list[str]) -> None:
        WebKind().finish_published(home, copy, roots)


def _usage() -> Answerer:
    from flex.catalogue.presets.usage import usage

    return usage


def _unused() -> Answerer:
    from flex.catalogue.presets.usage import unused

    return unused
