"""Changes and deletes records that were pulled. The server has the last word on who may."""

from msgspec.structs import replace

from flex.base.errors import FlexError, UsageError
from flex.cell import scrubbing
from flex.team.node import Node, Server
from flex.team.outgoing import offer, outbox
from flex.team.protocol import Record
from flex.team.sync import exchanging
from flex.team.team_cell import PulledRecords


def edit(node: Node, servers: list[Server], id: str, text: str) -> list[Server]:
    """Queue a record's new text, and return the servers that will get it. The cell shows it after a push and a pull."""
    if not (new := offer.entry("note", text, None)):
        raise UsageError("the new text is empty", hint="`flex team delete ID` deletes a record")
    with exchanging(node) as exchange, node.writing():
        copies = _permitted(servers, id, PulledRecords(exchange.run.db, node.machine).copies(id))
        for server, record in copies:
            if node.db.execute("SELECT source FROM outbox WHERE server = ? AND id = ?", (server.key, id)).get:
                raise FlexError(f"{id} is shared from this machine; nothing was changed", hint="change the original")
            entry = replace(record.head.entry or new, text=new.text)
            outbox.put(node, server, id, entry, source=None, after=record.head.stamp, as_admin=bool(server.admin))
    return [server for server, _ in copies]


def delete(node: Node, servers: list[Server], id: str) -> list[Server]:
    """Queue a record's deletion for everyone, and return the servers that will get it.

    The record need not have been pulled, since a workspace may be too large for that.
    """
    with exchanging(node) as exchange:
        pulled = PulledRecords(exchange.run.db, node.machine)
        copies = pulled.copies(id)
        if copies or all(server.pulls for server in servers) or id != offer.record_id(id):
            servers = [server for server, _ in _permitted(servers, id, copies)]
        with node.writing():
            for server in servers:
                outbox.put(node, server, id, None, source=None, as_admin=bool(server.admin))
        scrubbing.owe_scrub(exchange.run.cell)
        with exchange.run.commit():
            for server in servers:
                pulled.drop([id], server.key)
    return servers


def _permitted(servers: list[Server], id: str, copies: dict[str, Record]) -> list[tuple[Server, Record]]:
    """Return the copies of the record that this user may change, each with its server. Raise if there are none."""
    held = [(server, copies[server.key]) for server in servers if server.key in copies]
    live = [(server, record) for server, record in held if record.head.entry]
    if not live:
        raise FlexError(f"no pulled record has the id {id!r}", hint="`flex search --cell team WORDS` shows ids")
    allowed = [(server, record) for server, record in live if server.admin or server.author == record.author]
    if not allowed:
        author = live[0][1].author
        raise FlexError(
            f"{id} is {author}'s, and only its author or an administrator may change or delete it",
            hint=f"`flex forget {id}` removes it from this machine alone",
        )
    return allowed
