"""Install any tool's servers, hooks, skills, commands, sub-agents and rules into agent hosts, with flex's guarantees.

    from flex.bundle import Bundle, Server, install

    install(Bundle("tickets", servers={"tickets": Server(command="/opt/tickets/mcp")}), ["claude-code", "codex"])

The names in `__all__` are public. A refusal raises `flex.FlexError`, and has changed nothing.
"""

import os
from collections.abc import Collection, Sequence

from flex.base.home import Home
from flex.install import installer, uninstaller
from flex.install.bundles.manifest import Bundle, Hook, Server
from flex.install.bundles.parts import Agent, Command, LeftOut, Permission, Rule
from flex.install.project import project_root
from flex.install.result import Change, Result
from flex.install.translate.outcomes import Installed, Skipped

__all__ = [
    "Agent",
    "Bundle",
    "Change",
    "Command",
    "Hook",
    "Installed",
    "LeftOut",
    "Permission",
    "Result",
    "Rule",
    "Server",
    "Skipped",
    "install",
    "uninstall",
]


def install(
    bundle: Bundle,
    hosts: Sequence[str] = (),
    *,
    project: str | os.PathLike[str] | None = None,
    without: Collection[str] = (),
    force: bool = False,
    dry_run: bool = False,
) -> Result:
    """Install into `hosts`, or into those detected; for the user, or else for the folder `project`.

    `without` leaves parts out: "mcp", "approve", "hooks", "skills", "instructions", "commands", "agents", "rules",
    "permissions".
    """
    home = Home()
    return installer.install(
        home,
        bundle,
        _listed(hosts),
        project=_root(home, project),
        without=_listed(without),
        force=force,
        dry_run=dry_run,
    )


def uninstall(
    bundle: Bundle | str,
    hosts: Sequence[str] = (),
    *,
    project: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
) -> Result:
    """Undo `install`, in `hosts` or in all. The bundle's name is enough, except in a fresh clone of a project."""
    home = Home()
    return uninstaller.uninstall(home, bundle, _listed(hosts), project=_root(home, project), dry_run=dry_run)


def _listed(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _root(home: Home, project: str | os.PathLike[str] | None) -> str | None:
    if project is None:
        return None
    return project_root(home, os.fspath(project), search=False)
