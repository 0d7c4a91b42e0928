"""One cell of a scope, and the part of it that the caller may read."""

from __future__ import annotations

import functools
import json

from flex.cell import store
from flex.vectors import tables

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.cell.cell import Cell
    from flex.query.caller import Access
    from flex.query.own_project import OwnProject

    Views = dict[str, tuple[tuple[str, ...], str]]
    """By name, each one's key and the test that the caller may read its row `t`."""

TEAM = "team"


class Member:
    """Whatever reads `db` reads past the front, and must itself keep to `readable`."""

    def __init__(
        self,
        cell: Cell,
        db: apsw.Connection | None = None,
        access: Access | None = None,
        own: OwnProject | None = None,
        domains: list[str] | None = None,
    ) -> None:
        """`own` is the project that the caller is kept to, and `domains` those of a team's records."""
        self.cell = cell
        self.db = db or store.open_reader(cell.path)
        self.readable: str | None = None
        """A query for the numbers `n` of the chunks that the caller may read. None: the whole cell."""
        self.sessions: str | None = None
        """In a history, the same limit as the numbers `s` of its sessions, listed for `IN (...)`."""
        self.hides_some = False
        self._views: Views | None = None
        try:
            if access:
                # The copies that `visible` makes must not reach the temporary folder.
                self.db.pragma("temp_store", "memory")
            # One snapshot for every statement that answers this query.
            self.db.execute("BEGIN")
            self.db.execute("SELECT 1 FROM _meta LIMIT 1").fetchall()
            if access and access.projects is not None and cell.in_history:
                self._keep_to_sessions(access.sessions(self.db))
            elif own and cell.in_history:
                self._keep_to_sessions(own.sessions(self.db))
            elif cell.kind == TEAM:
                self._keep_to_records(None if access and access.names(cell) else own, domains)
        except store.STORAGE_ERRORS as error:
            self.db.close(force=True)
            raise store.explain(error, cell.path) from error

    def id_of(self, n: int) -> str:
        found: str = self.db.execute("SELECT id FROM _raw_chunks WHERE n = ?", (n,)).get
        return found

    def may_read(self, n: str) -> str:
        """A condition on the chunk whose number is the column `n`, named with its table."""
        return f"EXISTS (SELECT 1 FROM ({self.readable}) seen WHERE seen.n = {n})" if self.readable else "true"

    @property
    def may_read_session(self) -> str:
        """A condition on `s`."""
        return "true" if self.sessions is None else f"s IN ({self.sessions})"

    def views(self) -> Views | None:
        """All that SQL is shown of a cell that chooses this for itself."""
        return self._views

    @functools.cached_property
    def numbers(self) -> list[int]:
        """What `readable` gives, in order."""
        return sorted(json.loads(self.db.execute(f"SELECT json_group_array(n) FROM ({self.readable})").get))

    def count_pending(self, at_most: int = -1) -> int:
        """How many of the chunks that the caller may read wait for vectors."""
        return tables.count_pending(self.db, at_most, self.may_read("waiting.n"))

    def _keep_to_sessions(self, sessions: list[int]) -> None:
        from flex.query import visible

        self.sessions = ",".join(map(str, sessions))
        self.readable = "SELECT n FROM _raw_messages WHERE s IN (SELECT s FROM temp._raw_sessions)"
        visible.keep_to_sessions(self.db, self.sessions)
        others = "SELECT 1 FROM main._raw_sessions WHERE message_count AND s NOT IN (SELECT s FROM temp._raw_sessions)"
        self.hides_some = bool(self.db.execute(f"SELECT EXISTS ({others})").get)

    def _keep_to_records(self, own: OwnProject | None, domains: list[str] | None) -> None:
        if own is None and domains is None:
            return
        from flex.notes.visible import quoted
        from flex.query import visible

        here = own.records() if own else "true"
        allowed = "true" if domains is None else f"(domain IS NULL OR domain IN ({', '.join(map(quoted, domains))}))"
        self.readable = "SELECT n FROM temp._raw_records"
        visible.keep_to_records(self.db, f"{here} AND {allowed}")
        self._views = {
            "chunks": (("id",), "true"),
            "sources": (("source_id",), "true"),
            "conflicts": ((), "EXISTS (SELECT 1 FROM chunks c WHERE c.id = t.id)"),
        }
        others = f"SELECT 1 FROM main._raw_records WHERE {allowed} AND {here} IS NOT true"
        self.hides_some = bool(self.db.execute(f"SELECT EXISTS ({others})").get)
