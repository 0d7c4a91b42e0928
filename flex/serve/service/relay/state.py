"""What the relay was last started with, and whether it runs."""

import contextlib
import os
import time
from typing import Any, TypeVar

import msgspec

from flex.base import limits, phrases
from flex.base.atomic import write_whole
from flex.base.errors import NewerFormatError
from flex.base.home import Home
from flex.base.locks import is_held
from flex.cell import registry
from flex.cell.cell import NOTES, Cell
from flex.net import listening

LOCK = "relay"
PATH = "/mcp"
VERSION = 1


class _Versioned(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION


class Settings(_Versioned, frozen=True):
    cells: dict[str, str]
    """By name, each cell's `identity`."""
    host: str
    port: int
    origins: list[str]
    token_sha256: str
    certificate: str | None = None
    key: str | None = None


class Running(msgspec.Struct, frozen=True):
    """The relay ends when this file is gone, so nobody has to signal a process by its number."""

    pid: int
    url: str
    started_at: int


Record = TypeVar("Record", Settings, Running)


def identity(cell: Cell) -> str:
    """The notes cell is an index that comes and goes by itself."""
    return NOTES if cell.indexes_notes else cell.uuid


def replaced(home: Home, settings: Settings) -> list[str]:
    """The listed names that another cell has taken since. The user never agreed to share that one."""
    cells = registry.list_cells(home)
    return [cell.name for cell in cells if settings.cells.get(cell.name) not in (None, identity(cell))]


def announce(home: Home, settings: Settings, port: int) -> None:
    url = listening.url_of(settings.host, port, tls=bool(settings.certificate)) + PATH
    save(home, Running(os.getpid(), url, int(time.time())))


def is_running(home: Home) -> bool:
    held = is_held(home, LOCK)
    # The relay removes that file when it ends in good order.
    return read(home, Running) is not None if held is None else held


def facts(home: Home) -> dict[str, Any]:
    now = read(home, Running) if is_running(home) else None
    settings = read(home, Settings) if now else None
    return {
        "running": now is not None,
        "url": now and now.url,
        "pid": now and now.pid,
        "started_at": now and phrases.utc(now.started_at),
        "cells": list(settings.cells) if settings else [],
        "origins": settings.origins if settings else [],
    }


def log_path(home: Home) -> str:
    return home.path("logs", "relay.log")


def save(home: Home, record: Settings | Running) -> None:
    home.make("run")
    write_whole(_path(home, type(record)), [msgspec.json.encode(record)])


def read(home: Home, kind: type[Record]) -> Record | None:
    try:
        raw = limits.read_whole(_path(home, kind))
        # Taken for none, a newer flex's settings would be overwritten, and the clients' token with them.
        if (version := msgspec.json.decode(raw, type=_Versioned).version) > VERSION:
            raise NewerFormatError(_path(home, kind), version)
        return msgspec.json.decode(raw, type=kind)
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError):
        return None


def clear(home: Home, kind: type[Settings | Running]) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path(home, kind))


def _path(home: Home, kind: type[Settings | Running]) -> str:
    return home.path("run", f"relay-{kind.__name__.lower()}.json")
