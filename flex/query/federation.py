"""Shows several cells as one, or only the part of a cell that a host may read.

Each table is a virtual one that hands its constraints down to the members, so joins use their indexes. A UNION ALL
view would be scanned whole in any join that also groups. The user's connection never sees the files themselves.
"""

from __future__ import annotations

import bisect
import itertools
import json

import apsw

from flex.query import cell_views

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from flex.query.member import Member

    Row = tuple[Any, ...]

ROWID = "rowid"
ROWID_BITS = 40
"""A rowid here is the member's position, shifted by this, plus the rowid in that member."""

LONGEST_PATTERN = 50_000
"""SQLite's limit for LIKE and GLOB, in bytes."""

OPERATORS = {
    apsw.SQLITE_INDEX_CONSTRAINT_EQ: "= ?",
    apsw.SQLITE_INDEX_CONSTRAINT_IS: "IS ?",
    apsw.SQLITE_INDEX_CONSTRAINT_NE: "!= ?",
    apsw.SQLITE_INDEX_CONSTRAINT_GT: "> ?",
    apsw.SQLITE_INDEX_CONSTRAINT_GE: ">= ?",
    apsw.SQLITE_INDEX_CONSTRAINT_LT: "< ?",
    apsw.SQLITE_INDEX_CONSTRAINT_LE: "<= ?",
    apsw.SQLITE_INDEX_CONSTRAINT_LIKE: "LIKE ?",
    apsw.SQLITE_INDEX_CONSTRAINT_GLOB: "GLOB ?",
    apsw.SQLITE_INDEX_CONSTRAINT_MATCH: "MATCH ?",
    apsw.SQLITE_INDEX_CONSTRAINT_ISNULL: "IS NULL",
    apsw.SQLITE_INDEX_CONSTRAINT_ISNOTNULL: "IS NOT NULL",
}

ALL_ROWS = 200_000
ALL_SESSIONS = 2_000
# The share of the rows that one value of an indexed column selects.
INDEXED = {
    **dict.fromkeys((ROWID, "id", "chunk_id", "turn_id"), 1 / ALL_ROWS),
    **dict.fromkeys(("session_id", "source_id", "parent_source_id", "forked_from"), 1 / ALL_SESSIONS),
    **dict.fromkeys(("target_file", "file", "path", "name", "evidence_path", "path_basename", "file_uuid"), 1 / 5_000),
    **dict.fromkeys(("project", "project_root"), 1 / 20),
    "timestamp": 1 / 50_000,
    "type": 1 / 6,
}
MERGEABLE = ("timestamp", "start_time", "position")
"""Whole numbers or NULL, which Python orders as SQLite does."""


def tables(members: list[Member]) -> dict[str, Any]:
    if views := members[0].views():
        return {name: _Table(name, members, *how) for name, how in views.items()}
    keys = _keys(members[0].db)
    return {name: _Table(name, members, key, "") for name, key in keys.items()}


def _keys(db: apsw.Connection) -> dict[str, tuple[str, ...]]:
    """Return the key of each table and view in a cell that is shown whole. A view need not have one."""
    keys: dict[str, tuple[str, ...]] = {}
    for _, name, kind, _, without_rowid, _ in db.execute("PRAGMA main.table_list").fetchall():
        if kind == "shadow" or str(name).startswith("sqlite_"):
            continue
        if kind == "view":
            keys[str(name)] = {"chunks": ("id",), "sources": ("source_id",)}.get(str(name), ())
        elif without_rowid:
            primary = db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (name,))
            keys[str(name)] = tuple(column for (column,) in primary)
        else:
            keys[str(name)] = (ROWID,)
    return keys


