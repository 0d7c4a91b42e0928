"""The titles and abstracts of the arXiv papers that match a query."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from xml.etree import ElementTree

from flex.base import times
from flex.net.client import Client
from flex.net.replies import HttpError, Response, Retry
from flex.web.sources.paging import ask, created, newest_first
from flex.web.sources.protocol import Feed, Item, Page, Source
from flex.web.sources.values import DAY, moment, number

PAGE = 100
DEEPEST = 300
"""Pages further into one query often fail, so from here on the dates are narrowed instead."""
MODERATION_SECONDS = 14 * DAY
"""A paper is dated when it is submitted, and listed only once the moderators have passed it."""
FIRST_DAY = 504_921_600
"""1986, the date of the oldest paper there."""
_SPACES = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "opensearch": "http://a9.com/-/spec/opensearch/1.1/",
}
_ID = re.compile(r".*?/abs/(.+?)(?:v(\d+))?")


@dataclass
class _Results:
    papers: list[Item]
    entries: int
    total: int | None

    def __len__(self) -> int:
        return self.entries


def pages(http: Client, feed: Feed) -> Iterator[Page]:
    """Yield new papers by the date of submission, then the older ones that were revised since `revised`."""
    cursor = dict(feed.cursor or {})
    revised = cursor.get("revised")
    new = replace(feed, cursor=cursor.get("new"))
    for page in newest_first(new, partial(_submitted, http, feed.name), overlap=MODERATION_SECONDS):
        cursor = {"new": page.cursor, "revised": cursor.get("revised") or page.cursor.get("top")}
        yield replace(page, cursor=cursor)
    if revised and (done := cursor["new"].get("done")):
        query, newest = _within(feed.name, feed.since, done - MODERATION_SECONDS), max(revised, done)
        for papers, _ in _search(http, query, "lastUpdatedDate"):
            yield Page(papers)
            updates = [int(paper.updated) for paper in papers if paper.updated]
            newest = max([newest, *updates])
            if min(updates, default=revised) < revised - MODERATION_SECONDS:
                break
        yield Page([], cursor | {"revised": newest})


def _submitted(http: Client, query: str, floor: int | None, ceiling: int | None) -> Iterator[Page]:
    promised = False
    while True:
        for papers, read in _search(http, _within(query, floor, ceiling), "submittedDate", promised=promised):
            yield Page(papers)
            # The filter counts in minutes, so the ceiling is the start of the next one.
            lower = min(created(papers), default=0) // 60 * 60 + 60
            if read is not None and read >= DEEPEST and lower > 60 and (ceiling is None or lower < ceiling):
                ceiling, promised = lower, True
                break
        else:
            return


def _within(query: str, floor: int | None, ceiling: int | None) -> str:
    if floor is None and ceiling is None:
        return query
    first = floor or FIRST_DAY
    latest = ceiling or int(time.time()) + DAY
    last = max(first, math.ceil(latest / 60) * 60)
    minute = "%Y%m%d%H%M"
    return f"({query}) AND submittedDate:[{times.in_utc(first, minute)} TO {times.in_utc(last, minute)}]"


def _search(http: Client, query: str, order: str, *, promised: bool = False) -> Iterator[tuple[list[Item], int | None]]:
    """Yield each page, and how many entries were read if more follow. A page may be short, so the count decides."""
    start, parse = 0, partial(_results, order=order)
    while True:
        params = {"search_query": query, "start": start, "max_results": PAGE}
        params |= {"sortBy": order, "sortOrder": "descending"}
        results = ask(http, "", parse, promised=promised or start > 0, params=params, ok=(400,), retry=(406,))
        if not results:
            return
        start += len(results)
        more = len(results) >= PAGE if results.total is None else start < results.total
        yield results.papers, start if more else None
        if not more:
            return


class _WithoutEntities(ElementTree.TreeBuilder):
    """A feed has no document type, whose entities let a few lines stand for gigabytes."""

    def doctype(self, *_: object) -> None:
        raise ValueError("a document type")


def _results(response: Response, order: str) -> _Results:
    try:
        feed = ElementTree.fromstring(response.content, ElementTree.XMLParser(target=_WithoutEntities()))
    except (ElementTree.ParseError, LookupError, ValueError):
        feed = ElementTree.Element("broken")
    entries = feed.findall("entry", _SPACES)
    errors = [entry for entry in entries if "/api/errors" in (_text(entry, "id") or "")]
    if errors or response.status == 400:
        said = response.reason
        if errors:
            summary = _text(errors[0], "summary") or ""
            said = "".join(filter(str.isprintable, summary))[:300]
        raise HttpError(f"arXiv refused the query: {said}", hint='a query looks like all:"vector search"', status=400)
    if not feed.tag.endswith("}feed"):
        raise Retry("did not answer with a feed")
    total = number(_text(feed, "opensearch:totalResults"))
    if total and not entries:
        raise Retry("sent an empty page before the end of its results")
    papers = [paper for entry in entries if (paper := _paper(entry))]
    dates = created(papers)
    if order != "submittedDate":
        dates = [int(paper.updated) for paper in papers if paper.updated]
    # It has ignored `sortBy` for days on end, and the cursor would then pass over papers. A few strays are let be.
    out_of_order = [one for one, following in pairwise(dates) if one < following]
    if len(out_of_order) > 2 + len(dates) // 4:
        raise Retry("did not sort its results by date")
    return _Results(papers, len(entries), total)


def _paper(entry: ElementTree.Element) -> Item | None:
    if not (name := _ID.fullmatch(_text(entry, "id") or "")):
        return None
    categories = [each.get("term") for each in entry.findall("category", _SPACES)]
    primary = [each.get("term") for each in entry.findall("arxiv:primary_category", _SPACES)]
    doi = _text(entry, "arxiv:doi")
    return Item(
        id=name[1],
        type="paper",
        title=_text(entry, "title"),
        text=_text(entry, "summary"),
        channel=next(filter(None, primary + categories), None),
        authors=[_text(author, "name") for author in entry.findall("author", _SPACES)],
        url=f"https://arxiv.org/abs/{name[1]}",
        links=[f"https://doi.org/{each}" for each in (doi or "").split()],
        tags=categories,
        created=moment(_text(entry, "published")),
        updated=moment(_text(entry, "updated")),
        extra={
            "version": number(name[2]),
            "doi": doi,
            "comment": _text(entry, "arxiv:comment"),
            "journal_ref": _text(entry, "arxiv:journal_ref"),
        },
    )


def _text(element: ElementTree.Element, path: str) -> str | None:
    return " ".join(element.findtext(path, "", _SPACES).split()) or None


SOURCE = Source(
    pages=pages,
    base_url="https://export.arxiv.org/api/query",
    description="arXiv titles and abstracts. Thank you to arXiv for use of its open access interoperability",
    public=True,
    pace=3,
    refresh_seconds=DAY,
    headers={"Accept": "application/atom+xml"},
)
