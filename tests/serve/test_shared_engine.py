"""With a service, a session needs no worker, and gets what its worker would have given it."""

import os
import re
import signal
import subprocess
import sys

import pytest

from flex.base.home import Home
from flex.base.service_socket import socket_path
from tests.serve.mcp_client import Server, rows_of, write_session
from tests.serve.services import processes, until
from tests.support import BIN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
PROMPTS = "SELECT content FROM messages ORDER BY 1"
LONG = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
NOW = r"(?!1970)\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
"""Some presets tell the time."""
CALLS = [
    (PROMPTS, {}),
    ("heron", {}),
    ("@orient", {}),
    ("@digest days=9999", {}),
    ("@story ffffffff", {}),
    ("SELECT :x AS x, x'00' AS y, datetime(0, 'unixepoch', 'localtime') AS z", {"params": {"x": "é\udcff"}}),
    ("DELETE FROM messages", {}),
    (PROMPTS, {"params": {"projects": "all"}}),
    (PROMPTS, {"cell": "claude_code"}),
]


@pytest.fixture
def start_service(home, flex):
    for name in ("shop", "secret"):
        (home / name / ".git").mkdir(parents=True)
        write_session(home, f"the heron of the {name}", cwd=home / name)
    flex("init", "--module", "claude-code", "--no-embed")
    flex("sync", "--no-embed")
    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["secret"]\n[hosts.gemini]\ncells = ["other"]\n')
    started = []

    def start():
        env = {name: value for name, value in os.environ.items() if name != "FLEX_NO_SERVICE"}
        started.append(subprocess.Popen([BIN / "flex", "service", "run"], env=env))
        until(lambda: os.path.exists(socket_path(Home())))
        # On a busy machine its answerer may need longer to start than a client waits.
        until(lambda: answered_by_service(home))
        return started[0]

    yield start
    for pid in processes(home):
        os.kill(pid, signal.SIGKILL)
    for service in started:
        service.wait()


def answered_by_service(home):
    with Server() as server:
        return server.rows("SELECT 1") and not server.workers()


def results(home, host):
    with Server(env={"FLEX_HOST": host, "TZ": "Asia/Tokyo"}, cwd=home / "shop") as server:
        found = [server.reply(server.start_call(query, **arguments))["result"] for query, arguments in CALLS]
        texts = [re.sub(NOW, "", each["content"][0]["text"]) for each in found]
        return texts, len(server.workers())


def test_the_service_keeps_each_callers_limits_as_its_worker_does(home, start_service):
    alone = {host: results(home, host) for host in ("claude-code", "codex", "gemini")}
    start_service()

    for host, (wanted, workers) in alone.items():
        found, workers_now = results(home, host)
        assert (workers, workers_now) == (1, 0)
        for call, ours, theirs in zip(CALLS, found, wanted, strict=True):
            assert ours == theirs, (host, call)
    first = {host: texts[0] for host, (texts, _) in alone.items()}
    assert rows_of(first["claude-code"]) == [{"content": "the heron of the shop"}]
    assert rows_of(first["codex"]) == [{"content": "the heron of the secret"}]
    assert "does not let this agent read" in first["gemini"]


def test_pages_cancelling_and_the_callers_own_files_and_then_no_service(home, start_service):
    home.write("shop/birds.py", "def feed_heron():\n    pass\n")
    service = start_service()
    with Server(cwd=home / "shop") as server:
        server.notify("notifications/cancelled", {"requestId": server.start_call(ENDLESS)})
        assert sum(map(len, server.pages(LONG))) == 5000
        first_page = server.rows(LONG)
        assert not server.workers() and not server.unclaimed

        assert "birds.py" in server.text(server.start_call("@locate feed_heron"))
        assert server.workers()

        service.kill()
        until(lambda: not any("answerer" in line for line in processes(home).values()))
        assert server.rows(f"!{LONG}")[0] == {"i": len(first_page) + 1}
        assert len(server.rows(PROMPTS)) == 2
