"""PostgreSQL with pgvector, for any number of replicas."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from flex.base.errors import FlexError, UsageError
from flex.team.server.store import Store, Transaction, UnavailableError, migrations, workspaces

SCHEMA = "flex_team"
LOCKS = int.from_bytes(b"flex")
"""The first key of flex's advisory locks."""
CONNECTIONS = 10
WAIT_SECONDS = 10
GUARDED = ("commits", "records", "vectors", "words")
SCANNED_UP_TO = 10_000
"""A workspace with fewer changes stays out of the graph: a scan is exact and quick, and among a larger neighbour's
vectors its own would be hard to find."""
GRAPH_STEP = 200
GRAPH_BREADTH = 300

_SETTINGS = {
    "synchronous_commit": "on",
    # A replica that freezes mid-push must not keep its workspace's turn.
    "idle_in_transaction_session_timeout": "60s",
    # Every statement has an index meant for it, and statistics lag far behind a first push.
    "enable_seqscan": "off",
    "jit": "off",
    "client_min_messages": "warning",
    "hnsw.ef_search": str(GRAPH_BREADTH),
    "hnsw.iterative_scan": "relaxed_order",
}
_UNGUARDED = "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"
_OWNER = "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = %s"
_NEAREST = """WITH waiting AS MATERIALIZED (
        SELECT n, embedding <#> %(vector)b AS distance FROM vectors WHERE workspace = %(workspace)s AND NOT in_graph
    ), graph AS MATERIALIZED (
        SELECT n, embedding <#> %(vector)b AS distance FROM vectors WHERE workspace = %(workspace)s AND in_graph
        ORDER BY 2 LIMIT %(from_graph)s
    ) SELECT n FROM (TABLE waiting UNION ALL TABLE graph) AS found ORDER BY distance, n LIMIT %(limit)s"""

Connection = psycopg.Connection[Any]


