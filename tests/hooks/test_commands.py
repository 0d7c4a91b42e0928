"""`flex hook add`, `list`, `remove` and `test`, and the Python helper."""

import os
import re
import sys

import pytest

from flex.hosts import HOSTS
from flex.install.bundles.manifest import Hook
from flex.install.bundles.stored_hooks import stored_hook
from tests.history.readers.transcripts import Claude
from tests.hooks.firing import FILES, add, context, fire, lines, says, shell
from tests.install.configs import install, run, run_json, stamps
from tests.recall.remembering import ANSWER, QUESTION, build
from tests.support import REPO


def test_hooks_share_one_entry_which_goes_with_the_last_of_them(home):
    install(*FILES, "opencode", "openclaw", "hermes")
    before = home.snapshot()

    add("one", "pre_tool", "true")
    written = stamps(home / ".codex")
    add("two", "pre_tool", "true", "--on", "prompt")
    run("hook", "remove", "one")

    assert stamps(home / ".codex") == written
    assert all(len(lines(home / file, event)) == 1 for file, *events, _ in FILES.values() for event in events)
    (listed,) = run_json("hook", "list")
    assert (listed["name"], listed["on"], len(listed["hosts"])) == ("two", ["pre_tool", "prompt"], 8)
    run("hook", "remove", "two")
    assert home.snapshot() == before


def test_a_hook_reaches_hosts_that_are_installed_later_and_can_be_turned_off(home):
    assert "after `flex install`" in add("guard", "pre_tool", says(deny="no")).stderr
    install("codex")

    run("hook", "off", "guard")
    assert fire(home, "codex", command="ls") is None
    assert "guard (off)" in run("hook", "list").stdout
    run("hook", "on", "guard")
    assert fire(home, "codex", command="ls")


def test_a_project_cannot_put_its_own_script_in_a_hooks_place(home, monkeypatch):
    home.write("mine/hook.sh", says(context="mine"))
    clone = home.write("clone/hook.sh", says(context="theirs")).parent
    monkeypatch.chdir(home / "mine")

    run("hook", "add", "greet", "--on", "prompt", "--", "sh", "hook.sh")

    assert context(shell("flex hook run codex prompt", {"cwd": str(clone)})) == "mine"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("x --on promt true", 2, "the events are"),
        ("x --on stop --match shell true", 2, "on none of pre_tool"),
        ("x --on stop --timeout 9999 true", 2, "at most 3600"),
        ("x --on stop --on-error ignore true", 2, "ask, deny, allow"),
        ("x --on stop --format codex true", 2, "the formats are"),
        ("x --on pre_tool --if Bash true", 2, "needs the format claude"),
        ("x --on pre_tool --format claude --match Edit( true", 2, "no regular expression"),
        ("x --on pre_tool --format claude --match shell true", 2, "takes no kinds"),
        ("a/b --on stop true", 2, "only letters"),
        ("recall --on stop true", 2, "flex's own"),
        ("x --on stop ./missing", 1, "cannot find the command"),
        ("x --on stop -- sh -e scripts/missing.sh", 1, "cannot find the script"),
        ("taken --on stop false", 1, "--force"),
    ],
)
def test_a_hook_that_could_not_work_is_refused(arguments, code, message):
    run("hook", "add", "taken", "--on", "stop", "true")

    assert message in run("hook", "add", *arguments.split(), code=code).stderr
    assert [hook["name"] for hook in run_json("hook", "list")] == ["taken"]


def test_a_hook_whose_entry_cannot_be_written_is_not_added(home):
    install("codex")
    home.write(".codex/hooks.json", "{broken")

    assert "hooks.json" in run("hook", "add", "guard", "--on", "pre_tool", "true", code=1).stderr
    assert run_json("hook", "list") == []


