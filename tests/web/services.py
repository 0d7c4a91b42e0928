"""Stand-ins for the web services, with the caps and habits that each is known for.

Each holds `posts`, made by `add`, and can `edit` one. `fault(request)` may answer in its place.
"""

import hashlib
import json
import re
import time
from datetime import UTC, datetime
from urllib.parse import urlencode
from xml.sax.saxutils import escape

from tests.loopback import Loopback, Reply

NOW = int(time.time())


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Service(Loopback):
    """`size` posts reach past every cap of the service. `two_pages` give each of its lists a second page."""

    path = ""
    gap = 600

    def __init__(self):
        super().__init__(lambda request: self.fault(request) or self.serve(request))
        self.fault = lambda request: None
        self.posts = []
        self.clock = NOW - 3600

    def fill(self, count=None):
        """Three posts share each second, so some lie on both sides of a page's edge. Every seventh is mostly null."""
        count = count or self.size
        for number in range(count):
            self.add(self.clock - (count - number) // 3 * self.gap, bare=number % 7 == 3)
        return self

    def fill_two_pages(self):
        return self.fill(self.two_pages)

    def add(self, created=None, bare=False, text=None):
        n = len(self.posts) + 1
        self.clock += 0 if created else 5
        created = created or self.clock
        words = None if bare else text or f"words of post{n} at https://example.com/{n % 5}."
        author = None if bare else f"user{n % 4}"
        self.posts.append({"n": n, "created": created, "updated": created, "text": words, "author": author})
        return self.posts[-1]

    def edit(self, post, text):
        self.clock += 5
        post.update(text=text, updated=self.clock, score=42)

    def editable(self):
        return self.posts[0]

    def config(self):
        return f'[sources.{self.module}]\nbase_url = "{self.url}{self.path}"\npace_ms = 0\n'


class GitHub(Service):
    module, flags, size = "github", ("--github-repos", "Acme/Widget"), 690
    two_pages = 330
    private = False

    def limited(self, seconds):
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}
        return Reply({"message": "API rate limit exceeded"}, 403, headers)

    def empty(self):
        return Reply([])

    def is_later_page(self, request):
        return request.query.get("since", "") > iso(self.posts[30]["created"] if self.posts[30:] else 0)

    def serve(self, request):
        repo, query = "/repos/acme/widget", request.query
        lists = {f"{repo}/issues": 1, f"{repo}/issues/comments": 2, f"{repo}/pulls/comments": 0}
        if request.path not in (repo, *lists) or (self.private and "Authorization" not in request.headers):
            return Reply({"message": "Not Found"}, 404)
        if request.path == repo:
            return {"private": self.private}
        if "page" in query:
            return Reply({"message": "Pagination with the page parameter is not supported"}, 422)
        assert (query["sort"], query["direction"]) == ("updated", "asc")
        rows = [self.row(post) for post in self.posts if post["n"] % 3 == lists[request.path]]
        rows = [row for row in rows if row["updated_at"] >= query.get("since", "")]
        rows = [row for row in rows if query.get("state") == "all" or row.get("state") != "closed"]
        start = int(query.get("after", 0))
        stop = start + min(100, int(query.get("per_page", 30)))
        body = json.dumps(sorted(rows, key=lambda row: row["updated_at"])[start:stop])
        headers = {"ETag": f'"{hashlib.sha1(body.encode()).hexdigest()}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Reply(status=304)
        if stop < len(rows):
            headers["Link"] = f'<{self.url}{request.path}?{urlencode(query | {"after": stop})}>; rel="next"'
        return Reply(body, headers=headers)

    def row(self, post):
        n, api = post["n"], "https://api.github.com/repos/acme/widget"
        row = {
            "id": 9000 + n,
            "body": post["text"],
            "user": post["author"] and {"login": post["author"]},
            "html_url": f"https://github.com/acme/widget/issues/{n}",
            "created_at": iso(post["created"]),
            "updated_at": iso(post["updated"]),
        }
        if n % 3 == 2:
            return row | {"issue_url": f"{api}/issues/{n - 1}"}
        if n % 3 == 0:
            answered = {"in_reply_to_id": 9003} if n == 6 else {}
            return row | {"pull_request_url": f"{api}/pulls/4", "path": "a.py", "line": None, **answered}
        row |= {"number": n, "title": f"Title {n}", "state": "open" if n % 2 else "closed", "closed_at": None}
        row |= {"labels": post["text"] and [{"name": "bug"}], "state_reason": None, "comments": 1}
        return row | ({"pull_request": {"merged_at": iso(post["updated"])}} if n % 4 == 0 else {})


class Reddit(Service):
    module, flags, size, path = "reddit", ("--subreddits", "r/Python", "--since", "30d"), 460, "/api"
    two_pages = 220
    gap = 7200
    inclusive = False
    largest = 100

    def limited(self, seconds):
        return Reply({"error": "Too many requests"}, 429, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": seconds})

    def empty(self):
        return Reply({"data": []})

    def is_later_page(self, request):
        return int(request.query["after"]) > self.posts[0]["created"]

    def editable(self):
        return self.posts[-20]

    def serve(self, request):
        query = request.query
        if int(query["limit"]) > self.largest:
            return Reply({"data": None, "error": "Timeout. Maybe slow down a bit"}, 422)
        after, before = int(query.get("after", 0)) - self.inclusive, int(query.get("before", 2**40)) + self.inclusive
        comments = request.path == "/api/comments/search"
        posts = [post for post in self.posts if after < post["created"] < before and post["n"] % 2 != comments]
        posts = sorted(posts, key=lambda post: post["created"])[:: 1 if query["sort"] == "asc" else -1]
        return {"data": [self.row(post) for post in posts[: int(query["limit"])]]}

    def row(self, post):
        n = post["n"]
        row = {"id": f"x{n}", "author": post["author"], "created_utc": post["created"], "score": post.get("score")}
        if n % 2 == 0:
            return row | {"body": post["text"], "link_id": f"t3_x{n - 1}", "parent_id": f"t3_x{n - 1}"}
        return row | {"title": f"Title {n}", "selftext": post["text"], "url": None, "num_comments": None}


class HackerNews(Service):
    module, flags, size, path = "hn", ("--hn-queries", "words"), 1150, "/api/v1"
    two_pages = 60
    largest = 1000

    def fill_two_pages(self):
        self.largest = 50
        return super().fill_two_pages()

    def limited(self, seconds):
        return Reply(status=429, headers={"Retry-After": seconds})

    def empty(self):
        return Reply({"hits": [], "nbHits": 0, "page": 0, "nbPages": 0})

    def is_later_page(self, request):
        return "<" in request.query.get("numericFilters", "")

    def serve(self, request):
        query, posts = request.query, self.posts
        for bound in filter(None, query.get("numericFilters", "").split(",")):
            if not (found := re.fullmatch(r"created_at_i(>|<=)(\d+)", bound)):
                return Reply({"message": "invalid numeric attribute"}, 400)
            posts = [post for post in posts if (post["created"] > int(found[2])) == (found[1] == ">")]
        size = min(self.largest, int(query["hitsPerPage"]))
        start = size * int(query.get("page", 0))
        if start >= 1000:
            return {"hits": [], "nbHits": 0, "message": "you can only fetch the 1000 hits for this query"}
        page = sorted(posts, key=lambda post: -post["created"])[start : start + size]
        return {"hits": [self.row(post) for post in page], "nbHits": len(posts)}

    def row(self, post):
        n = post["n"]
        row = {"objectID": str(n), "created_at_i": post["created"], "author": post["author"], "url": None}
        if n % 2 == 0:
            thread = {"story_id": n - 1, "parent_id": n - 1, "story_title": f"Title {n - 1}"}
            return row | thread | {"_tags": ["comment"], "comment_text": post["text"], "points": None}
        return row | {
            "_tags": ["story"],
            "title": f"Title {n}",
            "story_text": post["text"],
            "points": post.get("score"),
        }


class Arxiv(Service):
    module, flags, size, path = "arxiv", ("--arxiv-query", 'all:"a, b" OR ti:c'), 520, "/api/query"
    two_pages = 130
    gap = 86_400
    deepest = 400

    def limited(self, seconds):
        return Reply("Rate exceeded.", 429, {"Retry-After": seconds})

    def empty(self):
        return Reply(self.feed([], len(self.posts)))

    def is_later_page(self, request):
        return request.query["start"] != "0"

    def serve(self, request):
        query, posts = request.query, self.posts
        if "atom" not in request.headers.get("Accept", ""):
            return Reply(status=406)
        if "nonsense" in query["search_query"]:
            error = "<entry><id>http://arxiv.org/api/errors#bad</id><summary>bad field</summary></entry>"
            return Reply(self.feed([error], 1), 400)
        if window := re.fullmatch(r"\(.*\) AND submittedDate:\[(\d{12}) TO (\d{12})]", query["search_query"]):
            posts = [
                post
                for post in posts
                if window[1] + "00" <= re.sub(r"\D", "", iso(post["created"])) <= window[2] + "00"
            ]
        start = int(query["start"])
        if start >= self.deepest:
            return Reply(status=500)
        key = {"submittedDate": "created", "lastUpdatedDate": "updated"}[query["sortBy"]]
        posts = sorted(posts, key=lambda post: post[key], reverse=query["sortOrder"] == "descending")
        # Pages come back short.
        size = int(query["max_results"]) - (7 if start == 100 else 0)
        return self.feed(map(self.row, posts[start : start + size]), len(posts))

    def feed(self, entries, total):
        return f"""<?xml version="1.0" encoding="UTF-8"?>
            <feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"
            xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">
            <opensearch:totalResults>{total}</opensearch:totalResults>{"".join(entries)}</feed>"""

    def row(self, post):
        n = post["n"]
        name = "hep-ex/0307015" if n == 1 else f"2601.{n:05}"
        rest = f"""<summary>{escape(post["text"] or "")}</summary><author><name>{post["author"]}</name></author>
            <author><name>Zoë Ng</name></author><arxiv:primary_category term="cs.IR"/><category term="cs.IR"/>"""
        return f"""<entry><id>http://arxiv.org/abs/{name}v{1 + (post["updated"] > post["created"])}</id>
            <title>Title\n   {n}</title><published>{iso(post["created"])}</published>
            <updated>{iso(post["updated"])}</updated>{rest if post["text"] else ""}</entry>"""


SERVICES = (GitHub, Reddit, HackerNews, Arxiv)
