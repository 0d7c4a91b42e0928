"""Pushes and pulls.

Writers to a workspace take turns, and number their changes while it is theirs. So numbers are given in the order of
commits, and a cursor can never have passed one that is still to come.
"""

import re
import secrets
from collections.abc import Sequence

import msgspec

from flex.base.errors import FlexError
from flex.team.protocol import MOST_BODY_BYTES, Member, Push, Receipt, Record
from flex.team.server import search
from flex.team.server.merge import merge
from flex.team.server.store import Store, Transaction, placeholders

PAGE = 1000
STEP = 250

_CURSOR = re.compile(r"([0-9]{1,18})/(.*)")
_MARK = re.compile(r"([0-9]{1,18})-([0-9a-f]{16})")
_CHANGES = """SELECT n, seq, body FROM records WHERE workspace = ? AND seq <> 0 AND seq > ? ORDER BY seq LIMIT ?"""

decode = msgspec.json.Decoder(Record).decode


class RewoundError(FlexError):
    """The node has seen a commit that the database does not have: it was restored, or it is another one."""

    def __init__(self) -> None:
        super().__init__("the server does not have all that it once had", hint="start again from the beginning")


def push(store: Store, member: Member, pushed: Push) -> Receipt:
    vectors = [search.unit(write.vector) for write in pushed.writes]
    with store.transaction(member.workspace, write=True) as tx:
        now = tx.take_turn()
        check(tx, pushed.mark)
        seq, mark = head(tx)
        held = _find(tx, [write.id for write in pushed.writes])
        records = {id: record for id, (_, record) in held.items()}
        acks = []
        for write in pushed.writes:
            record, ack = merge(records.get(write.id), write, member, pushed.machine, now)
            acks.append(ack)
            if record:
                records[write.id] = record
        numbers = {id: n for id, (n, _) in held.items()}
        changed = [record for id, record in records.items() if id not in held or record is not held[id][1]]
        if changed:
            numbers |= _save(tx, list(enumerate(changed, seq + 1)), held)
            seq, nonce = seq + len(changed), secrets.token_hex(8)
            tx.insert("commits", [(tx.workspace, seq, nonce)])
            mark = f"{seq}-{nonce}"
        tx.add_vectors(
            [
                (numbers[write.id], vector)
                for write, vector in zip(pushed.writes, vectors, strict=True)
                if vector and write.entry and write.entry == records[write.id].head.entry
                if member.admin or member.name == records[write.id].author
            ]
        )
    return Receipt(acks, mark)


def pull(store: Store, member: Member, cursor: str) -> bytes:
    """Return the next `Page` after the cursor, as JSON."""
    place = _CURSOR.fullmatch(cursor or "0/")
    if not place:
        raise RewoundError
    after, size = int(place[1]), 0
    bodies: list[msgspec.Raw] = []
    with store.transaction(member.workspace) as tx:
        check(tx, place[2])
        last, mark = head(tx)
        while len(bodies) < PAGE and size < MOST_BODY_BYTES and after < last:
            rows = changes(tx, after)
            if not rows:
                break
            for _, seq, body in rows:
                if size < MOST_BODY_BYTES:
                    bodies.append(msgspec.Raw(body))
                    after, size = seq, size + len(body)
    more = bool(bodies) and after < last
    return msgspec.json.encode({"records": bodies, "cursor": f"{after}/{mark}", "more": more})


def changes(tx: Transaction, after: int) -> list[tuple[int, int, str]]:
    """Return the number, the place in the order and the body of the next few records."""
    return tx.rows(_CHANGES, tx.workspace, after, STEP)


def head(tx: Transaction) -> tuple[int, str]:
    """Return the number of the workspace's last change, and the mark of its commit."""
    rows = tx.rows("SELECT seq, nonce FROM commits WHERE workspace = ? ORDER BY seq DESC LIMIT 1", tx.workspace)
    if not rows:
        return 0, ""
    seq, nonce = rows[0]
    return seq, f"{seq}-{nonce}"


def add(tx: Transaction, numbered: Sequence[tuple[int, Record]]) -> dict[str, int]:
    """Store records that the workspace does not have. Gives each one's `n`."""
    rows = [(tx.workspace, record.id, seq, _encode(record)) for seq, record in numbered]
    numbers = dict(tx.insert("records (workspace, id, seq, body)", rows, "RETURNING id, n"))
    words = []
    for _, record in numbered:
        if record.head.entry:
            words.append((numbers[record.id], search.words_of(record.head.entry)))
    tx.add_words(words)
    return numbers


def add_tombstones(tx: Transaction, tombstones: list[Record]) -> int:
    """Store tombstones from another database as a new commit. Returns how many records lost their text."""
    if not tombstones:
        return 0
    seq, _ = head(tx)
    held = _find(tx, [record.id for record in tombstones])
    _save(tx, list(enumerate(tombstones, seq + 1)), held)
    tx.insert("commits", [(tx.workspace, seq + len(tombstones), secrets.token_hex(8))])
    return sum(not record.head.deleted for _, record in held.values())


def _save(tx: Transaction, numbered: list[tuple[int, Record]], held: dict[str, tuple[int, Record]]) -> dict[str, int]:
    fresh, replaced = [], []
    for seq, record in numbered:
        n, before = held.get(record.id, (0, None))
        if before and before.head.entry == record.head.entry:
            tx.rows("UPDATE records SET seq = ?, body = ? WHERE n = ?", seq, _encode(record), n)
            continue
        fresh.append((seq, record))
        if before:
            replaced.append(n)
    if replaced:
        tx.rows(f"DELETE FROM records WHERE n IN {placeholders(replaced)}", *replaced)
    return add(tx, fresh)


def _find(tx: Transaction, ids: list[str]) -> dict[str, tuple[int, Record]]:
    if not ids:
        return {}
    rows = tx.rows(
        f"SELECT id, n, body FROM records WHERE workspace = ? AND id IN {placeholders(ids)}", tx.workspace, *ids
    )
    return {id: (n, decode(body)) for id, n, body in rows}


def check(tx: Transaction, mark: str) -> None:
    """Raise `RewoundError` unless the workspace has the commit that `mark` names."""
    select = "SELECT 1 FROM commits WHERE workspace = ? AND seq = ? AND nonce = ?"
    if not mark:
        return
    found = _MARK.fullmatch(mark)
    if not found or not tx.rows(select, tx.workspace, int(found[1]), found[2]):
        raise RewoundError


def _encode(record: Record) -> str:
    return msgspec.json.encode(record).decode()
