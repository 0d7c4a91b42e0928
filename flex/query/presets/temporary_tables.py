"""The temporary tables of a query: what a preset gathers inside each cell, and the list of presets."""

from __future__ import annotations

import apsw

from flex.query import presets, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from flex.query.scope import Scope


def gather(scope: Scope, table: str, sql: str, values: Mapping[str, Any]) -> None:
    """Run `sql` inside each cell, since every row that went through `history`'s front would pass through Python.

    It must keep to the sessions whose `s` is in the JSON array `:visible`, unless that is NULL.
    """
    columns: list[str] = []
    rows: list[Any] = []
    try:
        for member in scope.members:
            bound = {**values, "visible": None if member.sessions is None else f"[{member.sessions}]"}
            columns = columns or run.inspect(member.db, sql, bound)[1]
            rows += member.db.execute(sql, bound)
    except apsw.Error as error:
        from flex.query.sql_errors import explain

        raise explain(error, scope, sql) from error
    temporary_table(scope, table, columns, rows)


def temporary_table(scope: Scope, table: str, columns: Sequence[str], rows: Iterable[Any]) -> None:
    """Make a table that lasts for this query."""
    marks = ", ".join("?" * len(columns))
    scope.db.authorizer = None
    try:
        with scope.db:
            scope.db.execute(f"DROP TABLE IF EXISTS temp.{table}")
            scope.db.execute(f"CREATE TEMP TABLE {table} ({', '.join(columns)})")
            scope.db.executemany(f"INSERT INTO temp.{table} VALUES ({marks})", rows)
    finally:
        scope.guard.restrict(scope.db)


def list_presets(scope: Scope) -> None:
    """Make the `_presets` table. It is made for the query, so it never lags behind the installed presets."""
    loaded, problems = presets.load_all(scope.kind, scope.home)
    for problem in problems:
        scope.notice(problem)
    rows = [(preset.name, preset.description, preset.params, preset.text) for preset in loaded]
    temporary_table(scope, "_presets", ("name", "description", "params", "sql"), rows)
