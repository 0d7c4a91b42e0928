"""Proves on each real host what its dialect declares: every event, and every reply at it, but for the `unproven`.

Host starts are costly, so one turn proves many cells.
"""

import json
import sys
from dataclasses import dataclass, field

import pytest

from flex.hosts import HOSTS
from flex.hosts.dialect import EVENTS
from tests.hosts_live import hosts
from tests.hosts_live.codex_review import review
from tests.hosts_live.dialects import Aside, Call, Say
from tests.hosts_live.hosts import Host

pytestmark = pytest.mark.live

HOOK = """
import json, pathlib, sys
event = json.load(sys.stdin)
with pathlib.Path(__file__).with_name("events.jsonl").open("a") as seen:
    print(json.dumps(event), file=seen)
name, command = event["name"], event["command"]
reply = {"message": f"message-at-{name}!"}
if name in ("stop", "subagent_stop"):
    if "unfinished" in event["reply"] and not event["stop_retries"]:
        reply["deny"] = f"deny-at-{name}!"
elif (name, command) in (("pre_tool", "touch denied"), ("permission_request", "mkdir refused")):
    reply["deny"] = f"deny-at-{name}!"
elif name == "prompt" and "blocked" in event["prompt"]:
    reply["deny"] = "deny-at-prompt!"
elif (name, command) == ("pre_tool", "touch asked"):
    reply["ask"] = "ask-at-pre_tool!"
elif (name, command) == ("pre_tool", "touch original"):
    reply["command"] = "touch rewritten"
elif (name, command) == ("pre_tool", "touch harmless"):
    reply["command"] = "mkdir unapproved"
elif name not in ("pre_compact", "post_compact", "session_end", "notification", "permission_request"):
    reply["context"] = f"context-at-{name}!"
print(json.dumps(reply))
"""
PROMPT, TASK = "Tidy the shop", "Sweep the floor"
SUMMARY = "<summary>" + "The shop was tidied, shelf by shelf. " * 40 + "</summary>"
"""Grok refuses a short one."""


@dataclass(frozen=True)
class Script:
    """How a host is made to do what the proofs need."""

    host: Host
    delegate: tuple[Call, ...] = ()
    """The calls that start a sub-agent and wait for it."""
    careful: tuple[str, ...] | None = None
    """The flags, beside `files`, under which `touch` may run and `mkdir` needs the user's approval."""
    files: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """More of that, as variables."""
    compact: tuple[str, ...] = ()
    """The arguments of a run that compacts a session."""
    verbose: tuple[str, ...] = ()
    """The flags with which it prints what it would show the user."""


def _task(tool, **more):
    return (Call(tool, {"prompt": TASK, "description": "Sweep", **more}),)


