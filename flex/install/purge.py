"""Removes flex's data. FLEX_HOME may hold other things, so only the names that flex makes there go."""

import fnmatch
import os
import shutil

from flex.base.errors import FlexError
from flex.base.home import MARKER, Home
from flex.hosts import HOSTS
from flex.install.storage import ledger

_CELL = "????????-????-????-????-????????????*"
_FOLDERS = {
    "backups": (_CELL, "installer", "kept"),
    "cache": (_CELL, "model-*.problem", "locate-*.db*", "hub-*.part"),
    "cells": (_CELL,),
    "declined": tuple(HOSTS),
    "logs": ("service.log*", "relay.log", "last-crash.log", "hook-faults.jsonl*"),
    "memory": ("sessions", "log.jsonl*", "switches.jsonl", "settings-*", "notes-*"),
    "run": ("service*", "relay-*"),
    "team": ("node.db*",),
    "team-server": ("server.db*",),
    ledger.FOLDER: ("ledger.json", "journal.json"),
}
"""Common names, with what is flex's inside such a folder when the user had it first."""
_NAMES = (
    "registry.db*",
    "config.toml",
    "hooks.json*",
    "allowed.json*",
    "hubs.json*",
    "hub-key.pem*",
    "places*",
    "forgotten",
    "known-projects",
    "locks",
    "flex-transfer",
    *_FOLDERS,
)


def check_projects(home: Home) -> None:
    """A purge leaves projects alone, so what --force replaced in one would go with its backup."""
    recorded = ledger.load(home)
    for path, record in recorded.files.items():
        owners = [recorded.installs[owner] for claim in record.claims if claim.replaced for owner in claim.owners]
        for install in owners:
            if install.scope == "project" and os.path.exists(path):
                raise FlexError(
                    f"--purge would delete the only copy of what --force replaced in {record.named}; "
                    "nothing was changed",
                    hint=f"first uninstall {install.bundle} with --scope project in {install.root}",
                )


def data_paths(home: Home) -> list[str]:
    if not os.path.exists(home.path(MARKER)):
        return []
    moved_in = os.stat(home.path(MARKER)).st_mtime_ns
    paths = []
    for path in _matching(home.data, _NAMES):
        inside = _FOLDERS.get(os.path.basename(path))
        paths += _matching(path, inside) if inside and _holds_older(path, moved_in) else [path]
    # The marker goes last, so that a purge that is cut short can be run again.
    return [*paths, home.path(MARKER)]


def remove_data(home: Home) -> list[str]:
    """Returns what was removed. A link is removed, and what it leads to is not."""
    paths = data_paths(home)
    for path in paths:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    if paths and not os.path.islink(home.data) and not os.listdir(home.data) and not os.path.ismount(home.data):
        os.rmdir(home.data)
        return [home.data]
    return paths


def _matching(folder: str, patterns: tuple[str, ...]) -> list[str]:
    names = [name for name in sorted(os.listdir(folder)) if any(fnmatch.fnmatchcase(name, one) for one in patterns)]
    return [os.path.join(folder, name) for name in names]


def _holds_older(folder: str, moment: int) -> bool:
    """Whether the folder has something from before flex came, under a name that is not flex's."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return False
    ours = _matching(folder, _FOLDERS[os.path.basename(folder)])
    return any(os.lstat(path).st_mtime_ns < moment for path in _matching(folder, ("*",)) if path not in ours)
