import math
import sys
from typing import Any

from flex.base import phrases, times
from flex.base.home import Home
from flex.cell import kinds, registry
from flex.cli.options import Json
from flex.cli.output import emit, printable, say
from flex.serve.service.background import RELAY, SERVICE
from flex.serve.status import status_row
from flex.vectors import battery

BARS = "▁▂▃▄▅▆▇█"


def command(as_json: Json = False) -> None:
    """Show the cells: size, age, backlog and recent activity."""

    home = Home()
    cells = [status_row(home, cell) for cell in registry.list_cells(home)]
    if as_json:
        emit(cells)
        return
    if not cells:
        say("There is no cell yet. `flex install` connects your agents and builds them.")
        return
    sys.stdout.flush()
    for cell in cells:
        sys.stdout.buffer.write(printable("\n".join(_lines(cell)) + "\n\n").encode())
    service = "running" if SERVICE.is_running(home) else "off"
    say(f"Data in {home.shorten(home.data)}; service {service}.")
    if RELAY.is_running(home):
        _tell_of_relay(home)


def _tell_of_relay(home: Home) -> None:
    from flex.serve.service.relay import state as relay

    relayed = relay.facts(home)
    if relayed["running"]:
        say(f"The relay serves {', '.join(relayed['cells'])} at {relayed['url']}; `flex relay stop` ends it.")


def _lines(cell: dict[str, Any]) -> list[str]:
    if "error" in cell:
        return [f"{cell['name']}: {cell['error']}", "  see `flex health`"]
    kind = kinds.find(cell["kind"])
    chunks = phrases.count(cell["chunks"], kind.chunk)
    sources = phrases.count(cell["sources"], kind.source)
    activity = cell["activity"]
    return [
        f"{cell['name']}: {chunks} in {sources}, {phrases.size(cell['size_bytes'])}",
        f"  newest {kind.chunk:<8} {times.age(cell['newest_chunk_at'])}",
        f"  last refresh    {times.age(cell['last_refresh_at'])}, {_freshness(cell)}",
        f"  vectors         {_vectors(cell)}",
        f"  last {len(activity)} days    {_sparkline(activity)} {sum(activity):,}",
    ]


def _freshness(cell: dict[str, Any]) -> str:
    if cell["hub"]:
        return f"pulled from {cell['hub']}"
    if cell["problem"]:
        return "incomplete; `flex health` says why"
    if cell["files_behind"]:
        return f"{phrases.count(cell['files_behind'], 'file')} to read"
    if cell["upgrading"]:
        return "upgrading; a query or the service finishes that"
    return "up to date"


def _vectors(cell: dict[str, Any]) -> str:
    if not cell["model"]:
        return "off"
    waiting = f"{cell['vectors_pending']:,}" if cell["vectors_pending"] else "none"
    line = f"{cell['vectors']:,} ({cell['model']}), {waiting} waiting"
    return f"{line}, {battery.NOTICE}" if cell["vectors_paused"] else line


def _sparkline(counts: list[int]) -> str:
    """Return a bar for each count. The lowest bar is kept for days with nothing."""
    most = max(*counts, 1)
    tallest = len(BARS) - 1
    heights = [math.ceil(count * tallest / most) for count in counts]
    return "".join(BARS[height] for height in heights)