SCRIPTS = {
    "claude-code": Script(
        hosts.CLAUDE_CODE,
        delegate=_task("Agent", subagent_type="general-purpose", run_in_background=False),
        careful=("--allowedTools", "Bash(touch:*)"),
        compact=("--continue", "-p", "/compact"),
        verbose=("--output-format", "stream-json", "--verbose"),
    ),
    "codex": Script(
        hosts.CODEX,
        delegate=(
            Call("spawn_agent", {"message": TASK, "task_name": "sweep", "fork_turns": "none"}, "collaboration"),
            Call("wait_agent", {"timeout_ms": 60_000}, "collaboration"),
        ),
        careful=("-s", "danger-full-access"),
        files={".codex/rules/own.rules": 'prefix_rule(pattern=["mkdir"], decision="prompt")\n'},
        compact=("exec", "--skip-git-repo-check", "-c", "model_auto_compact_token_limit=1", "resume", "--last", "More"),
    ),
    "gemini": Script(hosts.GEMINI),
    "opencode": Script(
        hosts.OPENCODE,
        delegate=_task("task", subagent_type="general"),
        careful=(),
        env={"OPENCODE_PERMISSION": json.dumps({"bash": {"*": "allow", "mkdir *": "ask"}})},
    ),
    "opencode-2": Script(hosts.OPENCODE_2, delegate=_task("subagent", agent="general")),
    "copilot": Script(
        hosts.COPILOT,
        delegate=_task("task", agent_type="task", name="sweep", mode="sync"),
        careful=("--allow-tool", "shell(touch)"),
    ),
    "grok": Script(
        hosts.GROK,
        delegate=_task("spawn_subagent", subagent_type="general-purpose", background=False),
        careful=("--allow", "Bash(touch *)", "--deny", "Bash(mkdir *)"),
        compact=("-m", "mock", "--continue", "-p", "/compact"),
    ),
    "pi": Script(hosts.PI, compact=("--model", "mock/cramped", "--continue", "-p", "More")),
    "qwen": Script(
        hosts.QWEN,
        delegate=_task("agent", subagent_type="general-purpose", run_in_background=False),
        compact=("--continue", "-p", "/compress"),
    ),
    "kimi": Script(hosts.KIMI, delegate=_task("Agent", subagent_type="coder")),
    "kilo": Script(
        hosts.KILO,
        delegate=_task("task", subagent_type="general"),
        careful=(),
        env={"KILO_PERMISSION": json.dumps({"bash": {"*": "allow", "mkdir *": "ask"}})},
    ),
    # Its sub-agents do not start without a connection to its makers.
    "droid": Script(
        hosts.DROID,
        careful=(),
        files={".factory/settings.local.json": json.dumps({"commandAllowlist": ["touch"]})},
        compact=(*hosts.DROID.prompt, "More", "--compact"),
    ),
    "goose": Script(hosts.GOOSE),
    "cline": Script(hosts.CLINE),
    "hermes": Script(hosts.HERMES, delegate=(Call("delegate_task", {"goal": TASK}),)),
    "openclaw": Script(hosts.OPENCLAW),
}
QUICK = ("claude-code", "codex")


class Trial:
    """The turns of one host, and the cells that they have shown."""

    def __init__(self, script, agent, home):
        self.script, self.agent, self.host = script, agent, script.host
        self.dialect = HOSTS[self.host.name].dialect
        self.log = home.write("events.jsonl", "")
        self.proven = set()
        self.model_read = self.user_read = ""

    def turn(self, prompt, *steps, flags, env=None):
        arguments = (*self.host.prompt, prompt, *flags, *self.script.verbose)
        run = self.agent.run(*arguments, steps=steps, env=env, may_fail=True)
        self.model_read += "".join(request.text for request in run.requests)
        self.user_read += run.stdout + run.stderr
        return run

    def seen(self, name):
        return [event for event in map(json.loads, self.log.read_text().splitlines()) if event["name"] == name]

    def made(self, file):
        return (self.agent.project / file).exists()

    def reached(self, event, command):
        return command in [one["command"] for one in self.seen(event)]

    def work(self):
        shell, delegate = self.host.call_shell, self.script.delegate
        of_sub_agent = Aside(PROMPT, (shell("touch delegated"), Say("It is unfinished."), shell("touch swept")))
        steps = [shell("touch original"), shell("ls missing"), *delegate, Say("It is unfinished."), shell("touch more")]
        if "not waited for" in self.dialect.caveats.get("post_tool", ""):
            # The hooks of the last calls end with the turn.
            steps.insert(0, shell("touch early"))
        self.turn(PROMPT, *steps, of_sub_agent, flags=self.host.allow_shell)

        assert not self.made("original")
        if self.made("rewritten"):
            self.proven.add("pre_tool.rewrite")
        else:
            assert "Run this command instead: touch rewritten" in self.model_read
        if "side effects" in self.dialect.caveats.get("stop", ""):
            self.turn(PROMPT, Say("It is unfinished."), shell("touch more"), flags=self.host.allow_shell)
        if self.made("more") and "deny-at-stop!" in self.model_read:
            self.proven.add("stop.deny")
        if self.made("swept") and "deny-at-subagent_stop!" in self.model_read:
            self.proven.add("subagent_stop.deny")
        assert not self.reached("post_tool", "ls missing")
        if "tool_failure" in self.dialect.names:
            self.check_failure()
        assert {event["cwd"] for event in self.seen("pre_tool") + self.seen("stop")} == {str(self.agent.project)}
        assert TASK not in "".join(event["prompt"] for event in self.seen("prompt"))
        if delegate:
            (start,), stops = self.seen("subagent_start"), self.seen("subagent_stop")
            agents = {call["command"]: call["agent_id"] for call in self.seen("pre_tool")}
            assert start["agent_id"]
            assert {start["agent_id"]} == {stop["agent_id"] for stop in stops}
            is_unnamed = "`agent_id`" in self.dialect.caveats.get("pre_tool", "")
            assert agents["touch delegated"] == ("" if is_unnamed else start["agent_id"])
            assert not agents["touch original"]

    def check_failure(self):
        failures = self.seen("tool_failure")
        if "denied" in self.dialect.caveats.get("tool_failure", ""):
            failures = [event for event in failures if event["command"] != "touch original"]
        (failure,) = failures
        assert failure["command"] == "ls missing"
        assert "No such file" in failure["error"] or "`error`" in self.dialect.caveats["tool_failure"]

    def refusals(self):
        """Some hosts end the turn at a call that is refused or not approved, so what is left gets another turn."""
        script, left = self.script, ["touch denied", "touch asked"]
        if script.careful is not None:
            left += ["touch harmless", "mkdir refused"]
        flags = self.host.allow_shell if script.careful is None else script.careful
        while left:
            self.turn("Go on", *map(self.host.call_shell, left), flags=flags, env=script.env)
            assert self.reached("pre_tool", left[0]), self.user_read[-2000:]
            left = [command for command in left if not self.reached("pre_tool", command)]

        assert not any(map(self.made, ("denied", "asked", "harmless", "unapproved", "refused")))
        assert "deny-at-pre_tool!" in self.model_read or "ends the whole turn" in self.dialect.caveats["pre_tool"]
        self.proven.add("pre_tool.deny")
        if script.careful is not None and "permission_request" in self.dialect.names:
            assert self.reached("permission_request", "mkdir unapproved"), "a rewrite skipped the user's approval"
        if self.dialect.takes("pre_tool", "ask") and "this host cannot ask for it" not in self.model_read:
            self.proven.add("pre_tool.ask")
        if "deny-at-permission_request!" in self.model_read:
            self.proven.add("permission_request.deny")

    def blocked_prompt(self):
        run = self.turn("This is blocked", flags=())
        assert any("blocked" in event["prompt"] for event in self.seen("prompt"))
        if not run.requests:
            self.proven.add("prompt.deny")

    def cells(self):
        fired = {event for event in EVENTS if self.seen(event)}
        told = {f"{event}.context" for event in fired if f"context-at-{event}!" in self.model_read}
        shown = {f"{event}.message" for event in fired if f"message-at-{event}!" in self.user_read}
        assert "message-at-" not in self.model_read
        return self.proven | fired | told | shown


