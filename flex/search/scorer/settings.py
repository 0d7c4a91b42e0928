"""What config.toml says about recall for one host."""

from __future__ import annotations

import marshal
import os

from flex.base import limits
from flex.base.home import Home
from flex.base.json_lines import FOLDER
from flex.cell import exclusions, projects
from flex.query.caller import Access, Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.cell.belonging import Projects

CHARACTERS = 2000
FEWEST, MOST = 400, 7900


class Settings:
    """Reading TOML costs a whole Python start, so what was read is kept until the file or flex changes."""

    def __init__(self, home: Home, host: str | None) -> None:
        values = _values(home, host)
        self.characters: int = values.get("characters") or CHARACTERS
        """The most that one injection may hold."""
        self.excluded: list[str] = values.get("excluded") or []
        self._chosen: dict[str, str] = values.get("chosen") or {}
        self._home = home
        self.access = Access(home, None)
        self.access.cells, self.access.projects = values.get("cells"), values.get("projects")

    def exclusions(self) -> Projects:
        return exclusions.from_settings(self._home, self.excluded, self._chosen, hurry=True)


def _values(home: Home, host: str | None) -> dict[str, Any]:
    config = home.path("config.toml")
    try:
        key = (limits.read_whole(config, limits.TOML_BYTES), host, os.stat(__file__).st_mtime_ns)
    except FileNotFoundError:
        # A remote caller's limit needs no config.toml, and a link that leads nowhere is refused.
        return _read(home, host) if Caller(host).is_remote or os.path.islink(config) else {}
    except (OSError, limits.OverLimit):
        return _read(home, host)
    path = home.path(FOLDER, f"settings-{(host or '').encode().hex()}")
    try:
        with open(path, "rb") as file:
            values: dict[str, Any] = marshal.loads(file.read())[key]
    except (OSError, EOFError, ValueError, TypeError, LookupError):
        values = _read(home, host)
        _keep(path, marshal.dumps({key: values}))
    return values


def _read(home: Home, host: str | None) -> dict[str, Any]:
    from flex.base.config import Config

    config, access = Config(home), Access(home, host)
    excluded = exclusions.listed(config)
    return {
        "characters": config.integer("recall", "characters", between=(FEWEST, MOST)),
        "excluded": excluded,
        "chosen": projects.chosen_folders(home) if excluded else {},
        "cells": access.cells,
        "projects": access.projects,
    }


def _keep(path: str, packed: bytes) -> None:
    """A file that is torn, or that could not be written, is only read again."""
    try:
        if not os.path.isdir(os.path.dirname(path)):
            os.mkdir(os.path.dirname(path), 0o700)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(packed)
    except OSError:
        return
