"""Fills a new database from a backup, without undoing what was revoked or deleted after that was made.

Only the database that was in use last knows those things. Without it no token is trusted.
"""

import hashlib
import os
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

from flex.base import atomic
from flex.base.errors import FlexError
from flex.base.home import MARKER, Home
from flex.team.server import backup, records
from flex.team.server.database import FOLDER, existing
from flex.team.server.store import Store, Transaction, deployment, workspaces

TOKENS = "SELECT id, hash, name, workspace, admin, created, revoked FROM tokens"


@dataclass
class Restored:
    records: int = 0
    previous: str | None = None
    """The database that the tokens and later deletions came from."""
    deleted_since: int = 0


@dataclass
class _Latest:
    """What the previous database must have, if it is no older than the backup."""

    deployment: str
    tokens: dict[str, bool]
    """Whether each is revoked."""
    marks: dict[str, str]


def restore(home: Home, store: Store, path: str, previous: str | None, *, revoke_tokens: bool) -> Restored:
    """Restore all of the backup or nothing, and only into a database that no one has used."""
    done = Restored()
    with ExitStack() as stack, store.transaction(write=True) as tx:
        if workspaces(tx):
            raise FlexError(
                f"{store.description} is in use; nothing was changed", hint="restore into a new one, with --database"
            )
        done.records = _fill(tx, path)
        latest = _latest(tx)
        last: Store | None
        if previous:
            last = stack.enter_context(closing(existing(home, previous)))
            if not _is_same_or_later(last, latest):
                raise FlexError(
                    f"{last.description} is another team's, or is older than the backup; nothing was changed",
                    hint="give --previous the database that the server used last, or leave it out",
                )
        else:
            last = _usual_database(home, store, latest, stack)
        if last:
            done.previous = last.description
            done.deleted_since = _take_over(tx, last)
        if revoke_tokens or not last:
            tx.rows("UPDATE tokens SET revoked = ? WHERE revoked IS NULL", int(time.time()))
        _note_restore(home, store, latest.deployment)
    return done


def _fill(tx: Transaction, path: str) -> int:
    count = 0
    for line in backup.read(path):
        if isinstance(line, backup.Start):
            tx.rows("UPDATE deployment SET id = ?", line.deployment)
        elif isinstance(line, backup.Tokens):
            tx.insert("tokens", line.rows)
        elif isinstance(line, backup.Commits):
            tx.enter(line.workspace)
            tx.insert("commits", [(line.workspace, *row) for row in line.rows])
        elif isinstance(line, backup.Records):
            tx.enter(line.workspace)
            numbers = records.add(tx, [(seq, record) for seq, record, _ in line.rows])
            tx.add_vectors([(numbers[record.id], vector) for _, record, vector in line.rows if vector])
            count += len(line.rows)
    return count


def _latest(tx: Transaction) -> _Latest:
    latest = _Latest(deployment(tx), _revoked_by_id(tx), {})
    for workspace in workspaces(tx):
        tx.enter(workspace)
        latest.marks[workspace] = records.head(tx)[1]
    return latest


def _revoked_by_id(tx: Transaction) -> dict[str, bool]:
    return {id: bool(revoked) for id, revoked in tx.rows("SELECT id, revoked FROM tokens")}


def _is_same_or_later(last: Store, latest: _Latest) -> bool:
    """Return whether `last` is the backup's own deployment, and has all that the backup has."""
    with last.transaction() as tx:
        tokens = _revoked_by_id(tx)
        if deployment(tx) != latest.deployment:
            return False
        for id, revoked in latest.tokens.items():
            if id not in tokens or (revoked and not tokens[id]):
                return False
        try:
            for workspace, mark in latest.marks.items():
                tx.enter(workspace)
                records.check(tx, mark)
        except records.RewoundError:
            return False
    return True


def _usual_database(home: Home, store: Store, latest: _Latest, stack: ExitStack) -> Store | None:
    """Return the database that commands here use by default, unless an earlier restore may have replaced it."""
    with suppress(FlexError):
        usual = stack.enter_context(closing(existing(home, None)))
        if usual.description == store.description or _may_have_been_replaced(home, usual, latest.deployment):
            return None
        if _is_same_or_later(usual, latest):
            return usual
    return None


def _take_over(tx: Transaction, last: Store) -> int:
    """Copy the tokens as they are now, and the tombstones of restored records. Returns how many those were."""
    deleted = 0
    with last.transaction() as theirs:
        tokens = theirs.rows(TOKENS)
        for workspace in workspaces(tx):
            tx.enter(workspace)
            theirs.enter(workspace)
            after = records.head(tx)[0]
            while rows := records.changes(theirs, after):
                changed = [records.decode(body) for _, _, body in rows]
                deleted += records.add_tombstones(tx, [record for record in changed if record.head.deleted])
                after = rows[-1][1]
    known = {row[0] for row in tx.rows(TOKENS)}
    for row in tokens:
        if row[0] not in known:
            tx.insert("tokens", [row])
        elif row[-1]:
            tx.rows("UPDATE tokens SET revoked = ? WHERE id = ?", row[-1], row[0])
    return deleted


def _restore_record(home: Home, deployment: str) -> str:
    return home.path(FOLDER, f"server.db.restored-{hashlib.sha256(deployment.encode()).hexdigest()[:16]}")


def _may_have_been_replaced(home: Home, usual: Store, deployment: str) -> bool:
    """Return whether a restore here went to another database, or no record of one could have been kept."""
    try:
        with open(_restore_record(home, deployment), "rb") as file:
            return file.read() != os.fsencode(usual.description)
    except OSError:
        return not _can_record(home)


def _note_restore(home: Home, store: Store, deployment: str) -> None:
    if _can_record(home):
        home.make(FOLDER)
        atomic.write_whole(_restore_record(home, deployment), [os.fsencode(store.description)])


def _can_record(home: Home) -> bool:
    return os.path.exists(home.path(MARKER)) and os.access(home.data, os.W_OK)
