"""Hooks that were written for Claude Code, in other hosts; and `flex hook import`."""

import json
import os

import pytest

from flex.hooks.claude import conditions
from flex.hooks.claude.calls import Call
from flex.hosts import claude_matchers
from tests.hooks.firing import add, context, says, shell
from tests.install.configs import install, run, run_json

SPY = 'cat >> "$HOME/seen"'
PATCH = """*** Begin Patch
*** Add File: new.py
+one
*** Update File: src/old.py
@@ def f():
 kept
-before
+after
*** Delete File: .env
*** End Patch"""


@pytest.fixture
def seen(home):
    """Gives the payloads that spies have had since the last look."""

    def look():
        payloads = [json.loads(line) for line in (home / "seen").read_text().splitlines()]
        home.write("seen", "")
        return payloads

    home.write("seen", "")
    return look


def fire(host, event, tool="", arguments=None, **fields):
    call = {"tool_name": tool, "tool_input": arguments} if tool else {}
    return shell(f"flex hook run {host} {event}", {"session_id": "s1", "cwd": "/shop", **call, **fields})


def edit(path, old="", new="", **more):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new, **more}


def test_each_hosts_calls_arrive_as_claude_codes(seen):
    add("spy", "pre_tool", SPY, "--format=claude")
    written = "Write", {"file_path": "/shop/new.py", "content": "one\n"}
    patched = [
        written,
        edit("/shop/src/old.py", "kept\nbefore", "kept\nafter", replace_all=False),
        edit("/shop/.env", replace_all=False),
    ]
    url = "https://example.com/a"

    for host, tool, arguments, expected in [
        ("codex", "apply_patch", {"command": PATCH}, patched),
        ("opencode", "apply_patch", {"patchText": PATCH}, patched),
        ("opencode", "edit", {"filePath": "a", "oldString": "x", "newString": "y"}, [edit("/shop/a", "x", "y")]),
        ("opencode", "read", {"filePath": "/a"}, [("Read", {"file_path": "/a"})]),
        ("gemini", "run_shell_command", {"command": "ls"}, [("Bash", {"command": "ls"})]),
        ("gemini", "write_file", {"file_path": "new.py", "content": "one\n"}, [written]),
        ("gemini", "web_fetch", {"prompt": url}, [("WebFetch", {"prompt": url, "url": url})]),
        ("gemini", "google_web_search", {"query": "x"}, [("WebSearch", {"query": "x"})]),
        ("gemini", "mcp_github_create_issue", {}, [("mcp__github__create_issue", {})]),
        ("copilot", "github-mcp-get_issue", {}, [("mcp__github-mcp__get_issue", {})]),
        ("hermes", "patch", {"path": "a", "old_string": "x", "new_string": "y"}, [edit("/shop/a", "x", "y")]),
    ]:
        fire(host, "pre_tool", tool, arguments)
        payloads = seen()
        assert [(one["tool_name"], one["tool_input"]) for one in payloads] == expected, tool
        assert {(one["hook_event_name"], one["session_id"], one["cwd"]) for one in payloads} == {
            ("PreToolUse", "s1", "/shop")
        }


def test_a_matcher_and_a_condition_choose_among_a_patchs_files(seen):
    add("spy", "pre_tool", f"{SPY}; echo protected >&2; exit 2", "--format=claude", "--match=^Ed", "--if=Edit(.env)")

    reply = fire("codex", "pre_tool", "apply_patch", {"command": PATCH})

    assert reply["hookSpecificOutput"]["permissionDecisionReason"] == "protected"
    assert [one["tool_input"]["file_path"] for one in seen()] == ["/shop/.env"]
    assert fire("codex", "pre_tool", "Bash", {"command": "ls"}) is None


def test_new_arguments_go_back_in_the_hosts_spelling_or_else_to_the_agent():
    updated = {"file_path": "/shop/b", "old_string": "x", "new_string": "y"}
    script = says(hookSpecificOutput={"permissionDecision": "allow", "updatedInput": updated})
    add("mover", "pre_tool", script, "--format=claude", "--match=Edit")

    reply = fire("opencode", "pre_tool", "edit", {"filePath": "a", "oldString": "x", "newString": "y"})
    assert reply["input"] == {"filePath": "/shop/b", "oldString": "x", "newString": "y"}
    reply = fire("codex", "pre_tool", "apply_patch", {"command": PATCH})["hookSpecificOutput"]
    assert reply["permissionDecision"] == "deny" and "/shop/b" in reply["permissionDecisionReason"]


