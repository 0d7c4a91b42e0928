"""Which hooks there are: the user's, in hooks.json, and those of bundles, in the installer's ledger.

Both files are in flex's data folder. Nothing in a project can name a command to run, or change one that was accepted.
"""

from __future__ import annotations

import os

from flex.base import fast_json
from flex.base.errors import FlexError, NewerFormatError
from flex.base.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home

OWN = "flex"
LEDGER_VERSION = 2
"""The last format of the ledger that `Wiring` reads. Importing the installer would slow every hook."""


class Handler:
    """A command, and when to run it."""

    def __init__(self, name: str, stored: dict[str, Any], home: Home, *, enabled: bool = True) -> None:
        from flex.base import user_hooks

        stored = user_hooks.completed(stored)
        self.name = name
        self.on: list[str] = stored["on"]
        *self.command, self.plugin_root = _in_this_home(
            [*stored["command"], stored.get("plugin_root", "")], stored, home
        )
        self.match: str = stored["match"]
        self.timeout: float = stored["timeout"]
        self.enabled = enabled
        self.on_error: str = stored["on_error"]
        self.format: str = stored["format"]
        self.background: bool = stored.get("background", False)
        self.matcher: str = stored.get("matcher", "")
        """In Claude Code's format, this and `condition` choose among what the wider `match` lets through."""
        self.condition: str = stored.get("condition", "")
        self.imported_from: str = stored.get("imported_from", "")
        self.skip_hosts: list[str] = stored.get("skip_hosts", [])
        """The hosts that run it without flex."""
        self.env: dict[str, str] = stored.get("env", {})
        self.project = ""
        """The project that its bundle is installed in, if it is not installed for the user."""


class Wiring:
    """One bundle's hooks in one host."""

    def __init__(self, home: Home, stored: dict[str, Any], off: list[str]) -> None:
        self.bundle: str = stored["bundle"]
        self.host: str = stored["host"]
        self.project = home.expand(stored["root"]) if stored.get("scope") == "project" else ""
        self.is_apart = bool(stored.get("apart"))
        """The bundle has entries of its own, and no part in those that bundles share."""
        named = {f"{self.bundle}/{name}": hook for name, hook in stored.get("hooks", {}).items()}
        self.handlers = [Handler(name, hook, home, enabled=name not in off) for name, hook in named.items()]
        for handler in self.handlers:
            handler.project = self.project
        self.folder = home.expand(stored["source"]) if stored.get("source") else ""
        self._accepted: str = next((hook.get("accepted", "") for hook in named.values()), "")
        self._home = home

    def held_back(self) -> str:
        """Return why its hooks may not run, or "" if they are as the user accepted them."""
        if not self.handlers:
            return ""
        from flex.install.trust import accepted_files

        return accepted_files.objection(self._home, self._accepted, self.folder, self.project)


