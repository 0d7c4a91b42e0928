"""Reads a feed whole again. No service tells what was deleted, and Reddit and Hacker News not what was edited."""

import time
from collections.abc import Mapping

import apsw

from flex.base.errors import FlexError
from flex.web.sources.protocol import Feed
from flex.web.sources.values import DAY

MOST_ITEMS = 2000
"""A larger feed is read again only on request. This is about twenty requests, within GitHub's limit with no token."""
EVERY_SECONDS = 7 * DAY
HIDE_EDITS = ("reddit", "hn")


def is_due(db: apsw.Connection, module: str, feed: str, *, asked: bool) -> bool:
    """Whether to read a feed from its start. A fetch that was cut short always goes on from where it was."""
    read_before = time.time()
    if not (asked and module in HIDE_EDITS):
        read_before -= EVERY_SECONDS
    due = """SELECT 1 FROM _sync_feeds WHERE feed = ?1 AND retry_at IS NULL AND afresh_at <= ?2
        AND (SELECT count(*) FROM _edges_feed WHERE feed = ?1) <= ?3"""
    return bool(db.execute(due, (feed, read_before, MOST_ITEMS)).get)


def request(db: apsw.Connection) -> None:
    """Have every feed read again, whatever its size. One that is not whole yet goes on, or it might never finish."""
    db.execute("UPDATE _sync_feeds SET cursor = NULL, complete_at = NULL WHERE complete_at IS NOT NULL")


def release_unseen(db: apsw.Connection, feed: Feed, seen: Mapping[str, str]) -> list[int]:
    """Take from the feed what a whole reading did not give, and return the chunks that no feed holds now.

    `seen` has each id's type. A list that gave nothing at all proves nothing, so its type is spared.
    """
    held = """SELECT n, id, type FROM _edges_feed JOIN _raw_chunks USING (n) JOIN chunks USING (id)
        WHERE feed = ?1 AND (?2 IS NULL OR chunks.timestamp >= ?2)"""
    rows = list(db.execute(held, (feed.name, feed.since)))
    types = set(seen.values())
    if rows and not seen:
        raise FlexError("the service sent an empty page, where it had results before", hint="try again later")
    gone = [n for n, item, kind in rows if kind in types and item not in seen]
    db.executemany("DELETE FROM _edges_feed WHERE n = ? AND feed = ?", [(n, feed.name) for n in gone])
    return [n for n in gone if not db.execute("SELECT 1 FROM _edges_feed WHERE n = ? LIMIT 1", (n,)).get]
