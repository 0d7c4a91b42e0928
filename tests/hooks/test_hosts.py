"""Each host's own payloads and replies, written out apart from the declarations, and the entries that carry them."""

import json
import re
import runpy

import pytest

from flex.base.system import WINDOWS
from flex.hook import Reply
from flex.hooks import translate
from flex.hooks.claude.calls import calls_of
from flex.hosts import HOSTS
from tests.hooks.firing import add, lines, runs_hooks, says, shell
from tests.install.configs import install, parse, run
from tests.support import REPO

GROK = {"hookEventName": "pre_tool_use", "sessionId": "s1", "timestamp": "2026-12-01T10:00:00Z", "cwd": "/shop"}
GROK_CALL = GROK | {"toolName": "run_terminal_command", "toolInput": {"command": "rm -r x"}}


def event_of(host, name, sent):
    dialect = HOSTS[host].dialect
    event = translate.to_event(host, dialect, name, {"cwd": "/shop"} | sent)
    return event if translate.is_real(dialect, event) else None


def reply_of(host, name, sent=None, **said):
    return translate.to_reply(HOSTS[host].dialect, event_of(host, name, sent or {}), Reply(**said))


def entries(home, file, event):
    return [entry for entry in parse(home / file)["hooks"][event] if runs_hooks(json.dumps(entry))]


def bundle(home, name, *, on="pre_tool", match="shell", timeout=5):
    hook = f'on = "{on}"\nmatch = "{match}"\ntimeout = {timeout}\ncommand = ["sh", "-c", {json.dumps(says(deny=name))}]'
    return home.write(f"{name}/bundle.toml", f'name = "{name}"\n[hooks.guard]\n{hook}\n').parent


def test_the_table_in_the_docs_is_current():
    generator = runpy.run_path(str(REPO / "scripts/hooks_table.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["page"](), "run: python scripts/hooks_table.py"


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "command", "paths"),
    [
        ("run_terminal_command", {"command": "ls"}, "shell", "ls", []),
        (
            "run_terminal_command",
            '{"command": "rm -r x # aa [truncated]',
            "shell",
            '{"command": "rm -r x # aa [truncated]',
            [],
        ),
        ("run_command", {"CommandLine": "ls"}, "shell", "ls", []),
        ("run_commands", {"commands": ["ls", {"command": "rm", "args": ["a b"]}]}, "shell", "ls\nrm 'a b'", []),
        ("Monitor", {"command": "tail -f log"}, "shell", "tail -f log", []),
        ("search_replace", {"file_path": "a"}, "edit", "", ["/shop/a"]),
        ("editFiles", {"files": ["a", "file:///etc/b%20c"]}, "edit", "", ["/shop/a", "/etc/b c"]),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "/a"}, {"filePath": "/b"}]},
            "edit",
            "",
            ["/a", "/b"],
        ),
        ("write_to_file", {"TargetFile": "/a", "CodeContent": "/b"}, "edit", "", ["/a"]),
        ("read_files", {"files": [{"path": ".env"}]}, "read", "", ["/shop/.env"]),
        ("linear__save_issue", {}, "mcp", "", []),
        ("github-merge", {}, "mcp", "", []),
    ],
)
def test_each_hosts_tools_are_known(tool, arguments, kind, command, paths):
    event = event_of("claude-code", "pre_tool", {"tool_name": tool, "tool_input": arguments})
    assert (event.tool_kind, event.command, event.paths) == (kind, command, paths)


@pytest.mark.skipif(not WINDOWS, reason="only Windows has drives")
def test_a_files_url_keeps_its_drive():
    sent = {"tool_name": "editFiles", "tool_input": {"files": ["file:///c%3A/shop/b%20c"]}}
    assert event_of("claude-code", "pre_tool", sent).paths == [r"C:\shop\b c"]


def _gemini(**response):
    return {"tool_name": "run_shell_command", "tool_response": response}


def _copilot(text):
    return {"toolName": "bash", "toolResult": {"resultType": "success", "textResultForLlm": text}}


@pytest.mark.parametrize(
    ("host", "sent", "error"),
    [
        ("gemini", _gemini(llmContent="<u>\nOutput: no\nExit Code: 3\nProcess Group PGID: 4\n</u>"), "Exit code 3"),
        ("gemini", _gemini(llmContent="<u>\nOutput: Exit Code: 3\nfine\nProcess Group PGID: 4\n</u>"), None),
        ("gemini", _gemini(error={"message": "File not found"}), "File not found"),
        ("copilot", _copilot("no\n<shellId: 2 completed with exit code 3>"), "Exit code 3"),
        ("copilot", _copilot("ended with exit code 3\n<shellId: 2 completed with exit code 0>"), None),
        ("copilot", {"toolName": "view", "error": "Path does not exist"}, "Path does not exist"),
        ("grok", {"toolName": "run_terminal_command", "toolResult": {"exit_code": 0}}, None),
        ("cline", {"tool_result": {"name": "run_commands", "output": [{"result": ""}, {"error": "No"}]}}, "No"),
        ("windsurf", {"tool_name": "exec", "tool_response": {"success": False, "error": "No"}}, "No"),
        ("windsurf", {"tool_name": "exec", "tool_response": {"success": True, "error": None}}, None),
        ("antigravity", {"toolCall": {"name": "run_command"}, "error": ""}, None),
        ("codex", {"tool_name": "mcp__a__b", "tool_response": {"isError": True, "content": [{"text": "No"}]}}, "No"),
        ("codex", {"tool_name": "Bash", "tool_response": "no", "tool_use_id": "c1", "transcript_path": None}, None),
    ],
)
def test_a_failure_is_told_from_a_success(host, sent, error):
    event = event_of(host, "tool_failure", sent)
    assert (event and event.error.partition("\n")[0]) == error