def register(db: apsw.Connection, members: list[Member]) -> None:
    for name, table in tables(members).items():
        db.create_module(name, table, use_bestindex_object=True, eponymous_only=True, read_only=True)
    # So that `sqlite_master` lists something to start from.
    db.pragma("writable_schema", True)
    db.executemany(
        "INSERT INTO sqlite_schema VALUES ('view', ?1, ?1, 0, ?2)",
        members[0].db.execute("SELECT name, sql FROM main.sqlite_schema WHERE type = 'view'").fetchall(),
    )
    db.pragma("writable_schema", False)


class _Table:
    """Both the module and its one table."""

    def __init__(self, name: str, members: list[Member], key: tuple[str, ...], visible: str) -> None:
        self.name = name
        self.members = members
        self.key, self._visible = key, visible
        self.columns: list[str] = []
        self._plans: dict[str, _Plan] = {}

    def Connect(self, *_: object) -> tuple[str, _Table]:
        types = cell_views.columns(self.members[0].db, self.name)
        if self.members[0].has_sessions or self.members[0].readable:
            types.pop("n", None)
        if self.name.endswith("_fts"):
            types |= {self.name: "HIDDEN", "rank": "HIDDEN"}
        self.columns = list(types)
        declared = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
        if self.key in ((ROWID,), ()):
            return f"CREATE TABLE x({declared})", self
        return f"CREATE TABLE x({declared}, PRIMARY KEY ({', '.join(self.key)})) WITHOUT ROWID", self

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        tests: list[tuple[str, str]] = []
        rows = visited = float(ALL_SESSIONS if self.name == "sessions" else ALL_ROWS)
        for at in range(plan.nConstraint):
            operator = OPERATORS.get(plan.get_aConstraint_op(at))
            number = plan.get_aConstraint_iColumn(at)
            if operator is None or plan.get_aConstraint_collation(at) != "BINARY":
                continue
            column = ROWID if number < 0 else self.columns[number]
            if column == "rank" and self.members[0].readable:
                # The stored index would test its own rank, which hidden rows move.
                continue
            if column == self.name:
                operator = "MATCH ?"
            if not plan.get_aConstraint_usable(at):
                if operator == "MATCH ?":
                    return False
                continue
            if column == ROWID and (operator != "= ?" or not self.key):
                continue
            tests.append((column, operator))
            plan.set_aConstraintUsage_argvIndex(at, len(tests))
            # SQLite checks the others again, which costs little and keeps its rules on types.
            plan.set_aConstraintUsage_omit(at, operator == "MATCH ?")
            share = _share(column, operator)
            rows *= share or 0.5
            visited *= share or 1
        order = ""
        if plan.nOrderBy == 1 and plan.get_aOrderBy_iColumn(0) >= 0 and plan.distinct == 0:
            column = self.columns[plan.get_aOrderBy_iColumn(0)]
            if column in MERGEABLE:
                order = f"{column} {'DESC' if plan.get_aOrderBy_desc(0) else 'ASC'}"
                plan.orderByConsumed = True
        used = [name for number, name in enumerate(self.columns) if number in plan.colUsed and name != self.name]
        plan.idxStr = json.dumps([used, tests, order])
        plan.estimatedRows = max(1, int(rows))
        plan.estimatedCost = 5 + visited + 3 * rows
        return True

    def Open(self) -> _Cursor:
        return _Cursor(self)

    def Disconnect(self) -> None:
        self._plans.clear()

    def plan(self, text: str) -> _Plan:
        if text not in self._plans:
            self._plans[text] = _Plan(self, self._visible, *json.loads(text))
        return self._plans[text]


def _share(column: str, operator: str) -> float | None:
    """Return the share of the rows that a test selects, or None if no index helps."""
    if operator == "MATCH ?":
        return 1 / 2_000
    if operator in ("= ?", "IS ?"):
        return INDEXED.get(column)
    return 1 / 4 if column == "timestamp" and operator[0] in "<>" else None


