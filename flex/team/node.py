"""This machine's side of its teams: memberships, shares and the outbox, in one file apart from any cell.

A cell may be removed, repaired or published; tokens and unsent writes must outlive the first two and miss the third.
"""

from __future__ import annotations

import os
import re
import socket
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields

import apsw

from flex.base import moves
from flex.base.errors import FlexError, NewerFormatError, UsageError, nearest
from flex.base.home import Home
from flex.cell import registry, store, transactions
from flex.team.remote import TRIES, Remote

FOLDER = "team"
SCRIPTS = ("node.sql", "node-2.sql")
"""Entry i takes the file from format i to the next. Only ever append."""
VERSION = len(SCRIPTS)
BUSY_MS = 120_000


@dataclass
class Server:
    """A server that this machine has joined: a row of `servers`."""

    key: str
    name: str
    url: str
    token: str = field(repr=False)
    ca_file: str | None
    deployment: str
    workspace: str
    author: str
    admin: bool
    pulls: bool
    pushed_at: int | None = None
    pulled_at: int | None = None
    problem: str | None = None

    def remote(self, tries: int = TRIES) -> Remote:
        return Remote(self.url, self.token, ca_file=self.ca_file, tries=tries)


@dataclass(frozen=True)
class Share:
    """Something that the user chose to send to a server: `notes` of a scope or tier, or a folder's `history`."""

    share: int
    kind: str
    what: str
    folder: str


COLUMNS = ", ".join(each.name for each in fields(Server))


def exists(home: Home) -> bool:
    return os.path.exists(home.path(FOLDER, "node.db"))


class Node:
    """The file node.db, open for the length of a `with` block."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._path = home.path(FOLDER, "node.db")

    def __enter__(self) -> Node:
        self.home.make(FOLDER)
        store.make_private(self._path)
        try:
            self.db = apsw.Connection(self._path)
            self.db.set_busy_timeout(BUSY_MS)
            # With no write-ahead log and this, a forgotten text is off the disk as soon as its row is replaced.
            self.db.execute(
                "PRAGMA secure_delete = on; PRAGMA foreign_keys = on; PRAGMA temp_store = memory"
            ).fetchall()
            if self.db.pragma("user_version") != VERSION:
                self._migrate()
            self._follow_moves()
        except store.STORAGE_ERRORS as error:
            raise self._explain(error) from error
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close(force=True)
        if isinstance(error, apsw.Error) and isinstance(error, store.STORAGE_ERRORS):
            raise self._explain(error) from error

    def writing(self) -> AbstractContextManager[None]:
        return transactions.writing(self.db)

    @property
    def machine(self) -> str:
        return str(self.db.execute("SELECT machine FROM node").get)

    def servers(self) -> list[Server]:
        return [Server(*row) for row in self.db.execute(f"SELECT {COLUMNS} FROM servers ORDER BY name")]

    def chosen(self, name: str | None) -> list[Server]:
        """Return the servers that `--server` means: one by name, those at an address, or all."""
        if not (servers := self.servers()):
            raise not_joined()
        wanted = name and name.rstrip("/")
        if found := [server for server in servers if wanted in (None, server.name, server.url)]:
            return found
        names = [server.name for server in servers]
        raise UsageError(f"this machine has joined no server {name!r}", hint=nearest(name or "", names, "servers"))

    def shares(self, server: Server) -> list[Share]:
        rows = self.db.execute(
            "SELECT share, kind, what, folder FROM shares WHERE server = ? ORDER BY 1", (server.key,)
        )
        return [Share(share, kind, what, os.fsdecode(folder)) for share, kind, what, folder in rows]

    def _migrate(self) -> None:
        with self.writing():
            version = self.db.pragma("user_version")
            if version > VERSION:
                raise NewerFormatError(self._path, version)
            for name in SCRIPTS[version:]:
                with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as script:
                    self.db.execute(script.read())
            if not version:
                self.db.execute("INSERT INTO node VALUES (?, 0, ?)", (_new_name(), len(moves.history(self.home))))
            self.db.pragma("user_version", VERSION)

    def _follow_moves(self) -> None:
        # Listing the cells records a move that has just happened.
        registry.list_cells(self.home)
        history = moves.history(self.home)
        if self.db.execute("SELECT moves FROM node").get == len(history):
            return
        with self.writing():
            for move in history[self.db.execute("SELECT moves FROM node").get :]:
                for table in ("shares", "note_versions"):
                    for (folder,) in list(self.db.execute(f"SELECT DISTINCT folder FROM {table}")):
                        moved = os.fsencode(move.follow(os.fsdecode(folder)))
                        self.db.execute(f"UPDATE OR IGNORE {table} SET folder = ? WHERE folder = ?", (moved, folder))
                for key, path in list(self.db.execute("SELECT key, ca_file FROM servers WHERE ca_file NOT NULL")):
                    self.db.execute("UPDATE servers SET ca_file = ? WHERE key = ?", (move.follow_if_moved(path), key))
                if move.left_a_twin:
                    # Under one name, each copy could overwrite the other's versions and lift its tombstones.
                    self.db.execute("UPDATE node SET machine = ?", (_new_name(),))
            self.db.execute("UPDATE node SET moves = ?", (len(history),))

    def _explain(self, error: apsw.Error | UnicodeDecodeError) -> FlexError:
        explained = store.explain(error, self._path)
        if isinstance(explained, store.DamagedError):
            hint = "move that file away, then join and share again; the servers keep what was pushed"
            return FlexError(f"{self._path} is damaged ({error})", hint=hint)
        return explained


def _new_name() -> str:
    short_name = socket.gethostname().partition(".")[0]
    host = re.sub("[^A-Za-z0-9]+", "-", short_name)[:40].strip("-")
    return f"{host or 'machine'}-{os.urandom(3).hex()}"


def not_joined() -> FlexError:
    return FlexError("this machine has joined no team", hint="run `flex team join URL`")


def joined(home: Home) -> Node:
    """Return the node, or raise. A command must not make a data folder only to say that there is no team."""
    if not exists(home):
        raise not_joined()
    return Node(home)
