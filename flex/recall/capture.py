"""Gets a turn into its cell at once. What a lock or the deadline holds back is stored by the next refresh."""

from __future__ import annotations

import contextlib
import os
import time

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import registry
from flex.cell.cell import HISTORY, Cell
from flex.cell.changes import changed_files
from flex.cell.exclusions import excluded_projects
from flex.cell.registry_file import BUSY_MS, open_at_once
from flex.history.readers import SOURCES
from flex.history.store import changes
from flex.hooks.translate import load_host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.hooks.event import Event

CAPTURE_SECONDS = 1.0
CATCH_UP_SECONDS = 0.4
LOCK_SECONDS = 0.25
"""The service is usually reading the same turn, and is done by then."""
LONGEST_TEXT = 1_000_000


def capture_turn(home: Home, event: Event, deadline: float) -> None:
    if is_excluded(home, event.cwd):
        return
    cells = cells_of(home, event.host)
    own = cell_for_new_turns(home, event.host, cells) if _carries_a_turn(event) else None
    if own and os.path.exists(own.path):
        from flex.history.store import captured

        captured.queue_turn(own, event.session, event.cwd, _bounded(event.prompt), _bounded(event.reply))
    for cell in cells:
        until = min(deadline - 0.5, time.monotonic() + CAPTURE_SECONDS)
        _refresh(home, cell, until, _files_to_read(cell, event))


def hold_prompt(home: Home, event: Event) -> None:
    """Keep a prompt until its reply comes, in a session that has no transcript."""
    if not event.prompt.strip() or is_excluded(home, event.cwd):
        return
    if cell := cell_for_new_turns(home, event.host, cells_of(home, event.host)):
        from flex.history.store import captured

        captured.hold_prompt(cell, event.session, event.cwd, _bounded(event.prompt))


def catch_up(home: Home, deadline: float) -> None:
    """Read what was said where no hook ran, since a prompt's hook never looks at transcripts."""
    cells = registry.select_cells(home, HISTORY)
    until = min(deadline - 1, time.monotonic() + CATCH_UP_SECONDS)
    for cell in cells:
        if time.monotonic() < until:
            _refresh(home, cell, until, None)


def cells_of(home: Home, host: str) -> list[Cell]:
    return [cell for cell in registry.select_cells(home, HISTORY) if cell.module == host]


def cell_for_new_turns(home: Home, host: str, cells: list[Cell]) -> Cell | None:
    """Return the host's own cell, or else one that follows its usual folder. It is never an archive.

    A hook makes none: where there is none, the user has removed it or did not want it.
    """
    for cell in cells:
        if cell.name == host.replace("-", "_"):
            return cell
    if not cells or host not in SOURCES:
        return None
    usual = set(map(os.path.realpath, SOURCES[host].usual_roots(home)))
    for cell in cells:
        if any(os.path.realpath(root) in usual for root in cell.roots):
            return cell
    return None


def is_excluded(home: Home, cwd: str) -> bool:
    excluded = excluded_projects(home, hurry=True)
    found = excluded.may_hold(cwd)
    excluded.keep()
    return found


def _carries_a_turn(event: Event) -> bool:
    has_text = bool(event.prompt.strip() or event.reply.strip())
    return event.name == "stop" and has_text and not _is_unsaved(event)


def _files_to_read(cell: Cell, event: Event) -> list[str] | None:
    """Return the session's own file, or None for all. The end of a session reads all: its sub-agents have theirs."""
    if not event.transcript or event.name == "session_end":
        return None
    return list(changes.source_files(cell, [event.transcript])) or None


def _is_unsaved(event: Event) -> bool:
    """Return whether the host was told to keep nothing. A transcript that is only late is read by the next refresh."""
    dialect = load_host(event.host).dialect
    if not dialect or not dialect.unsaved_sessions or dialect.fields["transcript"] not in event.raw:
        return False
    return not event.transcript or not os.path.exists(event.transcript)


def _refresh(home: Home, cell: Cell, until: float, only: list[str] | None) -> None:
    # `flex health` reports a cell that cannot be refreshed; an agent's turn is not the place.
    with contextlib.suppress(FlexError, OSError, apsw.Error):
        if _is_behind(cell, only) and _is_free(home, cell):
            seconds = until - time.monotonic()
            from flex.cell.refresh import refresh

            # A refresh opens every cell, and would wait seconds for each that another program has locked.
            refresh(home.impatient(2 * BUSY_MS), cell, seconds=max(seconds, 0.05), only=only)


def _is_behind(cell: Cell, only: list[str] | None) -> bool:
    if (db := open_at_once(cell)) is None:
        return False
    try:
        read = cell.module in SOURCES and changed_files(db, changes.source_files(cell, only))
        return bool(read or changes.waiting_turns(cell))
    finally:
        db.close(force=True)


def _is_free(home: Home, cell: Cell) -> bool:
    for name in ("refresh", "write"):
        lock = Lock(home, f"{cell.uuid}.{name}", wait=LOCK_SECONDS)
        if not lock.acquire():
            return False
        lock.release()
    return True


def _bounded(text: str) -> str:
    """Return both ends of a huge text, since redaction takes time."""
    if len(text) <= LONGEST_TEXT:
        return text
    # The cuts fall on line ends, so that no secret is parted from what gives it away.
    start = text[: LONGEST_TEXT // 2].rpartition("\n")[0]
    end = text[-LONGEST_TEXT // 2 :].partition("\n")[2]
    left_out = len(text) - len(start) - len(end)
    return f"{start}\n[{left_out} characters left out]\n{end}"
