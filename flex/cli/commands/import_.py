from typing import Annotated

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cli import passphrase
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
    from flex.cell.exclusions import excluded_projects
    from flex.cell.workspace import workspace
    from flex.cli import building, recovering
    from flex.history.upkeep.transfer import importing
    from flex.history.upkeep.transfer.incoming import open_incoming

    home = Home()
    # Settings that cannot be read stop the import before it has made a cell.
    excluded_projects(home)
    with (
        workspace(home) as folder,
        open_incoming(home.expand(file), folder, lambda: passphrase.obtain(home, passphrase_file)) as incoming,
    ):
        target = importing.destination(home, incoming, cell)
        recovering.despite_damage(home, target, lambda _: importing.take_tombstones(home, incoming))
        # An export knows its sessions' ids and projects best. Of getflex's, a transcript says more.
        if incoming.from_getflex:
            recovering.catch_up(home, target)
        merged, _ = recovering.despite_damage(home, target, lambda each: importing.merge_into(home, each, incoming))
    building.enrich(home)
    passed_over = {"already_held": merged.held, "forgotten": merged.forgotten, "excluded": merged.excluded}
    if as_json:
        emit({"cell": target.name, "added": merged.added, "sessions": len(merged.sessions), **passed_over})
        return
    added = f"{phrases.count(merged.added, 'message')} in {phrases.count(len(merged.sessions), 'session')}"
    rest = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in passed_over.items() if count)
    say(f"{target.name}: added {added}{f'; passed over {rest}' if rest else ''}.")
    if merged.added and target.embed:
        note("Keyword search finds them now. Their vectors follow, at the latest with `flex sync`.")
