"""Builds cells from invented transcripts inside the test's own process, which is much quicker than the command."""

from contextlib import closing

import numpy as np

from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.refresh import refresh
from flex.query.caller import Caller
from flex.query.engine import ask
from flex.vectors.backlog import drain

ROOTS = {"claude-code": ".claude", "codex": ".codex"}


def build(home, *transcripts, embed=True):
    """Gives the first transcript's cell."""
    for transcript in transcripts:
        transcript.save(home)
    cells = []
    for host in dict.fromkeys(transcript.host for transcript in transcripts):
        cell = registry.create_cell(Home(), host.replace("-", "_"), host)
        cell.roots = [str(home / ROOTS[host])]
        registry.update_cell(Home(), cell)
        refresh(Home(), cell)
        if embed:
            drain(Home(), cell)
        cells.append(cell)
    return cells[0]


def answer(text, *params, cell=None, host=None, cwd=None):
    return ask(Home(), text, cell=cell, params=params or None, caller=Caller(host, cwd))


def read(path, sql, *values):
    with closing(store.open_reader(path)) as db:
        return db.execute(sql, values).fetchall()


def stored_vectors(path):
    """By content, for the chunks that have one."""
    rows = read(path, "SELECT content, embedding FROM _raw_chunks WHERE embedding IS NOT NULL")
    return {content: np.frombuffer(vector, "<f4") for content, vector in rows}
