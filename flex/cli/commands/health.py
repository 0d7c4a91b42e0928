from dataclasses import asdict

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cell.cell import Cell
from flex.cell.store import size_on_disk
from flex.cli.options import Json
from flex.cli.output import emit, note, say
from flex.serve.health import check

SLOW_BYTES = 200_000_000
"""Checking every page of a larger cell takes seconds."""


def command(as_json: Json = False) -> None:
    """Check cells, hosts and the service. Exits 0 only if all is well."""

    def announce(cell: Cell) -> None:
        if (size := size_on_disk(cell.path)) >= SLOW_BYTES:
            note(f"Checking all {phrases.size(size)} of {cell.name} for damage...")

    health = check(Home(), announce)
    if as_json:
        emit({"status": health.status, **asdict(health)})
    else:
        cells = phrases.count(len(health.cells), "cell")
        hosts = phrases.count(len(health.hosts), "host")
        service = "running" if health.service["running"] else "off"
        say(f"{health.status}: {cells} answering, {hosts}, service {service}")
        for kind, findings in (("problem", health.problems), ("notice", health.notices)):
            for finding in findings:
                say(f"\n{kind}: {finding['about']}: {finding['reason']}")
                say(f"  next: {finding['next']}")
    if health.status != "ok":
        raise typer.Exit(1)
