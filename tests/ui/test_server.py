"""What the viewer answers, and whom, without a browser."""

import html
import os
import re
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from flex.serve.ui.prose import prose
from flex.serve.ui.server import VIEWS
from tests.cell.repositories import index
from tests.history.metered import Claude
from tests.ui.history import MARKUP
from tests.ui.viewer import Viewer


@pytest.fixture(scope="module")
def stranger():
    """Fetches an address without a cookie."""
    with httpx2.Client(trust_env=False) as client:

        def get(address, **options):
            client.cookies.clear()
            return client.get(address, **options)

        yield get


def test_nothing_is_served_without_the_token_or_its_cookie(viewer, stranger):
    token = viewer.url.partition("token=")[2]
    refused = [viewer.root + page[1:] for page in (*VIEWS, "/static/viewer.js", "/?token=wrong", "/?token=%C3%A9")]
    for address in (*refused, viewer.origin, f"{viewer.origin}/?token={token}"):
        reply = stranger(address, headers={"Cookie": f"flex_ui={token}"})
        assert (reply.status_code, reply.headers.get("set-cookie")) == (401, None), address
        assert urlsplit(viewer.root).path not in reply.text

    assert "Audit the feed" in viewer.first_page.text
    assert token not in viewer.first_page.text
    # Other servers on this machine get no cookie whose path they cannot guess.
    assert viewer.first_page.headers["set-cookie"].endswith(f"{urlsplit(viewer.root).path}; HttpOnly; SameSite=Strict")


