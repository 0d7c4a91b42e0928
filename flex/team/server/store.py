"""What the server needs of a database. SQL that both kinds read alike stays with its callers."""

from __future__ import annotations

import os
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home

VARIABLE = "FLEX_TEAM_DATABASE"
FOLDER = "team-server"


class UnavailableError(FlexError):
    """The database did not answer, or refused. Nothing of the transaction was kept."""


class Transaction(ABC):
    """Records are numbered by `n`, and deleting one takes its words and its vector along."""

    workspace = ""

    @abstractmethod
    def rows(self, sql: str, *values: object) -> list[Any]:
        """Run one statement, with `?` for each value."""

    def insert(self, into: str, rows: Sequence[Sequence[object]], ending: str = "") -> list[Any]:
        if not rows:
            return []
        tuples = ", ".join([marks(rows[0])] * len(rows))
        return self.rows(f"INSERT INTO {into} VALUES {tuples} {ending}", *(value for row in rows for value in row))

    def enter(self, workspace: str) -> None:
        self.workspace = workspace

    @abstractmethod
    def take_turn(self) -> int:
        """Wait until no one else writes to the workspace, and keep it so. Gives the database's time in milliseconds."""

    @abstractmethod
    def add_words(self, texts: Sequence[tuple[int, str]]) -> None: ...

    @abstractmethod
    def add_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        """A record that has one keeps it."""

    @abstractmethod
    def vectors(self, numbers: Sequence[int]) -> dict[int, bytes]: ...

    @abstractmethod
    def holding(self, phrases: Sequence[str], limit: int) -> list[int]:
        """Some of the records that hold all of the phrases."""

    @abstractmethod
    def nearest(self, vector: bytes, limit: int) -> list[int]: ...


class Store(ABC):
    description: str
    """For people, so without a password."""
    latest: int
    """The schema version that this flex needs."""

    @abstractmethod
    def transaction(self, workspace: str = "", *, write: bool = False) -> AbstractContextManager[Transaction]:
        """One that only reads sees a single moment. One that writes is on disk when the block ends."""

    @abstractmethod
    def version(self) -> int:
        """0 for a database that was never set up."""

    @abstractmethod
    def migrate(self) -> None:
        """Safe to run from several replicas at once."""

    @abstractmethod
    def isolation(self) -> tuple[bool, str]:
        """Whether the database guards what it should by itself, and the evidence."""

    @abstractmethod
    def tidy(self) -> bool:
        """A short step of the work that pushes leave for later. True if there is more."""

    @abstractmethod
    def close(self) -> None: ...

    def refuse_newer(self, version: int) -> None:
        if version > self.latest:
            raise FlexError(
                f"{self.description} was set up by a newer flex (schema {version}); it was left untouched",
                hint="upgrade flex here",
            )


def connect(home: Home, database: str | None) -> Store:
    """Changes nothing yet."""
    database = database or home.env.get(VARIABLE)
    if database and database.startswith(("postgresql://", "postgres://")):
        try:
            from flex.team.server.postgres import Postgres
        except ImportError as error:
            raise FlexError(f"PostgreSQL needs flex's `team` extra ({error})", hint=how_to_add_extra()) from error
        return Postgres(database)
    if database and ("://" in database or "=" in database):
        raise UsageError("--database is neither a postgresql:// address nor a file", hint="give one of those")
    from flex.team.server.sqlite import Sqlite

    return Sqlite(home.expand(database) if database else home.path(FOLDER, "server.db"))


def how_to_add_extra() -> str:
    if os.path.exists(os.path.join(sys.prefix, "command", "flexcell")):
        return "install flex again as you did, with FLEX_EXTRAS=team: `FLEX_EXTRAS=team bash install.sh`"
    return f"in a clone of flex, run `{shlex.quote(sys.executable)} -m pip install '.[team]'`, or the like with uv"


def prepared(home: Home, database: str | None) -> Store:
    """Set up or brought up to date."""
    if not (database or home.env.get(VARIABLE)):
        home.make(FOLDER)
    store = connect(home, database)
    try:
        store.migrate()
    except BaseException:
        store.close()
        raise
    return store


def existing(home: Home, database: str | None) -> Store:
    """A mistyped name must not pass for an empty deployment."""
    store = connect(home, database)
    store.refuse_newer(version := store.version())
    if not version:
        raise FlexError(f"{store.description} holds no team", hint="check --database")
    return store


def migrations(dialect: str) -> list[str]:
    """The scripts `DIALECT-1.sql` and onwards. A released one never changes."""
    scripts: list[str] = []
    while os.path.exists(path := os.path.join(os.path.dirname(__file__), f"{dialect}-{len(scripts) + 1}.sql")):
        with open(path, encoding="utf-8") as file:
            scripts.append(file.read())
    return scripts


def marks(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"


def deployment(tx: Transaction) -> str:
    return str(tx.rows("SELECT id FROM deployment")[0][0])


def workspaces(tx: Transaction) -> list[str]:
    """A revoked token's row stays, so none is missed."""
    return [name for (name,) in tx.rows("SELECT DISTINCT workspace FROM tokens ORDER BY 1")]
