"""A repository's issues, pull requests, comments and review comments, from its three lists sorted by last update."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from flex.base import times
from flex.base.json_values import at
from flex.net.client import Client
from flex.net.replies import HttpError, Response, Retry
from flex.web.sources.paging import ask
from flex.web.sources.protocol import Feed, Item, Page, Source
from flex.web.sources.values import listed, moment, number, rows_with, text

PAGE = 100
OVERLAP_SECONDS = 60
"""A write can reach the list a little after a later one."""
_ENTERPRISE = re.compile(r"/api/v3$|\.ghe\.com\b", re.IGNORECASE)
_REPO = re.compile(r"(?:(?:https?://|git@)?github\.com[/:])?([\w-][\w.-]*/(?!\.\.?/?$)[\w.-]+?)(?:\.git)?/?", re.ASCII)
_MENTION = re.compile(r"(?<![\w/&])([\w-]{1,39}/[\w.-]{1,100})?#([1-9]\d{0,8})\b", re.ASCII)

Row = dict[str, Any]


@dataclass
class _Listing:
    rows: list[Row]
    response: Response

    def __len__(self) -> int:
        return len(self.rows)


def pages(http: Client, feed: Feed) -> Iterator[Page]:
    cursor = dict(feed.cursor or {})
    private = is_enterprise(http) or _is_private(http, feed.name)
    lists: dict[str, Callable[[str, Row], Item]] = {
        "issues": _issue,
        "issues/comments": _comment,
        "pulls/comments": _review_comment,
    }
    for path, convert in lists.items():
        try:
            for rows, place in _walk(http, f"/repos/{feed.name}/{path}", cursor.get(path) or {}, feed.since):
                cursor[path] = place
                yield Page([convert(feed.name, row) for row in rows], dict(cursor), private)
        except HttpError as error:
            if error.status in (401, 404) or (error.status == 429 and not http.credentials):
                advice = {401: "renew the token", 404: "check the name; a private repository needs a token"}
                error.hint = advice.get(error.status, f"{error.hint}, or raise the limit with a token")
                error.hint += ": GITHUB_TOKEN, or sources.github.token_file, which the service reads too"
            raise


def _is_private(http: Client, repo: str) -> bool:
    """Whether a repository is private. What was read with a login is, unless GitHub says otherwise."""

    def parse(reply: Response) -> Any:
        return reply.json() if reply.status == 200 else None

    about = http.fetch(f"/repos/{repo}", parse, ok=(401, 404))
    if isinstance(about, dict) and isinstance(about.get("private"), bool):
        return bool(about["private"]) or about.get("visibility") not in (None, "public")
    return bool(http.credentials)


def is_enterprise(http: Client) -> bool:
    """Whether this is a company's own GitHub, where "public" means open to its staff."""
    return bool(_ENTERPRISE.search(http.base_url))


def _walk(http: Client, path: str, place: Row, since: int | None) -> Iterator[tuple[list[Row], Row]]:
    """Yield each page, and the place to go on from: the last update seen, and the ETag of a list of one page.

    GitHub's next page is an offset: an edit or a deletion meanwhile slides a row back over its edge, and deep ones are
    refused. So each page is asked for by date, and the link is followed only where the date cannot move on.
    """
    began = reached = place.get("updated")
    start = since or 0
    if reached is not None:
        start = max(reached - OVERLAP_SECONDS, start)
    headers = {"If-None-Match": place["etag"]} if place.get("etag") else {}
    page = first = ask(http, path, _listing, promised=False, params=_query(path, start), headers=headers, ok=(304,))
    followed: set[str] = set()
    by_date = True
    while page.response.status != 304:
        updates = [updated for row in page.rows if (updated := moment(row.get("updated_at")))]
        reached = max([reached or 0, *updates]) or None
        following = page.response.next
        whole = page is first and reached == began and not following and 0 < len(page) < PAGE
        yield page.rows, {"updated": reached, "etag": page.response.headers.get("etag") if whole else None}
        if not following:
            return
        by_date = by_date and updates == sorted(updates) and min(updates, default=start) >= start
        # `since` may or may not be inclusive.
        if by_date and updates and updates[-1] - 1 > start:
            start = updates[-1] - 1
            page = ask(http, path, _listing, promised=True, params=_query(path, start))
        elif following in followed:
            raise HttpError(f"the pages of {path} go round in a circle", hint="try again later")
        else:
            followed.add(following)
            page = ask(http, following, _listing, promised=True)


