"""What is particular to each source, and what users see of them all."""

import os
import random
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import flex as api
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import modules, registry
from tests.loopback import Loopback, Reply
from tests.serve.services import running, stored, until
from tests.support import REPO
from tests.web.cells import build, rows, sync
from tests.web.services import NOW, SERVICES, Arxiv, GitHub, HackerNews, Reddit, iso

PROVENANCE = "SELECT value FROM _meta WHERE key = 'provenance'"


@pytest.fixture
def serve(home):
    started = []

    def start(kind, count=12):
        started.append(kind().fill(count).__enter__())
        home.write(".flex/config.toml", "".join(service.config() for service in started))
        return started[-1]

    yield start
    for service in started:
        service.__exit__()


def ask(cell, text):
    with api.connect(cell) as db:
        return db.query(text)


@pytest.mark.parametrize("kind", SERVICES)
def test_every_preset_and_example_answers_without_the_network(serve, kind):
    service = serve(kind)
    assert build(service, "c") is None
    asked = len(service.requests)
    orient = {part["query"]: part["results"] for part in ask("c", "@orient")}
    assert sum(row["items"] for row in orient["holds"]) == 12 and orient["feeds"][0]["complete_at"]
    assert ask("c", orient["examples"][0]["query"]) and ask("c", orient["examples"][2]["query"])
    (hit, *_) = ask("c", "post5")
    assert hit["author"] == "user1" and hit["url"].startswith("https://")
    assert hit["id"] in [row["id"] for row in ask("c", f"@thread '{hit['id']}'")]
    assert ask("c", f"@full '{hit['id']}'")[0]["links"] == "https://example.com/0"
    assert "same link" in " ".join(row["how"] for row in ask("c", f"@related '{hit['id']}'"))
    assert {row["items"] for row in ask("c", "@links domain=example.com")} == {1, 2, 3}
    assert len(ask("c", "@author USER1")) == 3
    assert ask("c", "@recent") and ask("c", "@top days=30") and ask("c", "@authors")
    assert stored(PROVENANCE, "c") == "public" and len(service.requests) == asked


def test_github_threads_and_a_failure_from_the_command_line(serve, flex):
    github = serve(GitHub)
    github.edit(github.posts[0], "Fixed by #4, see Other/Repo#9. Not a&#39;b. password=hunter2hunter2")
    failed = flex("init", "--module", "github", "--github-repos", "acme/typo, https://github.com/Acme/Widget", code=1)
    assert "acme/typo" in failed.stdout and "404" in failed.stdout

    answer = flex("search", "--cell", "github", "@thread #4")
    assert "github is incomplete: acme/typo" in answer.stderr and "review_comment" in answer.stdout
    assert [problem["about"] for problem in flex.json("health", code=1)["problems"]] == ["github"]
    assert "incomplete" in flex("status").stdout
    shown = ask("github", "SELECT id, type, parent_id, state FROM items WHERE thread_id = 'acme/widget#4' ORDER BY id")
    assert [tuple(row.values()) for row in shown if "/90" not in row["id"] or row["id"][-1] in "56"] == [
        ("acme/widget#4", "pull_request", None, "merged"),
        ("acme/widget/comment/9005", "comment", "acme/widget#4", None),
        ("acme/widget/review/9006", "review_comment", "acme/widget/review/9003", None),
    ]
    assert [row["target_id"] for row in ask("github", "SELECT * FROM mentions")] == ["acme/widget#4", "other/repo#9"]
    assert "hunter2" not in ask("github", "@full acme/widget#1")[0]["content"]
    assert len(ask("github", "@tag bug state=open")) == 2

    assert build(github, "github") is None
    sync("github")
    assert all("If-None-Match" in request.headers for request in github.requests[-3:])


def test_a_token_stays_with_github_and_a_private_repository_marks_the_cell_for_good(serve, home, monkeypatch):
    github, token = serve(GitHub), "plain-looking-token"
    monkeypatch.setenv("GITHUB_TOKEN", token)
    assert build(github, "c") is None and stored(PROVENANCE, "c") == "public"
    assert github.requests[0].headers["Authorization"] == f"Bearer {token}"
    github.private = True
    sync("c")
    github.private = False
    with Loopback(github.serve) as elsewhere:
        github.fault = lambda request: Reply(status=302, headers={"Location": elsewhere.url + request.target})
        assert sync("c") is None
    assert stored(PROVENANCE, "c") == "private"
    assert elsewhere.requests and not any("Authorization" in request.headers for request in elsewhere.requests)

    github.fault = lambda request: Reply({"message": f"Bad credentials {token}"}, 401)
    assert "renew the token" in sync("c")
    assert not any(token.encode() in path.read_bytes() for path in home.path.rglob("*") if path.is_file())


