"""The kernel counts each try to reach a network that is not there, so this sees native libraries too."""

import os
import shutil
import subprocess

import pytest

from tests.cell.repositories import repository
from tests.history.readers.transcripts import Claude
from tests.support import REPO

APART = ("unshare", "--map-root-user", "--net")
COUNTERS = "cat /proc/net/snmp /proc/net/snmp6 | grep -E '^(Ip:|Ip6Out(NoRoutes|Requests))' | cksum"
A_DAY_OF_USE = """
flex install claude-code
flex sync
flex search 'why is the cache stale' | grep -q Redis
echo '{"session_id": "s", "cwd": "'"$PWD"'", "prompt": "why is the cache stale?"}' | flex hook run claude-code prompt
flex remember 'Deploys go out from main'
flex recall 'how do we release' | grep -q Deploys
flex locate 'where is the price computed' | grep -q cart.py
flex init --module filesystem --path .
flex init --module tools
flex why cart.py:1
flex export --cell claude_code ../history.flex
flex doctor
flex health
python -c "$WITH_THE_SERVICE"
flex uninstall
"""
WITH_THE_SERVICE = """
import os, subprocess
from tests.serve.mcp_client import Server, handshake, write_session
from tests.serve.services import stored, until
from tests.support import ScratchHome

del os.environ["FLEX_NO_SERVICE"]
with subprocess.Popen(["flex", "service", "run"]) as service:
    try:
        write_session(ScratchHome(os.environ["HOME"]), "The lorry will not start")
        until(lambda: stored("SELECT 1 FROM _raw_chunks WHERE content LIKE '%lorry%' AND embedding IS NOT NULL"))
        with Server() as server:
            server.request("initialize", handshake())
            server.notify("notifications/initialized")
            assert "lorry" in server.text(server.start_call("a broken truck"))
    finally:
        service.terminate()
"""


def tries_the_network(script, cwd):
    watched = f"set -e; before=$({COUNTERS})\n{{ {script}\n}} >&2\necho $before; {COUNTERS}"
    env = {**os.environ, "WITH_THE_SERVICE": WITH_THE_SERVICE, "PYTHONPATH": str(REPO)}
    done = subprocess.run([*APART, "bash", "-c", watched], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    before, after = done.stdout.splitlines()
    return before != after


def test_with_the_model_cached_nothing_tries_the_network(home, flex, model):
    if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    project = repository(home / "shop")
    (project / "cart.py").write_text("def compute_price(items):\n    return sum(items)\n")
    Claude(cwd=str(project)).turn("The cache is stale again", "Redis keeps old prices.").save(home)
    flex("init", "--module", "claude-code")
    Claude("later", cwd=str(project)).turn("Add a basket", "Done.").save(home)

    assert tries_the_network("(: >/dev/tcp/127.0.0.1/9) || true", project)
    assert not tries_the_network(A_DAY_OF_USE, project)
