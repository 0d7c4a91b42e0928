"""Brings the enrichments of all history cells up to date.

The work is done on a reader. The write lock is held only to store a batch, after a check that its messages are still
there: `flex forget` may have run meanwhile.
"""

from __future__ import annotations

import json
import math
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import registry, store
from flex.cell.cell import HISTORY, Cell
from flex.history.derive.delegations import Forest
from flex.history.derive.terms import count_terms
from flex.history.derive.turns import outline, read_turns
from flex.history.store import enrichments

BATCH_TURNS = 1_000
GRAPH_SESSIONS = 5_000
"""The newest ones. Older sessions have NULL in the graph's columns."""
MOST_FILES_TOGETHER = 20
"""A turn that changed more is a sweep, such as a rename, and says nothing of which files belong together."""
WRITE_WAIT_SECONDS = 10.0

_READ_SO_FAR = "SELECT count(*), max(n) FROM _raw_messages WHERE s = ?"


class _Enriched(NamedTuple):
    s: int
    read: tuple[int, int]
    """How many messages it was made from, and the highest `n` among them."""
    outline: str | None
    terms: str
    turns: list[tuple[int, str, int | None, int]]
    changes: list[tuple[int, str]]


class _GraphSession(NamedTuple):
    cell: Cell
    end_time: int
    session_id: str
    s: int
    project_root: str | None
    cwd: str | None
    terms: str


def is_due(home: Home) -> bool:
    states = {}
    for cell in registry.select_cells(home, HISTORY):
        with suppress(FlexError), _reading(cell) as db:
            if enrichments.stale_sessions(db):
                return True
            states[cell] = enrichments.state(db), store.get_meta(db, enrichments.GRAPH_OF)
    return bool(_is_graph_stale(states))


def enrich(home: Home, *, seconds: float | None = None) -> list[str]:
    """Enrich each history cell, and return why any was skipped. No new step is begun after `seconds`."""
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    problems: list[str] = []
    lock = Lock(home, "enrich", wait=seconds)
    if not lock.acquire():
        return problems
    try:
        states = {}
        for cell in registry.select_cells(home, HISTORY):
            with _skipping_on_error(cell, problems):
                _enrich_sessions(home, cell, deadline)
                with _reading(cell) as db:
                    states[cell] = enrichments.state(db), store.get_meta(db, enrichments.GRAPH_OF)
        if time.monotonic() < deadline and _is_graph_stale(states):
            _enrich_graph(home, list(states), problems)
    finally:
        lock.release()
    return problems


@contextmanager
def _skipping_on_error(cell: Cell, problems: list[str]) -> Iterator[None]:
    """Note a failure in `problems`, so that a cell that is damaged or busy does not hold the others up."""
    try:
        yield
    except FlexError as error:
        problems.append(f"{cell.name} was not enriched: {error.message}")


@contextmanager
def _reading(cell: Cell) -> Iterator[apsw.Connection]:
    try:
        with closing(store.open_reader(cell.path)) as db, db:
            db.pragma("temp_store", "memory")
            yield db
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def _enrich_sessions(home: Home, cell: Cell, deadline: float) -> None:
    with _reading(cell) as db:
        waiting = enrichments.stale_sessions(db)[::-1]
    while waiting and time.monotonic() < deadline:
        batch, room = [], BATCH_TURNS
        with _reading(cell) as db:
            while waiting and room > 0:
                batch.append(_enriched(db, waiting.pop()))
                room -= 1 + len(batch[-1].turns)
        with store.writing(home, cell, WRITE_WAIT_SECONDS) as db, db:
            _store(db, [each for each in batch if _still_holds(db, each)])


def _enriched(db: apsw.Connection, s: int) -> _Enriched:
    turns = read_turns(db, s)
    turn_rows, change_rows = [], []
    for turn in turns:
        last_reply = turn.replies[-1][0] if turn.replies else None
        turn_rows.append((turn.n, turn.category, last_reply, len(turn.changed)))
        if 1 < len(turn.changed) <= MOST_FILES_TOGETHER:
            change_rows += [(turn.n, path) for path in turn.changed]
    terms = json.dumps(count_terms(turns), ensure_ascii=False, separators=(",", ":"))
    return _Enriched(s, db.execute(_READ_SO_FAR, (s,)).get, outline(turns), terms, turn_rows, change_rows)


