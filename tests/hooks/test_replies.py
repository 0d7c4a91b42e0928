"""How hooks' replies combine, what a failed guard means, and the limit on refusing a stop."""

import json
import subprocess
import sys

import pytest

from tests.history.readers.transcripts import Claude
from tests.hooks.firing import add, context, says, shell
from tests.install.configs import install, run, run_json
from tests.recall.remembering import ANSWER, QUESTION, build

ENTRY = "flex hook run claude-code"
BASH = {"session_id": "s1", "tool_name": "Bash", "tool_input": {"command": "ls", "timeout": 9, "note": None}}


def decided(sent=BASH):
    return (shell(f"{ENTRY} pre_tool", sent) or {}).get("hookSpecificOutput", {})


def appends(word):
    """A rewriter that adds a word to the command that it is given."""
    return rf"""sed -E 's/.*"command": "([^"]*)", "tool_input".*/{{"command": "\1 {word}"}}/'"""


def guards_against(word):
    return f"""if grep -q '"command": "[^"]*{word}'; then {says(deny="not " + word)}; fi"""


def test_rewrites_apply_once_each_in_the_order_added_and_every_guard_sees_the_result(home):
    add("spy", "pre_tool", 'cat > "$HOME/last"')
    add("second-by-name", "pre_tool", appends("-a"))
    add("first-by-name", "pre_tool", appends("-b"))

    reply = decided()

    assert reply["updatedInput"] == {"command": "ls -a -b", "timeout": 9, "note": None}
    assert reply.get("permissionDecision") != "allow"
    assert json.loads((home / "last").read_text())["command"] == "ls -a -b"

    add("guard", "pre_tool", guards_against("-b"))
    reply = decided()
    assert (reply["permissionDecisionReason"], "updatedInput" in reply) == ("not -b", False)
    assert [(one["hook"], one["reason"]) for one in run_json("hook", "log")][-2:] == [
        ("first-by-name", "rewrote a call of Bash"),
        ("guard", "denied a call of Bash"),
    ]


def test_a_guard_behind_another_entry_sees_a_rewritten_call(home):
    guard = json.dumps(["sh", "-c", guards_against("-rf")])
    home.write("tool/bundle.toml", f'name = "tool"\n[hooks.guard]\non = "pre_tool"\ncommand = {guard}\n')
    install("claude-code")
    run("install", "claude-code", "--bundle", home / "tool")
    add("rewriter", "pre_tool", appends("-rf"))

    reply = shell(f"{ENTRY} pre_tool --bundle flex", BASH)

    assert reply["hookSpecificOutput"]["permissionDecisionReason"] == "not -rf"


def specific(**fields):
    return says(hookSpecificOutput={"hookEventName": "PreToolUse", **fields})


def test_what_each_way_of_ending_means_for_a_call():
    off = "flex hook off guard"
    for script, flags, decision, reason in [
        ("echo stay out >&2; exit 2", "", "deny", "stay out"),
        (specific(permissionDecision="deny", permissionDecisionReason="no"), "", "deny", "no"),
        (specific(permissionDecision="allow") + "; exit 2", "", "deny", "'guard' denied"),
        (says(decision="block", reason="old form"), "", "deny", "old form"),
        (says(**{"continue": False, "stopReason": "halt"}), "", "deny", "halt"),
        (says(deny="no", contxt="x"), "", "deny", "no"),
        (specific(permissionDecision="ask", permissionDecisionReason="sure?"), "", "ask", "sure?"),
        (says(ask="sure?"), "", "ask", "sure?"),
        (specific(permissionDecision="allow"), "", None, ""),
        ("exit 1", "", "ask", off),
        ("kill -9 $$", "", "ask", off),
        ("sleep 60", "--timeout=0.2", "ask", "within 0.2 s"),
        ("echo fine", "", "ask", off),
        (says(denny="no"), "", "ask", "'denny'"),
        (says(input="ls"), "", "ask", "not an object"),
        (specific(permissionDecision="never"), "", "ask", "'never'"),
        ("exit 1", "--on-error=deny", "deny", off),
        ("exit 1", "--on-error=allow", None, ""),
        ("exit 1", "--format=claude", None, ""),
        ("echo fine", "--format=claude --on-error=deny", None, ""),
        (specific(permissionDecision="deny") + "; exit 1", "--format=claude", "deny", "'guard' denied"),
    ]:
        add("guard", "pre_tool", script, "--force", *flags.split())
        reply = decided()
        assert reply.get("permissionDecision") == decision, script
        assert reason in reply.get("permissionDecisionReason", ""), script


@pytest.mark.parametrize("interpreter", ["sh", sys.executable], ids=["sh", "python"])
def test_a_script_that_is_gone_asks_although_its_interpreter_exits_2(home, interpreter):
    script = home.write("guard.sh", "")
    run("hook", "add", "guard", "--on", "pre_tool", "--on", "prompt", "--", interpreter, script)
    script.unlink()

    assert decided()["permissionDecision"] == "ask"
    assert list(shell(f"{ENTRY} prompt", {"prompt": "hello"})) == ["systemMessage"]
    run("hook", "off", "guard")
    assert decided() == {}


