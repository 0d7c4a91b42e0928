"""Puts what has changed in the shared notes and history into the outbox. It needs no network.

Only this machine's own notes and history are ever offered, never what it pulled, so no record can go round in a loop.
"""

from contextlib import ExitStack

from flex.base.locks import Lock
from flex.cell import registry
from flex.cell.redaction_version import RULES_VERSION
from flex.cell.refresh import refresh
from flex.team import team_cell
from flex.team.node import Node, Server
from flex.team.outgoing import outbox, shared_history, shared_notes
from flex.team.outgoing.offer import WITHDRAWN, Offer

STEP = 200
"""Notes or sessions to a commit."""


def collect(node: Node, servers: list[Server], *, catch_up: bool = True) -> None:
    """Fill each server's outbox. With `catch_up`, the history cells are refreshed first."""
    if catch_up and any(share.kind == "history" for server in servers for share in node.shares(server)):
        for cell in registry.list_cells(node.home):
            if cell.in_history:
                refresh(node.home, cell)
    # Or a slow collector could put back what a quick one has just seen forgotten.
    with Lock(node.home, "team-collect"):
        for server in servers:
            with ExitStack() as stack:
                _collect(node, server, stack)


def _collect(node: Node, server: Server, stack: ExitStack) -> None:
    shares = node.shares(server)
    offers: dict[str, Offer] = {}
    if of_history := [share for share in shares if share.kind == "history"]:
        offers |= shared_history.offers(node.home, of_history, stack)
    select = "SELECT source, share, fingerprint FROM collected WHERE server = ?"
    before = {source: (share, fingerprint) for source, share, fingerprint in node.db.execute(select, (server.key,))}
    if of_notes := [share for share in shares if share.kind == "notes"]:
        offers |= shared_notes.offers(node, of_notes, before)
    in_force = {share.share for share in shares}
    offers = {source: WITHDRAWN for source, (share, _) in before.items() if share not in in_force} | offers
    never_sent = (WITHDRAWN.share, WITHDRAWN.fingerprint)
    changed = [
        (source, offer)
        for source, offer in offers.items()
        if before.get(source, never_sent) != (offer.share, _fingerprint(offer))
    ]
    if changed:
        stamps = stack.enter_context(team_cell.Stamps(node.home, server.key))
        for start in range(0, len(changed), STEP):
            with node.writing():
                for source, offer in changed[start : start + STEP]:
                    _take(node, server, source, offer, stamps)


def _fingerprint(offer: Offer) -> str:
    """Add the redaction rules' version, so that what new rules find is taken out of records that were sent."""
    if offer is WITHDRAWN:
        return offer.fingerprint
    return f"{offer.fingerprint} rules {RULES_VERSION}"


def _take(node: Node, server: Server, source: str, offer: Offer, stamps: team_cell.Stamps) -> None:
    """Queue the writes that bring the server's records of one note or session in line with its offer."""
    db, entries = node.db, offer.entries()
    sent = "SELECT id FROM outbox WHERE server = ? AND source = ? AND digest IS NOT NULL"
    for (id,) in db.execute(sent, (server.key, source)).fetchall():
        if id not in entries:
            outbox.put(node, server, str(id), None, source=source)
    for id, entry in entries.items():
        last = db.execute("SELECT source, digest FROM outbox WHERE server = ? AND id = ?", (server.key, id)).get
        # The first write may come from a stale clone, so it claims to have seen nothing.
        if last is None:
            outbox.put(node, server, id, entry, source=source, written=offer.written)
        elif last != (None, None) and last[1] != outbox.digest(entry):
            outbox.put(node, server, id, entry, source=source, written=offer.written, after=stamps.of(id))
    if offer is WITHDRAWN:
        db.execute("DELETE FROM collected WHERE server = ? AND source = ?", (server.key, source))
    else:
        row = (server.key, source, offer.share, _fingerprint(offer))
        db.execute("INSERT OR REPLACE INTO collected VALUES (?, ?, ?, ?)", row)