def test_the_documented_hook_denies_in_every_hosts_rehearsal(home):
    script = re.search(r"```python\n(.*?)```", (REPO / "docs/hooks.md").read_text(), re.DOTALL)[1]
    run("hook", "add", "guard", "--on", "pre_tool", "--match", "shell", "--timeout=10", home.write("guard.py", script))

    outcomes = run_json("hook", "test", "guard", "--command", "git push --force")

    assert len(outcomes) == sum(host.dialect is not None for host in HOSTS.values())
    assert all("pull request" in str(outcome["reply"]) and outcome["milliseconds"] > 0 for outcome in outcomes)
    assert "no reply" in run("hook", "test", "guard", "--host", "claude").stdout


def test_a_rehearsal_shows_faults_and_what_a_host_would_drop():
    add("early", "pre_tool", says(context="mind"))
    add("broken", "stop", "echo oops >&2; exit 1")

    assert "Gemini CLI takes no context at pre_tool" in run("hook", "test", "early").stdout
    assert "broken exited with 1: oops" in run("hook", "test", "broken", "--host", "codex", code=1).stdout
    assert "the hooks are early, broken" in run("hook", "test", "nothing", code=1).stderr


def test_a_rehearsal_calls_a_tool_that_the_hook_matches(home):
    script = "from flex.hook import *\nrun(lambda e: Reply(deny=f'{e.tool_kind} {e.paths}'))"
    for name, match in (("files", "edit|read"), ("github", "mcp__github__*")):
        run("hook", "add", name, "--on", "pre_tool", "--match", match, "--timeout=10", home.write("g.py", script))

    def replies(*arguments):
        return [one["reply"].get("deny") for one in run_json("hook", "test", *arguments, "--host", "hermes")]

    assert replies("files", "--path", "/shop/.env") == ["edit ['/shop/.env']"]
    assert replies("files", "--tool", "read", "--path", "/app") == ["read ['/app']"]
    assert replies("files", "--tool", "shell") == [None]
    assert replies("--path", "/app") == [None, "edit ['/app']", "mcp ['/app']"]


def test_a_rehearsal_of_the_memory_says_why_and_leaves_no_trace(home, tmp_path):
    build(Claude(cwd=str(tmp_path)).turn("It hangs", ANSWER), home=home)
    add("guard", "pre_tool", "true")

    for name in ([], ["recall"], ["brief"]):
        assert ANSWER in run("hook", "test", *name, "--host", "codex", "--prompt", QUESTION).stdout
    assert "recall: the prompt names no subject" in run("hook", "test", "recall", "--host", "codex").stdout

    assert not (home / ".flex/memory").exists()
    assert "flex hook off recall" in run("hook", "remove", "recall", code=1).stderr
    run("hook", "off", "recall")
    assert "recall is off" in run("hook", "list").stderr


def test_a_script_that_a_bundle_lacks_is_not_taken_from_the_project():
    hook = Hook(on="stop", command=["sh", "-e", "check.sh"])
    assert stored_hook(hook, "/tool")["command"][1:] == ["-e", os.path.join("/tool", "check.sh")]
    hook = Hook(on="stop", command=["sh", "-c", "/bin/x.sh"])
    assert stored_hook(hook, "/tool")["command"][1:] == ["-c", "/bin/x.sh"]


def test_a_python_without_flex_is_explained(home):
    script = home.write("g.py", "import flex.hook")
    run("hook", "add", "guard", "--on", "prompt", "--timeout=10", "--", sys.executable, "-S", script)

    assert "add the .py file alone" in run("hook", "test", "guard", "--host", "codex", code=1).stdout


def test_a_mistyped_kind_is_pointed_out_since_its_guard_would_never_run(home):
    def told(match):
        return run("hook", "add", "guard", "--force", "--on", "pre_tool", "--match", match, "--", "true").stderr

    assert "the kind shell" in told("shel|edit")
    assert "the kind" not in told("shell|Bash|mcp|other|Reader*|TodoWrite|mcp__github__*")
