"""One cell of a scope, and the part of it that the caller may read."""

from __future__ import annotations

import functools
import json

from flex.cell import store, vector_tables

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.cell.cell import Cell
    from flex.query.caller import Access
    from flex.query.own_project import OwnProject

    Views = dict[str, tuple[tuple[str, ...], str]]
    """By name, each one's key and the test that the caller may read its row `t`."""


class Member:
    """One open cell of a query. Code that reads `db` directly sees all of it, and must itself keep to `readable`."""

    has_sessions = False
    """Whether its chunks are messages in sessions, which search ranks by their turns."""

    def __init__(
        self,
        cell: Cell,
        db: apsw.Connection | None = None,
        access: Access | None = None,
        own: OwnProject | None = None,
    ) -> None:
        """`own` is the project that the caller is kept to."""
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
            self.keep_to_caller(access, own)
        except store.STORAGE_ERRORS as error:
            self.db.close(force=True)
            raise store.explain(error, cell.path) from error

    def keep_to_caller(self, access: Access | None, own: OwnProject | None) -> None:
        """Set `readable`, in a kind of cell that shows a caller only a part."""

    def id_of(self, n: int) -> str:
        found: str = self.db.execute("SELECT id FROM _raw_chunks WHERE n = ?", (n,)).get
        return found

    def may_read(self, n: str) -> str:
        """Return the SQL condition that the caller may read a chunk. `n` is its number's column, as in `c.n`."""
        if self.readable:
            return f"EXISTS (SELECT 1 FROM ({self.readable}) seen WHERE seen.n = {n})"
        return "true"

    @property
    def may_read_session(self) -> str:
        """The SQL condition that the caller may read the session `s`."""
        return "true" if self.sessions is None else f"s IN ({self.sessions})"

    def views(self) -> Views | None:
        """Return the only tables that SQL is shown, or None if it is shown them all."""
        return self._views

    @functools.cached_property
    def numbers(self) -> list[int]:
        """The numbers of the chunks that the caller may read, in order."""
        return sorted(json.loads(self.db.execute(f"SELECT json_group_array(n) FROM ({self.readable})").get))

    def count_pending(self, at_most: int = -1) -> int:
        """Count the chunks that the caller may read and that wait for vectors."""
        return vector_tables.count_pending(self.db, at_most, self.may_read("waiting.n"))


def make_views_again(db: apsw.Connection) -> None:
    """Make temporary copies of the views, which read a temporary table in place of a stored one of its name."""
    for (sql,) in db.execute("SELECT sql FROM main.sqlite_schema WHERE type = 'view'").fetchall():
        db.execute(str(sql).replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
