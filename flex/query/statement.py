"""Checks a statement before it runs."""

from __future__ import annotations

import re

import apsw

from flex.base.errors import FlexError
from flex.query.guard import ATTACH_USAGE, read_only
from flex.query.syntax import without_comments

_QUOTED = r"(?s)'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.*?\*/"
_QUALIFIED = r"(?i)\b(?:(?<!distinct )from|join)\s+(\w+)\.\w"


def inspect(db: apsw.Connection, text: str, params: apsw.Bindings | None = None) -> tuple[str, list[str]]:
    """Prepare `text` without running it. Gives its one statement, without the semicolon, and the column names."""
    found: list[tuple[str, list[str]]] = []

    def look(cursor: apsw.Cursor, sql: str, _: object) -> bool:
        # The authorizer is not asked about VACUUM until it runs.
        if not cursor.is_readonly:
            raise read_only("write")
        found.append((sql, [column[0] for column in cursor.get_description()]))
        return False

    cursor = db.cursor()
    cursor.exec_trace = look
    try:
        cursor.execute(text, params)
    except apsw.ExecTraceAbort:
        pass
    finally:
        cursor.close(force=True)
    if not found or not found[0][1]:
        raise FlexError("the statement gives no rows", hint="use SELECT; `@orient` shows what there is to read")
    sql, columns = found[0]
    rest = without_comments(text[len(sql) :].lstrip("; \t\r\n") + "\n").strip("; \t\r\n")
    if rest:
        raise FlexError(
            "refused: a query is one read-only statement, and this holds several",
            hint="send them one by one, or join them with WITH or UNION ALL",
        )
    _check_schemas(db, sql)
    return sql.rstrip("; \t\r\n"), columns


def _check_schemas(db: apsw.Connection, sql: str) -> None:
    """SQLite finds an eponymous table under any schema's name, so `codex.messages` would silently be every host's."""
    if re.search(_QUALIFIED, sql):
        known = {name.lower() for name in db.db_names()}
        for schema in re.findall(_QUALIFIED, " ".join(re.sub(_QUOTED, " ", sql).split())):
            if schema.lower() not in known:
                raise FlexError(f"no cell is attached as {schema}", hint=ATTACH_USAGE)