@pytest.mark.parametrize("change", ["edit", "deletion"])
def test_a_change_between_two_pages_hides_no_other_issue(serve, change):
    github = serve(GitHub, 330)
    first = github.posts[0]

    def change_once(request):
        if github.is_later_page(request) and first is github.posts[0] and "score" not in first:
            github.edit(first, "rewritten") if change == "edit" else github.posts.pop(0)

    github.fault = change_once
    assert build(github, "c") is None
    assert len(rows("c")["items"]) == 330 and len(rows("c")["rewritten"]) == (change == "edit")


def test_github_follows_its_links_through_a_second_that_fills_pages(serve):
    github = serve(GitHub, 0)
    github.posts.clear()
    for _ in range(640):
        github.add(NOW - 9000)
    github.add()
    assert build(github, "c") is None and len(rows("c")["items"]) == 641


def test_a_companys_own_github_is_never_public(serve, home):
    github = serve(GitHub)
    github.path = "/api/v3"
    github.fault = lambda request: github.serve(replace(request, path=request.path.removeprefix(github.path)))
    home.write(".flex/config.toml", github.config())
    assert build(github, "c") is None and stored(PROVENANCE, "c") == "private"


def test_the_feed_that_waited_longest_goes_first_and_an_item_stays_while_a_feed_has_it(serve, capsys):
    hn = serve(HackerNews)
    hn.fault = lambda request: hn.limited(7200) if len(hn.requests) % 2 == 0 else None
    assert "b: " in build(hn, "c", hn_queries="a,b")
    sync("c")
    assert hn.requests[2].query["query"] == "b"

    hn.fault = lambda request: {"hits": [hn.row(hn.posts[0]), hn.row(hn.posts[1])]} if "=a" in request.target else None
    assert build(hn, "c", hn_queries="a,b", since="all") is None
    assert len(rows("c")["items"]) == 12 and len(rows("c")["feed_items"]) == 14

    hn.fault = lambda request: hn.empty()
    assert build(hn, "other", hn_queries="tpyo") is None
    assert "nothing was found for tpyo" in capsys.readouterr().err


def test_the_pace_holds_from_one_command_to_the_next(serve, home, monkeypatch):
    hn, waits = serve(HackerNews), []
    home.write(".flex/config.toml", hn.config().replace("pace_ms = 0", "pace_ms = 600000"))
    monkeypatch.setattr("time.sleep", waits.append)
    build(hn, "one")
    assert max(waits) < 1
    build(hn, "two")
    assert len(hn.requests) == 2 and 400 < max(waits) <= 600


@pytest.mark.parametrize("inclusive", [False, True])
def test_reddit_asks_for_less_when_the_archive_is_slow_and_gets_past_a_crowded_second(serve, inclusive):
    reddit = serve(Reddit, 40)
    reddit.inclusive, reddit.largest = inclusive, 30
    for _ in range(80):
        reddit.add(NOW - 5000)
    reddit.add(), reddit.add()
    assert build(reddit, "c") is None and len(rows("c")["items"]) == 122

    for _ in range(120):
        reddit.add(NOW - 60)
    reddit.add(NOW - 59)
    assert sync("c") == f"Python: capped: some of what was posted at {iso(NOW - 60)} may be missing"
    assert stored("SELECT max(timestamp) FROM items", "c") == NOW - 59


def test_an_earlier_since_fetches_what_was_left_out(serve):
    reddit = serve(Reddit, 90)
    build(reddit, "c", since="1d")
    assert len(rows("c")["items"]) == sum(post["created"] > NOW - 86_400 for post in reddit.posts) < 90
    build(reddit, "c", since="all")
    assert len(rows("c")["items"]) == 90


def test_hacker_news_markup_becomes_text_and_each_query_is_a_feed(serve):
    hn = serve(HackerNews, 1)
    link = '<a href="https:&#x2F;&#x2F;x.org&#x2F;long" rel="nofollow">https:&#x2F;&#x2F;x.org&#x2F;l...</a>'
    hn.add(text=f"It&#x27;s <i>so</i> &lt;p&gt;<p>{link}")
    hn.posts.pop(0)
    build(hn, "c", hn_queries='a b, "c, d",,A B')
    assert stored("SELECT content FROM items", "c") == "It's so <p>\n\nhttps://x.org/long"
    assert stored("SELECT thread_id, title, replies FROM threads", "c") == ("1", "Title 1", 1)
    assert stored("SELECT feed FROM feed_items ORDER BY 1", "c") == ['"c, d"', "a b"]


def test_arxiv_keys_papers_without_versions_and_reports_a_bad_query(serve):
    arxiv = serve(Arxiv, 2)
    arxiv.edit(arxiv.posts[0], "rewritten")
    build(arxiv, "c")
    (paper,) = ask("c", "@full hep-ex/0307015")
    assert (paper["title"], paper["authors"], paper["extra"]) == ("Title 1", "user1, Zoë Ng", '{"version": 2}')
    assert "refused the query: bad field" in build(arxiv, "c", arxiv_query="nonsense:")
    assert len(rows("c")["items"]) == 2


