"""The kind of cell that holds a host's sessions."""

from __future__ import annotations

from flex.cell.cell import HISTORY
from flex.query.kind import Kind
from flex.query.kinds import Coded, orient_preset

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable, Mapping
    from contextlib import ExitStack
    from typing import Any

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.damage.repair import Repaired
    from flex.cell.modules import Request
    from flex.cell.refresh import Progress, Refreshed, Run
    from flex.cell.report import Finding, Report
    from flex.cell.rescan.scan import Scan
    from flex.cell.transfer.publishing import Portion
    from flex.query.caller import Access
    from flex.query.kinds import Answerer
    from flex.query.member import Member
    from flex.query.own_project import OwnProject
    from flex.query.presets import Preset
    from flex.query.scope import Scope


class HistoryKind(Kind):
    name = HISTORY
    why_private = "it holds your agents' history: prompts, code and command output"
    chunk = "message"
    source = "session"
    indexes = ("chunks_fts", "content_fts")
    automatic = True
    deriving_lock = "enrich"
    json_columns = ("_sync_files.unknown",)
    counts = "SELECT count(*), total(message_count), max(end_time) FROM _raw_sessions WHERE message_count"
    dated_table = "_raw_messages"
    expects_records = True
    marks_stored = True
    long_texts = ("SELECT content FROM _raw_chunks", "SELECT input, output FROM _raw_tool_io")
    upkeep_pause = 300
    """Each run makes the whole graph of sessions again."""

    def schema_scripts(self) -> list[str]:
        tables = [self.path("store", f"{name}.sql") for name in ("schema", "enrichments", "outcomes")]
        return [*tables, *self.view_scripts()]

    def view_scripts(self) -> list[str]:
        return [self.path("store", f"{name}.sql") for name in ("sessions", "history_views", "outcome_views", "usage")]

    def migrate(self, db: apsw.Connection, version: int) -> None:
        from flex.cell import schema, store

        if version == 1:
            db.execute(schema.read_script(self.path("store", "format_2.sql"))).fetchall()
            db.execute(schema.read_script(self.path("store", "outcomes.sql"))).fetchall()
            store.set_meta(db, store.SECOND_READ_KEY, "")

    def read_second_time(self, home: Home, cell: Cell, progress: Progress | None) -> None:
        from flex.history.upkeep.second_read import read_second_time

        read_second_time(home, cell, progress)

    def modules(self) -> tuple[str, ...]:
        from flex.history.readers import SOURCES

        return tuple(SOURCES)

    def is_module_alias(self, name: str) -> bool:
        from flex.history.setup import source_named

        return source_named(name) is not None

    def set_up(self, home: Home, request: Request) -> Cell:
        from flex.history.setup import set_up_requested

        return set_up_requested(home, request)

    def text_columns(self) -> dict[str, str]:
        return {
            "_raw_sessions": "title primary_cwd git_root git_remote project_root",
            "_raw_messages": "tool_name agent_type target_file cwd git_branch worked_in",
            "_edges_file": "path name moved_to change",
            "_edges_url": "url",
            "_raw_usage": "model tier",
            "_enrich_prices": "model tier",
            "_enrich_projects": "project_root project own_name part_of",
            "_enrich_parts": "worked_in git_root git_remote",
            "_enrich_files": "path",
            "_enrich_changes": "path",
            "_enrich_commits": "subject branch folder",
            "_enrich_pull_requests": "url title branch folder",
            "_enrich_checks": "command",
            "_enrich_fixes": "fix",
            "_enrich_undoings": "path tried reason",
            "_enrich_branches": "branch folder recorded",
            "_enrich_repositories": "git_root",
            "_enrich_renames": "project_root",
            "_sync_paths": "path",
            "_sync_files": "first_skip unknown",
        }

    def impossible_dates(self, db: apsw.Connection) -> str | None:
        from flex.cell.misdated import MISDATED, describe

        select = f"""SELECT path, unknown ->> '{MISDATED}' FROM _sync_files
            WHERE unknown ->> '{MISDATED}' ORDER BY mtime_ns DESC"""
        return describe(db, select, "record", "such a record takes the date of the one before it, or has none")

    def read(self, run: Run) -> Refreshed:
        from flex.history.store.reading import read

        return read(run)

    def enrich(self, home: Home, seconds: float | None) -> list[str]:
        from flex.history.derive.update import enrich

        return enrich(home, seconds=seconds)

    def upkeep_is_due(self, home: Home) -> bool:
        from flex.history.cost import upkeep as prices
        from flex.history.derive.update import is_due

        return is_due(home) or prices.is_due(home)

    def upkeep(self, home: Home, log: Callable[[str], None]) -> bool:
        from flex.history.cost import upkeep as prices

        prices.update_all(home)
        return super().upkeep(home, log)

    def when_empty(self) -> str:
        return "no history yet; new sessions are picked up by themselves"

    def findings(self, home: Home, cells: list[Cell], reports: Mapping[str, Report]) -> list[Finding]:
        from flex.history.health import findings

        return list(findings(home, cells, reports))

    def missing_sources(self, home: Home, cell: Cell, *, has_chunks: bool) -> list[Finding]:
        from flex.history.health import missing_sources

        return list(missing_sources(home, cell, has_chunks=has_chunks))

    def after_refresh(self, home: Home, cell: Cell, seconds: float | None) -> None:
        from flex.history.derive.identity.update import identify

        identify(home, cell, seconds)

    def files_behind(self, home: Home, cell: Cell, db: apsw.Connection) -> int:
        from flex.history.store.changes import files_behind

        return files_behind(home, cell, db)

    def watched(self, home: Home, cell: Cell) -> dict[str, bool]:
        from flex.history.store.changes import watched

        return watched(home, cell)

    def follows(self, cell: Cell, path: str) -> bool:
        from flex.history.store.changes import follows

        return follows(cell, path)

    def appended_files(self, cell: Cell, among: Iterable[str] | None) -> dict[str, os.stat_result]:
        from flex.history.store.changes import source_files

        return source_files(cell, among)

    def is_database(self, path: str) -> bool:
        from flex.history.readers.finding import is_database

        return is_database(path)

    def usual_roots(self, home: Home, cell: Cell) -> list[str]:
        from flex.history.readers import SOURCES

        return SOURCES[cell.module].usual_roots(home) if cell.module in SOURCES else []

    def rebuild(self, home: Home, done: Repaired, progress: Progress | None, cleanup: ExitStack) -> None:
        from flex.history.upkeep.repair.rebuild import rebuild

        rebuild(home, done, progress, cleanup)

    def after_rebuild(self, home: Home, done: Repaired, progress: Progress | None) -> None:
        from flex.history.derive.identity.update import identify

        identify(home)

    def rescue_from_backups(self, home: Home, cell: Cell, db: apsw.Connection) -> None:
        from flex.history.upkeep.forget.rescue import rescue_from_backups

        rescue_from_backups(home, cell, db)

    def kept_beside(self) -> tuple[str, ...]:
        from flex.history.store.changes import HELD, WAITING

        return (WAITING, HELD)

    def before_rescan(self, home: Home, cell: Cell) -> None:
        from flex.history.upkeep.rescan_messages import before_rescan

        before_rescan(home, cell)

    def rescan_rows(self, scan: Scan, module: str) -> None:
        from flex.history.upkeep.rescan_messages import rescan_messages

        rescan_messages(scan, module)

    def read_again(self, home: Home, cell: Cell, scan: Scan) -> None:
        from flex.history.upkeep.rescan_restore import restore

        restore(scan, cell)

    def open_member(
        self, scope: Scope, cell: Cell, db: apsw.Connection | None, access: Access, own: OwnProject | None
    ) -> Member:
        from flex.history.member import HistoryMember

        return HistoryMember(cell, db, access, own)

    def prepare_members(self, members: list[Member], own: OwnProject | None) -> None:
        from flex.history.member import prepare_members

        prepare_members(members, own)

    def before_sql(self, scope: Scope, sql: str) -> None:
        if "usage" in sql.lower():
            from flex.history.cost.table import update_for_query

            update_for_query(scope)

    def preset_values(self, scope: Scope, preset: Preset, values: dict[str, Any]) -> dict[str, Any]:
        from flex.history.presets.arguments import preset_values

        return preset_values(scope, preset, values)

    def coded_presets(self) -> dict[str, Coded]:
        return {
            "orient": orient_preset(_orient),
            "recap": Coded(
                _recap,
                "A hand-over: goal, commits, checks, open ends, how to resume.",
                "session (required), whole (default: 0)",
                remote=True,
            ),
            "sessions": Coded(
                _sessions,
                "The latest sessions, or those that some words fit: title, branch, outcome, cost.",
                "query, project, host, since, until, limit (default: 20), scripted (default: 0)",
                remote=True,
            ),
            "why": Coded(
                _why,
                "Who wrote PATH[:LINE], a commit or a #PR, and why.",
                "path (required), limit (default: 8), whole (default: 0)",
                remote=True,
            ),
            "fix": Coded(
                _fix,
                "What put this error right before.",
                "query (required), limit (default: 3), whole (default: 0)",
                remote=True,
            ),
            "cost": Coded(
                _cost,
                "Tokens and list-price cost by day, project, model, host, session, or line still in the repository.",
                "days (default: 30), project, until, by (default: model), limit (default: 31), host, since",
                remote=True,
            ),
            "delegation-tree": Coded(
                _delegation_tree,
                "A session's sub-agents, and theirs.",
                "session (required), limit (default: 500)",
                remote=True,
            ),
        }

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        from flex.history.upkeep.publishing import portion

        return portion(home, cell, spare_path, cleanup)

    def published_meta_keys(self) -> tuple[str, ...]:
        from flex.history.store.enrichments import GRAPH_AT, GRAPH_OF

        return (GRAPH_OF, GRAPH_AT)

    def index_copy(self, copy: apsw.Connection) -> None:
        from flex.history.upkeep.publishing import index_tool_calls

        index_tool_calls(copy)

    def finish_published(self, home: Home, copy: apsw.Connection, roots: list[str]) -> None:
        from flex.history.upkeep.publishing import drop_loose_words

        drop_loose_words(home, copy, roots)
        # They may be the publisher's own. Whoever pulls the cell looks them up again.
        copy.execute("DELETE FROM _enrich_prices")


def _orient() -> Answerer:
    from flex.history.presets.orient import orient

    return orient


def _recap() -> Answerer:
    from flex.history.presets.recap.preset import recap

    return recap


def _sessions() -> Answerer:
    from flex.history.presets.sessions import sessions

    return sessions


def _why() -> Answerer:
    from flex.history.presets.why.preset import why

    return why


def _fix() -> Answerer:
    from flex.history.presets.fix import fix

    return fix


def _cost() -> Answerer:
    from flex.history.presets.cost.preset import cost

    return cost


def _delegation_tree() -> Answerer:
    from flex.history.presets.delegation_tree import delegation_tree

    return delegation_tree
