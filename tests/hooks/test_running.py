"""What a hook gets, what the host gets back, and that nothing a hook does can hurt the turn."""

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from flex.base.system import WINDOWS
from flex.hooks import transcript_tail, translate
from flex.hosts import HOSTS
from tests.hooks.firing import FILES, add, context, fire, lines, payload, says, shell
from tests.install.configs import install, parse, run, run_json
from tests.support import needs_hosts_shell

ENTRY = "flex hook run claude-code"
CLAUDE_DENY = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no"}
REPLIES = {
    "claude-code": (
        {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "hi"}},
        {"hookSpecificOutput": CLAUDE_DENY},
    ),
    "gemini": (
        {"hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": "hi"}},
        {"decision": "deny", "reason": "no"},
    ),
    "copilot": ({"additionalContext": "hi"}, {"permissionDecision": "deny", "permissionDecisionReason": "no"}),
    "cursor": (
        {"continue": True, "additional_context": "hi"},
        {"permission": "deny", "user_message": "no", "agent_message": "no"},
    ),
}
REPLIES["codex"] = REPLIES["claude-code"]


def faults():
    return "\n".join(notice["reason"] for notice in run_json("doctor", code=None)["notices"])


def seen_by_a_hook(home, host, event, sent):
    add("spy", event, 'cat > "$HOME/event.json"', "--force")
    shell(f"flex hook run {host} {event}", sent)
    return json.loads((home / "event.json").read_text())


@pytest.mark.parametrize("host", FILES)
def test_one_hook_speaks_each_hosts_dialect(host, home):
    install(host)
    add("greet", "prompt", says(context="hi"))
    add("guard", "pre_tool", f"""cat > event.json; grep -q '"command": "rm' event.json && {says(deny="no")}; true""")

    assert (fire(home, host, prompt="hello"), fire(home, host, command="rm -r x")) == REPLIES[host]
    assert fire(home, host, command="ls") == ({"permission": "allow"} if host == "cursor" else None)
    event = json.loads((home / "event.json").read_text())
    assert (event["host"], event["session"], event["cwd"], event["tool_kind"]) == (host, "s1", str(home.path), "shell")
    assert event["raw"] == payload(host, home.path, command="ls")


def test_vs_codes_local_agent_gets_a_deny_that_it_reads_from_copilots_entry(home):
    install("copilot")
    add("guard", "pre_tool", says(deny="no"), "--match", "shell")
    (line,) = lines(home / ".copilot/hooks/flex.json", "preToolUse")
    sent = {"timestamp": "2026-12-01T10:00:00.000Z", "hook_event_name": "PreToolUse", "session_id": "s1"}

    reply = shell(line, sent | {"tool_name": "run_in_terminal", "tool_input": {"command": "rm -r x"}})

    assert reply == REPLIES["copilot"][1] | {"hookSpecificOutput": CLAUDE_DENY}


@pytest.mark.parametrize("levels", [0, 985, 20_000])
@pytest.mark.parametrize("host", ["claude-code", "copilot"])
def test_a_guard_sees_a_call_however_deep_or_long_its_values_are(home, host, levels):
    install(host)
    add("guard", "pre_tool", f'grep \'"command": "rm -r x".*inmost\' >/dev/null && {says(deny="no")}')
    (line,) = lines(home / FILES[host][0], FILES[host][2])
    deep = "[" * levels + '"inmost ]\\""' + "]" * levels
    arguments = f'{{"command": "rm -r x", "count": {"9" * 5000}, "more": {deep}}}'
    sent = f'{{"tool_name": "Bash", "tool_input": {arguments}}}'
    if host == "copilot":
        sent = json.dumps({"sessionId": "s1", "timestamp": 1, "toolName": "bash", "toolArgs": arguments})

    assert '"deny"' in json.dumps(shell(line, sent.encode()))


def test_a_turn_in_vs_code_does_not_wait_for_copilots_transcript(home, monkeypatch):
    monkeypatch.setattr(transcript_tail.time, "sleep", lambda _: pytest.fail("it waited"))
    sent = {"timestamp": "2026-12-01T10:00:00.000Z", "transcript_path": str(home.write("transcripts/s1.jsonl", ""))}

    assert translate.to_event("copilot", HOSTS["copilot"].dialect, "stop", sent).reply == ""


