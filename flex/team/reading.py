"""A refresh of the team cell, by `flex sync` or the service: push, then pull, with every server."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from flex.cell import scrubbing, store
from flex.cell.migrate import migrate
from flex.cell.refresh import Refreshed, Run, refresh_lock
from flex.team import pool
from flex.team.changes import TRIED_KEY
from flex.team.collect import collect
from flex.team.exchange import Exchange
from flex.team.node import Node


def read(run: Run) -> Refreshed:
    with run.write_lock(), run.db:
        store.set_meta(run.db, TRIED_KEY, str(int(time.time())))
    with Node(run.home) as node:
        servers, exchange = node.servers(), Exchange(node, run)
        drop_left(node, run)
        collect(node, servers)
        rows = exchange.with_each(servers, exchange.push, exchange.pull, exchange.push_vectors)
    complete = not run.out_of_time and not any("error" in row for row in rows)
    return Refreshed(sum(row.get("added", 0) for row in rows), complete)


@contextmanager
def exchanging(node: Node) -> Iterator[Exchange]:
    """For a command. As in a refresh, the cell's refresh lock keeps pushes and pulls from overtaking each other."""
    home, cell = node.home, pool.open_cell(node.home)
    migrate(home, cell)
    try:
        with refresh_lock(home, cell), closing(store.open_writer(cell.path)) as db:
            run = Run(home, cell, db, None, None, None, True, None)
            drop_left(node, run)
            yield Exchange(node, run)
            scrubbing.scrub(home, cell, db)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error


def drop_left(node: Node, run: Run) -> None:
    """What came from servers that this machine has left, or no longer pulls from."""
    wanted = {server.key for server in node.servers() if server.pulls}
    for (key,) in run.db.execute("SELECT server FROM _sync_servers").fetchall():
        if key not in wanted:
            scrubbing.owe_scrub(run.cell)
            with run.commit():
                pool.Pool(run.db, node.machine).drop_server(str(key))
