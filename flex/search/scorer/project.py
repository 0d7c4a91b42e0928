"""One project's history in every cell, as far as the asking host may read it."""

from __future__ import annotations

import os

import apsw

from flex.base.home import APPLICATION_ID, Home
from flex.cell import projects, schema
from flex.cell.cell import HISTORY, Cell
from flex.query.own_project import OwnProject
from flex.search.scorer.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.cell.belonging import Projects

BUSY_MS = 40
"""A cell that some other program has locked is passed over."""
AMONG = "IN (SELECT value FROM json_each(?))"

_SESSIONS = """SELECT own_name, project_root, primary_cwd, git_remote, root_commit, group_concat(s)
    FROM _raw_sessions LEFT JOIN _enrich_projects USING (project_root) WHERE message_count {}
    GROUP BY 1, 2, 3, 4, 5"""
_CELLS = """SELECT uuid, name, settings ->> 'module' AS module FROM cells
    WHERE settings ->> 'kind' = ? AND settings ->> 'origin' IS NULL AND module != '' ORDER BY name"""
_NAME = "SELECT project FROM _enrich_projects WHERE project_root = ?"
_EXTENTS = f"""SELECT s, message_count, (SELECT n FROM _raw_messages m WHERE m.s = r.s ORDER BY position, n LIMIT 1),
    (SELECT n FROM _raw_messages m WHERE m.s = r.s ORDER BY position DESC, n DESC LIMIT 1)
    FROM _raw_sessions r WHERE s {AMONG}"""
_STRAYED = "SELECT primary_cwd, cwd, target_file FROM _raw_messages JOIN _raw_sessions USING (s) WHERE n = ?"
_LINEAGE = """WITH RECURSIVE line(id) AS (
        SELECT ? UNION SELECT forked_from FROM _raw_sessions JOIN line ON session_id = id WHERE forked_from NOT NULL)
    SELECT s FROM line JOIN _raw_sessions ON session_id = id"""


class Part:
    """The project's share of one cell."""

    def __init__(
        self,
        cell: Cell,
        db: apsw.Connection,
        sessions: list[int],
        own: list[int],
        horizon: int,
        excluded: Projects | None = None,
    ) -> None:
        self.excluded = excluded
        self.cell = cell
        self.db = db
        self.others = [s for s in sessions if s not in own]
        self.own = [s for s in sessions if s in own]
        """The asking session, and those that it was forked from, whose turns it holds too."""
        self.horizon = horizon
        """The number of the last message that was stored when the asking session was compacted."""

    def out_of_sight(self) -> bytearray:
        """By number, 1 for each message that the asking session cannot see: the others', and its own from before a
        compaction. A session that was stored in one piece is marked without reading its rows."""
        marks = bytearray(self.db.execute("SELECT max(n) + 1 FROM _raw_chunks").get or 0)
        scattered = []
        for s, count, first, last in self.db.execute(_EXTENTS, (str(self.others),)):
            if first is not None and last - first + 1 == count:
                marks[first : last + 1] = b"\1" * count
            else:
                scattered.append(s)
        select = f"SELECT group_concat(n) FROM _raw_messages WHERE s {AMONG}"
        numbers = numbers_in(self.db.execute(select, (str(scattered),)).get)
        if self.horizon and self.own:
            numbers += numbers_in(self.db.execute(select + " AND +n <= ?", (str(self.own), self.horizon)).get)
        for n in numbers:
            marks[n] = 1
        return marks

    def is_out_of_sight(self, session: int, n: int, kind: str) -> bool:
        """The last word on a message, since those marks take a piece's ends for the whole."""
        if self.is_excluded(n):
            return False
        return session in self.others or (session in self.own and n <= self.horizon and kind != "summary")

    def is_excluded(self, n: int) -> bool:
        """Whether a session of this project had strayed into one that has been excluded since."""
        if not self.excluded:
            return False
        began_in, *paths = self.db.execute(_STRAYED, (n,)).get
        return any(self.excluded.judge_beyond(began_in, path).answer for path in paths)


