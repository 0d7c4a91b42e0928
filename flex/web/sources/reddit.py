"""A subreddit's posts and comments, oldest first, from the Arctic Shift archive. Reddit itself refuses strangers."""

import re
from collections.abc import Iterator
from typing import Any

from flex.base import times
from flex.base.json_values import at
from flex.net.client import Client
from flex.net.replies import HttpError, Response, Retry
from flex.web.sources.paging import ask
from flex.web.sources.protocol import Feed, Item, Page, Source
from flex.web.sources.values import DAY, moment, number, rows_with, text

PAGE = 100
SMALLEST_PAGE = 10
UNSETTLED = 2 * DAY
"""The archive fills in scores and comment counts about 36 hours late."""
_NAME = re.compile(r"(?:https?://(?:\w+\.)?reddit\.com)?(?:/?r/)?(\w[\w.-]{0,49})/?", re.ASCII)

Row = dict[str, Any]


class _TooSlow(Exception):
    """The archive gave up on the query, and may manage a smaller one."""


def pages(http: Client, feed: Feed) -> Iterator[Page]:
    cursor = dict(feed.cursor or {})
    for kind, convert in (("posts", _post), ("comments", _comment)):
        search = _Search(http, f"/{kind}/search", feed.name)
        newest, since = cursor.get(kind, 0), feed.since or 0
        # The archive forgets nothing, so the newest row that is stored must come again.
        for rows, capped in search.walk(max(newest - UNSETTLED, since), newest if newest >= since else 0):
            cursor[kind] = max([cursor.get(kind, 0), *map(_created, rows)])
            wanted = [row for row in rows if not 0 < _created(row) < since]
            yield Page([convert(feed.name, row) for row in wanted], dict(cursor), capped=capped)


class _Search:
    def __init__(self, http: Client, path: str, subreddit: str) -> None:
        self._http, self._path, self._subreddit = http, path, subreddit
        self._limit = PAGE

    def walk(self, start: int, newest: int) -> Iterator[tuple[list[Row], str | None]]:
        """Yield pages from `start`. There is no page token, and `after` may be exclusive: each steps back a second."""
        after = start - 1
        crowded = None
        while True:
            bounds = {"after": after} if after > 0 else {}
            rows = self._ask(promised=newest > max(after, 0), sort="asc", **bounds)
            if not rows:
                return
            seconds = {second for row in rows if (second := _created(row))} or {after}
            newest = max(seconds)
            full = len(rows) >= self._limit
            capped = None
            if full and len(seconds) == 1 and newest != crowded:
                crowded = newest
                rows, capped = self._whole_second(newest, rows)
            yield rows, capped
            if newest - 1 > after:
                after = newest - 1
            elif full and newest >= after:
                after += 1
            else:
                return

    def _whole_second(self, second: int, first: list[Row]) -> tuple[list[Row], str | None]:
        """Read a second that fills a page from its other end too. If the two meet, nothing lies between."""
        bounds = {"after": second - 1, "before": second + 1}
        last = [row for row in self._ask(promised=False, sort="desc", **bounds) if _created(row) == second]
        rows = {row["id"]: row for row in (*first, *last)}
        capped = None
        if not len(first) < len(rows) < len(first) + len(last):
            capped = f"some of what was posted at {times.in_utc(second)} may be missing"
        return list(rows.values()), capped

    def _ask(self, *, promised: bool, **params: Any) -> list[Row]:
        while True:
            query = {"subreddit": self._subreddit, "limit": self._limit, **params}
            try:
                return ask(self._http, self._path, _rows, promised=promised, params=query, ok=(422,))
            except _TooSlow as slow:
                if self._limit // 2 < SMALLEST_PAGE:
                    raise HttpError(f"the archive keeps failing: {slow}", hint="try again later", status=422) from None
                self._limit //= 2


def _rows(response: Response) -> list[Row]:
    if response.status == 422:
        raise _TooSlow(response.reason)
    if not isinstance(data := at(response.json(), "data"), list):
        raise Retry(f"sent no data ({response.reason or 'no reason given'})")
    return rows_with("id", data)


def _created(row: Row) -> int:
    return moment(row.get("created_utc")) or 0


def _common_fields(subreddit: str, row: Row, body: str | None, path: str) -> Row:
    gone = body in ("[deleted]", "[removed]")
    # `edited` is false, or a moment; in old rows it can be true.
    edited = number(row.get("edited")) or 0
    return {
        "channel": subreddit,
        "text": None if gone else body,
        "authors": [text(row.get("author")) if row.get("author") != "[deleted]" else None],
        "url": "https://www.reddit.com" + (text(row.get("permalink")) or f"/r/{subreddit}/comments/{path}/"),
        "created": moment(row.get("created_utc")),
        "updated": edited if edited > 1 else None,
        "score": number(row.get("score")),
        "state": "deleted" if gone or at(row, "_meta", "was_deleted_later") else None,
    }


def _post(subreddit: str, row: Row) -> Item:
    link = text(row.get("url"))
    return Item(
        id=f"t3_{row['id']}",
        title=text(row.get("title")),
        links=[None if link and f"/comments/{row['id']}" in link else link],
        tags=[text(row.get("link_flair_text"))],
        comments=number(row.get("num_comments")),
        **_common_fields(subreddit, row, text(row.get("selftext")), row["id"]),
    )


def _comment(subreddit: str, row: Row) -> Item:
    thread = text(row.get("link_id"))
    post = (thread or "").removeprefix("t3_")
    return Item(
        id=f"t1_{row['id']}",
        type="comment",
        thread=thread,
        parent=text(row.get("parent_id")) or thread,
        **_common_fields(subreddit, row, text(row.get("body")), f"{post}/_/{row['id']}"),
    )


def _subreddit(typed: str) -> str:
    if not (found := _NAME.fullmatch(typed.strip())):
        raise ValueError("a subreddit is written like ClaudeAI or r/ClaudeAI")
    return found[1]


SOURCE = Source(
    pages=pages,
    base_url="https://arctic-shift.photon-reddit.com/api",
    description="Reddit posts and comments, from the Arctic Shift archive",
    public=True,
    pace=0.5,
    feed_name=_subreddit,
)
