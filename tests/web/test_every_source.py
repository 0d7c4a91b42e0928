"""Whatever happens on the way, each source ends with the same rows as a clean sync."""

import time
from contextlib import closing

import pytest

from flex.base.home import Home
from flex.cell import registry, store
from flex.web.feeds.schedule import is_due
from tests.serve.services import stored
from tests.web.cells import build, kill_init, rows, sync
from tests.web.services import SERVICES


@pytest.fixture(params=SERVICES, ids=lambda service: service.module)
def service(request, home):
    with request.param() as service:
        home.write(".flex/config.toml", service.config())
        yield service


def assert_as_a_clean_sync(service, name="met"):
    service.fault = lambda request: None
    assert build(service, "clean") is None
    assert len(rows("clean")["items"]) == len(service.posts)
    assert rows(name) == rows("clean")


def once(service, reply, when):
    met = []

    def fault(request):
        if when(request) and not met:
            met.append(request)
            return reply()
        return None

    service.fault = fault
    return met


def test_it_pages_past_the_caps_keeps_rows_with_null_fields_and_follows_edits(service, monkeypatch):
    monkeypatch.setattr("flex.web.feeds.reread.MOST_ITEMS", 100)
    assert build(service.fill(), "met") is None
    assert any(map(service.is_later_page, service.requests))
    bare = sum(post["text"] is None for post in service.posts)
    assert stored("SELECT count(*) FROM items WHERE author IS NULL AND timestamp > 0", "met") == bare > 0
    first = len(service.requests)

    service.edit(service.editable(), "rewritten since")
    service.add(), service.add(), service.add()
    assert sync("met") is None

    assert len(service.requests) - first < max(first, 3)
    assert len(rows("met")["rewritten"]) == 1
    assert_as_a_clean_sync(service)


def test_a_whole_reading_finds_old_edits_and_deletions_but_believes_no_silence(service, monkeypatch):
    service.fill(30)
    assert build(service, "met") is None
    service.posts[0]["text"] = "rewritten unannounced"
    del service.posts[10], service.posts[4]
    if service.module in ("github", "arxiv"):
        assert sync("met") is None and len(rows("met")["items"]) == 30
        monkeypatch.setattr("flex.web.feeds.reread.EVERY_SECONDS", 0)
    assert sync("met") is None
    assert len(rows("met")["rewritten"]) == 1
    assert_as_a_clean_sync(service)

    kept, service.posts = service.posts, []
    assert "empty page" in sync("met")
    assert rows("met") == rows("clean")

    monkeypatch.setattr("flex.web.feeds.reread.MOST_ITEMS", 1)
    service.posts = kept[:3] + kept[4:]
    assert build(service, "met", since="all") is None
    assert len(rows("met")["items"]) == 27


def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_reported(service, monkeypatch):
    service.fill_two_pages()
    waits = []
    monkeypatch.setattr("flex.net.client.time.sleep", waits.append)
    once(service, lambda: service.limited(60), service.is_later_page)
    assert build(service, "waited") is None
    assert 45 < max(waits) <= 61

    met = once(service, lambda: service.limited(7200), service.is_later_page)
    assert "rate limit" in build(service, "met")
    assert service.requests[-1] is met[0]
    assert 0 < len(rows("met")["items"]) < len(service.posts)
    assert stored("SELECT retry_at FROM _sync_feeds", "met") == pytest.approx(time.time() + 7200, abs=100)
    cell = registry.find_cell(Home(), "met")
    with closing(store.open_reader(cell.path)) as db:
        assert not is_due(Home(), cell, db)

    assert sync("met") is None
    assert_as_a_clean_sync(service)
    assert rows("waited") == rows("clean")


def test_a_wrongly_empty_page_is_not_the_end(service):
    service.fill_two_pages()
    asked = set()

    def empty_at_first(request):
        new = request.target not in asked and request.path != "/repos/acme/widget"
        asked.add(request.target)
        return service.empty() if new else None

    service.fault = empty_at_first
    assert build(service, "retried") is None

    service.fault = lambda request: service.empty() if service.is_later_page(request) else None
    assert "empty page" in build(service, "met")
    kept = rows("met")
    service.fault = lambda request: service.empty()
    sync("met")
    assert rows("met") == kept

    service.fault = lambda request: None
    assert sync("met") is None
    assert_as_a_clean_sync(service)
    assert rows("retried") == rows("clean")


def test_a_kill_in_mid_sync_loses_nothing(service):
    service.fill_two_pages()
    kill_init(service, service.is_later_page, "--module", service.module, *service.flags, "--name", "met")
    assert 0 < len(rows("met")["items"]) < len(service.posts)
    assert "has not finished" in stored("SELECT error FROM feeds", "met")

    service.add()
    service.edit(service.editable() if service.module != "hn" else service.posts[-5], "rewritten since")
    assert sync("met") is None
    assert_as_a_clean_sync(service)
