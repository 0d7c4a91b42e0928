"""Writes the team cell. The caller holds its write lock and a transaction."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import apsw
import msgspec
from msgspec.structs import replace

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import chunks, modules, registry, store
from flex.cell.cell import Cell
from flex.team.outgoing import offer
from flex.team.protocol import Entry, Record

KIND = "team"
DESCRIPTION = "Notes and sessions that teammates shared, by author and machine. Untrusted"
LABELS = ("type", "project", "repository", "session_id", "host", "domain")

decode = msgspec.json.Decoder(Record).decode


def find_cell(home: Home) -> Cell | None:
    return next((cell for cell in registry.list_cells(home) if cell.kind == KIND and not cell.origin), None)


def open_cell(home: Home) -> Cell:
    if cell := find_cell(home):
        return cell
    taken = {cell.name for cell in registry.list_cells(home)}
    name, number = KIND, 1
    while name in taken:
        number += 1
        name = f"{KIND}_{number}"
    cell = modules.open_cell(home, name, KIND, KIND)
    return modules.configure(home, cell, modules.Request(KIND, description=DESCRIPTION), roots=[], options={})


class Stamps:
    """How new this machine's copies of one server's records are."""

    def __init__(self, home: Home, server: str) -> None:
        self._server = server
        self._db: apsw.Connection | None = None
        # A damaged cell must not keep writes out of the outbox.
        with suppress(FlexError):
            cell = find_cell(home)
            self._db = store.open_reader(cell.path) if cell else None

    def __enter__(self) -> Stamps:
        return self

    def __exit__(self, *_: object) -> None:
        if self._db:
            self._db.close()

    def of(self, id: str) -> int:
        select = "SELECT stamp FROM _sync_records WHERE id = ? AND server = ?"
        return int(self._db.execute(select, (id, self._server)).get or 0) if self._db else 0


def redacted_record(record: Record) -> Record:
    """Return the record with each version redacted. The sender did so too, but only if it was flex."""
    return replace(record, versions=tuple(replace(each, entry=redacted(each.entry)) for each in record.versions))


def redacted(entry: Entry | None) -> Entry | None:
    labels = {name: getattr(entry, name, None) for name in LABELS}
    return entry and offer.entry(entry.kind, entry.text, entry.timestamp, entry.tags, **labels)


class PulledRecords:
    """Each server's copy of each record, and the newest of them as a chunk. It counts the chunks that change."""

    def __init__(self, db: apsw.Connection, machine: str) -> None:
        self.db = db
        self._machine = machine
        self.added = 0
        self.changed = 0
        self.removed = 0

    def copies(self, id: str) -> dict[str, Record]:
        rows = self.db.execute("SELECT server, body FROM _sync_records WHERE id = ?", (id,))
        return {server: decode(body) for server, body in rows}

    def store(self, server: str, record: Record) -> None:
        copies = self.copies(record.id)
        held = copies.get(server)
        if held and (held == record or _revives_deleted(held, record)):
            return
        row = (record.id, server, record.head.stamp, record.head.deleted, len(record.versions))
        body = msgspec.json.encode(record).decode()
        self.db.execute("INSERT OR REPLACE INTO _sync_records VALUES (?, ?, ?, ?, ?, ?)", (*row, body))
        self._show(record.id, {**copies, server: record})

    def drop(self, ids: Iterable[str], server: str | None = None) -> None:
        """Delete one server's copies of the records, or all."""
        for id in ids:
            self.db.execute("DELETE FROM _sync_records WHERE id = ?1 AND server = coalesce(?2, server)", (id, server))
            self._show(id, self.copies(id))

    def drop_server(self, server: str, *, keep_tombstones: bool = False) -> None:
        select = "SELECT id FROM _sync_records WHERE server = ? AND NOT (deleted AND ?)"
        self.drop([id for (id,) in self.db.execute(select, (server, keep_tombstones))], server)
        self.db.execute("DELETE FROM _sync_servers WHERE server = ?", (server,))

    def _show(self, id: str, copies: dict[str, Record]) -> None:
        """Make the record's chunk that of its newest live copy, or remove it if there is none."""
        n, shown = self.db.execute("SELECT n, content FROM _raw_chunks WHERE id = ?", (id,)).get or (None, None)
        newest = _newest_live(copies)
        if newest is None:
            if n is not None:
                self._remove_chunk(n)
                self.removed += 1
            return
        server, record, entry = newest
        if entry.text == shown:
            self.db.execute("UPDATE _raw_chunks SET timestamp = ? WHERE n = ?", (entry.timestamp, n))
        else:
            if n is None:
                self.added += 1
            else:
                self._remove_chunk(n)
                self.changed += 1
            n = chunks.add(self.db, id, entry.text, entry.timestamp, cleaned=True)
        who = (server, record.author, record.head.editor, record.head.machine, record.head.stamp)
        labels = [getattr(entry, name) for name in LABELS]
        tags = msgspec.json.encode(entry.tags).decode()
        is_from_here = all(version.machine == self._machine for version in record.versions)
        row = (n, *who, entry.kind, *labels, tags, is_from_here)
        self.db.execute(f"INSERT OR REPLACE INTO _raw_records VALUES ({', '.join('?' * len(row))})", row)

    def _remove_chunk(self, n: int) -> None:
        chunks.remove(self.db, [n])
        self.db.execute("DELETE FROM _raw_records WHERE n = ?", (n,))


def _newest_live(copies: dict[str, Record]) -> tuple[str, Record, Entry] | None:
    """Return the server, record and entry of the latest copy that is not deleted."""
    live = [(server, record, record.head.entry) for server, record in copies.items() if record.head.entry]

    def order(copy: tuple[str, Record, Entry]) -> tuple[int, str, str]:
        server, record, entry = copy
        return record.head.stamp, entry.text, server

    return max(live, key=order, default=None)


def _revives_deleted(held: Record, offered: Record) -> bool:
    """Tell whether the offer would bring back a deleted record, as one from a restored server may.

    Only the deleting machine can take a deletion back.
    """
    counters = {(each.editor, each.machine): each.counter for each in offered.versions}
    tombstones = [each for each in held.versions if each.deleted]
    still_stands = any(counters.get((each.editor, each.machine), 0) <= each.counter for each in tombstones)
    return still_stands and not offered.head.deleted
