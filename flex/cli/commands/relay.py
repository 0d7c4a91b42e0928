import signal
import sys
from typing import Annotated, Any

import typer

from flex.base import times
from flex.base.home import Home
from flex.cli import background
from flex.cli.options import Json
from flex.cli.output import emit, note, say
from flex.serve.service.relay import choices, control, state
from flex.serve.service.relay.state import facts

PORT = 7135
command = typer.Typer(help="Serve chosen cells to remote MCP clients, read-only.", no_args_is_help=True)


@command.command()
def start(
    cells: Annotated[
        list[str] | None,
        typer.Option("--cell", metavar="CELL", help="A cell to serve; repeat, or use commas."),
    ] = None,
    host: Annotated[str, typer.Option("--host", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", min=0, max=65535, help="0 takes any free one.")] = PORT,
    origins: Annotated[
        list[str] | None, typer.Option("--allow-origin", metavar="ORIGIN", help="A web page that may call it.")
    ] = None,
    certificate: Annotated[str | None, typer.Option("--tls-cert", metavar="FILE", help="Serve HTTPS.")] = None,
    key: Annotated[str | None, typer.Option("--tls-key", metavar="FILE", help="That certificate's key.")] = None,
    behind_proxy: Annotated[
        bool, typer.Option("--behind-proxy", help="Allow plain HTTP beyond loopback: a proxy adds TLS.")
    ] = False,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Make and print another token. FLEX_RELAY_TOKEN sets your own.")
    ] = False,
    foreground: Annotated[bool, typer.Option("--foreground", help="Stay until it is stopped.")] = False,
    as_json: Json = False,
) -> None:
    """Start it and print its address and token, or change what a running one serves."""

    home = Home()
    served, allowed = choices.cells(home, cells or []), choices.origins(origins or [])
    tls = choices.tls(home, certificate, key)
    choices.check_exposure(host, protected=behind_proxy or certificate is not None)
    digest, token = choices.token(home, renew=new_token)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    process = control.start(home, state.Settings(served, host, port, allowed, digest, *tls), attended=foreground)
    attended = process if foreground else None
    try:
        _report(state.facts(home), token, as_json)
        if attended:
            note("Ctrl-C stops it.")
            if attended.wait():
                raise typer.Exit(1)
    finally:
        if attended:
            attended.terminate()
            attended.wait()


@command.command()
def stop(as_json: Json = False) -> None:
    """Stop it. Its token is kept for the next start."""

    background.report_stop("relay", was_running=control.stop(Home()), as_json=as_json)


@command.command()
def status(as_json: Json = False) -> None:
    """Say whether it runs, where, and what it serves."""

    background.report_status(facts(Home()), _describe, start="flex relay start --cell CELL", as_json=as_json)


def _describe(found: background.Facts) -> str:
    process = f"process {found['pid']}, started {times.age(found['started_at'])}"
    return f"{found['url']} serves {', '.join(found['cells'])} ({process})"


def _report(found: dict[str, Any], token: str | None, as_json: bool) -> None:
    if as_json:
        emit(found | {"token": token})
    else:
        say(f"The relay serves {', '.join(found['cells'])} at {found['url']}")
        if token:
            say(f"Authorization: Bearer {token}")
    sys.stdout.flush()
    note(
        "Whoever has this token can read those cells. It is shown only now; --new-token replaces it."
        if token
        else "Clients send the token that you already have; --new-token makes another."
    )
