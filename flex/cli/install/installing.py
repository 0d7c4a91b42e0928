"""What `flex install` and `flex uninstall` share: their arguments, and how a result is shown."""

import enum
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cli.output import note, printable, say
from flex.hosts import HOSTS
from flex.install import status
from flex.install.project import project_root
from flex.install.result import Change, Result
from flex.install.storage import ledger

MOST_NAMED = 3
"""Parts in one note. --json lists them all."""
MOST_LISTED = 12
"""Files of one folder of skills, commands or sub-agents that each get a line."""
_PARTS_FOLDER = re.compile(r".*?[/\\]\.[^/\\]+[/\\](?:[^/\\]+[/\\])??(?:skills|commands|agents)[/\\]")
"""Such a folder, in or just below a host's hidden one."""


class Scope(enum.StrEnum):
    user = "user"
    project = "project"


ScopeOption = Annotated[
    Scope, typer.Option("--scope", help="Your own configs, or the files of the project you are in.")
]


def project_of(home: Home, scope: Scope) -> str | None:
    return project_root(home, os.getcwd()) if scope is Scope.project else None


def note_if_no_host(result: Result) -> None:
    if not (result.hosts or result.changes or result.skipped or result.notices):
        result.notices.append(
            "found no agent to connect. Run `flex install` again once you have one, or name it: "
            f"`flex install HOST`, with one of {', '.join(HOSTS)}"
        )


def broken_server(home: Home, bundle: str) -> list[str]:
    """Return a notice if the bundle's server cannot start. It is no refusal, since the server may be built later."""
    for drift in status.drifts(home, ledger.load(home)):
        if drift.vital and drift.install.bundle == bundle:
            return [drift.reason]
    return []


def summary(result: Result, bundle: str, scope: Scope, *, dry_run: bool) -> dict[str, object]:
    """Return the result as --json shows it."""
    changes = []
    for change in result.changes:
        row = {"path": str(change.path), "action": change.action}
        if dry_run:
            row["diff"] = _diff(change)
        changes.append(row)
    return {
        "bundle": bundle,
        "scope": scope.value,
        "dry_run": dry_run,
        "hosts": result.hosts,
        "changes": changes,
        "installed": [asdict(installed) for installed in result.installed],
        "skipped": [asdict(skipped) for skipped in result.skipped],
        "notices": result.notices,
    }


def show_changes(home: Home, result: Result, *, dry_run: bool) -> None:
    if not dry_run:
        _list_files(home, result.changes)
        return
    for change in result.changes:
        if sys.stdout.isatty():
            from rich.console import Console
            from rich.syntax import Syntax

            diff = Syntax(printable(_diff(change)), "diff", theme="ansi_dark", word_wrap=True)
            Console().print(diff)
        else:
            say(_diff(change).rstrip("\n") or f"{change.action}: {change.path}")


def _list_files(home: Home, changes: list[Change]) -> None:
    """List the changed files, and only count those of a large folder.

    A large plugin has thousands of files, among which the changed configs would be lost.
    """
    groups: dict[tuple[str, str], list[str]] = {}
    for change in changes:
        path = home.shorten(change.path)
        folder = _PARTS_FOLDER.match(path)
        groups.setdefault((change.action, folder[0] if folder else path), []).append(path)
    for (action, place), paths in groups.items():
        if len(paths) > MOST_LISTED:
            paths = [f"{len(paths):,} files in {place}"]
        for path in paths:
            say(f"  {action}  {path}")


def show_notices(home: Home, result: Result) -> None:
    lines = []
    changed = [(one.host, one.part, difference) for one in result.installed for difference in one.differences]
    for parts, hosts, difference in _grouped(changed):
        lines.append(f"installed {parts} for {hosts} {difference}")
    left_out = [(one.host, one.part, "; ".join(filter(None, (one.reason, one.remedy)))) for one in result.skipped]
    for parts, hosts, reason in _grouped(left_out):
        lines.append(f"left out {parts} for {hosts}: {reason}")
    for line in lines + result.notices:
        note("note: " + home.shorten_in(line))


def _grouped(rows: list[tuple[str, str, str]]) -> Iterator[tuple[str, str, str]]:
    """Take rows of host, part and remark. Yield parts, hosts and remark, once for all that share them."""
    hosts_of: dict[tuple[str, str], dict[str, None]] = {}
    for host, part, remark in rows:
        hosts_of.setdefault((part, remark), {})[host] = None
    parts_of: dict[tuple[str, str], list[str]] = {}
    for (part, remark), hosts in hosts_of.items():
        parts_of.setdefault((titles(hosts), remark), []).append(part)
    for (named, remark), parts in parts_of.items():
        if len(parts) > MOST_NAMED + 1:
            parts = [*parts[:MOST_NAMED], f"{len(parts) - MOST_NAMED} more"]
        yield phrases.listed(parts), named, remark


def titles(hosts: Iterable[str]) -> str:
    return phrases.listed([HOSTS[name].title for name in hosts])


def _diff(change: Change) -> str:
    """Return the diff, redacted: agents run dry runs too, and the lines around ours may hold the user's tokens."""
    from flex.text.redact import redact

    return "".join(map(redact, change.diff.splitlines(keepends=True)))
