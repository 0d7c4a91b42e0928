"""`flex uninstall`."""

import os
from typing import Annotated

import typer

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli import completing
from flex.cli.install import installing
from flex.cli.install.installing import Scope, ScopeOption
from flex.cli.options import DryRun, Json, Yes
from flex.cli.output import confirm, emit, say
from flex.install import purge as data
from flex.install import status, uninstaller
from flex.install.bundles import flex_bundle
from flex.install.fetched import installed
from flex.install.program import layout
from flex.install.result import Result

_IRREPLACEABLE = {
    "config.toml": "your settings",
    "hub-key.pem": "the key that signs your hub",
    "team-server/server.db": "your team server's database",
}


def command(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HOST", autocompletion=completing.hosts, help="None, or `all`, means every host that has it."
        ),
    ] = None,
    scope: ScopeOption = Scope.user,
    bundle: Annotated[
        str | None,
        typer.Option("--bundle", metavar="NAME", help="Remove this bundle, by name or source, in place of flex."),
    ] = None,
    dry_run: DryRun = False,
    purge: Annotated[bool, typer.Option("--purge", help="Also delete all of flex's data, and the program.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Take flex, or a bundle, out of your agents' configs.

    Cells stay unless you add --purge.
    """
    home = Home()
    if purge:
        if bundle is not None or scope is Scope.project:
            raise UsageError("--purge removes all of flex", hint="run it without --bundle and --scope")
        _purge(home, hosts or [], dry_run=dry_run, yes=yes, as_json=as_json)
        return
    project = installing.project_of(home, scope)
    chosen = flex_bundle.load() if bundle is None else installed.to_uninstall(home, bundle, project)
    name = chosen if isinstance(chosen, str) else chosen.name
    result = uninstaller.uninstall(home, chosen, hosts or [], project=project, dry_run=dry_run)
    if name == flex_bundle.NAME and not dry_run and os.path.isdir(home.data):
        from flex.cli.install import bootstrap
        from flex.notes.upkeep import project_notes

        project_notes.after_uninstall(home, project)
        bootstrap.after_uninstall(home, last=not status.installed_hosts(home))
    if name == flex_bundle.NAME and not dry_run and scope is Scope.user:
        result.notices += status.left_in_projects(home) + status.left_by_another_flex(home)
    if as_json:
        emit(installing.summary(result, name, scope, dry_run=dry_run))
        return
    _show(home, result, name, dry_run=dry_run)
    if name == flex_bundle.NAME and result.hosts and not dry_run and os.path.isdir(home.path("cells")):
        say(f"Your history stays in {home.shorten(home.data)}; `flex uninstall --purge` deletes it.")


def _purge(home: Home, names: list[str], *, dry_run: bool, yes: bool, as_json: bool) -> None:
    from flex.vectors.model_files import downloads

    data.check_safe(home, names)
    result = uninstaller.uninstall_everything(home, dry_run=True)
    in_projects = status.left_in_projects(home)
    removed = data.data_paths(home) + layout.program_paths(home)
    if not dry_run:
        from flex.cli.install import bootstrap

        confirm(_question(home), yes=yes)
        bootstrap.after_uninstall(home, last=True)
        result = uninstaller.uninstall_everything(home)
        result.notices = [text.partition("; the file as it was is kept")[0] for text in result.notices]
        removed = data.remove_data(home)
        removed += layout.remove_program(home)
    result.notices += in_projects
    if os.path.isdir(home.path("notes")):
        result.notices.append(f"your own notes stay in {home.shorten(home.path('notes'))}")
    result.notices += [
        f"the model stays in {home.shorten(folder)}, since other programs share that cache; you may delete it"
        for folder in downloads(home)
    ]
    if as_json:
        emit(installing.summary(result, flex_bundle.NAME, Scope.user, dry_run=dry_run) | {"purged": removed})
        return
    if result.hosts or not removed:
        _show(home, result, flex_bundle.NAME, dry_run=dry_run)
    else:
        installing.show_changes(home, result, dry_run=dry_run)
        installing.show_notices(home, result)
    for path in removed:
        say(f"{'Would delete' if dry_run else 'Deleted'} {home.shorten(path)}")


def _question(home: Home) -> str:
    lost = [what for name, what in _IRREPLACEABLE.items() if os.path.exists(home.path(name))]
    question = f"Delete flex and its data in {home.shorten(home.data)}? Its cells may be the only copy of old sessions."
    return f"{question} It also holds {', and '.join(lost)}." if lost else question


def _show(home: Home, result: Result, name: str, *, dry_run: bool) -> None:
    if not result.hosts:
        say(f"{name} is not installed there; nothing to undo.")
    elif not dry_run:
        ending = ":" if result.changes else "."
        say(f"Removed {name} from {installing.titles(result.hosts)}{ending}")
    installing.show_changes(home, result, dry_run=dry_run)
    installing.show_notices(home, result)
