"""A refresh of the team cell, by `flex sync` or the service: push, then pull, with every server."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from flex.cell import scrubbing, store
from flex.cell.refresh import Refreshed, Run
from flex.team import team_cell
from flex.team.exchange import Exchange
from flex.team.node import Node
from flex.team.outgoing.collect import collect
from flex.team.schedule import TRIED_KEY


def read(run: Run) -> Refreshed:
    with run.write_lock(), run.db:
        store.set_meta(run.db, TRIED_KEY, str(int(time.time())))
    with Node(run.home) as node:
        servers, exchange = node.servers(), Exchange(node, run)
        drop_former_servers(node, run)
        collect(node, servers)
        rows = exchange.with_servers(servers, exchange.push, exchange.pull, exchange.push_vectors)
    complete = not run.out_of_time and not any("error" in row for row in rows)
    return Refreshed(sum(row.get("added", 0) for row in rows), complete)


@contextmanager
def exchanging(node: Node) -> Iterator[Exchange]:
    """Open an exchange for a command. The cell's refresh lock keeps pushes and pulls from overtaking each other."""
    home, cell = node.home, team_cell.open_cell(node.home)
    try:
        with store.refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
            run = Run(home, cell, db, None, None, None, True, None)
            drop_former_servers(node, run)
            yield Exchange(node, run)
            scrubbing.scrub(home, cell, db)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def drop_former_servers(node: Node, run: Run) -> None:
    """Delete what came from servers that this machine has left, or no longer pulls from."""
    wanted = {server.key for server in node.servers() if server.pulls}
    for (key,) in run.db.execute("SELECT server FROM _sync_servers").fetchall():
        if key not in wanted:
            scrubbing.owe_scrub(run.cell)
            with run.commit():
                team_cell.PulledRecords(run.db, node.machine).drop_server(str(key))
