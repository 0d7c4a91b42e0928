"""Removes flex's data. FLEX_HOME may hold other things, so only the names that flex makes there go."""

import fnmatch
import os

from flex.base import phrases
from flex.base.errors import FlexError
from flex.base.home import DATA_NAMES, MARKER, Home
from flex.base.system import files
from flex.hosts import HOSTS, find
from flex.install.bundles import flex_bundle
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


def check_safe(home: Home, names: list[str]) -> None:
    """Raise if a purge from the hosts `names` would leave something that could never be undone."""
    _check_hosts(home, names)
    _check_projects(home)


def _check_hosts(home: Home, names: list[str]) -> None:
    """Whatever stays in a host would have lost its record, or would start a program that is gone."""
    named = [find(name).name for name in names if name != "all"]
    installs = [one for one in ledger.load(home).installs.values() if one.host and one.scope == "user"]
    if others := [one for one in installs if one.bundle != flex_bundle.NAME]:
        commands = dict.fromkeys(f"`flex uninstall --bundle {one.bundle}`" for one in others)
        raise FlexError(
            "other bundles are installed, and --purge would delete the record that undoes them; nothing was changed",
            hint=f"first run {' and '.join(commands)}",
        )
    if not named or "all" in names:
        return
    if staying := dict.fromkeys(one.host for one in installs if one.host not in named):
        raise FlexError(
            f"flex is also installed in {phrases.listed([HOSTS[host].title for host in staying])}; nothing was changed",
            hint="run `flex uninstall --purge` to remove it everywhere, or leave out --purge",
        )


def _check_projects(home: Home) -> None:
    """Refuse a purge while a project needs a backup.

    A purge leaves projects alone, so what --force replaced in one would go with its backup.
    """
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
    """Return what `remove_data` would remove."""
    if not os.path.exists(home.path(MARKER)):
        return []
    moved_in = os.stat(home.path(MARKER)).st_mtime_ns
    paths = []
    for path in _matching(home.data, DATA_NAMES):
        inside = _FOLDERS.get(os.path.basename(path))
        if inside and _holds_older(path, moved_in):
            paths += _matching(path, inside)
        else:
            paths.append(path)
    # The marker goes last, so that a purge that is cut short can be run again.
    return [*paths, home.path(MARKER)]


def remove_data(home: Home) -> list[str]:
    """Remove flex's data, and return the paths. A link is removed, and what it leads to is not."""
    paths = data_paths(home)
    for path in paths:
        if os.path.isdir(path) and not os.path.islink(path):
            files.remove_tree(path)
        else:
            files.remove(path)
    is_plain_folder = not (os.path.islink(home.data) or os.path.ismount(home.data))
    if paths and is_plain_folder and not os.listdir(home.data):
        os.rmdir(home.data)
        return [home.data]
    return paths


def _matching(folder: str, patterns: tuple[str, ...]) -> list[str]:
    paths = []
    for name in sorted(os.listdir(folder)):
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            paths.append(os.path.join(folder, name))
    return paths


def _holds_older(folder: str, moment: int) -> bool:
    """Return whether the folder has something from before flex came, under a name that is not flex's."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return False
    ours = _matching(folder, _FOLDERS[os.path.basename(folder)])
    theirs = [path for path in _matching(folder, ("*",)) if path not in ours]
    return any(os.lstat(path).st_mtime_ns < moment for path in theirs)
