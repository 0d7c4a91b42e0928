"""Each query has its own memory limit, whatever runs beside it."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest

from flex import FlexError
from flex.base.home import Home
from flex.query import engine, memory_limit, own_process
from tests.support import BIN

ROWS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT {}) "
ENDLESS = ROWS.format(-1) + "SELECT count(*) FROM r"


def holding(megabytes, row_bytes=100_000):
    """A query that keeps so much in a sort, and gives that size back."""
    sort = f"SELECT zeroblob({row_bytes}) || n AS b FROM r ORDER BY -n LIMIT 999999"
    rows = ROWS.format(megabytes * 10**6 // row_bytes)
    return f"{rows}SELECT count(*) * {row_bytes} / 1000000 AS mb FROM ({sort}) WHERE b IS NOT NULL"


@pytest.fixture
def neighbour(shop, monkeypatch):
    """A small query that runs in another thread until the test ends, under a limit that is cheap to reach."""
    monkeypatch.setattr(memory_limit, "HEAP_BYTES", 20_000_000)
    started, over = threading.Event(), threading.Event()

    def wait_inside():
        started.set()
        over.wait()
        return False

    with ThreadPoolExecutor() as pool:
        sql = ROWS.format(5000) + "SELECT count(*) AS n FROM r"
        running = pool.submit(engine.ask, Home(), sql, cancelled=wait_inside)
        started.wait()
        yield
        over.set()
        assert running.result().rows == [{"n": 5000}]


def test_a_query_that_runs_short_beside_another_gets_memory_of_its_own(neighbour, ask):
    assert ask(holding(60)) == [{"mb": 60}]
    assert ask(holding(60, row_bytes=10_000_000)) == [{"mb": 60}]
    assert ask(f"SELECT mb, :path AS path FROM ({holding(60)})", {"path": Path("/a")}) == [{"mb": 60, "path": "/a"}]
    prefilter = f"SELECT id FROM messages WHERE ({holding(60)})"
    assert ask("SELECT id FROM keyword('heron', ?)", [prefilter]) == ask("SELECT id FROM keyword('heron')")


def test_it_keeps_its_callers_limits_there(neighbour, home):
    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["/home/dev/blog"]\n')
    sql = f"SELECT DISTINCT project FROM sessions WHERE ({holding(60)})"
    assert engine.ask(Home(), sql, caller=engine.Caller("codex")).rows == [{"project": "blog"}]


def test_it_can_be_cancelled_there_and_leaves_no_process(neighbour, monkeypatch):
    children, start = [], own_process.workers.start
    monkeypatch.setattr(own_process.workers, "start", lambda module: children.append(start(module)) or children[-1])
    with pytest.raises(FlexError, match="cancelled"):
        engine.ask(Home(), f"SELECT ({holding(60)}), ({ENDLESS})", cancelled=lambda: bool(children))
    assert [child.returncode is not None for child in children] == [True]


def test_a_small_query_that_was_crowded_out_does_not_wait_for_large_ones(neighbour, monkeypatch):
    monkeypatch.setattr(own_process, "_turns", threading.Semaphore(0))
    crowd, checks = apsw.Connection(":memory:"), []

    def crowd_it_once():
        checks.append(1)
        if len(checks) == 1:
            crowd.execute("CREATE TABLE t AS SELECT zeroblob(21000000)")
        elif len(checks) == 2:
            crowd.close()
        return len(checks) > 200

    sql = ROWS.format(1000) + "SELECT count(*) AS n FROM r"
    assert engine.ask(Home(), sql, cancelled=crowd_it_once).rows == [{"n": 1000}]


def test_a_programs_own_sqlite_memory_is_not_counted(shop, ask, monkeypatch):
    monkeypatch.setattr(memory_limit, "HEAP_BYTES", 20_000_000)
    own = apsw.Connection(":memory:")
    own.execute("CREATE TABLE t AS SELECT zeroblob(40000000)")
    assert ask(holding(5)) == [{"mb": 5}]
    own.close()


def test_one_greedy_call_fails_alone_in_a_server(shop):
    queries = [holding(150), holding(150), holding(900), "SELECT 1 AS mb", holding(150)]
    with subprocess.Popen([BIN / "flex", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for number, query in enumerate(queries):
            call = {"name": "flex", "arguments": {"query": query}}
            print(json.dumps({"id": number, "method": "tools/call", "params": call}), file=server.stdin, flush=True)
        replies = [json.loads(server.stdout.readline()) for _ in queries]
    failed = {reply["id"]: reply["result"]["content"][0]["text"] for reply in replies if reply["result"]["isError"]}
    assert list(failed) == [2]
    assert "memory limit of 400 MB" in failed[2]
