"""Whatever a host sends, its guards see the call; whatever a guard prints, the host gets a reply that it can read."""

import json
import os
import re
import tempfile
from functools import reduce

from flex import recall
from flex.base import fast_json
from flex.base.home import Home
from flex.hooks import chain, command, faults, rehearsal, run, translate
from flex.hooks.answers import combine
from flex.hooks.registry import Registry
from flex.hosts import HOSTS
from tests.fuzz.mutation import as_json, check_linear, damaged, mutated, stretched, words_in
from tests.install import configs
from tests.support import REPO

WORDS = words_in(REPO / "flex/hooks", REPO / "flex/text/patches.py", REPO / "flex/hosts/tools.py")
HOOKED = [host for host in HOSTS.values() if host.dialect]
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-a\n+b\n*** Add File: c\n+c\n*** End Patch"
CALLS = [
    ("Bash", {"command": "git push && ls ~/a", "workdir": "a"}),
    ("shell", {"command": ["bash", "-lc", "ls"]}),
    ("run_commands", {"commands": [{"command": "ls", "args": ["NAME"]}]}),
    ("apply_patch", {"input": PATCH}),
    ("Edit", {"file_path": "a.py", "old_string": "a", "replacements": [{"filePath": "file:///NAME"}]}),
    ("read_file", json.dumps({"path": "~/a", "paths": ["a"]})),
    ("WebFetch", {"url": "https://a.test/b"}),
    ("web_fetch", {"prompt": "Read https://a.test/b"}),
    ("mcp_a_b", {"a": 1}),
]
SPECIFIC = {"permissionDecisionReason": "no", "additionalContext": "so", "updatedInput": {"command": "ls"}}
REPLIES = [
    {"deny": "no", "ask": "sure?", "context": "so", "message": "hello"},
    {"command": "ls", "input": {"command": "ls", "file_path": "a"}},
    {"hookSpecificOutput": SPECIFIC | {"permissionDecision": "deny"}, "systemMessage": "hello"},
    {"hookSpecificOutput": SPECIFIC | {"decision": {"behavior": "deny", "message": "no"}}},
    {"decision": "block", "reason": "no", "continue": False, "stopReason": "enough"},
]
CONDITIONS = ["Bash(git *)", "Edit(**/a/**/*.py)", "Read(~/a)", "WebFetch(domain:a.test)"]
KIT = ['name = "kit"\n[hooks]']
for number, condition in enumerate(CONDITIONS):
    KIT += [f'c{number} = {{ on = "pre_tool", command = "c{number}", format = "claude", condition = "{condition}" }}']
KIT += [
    f'{way} = {{ on = {list(translate.NAMES)}, command = ["{way}"], format = "{way}" }}' for way in ("flex", "claude")
]

configs.install(*(host.name for host in HOOKED), "--no-skills")
with open("bundle.toml", "w") as manifest:
    manifest.write("\n".join(KIT))
configs.install(*(host.name for host in HOOKED), "--bundle", ".")
HANDLERS = {name.removeprefix("kit/"): handler for name, handler in Registry(Home()).handlers().items()}


def case(rng, note):
    host = rng.choice(HOOKED)
    name = rng.choice(
        [one for one in ("pre_tool", *["pre_tool"] * 6, *host.dialect.names) if one in host.dialect.names]
    )
    payload = rehearsal._payload(host.dialect, name, rehearsal.Sample(os.getcwd(), "why is a.py slow?", "ls", "a"))
    if name in translate.TOOL_EVENTS:
        for field, value in zip(("tool", "tool_input"), rng.choice(CALLS), strict=True):
            *parents, last = host.dialect.fields[field].split("|")[0].split(".")
            reduce(dict.get, parents, payload)[last] = value
    if rng.random() < 0.4:
        odd_reply(rng, note, host, name, payload)
    else:
        odd_payload(rng, note, host, name, payload)


def odd_payload(rng, note, host, name, payload):
    words = WORDS + [key for keys in host.dialect.fields.values() for key in keys.split("|") if key]
    if rng.random() < 0.05:
        make, what = stretched(rng, payload, words)
        note((host.name, name, what, payload))
        check_linear(lambda made: answer(host, name, made, b""), make, 300)
    payload, changes = damaged(rng, payload, words)
    note((host.name, name, changes, payload))
    if rng.random() < 0.9:
        sent = fast_json.parse_event(as_json(payload).encode()) or {}
        _, answers = answer(host, name, sent, b"")
        assert not [one.fault for one in answers if one.fault], f"a guard did not run: {[a.fault for a in answers]}"
        return
    reply = whole_call(host, name, as_json(payload).encode())
    if name == "pre_tool" and translate.sender(host, payload if isinstance(payload, dict) else {}) is host:
        assert "the guard says no" in reply or "not checked" in reply, f"the call went unguarded: {reply}"
    crashes = [fault["fault"] for fault in faults.since(Home(), 0) if "Error" in fault["fault"]]
    if crashes:
        os.unlink(faults.path(Home()))
    assert not crashes, crashes[0]


def odd_reply(rng, note, host, name, payload):
    value, _ = damaged(rng, rng.choice(REPLIES), WORDS)
    text = mutated(rng, as_json(value), list('{}",\n')) if rng.random() < 0.2 else as_json(value)
    printed, way = text.encode(rng.choice(["utf-8"] * 9 + ["utf-16"]), "replace"), rng.choice(["flex", "claude"])
    note((host.name, name, way, printed[:300]))
    reply, answers = answer(host, name, payload, printed, [HANDLERS[way]])
    assert not any("could not be run" in one.fault for one in answers), f"crashed: {answers[0].fault}"
    json.loads(fast_json.spell(reply))
    refuses = re.match(r'{"hookSpecificOutput": {"perm[^}]*}, "permissionDecision": "deny"', text)
    if name == "pre_tool" and refuses:
        said = answers[0].reply
        assert said.deny or said.ask or said.message, "a refusal was lost in silence"


def answer(host, name, payload, printed, handlers=None):
    """The steps of a call, in this process and with no command started."""
    command.execute = lambda *_: command.Ended(stdout=printed)
    event = translate.to_event(host.name, host.dialect, name, payload)
    due = [one for one in handlers or HANDLERS.values() if name in one.on]
    answers = list(filter(None, (chain.ask(Home(), one, event) for one in due)))
    return translate.to_reply(host.dialect, event, combine(answers, event)), answers


def whole_call(host, name, sent):
    """What `flex hook run` prints, with flex's memory, when every guard refuses."""
    command.execute = lambda *_: command.Ended(code=2, stderr=b"the guard says no")
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(sent)
        given.seek(0)
        if (child := os.fork()) == 0:
            os.dup2(given.fileno(), 0)
            os.dup2(printed.fileno(), 1)
            run.main([host.name, name], recall.HANDLER)
        assert os.waitpid(child, 0)[1] == 0
        printed.seek(0)
        return printed.read().decode()