class Postgres(Store):
    def __init__(self, address: str) -> None:
        try:
            parts = conninfo_to_dict(address)
        except psycopg.Error:
            # Its message may quote the password.
            raise UsageError(
                "the database's address cannot be read", hint="write it as postgresql://USER:PASSWORD@HOST:PORT/NAME"
            ) from None
        self.description = f"PostgreSQL database {parts.get('dbname', '')} at {parts.get('host', 'localhost')}"
        self._address = address
        self._options: dict[str, Any] = {
            "autocommit": True,
            "connect_timeout": parts.get("connect_timeout", WAIT_SECONDS),
            "client_encoding": "utf8",
        }
        self._scripts = migrations("postgres")
        self.latest = len(self._scripts)
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            address,
            kwargs=self._options,
            min_size=1,
            max_size=CONNECTIONS,
            open=False,
            configure=_configure,
            timeout=WAIT_SECONDS,
            # The pool's pauses between attempts double, which would keep a replica down long after its database.
            reconnect_timeout=2,
        )

    @contextmanager
    def transaction(self, workspace: str = "", *, write: bool = False) -> Iterator[Transaction]:
        with self._explained():
            self._pool.open()
            with self._pool.connection() as db:
                try:
                    db.execute(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ READ ONLY'}")
                    tx = _Transaction(db)
                    if workspace:
                        tx.enter(workspace)
                    yield tx
                finally:
                    if db.broken:
                        # The database has probably restarted, so the idle connections are dead too.
                        self._pool.drain()

    def version(self) -> int:
        with self._explained(), psycopg.connect(self._address, **self._options) as db:
            return _version(db)

    def migrate(self) -> None:
        with self._explained(), psycopg.connect(self._address, **self._options) as db:
            db.execute("SELECT pg_advisory_lock(%s)", (LOCKS,))
            version = _version(db)
            self.refuse_newer(version)
            if version == self.latest:
                return
            self._add_pgvector(db)
            _make_schema(db)
            _become_owner(db)
            with db.transaction():
                db.execute("CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, applied timestamptz)")
                for number, script in enumerate(self._scripts[version:], version + 1):
                    db.execute(script.encode())
                    db.execute("INSERT INTO migrations VALUES (%s, now())", (number,))

    def isolation(self) -> tuple[bool, str]:
        with self.transaction() as tx:
            unguarded = [name for name in GUARDED if not tx.rows("SELECT row_security_active(?)", name)[0][0]]
            if unguarded:
                return False, f"row-level security does not bind the server's role on: {', '.join(unguarded)}"
            tx.enter("no such workspace")
            tx.rows("SELECT set_config('flex.words', '!flex', true)")
            leaking = [table for table in GUARDED if tx.rows(f"SELECT 1 FROM {table} LIMIT 1")]
            if leaking:
                return False, f"a query without a filter reads other workspaces' rows in: {', '.join(leaking)}"
        return True, "row-level security is forced, and a query without a filter gets no other workspace's row"

    def tidy(self) -> bool:
        with self.transaction() as tx:
            names = workspaces(tx)
        more = False
        for name in names:
            with self.transaction(name, write=True) as tx:
                if _is_large(tx):
                    moved = tx.rows(
                        """UPDATE vectors SET in_graph = true WHERE n = ANY (ARRAY(SELECT n FROM vectors
                        WHERE workspace = ? AND NOT in_graph LIMIT ? FOR UPDATE SKIP LOCKED)) RETURNING n""",
                        name,
                        GRAPH_STEP,
                    )
                    more = more or len(moved) == GRAPH_STEP
        return more

    def close(self) -> None:
        self._pool.close()

    def _add_pgvector(self, db: Connection) -> None:
        hint = "install pgvector 0.8 or newer there, and as a superuser run CREATE EXTENSION vector in this database"
        try:
            db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except psycopg.Error as error:
            raise FlexError(f"{self.description} lacks pgvector: {_first_line(error)}", hint=hint) from error
        found = _value(db, "SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        if [int(part) for part in found.split(".")[:2]] < [0, 8]:
            raise FlexError(f"{self.description} has pgvector {found}", hint=hint)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise UnavailableError(
                f"cannot use the {self.description}: {_first_line(error)}",
                hint="check that it runs, and that the address names a user who owns the database",
            ) from error


def _value(db: Connection, select: str, *values: object) -> Any:
    return (db.execute(select.encode(), values).fetchone() or [None])[0]


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _version(db: Connection) -> int:
    if not _value(db, "SELECT to_regclass(%s)", f"{SCHEMA}.migrations"):
        return 0
    return int(_value(db, f"SELECT coalesce(max(version), 0) FROM {SCHEMA}.migrations"))


def _make_schema(db: Connection) -> None:
    """Row-level security never binds a superuser, so one gives the tables to a plain role and works as that."""
    if _value(db, _OWNER, SCHEMA):
        return
    if not _value(db, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user"):
        db.execute(f"CREATE SCHEMA {SCHEMA}")
        return
    with suppress(psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
        db.execute(f"CREATE ROLE {SCHEMA} NOLOGIN")
    db.execute(f"CREATE SCHEMA {SCHEMA} AUTHORIZATION {SCHEMA}")


def _become_owner(db: Connection) -> None:
    if _value(db, _UNGUARDED):
        db.execute(sql.SQL("SET ROLE {}").format(sql.Identifier(_value(db, _OWNER, SCHEMA))))
    pgvector = _value(db, "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'")
    db.execute("SELECT set_config('search_path', %s, false)", (f"{SCHEMA}, {pgvector}",))


def _configure(db: Connection) -> None:
    _become_owner(db)
    register_vector(db)
    db.execute(
        "SELECT set_config(key, value, false) FROM unnest(%s::text[], %s::text[]) AS each (key, value)",
        (list(_SETTINGS), list(_SETTINGS.values())),
    )


def _is_large(tx: Transaction) -> bool:
    return bool(tx.rows("SELECT 1 FROM commits WHERE workspace = ? AND seq > ? LIMIT 1", tx.workspace, SCANNED_UP_TO))


def _half(vector: bytes) -> HalfVector:
    return HalfVector(np.frombuffer(vector, "<f2"))


class _Transaction(Transaction):
    def __init__(self, db: Connection) -> None:
        self._db = db

    def rows(self, sql: str, *values: object) -> list[Any]:
        cursor = self._db.execute(sql.replace("?", "%s").encode(), values)
        return cursor.fetchall() if cursor.description else []

    def enter(self, workspace: str) -> None:
        super().enter(workspace)
        self.rows("SELECT set_config('flex.workspace', ?, true)", workspace)

    def take_turn(self) -> int:
        # The time is taken before the wait, which is no part of a write's age.
        select = "SELECT (extract(epoch FROM now()) * 1000)::bigint, pg_advisory_xact_lock(?, hashtext(?))"
        return int(self.rows(select, LOCKS, self.workspace)[0][0])

    def add_words(self, texts: Sequence[tuple[int, str]]) -> None:
        if texts:
            self._db.execute(
                """INSERT INTO words SELECT n, %s, to_tsvector('english', text)
                FROM unnest(%b::bigint[], %b::text[]) AS each (n, text)""",
                (self.workspace, [n for n, _ in texts], [text for _, text in texts]),
            )

    def add_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        if vectors:
            self._db.execute(
                """INSERT INTO vectors SELECT n, %s, embedding
                FROM unnest(%b::bigint[], %b::halfvec[]) AS each (n, embedding) ON CONFLICT DO NOTHING""",
                (self.workspace, [n for n, _ in vectors], [_half(vector) for _, vector in vectors]),
            )

    def vectors(self, numbers: Sequence[int]) -> dict[int, bytes]:
        select = "SELECT n, embedding FROM vectors WHERE workspace = %s AND n = ANY (%s)"
        found = self._db.execute(select, (self.workspace, list(numbers)), binary=True)
        return {n: vector.to_numpy().astype("<f2").tobytes() for n, vector in found}

    def with_phrases(self, phrases: Sequence[str], limit: int) -> list[int]:
        wanted = " && ".join(["phraseto_tsquery('english', ?)"] * len(phrases))
        if not self.rows(f"SELECT set_config('flex.words', ({wanted})::text, true)", *phrases)[0][0]:
            return []
        # The policy matches the words.
        select = "SELECT array_agg(n) FROM (SELECT n FROM words WHERE workspace = ? LIMIT ?) AS found"
        return self.rows(select, self.workspace, limit)[0][0] or []

    def nearest(self, vector: bytes, limit: int) -> list[int]:
        values = {"vector": _half(vector), "workspace": self.workspace, "limit": limit}
        return [n for (n,) in self._db.execute(_NEAREST, {**values, "from_graph": limit if _is_large(self) else 0})]
