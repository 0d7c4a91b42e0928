"""The server outlasts whatever happens to its worker, and nothing outlasts the host."""

import contextlib
import json
import os
import signal
import sys

import pytest

from flex.base.system.processes import python_command
from flex.query.caller import Caller
from flex.serve.mcp.query import Query
from flex.serve.mcp.supervisor import CALLS_AT_ONCE
from tests.serve.mcp_client import Server, is_running, rows_of, serve_after, wait_until, worker_after, write_session

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
# One call of one function, which takes many minutes and never looks at SQLite's interrupt flag.
UNINTERRUPTIBLE = "SELECT instr(hex(zeroblob(6000000)), hex(zeroblob(3000000)) || '1')"
ONE = "SELECT 1 AS n"


@pytest.fixture(autouse=True)
def history(home, flex):
    write_session(home, "hello")
    flex("init", "--module", "claude-code", "--no-embed")


def busy(server, query=ENDLESS):
    """Start a query that will not end, and see a later one through."""
    call = server.start_call(query)
    assert server.rows(ONE) == [{"n": 1}]
    (worker,) = server.workers()
    return call, worker


def test_cancelled_queries_stop_get_no_answer_and_free_their_places():
    with Server() as server:
        first, worker = busy(server)
        calls = [first, *(server.start_call(ENDLESS) for _ in range(CALLS_AT_ONCE + 1))]
        waiting = server.start_call(ONE)
        for call in calls:
            server.notify("notifications/cancelled", {"requestId": call})

        assert rows_of(server.text(waiting)) == [{"n": 1}]
        wait_until(lambda: sys.platform != "linux" or not running_threads(worker))
        assert server.workers() == [worker]
        assert not server.unclaimed


def running_threads(pid):
    states = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/stat") as stat:
            states.append(stat.read().rpartition(")")[2].split()[0])
    return states.count("R")


def test_a_cancelled_query_that_cannot_be_interrupted_costs_only_its_worker():
    impatient = worker_after("from flex.serve.mcp import answering; answering.STOP_SECONDS = 0.2")
    with Server(serve_after(impatient)) as server:
        server.rows(ONE)
        call, worker = busy(server, UNINTERRUPTIBLE)
        server.notify("notifications/cancelled", {"requestId": call})

        wait_until(lambda: not is_running(worker))
        assert server.rows(ONE) == [{"n": 1}]
        assert not server.unclaimed


def test_an_overdue_call_fails_and_the_one_behind_it_runs_in_a_new_worker():
    # Only the second call of the server is given little time.
    hurry = """
accept = supervisor.Supervisor._accept
def hurried(self, call):
    supervisor.OVERDUE_SECONDS = 0.5 if call.request_id == 2 else 100
    accept(self, call)
supervisor.Supervisor._accept = hurried
"""
    with Server(serve_after(hurry)) as server:
        server.rows(ONE)
        (worker,) = server.workers()
        os.kill(worker, signal.SIGSTOP)
        stuck = server.start_call(f"SELECT '{'longer than a pipe holds ' * 20_000}'")
        behind = server.start_call(ONE)

        assert server.request("ping")["result"] == {}
        assert "time limit" in server.failure(stuck)
        assert rows_of(server.text(behind)) == [{"n": 1}]
        assert not is_running(worker)


def test_a_crash_in_native_code_fails_one_call():
    with Server(serve_after("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")) as server:
        call, worker = busy(server)
        os.kill(worker, signal.SIGSEGV)

        assert f"signal {signal.SIGSEGV.value}" in server.failure(call)
        assert server.rows(ONE) == [{"n": 1}]


def test_an_idle_session_lets_its_worker_go():
    with Server(serve_after("supervisor.IDLE_SECONDS = 0.1")) as server:
        server.rows(ONE)
        wait_until(lambda: not server.workers())

        assert server.rows(ONE) == [{"n": 1}]


def test_a_worker_that_cannot_start_is_a_failed_call():
    with Server(serve_after("import sys; sys.executable += '-removed'")) as server:
        assert "start a new agent session" in server.failure(server.start_call(ONE))
        assert server.request("ping")["result"] == {}


def test_closing_stdin_ends_everything_even_in_the_middle_of_a_query():
    with Server(serve_after("supervisor.LAST_CALLS_SECONDS = 1.5")) as server:
        _, worker = busy(server, UNINTERRUPTIBLE)
        last = server.start_call(ONE)
        server.process.stdin.close()

        assert rows_of(server.text(last)) == [{"n": 1}]
        assert server.process.wait(timeout=60) == 0
        assert not is_running(worker)


def test_killing_the_front_ends_its_worker():
    with Server() as server:
        _, worker = busy(server, UNINTERRUPTIBLE)
        server.process.kill()

        wait_until(lambda: not is_running(worker))


def test_the_worker_ends_with_its_stdin_where_the_kernel_does_not_end_it():
    with Server(python_command("flex.serve.mcp.worker")) as worker:
        for number, text in enumerate([UNINTERRUPTIBLE, ONE]):
            job = {"query": Query(text, None, None, Caller()).to_json()}
            worker.write(json.dumps({"id": number, "job": job}).encode())
        assert rows_of(*worker.reply(1)["pages"]) == [{"n": 1}]
        worker.process.stdin.close()

        wait_until(lambda: worker.process.poll() is not None)


def test_the_projects_own_python_files_are_never_imported(home):
    for name in ("json.py", "anyio.py", "flex/__init__.py"):
        home.write(f"stranger/{name}", "raise SystemExit('ran code from the project')")

    with Server(cwd=home / "stranger") as server:
        assert server.rows(ONE) == [{"n": 1}]
