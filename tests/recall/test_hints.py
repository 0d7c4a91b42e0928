"""Hints at tool calls, the brief's outcomes, and carrying on from another host."""

import json
import shutil
from string import ascii_lowercase

import pytest

from flex.base.home import Home
from flex.history.calls.error_keys import errors_in
from flex.hooks import faults
from flex.recall import carry_on
from tests.cell.repositories import repository
from tests.history.readers.transcripts import CWD, Claude, Codex, exited
from tests.recall.remembering import ask, build, fire, items

NO_YAML = (
    "Traceback (most recent call last):\n  File \"/tmp/a1/run.py\", line 3\nModuleNotFoundError: No module named 'yaml'"
)
UNCHECKED = (
    "[lint:go] pay/{}: Error return value of `io.Copy` is not checked (errcheck)\n[lint:go] \tio.Copy(w, r)\n1 issues:"
)
NO_GO = "zsh:1: command not found: go"
RESET = "error: connection reset by the package mirror"
TIMEOUT = "error: the staging database refused the connection"
LOCKED = "fatal: ledger snapshot is locked by another writer"
IN_USE = "fatal: Unable to create the index lock: another git process is running"
NO_RATE = "E   LookupError: no rate for currency 'NOK'"
GENERIC = "make: *** [Makefile:3: test] Error 1\nerror: command failed with exit code 1"


def run(claude, command, output="", *, failed=False):
    return claude.tool("Bash", {"command": command}, f"Exit code 1\n{output}" if failed else output, error=failed)


def edit(claude, name, old, new):
    return claude.tool("Edit", {"file_path": f"{CWD}/{name}", "old_string": old, "new_string": new}, "Done")


def troubled():
    claude = Claude("troubled").user("Get the checks green")
    for command, error, step, passing in (
        ("python run.py", NO_YAML, lambda: run(claude, "pip install pyyaml"), ""),
        ("npm run sync", RESET, lambda: run(claude, "sleep 5"), ""),
        ("./migrate.sh", TIMEOUT, lambda: edit(claude, "README.md", "A shop.", "A small shop."), ""),
        ("./snapshot.sh", LOCKED, lambda: run(claude, "git fetch origin"), ""),
        ("git add .", IN_USE, lambda: run(claude, "rm -f .git/index.lock"), ""),
        ("make test", GENERIC, lambda: run(claude, "npm install"), "3 passed"),
        ("pytest", NO_RATE, lambda: edit(claude, "rates.py", '"EUR": 1,', '"EUR": 1,\n"NOK": 11,'), "3 passed"),
    ):
        run(claude, command, error, failed=True)
        step()
        run(claude, command, passing)
    run(claude, "golangci-lint run 2>&1 | tail -5", UNCHECKED.format("a.go:7:2"))
    edit(claude, "notes.md", "a", "b")
    edit(claude, "pay/a.go", "io.Copy(w, r)", "io.Copy(w, r) //nolint:errcheck // a drain")
    run(claude, "golangci-lint run 2>&1 | tail -5", "0 issues.")
    return claude.assistant("All green.")


def wavering():
    claude = Claude("wavering", day=2).user("Speed up the totals")
    edit(claude, "totals.py", "return sum(rows)", "return cached_total(rows)")
    edit(claude, "tax.py", "return tax(rows)", "return print_each_rate(rows)")
    claude.assistant("That was only to debug it, so I will revert the extra output now.")
    edit(claude, "tax.py", "return print_each_rate(rows)", "return tax(rows)")
    edit(claude, "fees.py", "return fees(rows)", "return rounded_fees(rows)")
    claude.assistant("Rounding may be what breaks the export. Reverting it for now.")
    edit(claude, "fees.py", "return rounded_fees(rows)", "return fees(rows)")
    claude.assistant("Done.").user("Revert the cache: it serves stale totals after a refund")
    edit(claude, "totals.py", "return cached_total(rows)", "return sum(rows)")
    edit(claude, "fees.py", "return fees(rows)", "return rounded_fees(rows)")
    return claude.assistant("The cache is gone.")


def failing(error, command="make check", **options):
    return fire("tool_failure", tool_kind="shell", command=command, error=f"Exit code 1\n{error}", **options)


def editing(path, name="pre_tool", **options):
    return fire(name, tool_kind="edit", paths=[str(path)], **options)


def shell(command, name="pre_tool", **options):
    return fire(name, tool_kind="shell", command=command, **options)


