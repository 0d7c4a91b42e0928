"""Stores items: redacted, and replacing what an earlier fetch gave."""

import hashlib
import json
import re
from typing import Any, NamedTuple

import apsw

from flex.base.times import IMPOSSIBLE
from flex.cell import chunks, store
from flex.cell.misdated import MISDATED
from flex.text.redact import redact_value
from flex.web.sources.protocol import Item
from flex.web.sources.values import moment, number

_URL = re.compile(r"""https?://(?:[^\s<>()\[\]"`]|\([^\s<>()]*\))+""")


class Row(NamedTuple):
    id: str
    content: str
    created: int | None
    columns: tuple[str | int | None, ...]
    edges: list[tuple[str, int, str]]


def prepare(item: Item) -> Row:
    title = one_line(item.title)
    content = "\n\n".join(filter(None, (title, chunks.clean(item.text or "").replace("\r\n", "\n").strip())))
    found = [url.rstrip(".,;:!?*_'") for url in _URL.findall(content)]
    edges = {
        "author": _distinct(item.authors),
        "link": [url for url in dict.fromkeys(_distinct(item.links) + found) if "://" in url],
        "tag": _distinct(item.tags),
        "mention": [other for other in _distinct(item.mentions) if other != item.id],
    }
    identity = _redacted_id(item.id)
    created, updated = moment(item.created), moment(item.updated)
    columns = (
        one_line(item.type) or "post",
        one_line(item.channel),
        _redacted_id(item.thread or item.id),
        _redacted_id(item.parent) if item.parent else None,
        title,
        next(iter(edges["author"]), None),
        one_line(item.url),
        one_line(item.state),
        number(item.score),
        number(item.comments),
        updated or None,
        as_json(extra_of(item)),
    )
    listed = [(relation, *each) for relation, targets in edges.items() for each in enumerate(targets)]
    return Row(identity, content, created or None, columns, listed)


def extra_of(item: Item) -> dict[str, Any]:
    """Return an item's `extra`, which also names those of its dates that cannot be."""
    dates = {"created": item.created, "updated": item.updated}
    impossible = [name for name, value in dates.items() if moment(value) == IMPOSSIBLE]
    return {**item.extra, MISDATED: impossible or None}


def write(db: apsw.Connection, feed: str, row: Row) -> bool:
    """Store a row, and return whether its item is new. An unchanged text keeps its chunk, and so its vector."""
    digest = hashlib.blake2b(repr(row).encode(), digest_size=12).digest()
    stored = "SELECT n, digest, content = ? FROM _raw_chunks JOIN _raw_items USING (n) WHERE id = ?"
    n, before, same_text = db.execute(stored, (row.content, row.id)).get or (None, None, False)
    if before != digest:
        old = n
        db.execute("DELETE FROM _raw_items WHERE n = ?1; DELETE FROM _edges_item WHERE n = ?1", (old, old))
        if same_text:
            db.execute("UPDATE _raw_chunks SET timestamp = ? WHERE n = ?", (row.created, n))
        else:
            chunks.remove(db, [old] if old else [])
            n = chunks.add(db, row.id, row.content, row.created, cleaned=True)
            db.execute("UPDATE _edges_feed SET n = ? WHERE n = ?", (n, old))
        db.execute(f"INSERT INTO _raw_items VALUES (?{', ?' * len(row.columns)}, ?)", (n, *row.columns, digest))
        db.executemany("INSERT INTO _edges_item VALUES (?, ?, ?, ?)", [(n, *edge) for edge in row.edges])
    db.execute("INSERT OR IGNORE INTO _edges_feed VALUES (?, ?)", (n, feed))
    return before is None


def remove(db: apsw.Connection, numbers: list[int]) -> None:
    chunks.remove(db, numbers)
    for table in ("_raw_items", "_edges_item"):
        db.executemany(f"DELETE FROM {table} WHERE n = ?", [(n,) for n in numbers])


def note_provenance(db: apsw.Connection, *, public: bool) -> None:
    """Record, with the text, whether the cell may still be published freely. Once private, a cell stays so."""
    if store.get_meta(db, store.PROVENANCE_KEY) != "private":
        store.set_meta(db, store.PROVENANCE_KEY, "public" if public else "private")


def one_line(value: object) -> str | None:
    """Return a value redacted and on one line, or None if that leaves nothing."""
    if value is None:
        return None
    return " ".join(chunks.clean(str(value)).split()) or None


def as_json(values: Any) -> str:
    kept = redact_value({key: value for key, value in values.items() if value is not None})
    return json.dumps(kept, ensure_ascii=False, sort_keys=True, allow_nan=False).encode(errors="replace").decode()


def _distinct(values: Any) -> list[str]:
    if isinstance(values, str):
        values = [values]
    lines = [one_line(value) for value in values or ()]
    return list(dict.fromkeys(filter(None, lines)))


def _redacted_id(value: object) -> str:
    """Redact an id. One that changes gets a hash, since redaction alone could give two items one id."""
    text = str(value)
    cleaned = chunks.clean(text)
    if cleaned == text:
        return text
    return f"{cleaned}~{hashlib.sha256(ascii(text).encode()).hexdigest()[:12]}"
