"""The server over HTTP, on both kinds of database."""

import base64
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from flex.team.protocol import MOST_BODY_BYTES, WIDTH, Entry, Member, Push, Write
from flex.team.server import records
from flex.team.server.app import FAILURES_PER_MINUTE, Server
from tests.team.servers import texts, until, write

HOUR = 3_600_000


def vector(*leading):
    return base64.b64encode(np.array([*leading, *[0] * (WIDTH - len(leading))], "<f2").tobytes()).decode()


def test_no_route_gives_data_to_a_stranger_a_revoked_token_or_another_workspace(deployment, flex):
    made = flex.json("team", "token", "create", "alice", "--workspace", "acme", *deployment.flags)["token"]
    revoked, rival = deployment.token("carol"), deployment.token("eve", "rival", admin=True)
    deployment.serve()
    alice, carol = deployment.caller(made), deployment.caller(revoked)
    alice.push(write("plan-7", "the zanzibar launch", vector=vector(1)))
    assert list(carol.pull()) == carol.search("zanzibar") == carol.search(vector=vector(1)) == ["plan-7"]
    with carol.http.stream("GET", "/v1/events") as stream:
        lines = stream.iter_lines()
        assert [next(lines), next(lines), next(lines)] == ["event: changed", "data: 1", ""]
        assert flex.json("team", "token", "revoke", "carol", *deployment.flags)["revoked"] == 1
        alice.push(write("plan-8", "zanzibar again"))
        assert not [line for line in lines if line.startswith("data")]

    body = {"text": "zanzibar", "vector": vector(1), "machine": "m", "workspace": "acme", "author": "alice"}
    body["writes"] = [write("plan-7", None, as_admin=True)]
    claims = {"params": {"workspace": "acme"}, "headers": {"X-Workspace": "acme"}, "json": body}
    with deployment.open() as store:
        routes = [(method, route.path) for route in Server(store, 1).app.routes for method in route.methods]
        with store.transaction() as tx:
            assert made[-64:] not in str(tx.rows("SELECT * FROM tokens"))
    assert len(routes) > 10
    for token in (None, revoked, made[:-1] + "01"[made[-1] == "0"], rival):
        http = deployment.caller(token).http
        for method, path in routes:
            with http.stream(method, path, **claims) as response:
                endless = "event-stream" in response.headers["Content-Type"]
                said = next(response.iter_text(), "") if endless else response.read().decode()
            public = path in ("/healthz", "/readyz", "/metrics")
            assert response.status_code == (200 if public or token == rival else 401), (method, path)
            assert not [word for word in ("zanzibar", "alice", "acme", "plan-8", "data: 2") if word in said], path
    assert texts(alice.pull()["plan-7"]) == ["the zanzibar launch"]
    assert deployment.caller(rival).http.get("/v1/pull", params={"cursor": alice.cursor}).status_code == 409
    metrics = alice.http.get("/metrics").text
    assert 'flex_team_requests_total{route="/v1/push",status="401"} 3.0\n' in metrics
    assert 'flex_team_request_seconds_bucket{le="+Inf",route="/v1/push"} 6.0\n' in metrics
    assert 'flex_team_writes_total{outcome="stored"} ' in metrics
    assert "\nflex_team_listeners " in metrics


def test_who_may_write_who_wins_and_what_is_found(deployment):
    tokens = [deployment.token("alice"), deployment.token("bob"), deployment.token("root", admin=True)]
    deployment.serve()
    alice, bob, root = map(deployment.caller, tokens)

    assert alice.push(write("a", "first"), write("b", "ours")) == ["stored", "stored"]
    bob.pull()
    assert alice.push(write("a", "first")) == ["stored"]
    assert bob.push(write("a", "mine", as_admin=True), write("a", None, 2), write("b", "ours")) == [
        *("forbidden", "forbidden", "stored")
    ]
    assert root.push(write("a", "from a stale clone")) == ["forbidden"]
    assert bob.pull() == {}

    # Made an hour ago, offline: it arrives last and still loses. Having seen the winner, it wins whatever its age.
    assert alice.push(write("a", "older", age=HOUR), machine="laptop") == ["lost"]
    record = bob.pull()["a"]
    assert texts(record) == ["first", "older"]
    seen = record["versions"][0]["stamp"]
    assert alice.push(write("a", "newer", 2, age=9000 * HOUR, after=seen), machine="laptop") == ["stored"]
    # No claim about the future outlasts the next write.
    assert alice.push(write("a", "from 2999", 3, after=1 << 60), machine="laptop") == ["stored"]
    assert alice.push(write("a", "latest", 5)) == ["stored"]
    assert alice.push(write("a", "delayed on the way", 4)) == ["stale"]
    assert texts(bob.pull()["a"]) == ["latest", "from 2999"]

    assert root.push(write("b", "corrected", as_admin=True)) == ["stored"]
    record = bob.pull()["b"]
    assert (record["author"], record["versions"][0]["editor"]) == ("alice", "root")

    # A tombstone beats a later edit, and only its own machine lifts it.
    assert alice.push(write("a", None, 6, age=HOUR)) == ["stored"]
    assert alice.push(write("a", "back?", 9, after=1 << 60), machine="laptop") == ["deleted"]
    assert texts(bob.pull()["a"]) == [None, None]
    assert bob.search("latest") == []
    assert alice.push(write("a", "shared again", 7)) == ["stored"]
    assert root.push(write("a", None, as_admin=True)) == ["stored"]
    assert alice.push(write("a", None, 8), write("a", "around the admin", 9)) == ["stored", "deleted"]

    alice.push(
        write("path", "see src/auth/retryPolicy.ts for the deployments", vector=vector(0, 1)),
        write("cjk", "数据库迁移失败了 \0 it's 100% broken; DROP TABLE records"),
        write("near", "sign-in is slow", vector=vector(1, 0.1)),
        write("loud", "nothing at all", vector=vector(900, 900)),
        write("both", "deployment takes an hour", vector=vector(1, 0.5)),
        write("nan", "no direction", vector=vector(np.nan)),
    )
    assert bob.search("retry policy") == bob.search("auth/retryPolicy.ts") == ["path"]
    assert bob.search("迁移") == bob.search('\'; DROP TABLE "x" -- ? %s \\ & | !') == ["cjk"]
    assert bob.search(vector=vector(1)) == ["near", "both", "loud", "path"]
    assert bob.search("deployment", vector=vector(1), limit=1) == ["both"]
    assert bob.search("the") == []
    alice.push(write("near", None, 2), write("nan", "no direction", vector=vector(1)))
    assert bob.search(vector=vector(1), limit=2) == ["nan", "both"]

    alice.push(*(write(f"many-{n}", "x" * 7000) for n in range(500)))
    alice.push(*(write(f"more-{n}", "y" * 7000) for n in range(500)))
    assert len(bob.http.get("/v1/pull").content) < MOST_BODY_BYTES * 1.1
    assert len(deployment.caller(tokens[1]).pull()) == 1008


