"""The text that a cell keeps beside its chunks: titles, labels, paths, links and JSON."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from flex.cell.cell import HISTORY, NOTES
from flex.cell.rescan.scan import Scan
from flex.text.redact import redact, redact_value

COLUMNS = {
    HISTORY: {
        "_raw_sessions": "title primary_cwd git_root git_remote project_root",
        "_raw_messages": "tool_name agent_type target_file cwd git_branch",
        "_edges_file": "path name moved_to change",
        "_edges_url": "url",
        "_enrich_projects": "project_root project own_name",
        "_enrich_files": "path",
        "_enrich_changes": "path",
        "_enrich_repositories": "git_root",
        "_enrich_renames": "project_root",
        "_sync_paths": "path",
        "_sync_files": "first_skip unknown",
    },
    NOTES: {"_raw_notes": "domain problem fields", "_edges_notes": "target"},
    "folder": {
        "_raw_files": "title tags aliases",
        "_raw_pieces": "section_title",
        "_raw_links": "target heading",
        "_raw_names": "alias",
        "_raw_fields": "field_value",
    },
    "web": {
        "_raw_items": "type channel title author url state extra",
        "_edges_item": "target",
        "_sync_feeds": "error capped",
    },
    "tools": {
        "_raw_tools": "name project plugin path description command url version call_pattern extra",
        "_sync_feeds": "error capped",
    },
    "team": {"_sync_records": "body", "_raw_records": "type project repository host domain tags"},
}
"""Ids are left out: other cells, teammates and the user's own notes refer to them."""
JSON = {"_sync_files.unknown", "_raw_notes.fields", "_raw_items.extra", "_raw_tools.extra"}
JSON |= {"_sync_records.body", "_raw_records.tags"}


def rescan_columns(scan: Scan, kind: str) -> None:
    for table, names in COLUMNS[kind].items():
        for column in names.split():
            step = f"{table}.{column}"
            if not scan.reached(step):
                _rescan(scan, table, column, redact_json if step in JSON else redact)


def redact_json(text: str) -> str:
    """The same object when there is nothing to remove."""
    try:
        decoded = json.loads(text)
        cleaned = redact_value(decoded)
        return text if cleaned == decoded else json.dumps(cleaned, ensure_ascii=False, separators=(",", ":"))
    except (ValueError, RecursionError):
        return redact(text)


def _rescan(scan: Scan, table: str, column: str, clean: Callable[[str], str]) -> None:
    stored = scan.db.execute(f"SELECT DISTINCT {column} COLLATE BINARY FROM {table} WHERE typeof({column}) = 'text'")
    changed = {text: cleaned for (text,) in stored if (cleaned := clean(text)) != text}

    def replacement(*values: Any) -> Any:
        return changed.get(values[0], values[0])

    if changed:
        with scan.commit(f"{table}.{column}", 1, changes=True) as db:
            db.create_scalar_function("cleaned", replacement, 1)
            # Two links that differed only in a secret become one.
            db.execute(
                f"UPDATE OR REPLACE {table} SET {column} = cleaned({column})"
                f" WHERE {column} COLLATE BINARY IS NOT cleaned({column})"
            )
