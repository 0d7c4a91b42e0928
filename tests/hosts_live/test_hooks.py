"""One hook, written once, in each real host; and flex's own recall and capture through the same entries."""

import json

import pytest

from tests.hosts_live.cells import stored
from tests.hosts_live.codex_review import hooks_of, review
from tests.hosts_live.dialects import Say
from tests.hosts_live.hosts import (
    CLAUDE_CODE,
    CLINE,
    CODEX,
    COPILOT,
    DROID,
    GOOSE,
    GROK,
    HERMES,
    HOSTS,
    KILO,
    OPENCLAW,
    OPENCODE,
    OPENCODE_2,
    each,
)

pytestmark = pytest.mark.live

HOOK = """
import json, pathlib
from flex.hook import Reply, run

def house_rules(event):
    with pathlib.Path(__file__).with_name("events.jsonl").open("a") as seen:
        print(json.dumps(vars(event)), file=seen)
    if "forbidden" in event.command:
        return Reply(deny="the house rules say no")
    return Reply(context=f"house-rule-at-{event.name}")

run(house_rules)
"""
EARLIER = "Why does the refund worker retry with a jittered backoff?", "The gateway throttles synchronous bursts."
LATER = "Change the jittered backoff of the refund worker"
UNSAVED = {"claude-code": "--no-session-persistence", "codex": "--ephemeral"}
EVENTS = ("session_start", "prompt", "pre_tool", "post_tool", "stop", "pre_compact", "session_end")


@pytest.fixture
def seen(home, flex):
    """Adds the hook, and gives the events of a name that it has had."""
    flex("hook", "add", "rules", *(f"--on={event}" for event in EVENTS), "--timeout=10", home.write("rules.py", HOOK))
    log = home.write("events.jsonl", "")
    return lambda name: [event for event in map(json.loads, log.read_text().splitlines()) if event["name"] == name]


@each(*HOSTS, OPENCODE_2)
def test_one_hook_adds_context_and_denies_a_command_beside_recall_and_capture(host, agent, flex, home, seen):
    flex("install", host.name, "--no-embed", "--no-mcp")
    flex("hook", "off", "brief")
    flex("hook", "capture", "--host=script", "--user", EARLIER[0], "--assistant", EARLIER[1], cwd=agent.project)
    if host is CODEX:
        review(agent, home)

    steps = host.call_shell("touch forbidden"), host.call_shell("touch allowed"), Say("Only one worked.")
    run = agent.turn(LATER, *steps, flags=host.allow_shell)

    assert run.requests[0].text.count("house-rule-at-session_start") == 1
    assert run.requests[0].text.count("house-rule-at-prompt") == 1
    assert "the house rules say no" in run.requests[1].text
    assert [(agent.project / name).exists() for name in ("forbidden", "allowed")] == [False, True]
    assert ("house-rule-at-post_tool" in run.requests[2].text) == (host is not OPENCLAW)
    assert ("house-rule-at-pre_tool" in run.requests[2].text) == (host in (CLAUDE_CODE, CODEX, COPILOT))
    assert len(run.requests) == 3
    assert not seen("pre_compact")
    (prompt,), (stop,), calls = seen("prompt"), seen("stop"), seen("pre_tool")
    # `opencode run` puts quotes around an argument that has spaces.
    assert prompt["prompt"].strip('"') == LATER
    assert stop["reply"] == "Only one worked."
    assert [(call["tool_kind"], call["command"]) for call in calls] == [
        ("shell", "touch forbidden"),
        ("shell", "touch allowed"),
    ]
    assert prompt["session"]
    for event in (prompt, stop, *calls):
        assert (event["host"], event["session"], event["cwd"]) == (host.name, prompt["session"], str(agent.project))
    assert not (home / ".flex/logs/hook-faults.jsonl").exists()
    assert run.requests[0].text.count(EARLIER[1]) == 1
    assert stored(home, host).count("Only one worked.") == 1
    assert EARLIER[1] not in stored(home, host)


def test_what_is_said_in_claude_code_reaches_codex_and_the_reverse(start, flex, home):
    claude, codex = start(CLAUDE_CODE), start(CODEX)
    flex("install", "claude-code", "codex", "--no-embed", "--no-mcp")
    flex("hook", "off", "brief")
    review(codex, home)

    claude.turn(EARLIER[0], Say(EARLIER[1]))
    in_codex = codex.turn(LATER, Say("The refund worker's jittered backoff now stops at ninety seconds."))
    in_claude = claude.turn("What limits the jittered backoff of the refund worker?", Say("That."))

    assert EARLIER[1] in in_codex.requests[0].text
    assert "stops at ninety seconds" in in_claude.requests[0].text


