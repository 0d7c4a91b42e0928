"""The public repositories with a topic, most stars first, for the tools catalogue."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from flex.base.json_values import at
from flex.net.client import Client
from flex.net.replies import Response, Retry
from flex.web.sources import github
from flex.web.sources.paging import ask
from flex.web.sources.protocol import Feed, Item, Page
from flex.web.sources.values import DAY, listed, moment, number, rows_with, text

MOST_RESULTS = 1000
"""Results of one search, however it is paged."""
FEWEST_STARS = 10
"""A popular topic has tens of thousands of repositories below this, and a search gives 1,000 a minute."""
KINDS = {"skill": "skill", "hook": "hook", "plugin": "plugin", "mcp": "mcp_server"}


@dataclass
class _Found:
    rows: list[dict[str, Any]]
    total: int
    next: str | None

    def __len__(self) -> int:
        return len(self.rows)


def pages(http: Client, feed: Feed) -> Iterator[Page]:
    """Yield a topic's repositories. Past the cap, search again among those with no more stars than the last."""
    ceiling: int | None = at(feed.cursor, "stars")
    promised = False
    while ceiling is None or ceiling >= FEWEST_STARS:
        stars = f">={FEWEST_STARS}" if ceiling is None else f"{FEWEST_STARS}..{ceiling}"
        params = {"q": f"topic:{feed.name} is:public stars:{stars}", "sort": "stars", "order": "desc", "per_page": 100}
        found = ask(http, "/search/repositories", _found, promised=promised, params=params)
        read = fewest = 0
        while found:
            read += len(found)
            fewest = min(number(row.get("stargazers_count")) or 0 for row in found.rows)
            items = [_item(feed.name, row) for row in found.rows if not row.get("private")]
            yield Page(items, {"stars": fewest}, github.is_enterprise(http))
            if not found.next or read >= MOST_RESULTS:
                break
            found = ask(http, found.next, _found, promised=True)
        if read >= found.total:
            break
        promised = ceiling is None or fewest < ceiling
        if not promised:
            yield Page([], capped=f"more repositories have {fewest} stars than one search gives")
        if fewest > (ceiling or fewest):
            break
        ceiling = fewest if promised else fewest - 1
    yield Page([], {})


def _found(response: Response) -> _Found:
    body = response.json()
    rows, total = at(body, "items"), number(at(body, "total_count")) or 0
    if not isinstance(rows, list) or at(body, "incomplete_results") or (total and not rows):
        raise Retry("sent an incomplete or empty page before the end of its results")
    return _Found(rows_with("full_name", rows), total, response.next)


def _item(topic: str, row: dict[str, Any]) -> Item:
    topics = [each for each in listed(row.get("topics")) if text(each)] or [topic]
    return Item(
        id=f"github:{str(row['full_name']).lower()}",
        type=_kind_of(topics),
        title=text(row["full_name"]),
        text=text(row.get("description")),
        authors=[text(at(row, "owner", "login"))],
        url=text(row.get("html_url")),
        tags=topics,
        updated=moment(row.get("pushed_at")),
        score=number(row.get("stargazers_count")),
        extra={
            "language": row.get("language"),
            "license": at(row, "license", "spdx_id"),
            "archived": row.get("archived"),
        },
    )


def _kind_of(topics: list[str]) -> str:
    for word, kind in KINDS.items():
        if any(word in topic for topic in topics):
            return kind
    return "repository"


def _topic(typed: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,49}", name := typed.strip().lower()):
        raise ValueError("a topic is letters, digits and hyphens, such as mcp-server")
    return name


SOURCE = replace(github.SOURCE, pages=pages, feed_name=_topic, refresh_seconds=DAY)
