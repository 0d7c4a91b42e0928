"""The kind of cell that holds what teammates shared."""

from __future__ import annotations

import os

from flex.query.kind import Kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.refresh import Refreshed, Run
    from flex.cell.report import Finding, Report
    from flex.query.caller import Access
    from flex.query.member import Member
    from flex.query.own_project import OwnProject
    from flex.query.scope import Scope


class TeamKind(Kind):
    name = "team"
    why_private = "it holds your team's memory"
    chunk = "record"
    scheduled = True
    json_columns = ("_raw_records.tags", "_sync_records.body")

    def modules(self) -> tuple[str, ...]:
        return ()

    def text_columns(self) -> dict[str, str]:
        return {"_sync_records": "body", "_raw_records": "type project repository host domain tags"}

    def read(self, run: Run) -> Refreshed:
        from flex.team.sync import read

        return read(run)

    def findings(self, home: Home, cells: list[Cell], reports: Mapping[str, Report]) -> list[Finding]:
        if not os.path.exists(home.path("team", "node.db")):
            return []
        from flex.team.health import missing_shares

        return list(missing_shares(home))

    def is_due(self, home: Home, cell: Cell, db: apsw.Connection) -> bool:
        from flex.team.schedule import is_due

        return is_due(home, cell, db)

    def open_member(
        self, scope: Scope, cell: Cell, db: apsw.Connection | None, access: Access, own: OwnProject | None
    ) -> Member:
        from flex.team.member import TeamMember, domains_of

        return TeamMember(cell, db, access, own, domains_of(scope))