def test_arxiv_ignoring_the_order_is_a_failure_that_skips_no_paper(serve):
    arxiv = serve(Arxiv, 350)
    jumbled = random.Random(1).sample(arxiv.posts, 350)
    arxiv.fault = lambda request: arxiv.feed(map(arxiv.row, jumbled[int(request.query["start"]) :][:100]), 350)
    assert "did not sort" in build(arxiv, "c")

    arxiv.fault = lambda request: None

    assert sync("c") is None
    assert len(rows("c")["items"]) == 350


@pytest.mark.parametrize(
    "module, options, said",
    [
        ("github", {}, "needs --github-repos"),
        ("github", {"github_repos": ["a/.."]}, "owner/repo"),
        ("reddit", {"subreddits": ["a b"]}, "cannot take 'a b'"),
        ("reddit", {"subreddits": ["a"], "since": "soon"}, "30d"),
        ("hn", {"subreddits": ["a"]}, "--hn-queries"),
        ("tools", {"github_topics": ["a b"]}, "mcp-server"),
    ],
)
def test_a_wrong_flag_makes_no_cell(module, options, said):
    with pytest.raises(UsageError, match=said):
        modules.create(Home(), modules.Request(module, options=options))
    assert not registry.list_cells(Home())


@pytest.mark.parametrize(
    "text", ["[sources.hn]\nbaseurl = 'x'", "[source.hn]", "[sources.HN]", "[sources.hn]\nbase_url = 'x'"]
)
def test_a_mistyped_address_is_refused_before_any_request(home, text):
    home.write(".flex/config.toml", text)
    with pytest.raises(FlexError, match=r"config\.toml"):
        modules.create(Home(), modules.Request("hn", options={"hn_queries": ["a"]}))


def test_the_source_that_the_docs_build_works_as_an_installed_package(home, flex, tmp_path):
    docs = (REPO / "docs" / "sources.md").read_text()
    code, entry = re.search(r"```python\n(.*?)```.*?\n(forum = .*?)\n", docs, re.DOTALL).groups()
    assert code.count("\n") + 3 < 40
    site = Path(os.path.relpath(tmp_path, home.path)) / "site"
    home.write(site / "flex_forum.py", code + "SHY = Source(pages=pages, base_url=SOURCE.base_url)\n")
    home.write(site / "forum-1.dist-info/METADATA", "Name: forum\nVersion: 1\n")
    points = "\n".join(["[flex.sources]", entry.replace('"', ""), "shy = flex_forum:SHY", "broken = missing:SOURCE"])
    home.write(site / "forum-1.dist-info/entry_points.txt", points)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    topics = [{"id": n, "title": f"Heron {n}", "created_at": iso(NOW), "bumped_at": iso(NOW - n)} for n in (1, 2)]

    def answer(request):
        page = int(request.query["page"])
        return {"topic_list": {"topics": topics[page : page + 1], "more_topics_url": "/more" if not page else None}}

    with Loopback(answer) as forum:
        settings = [f'[sources.{name}]\nbase_url = "{forum.url}"\npace_ms = 0\n' for name in ("forum", "shy")]
        home.write(".flex/config.toml", "".join(settings))
        assert flex.json("init", "--module", "forum", "--feeds", "dev", "--no-embed", env=env)["chunks"] == 2
        del topics[1]["title"]
        assert "KeyError: 'title'" in flex("init", "--module", "shy", "--no-embed", env=env, code=1).stdout
    assert (stored(PROVENANCE, "forum"), stored(PROVENANCE, "shy")) == ("public", "private")
    assert stored("SELECT count(*) FROM items", "shy") == 1
    assert "missing:SOURCE" in flex("init", "--module", "broken", env=env, code=1).stderr
    assert "no installed package provides" in sync("forum")
    assert len(ask("forum", "heron")) == 2


def test_the_service_fetches_on_schedule_and_makes_way_for_a_command(serve, home, flex):
    hn = serve(HackerNews)
    build(hn, "hn")
    home.write(".flex/config.toml", hn.config() + "refresh_seconds = 1\n")
    hn.add(text="arrived by itself")
    with running("service", "run") as service:
        until(lambda: stored("SELECT count(*) FROM items", "hn") == 13)

        endless = threading.Event()

        def older_and_older(request):
            endless.set()
            return {"hits": [hn.row(hn.add(NOW - 9000 - len(hn.posts)))], "nbHits": 10**6}

        hn.fault = older_and_older
        assert endless.wait(120)
        assert flex.value("SELECT count(*) >= 13 FROM items", "hn")
        flex("remove", "hn", "--yes")
        assert service.poll() is None and not registry.list_cells(Home())
