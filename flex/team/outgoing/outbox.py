"""Writes that wait for a server. A newer one to the same record takes the older one's place."""

import hashlib
import time
from collections import Counter
from contextlib import closing

import msgspec

from flex.team.node import Node, Server
from flex.team.protocol import MOST_BODY_BYTES, MOST_WRITES, Ack, Entry, Write
from flex.team.team_cell import redacted

PENDING = "state != 'stored' AND state = 'pending'"
"""Said twice, since SQLite uses a partial index only for its very words."""
DELETIONS = f"{PENDING} AND digest IS NULL"
WITHOUT_VECTORS = "needs_vector AND +state = 'stored'"
AROUND_BYTES = 2000
"""More than a write adds to its entry, vector included."""


def now() -> int:
    return time.time_ns() // 1_000_000


def digest(entry: Entry | None) -> bytes | None:
    if entry is None:
        return None
    return hashlib.sha256(msgspec.json.encode(entry)).digest()[:16]


def put(
    node: Node,
    server: Server,
    id: str,
    entry: Entry | None,
    *,
    source: str | None,
    written: int | None = None,
    after: int = 0,
    as_admin: bool = False,
) -> None:
    """Queue a write, in the caller's transaction. No entry means a deletion."""
    body = entry and msgspec.json.encode(entry)
    counter = _next_counter(node)
    row = (server.key, id, source, counter, written or now(), after, as_admin, bool(entry), digest(entry))
    node.db.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, 'pending', ?, ?, ?)", (*row, body))


def batch(node: Node, server: Server, which: str, most: int = MOST_WRITES) -> list[Write]:
    """Return the oldest writes that meet the condition `which`, as many as one request holds."""
    select = f"""SELECT id, counter, written, after, as_admin, entry FROM outbox
        WHERE server = ? AND {which} ORDER BY counter LIMIT ?"""
    writes, size, moment = [], 0, now()
    with closing(node.db.execute(select, (server.key, most))) as rows:
        for id, counter, written, after, as_admin, body in rows:
            size += len(body or b"") + AROUND_BYTES
            if size > MOST_BODY_BYTES:
                break
            # It may have waited here since before an upgrade.
            entry = redacted(msgspec.json.decode(body, type=Entry)) if body else None
            age = max(0, moment - written)
            writes.append(Write(id, counter, age, after, entry, as_admin=bool(as_admin)))
    return writes


def acknowledge(node: Node, server: Server, writes: list[Write], acks: list[Ack], mark: str) -> None:
    """Record the server's answers. A write that was replaced meanwhile has another counter, and goes on waiting."""
    where = "WHERE server = ? AND id = ? AND counter = ?"
    with node.writing():
        for write, ack in zip(writes, acks, strict=True):
            key = (server.key, write.id, write.counter)
            if ack.outcome == "stale":
                # This file was restored from a backup, and the server has seen higher counters since.
                counter = _next_counter(node, above=ack.counter)
                node.db.execute(f"UPDATE outbox SET counter = ?, state = 'pending' {where}", (counter, *key))
            else:
                needs_vector = ack.outcome == "stored" and write.entry is not None and write.vector is None
                update = f"UPDATE outbox SET state = ?, needs_vector = ? {where}"
                node.db.execute(update, (ack.outcome, needs_vector, *key))
        node.db.execute("UPDATE servers SET mark = ? WHERE key = ?", (mark, server.key))


def mark(node: Node, server: Server) -> str:
    return str(node.db.execute("SELECT mark FROM servers WHERE key = ?", (server.key,)).get or "")


def send_again(node: Node, server: Server) -> None:
    """Queue all writes again, for a server that has lost some. It passes over those that it still has."""
    with node.writing():
        update = "UPDATE outbox SET state = 'pending' WHERE server = ? AND state IN ('stored', 'lost')"
        node.db.execute(update, (server.key,))
        node.db.execute("UPDATE servers SET mark = '' WHERE key = ?", (server.key,))


def drop_deleted(node: Node, server: Server, ids: list[str]) -> None:
    """Erase the text of records that another machine has deleted, so that it is never sent again."""
    with node.writing():
        node.db.executemany(
            """UPDATE outbox SET state = 'deleted', entry = NULL, needs_vector = 0
            WHERE server = ? AND id = ? AND entry IS NOT NULL AND state != 'pending'""",
            [(server.key, id) for id in ids],
        )


def deletions(node: Node, server: Server) -> dict[str, bool]:
    """Return the ids of the deletions that wait, and whether each is an administrator's."""
    select = f"SELECT id, as_admin FROM outbox WHERE server = ? AND {DELETIONS}"
    return {id: bool(as_admin) for id, as_admin in node.db.execute(select, (server.key,))}


def count_by_state(node: Node, server: Server) -> Counter[str]:
    """Return how many writes are in each state but `stored`. Losing one's copy of another's note is no refusal."""
    select = """SELECT state, count(*) FROM outbox WHERE server = ? AND state != 'stored'
        AND NOT (state = 'forbidden' AND digest IS NULL AND source IS NOT NULL) GROUP BY 1"""
    return Counter(dict(node.db.execute(select, (server.key,))))


def _next_counter(node: Node, above: int = 0) -> int:
    return int(node.db.execute("UPDATE node SET counter = max(counter, ?) + 1 RETURNING counter", (above,)).get)
