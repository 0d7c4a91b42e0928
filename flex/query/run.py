"""Runs one statement in a scope, and gives its rows."""

from __future__ import annotations

import apsw

from flex.base.errors import FlexError
from flex.query import guard, statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.scope import Scope

    Rows = list[dict[str, Any]]

BYTES_PER_VALUE = 80
"""About what Python spends on a value in a row, beyond its text."""


def run_sql(scope: Scope, text: str, params: apsw.Bindings | None = None) -> Rows:
    try:
        sql, columns = statement.inspect(scope.db, text, params)
        names = _distinct(columns)
        rows, size = [], 0
        for row in scope.db.execute(sql, params):
            size += sum(len(value) for value in row if isinstance(value, str | bytes)) + BYTES_PER_VALUE * (
                len(row) + 3
            )
            if size > guard.RESULT_BYTES:
                raise FlexError(
                    f"the query was stopped: its result is over the size limit of {guard.RESULT_BYTES // 10**6} MB",
                    hint="add a LIMIT, select fewer columns, or count and group instead",
                )
            rows.append(dict(zip(names, row, strict=True)))
    except apsw.Error as error:
        from flex.query.sql_errors import explain

        raise explain(error, scope, text) from error
    except UnicodeDecodeError as error:
        raise FlexError("the result holds text that is not UTF-8", hint="select hex() of that value") from error
    return rows


def _distinct(columns: list[str]) -> list[str]:
    """A second column named `id` becomes `id_2`, so that no value is lost."""
    names: list[str] = []
    for column in columns:
        name, number = column, 1
        while name in names or (number > 1 and name in columns):
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names
