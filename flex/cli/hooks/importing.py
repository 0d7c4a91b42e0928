"""`flex hook import`."""

import os
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cli.hooks import changes as hook_changes
from flex.cli.install import installing
from flex.cli.options import Json
from flex.cli.output import emit, say
from flex.hooks.claude import importing
from flex.hosts import HOSTS
from flex.install.result import Result


def register(app: typer.Typer) -> None:
    app.command("import")(import_)


def import_(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be imported.")] = False,
    as_json: Json = False,
) -> None:
    """Run the hooks in Claude Code's settings in your other hosts too. Those settings stay as they are."""
    home = Home()
    planned = importing.plan(home)
    if planned.hooks and not dry_run:
        result = hook_changes.store(home, planned.hooks)
    else:
        result = Result(hook_changes.hooked_hosts(home))
    by_themselves = [host for host in result.hosts if host in importing.RUN_THEM_ALREADY and host != "claude-code"]
    result.hosts = [host for host in result.hosts if host not in importing.RUN_THEM_ALREADY]

    carried = [hook for hook in planned.hooks.values() if hook]
    result.notices += planned.notices
    for path in importing.projects_own(os.getcwd(), planned.source):
        result.notices.append(f"the hooks in {path} are that project's, and are not imported; a bundle can carry them")
    if carried:
        result.notices += [f"{HOSTS[host].title} runs Claude Code's hooks by itself" for host in by_themselves]
        hook_changes.add_notices(result, [event for hook in carried for event in hook["on"]])

    if as_json:
        rows = [asdict(row) for row in planned.rows]
        emit({"source": planned.source, "dry_run": dry_run, "hooks": rows} | hook_changes.as_json(result))
        return
    for row in planned.rows:
        say(f"{row.action:8} {row.name or row.event}  {' '.join(row.command.split())}".rstrip())
        if row.remark:
            say(f"{'':9}{row.remark}")
    places = f" to {installing.titles(result.hosts)}" if result.hosts and carried else ""
    verb = "Would import" if dry_run else "Imported"
    say(f"{verb} {phrases.count(len(carried), 'hook')} from {home.shorten(planned.source)}{places}.")
    installing.show_changes(home, result, dry_run=False)
    installing.show_notices(home, result)
