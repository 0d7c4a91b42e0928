"""Each host that can run offline starts the entry that `flex install` wrote, and its model gets whole pages."""

import re

import pytest

from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import GOOSE, GROK, HOSTS, KIMI, PI, QWEN, each
from tests.serve.mcp_client import write_session

pytestmark = pytest.mark.live

# Quotes and backslashes grow when a host escapes the result again, and short rows make many lines.
NUMBERED = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
SELECT 'row' || i || '"語\\' AS n FROM n"""
LONG = "SELECT printf('%.*c', 90000, 'x') AS long"


@each(*HOSTS, GROK, GOOSE, PI, QWEN, KIMI)
def test_the_host_calls_the_tool(host, agent, flex, home):
    write_session(home, "the refund worker retries with a jittered backoff", cwd=agent.project)
    flex("init", "--module", "claude-code", "--no-embed")
    flex("install", host.name, "--no-embed")

    queries = ("jittered", NUMBERED, f"!{NUMBERED}", LONG, "SELECT no_such_column")
    run = agent.turn("how do we retry?", *(host.call_flex({"query": query}) for query in queries), Say("Found it."))

    found, first_page, second_page, long, failed = (request.results[-1] for request in run.requests[1:6])
    assert "refund worker" in found
    seen = [int(number) for number in re.findall(r"row(\d+)", first_page + second_page)]
    assert len(seen) > 1_000
    assert seen == list(range(1, len(seen) + 1))
    assert re.search(r"x{17000}.{1,40}_continues", long)
    assert "no such column" in failed
    assert "Found it." in run.stdout
