"""`flex forget`: decides what goes, so that it can be shown first, and then makes it go."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import apsw

from flex.base.home import Home
from flex.cell import registry, scrubbing, store
from flex.cell.cell import Cell
from flex.cell.leftovers import workspace
from flex.history.derive.identity.update import identify
from flex.history.store import captured_keys, stand_ins, tombstones, twins
from flex.history.store.erase import AMONG, apply_tombstones, messages_under
from flex.history.upkeep.forget.selection import Chooser, OtherFolder, Selection
from flex.history.upkeep.forget.titles import telling_titles
from flex.text.redact.rule import REDACTED

SHOWN_MESSAGES = 10
SHOWN_CHARACTERS = 80
SCAN_BYTES = 1 << 20


@dataclass
class Loss:
    """What one cell loses."""

    cell: Cell
    messages: int
    sessions: int
    titles: int
    first: int | None
    last: int | None
    sample: list[dict[str, str | None]]
    backups: list[str]


@dataclass
class Plan:
    digests: dict[str, set[bytes]] = field(default_factory=dict)
    """The tombstones to write, by module."""
    losses: list[Loss] = field(default_factory=list)
    other_folders: set[OtherFolder] = field(default_factory=set)


def with_siblings(home: Home, cells: list[Cell]) -> list[Cell]:
    """Return the cells with all others of their modules, which may hold the same messages.

    A cell that cannot be read may be of any module.
    """
    modules = {"", *(cell.module for cell in cells)}
    return [cell for cell in registry.list_cells(home) if cell.module in modules]


def plan(home: Home, cells: list[Cell], selection: Selection) -> Plan:
    """Work out what would be forgotten, and change nothing. The cells and their siblings should have been refreshed."""
    planned = Plan()
    every = with_siblings(home, cells)
    with ExitStack() as stack:
        dbs = {cell.uuid: stack.enter_context(closing(store.open_reader(cell.path))) for cell in every}
        chooser = Chooser(home, selection, [dbs[cell.uuid] for cell in cells])
        cell = cells[0]
        try:
            for cell in cells:
                db = dbs[cell.uuid]
                found = _message_digests(db, cell, chooser.messages(db)) | _fact_digests(chooser.facts(db))
                planned.digests.setdefault(cell.module, set()).update(found)
                planned.other_folders.update(chooser.other_folders(db))
            for cell in every:
                db, digests = dbs[cell.uuid], planned.digests[cell.module]
                numbers = messages_under(db, digests)
                digests |= _fact_digests(telling_titles(db, numbers)) | twins.tombstones_of_tellings(db, numbers)
            for cell in every:
                loss = _loss(home, cell, dbs[cell.uuid], planned.digests[cell.module])
                if (
                    loss.messages
                    or loss.titles
                    or _may_be_in_backups(loss, planned.digests[cell.module], chooser, selection)
                ):
                    planned.losses.append(loss)
        except store.STORAGE_ERRORS as error:
            raise store.explain(error, cell.path) from error
    return planned


def forget(home: Home, planned: Plan) -> None:
    """Write the plan's tombstones, erase what they name, and scrub the files."""
    reached = [cell for cell in registry.list_cells(home) if planned.digests.get(cell.module)]
    cells = with_siblings(home, [*reached, *(loss.cell for loss in planned.losses)])
    with ExitStack() as stack:
        # This waits for any export or import, and clears the copy that a killed one left.
        stack.enter_context(workspace(home))
        for cell in cells:
            stack.enter_context(store.refresh_lock(home, cell))
        for loss in planned.losses:
            scrubbing.owe_scrub(loss.cell)
        for module, digests in planned.digests.items():
            if digests:
                tombstones.record(home, module, digests)
        # Out of every cell's answers first: scrubbing is slow, and may fail for want of space.
        for step in (apply_tombstones, scrubbing.scrub):
            for cell in cells:
                try:
                    with closing(store.open_writer(cell.path)) as db:
                        step(home, cell, db)
                except store.STORAGE_ERRORS as error:
                    raise store.explain(error, cell.path) from error
    identify(home)


def _message_digests(db: apsw.Connection, cell: Cell, numbers: list[int]) -> set[bytes]:
    if not numbers:
        return set()
    listed = (json.dumps(numbers),)
    digests = {key for (key,) in db.execute(f"SELECT key FROM _sync_keys WHERE n {AMONG}", listed)}
    for _, row in stand_ins.stored_rows(db, f"m.n {AMONG}", listed):
        digests.add(stand_ins.content_key(cell.module, row))
        if REDACTED in (row.tool_input or row.content):
            digests.add(stand_ins.time_key(row))
    digests.update(flag for flag in (stand_ins.EVER_HELD, captured_keys.EVER_HELD) if tombstones.holds(db, flag))
    return digests


def _fact_digests(facts: dict[str, list[str]]) -> set[bytes]:
    digests = set()
    for session_id, texts in facts.items():
        digests.add(tombstones.of_session(session_id))
        digests.update(map(tombstones.of_fact, texts))
    return digests


def _loss(home: Home, cell: Cell, db: apsw.Connection, digests: set[bytes]) -> Loss:
    listed = (json.dumps(messages_under(db, digests)),)
    messages, sessions, first, last = db.execute(
        f"SELECT count(*), count(DISTINCT s), min(timestamp), max(timestamp) FROM _raw_messages WHERE n {AMONG}", listed
    ).get
    sample = db.execute(
        f"""SELECT id, type, datetime(m.timestamp, 'unixepoch'), substr(content, 1, {SHOWN_CHARACTERS})
        FROM _raw_messages m JOIN _raw_chunks USING (n) WHERE n {AMONG} ORDER BY n LIMIT {SHOWN_MESSAGES}""",
        listed,
    )
    shown = [dict(zip(("id", "type", "created_at", "opening"), row, strict=True)) for row in sample]
    titles = 0
    for session_id, *facts in db.execute("SELECT session_id, title, git_remote FROM _raw_sessions"):
        loses_fact = any(fact and tombstones.of_fact(fact) in digests for fact in facts)
        if loses_fact and tombstones.of_session(session_id) in digests:
            titles += 1
    backups = [path for path in scrubbing.backups(home, cell) if path.endswith(".db")]
    return Loss(cell, messages, sessions, titles, first, last, shown, backups)


def _may_be_in_backups(loss: Loss, digests: set[bytes], chooser: Chooser, selection: Selection) -> bool:
    """Return whether the cell's backups may hold what the cell does not: a damaged file keeps what salvage missed."""
    if digests:
        return bool(loss.backups)
    with_logs = [path + suffix for path in loss.backups for suffix in ("", "-wal")]
    files = [path for path in with_logs if os.path.exists(path)]
    return selection.text is not None and any(_file_says(path, chooser) for path in files)


def _file_says(path: str, chooser: Chooser) -> bool:
    with open(path, "rb") as file:
        previous = b""
        while block := file.read(SCAN_BYTES):
            if chooser.says((previous[-SCAN_BYTES // 16 :] + block).decode(errors="replace")):
                return True
            previous = block
    return False
