"""A turn that a script or an agent without hooks hands in, by `flex hook capture`."""

from collections.abc import Callable
from contextlib import suppress

from flex import hosts
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.cell import Cell
from flex.cell.refresh import refresh
from flex.history import opt_outs
from flex.history.store import captured, changes
from flex.hosts import HOSTS
from flex.recall import switches
from flex.recall.capture import cell_for_new_turns, cells_of, is_excluded

STORE_SECONDS = 3.0
LONGEST_HOST = 40


def capture(
    home: Home, host: str, session: str, cwd: str, user: str, assistant: str, tell: Callable[[str], None]
) -> dict[str, str | None]:
    """Store the turn. The `status` that is returned is `stored`, `waiting`, `excluded` or `off`."""
    if is_excluded(home, cwd):
        return {"status": "excluded", "cell": None, "session": None}
    is_on = "capture" in switches.hooks_on(home, session, cwd)
    cell = _cell_for(home, host, tell) if is_on else None
    if cell is None:
        return {"status": "off", "cell": None, "session": None}
    try:
        rows = captured.queue_turn(cell, session, cwd, user, assistant)
    except OSError as error:
        raise FlexError(
            f"cannot write to flex's data folder {home.data}: {error.strerror}; the turn was not captured",
            hint="run this outside any sandbox, or make that folder writable",
        ) from error
    refresh(home, cell, seconds=STORE_SECONDS, only=())
    status = "waiting" if changes.waiting_turns(cell) else "stored"
    return {"status": status, "cell": cell.name, "session": rows[0].session_id if rows else None}


def _cell_for(home: Home, host: str, tell: Callable[[str], None]) -> Cell | None:
    """Return the cell for the turn. A new one follows no folder: only the user decides to index all of a history."""
    if cell := cell_for_new_turns(home, host, cells_of(home, host)):
        return cell
    # An agent captures because its instructions say so, which must not undo what the user chose.
    if host in HOSTS and opt_outs.holds(home, host):
        tell(f"You chose to keep no history of {HOSTS[host].title}; `flex install {host}` changes that.")
        return None
    name, cells = host.replace("-", "_"), registry.list_cells(home)
    if any(cell.name == name and not cell.origin for cell in cells):
        raise FlexError(f"the cell {name} holds something else; the turn was not captured", hint="give another --host")
    cell = registry.create_cell(home, name, host)
    # A capture must not be the reason for downloading a model.
    if not any(other.embed for other in cells):
        cell.embed = False
        registry.update_cell(home, cell)
    return cell


def host_named(name: str) -> str:
    """Return the name of a known host, or else the given one as a script's turns are filed under it."""
    with suppress(FlexError):
        return hosts.find(name).name
    slug = name.lower().replace("_", "-")
    is_a_name = slug.isascii() and slug.replace("-", "_").isidentifier()
    if not is_a_name or len(slug) > LONGEST_HOST:
        raise UsageError(f"{name!r} cannot name a host", hint="use letters, digits and -, starting with a letter")
    return slug
