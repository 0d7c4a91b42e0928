"""Real hosts in a fresh clone read that project alone, and none agrees to more in the user's place."""

import json

import pytest

from tests.cell.repositories import git, repository
from tests.history.histories import Transcript
from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import CLAUDE_CODE, CODEX, COPILOT, GEMINI, OPENCODE, each

pytestmark = pytest.mark.live

TITLES = {"query": "SELECT title FROM sessions"}
ALL = TITLES | {"params": {"projects": "all"}}


@pytest.fixture
def clone(host, agent, flex, home):
    first = repository(home / "old/shop", remote="git@github.com:us/shop.git")
    git(home.path, "clone", first, agent.project)
    git(agent.project, "remote", "set-url", "origin", "https://github.com/us/shop")
    Transcript(home, "shop", first).ask("our own refunds")
    Transcript(home, "acme", repository(home / "clients/acme")).ask("a client's merger")
    flex("init", "--module", "claude-code", "--no-embed")
    flex("install", host.name, "--no-embed")
    return agent.project


def results(agent, *calls, flags=()):
    run = agent.turn("go on", *map(agent.host.call_flex, calls), Say("Done."), flags=flags)
    return [request.results[-1] for request in run.requests[1 : len(calls) + 1]]


@each(CLAUDE_CODE, CODEX, COPILOT, GEMINI, OPENCODE)
def test_a_headless_host_reads_its_project_until_the_user_allows_all(host, agent, clone, flex, home, monkeypatch):
    # With the most that a host can be allowed, which is when Codex fills in forms by itself.
    own, refused, still = results(agent, TITLES, ALL, TITLES, flags=host.allow_shell)
    assert "our own refunds" in own and "Other projects exist" in own and "flex allow" in refused
    assert "merger" not in own + refused + still
    assert not (home / ".flex/allowed.json").exists()

    monkeypatch.chdir(clone)
    flex("allow")
    assert all("merger" in result for result in results(agent, TITLES, ALL))


@each(CLAUDE_CODE)
def test_claude_code_hands_on_the_answer_to_the_form(host, agent, clone, home):
    """Its `Elicitation` hook stands in for the dialog."""
    answer = {"hookEventName": "Elicitation", "action": "accept", "content": {"allow": "this session"}}
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': answer})}'"}
    settings = json.dumps({"hooks": {"Elicitation": [{"hooks": [hook]}]}})

    before, agreed = results(agent, TITLES, ALL, flags=("--settings", settings))

    assert "merger" not in before and "merger" in agreed


@each(CODEX)
def test_codex_shows_the_form_and_hands_on_the_answer(host, agent, clone, home):
    with agent.converse("app-server") as server:

        def send(message):
            print(json.dumps(message), file=server.stdin, flush=True)

        def request(method, params):
            send({"id": method, "method": method, "params": params})
            for message in map(json.loads, server.stdout):
                if message.get("method") == "mcpServer/elicitation/request":
                    assert "~/shop" in message["params"]["message"]
                    choice = {"allow": "always in this project"}
                    send({"id": message["id"], "result": {"action": "accept", "content": choice}})
                elif message.get("id") == method:
                    return message["result"]
            raise AssertionError(f"Codex ended without answering {method}")

        request("initialize", {"clientInfo": {"name": "test", "version": "1"}})
        thread = request("thread/start", {"cwd": str(clone), "approvalPolicy": "on-request"})["thread"]["id"]
        result = request(
            "mcpServer/tool/call", {"threadId": thread, "server": "flex", "tool": "flex", "arguments": ALL}
        )

    assert "merger" in json.dumps(result)
    assert str(clone) in (home / ".flex/allowed.json").read_text()