@each(CLAUDE_CODE, CODEX)
def test_a_session_that_the_host_was_told_not_to_keep_is_not_kept(host, agent, flex, home, seen):
    flex("install", host.name, "--no-embed", "--no-mcp")
    if host is CODEX:
        review(agent, home)

    agent.turn("the walrus merger", Say("It is off."), flags=[UNSAVED[host.name]])
    flex("sync")

    assert [event["reply"] for event in seen("stop")] == ["It is off."]
    assert stored(home, host) == ""


@each(OPENCLAW, HERMES)
def test_in_the_memory_slot_each_event_still_comes_once(host, agent, flex, home, seen):
    flex("install", host.name, "--memory-slot", "--no-embed", "--no-mcp")

    run = agent.turn("who are you?", Say("A mock."))

    assert run.requests[0].text.count("house-rule-at-prompt") == 1
    assert ("<memory-context>" in run.requests[0].text) == (host is HERMES)
    assert [event["reply"] for event in seen("stop")] == ["A mock."]
    flex("uninstall")
    assert not list(home.path.glob(f".{host.name}/*/flex"))


@pytest.mark.live_slow
@each(CLAUDE_CODE, COPILOT)
def test_beside_a_projects_entries_each_event_comes_once(host, agent, flex, seen):
    flex("install", host.name, "--no-embed", "--no-mcp")
    flex("install", "claude-code", "copilot", "--scope", "project", "--no-embed", "--no-mcp", cwd=agent.project)

    run = agent.turn("hello", Say("Hello."), flags=["--trust-folder"] * (host is COPILOT))

    assert run.requests[0].text.count("house-rule-at-prompt") == 1
    assert [event["host"] for event in seen("prompt")] == [host.name]


def test_codex_asks_for_a_review_and_the_users_own_hooks_keep_theirs(start, flex, home):
    def add_own(command):
        hooks = json.loads(file.read_text())
        hooks["hooks"].setdefault("Stop", []).append({"hooks": [{"type": "command", "command": command}]})
        file.write_text(json.dumps(hooks))

    def awaits_review():
        return any("reviewed" in notice["reason"] for notice in flex.json("health", code=None)["notices"])

    agent, file = start(CODEX), home.write(".codex/hooks.json", '{"hooks": {}}')
    add_own("echo before")
    review(agent, home)

    assert "Review hooks" in flex("install", "codex", "--no-embed").stderr
    statuses = [(hook["command"] == "echo before", hook["trustStatus"]) for hook in hooks_of(agent)]
    assert sorted(statuses) == [(False, "untrusted")] * 7 + [(True, "trusted")]
    assert awaits_review()
    add_own("echo after")
    review(agent, home)
    assert not awaits_review()

    flex("uninstall", "codex")

    statuses = [(hook["command"], hook["trustStatus"]) for hook in hooks_of(agent)]
    assert statuses == [("echo before", "trusted"), ("echo after", "trusted")]


@each(GROK)
def test_a_guard_holds_in_grok_through_claude_codes_and_cursors_entries(host, agent, flex, seen):
    flex("install", "claude-code", "cursor", "--no-index", "--no-mcp")

    run = agent.turn("hello", host.call_shell("touch forbidden"), Say("No."), flags=host.allow_shell)

    assert "the house rules say no" in run.requests[1].text
    assert not (agent.project / "forbidden").exists()
    assert [event["host"] for event in seen("pre_tool") + seen("stop")] == ["grok", "grok"]


@pytest.mark.live_slow
@each(OPENCODE, GOOSE, CLINE, KILO, DROID)
def test_a_bundles_guard_holds_at_project_scope(host, agent, flex, home):
    guard = '[hooks.guard]\non = "pre_tool"\nmatch = "shell"\ncommand = ["sh", "-c", "echo no >&2; exit 2"]\n'
    bundle = home.write("rules/bundle.toml", f'name = "rules"\n{guard}').parent
    flex("install", host.name, "--scope", "project", "--bundle", bundle, cwd=agent.project)

    agent.run(*host.prompt, "hello there", steps=[host.call_shell("touch forbidden")], may_fail=True)

    assert not (agent.project / "forbidden").exists()
    assert "denied a call" in flex("hook", "log").stdout


@each(DROID)
def test_droid_runs_a_guard_beside_the_hooks_in_its_settings(host, agent, flex, home, seen):
    settings = home / ".factory/settings.json"
    own = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch own-hook-ran"}]}]}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"hooks": own}))
    flex("install", host.name, "--no-index", "--no-mcp")

    agent.turn("hello", host.call_shell("touch forbidden"), Say("No."), flags=host.allow_shell)

    assert [(agent.project / name).exists() for name in ("own-hook-ran", "forbidden")] == [True, False]
    assert [event["reply"] for event in seen("stop")] == ["No."]
