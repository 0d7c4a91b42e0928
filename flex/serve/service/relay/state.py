"""What the relay was last started with, and whether it runs."""

from typing import Any

import msgspec

from flex.base import times
from flex.base.home import Home
from flex.cell import kinds, registry
from flex.cell.cell import Cell
from flex.serve.service.background import RELAY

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


def settings(home: Home) -> Settings | None:
    # Taken for none, a newer flex's settings would be overwritten, and the clients' token with them.
    return RELAY.read(home, Settings, newest_version=VERSION)


def running(home: Home) -> Running | None:
    if not RELAY.is_running(home):
        return None
    return RELAY.read(home, Running)


def identity(cell: Cell) -> str:
    """Return what tells this cell from a later one of its name. An ambient cell comes and goes by itself."""
    return cell.kind if kinds.ambient(cell) else cell.uuid


def replaced(home: Home, served: Settings) -> list[str]:
    """Return the served names that another cell has taken since. The user never agreed to share that one."""
    cells = [cell for cell in registry.list_cells(home) if cell.name in served.cells]
    return [cell.name for cell in cells if served.cells[cell.name] != identity(cell)]


def facts(home: Home) -> dict[str, Any]:
    """Return what `flex relay status` shows."""
    now = running(home)
    served = settings(home) if now else None
    return {
        "running": now is not None,
        "url": now and now.url,
        "pid": now and now.pid,
        "started_at": now and times.utc(now.started_at),
        "cells": list(served.cells) if served else [],
        "origins": served.origins if served else [],
    }
