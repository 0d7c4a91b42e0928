"""Flags that mean the same in every command."""

from typing import Annotated

import typer

from flex.cli import completing

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Confirm without asking.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
NoEmbed = Annotated[bool, typer.Option("--no-embed", help="Make no vectors and download no model.")]
CellName = Annotated[
    str | None, typer.Option("--cell", metavar="CELL", help="The cell to use.", autocompletion=completing.cells)
]
Project = Annotated[
    str | None, typer.Option("--project", metavar="PROJECT", help="Only this project: its name or folder, such as `.`")
]
HostName = Annotated[
    str | None, typer.Option("--host", metavar="HOST", help="Only this host's.", autocompletion=completing.hosts)
]
Since = Annotated[
    str | None, typer.Option("--since", metavar="DATE", help="From then on: 2026-01-31, yesterday, or an age, as 7d.")
]
Until = Annotated[str | None, typer.Option("--until", metavar="DATE", help="Up to then. A day counts whole.")]
Session = Annotated[
    str | None,
    typer.Argument(metavar="SESSION", help="The start of its id, or a message's id. Without one, choose from a list."),
]