class _Plan:
    """One way of reading a table: the statement for each member, and where each column is in its rows."""

    def __init__(self, table: _Table, visible: str, used: list[str], tests: list[list[str]], order: str) -> None:
        identifying = table.key or table.columns
        ordering = order.split()[:1]
        selected = list(dict.fromkeys([*identifying, *ordering, *used]))
        self.places = [selected.index(name) if name in selected else None for name in table.columns]
        self._tests = tests
        self._descending = order.endswith("DESC")
        self._order = selected.index(order.split()[0]) if order else None
        self._statements = []
        for position, member in enumerate(table.members):
            offset = position << ROWID_BITS
            shown = {name: f'"{name}"' for name in table.columns} | {ROWID: f"rowid + {offset}"}
            wanted = f"? - {offset}"
            if member.readable and ROWID in selected:
                _number_rows_anew(member)
                shown[ROWID], wanted = f"shown_rowid(rowid) + {offset}", f"stored_rowid({wanted})"
            if member.readable and "rank" in selected and table.name.endswith("_fts"):
                from flex.query.visible_index import of as visible_index

                matches = any(test == "MATCH ?" for _, test in tests)
                shown["rank"] = f"-{visible_index(member, table.name).frequency}" if matches else "NULL"
            values = [shown[name] for name in selected]
            where = [f"rowid = {wanted}" if name == ROWID else f'"{name}" {test}' for name, test in tests]
            if member.readable:
                where.append(visible)
            condition = " AND ".join(where) or "1"
            sql = f'SELECT {", ".join(values)} FROM "{table.name}" t WHERE {condition}'
            self._statements.append((member.db, f"{sql} ORDER BY {order}" if order else sql))

    def rows(self, values: Sequence[apsw.SQLiteValue]) -> Iterator[Row]:
        bound = []
        for value, (_, test) in zip(values, self._tests, strict=True):
            # SQLite says so only once a row gets as far as this test, and that row may be a hidden one.
            if test in ("LIKE ?", "GLOB ?") and _size(value) > LONGEST_PATTERN:
                raise apsw.SQLError("LIKE or GLOB pattern too complex")
            if test.endswith("?"):
                bound.append(value)
        each = (db.execute(sql, bound) for db, sql in self._statements)
        if self._order is None:
            return itertools.chain.from_iterable(each)
        import heapq

        at = self._order
        return heapq.merge(*each, key=lambda row: -1 if row[at] is None else row[at], reverse=self._descending)


def _size(value: object) -> int:
    return len(value if isinstance(value, bytes) else str(value).encode(errors="replace"))


def _number_rows_anew(member: Member) -> None:
    """Give the visible rows numbers of their own: the gaps between stored rowids would count the hidden rows."""
    if member.db.execute("SELECT 1 FROM pragma_function_list WHERE name = 'shown_rowid'").get:
        return

    def shown(*arguments: Any) -> int:
        return bisect.bisect(member.numbers, arguments[0])

    def stored(*arguments: Any) -> int | None:
        (rowid,) = arguments
        if rowid and 1 <= rowid <= len(member.numbers):
            return member.numbers[int(rowid) - 1]
        return None

    member.db.create_scalar_function("shown_rowid", shown, 1, deterministic=True)
    member.db.create_scalar_function("stored_rowid", stored, 1, deterministic=True)


class _Cursor:
    def __init__(self, table: _Table) -> None:
        self._table = table
        self._places: list[int | None] = []
        self._rows: Iterator[Row] = iter(())
        self._row: Row = ()

    def Filter(self, _: int, text: str, values: Sequence[apsw.SQLiteValue]) -> None:
        plan = self._table.plan(text)
        self._places = plan.places
        self._rows = plan.rows(values)
        self.Next()

    def Eof(self) -> bool:
        return not self._row

    def Next(self) -> None:
        self._row = next(self._rows, ())

    def Rowid(self) -> Any:
        # SQLite asks only to tell rows apart when it joins the branches of an OR.
        return self._row[0] if self._table.key else hash(self._row)

    def Column(self, number: int) -> Any:
        place = self._places[number]
        return None if place is None else self._row[place]

    def Close(self) -> None:
        self._rows = iter(())