def test_a_cursor_does_not_skip_a_commit_that_lands_late(deployment):
    token = deployment.token("alice")
    deployment.serve()
    reader, writer = deployment.caller(token), deployment.caller(token)
    written, go = threading.Event(), threading.Event()

    with deployment.open() as store, ThreadPoolExecutor() as threads:

        class Slow:
            @contextmanager
            def transaction(self, *arguments, **options):
                with store.transaction(*arguments, **options) as tx:
                    yield tx
                    written.set()
                    assert go.wait(120)

        late = Push("m", [Write("late", 1, entry=Entry("note", "began first"))])
        first = threads.submit(records.push, Slow(), Member("alice", "acme", False), late)
        assert written.wait(120)
        second = threads.submit(writer.push, write("quick", "began second"))
        seen = [id for _ in range(20) for id in reader.pull()]
        go.set()
        first.result(), second.result()
    assert [*seen, *reader.pull()] == ["late", "quick"]


def test_limits_refuse_at_once_and_say_why(deploy):
    deployment = deploy()
    tokens = deployment.token("alice"), deployment.token("bob"), deployment.token("carol")
    replica = deployment.serve("--rate-limit", "12", "--behind-proxy")
    alice, bob, carol = map(deployment.caller, tokens)

    with socket.create_connection(("127.0.0.1", replica.port), 60) as raw:
        head = f"POST /v1/push HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {tokens[0]}\r\n"
        raw.sendall(f"{head}Content-Length: 9999999999\r\n\r\n".encode())
        assert raw.recv(4096).startswith(b"HTTP/1.1 413")
    unannounced = alice.http.post("/v1/push", content=iter([b" " * 1_000_000] * 5))
    assert (unannounced.status_code, unannounced.json()["error"]) == (413, "a request may hold 4,000,000 bytes")
    for writes, where in (
        ([write("a", "x" * 100_001)], "entry.text"),
        ([write("a b\n", "x")], "writes[0].id"),
        ([write("a", "x", vector="AAAA")], "vector"),
        ([write("a", "x")] * 501, "length <= 500"),
    ):
        refusal = alice.http.post("/v1/push", json={"machine": "m", "writes": writes})
        assert (refusal.status_code, where in refusal.json()["error"]) == (400, True)
    assert alice.http.post("/v1/search", content=b'{"text": "\xff"}').status_code == 400

    refusal = until(lambda: (said := alice.http.get("/v1/member")).status_code == 429 and said)
    assert (refusal.json()["error"], int(refusal.headers["Retry-After"]) <= 5) == (
        "more than 12 requests a minute",
        True,
    )
    assert bob.pull() == {}
    stranger = deployment.caller("mistyped")
    assert 429 in (stranger.http.get("/v1/pull").status_code for _ in range(3 * FAILURES_PER_MINUTE))
    # From the same address, as behind a proxy, and with a token that this replica has not seen yet.
    assert carol.pull() == {}
    replica.process.terminate()
    assert replica.process.wait(60) == 0


def test_a_pull_of_the_last_change_does_not_walk_the_earlier_ones(deploy):
    with deploy().open() as store:
        writes = [Write(str(n), 1, entry=Entry("note", "x")) for n in range(500)]
        records.push(store, Member("alice", "acme", False), Push("m", writes))
        steps = []
        with store.transaction("acme") as tx:
            tx._db.set_progress_handler(lambda: bool(steps.append(1)), 1)
            assert len(records.changes(tx, 499)) == 1
    assert len(steps) < 500
