"""The Hacker News stories and comments that match a query, from Algolia's index."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from flex.base import times
from flex.base.json_values import at
from flex.net.client import Client
from flex.net.replies import Response, Retry
from flex.web.sources.paging import ask, created, newest_first
from flex.web.sources.protocol import Feed, Item, Page, Source
from flex.web.sources.values import DAY, html_to_text, listed, moment, number, rows_with, text

MOST_HITS = 1000
"""Hits of one query, however it is paged."""
THREAD_OPEN_SECONDS = 14 * DAY
"""How long a thread takes comments. There is no way to ask what changed."""


@dataclass
class _Hits:
    items: list[Item]
    more: bool

    def __len__(self) -> int:
        return len(self.items)


def pages(http: Client, feed: Feed) -> Iterator[Page]:
    return newest_first(feed, partial(_walk, http, feed.name), overlap=THREAD_OPEN_SECONDS)


def _walk(http: Client, query: str, floor: int | None, ceiling: int | None) -> Iterator[Page]:
    """Yield the pages between two moments by asking for page 0, under a ceiling that sinks to the oldest hit."""
    promised = False
    while True:
        bounds = []
        if floor:
            bounds.append(f"created_at_i>{floor - 1}")
        if ceiling:
            bounds.append(f"created_at_i<={ceiling}")
        params = {"query": query, "tags": "(story,comment)", "hitsPerPage": MOST_HITS, "page": 0}
        if bounds:
            params["numericFilters"] = ",".join(bounds)
        hits = ask(http, "/search_by_date", _hits, promised=promised, params=params)
        if not hits:
            return
        oldest = min(created(hits.items), default=None)
        if not hits.more:
            yield Page(hits.items)
            return
        if oldest is None or (ceiling and oldest > ceiling):
            yield Page(hits.items, capped="the service would not page by date, so older hits are missing")
            return
        promised = oldest != ceiling
        if promised:
            yield Page(hits.items)
            ceiling = oldest
        else:
            yield Page(hits.items, capped=f"more was posted at {times.in_utc(oldest)} than one query gives")
            ceiling = oldest - 1


def _hits(response: Response) -> _Hits:
    body = response.json()
    rows, total = at(body, "hits"), number(at(body, "nbHits"))
    if not isinstance(rows, list) or (not rows and (total or at(body, "message"))):
        raise Retry(f"sent an empty page before the end of its results ({response.reason or 'no reason given'})")
    more = len(rows) >= MOST_HITS or len(rows) < (total or 0)
    return _Hits([_item(row) for row in rows_with("objectID", rows)], more)


def _item(row: dict[str, Any]) -> Item:
    tags = listed(row.get("_tags"))
    shared: dict[str, Any] = {
        "id": str(row["objectID"]),
        "channel": "hn",
        "authors": [text(row.get("author"))],
        "url": f"https://news.ycombinator.com/item?id={row['objectID']}",
        "created": moment(row.get("created_at_i")),
        "score": number(row.get("points")),
    }
    if "comment" in tags or row.get("comment_text") is not None:
        thread = str(row["story_id"]) if row.get("story_id") else None
        parent = str(row["parent_id"]) if row.get("parent_id") else None
        return Item(
            type="comment",
            text=html_to_text(row.get("comment_text")),
            thread=thread,
            parent=parent or thread,
            extra={"thread_title": text(row.get("story_title"))},
            **shared,
        )
    return Item(
        type="story",
        title=text(row.get("title")),
        text=html_to_text(row.get("story_text")),
        links=[text(row.get("url"))],
        tags=[tag for tag in tags if tag in ("ask_hn", "show_hn")],
        comments=number(row.get("num_comments")),
        **shared,
    )


SOURCE = Source(
    pages=pages,
    base_url="https://hn.algolia.com/api/v1",
    description="Hacker News stories and comments",
    public=True,
    pace=0.4,
)
