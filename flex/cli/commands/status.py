import sys
from typing import Any

from flex.base import phrases, times
from flex.base.home import Home
from flex.cell import kinds
from flex.cli.options import Json
from flex.cli.output import emit, printable, say

BARS = "▁▂▃▄▅▆▇█"


def command(as_json: Json = False) -> None:
    """Show the cells: size, age, backlog and recent activity."""
    from flex.cell import registry
    from flex.serve.service.background import SERVICE
    from flex.serve.service.relay import state as relay
    from flex.serve.status import standing

    home = Home()
    cells = [standing(home, cell) for cell in registry.list_cells(home)]
    if as_json:
        emit(cells)
        return
    if not cells:
        say("There is no cell yet. `flex install` connects your agents and builds them.")
        return
    sys.stdout.flush()
    for cell in cells:
        sys.stdout.buffer.write(printable("\n".join(_lines(cell)) + "\n\n").encode())
    say(f"Data in {home.shorten(home.data)}; service {'running' if SERVICE.is_running(home) else 'off'}.")
    if (relayed := relay.facts(home))["running"]:
        say(f"The relay serves {', '.join(relayed['cells'])} at {relayed['url']}; `flex relay stop` ends it.")


def _lines(cell: dict[str, Any]) -> list[str]:
    if "error" in cell:
        return [f"{cell['name']}: {cell['error']}", "  see `flex health`"]
    kind = kinds.find(cell["kind"])
    behind = f"{phrases.count(cell['files_behind'], 'file')} to read" if cell["files_behind"] else "up to date"
    behind = "incomplete; `flex health` says why" if cell["problem"] else behind
    behind = f"pulled from {cell['hub']}" if cell["hub"] else behind
    waiting = f"{cell['vectors_pending']:,} waiting" if cell["vectors_pending"] else "none waiting"
    return [
        f"{cell['name']}: {phrases.count(cell['chunks'], kind.chunk)}"
        f" in {phrases.count(cell['sources'], kind.source)}, "
        f"{phrases.size(cell['size_bytes'])}",
        f"  newest {kind.chunk:<8} {times.age(cell['newest_chunk_at'])}",
        f"  last refresh    {times.age(cell['last_refresh_at'])}, {behind}",
        f"  vectors         {cell['vectors']:,} ({cell['model']}), {waiting}"
        if cell["model"]
        else "  vectors         off",
        f"  last {len(cell['activity'])} days    {_sparkline(cell['activity'])} {sum(cell['activity']):,}",
    ]


def _sparkline(counts: list[int]) -> str:
    """The lowest bar is kept for days with nothing."""
    return "".join(BARS[-(-count * (len(BARS) - 1) // max(*counts, 1))] for count in counts)
