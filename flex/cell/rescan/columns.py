"""The text that a cell keeps beside its chunks: titles, labels, paths, links and JSON."""

from __future__ import annotations

import json
from collections.abc import Callable

import apsw

from flex.cell import kinds
from flex.cell.rescan.scan import Scan
from flex.text.redact import redact, redact_value


def rescan_columns(scan: Scan, kind: str) -> None:
    found = kinds.find(kind)
    for table, names in found.text_columns().items():
        for column in names.split():
            step = f"{table}.{column}"
            if not scan.reached(step):
                _rescan(scan, table, column, redact_json if step in found.json_columns else redact)


def redact_json(text: str) -> str:
    """Redact the values in a JSON text. If there is nothing to remove, return the text as it is."""
    try:
        decoded = json.loads(text)
        cleaned = redact_value(decoded)
        if cleaned == decoded:
            return text
        return json.dumps(cleaned, ensure_ascii=False, separators=(",", ":"))
    except (ValueError, RecursionError):
        return redact(text)


def _rescan(scan: Scan, table: str, column: str, clean: Callable[[str], str]) -> None:
    stored = scan.db.execute(f"SELECT DISTINCT {column} COLLATE BINARY FROM {table} WHERE typeof({column}) = 'text'")
    changed = {text: cleaned for (text,) in stored if (cleaned := clean(text)) != text}

    def replaced(*arguments: apsw.SQLiteValue) -> apsw.SQLiteValue:
        (value,) = arguments
        return changed.get(value, value) if isinstance(value, str) else value

    if changed:
        with scan.commit(f"{table}.{column}", 1, changes=True) as db:
            db.create_scalar_function("cleaned", replaced, 1)
            # Two links that differed only in a secret become one.
            db.execute(
                f"UPDATE OR REPLACE {table} SET {column} = cleaned({column})"
                f" WHERE {column} COLLATE BINARY IS NOT cleaned({column})"
            )