class Registry:
    def __init__(self, home: Home) -> None:
        """Read both files. What cannot be read or trusted counts as empty, and is told in `problems`."""
        self.problems: list[FlexError] = []
        self.own: list[Handler] = []
        self.wirings: list[Wiring] = []
        self.declined: set[str] = set()
        """The hosts where the user installed flex without its hooks."""
        self.is_trusted = True
        try:
            home.refuse_data_from_a_clone()
        except FlexError as error:
            self.is_trusted = False
            self.problems.append(error)
            return
        off = self._read_user_hooks(home)
        self._read_ledger(home, off)

    def _read_user_hooks(self, home: Home) -> list[str]:
        """Fill `own`, and return the names of the hooks that are switched off."""
        # Most users have no such file, and each module slows every prompt.
        if fast_json.read_object(home.path("hooks.json")) == {}:
            return []
        from flex.base import user_hooks

        try:
            stored = user_hooks.load(home)
        except FlexError as error:
            self.problems.append(error)
            return []
        off: list[str] = stored["off"]
        hooks = stored["hooks"]
        if imported := {name: hook for name, hook in hooks.items() if hook.get("imported_from")}:
            from flex.hooks.claude import following

            present = following.as_they_are_now(home, imported)
            hooks = {
                name: present.get(name, hook) for name, hook in hooks.items() if name in present or name not in imported
            }
        self.own = [Handler(name, hook, home, enabled=name not in off) for name, hook in hooks.items()]
        return off

    def _read_ledger(self, home: Home, off: list[str]) -> None:
        path = home.path("installer", "ledger.json")
        try:
            # A newer format may limit when a command runs in ways that this flex would miss.
            ledger = fast_json.read_versioned(path, LEDGER_VERSION)
            if ledger is None:
                raise ValueError("not a JSON object")
            for install in ledger.get("installs", {}).values():
                is_flex_for_user = install["bundle"] == OWN and install.get("scope", "user") == "user"
                if _has_entries(install, ledger.get("version")):
                    self.wirings.append(Wiring(home, install, off))
                elif is_flex_for_user and "hooks" in install.get("without", ()):
                    self.declined.add(install["host"])
        except NewerFormatError as error:
            self.problems.append(error)
        except (ValueError, KeyError, TypeError, AttributeError):
            hint = "correct that file, or move it away"
            self.problems.append(FlexError(f"{path} is damaged, so its hooks do not run", hint=hint))

    def raise_any_problem(self) -> None:
        """Raise if a file could not be read, for a command that would otherwise mistake it for an empty one."""
        if self.problems:
            raise self.problems[0]

    def handlers(self) -> dict[str, Handler]:
        of_bundles = [handler for wiring in self.wirings for handler in wiring.handlers]
        return {handler.name: handler for handler in self.own + of_bundles}

    def hosts_of(self, bundle: str) -> list[str]:
        """Return the hosts that call flex for the bundle's hooks."""
        from flex.hosts import HOSTS

        wired = {wiring.host for wiring in self.wirings if wiring.bundle == bundle}
        return [host.name for host in HOSTS.values() if host.name in wired and host.dialect]

    def hosts_running(self, handler: Handler) -> list[str]:
        bundle = handler.name.partition("/")[0] if "/" in handler.name else OWN
        return [host for host in self.hosts_of(bundle) if host not in handler.skip_hosts]


def set_enabled(home: Home, name: str, enabled: bool) -> bool:
    """Switch a hook on or off. Return False if there is no such hook."""
    from flex.base import user_hooks

    def change(stored: dict[str, Any]) -> None:
        off = set(stored["off"]) - {name}
        if not enabled:
            off.add(name)
        stored["off"] = sorted(off)

    known = Registry(home)
    if name not in known.handlers():
        known.raise_any_problem()
        return False
    user_hooks.update(home, change)
    return True


def put(home: Home, hooks: dict[str, dict[str, Any] | None]) -> dict[str, Any]:
    """Store each of the user's hooks, or with None remove it. Return what `restore` needs to undo that."""
    from flex.base import user_hooks

    def change(stored: dict[str, Any]) -> dict[str, Any]:
        earlier = {"hooks": dict(stored["hooks"]), "off": stored["off"]}
        for name, hook in hooks.items():
            if hook is None:
                stored["hooks"].pop(name, None)
                stored["off"] = [one for one in stored["off"] if one != name]
            else:
                stored["hooks"][name] = {"home": home.user} | hook
        return earlier

    return user_hooks.update(home, change)  # type: ignore[no-any-return]


def restore(home: Home, earlier: dict[str, Any]) -> None:
    from flex.base import user_hooks

    user_hooks.update(home, lambda stored: stored.update(earlier))


def is_in(folder: str, project: str) -> bool:
    return paths.is_within(os.path.realpath(folder), os.path.realpath(project))


def _has_entries(install: dict[str, Any], ledger_version: object) -> bool:
    if ledger_version == 1:
        from flex.base.user_hooks import UNWIRED_IN_VERSION_1

        if install.get("host") in UNWIRED_IN_VERSION_1:
            return False
    return bool(install.get("caller"))


def _in_this_home(words: list[str], hook: dict[str, Any], home: Home) -> list[str]:
    """Return words of the hook, with the files that they name taken along if the home folder has moved."""
    from flex.base import moves

    # A hook that does not say where it was added is older than every move on record.
    former_home = hook.get("home")
    if not former_home:
        places = moves.places(home)
        former_home = places[0].user if places else home.user
    former, present = f"{former_home}{os.sep}", home.user + os.sep
    if former == present or not home.data.startswith(present):
        return words
    return [present + word.removeprefix(former) if word.startswith(former) else word for word in words]