def test_other_hosts_origins_and_methods_are_refused_even_with_the_cookie(viewer):
    port = urlsplit(viewer.url).port
    for name, value, status in (
        ("Host", f"localhost:{port}", 200),
        ("Host", f"rebound.invalid:{port}", 403),
        ("Host", f"127.0.0.1.rebound.invalid:{port}", 403),
        ("Origin", viewer.origin, 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "same-site", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
    ):
        reply = viewer.client.get(viewer.root + "sql?token=wrong", headers={name: value})
        assert reply.status_code == status, value
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert reply.headers["cache-control"] == "no-store"
    assert viewer.client.post(viewer.root + "sql").status_code == 405
    assert viewer.origin.startswith("http://127.0.0.1:")


def test_a_cost_that_leaves_out_a_model_and_a_title_that_was_cut_say_so(viewer, history, flex):
    def shown(*arguments):
        return flex(*arguments, env=history.home.env).stdout

    session = history.mixed.id
    texts = [viewer.get("", q="parcels").text, viewer.get("session", id=session).text]
    texts += [shown("sessions", "--all", "parcels"), shown("show", session, "--format", "md")]
    for text in texts:
        assert "$0.30+" in text
        assert "Weigh the parcels Weigh the…" in text
    assert viewer.get("outline", id=session).text.count("$0.30+") == 2


def test_a_wrong_address_gets_a_clear_error_and_never_a_crash(viewer, history):
    for page, query, words in (
        ("session", {}, "This address has no id"),
        ("session", {"id": "nothing"}, "No session's id starts with"),
        ("turns", {"id": history.team.id, "side": "up"}, "Side cannot be"),
        ("message", {"id": history.team.id}, "There is no message"),
        ("", {"since": "soon"}, "is not a date"),
        ("", {"offset": "-1"}, "is not a number"),
        ("usage", {"project": "nowhere"}, "There is no project"),
        ("file", {"path": history.shop / "src/retry.py", "line": 5000}, "has no line"),
        ("sql", {"q": "SELECT nothing FROM messages"}, "nothing"),
        ("notes", {"project": "nowhere"}, "no project with notes in nowhere"),
        ("deeper/still", {}, "There is no such page"),
    ):
        reply = viewer.get(page, **query)
        assert reply.status_code in (400, 404) and words in html.unescape(reply.text), (page, query)
    for page in ("", "usage"):
        for period in ({"since": "0001-01-01", "until": "9999-12-31"}, {"until": "1960-01-01"}, {"days": 999_999_999}):
            assert viewer.get(page, **period).status_code == 200, (page, period)
    for page in ("", "notes", "files", "sql"):
        for words in ('"', "\0", "a AND (", "*", "%", "é" * 900):
            assert viewer.get(page, q=words).status_code == 200, (page, words)


def test_no_address_opens_a_file_that_agents_and_git_do_not_know(viewer, history):
    private = history.home.write("shop/diary.txt", "a heron at dawn\n")
    for page in ("file", "why"):
        reply = viewer.get(page, path=private, line=1)
        assert reply.status_code == 400 and "heron" not in reply.text
    assert viewer.get("static/%2e%2e/gate.py").status_code == 404
    assert "round_price" in viewer.get("file", path="src/cart.py").text


def test_a_file_that_is_gone_lists_the_turns_that_changed_it(viewer):
    page = viewer.get("file", path="feed.py").text
    assert "The feed shows drafts" in page and "published(posts)" in page


def test_stored_text_cannot_turn_the_direction_of_a_page(viewer, history):
    page = viewer.get("session", id=history.hostile.id).text
    assert "Open invoice\ufffdfdp.exe, bill\ufffdfdp.exe and isolated." in page
    assert "\u202e" not in page


def test_long_text_is_left_out_of_a_page_until_it_is_asked_for(viewer, history):
    page = viewer.get("session", id=history.hostile.id).text
    assert "xxxx" not in page and "the very end" not in page

    folded = "".join(viewer.get(address).text for address in re.findall(r'data-src="\./(message[^"]+)"', page))

    assert "the very end" in folded and "flex search @full" in folded
    assert "x" * 99_000 in folded and "x" * 101_000 not in folded and "\x1b" not in folded


@pytest.mark.parametrize(
    "text",
    [
        "[" * 50_000,
        "![" * 900 + "x" * 50_000,
        "> " * 20_000,
        "*a **a " * 5_000,
        "|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 1_000,
        "[a]: https://ok.invalid/" + "x" * 10_000 + "\n\n" + "[a] " * 900,
        "```c\n" + "/*" * 20_000,
        "http://" * 10_000,
    ],
    ids=lambda text: text[:8],
)
def test_pathological_markdown_makes_no_huge_page(text):
    assert 0 < len(prose(text)) < 10 * len(text)


def test_a_limited_host_sees_only_its_projects_on_every_page(history):
    history.home.write(".flex/config.toml", '[hosts.gemini]\nprojects = ["blog"]\n')
    with Viewer(history.home, "--no-open", env={"FLEX_HOST": "gemini"}) as limited:
        assert "The feed shows drafts" in limited.first_page.text
        for page in VIEWS:
            for query in ({}, {"id": history.team.id, "path": history.file, "q": "cart", "cell": "history"}):
                text = limited.get(page[1:], **query).text
                assert not re.search("Review the cart|Audit the feed|aardvark|pelican|cart.py", text), page
        assert limited.get("message", id=f"{history.team.id}_1").status_code == 400


def test_a_new_user_gets_a_browser_and_hints_and_then_a_history(home, flex, stranger, tmp_path):
    os.mkfifo(opened := tmp_path / "opened")
    browser = home.write("browser", f'#!/bin/sh\nprintf %s "$1" > {opened}\n')
    browser.chmod(0o700)
    with Viewer(home, env={"BROWSER": str(browser)}) as new:
        # Other users can read a command line, so that address works once.
        launched = opened.read_text()
        assert [stranger(launched).status_code for _ in range(2)] == [200, 401]
        for page in ("", "files", "usage", "sql"):
            assert "flex install" in new.get(page).text
        for page, hint in (("notes", "flex remember"), ("setup", "flex install"), ("recall", "Nothing has been")):
            assert hint in new.get(page).text
        assert not (home / ".flex/cells").exists()

        session = Claude().turn("Feed the heron", "Fed.").turn(f"Hide {MARKUP}", "Hidden.")
        index(home, session)
        assert "Hidden." in new.get("session", id=session.id).text
        flex("forget", "--session", session.id, "--yes")
        assert "No sessions yet" in new.get("").text


def test_sessions_without_dates_requests_or_a_main_agent_open(home):
    undated = Claude("undated").turn("Feed the heron", "Fed it.").used(10, 10)
    undated.records = [record | {"timestamp": None} for record in undated.records]
    unasked = Claude("unasked").assistant("Nobody asked.")
    orphan = Claude("a1", parent=Claude("gone")).turn("Count the eggs", "Two eggs.")
    index(home, undated, unasked, orphan)
    with Viewer(home, "--no-open", undated.id[:8]) as odd:
        assert "Fed it." in odd.first_page.text
        assert "Undated" in odd.get("").text and odd.get("usage").status_code == 200
        for session, words in ((undated, "Fed it."), (unasked, "Nobody asked."), (orphan, "Two eggs.")):
            for page in ("session", "download"):
                assert words in odd.get(page, id=session.session).text
            assert odd.get("outline", id=session.session).status_code == 200


def test_a_port_in_use_is_named(flex):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in flex("ui", "--port", taken.getsockname()[1], code=1).stderr
