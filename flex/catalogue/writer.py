"""Stores tools, redacted. `prepare` and `write` take the public ones, which come as a web source's items."""

import hashlib
from typing import NamedTuple

import apsw

from flex.catalogue.readers.tool import Setting, Tool
from flex.cell import chunks
from flex.web.sources.protocol import Item
from flex.web.sources.values import moment
from flex.web.writer import as_json, extra_of, one_line


class Row(NamedTuple):
    id: str
    tool: Tool
    timestamp: int | None


def prepare(item: Item) -> Row:
    setting = Setting(None, "public", enabled=None)
    extra = {**extra_of(item), "topics": list(item.tags), "owner": item.authors[0]}
    tool = Tool(item.type, item.title or item.id, setting, None, item.text, url=item.url, stars=item.score, extra=extra)
    tool.body = " ".join(filter(None, item.tags))
    return Row(item.id, tool, moment(item.updated) or None)


def write(db: apsw.Connection, feed: str, row: Row) -> bool:
    tool, setting = row.tool, row.tool.setting
    digest = hashlib.blake2b(ascii(row).encode(), digest_size=12).digest()
    stored = "SELECT n, digest, content FROM _raw_chunks JOIN _raw_tools USING (n) WHERE id = ?"
    n, before, old_text = db.execute(stored, (row.id,)).get or (None, None, None)
    if before == digest:
        _found_by(db, n, feed)
        return False
    heading = f"{tool.name} ({tool.kind.replace('_', ' ')})"
    parts = (heading, tool.description, tool.command, tool.url, tool.extra.get("matcher"), tool.body)
    text = "\n\n".join(chunks.clean(part) for part in parts if part)
    if text == old_text:
        db.execute("UPDATE _raw_chunks SET timestamp = ? WHERE n = ?", (row.timestamp, n))
    else:
        old = n
        remove(db, [old] if old else [])
        n = chunks.add(db, row.id, text, row.timestamp, cleaned=True)
        db.execute("UPDATE _edges_feed SET n = ? WHERE n = ?", (n, old))
    columns = (
        tool.kind,
        one_line(tool.name) or "",
        setting.host,
        setting.scope,
        redacted_path(setting.project),
        one_line(setting.plugin),
        setting.enabled,
        redacted_path(tool.path),
        one_line(tool.description),
        one_line(tool.command),
        one_line(tool.url),
        one_line(tool.version),
        one_line(tool.call_pattern),
        tool.stars,
        as_json(tool.extra),
        digest,
    )
    db.execute(f"INSERT OR REPLACE INTO _raw_tools VALUES (?{', ?' * len(columns)})", (n, *columns))
    _found_by(db, n, feed)
    return before is None


def _found_by(db: apsw.Connection, n: int | None, topic: str) -> None:
    if topic:
        db.execute("INSERT OR IGNORE INTO _edges_feed VALUES (?, ?)", (n, topic))


def remove(db: apsw.Connection, numbers: list[int]) -> None:
    chunks.remove(db, numbers)
    db.executemany("DELETE FROM _raw_tools WHERE n = ?", [(n,) for n in numbers])


def redacted_path(path: str | None) -> str | None:
    return path and chunks.clean(path)
