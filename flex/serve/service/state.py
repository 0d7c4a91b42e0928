"""What other commands can know of the service: whether it runs, how it was set up, and what it last said."""

from dataclasses import dataclass, field
from typing import Any

from flex.base import times
from flex.base.home import Home
from flex.serve.service.background import SERVICE

RECONCILE_SECONDS = 60.0
"""The service checks every cell in full this often, in case it has missed an event."""


@dataclass
class Running:
    """The service writes this after each full check, and when something changes."""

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
    """The command that starts or stops the service writes this."""

    manager: str
    stopped: bool = False


def running(home: Home) -> Running | None:
    if not SERVICE.is_running(home):
        return None
    return SERVICE.read(home, Running)


def set_up(home: Home) -> SetUp | None:
    return SERVICE.read(home, SetUp)


def facts(home: Home) -> dict[str, Any]:
    """Return what `flex service status` shows."""
    now, made = running(home), set_up(home)
    watcher = None
    if now:
        watcher = "polling" if now.polling else "events"
    return {
        "running": now is not None,
        "pid": now and now.pid,
        "manager": made and made.manager,
        "version": now and now.version,
        "started_at": now and times.utc(now.started_at),
        "watcher": watcher,
        "watched_folders": now and now.folders,
    }