def declared(dialect):
    """The cells that the table gives as proven."""
    cells = [(event,) for event in dialect.names]
    cells += [(event, reply) for reply, events in dialect.replies.items() for event in events]
    return {".".join(cell) for cell in cells if dialect.is_proven(*cell)}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else [pytest.mark.live_slow]) for name in SCRIPTS]
)
def test_the_host_does_what_is_declared(name, start, flex, home):
    script = SCRIPTS[name]
    trial = Trial(script, start(script.host), home)
    for relative, content in script.files.items():
        home.write(relative, content)
    hook = [sys.executable, "-IS", home.write("hook.py", HOOK)]
    others = [f"--on={event}" for event in EVENTS if event != "pre_tool"]
    flex("hook", "add", "guard", "--on=pre_tool", "--match=shell", "--timeout=30", "--", *hook)
    flex("hook", "add", "others", *others, "--match=shell", "--timeout=10", "--", *hook)
    flex("install", script.host.name, "--no-index", "--no-service", "--no-mcp")
    for own in ("brief", "recall", "capture"):
        flex("hook", "off", own)
    if name == "codex":
        review(trial.agent, home)

    trial.work()
    if script.compact:
        trial.agent.run(*script.compact, steps=[Say(SUMMARY)], may_fail=True)
    trial.refusals()
    if trial.dialect.takes("prompt", "deny"):
        trial.blocked_prompt()

    expected = declared(trial.dialect)
    if name == "opencode-2":
        # Its `run` can only approve everything or wait for a person.
        expected -= {"permission_request", "notification"}
    assert expected - trial.cells() == set()
    assert not (home / ".flex/logs/hook-faults.jsonl").exists()
