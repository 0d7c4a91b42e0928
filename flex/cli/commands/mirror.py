"""`flex mirror`."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases
from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli import completing
from flex.cli.install import installing
from flex.cli.options import DryRun, Json
from flex.cli.output import emit, note, say
from flex.hosts import HOSTS, Host, find
from flex.mirror.run import Mirror, mirror


def command(
    host: Annotated[
        str, typer.Argument(metavar="HOST", autocompletion=completing.hosts, help="The host to copy from.")
    ],
    more: Annotated[list[str] | None, typer.Argument(metavar="--to HOST", hidden=True)] = None,
    to: Annotated[
        list[str] | None,
        typer.Option(
            "--to",
            metavar="HOST...",
            autocompletion=completing.hosts,
            help="The hosts to copy to. None means every other detected host.",
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Give your other agents one agent's servers, skills and hooks.

    Commands and sub-agents go too. HOST stays as it is, and no secret is copied. Run it again to bring changes across.
    """
    if more and not to:
        raise UsageError("a mirror has one source", hint=f"run `flex mirror {host} --to {' '.join(more)}`")
    home, source = Home(), find(host)
    done = mirror(home, source, [*(to or ()), *(more or ())], dry_run=dry_run)
    if as_json:
        summary = installing.summary(done.result, done.bundle, installing.Scope.user, dry_run=dry_run)
        left_out, withheld = list(map(asdict, done.left_out)), list(map(asdict, done.withheld))
        emit(summary | {"source": source.name, "left_out": left_out, "secrets": withheld, "undo": _undo(done)})
    else:
        _show(home, source, done, dry_run=dry_run)


def _show(home: Home, source: Host, done: Mirror, *, dry_run: bool) -> None:
    result = done.result
    if result.changes:
        say(f"{'Would mirror' if dry_run else 'Mirrored'} {source.title}:")
    elif result.hosts:
        say(f"The mirror of {source.title} {'needs no change to a file' if dry_run else 'is up to date'}:")
    else:
        say(f"{source.title} has nothing to bring to the others.")
    for host in result.hosts:
        kinds = Counter(one.part.partition(" ")[0] for one in result.installed if one.host == host)
        counts = [phrases.count(number, kind) for kind, number in kinds.items()]
        say(f"  {HOSTS[host].title}: {phrases.listed(counts)}")
    installing.show_changes(home, result, dry_run=dry_run)
    installing.show_notices(home, result)
    for one in done.left_out:
        line = f"note: left out {one.part} {one.name}: {'; '.join(filter(None, (one.reason, one.remedy)))}"
        note(home.shorten_in(line))
    if done.withheld:
        say("No secret is copied. These servers read a variable instead; set each one where your agents start:")
    for secret in done.withheld:
        say(f"  {secret.variable}: the secret in {secret.place} of {source.title}'s server {secret.server}")
    if result.hosts and not dry_run:
        say(f"Run this again to bring changes across. `{_undo(done)}` undoes it.")


def _undo(done: Mirror) -> str:
    return f"flex uninstall --bundle {done.bundle}"