def _still_holds(db: apsw.Connection, enriched: _Enriched) -> bool:
    """Return whether its messages are all still there. Newer ones do no harm: the session is simply stale again."""
    held = db.execute(f"{_READ_SO_FAR} AND n <= ?", (enriched.s, enriched.read[1])).get
    return bool(enriched.read[0] and held == enriched.read)


def _store(db: apsw.Connection, batch: list[_Enriched]) -> None:
    enrichments.drop_sessions(db, [each.s for each in batch])
    for each in batch:
        db.execute(
            "INSERT INTO _enrich_sessions VALUES (?, ?, ?, ?, ?)", (each.s, *each.read, each.outline, each.terms)
        )
        db.executemany("INSERT OR REPLACE INTO _enrich_turns VALUES (?, ?, ?, ?)", each.turns)
        db.executemany("INSERT OR REPLACE INTO _enrich_changes VALUES (?, ?)", each.changes)


def _fingerprint(states: dict[Cell, str]) -> str:
    """Return a digest of the states that a graph is made from. A cell without sessions adds nothing to it."""
    held = sorted((cell.uuid, state) for cell, state in states.items() if state != enrichments.EMPTY)
    return f"{zlib.crc32(repr(held).encode()):08x}"


def _is_graph_stale(states: dict[Cell, tuple[str, str | None]]) -> bool:
    wanted = _fingerprint({cell: state for cell, (state, _) in states.items()})
    return any(state != enrichments.EMPTY and made_of != wanted for state, made_of in states.values())


def _enrich_graph(home: Home, cells: list[Cell], problems: list[str]) -> None:
    from flex.history.derive.graph import Node, analyse

    states, trees = {}, {}
    sessions: list[_GraphSession] = []
    newest = f"""SELECT coalesce(end_time, 0), session_id, s, project_root, primary_cwd,
            iif(json_valid(terms), terms, '{{}}')
        FROM _enrich_sessions JOIN _raw_sessions USING (s) ORDER BY 1 DESC, 2 DESC LIMIT {GRAPH_SESSIONS}"""
    for cell in cells:
        with _skipping_on_error(cell, problems), _reading(cell) as db:
            forest = Forest(db)
            trees[cell] = [
                (edge.s, root, edge.parent, edge.child, edge.agent_type, depth)
                for root in forest.roots
                for edge, depth in forest.below(root)
            ]
            sessions += [_GraphSession(cell, *row) for row in db.execute(newest)]
            states[cell] = enrichments.state(db)
    sessions.sort(key=lambda each: (each.end_time, each.session_id))
    sessions = sessions[-GRAPH_SESSIONS:]
    nodes = []
    for session in sessions:
        audience = (session.cell, session.project_root, session.cwd)
        nodes.append(Node(json.loads(session.terms), audience=audience))
    standings = analyse(nodes)
    for cell, state in states.items():
        rows = [(each.s, *standing) for each, standing in zip(sessions, standings, strict=True) if each.cell is cell]
        with _skipping_on_error(cell, problems), store.writing(home, cell, WRITE_WAIT_SECONDS) as db, db:
            if enrichments.state(db) == state:
                db.execute("DELETE FROM _enrich_graph; DELETE FROM _enrich_delegations")
                db.executemany("INSERT INTO _enrich_graph VALUES (?, ?, ?, ?, ?, ?)", rows)
                db.executemany("INSERT INTO _enrich_delegations VALUES (?, ?, ?, ?, ?, ?)", trees[cell])
                store.set_meta(db, enrichments.GRAPH_OF, _fingerprint(states))
                store.set_meta(db, enrichments.GRAPH_AT, str(int(time.time())))