class Project:
    """As one host's session sees it. Without a folder it stands for all projects."""

    def __init__(
        self, home: Home, host: str | None, cwd: str | None, session: str = "", horizons: dict[str, int] | None = None
    ) -> None:
        self.home = home
        self.parts: list[Part] = []
        self.settings = Settings(home, host)
        self._access = self.settings.access
        self._cwd = cwd
        self._session = session
        self._horizons = horizons or {}
        self._opened: dict[Cell, apsw.Connection] = {}

    def __enter__(self) -> Project:
        """Opens the cells itself, each at one moment in time."""
        for cell in own_cells(self.home, HISTORY):
            if self._access.allows(cell) and (db := open_at_once(cell)):
                self._opened[cell] = db
        self.find_in(self._opened)
        return self

    def __exit__(self, *_: object) -> None:
        for db in self._opened.values():
            db.close(force=True)

    def find_in(self, cells: dict[Cell, apsw.Connection]) -> None:
        root = projects.locate(self._cwd, self.home)[1] if self._cwd else None
        excluded = self.settings.exclusions()
        if excluded.may_hold(self._cwd):
            return
        project = OwnProject(self.home, [self._cwd], hurry=True) if self._cwd else None
        # A project's clones share its name, and a cell may know only one of them. A fresh clone has none yet.
        names = [name for db in cells.values() for (name,) in rows_of(db, _NAME, root)]
        if root and not os.path.lexists(os.path.join(root, ".git")):
            names.append("")
        for cell, db in cells.items():
            try:
                among = f"AND s IN ({str(project.sessions(db, *names[:1]))[1:-1]})" if project else ""
            except (apsw.Error, UnicodeError):
                # One damaged cell must not hide the other hosts' history.
                continue
            sessions = [
                s
                for name, place, cwd, *recorded, listed in rows_of(db, _SESSIONS.format(among))
                if self._access.allows_project(name, place, cwd, *recorded)
                and not excluded.may_hold(cwd, place, *recorded)
                for s in numbers_in(listed)
            ]
            if sessions:
                own = [s for (s,) in rows_of(db, _LINEAGE, self._session)]
                self.parts.append(Part(cell, db, sessions, own, self._horizons.get(cell.uuid, 0), excluded))


def numbers_in(listed: str | None) -> list[int]:
    """Reads what `group_concat` gives, which is many times faster than a row for each."""
    return list(map(int, listed.split(","))) if listed else []


def own_cells(home: Home, kind: str) -> list[Cell]:
    """Straight from the registry's file: `flex.cell.registry` is slower to import, and mends it under a lock.

    A cell that was pulled from a hub is left out: other people's words reach an agent only when it asks for them.
    """
    try:
        db = apsw.Connection(home.path("registry.db"), flags=apsw.SQLITE_OPEN_READONLY)
    except apsw.Error:
        return []
    listed = rows_of(db, _CELLS, kind)
    db.close()
    return [
        Cell(path=home.path("cells", f"{uuid}.db"), uuid=uuid, name=name, module=module, kind=kind)
        for uuid, name, module in listed
    ]


def rows_of(db: apsw.Connection, sql: str, *values: str | int | None) -> list[Any]:
    try:
        return db.execute(sql, values).fetchall()
    except (apsw.Error, UnicodeError):
        # One damaged cell must not hide the other hosts' history. `flex health` reports it.
        return []


def open_at_once(cell: Cell) -> apsw.Connection | None:
    """A snapshot of the cell, or None if it is missing, locked, damaged or of another format."""
    try:
        db = apsw.Connection(cell.path, flags=apsw.SQLITE_OPEN_READONLY)
    except apsw.Error:
        return None
    try:
        db.set_busy_timeout(BUSY_MS)
        db.execute("BEGIN")
        if (db.pragma("application_id"), db.pragma("user_version")) == (APPLICATION_ID, schema.current_version()):
            return db
    except apsw.Error:
        pass
    db.close(force=True)
    return None
