"""Real hosts start flex, and its hooks, from a folder whose name looks like variables."""

import pytest

from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import HOSTS, each
from tests.serve.mcp_client import write_session
from tests.support import BIN

pytestmark = [pytest.mark.live, pytest.mark.live_slow]


@each(*(host for host in HOSTS if host.name in ("gemini", "codex")))
def test_a_dollar_in_a_path_is_no_variable(host, agent, flex, home, monkeypatch):
    folder = home / "a$SHELL${C}"
    folder.mkdir()
    (folder / "flexcell").symlink_to(BIN / "flexcell")
    monkeypatch.setenv("FLEX_HOME", str(folder / "data"))
    write_session(home, "the refund worker retries with a jittered backoff", cwd=agent.project)
    flex("init", "--module", "claude-code", "--no-embed")
    flex("install", host.name, "--no-embed", "--command", folder / "flexcell")
    flex("doctor", host.name)
    monkeypatch.delenv("FLEX_HOME")

    run = agent.turn("how do we retry?", host.call_flex({"query": "jittered"}), Say("Found it."))

    assert "refund worker" in run.results[-1]
