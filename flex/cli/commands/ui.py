"""`flex ui`."""

import json
import threading
from contextlib import suppress
from typing import Annotated

import typer

from flex.base.home import Home, current_folder
from flex.cli.boundary import logged_bug
from flex.cli.options import CellName, Json
from flex.cli.output import note, say

LOOPBACK = "127.0.0.1"


def command(
    session: Annotated[
        str, typer.Argument(metavar="[SESSION]", help="The start of a session's id, or a message's id, to open.")
    ] = "",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the address, and start no browser.")] = False,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Browse sessions, files, usage and notes in your browser."""
    from flex.net import listening
    from flex.query.caller import Access, Caller
    from flex.query.engine import choose_cells
    from flex.serve.ui.gate import Keys
    from flex.serve.ui.rendering import anchor, url
    from flex.serve.ui.server import Viewer

    home = Home()
    caller = Caller(home.env.get("FLEX_HOST"), current_folder())
    if cell:
        cell, _ = choose_cells(home, cell, Access(home, caller.host))
    keys = Keys()
    with listening.listen(LOOPBACK, port) as listener:
        root = listening.url_of(LOOPBACK, listener.getsockname()[1], tls=False) + keys.root

        def address(token: str) -> str:
            page = f"{url('session', id=session, token=token)}#{anchor(session)}" if session else url("", token=token)
            return root + page.removeprefix("./")

        say(json.dumps({"url": address(keys.token)}) if as_json else address(keys.token))
        if not as_json:
            note("Whoever has this address can read your history from this machine. Ctrl-C stops the viewer.")
        if not no_open and _has_browser(home):
            # Some browsers return only when they are closed.
            threading.Thread(target=_open, args=(address(keys.launch_token),), daemon=True).start()
        with suppress(KeyboardInterrupt):
            Viewer(home, caller, cell, logged_bug).serve(listener, keys)


def _has_browser(home: Home) -> bool:
    """Without a desktop, Python would start a text browser in this terminal."""
    has_desktop = home.platform in ("darwin", "win32") or home.env.get("DISPLAY") or home.env.get("WAYLAND_DISPLAY")
    return bool(has_desktop or home.env.get("BROWSER"))


def _open(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        note("note: no browser could be started; open the address yourself")
