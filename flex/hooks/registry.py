"""Which hooks there are: the user's, in hooks.json, and those of bundles, in the installer's ledger.

Both files are in flex's data folder. Nothing in a project can name a command to run, or change one that was accepted.
"""

from __future__ import annotations

import os

from flex.base import fast_json, moves
from flex.base.errors import FlexError, NewerFormatError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from flex.base.home import Home

OWN = "flex"
VERSION = 1
LEDGER_VERSION = 1
"""The last format of the ledger that `Wiring` reads. Importing the installer would slow every hook."""


class Handler:
    """A command, and when to run it."""

    def __init__(self, name: str, stored: dict[str, Any], home: Home, *, enabled: bool = True) -> None:
        self.name = name
        self.on: list[str] = stored["on"]
        self.command = _in_this_home(stored, home)
        self.match: str = stored["match"]
        self.timeout: float = stored["timeout"]
        self.enabled = enabled


class Wiring:
    """One bundle's hooks in one host."""

    def __init__(self, home: Home, stored: dict[str, Any], off: list[str]) -> None:
        self.bundle: str = stored["bundle"]
        self.host: str = stored["host"]
        self.project = home.expand(stored["root"]) if stored.get("scope") == "project" else ""
        self.is_apart = bool(stored.get("apart"))
        """It has entries of its own, and no part in those that bundles share."""
        named = {f"{self.bundle}/{name}": hook for name, hook in stored.get("hooks", {}).items()}
        self.handlers = [Handler(name, hook, home, enabled=name not in off) for name, hook in named.items()]
        self.folder = home.expand(stored["source"]) if stored.get("source") else ""
        self._accepted: str = next((hook.get("accepted", "") for hook in named.values()), "")
        self._home = home

    def held_back(self) -> str:
        """Return why its hooks may not run, or "" if they are as the user accepted them."""
        if not self.handlers:
            return ""
        from flex.hooks import accepted

        return accepted.objection(self._home, self._accepted, self.folder, self.project)


class Registry:
    def __init__(self, home: Home) -> None:
        """What cannot be read or trusted counts as empty, and is told in `problems`."""
        self.problems: list[FlexError] = []
        self.own: list[Handler] = []
        self.wirings: list[Wiring] = []
        self.declined: set[str] = set()
        """The hosts where the user installed flex without its hooks."""
        self.is_trusted = not _came_with_a_clone(home)
        if not self.is_trusted:
            reason = f"FLEX_HOME is {home.data}, which may have come with a git repository, so no hook runs"
            self.problems.append(FlexError(reason, hint=f"if that folder is yours: chmod 700 {home.data}"))
            return
        off: list[str] = []
        try:
            stored = _load(home)
            off = stored["off"]
            self.own = [Handler(name, hook, home, enabled=name not in off) for name, hook in stored["hooks"].items()]
        except FlexError as error:
            self.problems.append(error)
        ledger = home.path("installer", "ledger.json")
        try:
            for one in (_read(ledger, LEDGER_VERSION) or {}).get("installs", {}).values():
                if one.get("caller"):
                    self.wirings.append(Wiring(home, one, off))
                elif one["bundle"] == OWN and one.get("scope", "user") == "user":
                    self.declined.add(one["host"])
        except NewerFormatError as error:
            self.problems.append(error)
        except (KeyError, TypeError, AttributeError):
            self.problems.append(_damaged(ledger))

    def handlers(self) -> dict[str, Handler]:
        return {one.name: one for one in (*self.own, *(one for wired in self.wirings for one in wired.handlers))}


def path(home: Home) -> str:
    return home.path("hooks.json")


def set_enabled(home: Home, name: str, enabled: bool) -> bool:
    """False if there is no such hook."""
    if name not in Registry(home).handlers():
        return False
    _update(home, lambda stored: stored.update(off=sorted({*stored["off"], name} - ({name} if enabled else set()))))
    return True


def put(home: Home, name: str, hook: dict[str, Any] | None) -> dict[str, Any] | None:
    """Store one of the user's hooks, or with None remove it. Returns what was there."""

    def change(stored: dict[str, Any]) -> Any:
        earlier = stored["hooks"].get(name)
        if hook is None:
            stored["hooks"].pop(name, None)
            stored["off"] = [one for one in stored["off"] if one != name]
        else:
            stored["hooks"][name] = {"home": home.user} | hook
        return earlier

    return _update(home, change)  # type: ignore[no-any-return]


def _in_this_home(hook: dict[str, Any], home: Home) -> list[str]:
    """Return the hook's command, with the files that it names taken along if the home folder has moved."""
    # A hook that does not say where it was added is older than every move on record.
    former = str(hook.get("home") or next((place.user for place in moves.places(home)), home.user)) + os.sep
    if former == home.user + os.sep or not home.data.startswith(home.user + os.sep):
        return hook["command"]  # type: ignore[no-any-return]
    return [
        os.path.join(home.user, word[len(former) :]) if word.startswith(former) else word for word in hook["command"]
    ]


def _came_with_a_clone(home: Home) -> bool:
    """Some hosts load a project's .env, which can set FLEX_HOME. flex makes its folder private; git makes none so."""
    if not home.env.get("FLEX_HOME") or os.name == "nt" or not os.path.isdir(home.data):
        return False
    if not os.stat(home.data).st_mode & 0o077:
        return False
    folder = os.path.realpath(home.data)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


def _damaged(file: str) -> FlexError:
    return FlexError(f"{file} is damaged, so its hooks do not run", hint="correct that file, or move it away")


def _read(file: str, known: int) -> dict[str, Any] | None:
    """A newer format may limit when a command runs in ways that this flex would miss."""
    found = fast_json.read_object(file)
    if found and isinstance(version := found.get("version"), int) and version > known:
        raise NewerFormatError(file, version)
    return found


def _load(home: Home) -> dict[str, Any]:
    found = _read(path(home), VERSION)
    stored: dict[str, Any] = {"version": VERSION, "hooks": {}, "off": [], **(found or {})}
    kinds: dict[str, Any] = {"on": list, "command": list, "match": str, "timeout": (int, float)}
    if (
        found is None
        or not (isinstance(stored["hooks"], dict) and isinstance(stored["off"], list))
        or not all(
            isinstance(hook, dict) and isinstance(hook.get(key), kind)
            for hook in stored["hooks"].values()
            for key, kind in kinds.items()
        )
    ):
        raise _damaged(path(home))
    return stored


def _update(home: Home, change: Callable[[dict[str, Any]], Any]) -> Any:
    import json

    from flex.base.atomic import write_whole
    from flex.base.locks import Lock

    with Lock(home, "hook-registry", wait=10):
        stored = _load(home)
        outcome = change(stored)
        write_whole(os.path.realpath(path(home)), [json.dumps(stored, indent=2).encode(), b"\n"])
    return outcome