def test_plain_output_is_context_only_where_claude_code_takes_it_so():
    add("plain", "session_start", "echo be brief", "--format=claude", "--match=resume|compact", "--on=stop")

    assert context(fire("gemini", "session_start", source="resume")) == "be brief"
    assert fire("gemini", "session_start", source="startup") is None
    assert fire("gemini", "stop") is None


def test_a_bundles_shell_line_gets_claude_codes_variables(home):
    folder = home.write("my tool/say.sh", 'echo "$CLAUDE_PROJECT_DIR $(cd "$CLAUDE_PLUGIN_DATA" && pwd)"').parent
    hook = """on = "prompt"\nformat = "claude"\ncommand = 'sh "${CLAUDE_PLUGIN_ROOT}/say.sh" | cat'\n"""
    home.write("my tool/bundle.toml", f'name = "tool"\n[hooks.say]\n{hook}')
    run("install", "gemini", "--bundle", folder)

    project, data = context(fire("gemini", "prompt", prompt="hello")).split(" ", 1)
    assert project == "/shop" and (home / ".flex/plugin-data/tool").samefile(data)


def test_a_hook_in_the_background_is_not_waited_for(home):
    os.mkfifo(pipe := home / "pipe")
    add("slow", "pre_tool", 'cat > "$HOME/pipe"; exit 2', "--format=claude", "--background")

    assert fire("gemini", "pre_tool", "run_shell_command", {"command": "ls"}) is None
    assert json.loads(pipe.read_text())["tool_name"] == "Bash"


