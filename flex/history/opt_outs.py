"""The hosts whose cell the user removed, or chose not to build. Nothing that runs by itself makes one for them."""

from __future__ import annotations

import contextlib
import os

from flex.base.home import Home

FOLDER = "declined"


def holds(home: Home, host: str) -> bool:
    return os.path.exists(home.path(FOLDER, host))


def add(home: Home, host: str) -> None:
    marker = os.path.join(home.make(FOLDER), host)
    os.close(os.open(marker, os.O_CREAT | os.O_WRONLY, 0o600))


def discard(home: Home, host: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(home.path(FOLDER, host))
