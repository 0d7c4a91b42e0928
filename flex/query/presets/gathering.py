"""Lets a preset count inside each cell. Through `history`'s front, every row counted would pass through Python."""

from __future__ import annotations

import apsw

from flex.query import statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from flex.query.scope import Scope


def gather(scope: Scope, table: str, sql: str, values: Mapping[str, Any]) -> None:
    """`sql` must keep to the sessions whose `s` is in the JSON array `:visible`, unless that is NULL."""
    columns: list[str] = []
    rows: list[Any] = []
    try:
        for member in scope.members:
            bound = {**values, "visible": None if member.sessions is None else f"[{member.sessions}]"}
            columns = columns or statement.inspect(member.db, sql, bound)[1]
            rows += member.db.execute(sql, bound)
    except apsw.Error as error:
        from flex.query.sql_errors import explain

        raise explain(error, scope, sql) from error
    temporary_table(scope, table, columns, rows)


def temporary_table(scope: Scope, table: str, columns: Sequence[str], rows: Iterable[Any]) -> None:
    """It lasts for this query."""
    scope.db.authorizer = None
    try:
        with scope.db:
            scope.db.execute(f"DROP TABLE IF EXISTS temp.{table}")
            scope.db.execute(f"CREATE TEMP TABLE {table} ({', '.join(columns)})")
            scope.db.executemany(f"INSERT INTO temp.{table} VALUES ({', '.join('?' * len(columns))})", rows)
    finally:
        scope.guard.restrict(scope.db)
