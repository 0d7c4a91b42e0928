"""Ways in which a call could get past a guard without a word."""

import json

import pytest

from flex import bundle
from flex.base import user_hooks
from flex.base.home import Home
from flex.hooks import tools
from flex.hooks.chain import Chain
from flex.hooks.event import Event
from flex.hooks.registry import Handler
from flex.install.translate.hook_needs import ServedHook, need_of
from tests.hooks.firing import add, lines, payload, says, shell
from tests.install.configs import install, run, run_json


def test_a_projects_guard_holds_for_a_call_in_another_folder_and_runs_in_its_own(home, monkeypatch):
    guard = json.dumps(["sh", "-c", "pwd >&2; exit 2"])
    home.write("shop/tool/bundle.toml", f'name = "tool"\n[hooks.guard]\non = "pre_tool"\ncommand = {guard}\n')
    monkeypatch.chdir(home / "shop")
    run("install", "cursor", "claude-code", "--bundle", "tool", "--scope", "project")
    (cursors,) = lines(home / "shop/.cursor/hooks.json", "preToolUse")
    (claudes,) = lines(home / "shop/.claude/settings.json", "PreToolUse")

    sent = payload("cursor", home / "shop", command="ls") | {"cwd": str(home.path)}
    assert (home / "shop").samefile(shell(cursors, sent)["agent_message"])

    monkeypatch.chdir(home.path)
    sent = payload("claude-code", home.path, command="ls")
    assert shell(claudes, sent) is None
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home / "shop"))
    assert (home / "shop").samefile(shell(claudes, sent)["hookSpecificOutput"]["permissionDecisionReason"])


def test_a_projects_install_says_when_its_entries_cannot_find_flex(home, monkeypatch):
    home.write("shop/tool/bundle.toml", 'name = "tool"\n[hooks.guard]\non = "pre_tool"\ncommand = ["/bin/true"]\n')
    monkeypatch.chdir(home / "shop")
    words = ("install", "claude-code", "--bundle", "tool", "--scope", "project")
    assert "not on your PATH" not in run(*words).stderr

    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    result = bundle.install(bundle.Bundle.load(home / "shop/tool"), ["claude-code"], project=home / "shop")
    assert "not on your PATH" in str(result.notices)


def test_a_host_that_got_no_entries_from_the_first_release_is_guarded_through_claude_codes(home, monkeypatch):
    install("claude-code")
    add("guard", "pre_tool", says(deny="no"))
    file = home / ".flex/installer/ledger.json"
    ledger = json.loads(file.read_text()) | {"version": 1}
    ledger["installs"]["flex/windsurf/1"] = ledger["installs"]["flex/claude-code/1"] | {"host": "windsurf"}
    file.write_text(json.dumps(ledger))

    assert run_json("hook", "list")[0]["hosts"] == ["claude-code"]
    monkeypatch.setenv("DEVIN_PROJECT_DIR", str(home.path))
    assert shell("flex hook run claude-code pre_tool", {"tool_name": "exec", "tool_input": {}})["reason"] == "no"


def test_an_edition_without_hooks_is_not_said_to_run_them(home):
    home.write(".codeium/windsurf/mcp_config.json", "{}")
    install("claude-code", "windsurf")

    assert "in Claude Code:" in add("guard", "pre_tool", "true").stdout


def test_a_failure_of_flex_itself_asks(home):
    hook = {"on": ["pre_tool"], "command": ["true"], "match": "", "timeout": 5}
    hook |= {"imported_from": "~/gone.json", "skip_hosts": 1}
    home.write(".flex/hooks.json", json.dumps({"version": 2, "hooks": {"odd": hook}, "off": []}))

    reply = shell("flex hook run copilot pre_tool", payload("copilot", home.path, command="ls"))

    assert reply["permissionDecision"] == "ask"


@pytest.mark.parametrize("timeout", [1, 5, 7.5, 10, 11, 600])
def test_flex_answers_before_the_host_gives_up(timeout):
    entry = need_of("pre_tool", [ServedHook("flex", ["pre_tool"], "", timeout)])
    assert timeout < user_hooks.event_seconds("pre_tool", timeout) <= entry.seconds - 4

    elsewhere = Handler("slow", {"on": ["stop"], "command": ["true"], "match": "", "timeout": timeout}, Home())
    chain = Chain(Home(), [elsewhere], Event("pre_tool", "cline"))
    assert (chain.wait(), chain.seconds < 120) == ([], True)


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ({"command": ["git", "reset", "--hard"]}, "git reset --hard"),
        ({"command": ["rm", "-r", "my files"]}, "rm -r 'my files'"),
        ({"command": ["bash", "-lc", "cd a && ls"]}, "cd a && ls"),
        ({"commands": ["ls", "pwd"]}, "ls\npwd"),
    ],
)
def test_a_command_in_a_list_is_read_and_replaced_as_one_line(arguments, line):
    event = Event("pre_tool", "codex")
    tools.describe(event, "shell", arguments)
    assert event.command == line

    tools.describe(event, "shell", tools.with_command(arguments, "echo 'a b'"))
    assert event.command == "echo 'a b'"


def test_a_match_that_holds_in_some_hosts_only_is_pointed_out():
    assert "the kind web holds in all" in add("a", "pre_tool", "true", "--match=WebFetch").stderr
    assert "holds in all" not in add("b", "pre_tool", "true", "--match=Bash|Edit|Write").stderr


def test_continue_false_ends_the_turn_or_tells_the_agent_to(home):
    add("brake", "post_tool", says(**{"continue": False, "stopReason": "Over budget."}), "--on=stop", "--format=claude")
    add("check", "stop", says(deny="Tests fail."))
    sent = payload("codex", home.path, command="ls")

    for host in ("claude-code", "gemini"):
        reply = shell(f"flex hook run {host} post_tool", sent)
        assert (reply["continue"], reply["stopReason"]) == (False, "Over budget.")
    assert "end your turn" in shell("flex hook run codex post_tool", sent)["hookSpecificOutput"]["additionalContext"]
    assert shell("flex hook run codex stop", {"session_id": "s1"}) == {"systemMessage": "Over budget."}


def test_an_import_adds_no_entry_to_a_host_that_runs_the_hook_itself(home):
    theirs = {"PermissionRequest": [{"hooks": [{"type": "command", "command": "true"}]}]}
    settings = home.write(".claude/settings.json", json.dumps({"hooks": theirs}))
    install("claude-code", "codex")
    before = settings.read_bytes()

    run("hook", "import")

    assert settings.read_bytes() == before
    assert lines(home / ".codex/hooks.json", "PermissionRequest")
