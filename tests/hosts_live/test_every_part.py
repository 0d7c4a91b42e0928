"""One bundle with every part, in one turn of each real host."""

import json
import re

import pytest

from tests.hosts_live.codex_review import review
from tests.hosts_live.dialects import Call, Say
from tests.hosts_live.hosts import CLINE, EVERY_HOST, GOOSE
from tests.install.every_part import write_kit

pytestmark = [pytest.mark.live, pytest.mark.live_slow]

TYPED = {"codex": "$ship 42", "opencode": "42", "kilo": "42"}
TYPED |= dict.fromkeys(("claude-code", "gemini", "grok", "droid", "pi", "qwen"), "/ship 42")
"""How a command is started without a terminal. The other hosts show it to the model as a skill."""
FLAGS = {
    "opencode": ("--command", "ship"),
    "kilo": ("--command", "ship"),
    "grok": ("--agent", "helper"),
    "cline": ("--act",),
}
"""Grok offers its model no choice of sub-agent, so the session itself is started as ours. Cline has none
in its default mode without a terminal."""
ASKS_FOR_AGENTS = {"goose": Call("load", {})}
TASK = {"description": "Read", "prompt": "Read the label"}
STARTS_READER = {
    "opencode": Call("task", TASK | {"subagent_type": "reader"}),
    "kilo": Call("task", TASK | {"subagent_type": "reader"}),
    "copilot": Call("task", TASK | {"agent_type": "reader", "name": "reader", "mode": "sync"}),
    "gemini": Call("invoke_agent", {"agent_name": "reader", "prompt": TASK["prompt"]}),
    "qwen": Call("agent", TASK | {"subagent_type": "reader", "run_in_background": False}),
    "kimi": Call("Agent", TASK | {"subagent_type": "reader"}),
}
WITHOUT_AGENTS = ("openclaw", "hermes", "pi")
DENIES = ("claude-code", "codex", "gemini", "opencode", "kilo", "grok", "qwen")


def call_desk(host):
    flex = host.call_flex({})
    spelt = json.dumps([flex.name, flex.arguments])
    for between in ("___", "__", "_", "-"):
        spelt = spelt.replace(f"flex{between}flex", f"desk{between}look")
    return Call(*json.loads(spelt))


@pytest.mark.parametrize("host", EVERY_HOST, ids=lambda host: host.name)
def test_the_host_has_each_part(host, agent, flex, home):
    kit = write_kit(home)
    if host is GOOSE:  # It takes no variables.
        manifest = kit / "bundle.toml"
        manifest.write_text(manifest.read_text().replace("${KIT_TOKEN}", "plum"))
    flex("install", host.name, "--bundle", kit)
    flags = [*host.allow_shell, *FLAGS.get(host.name, ())]
    if host.name == "codex":
        review(agent, home)
    steps = [call_desk(host), host.call_shell("touch denied"), host.call_shell("touch guarded"), Say("Done.")]
    if host.name in ASKS_FOR_AGENTS:
        steps.insert(0, ASKS_FOR_AGENTS[host.name])
    if host.name in STARTS_READER:
        steps.insert(-1, STARTS_READER[host.name])

    prompt = TYPED.get(host.name, "ship it")
    run = agent.run(*host.prompt, prompt, *flags, steps=steps, env={"KIT_TOKEN": "plum"}, may_fail=host is CLINE)

    seen = "\n".join(request.text for request in run.requests)
    refusal = "run_aborted" if host is CLINE else "the kit says no"
    facts = {
        "skill": "triage" in seen,
        "command": "Ship crate" in seen if host.name in TYPED else "Ships medlars" in seen or "ship, " in seen,
        "agent": "Peels damsons" in seen or "You peel" in seen or host.name in WITHOUT_AGENTS,
        "server": "desk-key-plum-True" in seen,
        "hook": refusal in seen + run.stdout and not (agent.project / "guarded").exists(),
        "permission": (agent.project / "denied").exists() != (host.name in DENIES),
    }
    if host.name in STARTS_READER:
        tools = json.dumps(next(one.body["tools"] for one in run.requests if "You only read." in one.text))
        named = re.findall(r'"name": "([\w-]+)"', tools.lower())
        assert any(name.startswith(("read", "view")) for name in named), named
        assert not [name for name in named if re.search("bash|shell|edit|write|replace|create|desk", name)], named
    assert facts == dict.fromkeys(facts, True), f"{run.stdout}\n{run.stderr}"
