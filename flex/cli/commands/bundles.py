"""`flex bundles`."""

import os
import subprocess
from typing import Annotated

import msgspec
import typer

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.cli.install import consent, fetching, installing
from flex.cli.install.installing import Scope, ScopeOption
from flex.cli.options import DryRun, Json, Yes
from flex.cli.output import emit, respond, say
from flex.install.bundles import mirrored, pinned
from flex.install.fetched import changes, fetcher, installed
from flex.install.storage.copies import Pin

command = typer.Typer(help="List the installed plugins and bundles, and update them.")

Handle = Annotated[str, typer.Argument(metavar="NAME", help="A fetched bundle's name, or NAME@DIGEST.")]


@command.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if not context.invoked_subcommand:
        list_all(as_json)


@command.command("list")
def list_all(as_json: Json = False) -> None:
    """Say what is installed where, and from which commit. `flex bundles` alone does this too."""
    home = Home()
    found = installed.everywhere(home)
    if as_json:
        emit({"bundles": [_described(one) for one in found]})
        return
    for one in found:
        place = f"in {home.shorten(one.project)}" if one.project else "for you"
        say(f"{one.name}, {place}: {installing.titles(one.hosts)}")
        if one.fetched:
            say(f"  from {consent.origin(one.fetched.copy.pin)}")
        elif source := mirrored.host_of(one.name, one.folder):
            say(f"  a mirror of {installing.titles([source])}; `flex mirror {source}` brings changes across")
        else:
            say(f"  from {home.shorten(one.folder) or 'a program'}")
    if not found:
        say("No bundle is installed. `flex install --bundle SOURCE` installs one.")


@command.command()
def update(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="None means every fetched bundle.")] = None,
    scope: ScopeOption = Scope.user,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Fetch bundles again, show what changed, and ask. All are updated, or none."""
    home = Home()
    project = installing.project_of(home, scope)
    with fetcher.fetching(home, project) as source:
        fetching.carry_out(changes.to_update(home, project, source, name), fetching.Flags(yes, dry_run, as_json))


@command.command()
def path(
    name: Handle,
    data: Annotated[bool, typer.Option("--data", help="Print the folder for its own data.")] = False,
    as_json: Json = False,
) -> None:
    """Print the folder of a fetched bundle's files."""
    home = Home()
    found = installed.with_handle(home, name)
    folder = pinned.make_data_folder(home, found.copy.name) if data else found.folder
    respond({"path": folder}, folder, as_json=as_json)


@command.command()
def run(
    name: Handle,
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The server's command.")],
    as_json: Json = False,
) -> None:
    """Start a fetched bundle's server. A project's entries run this, so that they name no path of yours."""
    home = Home()
    found = installed.with_handle(home, name)
    folder, data = found.folder, pinned.make_data_folder(home, found.copy.name)
    program, *arguments = (pinned.with_folders(word, folder, data) for word in words)
    env = {key: pinned.with_folders(value, folder, data) for key, value in home.env.items()}
    argv = [programs.find(program, path=env.get("PATH")) or program, *arguments]
    try:
        if home.platform == "win32":
            raise typer.Exit(subprocess.call(programs.runnable(argv), env=env))
        os.execve(argv[0], argv, env)
    except OSError as error:
        raise FlexError(f"cannot start {program}: {error.strerror}", hint="`flex doctor` checks each bundle") from error


def _described(one: installed.Installed) -> dict[str, object]:
    pin = one.fetched.copy.pin if one.fetched else Pin(source=one.folder, digest="")
    place = {"scope": "project" if one.project else "user", "project": one.project or ""}
    origin = {**msgspec.structs.asdict(pin), "folder": one.folder, "mirror_of": mirrored.host_of(one.name, one.folder)}
    return {"name": one.name, **place, "hosts": one.hosts, **origin}
