"""Finds what a cell's source gave an impossible date, for `flex sync` and `flex health` to report."""

from __future__ import annotations

import os

from flex.base import phrases

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

MISDATED = "impossible_date"
"""The key that marks it: among a transcript's counts of unknown records, and in a web item's `extra`."""

IN_ITEMS = f"""SELECT (SELECT id FROM _raw_chunks c WHERE c.n = i.n), 1 FROM {{}} i
    WHERE instr(extra, '"{MISDATED}":') ORDER BY n DESC"""
"""For a table, named by `format`, whose `extra` holds that key."""


def describe(db: apsw.Connection, select: str, noun: str, consequence: str) -> str | None:
    """Return a sentence about the impossible dates, if any. `select` gives each place, and how many there are in it."""
    found: list[tuple[str | bytes, int]] = list(db.execute(select))
    if not found:
        return None
    many = phrases.count(sum(count for _, count in found), noun)
    return f"found an impossible date in {many}, such as in {os.fsdecode(found[0][0])}; {consequence}"
