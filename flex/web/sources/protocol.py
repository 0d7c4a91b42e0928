"""What a web source provides, ours and third parties' alike. It only fetches and parses; the cell stores."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flex.net.client import Client


@dataclass(frozen=True, kw_only=True, slots=True)
class Item:
    """A post, comment, issue or paper. One whose `id` is already stored replaces it."""

    id: str
    type: str = "post"
    title: str | None = None
    text: str | None = None
    thread: str | None = None
    """The id of the item that opens its thread, if that is another one."""
    parent: str | None = None
    channel: str | None = None
    """Where it was posted: a repository, a subreddit, a category."""
    authors: Sequence[str | None] = ()
    url: str | None = None
    links: Sequence[str | None] = ()
    """Besides the addresses in `text`, which are found anyway."""
    mentions: Sequence[str] = ()
    """The ids of other items that it refers to."""
    tags: Sequence[str | None] = ()
    created: float | None = None
    updated: float | None = None
    state: str | None = None
    score: int | None = None
    comments: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Page:
    """Stored in one commit with its cursor, which is any JSON value; None leaves the cursor where it is."""

    items: Sequence[Item]
    cursor: Any = None
    private: bool = False
    capped: str | None = None
    """What the service would not give, in words for the user."""


@dataclass(frozen=True, slots=True)
class Feed:
    """One thing that a cell follows: a repository, a subreddit, a query."""

    name: str
    cursor: Any = None
    """That of the last page stored, or None."""
    since: int | None = None
    """Nothing older is wanted. In epoch seconds, as all times are."""


@dataclass(frozen=True, kw_only=True)
class Source:
    pages: Callable[[Client, Feed], Iterable[Page]]
    """Of the client, `base_url` and `get(path, params=, headers=, ok=)` are public."""
    base_url: str
    description: str = ""
    public: bool = False
    """Anyone can read what it fetches, but for pages marked `private`. Only then may a cell be published freely."""
    pace: float = 1.0
    refresh_seconds: int = 6 * 3600
    headers: Mapping[str, str] = field(default_factory=dict)
    token_variables: Sequence[str] = ()
    """The first of these that is set is sent to `base_url` as a bearer token."""
    feed_name: Callable[[str], str] = str.strip
    """The one spelling of what the user typed. Raises ValueError, saying what a name looks like."""