def _query(path: str, start: int) -> Row:
    query: Row = {"sort": "updated", "direction": "asc", "per_page": PAGE}
    if path.endswith("/issues"):
        query["state"] = "all"
    if start:
        query["since"] = times.in_utc(start)
    return query


def _listing(response: Response) -> _Listing:
    if response.status == 304:
        return _Listing([], response)
    body = response.json()
    if not isinstance(body, list) or (response.next and not body):
        raise Retry("sent an empty page before the end of its results")
    return _Listing(rows_with("id", body), response)


def _common_fields(repo: str, row: Row) -> Row:
    body = text(row.get("body"))
    return {
        "channel": repo,
        "text": body,
        "authors": [text(at(row, "user", "login"))],
        "url": text(row.get("html_url")),
        "mentions": [f"{other.lower() or repo}#{n}" for other, n in _MENTION.findall(body or "")],
        "created": moment(row.get("created_at")),
        "updated": moment(row.get("updated_at")),
        "score": number(at(row, "reactions", "total_count")),
    }


def _issue(repo: str, row: Row) -> Item:
    merged = text(at(row, "pull_request", "merged_at"))
    return Item(
        id=f"{repo}#{row.get('number') or row['id']}",
        type="issue" if row.get("pull_request") is None else "pull_request",
        title=text(row.get("title")),
        state="merged" if merged else text(row.get("state")),
        comments=number(row.get("comments")),
        tags=[text(label) or text(at(label, "name")) for label in listed(row.get("labels"))],
        extra={
            "number": row.get("number"),
            "closed_at": row.get("closed_at"),
            "merged_at": merged,
            "state_reason": row.get("state_reason"),
            "draft": row.get("draft"),
            "milestone": at(row, "milestone", "title"),
            "assignees": [name for each in listed(row.get("assignees")) if (name := at(each, "login"))] or None,
        },
        **_common_fields(repo, row),
    )


def _comment(repo: str, row: Row) -> Item:
    thread = _thread(repo, row.get("issue_url"))
    return Item(
        id=f"{repo}/comment/{row['id']}", type="comment", thread=thread, parent=thread, **_common_fields(repo, row)
    )


def _review_comment(repo: str, row: Row) -> Item:
    thread, answered = _thread(repo, row.get("pull_request_url")), row.get("in_reply_to_id")
    return Item(
        id=f"{repo}/review/{row['id']}",
        type="review_comment",
        thread=thread,
        parent=f"{repo}/review/{answered}" if answered else thread,
        extra={name: row.get(name) for name in ("path", "line", "diff_hunk")},
        **_common_fields(repo, row),
    )


def _thread(repo: str, url: Any) -> str | None:
    return f"{repo}#{url.rpartition('/')[2]}" if text(url) else None


def _repo_name(typed: str) -> str:
    if not (found := _REPO.fullmatch(typed.strip())):
        raise ValueError("a repository is written owner/repo")
    return found[1].lower()


SOURCE = Source(
    pages=pages,
    base_url="https://api.github.com",
    description="GitHub issues, pull requests, comments and review comments",
    public=True,
    pace=0.1,
    refresh_seconds=3600,
    headers={"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"},
    token_variables=("GITHUB_TOKEN", "GH_TOKEN"),
    feed_name=_repo_name,
)