def test_codexs_exit_code_comes_from_its_rollout(home):
    items = [{"id": "c1", "exit_code": 2}, {"id": "c2", "exit_code": 0, "aggregated_output": "c1"}]
    rollout = home.write("rollout.jsonl", "".join(json.dumps({"payload": {"item": item}}) + "\n" for item in items))
    sent = {"tool_name": "Bash", "tool_response": "no such file\n", "transcript_path": str(rollout)}

    assert event_of("codex", "tool_failure", sent | {"tool_use_id": "c1"}).error == "Exit code 2\nno such file"
    assert event_of("codex", "tool_failure", sent | {"tool_use_id": "c2"}) is None


@pytest.mark.parametrize(
    ("host", "name", "sent"),
    [
        ("grok", "stop", GROK | {"reason": "shutdown"}),
        ("grok", "stop", GROK_CALL),
        ("grok", "prompt", GROK | {"subagentType": "explore"}),
        ("copilot", "stop", {"agentId": "a1"}),
        ("cursor", "stop", {"status": "aborted"}),
    ],
)
def test_an_event_that_is_not_what_its_name_says_runs_no_hook(host, name, sent):
    assert event_of(host, name, sent) is None


@pytest.mark.parametrize("host", [host.name for host in HOSTS.values() if host.dialect])
def test_a_question_or_rewrite_is_carried_out_or_becomes_a_refusal(host):
    asked = json.dumps(reply_of(host, "pre_tool", ask="Sure?"))
    rewritten = json.dumps(reply_of(host, "pre_tool", command="uv add x", input={"command": "uv add x"}))
    refused = json.dumps(reply_of(host, "pre_tool", deny="REASON")).partition("REASON")[0]

    can_ask = host in ("claude-code", "copilot", "grok", "antigravity", "hermes", "openclaw", "pi", "qwen")
    assert "Sure?" in asked
    assert asked.startswith(refused) != can_ask
    assert "uv add x" in rewritten
    assert rewritten.startswith(refused) == (host in ("goose", "antigravity", "qwen", "kimi"))


def test_a_rewrite_in_claudes_format_lands_where_cline_keeps_its_commands():
    event = event_of("cline", "pre_tool", {"tool_call": {"name": "run_commands", "input": {"commands": ["pip list"]}}})
    (call,) = calls_of(event)
    assert call.in_hosts_words({"command": "uv pip list"}, event.tool_input) == {"commands": ["uv pip list"]}


def test_grok_is_not_asked_while_it_says_yes_to_everything():
    assert reply_of("grok", "pre_tool", {"permissionMode": "bypassPermissions"}, ask="Sure?")["decision"] == "deny"


@pytest.mark.parametrize("hosts", [("cursor",), ("claude-code", "cursor"), ("claude-code", "cursor", "grok")])
def test_a_guard_holds_in_grok_and_runs_once(hosts, home):
    add("guard", "pre_tool", says(deny="no"), "--match", "shell")
    install(*hosts, "--no-mcp")
    files = {
        ".claude/settings.json": "PreToolUse",
        ".cursor/hooks.json": "preToolUse",
        ".grok/hooks/flex.json": "PreToolUse",
    }

    replies = [shell(line, GROK_CALL) for file, event in files.items() for line in lines(home / file, event)]

    assert len(replies) == len(hosts)
    assert list(filter(None, replies)) == [{"decision": "deny", "reason": "no"}]


def test_devin_and_antigravity_get_their_own_replies(home, monkeypatch):
    add("guard", "pre_tool", f"""grep -q '"command": "rm' && {says(deny="no")}; true""", "--match", "shell")
    install("claude-code", "antigravity", "--no-mcp")
    (claudes,) = lines(home / ".claude/settings.json", "PreToolUse")
    (entry,) = parse(home / ".gemini/config/hooks.json")["flex"]["PreToolUse"]
    monkeypatch.setenv("DEVIN_PROJECT_DIR", str(home.path))
    devins_call = {"tool_name": "exec", "tool_input": {"command": "rm -r x"}}

    def in_antigravity(line):
        return shell(entry["hooks"][0]["command"], {"toolCall": {"name": "run_command", "args": {"CommandLine": line}}})

    assert in_antigravity("rm -r x") == {"decision": "deny", "reason": "no"}
    assert in_antigravity("ls") is None
    assert shell(claudes, devins_call) == {"decision": "block", "reason": "no"}
    install("devin", "--no-mcp")
    (devins,) = lines(home / ".config/devin/config.json", "PreToolUse")
    assert [shell(line, devins_call) for line in (claudes, devins)] == [None, {"decision": "block", "reason": "no"}]


