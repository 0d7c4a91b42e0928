"""A whole deployment as one file of gzipped JSON lines, which either kind of database can take back."""

import gzip
import os
import time
import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from flex.base import limits
from flex.base.atomic import replacing
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import Home
from flex.cell.leftovers import draft_beside
from flex.team.protocol import Record, Vector
from flex.team.server import records
from flex.team.server.store import Store, Transaction, deployment, workspaces

FORMAT = 1
STEP = 1000


class Start(Struct, tag="flex-team-backup"):
    format: int
    deployment: str


class Tokens(Struct, tag="tokens"):
    rows: list[tuple[str, str, str, str, int, int, int | None]]


class Commits(Struct, tag="commits"):
    workspace: str
    rows: list[tuple[int, str]]


class Records(Struct, tag="records"):
    workspace: str
    rows: list[tuple[int, Record, Vector | None]]


class End(Struct, tag="end"):
    records: int


Line = Start | Tokens | Commits | Records | End


def back_up(home: Home, store: Store, path: str) -> int:
    """Write a backup of one moment, while the server runs. Read it back, and return its number of records."""
    if os.path.lexists(path):
        raise FlexError(f"{path} exists; it was left untouched", hint="name a new file")
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        raise FlexError(f"there is no folder {folder}", hint="make it, or name a file in another")
    with draft_beside(home, path) as draft, replacing(path, draft) as file:
        with gzip.GzipFile("", "wb", 1, file) as packed, store.transaction() as tx:
            packed.writelines(msgspec.json.encode(line) + b"\n" for line in _lines(tx))
        file.flush()
        count = sum(len(line.rows) for line in read(draft) if isinstance(line, Records))
    with store.transaction(write=True) as tx:
        tx.insert("backups", [(int(time.time()), count)])
    return count


def _lines(tx: Transaction) -> Iterator[Line]:
    yield Start(FORMAT, deployment(tx))
    tokens = tx.rows("SELECT id, hash, name, workspace, admin, created, revoked FROM tokens")
    for start in range(0, len(tokens), STEP):
        yield Tokens(tokens[start : start + STEP])
    count = 0
    for workspace in workspaces(tx):
        tx.enter(workspace)
        after = 0
        select = "SELECT seq, nonce FROM commits WHERE workspace = ? AND seq > ? ORDER BY seq LIMIT ?"
        while commits := tx.rows(select, workspace, after, STEP):
            yield Commits(workspace, commits)
            after = commits[-1][0]
        after = 0
        while rows := records.changes(tx, after):
            vectors = tx.vectors([n for n, _, _ in rows])
            batch = [(seq, records.decode(body), vectors.get(n)) for n, seq, body in rows]
            yield Records(workspace, batch)
            after, count = rows[-1][1], count + len(rows)
    yield End(count)


def read(path: str) -> Iterator[Line]:
    """Yield the backup's lines. Raise, at the latest after the last one, unless the file is whole."""
    decoder = msgspec.json.Decoder(Line)
    count, line = 0, None
    try:
        with gzip.open(path) as file:
            for number, raw in enumerate(_raw_lines(file, os.path.getsize(path))):
                line = decoder.decode(raw)
                if isinstance(line, Start) != (number == 0):
                    raise ValueError("it does not start like one")
                if isinstance(line, Start) and line.format > FORMAT:
                    raise NewerFormatError(path, line.format)
                if isinstance(line, Records):
                    count += len(line.rows)
                yield line
        if line != End(count):
            raise ValueError("its end is missing")
    except limits.OverLimit as error:
        raise FlexError(f"{path} {error}; nothing was changed", hint="use one that `flex team backup` made") from error
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise FlexError(
            f"{path} is not a whole backup ({error}); nothing was changed", hint="use one that `flex team backup` made"
        ) from error


def _raw_lines(file: gzip.GzipFile, packed: int) -> Iterator[bytes]:
    left = limits.FREELY_UNPACKED_BYTES + limits.GZIP_EXPANSION * packed
    while line := file.readline(left + 1):
        left -= len(line)
        if left < 0:
            raise limits.too_packed(limits.GZIP_EXPANSION)
        yield line