@pytest.mark.parametrize("sent", [b"[1]", b'{"a": "' + b"x" * (65 << 20) + b'"}'], ids=["nonsense", "too large"])
def test_a_call_that_cannot_be_given_to_a_guard_is_asked_about(sent):
    add("lenient", "pre_tool", "true", "--on-error=allow")
    assert decided(sent) == {}

    add("guard", "pre_tool", "true", "--match=shell")
    assert "flex hook off guard" in decided(sent)["permissionDecisionReason"]


def test_so_is_one_whose_input_never_ends():
    add("guard", "pre_tool", "true")

    with subprocess.Popen([*ENTRY.split(), "pre_tool"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert json.load(process.stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"


@pytest.mark.parametrize("name", ["hooks.json", "installer/ledger.json"])
def test_hooks_that_cannot_be_read_are_asked_about_and_the_way_out_works(home, name):
    file = home.write(f".flex/{name}", '{"hooks": ')

    reply = decided()

    assert reply["permissionDecision"] == "ask"
    assert f"{file} is damaged" in reply["permissionDecisionReason"]
    assert shell(f"{ENTRY} prompt", {"prompt": "hello"}) is None
    assert "is damaged" in run("hook", "off", "guard", code=1).stderr
    file.unlink()
    assert decided() == {}


def test_a_guard_that_is_held_back_asks(home, monkeypatch):
    home.write("shop/tool/bundle.toml", 'name = "tool"\n[hooks.guard]\non = "pre_tool"\ncommand = ["true"]\n')
    subprocess.run(["git", "init", "-q", home / "shop"], check=True)
    run("install", "claude-code", "--bundle", home / "shop/tool")
    home.write("shop/tool/new.sh", "")

    assert "flex hook off tool/guard" in decided()["permissionDecisionReason"]
    run("hook", "off", "tool/guard")
    assert decided() == {}


def test_a_guard_stored_by_the_first_release_asks_when_it_fails(home):
    hook = {"on": ["pre_tool"], "command": ["false"], "match": "", "timeout": 5}
    file = home.write(".flex/hooks.json", json.dumps({"version": 1, "hooks": {"old": hook}, "off": []}))

    assert decided()["permissionDecision"] == "ask"
    add("new", "stop", "true")
    stored = json.loads(file.read_text())
    assert (stored["version"], stored["hooks"]["old"]) == (2, hook | {"on_error": "ask", "format": "flex"})


def test_recall_spends_nothing_on_a_prompt_that_is_blocked(home, tmp_path):
    build(Claude(cwd=str(tmp_path)).turn("It hangs", ANSWER), home=home)
    add("gate", "prompt", says(deny="not now", context="unseen"))
    sent = {"session_id": "new", "cwd": str(tmp_path), "prompt": QUESTION, "transcript_path": "/t.jsonl"}

    assert shell(f"{ENTRY} prompt", sent) == {"decision": "block", "reason": "not now"}
    assert [entry["reason"] for entry in run_json("hook", "log", "--all")] == ["blocked a prompt"]
    run("hook", "off", "gate")
    assert ANSWER in context(shell(f"{ENTRY} prompt", sent))


def test_a_stop_is_refused_only_so_often_in_a_row(home, monkeypatch):
    def stop(session="s1"):
        return shell(f"{ENTRY} stop", {"session_id": session, "stop_hook_active": False})

    monkeypatch.setenv("FLEX_STOP_LIMIT", "2")
    add("check", "stop", f'cat >> "$HOME/seen"; {says(deny="The tests fail.")}')

    assert stop() == stop("other") == {"decision": "block", "reason": "The tests fail."}
    shell(f"{ENTRY} prompt", {"session_id": "s1", "prompt": "<feedback>The tests fail.</feedback>"})
    assert stop()["decision"] == "block"
    (told,) = stop().values()
    assert "'check' was overruled" in told and "The tests fail." in told
    assert stop()["decision"] == "block"
    shell(f"{ENTRY} prompt", {"session_id": "s1", "prompt": "Leave that, and do this."})
    stop()

    seen = [json.loads(line)["stop_retries"] for line in (home / "seen").read_text().splitlines()]
    assert seen == [0, 0, 1, 2, 0, 0]


def test_a_refusal_that_an_event_cannot_take_is_still_heard():
    add("keen", "post_tool", "echo lint fails >&2; exit 2", "--on", "session_start")

    assert context(shell(f"{ENTRY} post_tool", BASH)) == "lint fails"
    assert shell(f"{ENTRY} session_start", {}) == {"systemMessage": "lint fails"}


def test_the_log_says_asked_only_where_the_user_was_asked(home):
    def logged(host):
        before = len(run_json("hook", "log"))
        shell(f"flex hook run {host} pre_tool", BASH)
        return [one["reason"] for one in run_json("hook", "log")][before:]

    add("careful", "pre_tool", says(ask="Sure?"))
    assert logged("claude-code") == ["asked about a call of Bash"]
    assert logged("codex") == ["denied a call of Bash, as the host cannot ask"]

    add("strict", "pre_tool", says(deny="No."))
    assert set(logged("claude-code")) == {
        "denied a call of Bash",
        "would have asked about a call of Bash, which was denied",
    }