def test_no_way_to_delete_kill_or_force_is_handed_on(home):
    steps = {
        "git push -f origin topic": False,
        "git push origin +topic": False,
        "git push origin :topic": False,
        "git push --force-with-lease=topic:1a2b3c4": False,
        "git push --delete origin topic": False,
        "git clean -xdf": False,
        "git stash drop": False,
        "git checkout -- . && git pull": False,
        "lsof -ti:3000 | xargs kill -9; npm install": False,
        "npx prisma migrate reset": False,
        "docker compose down -v && docker compose up -d": False,
        "git push -u origin fix/force-kill": True,
        "pip install -f wheels pyyaml": True,
    }
    rewordings = {
        "git push --force": False,
        "CI=1 git push || rm -rf .git/hooks": False,
        "CI=1 git push": True,
    }
    claude, expected = Claude().user("Publish it"), {}
    for letter, (line, is_handed_on) in zip(ascii_lowercase, (steps | rewordings).items(), strict=False):
        error = f"error: the mirror zone{letter} rejected this update without --force"
        expected[line] = error, is_handed_on
        run(claude.user("Again"), "git push", error, failed=True)
        run(claude, line)
        if line in steps:
            run(claude, "git push")
    build(claude.assistant("Pushed."), home=home)

    wrong = [line for line, (error, is_handed_on) in expected.items() if bool(failing(error)) != is_handed_on]

    assert wrong == []


def test_a_failure_gets_the_fix_of_that_very_error_and_of_no_other(home, flex):
    codex = Codex("launcher", day=3).user("Run the tests")
    codex.tool("exec_command", {"cmd": "go test ./..."}, exited(127, NO_GO))
    codex.tool("exec_command", {"cmd": "mise exec -- go version"}, exited(0, "go1.26"))
    claude = troubled()
    build(claude, codex.assistant("Go comes from mise."), home=home)

    for error, fix in {
        NO_YAML.replace("a1", "b2"): "running `pip install pyyaml`",
        NO_RATE: 'adding `"NOK": 11,` to rates.py',
        NO_GO: "starting it as `mise exec -- go`",
    }.items():
        (line,) = items(failing(error))
        assert line.endswith(f"was put right by {fix}")
    for error in (NO_YAML.replace("yaml", "toml"), NO_RATE.replace("NOK", "SEK"), RESET, TIMEOUT, LOCKED, GENERIC, ""):
        assert failing(error) == "", error

    assert failing(IN_USE) == "", "what deletes or forces is never handed on"

    lint = {"stdout": UNCHECKED.format("b.go:91:4"), "stderr": ""}
    assert "to `io.Copy(w, r) //nolint:errcheck // a drain` in a.go" in shell(
        "make lint | tail", "post_tool", tool_output=lint
    )
    assert shell("grep 'errcheck|x' old.log | head", "post_tool", tool_output=lint) == ""

    assert failing(NO_YAML, session="s1") and not failing(NO_YAML, session="s1")
    assert failing(NO_YAML, session="s1", agent_id="helper")
    assert flex.json("hook", "log")[-1]["reason"] == "a command failed as it did before"
    assert not failing(NO_YAML, session=claude.id) and not failing(NO_YAML, cwd="/home/dev/blog")
    assert not failing(NO_YAML, host="goose")

    for name in ("hints", "recall"):
        flex("hook", "off", name)
        assert not failing(NO_YAML)
        flex("hook", "on", name)
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["codex"]\n')
    assert not failing(NO_YAML) and failing(NO_YAML, host="claude-code")
    flex("forget", "--session", claude.id, "--yes")
    assert not failing(NO_YAML, host="claude-code")


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("error: push to http://h:8001/a: http 408", "error: push to http://h:9002/b: http 408", True),
        ("error: push to remote: http 408", "error: push to remote: http 400", False),
        (
            "fatal: could not fetch 8207456117813d7e from promisor",
            "fatal: could not fetch 7cf29330b16a from promisor",
            True,
        ),
        ("\x1b[31merror\x1b[0m: linker `cc` not found\r", "error: linker `cc` not found", True),
        ("a.ts(3,1): error TS2304: Cannot find name 'Foo'.", "b.ts(9,2): error TS2304: Cannot find name 'Foo'.", True),
        ("a.ts(3,1): error TS2304: Cannot find name 'Foo'.", "a.ts(3,1): error TS2304: Cannot find name 'Bar'.", False),
    ],
)
def test_a_key_keeps_what_the_error_says_and_drops_what_varies(one, other, is_same):
    (first,), (second,) = errors_in(one), errors_in(other)
    assert (first.key == second.key) is is_same


def test_a_first_edit_gets_what_was_undone_there_and_stayed_out(home):
    build(wavering(), home=home)

    (line,) = items(editing(f"{CWD}/totals.py", session="s1"))

    assert "In totals.py, `return cached_total(rows)` was tried and undone: Revert the cache: it serves stale" in line
    assert not editing(f"{CWD}/totals.py", session="s1")
    assert not any(editing(f"{CWD}/{name}") for name in ("tax.py", "fees.py", "old/totals.py", "subtotals.py"))
    # Gemini CLI takes nothing before a call.
    assert not editing(f"{CWD}/totals.py", host="gemini") and editing(f"{CWD}/totals.py", "post_tool", host="gemini")


