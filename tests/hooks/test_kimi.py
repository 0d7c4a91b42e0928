"""Kimi Code keeps all hooks in one list of its TOML config, and its `stop` names neither the agent nor its reply."""

import json

import pytest

from flex.base.home import Home
from flex.install import status
from flex.install.dotfiles import hook_calls
from flex.install.translate.hook_edits import _lines
from tests.history.readers.hosts import Kimi
from tests.hooks.firing import add, says, shell
from tests.hooks.test_hosts import event_of
from tests.install.configs import install, parse, run

CONFIG = ".kimi-code/config.toml"
MINE = '# Ring the bell.\n[[hooks]]\nevent = "Stop"\ncommand = "bell"\n'


def line_for(home, event):
    (line,) = [hook["command"] for hook in parse(home / CONFIG)["hooks"] if f" kimi {event} " in hook["command"]]
    return line


@pytest.mark.parametrize("before", ["", f'model = "k3"\n\n{MINE}\n[thinking]\nenabled = true\n'])
def test_the_user_can_add_hooks_beside_ours_and_keeps_them(before, home):
    config = home.write(CONFIG, before)
    install("kimi", "--no-mcp")
    later = MINE.replace("bell", "gong")
    config.write_text(f"{config.read_text()}\n{later}")
    add("guard", "pre_tool", says(deny="No."), "--match=shell", "--timeout=600")

    hooks = parse(config)["hooks"]
    assert all(set(hook) <= {"event", "matcher", "command", "timeout"} for hook in hooks)
    assert max(hook.get("timeout", 0) for hook in hooks) == 600
    assert status.check(Home()) == []
    call = {"session_id": "s1", "cwd": str(home.path), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    assert shell(line_for(home, "pre_tool"), call)["hookSpecificOutput"]["permissionDecision"] == "deny"

    run("uninstall", "kimi")

    assert config.read_text().strip() == f"{before}\n{later}".strip()


def test_a_stop_gets_its_reply_from_the_log_and_a_sub_agents_is_not_taken_for_one(home):
    host, sent = Kimi(home), {"session_id": "s1"}
    (host.file.parents[1] / "agent-0").mkdir()
    host.event("step.begin")
    host.event("tool.call", name="Agent")
    assert event_of("kimi", "stop", sent) is None

    host.event("step.begin")
    host.reply("It is done.")
    host.event("step.end")
    host.record("agent.message.appended")
    event = event_of("kimi", "stop", sent)

    assert (event.reply, event.transcript) == ("It is done.", str(host.file))
    assert event_of("kimi", "stop", {"session_id": "unknown"}).reply == ""


def test_the_brief_comes_once_with_the_first_prompt(home, flex):
    project = home.write("shop/a.py", "").parent
    flex("install", "kimi", "--no-embed", "--no-mcp")
    flex("hook", "capture", "--host=script", "--user=Mend the walrus gateway", "--assistant=Mended.", cwd=project)
    sent = {"session_id": "s1", "cwd": str(project), "prompt": [{"type": "text", "text": "Paint the shed"}]}

    replies = [shell(line_for(home, event), sent) for event in ("session_start", "prompt", "prompt")]

    assert ["walrus" in json.dumps(reply) for reply in replies] == [False, True, False]


def test_its_line_for_cmd_is_known_as_ours():
    words = [r"C:\Users\A & B\flexcell.exe", "hook", "run", "kimi", "stop"]
    line = _lines(words, {"FLEX_HOME": r"D:\my data"}, None)["cmd"]

    assert line == r'set "FLEX_HOME=D:\my data" && "C:\Users\A & B\flexcell.exe" hook run kimi stop 2>NUL || exit 0'
    (call,) = hook_calls.calls([{"command": line}], Home())
    assert (call.program, call.is_alone) == (words[0], True)
