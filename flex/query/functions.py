"""The table functions, as SQLite virtual tables. `flex.search.functions` lists them."""

from __future__ import annotations

import apsw

import flex
from flex.base.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from flex.query.member import Member
    from flex.query.scope import Scope

RESULTS_KEPT = 16
SNIPPETS_KEPT = 1_000
ID_COLUMN = 0
BY_ID = 1
"""The number of the plan that looks one row up by its id."""


class Hits:
    """A table function's rows, best first.

    A column is a sequence, or a function of the row's position that is called only if SQL asks for that value.
    """

    def __init__(
        self, chunks: Sequence[tuple[Member, int]], **columns: Sequence[Any] | Callable[[int], apsw.SQLiteValue]
    ) -> None:
        self.chunks = chunks
        self.columns = columns
        self._rows: dict[str, int] | None = None
        self._snippets: dict[int, apsw.SQLiteValue] = {}

    def value(self, row: int, name: str) -> apsw.SQLiteValue:
        if name == "id":
            member, n = self.chunks[row]
            return member.id_of(n)
        column = self.columns[name]
        if not callable(column):
            return column[row]
        if name != "snippet" or len(self._snippets) >= SNIPPETS_KEPT:
            return column(row)
        # A snippet is dear, and a preset runs its statement again to learn whether more rows follow.
        if row not in self._snippets:
            self._snippets[row] = column(row)
        return self._snippets[row]

    def rows_with_id(self, wanted: object) -> Sequence[int]:
        if self._rows is None:
            self._rows = {member.id_of(n): row for row, (member, n) in enumerate(self.chunks)}
        return [self._rows[wanted]] if isinstance(wanted, str) and wanted in self._rows else []


class Function:
    def __init__(
        self,
        load: Callable[[], Callable[..., Hits]],
        columns: tuple[str, ...],
        usage: str,
        most_arguments: int,
        notes: str,
    ) -> None:
        self.load = load
        """Imports and returns its function, which takes the scope and the arguments."""
        self.columns = columns
        """`id`, then the one that rows are sorted by, then the rest."""
        self.usage = usage
        self.most_arguments = most_arguments
        self.notes = notes


def offered() -> dict[str, Function]:
    return flex._features().table_functions()


def tables(scope: Scope) -> dict[str, Any]:
    return {name: _Table(scope, name, function) for name, function in offered().items()}


def register(scope: Scope) -> None:
    for name, table in tables(scope).items():
        scope.db.create_module(name, table, use_bestindex_object=True, eponymous_only=True, read_only=True)


class _Table:
    """Both the module and its one table."""

    def __init__(self, scope: Scope, name: str, function: Function) -> None:
        self.scope = scope
        self.name = name
        self.function = function
        self._results: dict[tuple[str | None, ...], Hits] = {}

    def Connect(self, *_: object) -> tuple[str, _Table]:
        arguments = [f"_argument{number} HIDDEN" for number in range(self.function.most_arguments)]
        columns = ["id TEXT", *self.function.columns[1:], *arguments]
        return f"CREATE TABLE x({', '.join(columns)})", self

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        first_argument = len(self.function.columns)
        usable: dict[int, int] = {}
        named = set()
        for at in range(plan.nConstraint):
            column = plan.get_aConstraint_iColumn(at)
            if plan.get_aConstraint_op(at) == apsw.SQLITE_INDEX_CONSTRAINT_EQ:
                named.add(column)
                if plan.get_aConstraint_usable(at) and (column or plan.get_aConstraint_collation(at) == "BINARY"):
                    usable.setdefault(column, at)
        arguments = sorted(column for column in named if column >= first_argument)
        # An argument that comes from a join is usable only once SQLite has put that table first.
        if any(column not in usable for column in arguments):
            return False
        plan.idxStr = str(len(arguments))
        plan.estimatedRows, plan.estimatedCost = 50, 100.0
        if ID_COLUMN in usable:
            arguments.append(ID_COLUMN)
            plan.idxNum = BY_ID
            plan.estimatedRows, plan.estimatedCost = 1, 30.0
        for position, column in enumerate(arguments, 1):
            plan.set_aConstraintUsage_argvIndex(usable[column], position)
            plan.set_aConstraintUsage_omit(usable[column], True)
        # Rows come best first, so a LIMIT stops early and no snippet is made for a row that is left out.
        plan.orderByConsumed = plan.nOrderBy == 1 and plan.get_aOrderBy_iColumn(0) == 1 and plan.get_aOrderBy_desc(0)
        return True

    def Open(self) -> _Cursor:
        return _Cursor(self)

    def Disconnect(self) -> None:
        self._results.clear()

    def hits(self, values: Sequence[apsw.SQLiteValue]) -> Hits:
        """Return the function's rows.

        They are cached, since SQLite asks again for each outer row of a join and each arm of a union.
        """
        self.scope.guard.check()
        if not values:
            raise FlexError(f"{self.name}() needs something to search for", hint=f"use {self.function.usage}")
        arguments = tuple(None if value is None else _text(value) for value in values)
        if arguments[0] is None:
            return Hits([])
        if arguments not in self._results:
            hits = self.function.load()(self.scope, *arguments)
            if len(self._results) >= RESULTS_KEPT:
                del self._results[next(iter(self._results))]
            self._results[arguments] = hits
        return self._results[arguments]


class _Cursor:
    def __init__(self, table: _Table) -> None:
        self._table = table
        self._columns = table.function.columns
        self._hits = Hits([])
        self._arguments: Sequence[apsw.SQLiteValue] = ()
        self._rows: Sequence[int] = ()
        self._at = 0

    def Filter(self, by_id: int, argument_count: str, values: Sequence[apsw.SQLiteValue]) -> None:
        self._arguments = values[: int(argument_count)]
        self._hits = self._table.hits(self._arguments)
        if by_id:
            self._rows = self._hits.rows_with_id(values[-1])
        else:
            self._rows = range(len(self._hits.chunks))
        self._at = 0

    def Eof(self) -> bool:
        return self._at >= len(self._rows)

    def Next(self) -> None:
        self._at += 1

    def Rowid(self) -> int:
        return self._rows[self._at]

    def Column(self, number: int) -> apsw.SQLiteValue:
        if number < len(self._columns):
            return self._hits.value(self._rows[self._at], self._columns[number])
        number -= len(self._columns)
        return self._arguments[number] if number < len(self._arguments) else None

    def Close(self) -> None:
        self._rows = ()


def _text(value: apsw.SQLiteValue) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
