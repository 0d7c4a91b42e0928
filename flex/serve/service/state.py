"""What other commands can know of the service: whether it runs, how it was set up, and what it last said."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any

from flex.base import limits, phrases, service_socket
from flex.base.atomic import write_whole
from flex.base.home import Home
from flex.base.locks import is_held

LOCK = service_socket.LOCK


@dataclass
class Running:
    """Written by the service at each reconcile, and when something changes."""

    pid: int
    version: str
    program: str
    started_at: int
    reconciled_at: int
    folders: int = 0
    polling: str | None = None
    """Why it polls instead of getting events."""
    failures: dict[str, str] = field(default_factory=dict)


@dataclass
class SetUp:
    """Written by whoever starts and stops it."""

    manager: str
    stopped: bool = False


def is_running(home: Home) -> bool:
    held = is_held(home, LOCK)
    # The service removes that file when it ends in good order.
    return os.path.exists(_path(home, Running)) if held is None else held


def running(home: Home) -> Running | None:
    found: Running | None = _read(home, Running) if is_running(home) else None
    return found


def set_up(home: Home) -> SetUp | None:
    found: SetUp | None = _read(home, SetUp)
    return found


def facts(home: Home) -> dict[str, Any]:
    now, made = running(home), set_up(home)
    return {
        "running": now is not None,
        "pid": now and now.pid,
        "manager": made and made.manager,
        "version": now and now.version,
        "started_at": now and phrases.utc(now.started_at),
        "watcher": now and ("polling" if now.polling else "events"),
        "watched_folders": now and now.folders,
    }


def save(home: Home, record: Running | SetUp) -> None:
    home.make("run")
    # An idle service writes its state each minute, which must not keep a disk awake.
    write_whole(_path(home, type(record)), [json.dumps(asdict(record)).encode()], durable=isinstance(record, SetUp))


def clear(home: Home, kind: type[Running | SetUp]) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path(home, kind))


def _path(home: Home, kind: type[Running | SetUp]) -> str:
    return home.path("run", f"service-{kind.__name__.lower()}.json")


def _read(home: Home, kind: type[Running | SetUp]) -> Any:
    try:
        stored = limits.load_json(limits.read_whole(_path(home, kind)))
        # Another version of flex may have written more.
        return kind(**{name: stored[name] for name in kind.__dataclass_fields__ if name in stored})
    except (OSError, ValueError, TypeError):
        return None
