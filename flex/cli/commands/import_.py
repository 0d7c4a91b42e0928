from typing import Annotated

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cli import building, passphrase
from flex.cli.options import Json
from flex.cli.output import emit, note, say


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="An export, or a getflex history cell.")],
    cell: Annotated[
        str | None,
        typer.Option("--cell", metavar="CELL", help="The cell to merge into. Default: the file's name for it."),
    ] = None,
    passphrase_file: passphrase.PassphraseFile = None,
    as_json: Json = False,
) -> None:
    """Merge exported history, or getflex's, into a cell.

    Nothing is stored twice.
    """

    # Completion loads this module, and must not wait for this.
    from flex.history.upkeep.transfer.run import import_file

    home = Home()
    target, merged = import_file(
        building.recovery(home), home.expand(file), cell, lambda: passphrase.obtain(home, passphrase_file)
    )
    building.enrich(home)
    passed_over = {"already_held": merged.held, "forgotten": merged.forgotten, "excluded": merged.excluded}
    if as_json:
        emit({"cell": target.name, "added": merged.added, "sessions": len(merged.sessions), **passed_over})
        return
    messages = phrases.count(merged.added, "message")
    sessions = phrases.count(len(merged.sessions), "session")
    added = f"{messages} in {sessions}"
    reasons = [f"{count:,} {why.replace('_', ' ')}" for why, count in passed_over.items() if count]
    rest = ", ".join(reasons)
    if rest:
        added += f"; passed over {rest}"
    say(f"{target.name}: added {added}.")
    if merged.added and target.embed:
        note("Keyword search finds them now. Their vectors follow, at the latest with `flex sync`.")
