"""The kind of the one cell that indexes note files."""

from __future__ import annotations

from flex.cell.cell import HISTORY, Cell
from flex.notes import NOTES, indexes_notes, placeholder_cell
from flex.query.kind import Kind
from flex.query.kinds import Coded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import ExitStack

    import apsw

    from flex.base.home import Home
    from flex.base.moves import Move
    from flex.cell.damage.repair import Repaired
    from flex.cell.refresh import Progress, Refreshed, Run
    from flex.cell.rescan.scan import Scan
    from flex.cell.transfer.publishing import Portion
    from flex.query.caller import Access
    from flex.query.kinds import Answerer
    from flex.query.member import Member
    from flex.query.own_project import OwnProject
    from flex.query.scope import Scope


class NotesKind(Kind):
    name = NOTES
    why_private = "it holds your notes"
    chunk = "note"
    source = "file"
    automatic = True
    ambient = True
    json_columns = ("_raw_notes.fields",)
    vectors_command = "flex notes reindex"

    def text_columns(self) -> dict[str, str]:
        return {"_raw_notes": "domain problem fields", "_edges_notes": "target"}

    def read(self, run: Run) -> Refreshed:
        from flex.notes.index.reading import read

        return read(run)

    def upkeep_is_due(self, home: Home) -> bool:
        from flex.notes.upkeep.tidy import is_due

        return is_due(home)

    def upkeep(self, home: Home, log: Callable[[str], None]) -> bool:
        from flex.notes.upkeep.tidy import tidy

        tidy(home, log)
        return True

    def files_behind(self, home: Home, cell: Cell, db: apsw.Connection) -> int:
        from flex.notes.index.changes import files_behind

        return files_behind(home, cell, db)

    def watched(self, home: Home, cell: Cell) -> dict[str, bool]:
        from flex.notes.index.changes import watched

        return watched(home, cell)

    def follows(self, cell: Cell, path: str) -> bool:
        from flex.notes.index.changes import follows

        return follows(cell, path)

    def follow_move(self, home: Home, db: apsw.Connection, move: Move) -> None:
        from flex.notes.index.relocate import follow_move

        follow_move(home, db, move)

    def after_rebuild(self, home: Home, done: Repaired, progress: Progress | None) -> None:
        """Read nothing yet: each caller reads the folders that it sees, and a hook has only its own time for that."""

    def rescan_rows(self, scan: Scan, module: str) -> None:
        from flex.cell.rescan.mirrors import rescan_chunks

        rescan_chunks(scan, derived=("_enrich_pinned",))

    def read_again(self, home: Home, cell: Cell, scan: Scan) -> None:
        from flex.cell.rescan.mirrors import MARKED, mark_unread

        mark_unread(
            scan,
            f"""UPDATE _raw_notes SET state = '' WHERE n IN ({MARKED});
            UPDATE _raw_folders SET signature = NULL WHERE f IN (SELECT f FROM _raw_notes WHERE state = '')""",
        )

    def open_member(
        self, scope: Scope, cell: Cell, db: apsw.Connection | None, access: Access, own: OwnProject | None
    ) -> Member:
        if cell.origin:
            return super().open_member(scope, cell, db, access, own)
        from flex.notes.visibility.member import open_member

        return open_member(scope)

    def placeholder_cell(self) -> Cell:
        return placeholder_cell()

    def answers_by_default(self, home: Home, preset: str, cwd: str | None) -> bool:
        from flex.cell import registry
        from flex.notes.places import Places

        if preset == "recall":
            # History's own `@recall` gives notes too.
            return not registry.select_cells(home, HISTORY) and bool(Places(home, cwd).folders())
        return not any(cell.name == NOTES and not indexes_notes(cell) for cell in registry.list_cells(home))

    def coded_presets(self) -> dict[str, Coded]:
        return {
            "recall": Coded(
                _recall,
                "The notes that bear on a question, with their conflicts.",
                "query, limit (default: 5), tags, as_of",
                remote=True,
                embeds=True,
            ),
            "notes": Coded(
                _notes,
                "Notes, newest first, or one whole.",
                "tags, id, scope, kind, limit (default: 20), offset (default: 0)",
                remote=True,
            ),
        }

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        if cell.origin:
            return super().published_portion(home, cell, spare_path, cleanup)
        from flex.notes.index.publishing import portion

        return portion(home, cell, cleanup)


def _recall() -> Answerer:
    from flex.notes.presets import recall

    return recall


def _notes() -> Answerer:
    from flex.notes.presets import notes

    return notes