def test_a_patch_names_its_files_and_is_no_shell_command(home):
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b/c.py\n*** Add File: /etc/d\n*** End Patch"
    sent = {"cwd": "/shop", "tool_name": "apply_patch", "tool_input": {"command": patch}}

    event = seen_by_a_hook(home, "codex", "pre_tool", sent)

    assert (event["tool_kind"], event["command"]) == ("edit", "")
    assert event["paths"] == ["/shop/a.py", "/shop/b/c.py", "/etc/d"]


def test_a_stop_has_the_users_own_words_and_the_reply(home):
    sent = {"prompt": "<hook_context>brief</hook_context>\n\nwhy \ud83d?", "prompt_response": "So."}
    log = home.write("events.jsonl", '{"type": "assistant.message", "data": {"content": "Thus."}}\n{"timestamp": 17}\n')

    event = seen_by_a_hook(home, "gemini", "stop", sent)

    assert (event["prompt"], event["reply"]) == ("why ??", "So.")
    assert seen_by_a_hook(home, "copilot", "stop", {"transcriptPath": str(log), "timestamp": 17})["reply"] == "Thus."
    assert seen_by_a_hook(home, "copilot", "stop", {"transcriptPath": str(log), "timestamp": 18})["reply"] == ""


@pytest.mark.parametrize(
    ("match", "tool", "runs"),
    [
        ("Bash", "run_shell_command", True),
        ("read|edit", "Write", True),
        ("mcp__git*", "mcp__github__merge", True),
        ("shell", "Read", False),
        ("^(Read|mcp__.*__merge)$", "mcp__github__merge", True),
        ("shell, edit", "Write", True),
    ],
)
def test_a_hook_can_match_tools(match, tool, runs):
    add("guard", "pre_tool", says(deny=True), "--match", match)

    assert bool(shell(f"{ENTRY} pre_tool", {"tool_name": tool, "tool_input": {}})) == runs


def test_hooks_that_crash_hang_or_flood_are_logged_and_change_nothing_else(home):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    # Under Wine the other hooks take more than a second to start.
    seconds = 4 if WINDOWS else 1
    add("crashes", "prompt", f"echo 'bad key {token}' >&2; exit 3")
    add("hangs", "prompt", 'sleep 600 & echo $! > "$HOME/pid"; wait', "--timeout", seconds)
    add("floods", "prompt", "yes")
    add("mumbles", "prompt", "echo hello")
    add("misspells", "prompt", says(contxt="x"))
    run("hook", "add", "vanishes", "--on", "prompt", script := home.write("gone.py", ""))
    script.unlink()
    add("works", "prompt", f"sleep 2 & {says(context='fine')}")

    assert context(shell(f"{ENTRY} prompt", {"prompt": "x" * 300_000})) == "fine"

    logged = faults()
    assert f"within {seconds} s" in logged
    for fault in ("exited with 3: bad key", "more than 1,000,000", "one JSON", "'contxt'", "be started"):
        assert fault in logged
    assert "'works'" not in logged
    assert token not in (home / ".flex/logs/hook-faults.jsonl").read_text()
    stat = Path("/proc", (home / "pid").read_text().strip(), "stat")
    assert not stat.exists() or " Z " in stat.read_text()
    assert "'vanishes' starts" in str(run_json("doctor", code=1)["problems"])


def test_long_context_is_cut_and_leaves_room_for_the_other_hooks(home):
    home.write("long.json", json.dumps({"context": "語" * 9_000}))
    add("long", "prompt", 'cat "$HOME/long.json"')
    add("short", "prompt", says(context="brief"))

    text = context(shell(f"{ENTRY} prompt", {}))

    assert 7_500 < len(text.encode()) < 8_000
    assert text.endswith("語 [cut]\n\nbrief")
    assert "'long'" in faults()


