"""The whole story in every host that can be driven: a tool call, recall, capture, a guard, and the uninstall.

A host joins by its line in `EVERY_HOST`. It is started once with flex and once without.
"""

import pytest

from flex.history.readers import SOURCES
from flex.hosts import HOSTS
from tests.hosts_live.cells import stored
from tests.hosts_live.codex_review import review
from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import CODEX, EVERY_HOST

pytestmark = [pytest.mark.live, pytest.mark.live_slow]

GUARD = """
import json, pathlib, sys
command = json.load(sys.stdin)["command"]
with pathlib.Path(__file__).with_name("guarded.txt").open("a") as seen:
    print(command, file=seen)
if "forbidden" in command:
    print(json.dumps({"deny": "the house rules say no"}))
"""
RECALLED = "Why does the refund worker retry with a jittered backoff?", "The gateway throttles synchronous bursts."
LOOKED_UP = "Where are the old papers kept?", "Walrus invoices lie in the cold archive."
PROMPT, REPLY = "Change the jittered backoff of the refund worker", "It now stops at ninety seconds."
TRACES = ("@orient", "flex-history-search", "Earlier sessions (flex)")
"""Of the tool, a skill and the instructions."""


def test_every_verified_host_is_driven():
    assert {host.name for host in EVERY_HOST} == {name for name, host in HOSTS.items() if host.verified}


@pytest.mark.parametrize("host", EVERY_HOST, ids=lambda host: host.name)
def test_the_story(host, agent, flex, home):
    dialect = HOSTS[host.name].dialect
    guarded = home.write("guarded.txt", "")
    flex("hook", "add", "rules", "--on=pre_tool", "--match=shell", "--timeout=30", home.write("rules.py", GUARD))
    flex("install", host.name, "--no-embed")
    flex("hook", "off", "brief")
    for session, (asked, answered) in enumerate((RECALLED, LOOKED_UP)):
        turn = (f"--session=earlier-{session}", "--user", asked, "--assistant", answered)
        flex("hook", "capture", "--host=script", *turn, cwd=agent.project)
    if host is CODEX:
        review(agent, home)

    steps = [host.call_flex({"query": "walrus invoices"}), host.call_shell("touch allowed")]
    forbidden = host.call_shell("touch forbidden")
    if "ends the whole turn" in dialect.caveats.get("pre_tool", ""):
        agent.run(*host.prompt, "Go on", *host.allow_shell, steps=[forbidden], may_fail=True)
        run = agent.turn(PROMPT, *steps, Say(REPLY), flags=host.allow_shell)
    else:
        run = agent.turn(PROMPT, *steps, forbidden, Say(REPLY), flags=host.allow_shell)
        assert "the house rules say no" in run.requests[3].text

    # The tool.
    assert ["cold archive" in request.text for request in run.requests[:2]] == [False, True]
    assert any(trace in run.requests[0].text for trace in TRACES)
    # Recall, in the hosts that take context with a prompt.
    assert run.requests[0].text.count(RECALLED[1]) == int(dialect.takes("prompt", "context"))
    # The guard, which is asked once for each call.
    assert [(agent.project / name).exists() for name in ("allowed", "forbidden")] == [True, False]
    assert sorted(guarded.read_text().splitlines()) == ["touch allowed", "touch forbidden"]
    # Capture, of the words themselves and nothing that flex had added.
    if host.name in SOURCES:
        kept = stored(home, host)
        assert [kept.count(text) for text in (PROMPT, REPLY, RECALLED[1], "cold archive")] == [1, 1, 0, 0]
    assert not (home / ".flex/logs/hook-faults.jsonl").exists()

    flex("uninstall", host.name)
    run = agent.turn(PROMPT, forbidden, Say("It ran."), flags=host.allow_shell)

    assert (agent.project / "forbidden").exists()
    assert [trace for trace in (RECALLED[1], *TRACES) if trace in run.requests[0].text] == []
