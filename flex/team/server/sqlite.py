"""The embedded database: one file, for servers on one machine."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import apsw

from flex.base.errors import FlexError
from flex.base.system import WINDOWS
from flex.cell.store import make_private, shrink_log
from flex.team.server.store import Store, Transaction, UnavailableError, migrations, placeholders

if TYPE_CHECKING:
    from flex.team.server.sqlite_vectors import Matrix

APPLICATION_ID = int.from_bytes(b"flxT")
BUSY_MS = 30_000


class Sqlite(Store):
    def __init__(self, path: str) -> None:
        self.description = self._path = path
        self._scripts = migrations("sqlite")
        self.latest = len(self._scripts)
        self._idle: list[apsw.Connection] = []
        # SQLite's own wait for a writer is a sleep, and is not fair.
        self._writing = threading.Lock()
        self._written = False
        self._matrices: dict[str, Matrix] = {}

    @contextmanager
    def transaction(self, workspace: str = "", *, write: bool = False) -> Iterator[Transaction]:
        with self._begun(write) as db:
            tx = _Transaction(db, self._matrices)
            tx.enter(workspace)
            yield tx

    def version(self) -> int:
        if not os.path.exists(self._path):
            raise UnavailableError(f"there is no database {self._path}", hint="check --database")
        with self._connection() as db:
            return self._version(db)

    def migrate(self) -> None:
        make_private(self._path)
        if self.version() == self.latest:
            return
        with self._begun(write=True) as db:
            version = self._version(db)
            self.refuse_newer(version)
            for script in self._scripts[version:]:
                db.execute(script).fetchall()
            db.pragma("application_id", APPLICATION_ID)
            db.pragma("user_version", self.latest)
        # Busy: another process is doing the same.
        with self._connection() as db, suppress(apsw.BusyError):
            db.pragma("journal_mode", "wal")

    def isolation(self) -> tuple[bool, str]:
        if not WINDOWS and os.stat(self._path).st_mode & 0o077:
            return False, f"other users of this machine can open {self._path}"
        return True, "only its owner can open the file"

    def tidy(self) -> bool:
        """Deleted text stays in the write-ahead log until that is emptied."""
        if self._written:
            with self._writing, self._connection() as db:
                self._written = not shrink_log(db)
                db.set_busy_timeout(BUSY_MS)
        return False

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close(force=True)

    def _version(self, db: apsw.Connection) -> int:
        ours, tables, version = db.execute(
            "SELECT application_id = ?, (SELECT count(*) FROM sqlite_schema), user_version"
            " FROM pragma_application_id, pragma_user_version",
            (APPLICATION_ID,),
        ).get
        if tables and not ours:
            raise FlexError(
                f"{self._path} is another program's database; it was left untouched", hint="name a new file"
            )
        return int(version)

    @contextmanager
    def _begun(self, write: bool) -> Iterator[apsw.Connection]:
        with ExitStack() as stack:
            if write:
                stack.enter_context(self._writing)
                self._written = True
            db = stack.enter_context(self._connection())
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = apsw.Connection(self._path, flags=apsw.SQLITE_OPEN_READWRITE)
                db.set_busy_timeout(BUSY_MS)
                db.execute(
                    "PRAGMA synchronous = full; PRAGMA fullfsync = on;"
                    " PRAGMA secure_delete = on; PRAGMA temp_store = memory"
                ).fetchall()
            try:
                yield db
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
                self._idle.append(db)
        except apsw.Error as error:
            raise UnavailableError(
                f"cannot use the database {self._path}: {error}",
                hint="check that file and the free space there; `flex team restore` fills a new one from a backup",
            ) from error


class _Transaction(Transaction):
    def __init__(self, db: apsw.Connection, matrices: dict[str, Matrix]) -> None:
        self._db = db
        self._matrices = matrices

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self._db.execute(sql, values).fetchall()

    def take_turn(self) -> int:
        return time.time_ns() // 1_000_000

    def add_words(self, texts: Sequence[tuple[int, str]]) -> None:
        self.insert("words (rowid, text)", texts)

    def add_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        rows = [(n, self.workspace, vector) for n, vector in vectors]
        self.insert("vectors (n, workspace, embedding)", rows, "ON CONFLICT DO NOTHING")

    def vectors(self, numbers: Sequence[int]) -> dict[int, bytes]:
        select = f"SELECT n, embedding FROM vectors WHERE +workspace = ? AND n IN {placeholders(numbers)}"
        return dict(self.rows(select, self.workspace, *numbers))

    def with_phrases(self, phrases: Sequence[str], limit: int) -> list[int]:
        found = self.rows(
            """SELECT n FROM words CROSS JOIN records ON n = words.rowid
            WHERE words MATCH ? AND +workspace = ? ORDER BY words.rowid DESC LIMIT ?""",
            " ".join(f'"{phrase}"' for phrase in phrases),
            self.workspace,
            limit,
        )
        return [n for (n,) in found]

    def nearest(self, vector: bytes, limit: int) -> list[int]:
        from flex.team.server.sqlite_vectors import Matrix

        return self._matrices.setdefault(self.workspace, Matrix()).nearest(self, vector, limit)