def test_cursors_stop_can_be_refused_and_has_the_reply(home):
    add("check", "stop", f"""grep -q '"reply": "Half done."' && echo x >> "$HOME/runs" && {says(deny="Go on.")}""")
    install("cursor", "--no-mcp")
    record = {"role": "assistant", "message": {"content": [{"type": "text", "text": "Half done."}]}}
    sent = {"conversation_id": "s1", "transcript_path": str(home.write("s1.jsonl", json.dumps(record) + "\n"))}
    (after_reply,), (at_stop,) = (lines(home / ".cursor/hooks.json", name) for name in ("afterAgentResponse", "stop"))

    assert shell(after_reply, sent | {"text": "Half done."}) is None
    assert shell(at_stop, sent | {"status": "completed"}) == {"followup_message": "Go on."}
    assert (home / "runs").read_text() == "x\n"


def test_a_shared_entry_follows_the_tools_and_time_of_all_its_hooks(home):
    def entry():
        (one,) = entries(home, ".claude/settings.json", "PreToolUse")
        tools = [tool for tool in ("Bash", "Edit", "Read") if re.fullmatch(one.get("matcher", ".*"), tool)]
        return tools, one["hooks"][0]["timeout"]

    add("guard", "pre_tool", "true", "--match", "shell")
    install("claude-code", "--no-mcp")
    assert entry() == (["Bash"], 15)
    run("install", "claude-code", "--bundle", bundle(home, "slow", match="edit", timeout=100))
    assert entry() == (["Bash", "Edit"], 205)
    add("spy", "pre_tool", "true", "--match", "Teleport")
    assert entry() == (["Bash", "Edit", "Read"], 205)
    run("uninstall", "--bundle", "slow")
    run("hook", "remove", "spy")
    assert entry() == (["Bash"], 15)


def test_codexs_entry_changes_only_when_it_must(home):
    add("guard", "pre_tool", "true", "--timeout", "10")
    add("audit", "post_tool", "true")
    install("codex", "--no-mcp")
    before = parse(home / ".codex/hooks.json")["hooks"]

    add("guard", "pre_tool", "true", "--match", "shell", "--force")
    run("install", "codex", "--bundle", bundle(home, "fixer", on="tool_failure"))
    after = parse(home / ".codex/hooks.json")["hooks"]

    assert after["PreToolUse"] == before["PreToolUse"]
    assert after["PostToolUse"][:-1] == before["PostToolUse"]
    add("slow", "stop", "true", "--timeout", "60")
    reviewed = entries(home, ".codex/hooks.json", "Stop")
    add("slower", "stop", "true", "--timeout", "600")
    assert entries(home, ".codex/hooks.json", "Stop") == reviewed
    assert reviewed[0]["hooks"][0]["timeout"] > 600


def test_adding_and_installing_say_what_a_host_cannot_do():
    install("goose", "--no-mcp")

    added = add("guard", "prompt", "true", "--on", "pre_tool", "--on", "notification").stderr
    installed = install("codex", "--no-mcp").stderr

    assert re.search("goose cannot block a prompt;.*cannot rewrite.*has no notification event", " ".join(added.split()))
    assert re.search("Codex cannot ask.*has no notification event", " ".join(installed.split()))


def test_a_bundles_guard_holds_at_project_scope(home, monkeypatch):
    project = home.write("shop/.git/HEAD", "ref: refs/heads/main\n").parent.parent
    monkeypatch.chdir(project)
    hosts = ("claude-code", "cline", "opencode", "goose", "antigravity", "devin")
    run("install", *hosts, "--scope", "project", "--bundle", bundle(home, "rules"))
    (claudes,) = lines(project / ".claude/settings.json", "PreToolUse")
    (gooses,) = lines(project / ".agents/plugins/flex-project-hooks/hooks/hooks.json", "PreToolUse")
    call = {"cwd": str(project), "tool_name": "shell", "tool_input": {"command": "ls"}}
    in_cline = {"workspaceRoots": [str(project)], "tool_call": {"name": "run_commands", "input": {"commands": ["ls"]}}}

    assert shell(claudes, call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert shell(claudes, GROK_CALL | {"cwd": str(project)})["decision"] == "deny"
    assert shell(gooses, call)["decision"] == "block"
    assert WINDOWS or shell(".clinerules/hooks/PreToolUse.bash", in_cline)["cancel"]
    for file in (".opencode/plugins/flex-rules-project.js", ".agents/hooks.json", ".devin/hooks.v1.json"):
        assert "pre_tool" in (project / file).read_text()