@pytest.mark.parametrize(
    "sent",
    [b"", b"\xff\x00\x80", b"[1]", b'{"prompt": ', b'{"a":' * 100_000, b'{"prompt": 1, "cwd": {}, "tool_input": 2}'],
    ids=["empty", "binary", "list", "cut", "deep", "wrong types"],
)
def test_any_input_lets_the_turn_go_on(sent, home):
    assert shell(f"{ENTRY} prompt", sent) is None
    assert shell(f"{ENTRY} pre_tool", sent) is None
    assert not (home / ".flex/logs").exists()


def test_any_arguments_and_closed_streams_let_the_turn_go_on():
    for rest in (
        "",
        "nobody prompt",
        "zed prompt",
        "codex what",
        "codex stop --new --bundle",
        "codex prompt <&- >&-",
    ):
        assert shell(f"flex hook run {rest}", {}) is None


def test_a_bom_stray_bytes_and_a_huge_prompt_still_reach_the_hook():
    add("greet", "prompt", says(context="hi"))

    assert context(shell(f"{ENTRY} prompt", b'\xef\xbb\xbf{"prompt": "caf\xe9 ' + b"x" * 10_000_000 + b'"}')) == "hi"


def test_input_that_never_ends_does_not_hold_the_hook():
    with subprocess.Popen([*ENTRY.split(), "prompt"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("body", "fault"), [("print('noise'); 1 / 0", "ZeroDivisionError"), ("time.sleep(600)", "did not end within")]
)
def test_a_memory_that_fails_or_hangs_does_not_cost_the_users_hooks(body, fault, home):
    add("greet", "prompt", says(context="hi"))
    script = (
        f"import time, flex.entry, flex.recall as m\ndef handle(*_): {body}\n"
        "m.HANDLER = m.InProcessHandler(m.NAME, m.SECONDS, handle)\nflex.entry.main()"
    )

    assert context(shell(f"'{sys.executable}' '{home.write('broken.py', script)}' hook run codex prompt", {})) == "hi"
    assert fault in faults()


@needs_hosts_shell
def test_a_hook_that_starts_an_agent_does_not_start_itself_again(home):
    add("nested", "prompt", f'echo >> "$HOME/runs"; echo {{}} | {ENTRY} prompt')

    shell(f"{ENTRY} prompt", {})

    assert (home / "runs").read_text() == "\n"


def test_a_damaged_list_of_hooks_is_reported_and_not_overwritten(home):
    add("greet", "prompt", says(context="hi"))
    file = home.write(".flex/hooks.json", '{"hooks": {"greet": ')

    assert shell(f"{ENTRY} prompt", {}) is None
    assert "hooks.json is damaged" in str(run_json("doctor", code=1)["problems"])
    assert "is damaged" in run("hook", "add", "other", "--on", "stop", "true", code=1).stderr
    assert file.read_text() == '{"hooks": {"greet": '


def test_the_toolkit_loads_nothing_slow_for_an_event_without_handlers():
    install("claude-code", "codex")
    program = "import sys, flex.recall, flex.hooks.run, flex.hosts.codex; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, env=os.environ).split()

    assert not {"json", "re", "typing", "threading", "subprocess", "enum", "flex.hosts.table"} & set(loaded)


def test_gemini_announces_only_the_compactions_that_are_asked_for(home):
    install("gemini")
    add("saver", "pre_compact", 'echo >> "$HOME/runs"')
    (entry,) = parse(home / ".gemini/settings.json")["hooks"]["PreCompress"]

    for trigger in ("auto", "manual", "auto"):
        shell(entry["hooks"][0]["command"], {"session_id": "s", "trigger": trigger})

    assert (entry["matcher"], (home / "runs").read_text()) == ("manual", "\n")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_hook_ends_when_the_host_gives_up_on_its_entry(ending, home):
    os.mkfifo(pipe := home / "pipe")
    add("hangs", "pre_tool", 'exec sleep 60 > "$HOME/pipe"', "--timeout=10")

    with subprocess.Popen([*ENTRY.split(), "pre_tool"], stdin=subprocess.PIPE) as entry:
        entry.stdin.write(b"{}")
        entry.stdin.close()
        with pipe.open() as held_by_the_hook:
            entry.send_signal(ending)
            assert select.select([held_by_the_hook], [], [], 30)[0]
        assert entry.wait(60) == 0
