"""Changing, deleting and forgetting records that were pulled. The server has the last word on who may."""

from msgspec.structs import replace

from flex.base.errors import FlexError, UsageError
from flex.cell import scrubbing
from flex.team import offer, outbox
from flex.team.node import Node, Server
from flex.team.pool import Pool
from flex.team.protocol import Record
from flex.team.reading import exchanging


def edit(node: Node, servers: list[Server], id: str, text: str) -> list[Server]:
    """It shows in the cell once it has been pushed and pulled. Gives the servers that will get it."""
    if not (new := offer.entry("note", text, None)):
        raise UsageError("the new text is empty", hint="`flex team delete ID` deletes a record")
    with exchanging(node) as exchange, node.writing():
        copies = _permitted(servers, id, Pool(exchange.run.db, node.machine).copies(id))
        for server, record in copies:
            if node.db.execute("SELECT source FROM outbox WHERE server = ? AND id = ?", (server.key, id)).get:
                raise FlexError(f"{id} is shared from this machine; nothing was changed", hint="change the original")
            entry = replace(record.head.entry or new, text=new.text)
            outbox.put(node, server, id, entry, source=None, after=record.head.stamp, as_admin=bool(server.admin))
    return [server for server, _ in copies]


def delete(node: Node, servers: list[Server], id: str) -> list[Server]:
    """For everyone. The record need not have been pulled, since a pool may be too large for that."""
    with exchanging(node) as exchange:
        pool = Pool(exchange.run.db, node.machine)
        copies = pool.copies(id)
        if copies or all(server.pulls for server in servers) or id != offer.record_id(id):
            servers = [server for server, _ in _permitted(servers, id, copies)]
        with node.writing():
            for server in servers:
                outbox.put(node, server, id, None, source=None, as_admin=bool(server.admin))
        scrubbing.owe_scrub(exchange.run.cell)
        with exchange.run.commit():
            for server in servers:
                pool.drop([id], server.key)
    return servers


def _permitted(servers: list[Server], id: str, copies: dict[str, Record]) -> list[tuple[Server, Record]]:
    held = [(server, copies[server.key]) for server in servers if server.key in copies]
    if not (live := [(server, record) for server, record in held if record.head.entry]):
        raise FlexError(f"no pulled record has the id {id!r}", hint="`flex search --cell team WORDS` shows ids")
    if not (allowed := [(server, record) for server, record in live if server.admin or server.author == record.author]):
        raise FlexError(
            f"{id} is {live[0][1].author}'s, and only its author or an administrator may change or delete it",
            hint=f"`flex forget {id}` removes it from this machine alone",
        )
    return allowed
