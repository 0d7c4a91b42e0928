"""The native plugin, installed with each host's own commands."""

import pytest

from flex.serve.mcp.tool import INSTRUCTIONS
from tests.hosts_live.dialects import Call, Say
from tests.hosts_live.hosts import CLAUDE_CODE, CODEX, each
from tests.serve.mcp_client import write_session
from tests.support import REPO

pytestmark = pytest.mark.live

CLAUDE_TOOL = "mcp__plugin_flex_flex__flex"


def add_plugin(agent, marketplace=REPO):
    agent.run("plugin", "marketplace", "add", marketplace)
    agent.run("plugin", "add" if agent.host is CODEX else "install", "flex@flex")


@each(CLAUDE_CODE, CODEX)
def test_the_plugin_alone_gives_the_tool_and_the_skill(host, agent, flex, home):
    write_session(home, "the refund worker retries with a jittered backoff", cwd=agent.project)
    write_session(home, "the merger makes everyone jittered", cwd=home / "clients/acme")
    flex("init", "--module", "claude-code", "--no-embed")
    flex("install", host.name, "--no-mcp", "--no-skills", "--no-embed")
    add_plugin(agent)
    query = {"query": "jittered"}

    if host is CODEX:
        run = agent.turn("how do we retry?", host.call_flex(query), Say("So."))
    else:
        run = agent.turn(
            "how do we retry?", Call(CLAUDE_TOOL, query), Say("So."), flags=["--allowedTools", CLAUDE_TOOL]
        )

    assert run.requests[0].text.count(INSTRUCTIONS) == 1
    assert run.requests[0].text.count("flex-history-search:") == 1
    assert "refund worker" in run.results[0] and "merger" not in run.results[0]
    assert flex.value("SELECT count(*) FROM keyword('refund')") == 1, "the tool's own result was indexed"


@each(CLAUDE_CODE, CODEX)
def test_beside_an_install_the_model_sees_one_tool_and_afterwards_the_plugins(host, agent, flex):
    add_plugin(agent, REPO / "integrations")
    flex("install", host.name, "--no-embed")

    both = agent.turn("count", host.call_flex({"query": "SELECT 41 + 1"}), Say("Done."))
    flex("uninstall", host.name)
    alone = agent.turn("hello", Say("Hello."))

    assert both.requests[0].text.count(INSTRUCTIONS) == 1
    assert CLAUDE_TOOL not in both.requests[0].text
    assert ":42}" in both.results[0]
    assert alone.requests[0].text.count(INSTRUCTIONS) == 1


def test_beside_a_projects_entry_claude_codes_model_sees_one_tool(start, flex):
    agent = start(CLAUDE_CODE)
    add_plugin(agent)
    flex("install", "claude-code", "--scope", "project", "--no-embed", cwd=agent.project)

    first = agent.turn("hello", Say("Hello.")).requests[0]

    assert [tool["name"] for tool in first.body["tools"] if "flex" in tool["name"]] == ["mcp__flex__flex"]


@each(CLAUDE_CODE, CODEX)
def test_without_the_command_the_model_learns_how_to_install_it(host, agent):
    add_plugin(agent)

    run = agent.turn("hello", Say("Hello."), env={"PATH": "/usr/bin:/bin"})

    assert "flex is not installed. Tell the user to run ./install.sh" in run.requests[0].text


def test_claude_code_finds_no_fault_in_the_manifests(start):
    agent = start(CLAUDE_CODE)

    for folder in (REPO, REPO / "integrations", REPO / "integrations/plugin"):
        assert "Validation passed" in agent.run("plugin", "validate", "--strict", folder).stdout
