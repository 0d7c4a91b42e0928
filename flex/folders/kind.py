"""The kind of cell that mirrors a folder of documents or code."""

from __future__ import annotations

from flex.query.kind import Kind
from flex.query.kinds import Coded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from contextlib import ExitStack
    from typing import Any

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.modules import Request
    from flex.cell.refresh import Refreshed, Run
    from flex.cell.rescan.scan import Scan
    from flex.cell.transfer.publishing import Portion
    from flex.query.kinds import Answerer


class FolderKind(Kind):
    name = "folder"
    why_private = "it holds files from this machine"
    source = "file"

    def modules(self) -> tuple[str, ...]:
        return ("filesystem", "instant", "markdown", "obsidian", "codegraph", "code")

    def set_up(self, home: Home, request: Request) -> Cell:
        from flex.folders.setup import set_up

        return set_up(home, request)

    def text_columns(self) -> dict[str, str]:
        return {
            "_raw_files": "title tags aliases",
            "_raw_pieces": "section_title",
            "_raw_links": "target heading",
            "_raw_names": "alias",
            "_raw_fields": "field_value",
        }

    def impossible_dates(self, db: apsw.Connection) -> str | None:
        from flex.cell.misdated import describe

        select = "SELECT source_id, 1 FROM _raw_files WHERE problem LIKE '%is an impossible date%' ORDER BY 1"
        return describe(db, select, "file", "such a file has no `note_created`, and `@health` lists it")

    def read(self, run: Run) -> Refreshed:
        from flex.folders.write.refresh import read

        return read(run)

    def build_facts(self, cell: Cell) -> dict[str, Any]:
        from flex.folders import skips

        return {"skipped": skips.skipped(cell)}

    def describe_build_facts(self, facts: Mapping[str, Any]) -> list[str]:
        from flex.folders import skips

        return skips.describe(facts["skipped"])

    def files_behind(self, home: Home, cell: Cell, db: apsw.Connection) -> int:
        from flex.folders.walk.changes import files_behind

        return files_behind(home, cell, db)

    def watched(self, home: Home, cell: Cell) -> dict[str, bool]:
        from flex.folders.walk.changes import watched

        return watched(home, cell)

    def follows(self, cell: Cell, path: str) -> bool:
        from flex.folders.walk.changes import follows

        return follows(cell, path)

    def rescan_rows(self, scan: Scan, module: str) -> None:
        from flex.folders.write.rescan import rescan_rows

        rescan_rows(scan)

    def read_again(self, home: Home, cell: Cell, scan: Scan) -> None:
        from flex.folders.write.rescan import read_again

        read_again(home, cell, scan)

    def coded_presets(self) -> dict[str, Coded]:
        return {
            "callers": Coded(
                _callers,
                "What calls a name, Class.name or path#name.",
                "symbol (required), limit (default: 500)",
                remote=True,
            ),
            "callees": Coded(
                _callees, "What a definition calls.", "symbol (required), limit (default: 500)", remote=True
            ),
            "impact": Coded(
                _impact, "A definition's callers, and theirs.", "symbol (required), limit (default: 500)", remote=True
            ),
            "imports": Coded(
                _imports,
                "What a file or module imports, and what imports it.",
                "path (required), limit (default: 500)",
                remote=True,
            ),
            "subtree": Coded(
                _subtree,
                "The chunks inside a chunk, a symbol or a file.",
                "root (required), limit (default: 500)",
                remote=True,
            ),
            "communities": Coded(
                _communities,
                "Groups of files that link or import each other.",
                "limit (default: 50), whole (default: 0)",
                remote=True,
            ),
            "bridges": Coded(_bridges, "Files that join one community to another.", "limit (default: 20)", remote=True),
        }

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        portion = super().published_portion(home, cell, spare_path, cleanup)
        # The other names are those of files that were skipped, such as keys.
        portion.where["_raw_names"] = "path IN (SELECT source_id FROM _raw_files)"
        return portion


def _callers() -> Answerer:
    from flex.folders.presets.calls import callers

    return callers


def _callees() -> Answerer:
    from flex.folders.presets.calls import callees

    return callees


def _impact() -> Answerer:
    from flex.folders.presets.calls import impact

    return impact


def _imports() -> Answerer:
    from flex.folders.presets.imports import imports

    return imports


def _subtree() -> Answerer:
    from flex.folders.presets.subtree import subtree

    return subtree


def _communities() -> Answerer:
    from flex.folders.presets.communities import communities

    return communities


def _bridges() -> Answerer:
    from flex.folders.presets.communities import bridges

    return bridges
