"""The HTTP layer, against servers on this machine."""

import gzip
import threading
import time
from email.utils import formatdate

import pytest

from flex.net.client import Client
from flex.net.replies import HttpError, Retry
from tests.loopback import Loopback, Reply


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client chose to wait, in place of waiting."""
    asked = []
    monkeypatch.setattr("flex.net.pacing.time.sleep", asked.append)
    return asked


def in_turn(*replies):
    left = list(replies)
    return Loopback(lambda _: left.pop(0) if len(left) > 1 else left[0])


@pytest.mark.parametrize(
    "status, headers",
    [
        (429, lambda: {"Retry-After": 60}),
        (503, lambda: {"Retry-After": formatdate(time.time() + 60, usegmt=True)}),
        (403, lambda: {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time() + 60)}),
        (429, lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 60}),
    ],
)
def test_a_wait_that_the_service_asks_for_is_kept(waits, status, headers):
    with in_turn(Reply(status=status, headers=headers()), {"n": 1}) as server, Client(server.url) as http:
        assert http.get("/x").json() == {"n": 1}
    assert 45 < waits[-1] <= 61


def test_a_long_wait_is_reported_with_its_end_and_nothing_more_is_asked(waits):
    spent = Reply([], headers={"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time() + 3000)})
    with in_turn(spent) as server, Client(server.url) as http:
        http.get()
        with pytest.raises(HttpError, match="rate limit") as caught:
            http.get()
    assert len(server.requests) == 1
    assert caught.value.retry_at == pytest.approx(time.time() + 3000, abs=60)


def test_requests_are_paced(waits):
    with in_turn([]) as server, Client(server.url, pace=60) as http:
        http.get()
        http.get()
    assert waits[0] == 0 and 45 < waits[1] <= 60


def test_passing_faults_are_retried_and_lasting_ones_are_not(waits):
    def parse(response):
        if not response.json():
            raise Retry("sent an empty page")
        return response.json()

    faults = [Reply(status=502), Reply(b"[1, 2]", cut=2), b"<html>", []]
    with in_turn(*faults, [1], Reply({"message": "No\x1b[2J such"}, 404)) as server, Client(server.url) as http:
        http.attempts = 5
        assert http.fetch("/x", parse) == [1]
        with pytest.raises(HttpError, match=r"/x answered 404: No\[2J such") as caught:
            http.get("/x", params={"key": "hidden"})
        assert http.get("/x", ok=(404,)).status == 404
    assert len(server.requests) == 7 and "hidden" not in str(caught.value)


def test_a_silent_server_times_out():
    done = threading.Event()
    with Loopback(lambda _: done.wait(60)) as server, Client(server.url, timeout=0.05, attempts=1) as http:
        with pytest.raises(HttpError, match="timed out"):
            http.get()
        done.set()


def test_the_size_limit_counts_unpacked_bytes():
    packed = Reply(gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"})
    with in_turn(packed) as server, Client(server.url, max_bytes=100_000) as http:  # noqa: SIM117
        with pytest.raises(HttpError, match="more than the 100,000 bytes"):
            http.get()


def test_credentials_and_bodies_stay_with_their_host():
    with (
        in_turn("there") as other,
        in_turn(Reply(status=307, headers={"Location": other.url, "Set-Cookie": "a=s3cret"})) as server,
        Client(server.url, credentials={"X-Key": "s3cret"}) as http,
    ):
        assert http.get("/moved").text == http.get(other.url).text == "there"
        with pytest.raises(HttpError, match="not followed"):
            http.request("POST", "/moved", json={"private": 1})
    assert server.requests[0].headers["X-Key"] == "s3cret"
    assert [("s3cret" in str(request.headers), request.method) for request in other.requests] == [(False, "GET")] * 2


def test_a_proxy_is_used_except_for_this_machine(monkeypatch):
    with in_turn("by proxy") as proxy, in_turn("direct") as server, Client() as http:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert http.get("http://service.invalid/x").text == "by proxy"
        assert http.get(server.url).text == "direct"
        monkeypatch.setenv("HTTP_PROXY", server.url)
        with Client(proxy=proxy.url) as chosen:
            assert chosen.get("http://service.invalid/x").text == "by proxy"
    assert [request.target for request in proxy.requests] == ["http://service.invalid/x"] * 2


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_download_carries_on(tmp_path, waits, ranges):
    data = bytes(range(256)) * 40

    def answer(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        if start and ranges:
            span = f"bytes {start}-{len(data) - 1}/{len(data)}" if start < len(data) else f"bytes */{len(data)}"
            return Reply(data[start:], 206 if start < len(data) else 416, {"Content-Range": span})
        return Reply(data, cut=None if start else 1000)

    path = tmp_path / "part"
    with Loopback(answer) as server, Client(server.url) as http:
        for _ in range(2):
            assert http.download("/f", str(path), max_bytes=len(data)) == len(data)
            assert path.read_bytes() == data
        with pytest.raises(HttpError, match="more than"):
            http.download("/f", str(tmp_path / "other"), max_bytes=len(data) - 1)
    assert server.requests[1].headers["Range"] == "bytes=1000-"


@pytest.mark.parametrize("url", ["api.example.com", "file:///etc/hosts", "http://", "http://x:port"])
def test_only_web_addresses_are_taken(url):
    with pytest.raises(HttpError, match="not a web address"):
        Client(url)