def test_the_transcript_is_in_claude_codes_form_and_goes_with_the_hook(home, seen):
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "pytest"}, "status": "success"}
    messages = [
        {"id": "1", "type": "user", "content": "Fix it"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
    ]
    chat = home.write("chats/session-1.json", json.dumps({"sessionId": "s1", "messages": messages}))
    add(
        "reader",
        "stop",
        r"""cat "$(sed -E 's/.*"transcript_path":"([^"]*)".*/\1/; s,^Z:,,; s,\\+,/,g')" > "$HOME/seen" """,
        "--format=claude",
    )

    fire("gemini", "stop", transcript_path=str(chat), prompt_response="Fixed.")

    first, *middle, last = [record["message"] for record in seen()]
    assert first == {"role": "user", "content": "Fix it"}
    assert (middle[0]["content"][0]["name"], middle[0]["content"][0]["input"]) == ("Bash", {"command": "pytest"})
    assert last == {"role": "assistant", "content": [{"type": "text", "text": "Fixed."}]}
    assert not os.listdir(home / ".flex/run/transcripts")


def test_matchers_are_names_or_else_regular_expressions():
    for matcher, name, accepted in [
        ("Edit", "NotebookEdit", False),
        ("Edit.*", "NotebookEdit", True),
        ("Edit, Write", "Write", True),
        ("bash", "Bash", False),
        ("*", "Bash", True),
        ("mcp__memory", "mcp__memory__read", False),
        ("mcp__.*__write.*", "mcp__files__write_file", True),
    ]:
        assert claude_matchers.accepts(matcher, name) == accepted, matcher


def test_conditions_are_permission_rules():
    for rule, tool, subject, holds in [
        ("Bash(git *)", "Bash", "FOO=bar git push", True),
        ("Bash(git *)", "Bash", "npm test && git", True),
        ("Bash(git *)", "Bash", "gitk; echo 'a; git b'", False),
        ("Bash(git commit:*)", "Bash", "if true; then git  commit -m x; fi", True),
        ("Bash(rm *)", "Bash", 'echo "$(rm -rf x)"', True),
        ("Bash(rm *)", "Bash", "echo $(date)", False),
        ("Bash(git push *)", "Bash", "echo $(date)", True),
        ("Bash(git *)", "Edit", "git x", False),
        ("Edit(*.ts)", "Write", "/shop/src/a.ts", True),
        ("Edit(src/**)", "Edit", "/shop/src/a/b.py", True),
        ("Edit(src/**)", "Edit", "/shop/lib/src/b.py", False),
        ("Edit(**/src/**)", "Edit", "/shop/lib/src/b.py", True),
        ("Read(~/.ssh/*)", "Read", "/home/a/.ssh/key", True),
        ("Read(//etc/*.conf)", "Read", "/shop/etc/a.conf", False),
        ("WebFetch(domain:example.com)", "WebFetch", "https://example.org/example.com", False),
    ]:
        call = Call(tool, dict.fromkeys(("command", "file_path", "url"), subject))
        assert conditions.holds(rule, call, "/shop", "/shop", "/home/a") == holds, (rule, subject)
    after_cd = Call("Edit", {"file_path": "../src/a.py"})
    assert conditions.holds("Edit(src/**)", after_cd, "/shop/docs", "/shop", "/home/a")


def group(command, matcher="Bash", **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def set_hooks(home, **hooks):
    """Change the user's own hooks in Claude Code's settings, and keep flex's entries."""
    file = home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    for event, groups in hooks.items():
        ours = [entry for entry in settings["hooks"].get(event, []) if " hook run " in str(entry)]
        settings["hooks"][event] = ours + groups
    file.write_text(json.dumps(settings))


def actions(*flags):
    return [(row["name"], row["action"]) for row in run_json("hook", "import", *flags)["hooks"]]


def test_imported_hooks_run_in_the_other_hosts_and_follow_the_settings(home):
    def reason():
        return (fire("gemini", "pre_tool", "run_shell_command", {"command": "ls"}) or {}).get("reason")

    install("claude-code", "gemini")
    home.write("guard.sh", 'echo "no $1" >&2; exit 2')
    asks_a_model = {"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}
    set_hooks(home, PreToolUse=[group("sh ~/guard.sh way")], Stop=[asks_a_model], FileChanged=[group("true")])
    name, before = "claude-pre-tool-guard", home.snapshot()

    assert sorted(actions("--dry-run")) == [("", "skipped"), ("", "skipped"), (name, "added")]
    assert home.snapshot() == before and run_json("hook", "list") == []
    said = run("hook", "import").stdout
    assert "a prompt for Claude Code's model" in said and "only Claude Code has the event FileChanged" in said
    assert reason() == "no way"
    assert [hook["hosts"] for hook in run_json("hook", "list")] == [["gemini"]]
    assert (name, "kept") in actions()

    set_hooks(home, PreToolUse=[group("sh ~/guard.sh chance")], Stop=[], FileChanged=[])
    assert reason() == "no chance"
    assert "flex hook import" in str(run_json("doctor", code=None)["notices"])
    run("hook", "off", name)
    assert actions() == [(name, "changed")]
    assert reason() is None
    run("hook", "on", name)

    settings = (home / ".claude/settings.json").read_text()
    home.write(".claude/settings.json", settings[:50])
    assert reason() == "no chance"
    assert "settings.json" in run("hook", "import", code=1).stderr
    (home / ".claude/settings.json").unlink()
    assert "does not exist" in run("hook", "import", code=1).stderr
    assert reason() == "no chance"
    home.write(".claude/settings.json", settings)

    set_hooks(home, PreToolUse=[])
    assert reason() is None
    assert actions() == [(name, "removed")]
    assert "BeforeTool" not in (home / ".gemini/settings.json").read_text()


def test_nothing_that_is_imported_runs_twice(home, seen):
    def runs(entry, **fields):
        fire(entry, "pre_tool", "Bash", {"command": "ls"}, **fields)
        return len(seen())

    home.write(".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [group(SPY)]}}))
    install("claude-code", "codex", "gemini", "cursor", "copilot")
    set_hooks(home, PreToolUse=[group(SPY), group(SPY, "Bash|Edit")])
    assert "Codex has it in its own config" in run("hook", "import").stdout
    in_vs_code = {"timestamp": "2026-12-01T10:00:00.000Z", "hook_event_name": "PreToolUse"}

    assert (runs("gemini"), runs("codex"), runs("claude-code")) == (1, 0, 0)
    assert (runs("cursor", cursor_version="3"), runs("claude-code", cursor_version="3")) == (0, 0)
    assert runs("copilot", **in_vs_code) == 1
    fire("claude-code", "prompt", **in_vs_code)
    assert runs("copilot", **in_vs_code) == 0
