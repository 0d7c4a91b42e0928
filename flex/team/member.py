"""The team cell in a query, kept to the caller's project and domains."""

from __future__ import annotations

from flex.hosts import identity
from flex.notes.visibility.visible import bound_domains, quoted
from flex.query.member import Member, make_views_again
from flex.team.project_filter import in_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.cell.cell import Cell
    from flex.query.caller import Access
    from flex.query.own_project import OwnProject
    from flex.query.scope import Scope


class TeamMember(Member):
    def __init__(
        self, cell: Cell, db: apsw.Connection | None, access: Access, own: OwnProject | None, domains: list[str] | None
    ) -> None:
        self._domains = domains
        super().__init__(cell, db, access, own)

    def keep_to_caller(self, access: Access | None, own: OwnProject | None) -> None:
        self._keep_to_records(None if access and access.names(self.cell) else own, self._domains)

    def _keep_to_records(self, own: OwnProject | None, domains: list[str] | None) -> None:
        if own is None and domains is None:
            return

        here = in_project(own) if own else "true"
        allowed = "true" if domains is None else f"(domain IS NULL OR domain IN ({', '.join(map(quoted, domains))}))"
        self.readable = "SELECT n FROM temp._raw_records"
        self.db.execute(f"CREATE TEMP VIEW _raw_records AS SELECT * FROM main._raw_records WHERE {here} AND {allowed}")
        make_views_again(self.db)
        self._views = {
            "chunks": (("id",), "true"),
            "sources": (("source_id",), "true"),
            "conflicts": ((), "EXISTS (SELECT 1 FROM chunks c WHERE c.id = t.id)"),
        }
        others = f"SELECT 1 FROM main._raw_records WHERE {allowed} AND {here} IS NOT true"
        self.hides_some = bool(self.db.execute(f"SELECT EXISTS ({others})").get)


def domains_of(scope: Scope) -> list[str] | None:
    """Return the domains that config.toml binds the caller to."""
    who = scope.caller.identity or identity.of_process(scope.home, scope.caller.host)
    names = (who["agent"], scope.caller.host or who.get("host"))
    return bound_domains(scope.home, {name.lower() for name in names if name})
