"""`flex forget`, as far as it concerns a team. One's own records go for everyone, and others' from this machine."""

from contextlib import closing
from dataclasses import dataclass, field

from flex.base.home import Home, current_folder
from flex.cell import scrubbing, store
from flex.history.upkeep.forget.selection import SHORTEST_PREFIX, Selection, folded
from flex.notes.places import Places
from flex.team import team_cell
from flex.team.node import Node
from flex.team.outgoing import note_versions, outbox
from flex.team.outgoing.collect import collect
from flex.team.sync import exchanging

_RECORDS = """SELECT id, content, timestamp, kind, project, session_id, author, server
    FROM _raw_records JOIN _raw_chunks USING (n)"""


@dataclass
class Pulled:
    """The pulled records that a selection takes in."""

    own: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    only_notes: bool = True

    @property
    def ids(self) -> list[str]:
        return self.own + self.others


def plan(home: Home, selection: Selection, *, named: bool) -> Pulled:
    """Return the pulled records that the selection means.

    Unless the team cell is `named`, conditions choose only messages, and only those with no original here.
    """
    found = Pulled()
    if not (cell := team_cell.find_cell(home)):
        return found
    sweeping = not (named or selection.ids)
    with Node(home) as node, closing(store.open_reader(cell.path)) as db:
        authors = {(server.key, server.author) for server in node.servers()}
        originals = "SELECT id FROM outbox WHERE source IS NOT NULL AND digest IS NOT NULL"
        passed_over = {id for (id,) in node.db.execute(originals)} if sweeping else set()
        where = f" WHERE id IN ({', '.join('?' * len(selection.ids))})" if selection.ids else ""
        for id, text, timestamp, kind, project, session, author, server in db.execute(_RECORDS + where, selection.ids):
            if id in passed_over or (sweeping and kind == "note"):
                continue
            if _meets(selection, text, timestamp, project, session or ""):
                (found.own if (server, author) in authors else found.others).append(id)
                found.only_notes = found.only_notes and kind == "note"
    return found


def forget(home: Home, ids: list[str], named: tuple[str, ...]) -> int:
    """Forget the pulled records `ids`, and return how many deletions wait for a server.

    It also takes back what was shared of notes and messages that have just gone. `named` are the ids that the user
    gave.
    """
    with Node(home) as node:
        if not (servers := node.servers()):
            return 0
        places = Places(home, current_folder())
        note_versions.note_forgotten(node, named, list(filter(None, [places.user, places.project])))
        collect(node, servers, catch_up=False)
        with exchanging(node) as exchange:
            pulled = team_cell.PulledRecords(exchange.run.db, node.machine)
            with node.writing():
                for id in ids:
                    copies = pulled.copies(id)
                    for server in servers:
                        record = copies.get(server.key)
                        if record and record.author == server.author:
                            outbox.put(node, server, id, None, source=None)
                        elif record:
                            node.db.execute("INSERT OR IGNORE INTO hidden VALUES (?)", (id,))
            waiting = {id for server in servers for id in outbox.deletions(node, server)}
            if gone := [id for id in {*ids, *waiting} if pulled.copies(id)]:
                scrubbing.owe_scrub(exchange.run.cell)
                with exchange.run.commit():
                    pulled.drop(gone)
    return len(waiting)


def _meets(selection: Selection, text: str, timestamp: int | None, project: str | None, session: str) -> bool:
    prefixes = tuple(name for name in selection.sessions if len(name) >= SHORTEST_PREFIX)
    if selection.sessions and not (session in selection.sessions or session.startswith(prefixes)):
        return False
    if selection.project not in (None, project):
        return False
    if selection.since is not None and (timestamp is None or timestamp < selection.since):
        return False
    if selection.before is not None and (timestamp is None or timestamp >= selection.before):
        return False
    return selection.text is None or _comparable(selection.text) in _comparable(text)


def _comparable(text: str) -> str:
    return " ".join(folded(text).split())
