from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases, times
from flex.base.home import Home
from flex.cli import background
from flex.cli.options import Json
from flex.cli.output import note, respond
from flex.query.cuts import Cuts
from flex.serve.service import control
from flex.serve.service.background import SERVICE
from flex.serve.service.log import read_lines
from flex.serve.service.state import facts

command = typer.Typer(help="Control the background service. Everything works without it.", no_args_is_help=True)


@command.command()
def start(as_json: Json = False) -> None:
    """Start it, now and at each login."""
    from flex.cli.install.bootstrap import describe_start

    home = Home()
    started = control.start(home)
    respond(asdict(started), describe_start(home, started), as_json=as_json)
    if not started.running:
        raise typer.Exit(1)


@command.command()
def stop(as_json: Json = False) -> None:
    """Stop it until `flex service start` or `flex install HOST`."""

    background.report_stop("service", was_running=control.stop(Home()), as_json=as_json)


@command.command()
def status(as_json: Json = False) -> None:
    """Say whether it runs."""

    background.report_status(facts(Home()), _describe, start="flex service start", as_json=as_json)


def _describe(found: background.Facts) -> str:
    how = "polling" if found["watcher"] == "polling" else "watching"
    return (
        f"process {found['pid']} ({found['manager'] or 'foreground'}), flex {found['version']}, started "
        f"{times.age(found['started_at'])}, {how} {phrases.count(found['watched_folders'], 'folder')}"
    )


@command.command()
def run(as_json: Json = False) -> None:
    """Keep it in the foreground."""
    from flex.serve.service import loop

    loop.run(Home())


@command.command()
def logs(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="The last N lines.")] = 50,
    as_json: Json = False,
) -> None:
    """Show the end of its log."""

    cuts = Cuts()
    every = read_lines(Home(), SERVICE)
    found = cuts.to_limit(every[::-1], limit, "lines")[::-1]
    respond(found, "\n".join(found) or "The service has logged nothing yet.", as_json=as_json)
    if cuts:
        note(f"note: {cuts.notice(f'add --limit {len(every)}')}")
