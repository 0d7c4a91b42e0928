import os
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases
from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cell import registry
from flex.cli import building, passphrase
from flex.cli.options import CellName, Json, Yes
from flex.cli.output import confirm, emit, note, say
from flex.history.upkeep.transfer import export
from flex.history.upkeep.transfer.run import export_cell


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    cell: CellName = None,
    encrypt: Annotated[bool, typer.Option("--encrypt", help="Encrypt it, and ask for a passphrase.")] = False,
    passphrase_file: passphrase.PassphraseFile = None,
    with_excluded: Annotated[
        bool, typer.Option("--with-excluded", help="Also what was stored of projects that are now excluded.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Write a cell to one file, to back it up or to move it."""

    home = Home()
    cells = registry.select_histories(home, cell, "export")
    if len(cells) > 1:
        raise UsageError("an export holds one cell", hint=f"name it with --cell: {', '.join(c.name for c in cells)}")
    path = home.expand(file)
    export.check_target(home, path)
    overwrite = os.path.exists(path)
    if overwrite:
        confirm(f"{path} exists. Replace it?", yes=yes)
    # Whoever supplies a passphrase and forgets --encrypt must not get a plain file.
    encrypt = encrypt or passphrase.is_given(home, passphrase_file)
    secret = passphrase.obtain(home, passphrase_file, twice=True) if encrypt else None
    chosen, done = export_cell(
        building.recovery(home), cells[0], path, secret, overwrite=overwrite, with_excluded=with_excluded
    )
    if export.is_read_only(home):
        note(f"{home.shorten(home.data)} is read-only, so messages that flex has not read yet are not in the export.")
    if as_json:
        emit({"cell": chosen.name, "path": path, "encrypted": encrypt, **asdict(done)})
    else:
        held = f"{phrases.count(done.messages, 'message')} in {phrases.count(done.sessions, 'session')}"
        say(f"{chosen.name}: wrote {held} to {path} ({phrases.size(done.size_bytes)}).")
    if done.excluded:
        left_out = phrases.count(done.excluded, "message")
        note(f"Left out {left_out} of excluded projects; for a whole backup, add --with-excluded.")
    if not encrypt:
        note("The file is not encrypted: whoever gets it can read this history. --encrypt protects it.")
