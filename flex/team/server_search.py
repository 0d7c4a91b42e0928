"""Search that the servers answer, for a workspace too large to pull."""

from typing import Any

from flex.base.errors import FlexError
from flex.cell.chunks import clean
from flex.team import vectors
from flex.team.node import Node, Server
from flex.team.protocol import Search
from flex.team.team_cell import redacted_record


def search(node: Node, servers: list[Server], text: str, limit: int) -> tuple[list[dict[str, Any]], list[FlexError]]:
    """Return the best rows of all servers, and the failures of those that did not answer."""
    text = clean(text)[:4000]
    asked = Search(text, vectors.of_query(node.home, text), limit)
    hidden = {id for (id,) in node.db.execute("SELECT id FROM hidden")}
    found, failures = [], []
    for server in servers:
        try:
            with server.remote() as remote:
                found += [(hit.score, server, redacted_record(hit.record)) for hit in remote.search(asked)]
        except FlexError as error:
            failures.append(error)
    rows: dict[str, dict[str, Any]] = {}
    for score, server, record in sorted(found, key=lambda each: -each[0]):
        entry = record.head.entry
        if entry and record.id not in hidden and record.id not in rows:
            rows[record.id] = {
                "id": record.id,
                "score": round(score, 3),
                "author": record.author,
                "machine": record.head.machine,
                "server": server.name,
                "kind": entry.kind,
                "project": entry.project,
                "text": entry.text,
            }
    return list(rows.values())[:limit], failures
