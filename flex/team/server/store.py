"""What the server needs of a database. SQL that both kinds read alike stays with its callers."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from flex.base.errors import FlexError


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
        tuples = ", ".join([placeholders(rows[0])] * len(rows))
        values = [value for row in rows for value in row]
        return self.rows(f"INSERT INTO {into} VALUES {tuples} {ending}", *values)

    def enter(self, workspace: str) -> None:
        self.workspace = workspace

    @abstractmethod
    def take_turn(self) -> int:
        """Wait until no one else writes to the workspace, and keep it so. Return the database's time in ms."""

    @abstractmethod
    def add_words(self, texts: Sequence[tuple[int, str]]) -> None: ...

    @abstractmethod
    def add_vectors(self, vectors: Sequence[tuple[int, bytes]]) -> None:
        """Store vectors by record. A record that has one keeps it."""

    @abstractmethod
    def vectors(self, numbers: Sequence[int]) -> dict[int, bytes]: ...

    @abstractmethod
    def with_phrases(self, phrases: Sequence[str], limit: int) -> list[int]:
        """Return some of the records that hold all of the phrases."""

    @abstractmethod
    def nearest(self, vector: bytes, limit: int) -> list[int]: ...


class Store(ABC):
    description: str
    """For people, so without a password."""
    latest: int
    """The schema version that this flex needs."""

    @abstractmethod
    def transaction(self, workspace: str = "", *, write: bool = False) -> AbstractContextManager[Transaction]:
        """Begin a transaction. One that only reads sees a single moment; one that writes is on disk at its end."""

    @abstractmethod
    def version(self) -> int:
        """Return the schema's version, or 0 for a database that was never set up."""

    @abstractmethod
    def migrate(self) -> None:
        """Bring the schema up to date. It is safe to run from several replicas at once."""

    @abstractmethod
    def isolation(self) -> tuple[bool, str]:
        """Return whether the database guards what it should by itself, and the evidence."""

    @abstractmethod
    def tidy(self) -> bool:
        """Do a short step of the work that pushes leave for later. Return whether there is more."""

    @abstractmethod
    def close(self) -> None: ...

    def refuse_newer(self, version: int) -> None:
        if version > self.latest:
            raise FlexError(
                f"{self.description} was set up by a newer flex (schema {version}); it was left untouched",
                hint="upgrade flex here",
            )


def migrations(dialect: str) -> list[str]:
    """Return the scripts `DIALECT-1.sql` and onwards. A released one never changes."""
    scripts: list[str] = []
    while True:
        file_name = f"{dialect}-{len(scripts) + 1}.sql"
        path = os.path.join(os.path.dirname(__file__), file_name)
        if not os.path.exists(path):
            return scripts
        with open(path, encoding="utf-8") as file:
            scripts.append(file.read())


def placeholders(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"


def deployment(tx: Transaction) -> str:
    return str(tx.rows("SELECT id FROM deployment")[0][0])


def workspaces(tx: Transaction) -> list[str]:
    """Return the workspaces' names. A revoked token's row stays, so none is missed."""
    return [name for (name,) in tx.rows("SELECT DISTINCT workspace FROM tokens ORDER BY 1")]
