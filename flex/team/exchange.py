"""Pushing and pulling. Each step commits by itself, so it may be killed anywhere and run again."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flex.base.errors import FlexError
from flex.cell import scrubbing, store
from flex.cell.refresh import Run
from flex.team import vectors
from flex.team.node import Node, Server
from flex.team.outgoing import outbox
from flex.team.protocol import Page, Push, Write
from flex.team.remote import TRIES, Remote, RewoundError
from flex.team.team_cell import PulledRecords, redacted_record

EMBEDDED_AT_ONCE = 200
MOST_SETBACKS = 3
"""Rounds in a row that get nowhere. No sound server causes two."""


@dataclass
class Exchange:
    """The pushes and pulls of one refresh or command."""

    node: Node
    run: Run

    def with_servers(
        self, servers: list[Server], *steps: Callable[[Server, Remote], dict[str, int]]
    ) -> list[dict[str, Any]]:
        """Run the steps with each server, and return a row of counts for each.

        One server's failure does not keep the others waiting. It is in its row, as `error` and `hint`.
        """
        rows = []
        for server in servers:
            row: dict[str, Any] = {"server": server.name}
            try:
                with server.remote(TRIES if self.run.retry_failed else 1) as remote:
                    for step in steps:
                        row |= step(server, remote)
            except store.DamagedError:
                raise
            except FlexError as error:
                row |= {"error": error.message, "hint": error.hint}
            self.node.db.execute("UPDATE servers SET problem = ? WHERE key = ?", (row.get("error"), server.key))
            rows.append({**row, "pending": outbox.count_by_state(self.node, server)["pending"]})
        problem = "; ".join(server.problem for server in self.node.servers() if server.problem)
        with self.run.write_lock(), self.run.db:
            store.set_meta(self.run.db, store.PROBLEM_KEY, problem or None)
        scrubbing.scrub(self.run.home, self.run.cell, self.run.db)
        return rows

    def push(self, server: Server, remote: Remote, which: str = outbox.PENDING) -> dict[str, int]:
        """Send the outbox. With nothing to send it still asks once, to learn if the server has lost writes."""
        outcomes: Counter[str] = Counter()
        setbacks, writes = 0, outbox.batch(self.node, server, which)
        while True:
            try:
                answered = self._send(server, remote, writes)
            except RewoundError:
                outbox.send_again(self.node, server)
                answered = Counter()
            outcomes += answered
            setbacks = 0 if answered.total() > answered["stale"] else setbacks + 1
            if setbacks >= MOST_SETBACKS:
                raise _no_progress(server)
            if self.run.out_of_time:
                break
            writes = outbox.batch(self.node, server, which)
            if not writes:
                break
        self._stamp(server, "pushed_at")
        return {
            "pushed": outcomes["stored"] + outcomes["lost"],
            "lost": outcomes["lost"],
            "refused": outcomes["forbidden"] + outcomes["deleted"],
        }

    def push_vectors(self, server: Server, remote: Remote) -> dict[str, int]:
        """Send the vectors of stored records. They go after the text, which never waits for them."""
        while writes := outbox.batch(self.node, server, outbox.WITHOUT_VECTORS, EMBEDDED_AT_ONCE):
            if self.run.out_of_time or not vectors.has_model(self.run.home):
                break
            vectors.attach(self.run.home, writes)
            self._send(server, remote, writes)
        return {}

    def pull(self, server: Server, remote: Remote) -> dict[str, int]:
        """Store the server's changes since the last pull, page by page."""
        pulled = PulledRecords(self.run.db, self.node.machine)
        setbacks, more = 0, server.pulls
        while more:
            cursor = self.run.db.execute("SELECT cursor FROM _sync_servers WHERE server = ?", (server.key,)).get or ""
            try:
                page = remote.pull(cursor)
            except RewoundError:
                with self.run.commit():
                    PulledRecords(self.run.db, self.node.machine).drop_server(server.key, keep_tombstones=True)
                scrubbing.owe_scrub(self.run.cell)
                setbacks += 1
            else:
                self._store_page(server, page, pulled)
                more = page.more and not self.run.out_of_time
                if page.cursor == cursor:
                    setbacks += 1
            if more and setbacks >= MOST_SETBACKS:
                raise _no_progress(server)
        if server.pulls:
            self._stamp(server, "pulled_at")
        return {"added": pulled.added, "changed": pulled.changed, "deleted": pulled.removed}

    def _send(self, server: Server, remote: Remote, writes: list[Write]) -> Counter[str]:
        receipt = remote.push(Push(self.node.machine, writes, outbox.mark(self.node, server)))
        outbox.acknowledge(self.node, server, writes, receipt.acks, receipt.mark)
        return Counter(ack.outcome for ack in receipt.acks)

    def _store_page(self, server: Server, page: Page, pulled: PulledRecords) -> None:
        records, machine = list(map(redacted_record, page.records)), self.node.machine
        buried = [each.id for each in records if each.head.deleted and each.head.machine != machine]
        if buried:
            outbox.drop_deleted(self.node, server, buried)
        with self.run.commit():
            hidden = {id for (id,) in self.node.db.execute("SELECT id FROM hidden")}
            removed, leaving = pulled.removed, outbox.deletions(self.node, server)
            for record in records:
                # Its tombstone is on the way, and will be pulled in its place. If only the answer was lost, this is it.
                doomed = record.id in leaving and (record.author == server.author or leaving[record.id])
                if record.id not in hidden and (record.head.deleted or not doomed):
                    pulled.store(server.key, record)
            if pulled.removed > removed:
                scrubbing.owe_scrub(self.run.cell)
            row = (server.key, server.name, page.cursor)
            self.run.db.execute("INSERT OR REPLACE INTO _sync_servers VALUES (?, ?, ?)", row)

    def _stamp(self, server: Server, column: str) -> None:
        self.node.db.execute(f"UPDATE servers SET {column} = ? WHERE key = ?", (int(time.time()), server.key))


def _no_progress(server: Server) -> FlexError:
    return FlexError(
        f"{server.url} keeps contradicting itself", hint="check that all of its replicas use the same database"
    )
