"""Proves that an entry works: starts it as its host would, if it is flex, and asks it a question."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import INSTALLER, programs
from flex.base.system.paths import is_within
from flex.cell import registry
from flex.hosts import Host
from flex.install import status
from flex.install.bundles import flex_bundle
from flex.install.dotfiles import portable_paths
from flex.install.formats.syntax import KeyPath
from flex.install.planning.server_entries import Launch
from flex.install.program import lexer
from flex.install.program.layout import stable_command
from flex.install.status import Finding
from flex.query.caller import Access
from flex.serve.doctor.probe import Failed, probe

QUERY = "SELECT 6 * 7 AS answer"

_PASSED_BY_ALL = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TMPDIR", "FLEX_NO_SERVICE")
_PASSED_BY_SHELL_HOSTS = ("PATH", "SHELL", "LANG", "TERM")


@dataclass(frozen=True)
class Proof:
    host: str
    file: str
    command: str
    queried: bool
    """False when the tool answered, but there was no cell to query."""


@dataclass(frozen=True)
class Site:
    """Where a host looks for flex's entry."""

    path: str
    syntax: str
    at: KeyPath
    project: str = ""


def prove(
    host: Host, home: Home, site: Site, launch: Launch | None, chosen: str, proofs: list[Proof]
) -> Iterator[Finding]:
    """Start the entry if it is flex as flex installs it, and query it. `chosen` is what the user gave as --command."""
    named = home.shorten(site.path)
    scope = " --scope project" if site.project else ""
    force = f"flex install {host.name}{scope} --force"
    if launch is None or launch.is_remote:
        yield Finding(host.name, f"{named}: the server named flex is not flex, so it was not started", force)
        return
    # What a variable stands for may be a secret, so the entry is shown as it is spelt.
    shown = _program_of(launch.target)
    launch = portable_paths.expand_launch(launch, host, home)
    env = _environment(host, home, site)
    if not os.path.dirname(launch.target):
        env["PATH"] = portable_paths.search_path(host, home)
    command = _resolve(launch.target, env, site.project or home.user)
    if command is None:
        reason = f"{named}: the entry {'.'.join(site.at)} starts {shown}, which does not exist or cannot be run"
        bare = site.project and not os.path.dirname(launch.target)
        yield Finding(host.name, reason, "put flexcell's folder (~/.local/bin) on PATH" if bare else force)
        return
    # A cloned repository could make even the real flex run its code, through the arguments or the environment.
    strange_variables = launch.env.keys() - {"FLEX_HOST", flex_bundle.MEMORY_TOOL}
    is_plain = launch.args == ["serve"] and not (site.project and strange_variables)
    if not (is_plain and _is_flex(command, home, site.project)):
        how = "which is not flex as flex installs it" if is_plain else "but not as flex installs it"
        reason = f"{named}: the entry starts {shown}, {how}, so it was not started"
        yield Finding(host.name, reason, force, problem=launch.target != chosen)
        return
    if not launch.enabled:
        yield Finding(host.name, f"{named}: the entry is switched off", force)
        return
    # A command that the user chose may lie anywhere.
    our_command = "" if command == chosen else command
    if former := status.from_another_home(home, our_command, launch.env.get("FLEX_HOME", "")):
        reason = f"{named}: the entry {'.'.join(site.at)} names {former}, which is in another home folder"
        yield Finding(host.name, reason, f"flex install {host.name}")
        return
    env |= launch.env
    theirs = Home(env, home.platform)
    if theirs.data != home.data:
        reason = (
            f"{named}: its server reads {home.shorten(theirs.data)}, not {home.shorten(home.data)} as flex does here"
        )
        yield Finding(host.name, reason, f"flex install {host.name}", False)
    try:
        access = Access(theirs, host.name)
        cells = [cell.name for cell in registry.list_cells(theirs) if access.allows(cell)]
        arguments = {"query": QUERY}
        if cells:
            arguments["cell"] = cells[0]
        answered, text = probe([command, "serve"], env, home.user, arguments)
    except Failed as failure:
        yield Finding(host.name, f"{named}: the server {failure}", f"run {INSTALLER} again")
        return
    except FlexError as error:
        yield Finding(host.name, error.message, error.hint)
        return
    if cells and not (answered and "42" in text):
        yield Finding(host.name, f"{named}: the server connects, but a query gave: {text[:300]}", "flex health")
        return
    proofs.append(Proof(host.name, site.path, command, bool(cells)))
    if not cells:
        yield Finding(host.name, "there is no cell that it may query yet", "flex init --module claude-code", False)


def _environment(host: Host, home: Home, site: Site) -> dict[str, str]:
    if host.environment == "whole":
        return dict(home.env)
    # Editors take PATH from a login shell when they open a project; a desktop application has only the system's.
    passed = _PASSED_BY_ALL + (_PASSED_BY_SHELL_HOSTS if host.environment == "filtered" or site.project else ())
    return {"PATH": os.defpath} | {name: home.env[name] for name in passed if name in home.env}


def _resolve(target: str, env: dict[str, str], folder: str) -> str | None:
    if os.path.dirname(target):
        return programs.find(os.path.join(folder, target))
    absolute = [entry for entry in os.get_exec_path(env) if os.path.isabs(entry)]
    return programs.find(target, path=os.pathsep.join(absolute))


def _program_of(target: str) -> str:
    """Return only the program of an entry's command, where some people put a whole shell line with its secrets."""
    if os.path.isabs(target) and (os.path.lexists(target) or flex_bundle.is_command(target)):
        return target
    return next((word for word in target.split() if "=" not in word), "a command")


def _is_flex(command: str, home: Home, project: str) -> bool:
    with suppress(FlexError, OSError):
        if os.path.samefile(command, stable_command(home)):
            return True
    if not flex_bundle.is_command(command):
        return False
    if project and is_within(os.path.realpath(command), os.path.realpath(project)):
        return False
    # Another copy of flex. The lexer and getflex have the same name, but not this entry point.
    return lexer.is_ours(command)