def test_notes_come_at_their_file_and_before_a_commit_or_push(home, flex):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    lint, cents = "Run make lint before you push", "Amounts here are whole cents"
    flex("remember", lint, cwd=shop)
    flex("remember", "The relay's push path buffers each commit in memory", cwd=shop)
    flex("remember", cents, "--paths", "pay", cwd=shop)

    def texts(block):
        return [line.partition(": ")[2] for line in items(block)]

    assert texts(editing(shop / "pay/cards.py", cwd=shop)) == [cents]
    assert not editing(shop / "payroll.py", cwd=shop) and not editing(blog / "pay/cards.py", cwd=blog)
    for command in ("git add . && git commit -m 'x'", "CI=1 git -C . -c a.b=c push"):
        assert texts(shell(command, cwd=shop)) == [lint]
    for command in ("git log --grep commit", "echo 'git push'", "git stash push"):
        assert not shell(command, cwd=shop)
    assert texts(ask("ok, commit and push", cwd=shop, session="s1")) == [lint]
    assert not shell("git push", cwd=shop, session="s1")

    # Notes that came with a clone wait for the user's word.
    shutil.copytree(shop / ".flex", blog / ".flex")
    assert not shell("git push", cwd=blog) and not editing(blog / "pay/cards.py", cwd=blog)


def test_the_brief_has_branch_and_outcome_and_another_host_can_carry_on(home):
    claude = Claude("refunds", day=2)
    claude.common["gitBranch"] = "fix/refunds"
    claude.user("Stop refunds from being paid twice")
    run(claude, "git commit -m 'Lock the refund row'", "[fix/refunds 1a2b3c4] Lock the refund row")
    run(claude, "pytest", "1 failed, 2 passed", failed=True)
    claude.assistant("The lock is in. The retry test still fails.")
    build(
        Claude("older").turn("Tidy the invoices", "Tidied."),
        claude,
        Codex(day=3).turn("Add coupons", "Added."),
        home=home,
    )

    assert "paid twice | On fix/refunds: 1 commit; tests failed | Ended: The lock" in fire("session_start")
    recap = ask("Carry on where Claude left off")
    for said in (
        claude.id,
        "Goal: Stop refunds",
        "Branch: fix/refunds",
        "1a2b3c4 Lock the refund row",
        "Open: (failed)",
    ):
        assert said in recap
    assert len(recap) <= 2000 and "coupons" not in recap
    assert "Goal: Stop refunds" in ask("take over from the other agent")
    assert "Goal: Add coupons" in ask("continue the last session")
    assert "Goal: Tidy" in ask("pick up where Claude Code left off on the invoices")
    assert "Goal:" not in ask("Carry on where Claude left off", cwd="/home/dev/blog")
    assert "Goal:" not in ask("continue where we left off", session=claude.id)
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["codex"]\n')
    assert "refunds" not in ask("Carry on where Claude left off")


@pytest.mark.parametrize(
    "prompt",
    [
        "continue",
        "Continue from where you left off.",
        "continue the work on the Codex reader",
        "finish the cursor pagination task",
        "resume should restore the last session cookie",
        "where did Claude leave the config?",
    ],
)
def test_other_prompts_ask_for_no_recap(prompt):
    assert carry_on.asked_in(prompt) is None


def test_the_entries_have_matchers_and_only_ever_add_context(home, flex):
    build(troubled(), home=home)
    flex("install", "claude-code", "codex", "goose", "--no-embed", "--no-mcp")
    claude = json.loads((home / ".claude/settings.json").read_text())["hooks"]
    codex = json.loads((home / ".codex/hooks.json").read_text())["hooks"]

    def matched(hooks, event, tool):
        return [entry["hooks"][0] for entry in hooks.get(event, ()) if tool in entry["matcher"].split("|")]

    for hooks in (claude, codex):
        assert not any(matched(hooks, event, "Read") for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"))
        assert [len(matched(hooks, "PostToolUse", tool)) for tool in ("Bash", "Edit")] == [1, 0]
        assert [len(matched(hooks, "PreToolUse", tool)) for tool in ("Bash", "Edit")] == [1, 1]

    def send(called, **fields):
        payload = {"session_id": "s1", "cwd": CWD, "tool_name": "Bash", "tool_input": {"command": "python run.py"}}
        return flex("hook", "run", "claude-code", called, stdin=json.dumps(payload | fields)).stdout

    assert send("tool_failure", error=NO_YAML) == ""
    assert not faults.since(Home(), 0)
    reply = json.loads(send("hint_failure", error=NO_YAML))
    assert set(reply["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    home.write(".flex/hooks.json", "{")
    assert send("hint_call") == send("hint_call", cursor_version="3") == "" != send("pre_tool")
