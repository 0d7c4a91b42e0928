"""Paging that the built-in sources share: doubting an empty page, and the cursor of a list read newest first."""

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, TypeVar

from flex.net.client import Client
from flex.net.replies import Response, Retry
from flex.web.sources.protocol import Feed, Item, Page

Rows = TypeVar("Rows", bound=Sized)
Walk = Callable[[int | None, int | None], Iterator[Page]]
"""The pages of what was created between two moments, both included, newest first. None is no bound."""


def ask(http: Client, url: str, parse: Callable[[Response], Rows], *, promised: bool, **options: Any) -> Rows:
    """Fetch a page. Each of these services sometimes sends an empty one that is not the end.

    A page that was `promised` to hold something must. Any other is believed empty when it is so twice.
    """
    was_empty = False

    def checked(response: Response) -> Rows:
        nonlocal was_empty
        rows = parse(response)
        if not len(rows) and response.status == 200 and (promised or not was_empty):
            was_empty = True
            raise Retry("sent an empty page before the end of its results")
        return rows

    return http.fetch(url, checked, **options)


def newest_first(feed: Feed, walk: Walk, *, overlap: int) -> Iterator[Page]:
    """Finish a walk that was cut short, then read what is new, and again what is `overlap` seconds older than that.

    All up to `done` is stored. So is all from `below` to `top`, while a walk is on its way down to `done`.
    """
    cursor = dict(feed.cursor or {})
    for resumed in [True, False] if "below" in cursor else [False]:
        done = cursor.get("done")
        floor = feed.since if done is None else max(done - overlap, feed.since or 0)
        if not resumed:
            cursor = {"done": done}
        answered = False
        for page in walk(floor, cursor.get("below")):
            answered = True
            if times := created(page.items):
                cursor |= {"top": cursor.get("top", max(times)), "below": min(times)}
            yield Page(page.items, dict(cursor), capped=page.capped)
        # The row at `below` should have come again. Without it the silence proves nothing, so all is read anew.
        if answered and "top" in cursor:
            cursor = {"done": max(cursor["top"], done or 0)}
            yield Page([], dict(cursor))


def created(items: Sequence[Item]) -> list[int]:
    return [int(item.created) for item in items if item.created]
