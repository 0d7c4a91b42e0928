import json
import os
import sqlite3
from contextlib import closing

import pytest

from flex import FlexError
from flex.base.home import Home
from flex.history.edits.calls import call_changes
from flex.history.edits.changes import gist
from flex.query.caller import Caller
from flex.query.engine import ask
from tests.cell.repositories import apply_patch, bash, commit, edit, git, index, read, repository, write
from tests.history.readers.test_samples import SCRIPTED
from tests.history.readers.transcripts import Claude, Codex

RETRY = """\
import time


def retry(action, attempts=3):
    for attempt in range(attempts):
        if result := action():
            return result
        time.sleep(1)
    return None
"""
BACKOFF = RETRY.replace("time.sleep(1)", "time.sleep(2**attempt)")
FLOODED = "The server is flooded; should we back off?"
BY_HAND = "def greeting(name):\n    print('Welcome back,', name)\n    return None\n"


@pytest.fixture
def project(home):
    return repository(home / "shop")


def why(project, target, host=None):
    answer = ask(Home(), "@why", params={"path": target}, caller=Caller(host, str(project)))
    return {part["query"]: part["results"] for part in answer.rows} | {"notices": " ".join(answer.notices)}


def prompts(project, target):
    return {row["lines"]: row["prompt"] for row in why(project, target)["origins"] if row["lines"]}


def claude(project, prompt, day=1):
    return Claude(prompt, day, cwd=str(project)).user(prompt)


@pytest.fixture
def story(home, project):
    first = claude(project, "Write a helper that retries a flaky action").assistant("A plain loop will do.")
    write(first, project / "retry.py", RETRY).assistant("It tries three times.")
    commit(project, "Add retry", {"retry.py": RETRY}, date="2026-03-01T10:00:00Z")
    second = Codex(day=2, cwd=str(project)).turn(FLOODED, "We should.")
    second.user("yes").tool("exec_command", {"cmd": "rg nothing"}, "Process exited with code 1\nOutput:\n")
    second.tool("exec_command", {"cmd": "pip install tenacity"}, "Exit code: 1\nOutput:\nERROR: no network")
    second.tool(
        "apply_patch", "*** Begin Patch\n*** Update File: retry.py\n@@\n-nap()\n+tenacity()\n*** End Patch", "error: no"
    )
    second.assistant("Without the library, I will double the wait by hand.")
    apply_patch(
        second,
        "*** Update File: retry.py\n@@\n-        time.sleep(1)\n+        time.sleep(2**attempt)",
    )
    index(home, first, second.assistant("It backs off now."))
    return commit(project, "Back off", {"retry.py": BACKOFF}, date="2026-03-02T10:00:00Z")


def test_a_line_leads_to_its_edit_prompt_explanation_failures_and_commit(project, story):
    answer = why(project, "retry.py:8")
    (origin,) = answer["origins"]
    assert origin | {"id": None, "created_at": None} == {
        **dict.fromkeys(("id", "created_at", "note", "earlier_prompt", "commit_session")),
        "lines": "8",
        "written_by": "codex",
        "tool_name": "apply_patch",
        "change": "        time.sleep(2**attempt)",
        "prompt": FLOODED,
        "proposal": "We should.",
        "follow_up": "yes",
        "explanation": "Without the library, I will double the wait by hand.",
        "conclusion": "It backs off now.",
        "commit": f"{story[:10]} Back off",
    }
    assert [(row["tried"], row["error"]) for row in answer["failed_attempts"]] == [
        ("pip install tenacity", "ERROR: no network"),
        ("tenacity()", "error: no"),
    ]


@pytest.mark.parametrize("how", ["committed", "staged", "plain", "cloned"])
def test_lines_are_followed_through_renames_moves_and_formatting(home, project, story, how):
    if how == "plain":
        (project / "retry.py").rename(project / "again.py")
    else:
        git(project, "mv", "retry.py", "again.py")
    if how in ("committed", "cloned"):
        commit(project, "Rename")
    if how == "cloned":
        git(home.path, "clone", project, "fresh")
        project = home / "fresh"
    (project / "again.py").write_bytes(
        (BY_HAND + BACKOFF.replace("    ", "\t").replace("**", " ** ")).replace("\n", "\r\n").encode()
    )
    if how == "plain":
        git(project, "add", "--intent-to-add", "again.py")
    assert prompts(project, "again.py") == {
        "4-10, 12": "Write a helper that retries a flaky action",
        "11": FLOODED,
        "1-3": None,
    }


def test_the_command_tells_a_person(flex, project, story):
    (project / "retry.py").write_text(BACKOFF + BY_HAND)
    (project / "scratch.txt").write_text("only mine\n")
    told = flex("why", "retry.py:8-10", cwd=project).stdout
    assert "line 8: codex, 2026-03-02" in told
    assert "pip install tenacity\n          -> ERROR: no network" in told
    assert "line 10: not in the history" in told
    assert "   7 |             return result\n>  8 |         time.sleep(2**attempt)\n" in told
    assert flex.json("why", "scratch.txt", cwd=project)[1]["results"][0]["written_by"] == "not in the history"
    for target, said in (
        ("retry.py:99", "last line is 12"),
        ("retry.py:0", "count from 1"),
        (".", "not a file"),
        ("no.py", "no file"),
    ):
        assert said in flex("why", target, cwd=project, code=1).stderr


def test_rewriting_a_file_does_not_claim_the_lines_that_it_kept(home, project):
    path = project / "app.py"
    first = write(read(claude(project, "Add retrying"), path, BY_HAND), path, BY_HAND + RETRY, "Updated")
    second = write(read(claude(project, "Back off", 2), path, BY_HAND + RETRY), path, BY_HAND + BACKOFF, "Updated")
    index(home, first, second)
    path.write_text(BY_HAND + BACKOFF)
    assert prompts(project, "app.py") == {"4-10, 12": "Add retrying", "11": "Back off", "1-3": None}


def test_a_line_that_was_committed_before_a_blind_rewrite_is_not_the_agents(home, project):
    made = commit(project, "Greet", {"app.py": BY_HAND}, date="2026-02-01T00:00:00Z")
    index(home, bash(claude(project, "Add retrying"), f"cat > app.py <<'EOF'\n{BY_HAND}{RETRY}EOF"))
    (project / "app.py").write_text(BY_HAND + RETRY)
    assert prompts(project, "app.py") == {"4-12": "Add retrying", "1-3": None}
    assert why(project, "app.py:2")["origins"][0]["commit"] == f"{made[:10]} Greet"


def test_an_edit_within_a_line_gets_that_line_alone(home, project):
    path = project / "limits.py"
    session = write(claude(project, "Set the limits"), path, "retries = 3\nworkers = 5\nport = 8500\nname = 'old'\n")
    edit(session.user("More retries"), path, "3", "5")
    index(home, bash(session.user("Rename it"), "sed -i 's/old/new/' limits.py && false", "Exit code 1", error=True))
    path.write_text("retries = 5\nworkers = 5\nport = 8500\nname = 'new'\n")
    assert prompts(project, "limits.py") == {"2-3": "Set the limits", "1": "More retries", "4": "Rename it"}


def test_moving_lines_is_not_writing_them_but_bringing_them_back_is(home, project):
    path = project / "app.py"
    session = write(claude(project, "Write both"), path, BY_HAND + RETRY)
    edit(
        edit(session.user("Move the greeting down"), path, BY_HAND, ""),
        path,
        "(1)\n    return None\n",
        "(1)\n    return None\n" + BY_HAND,
    )
    edit(session.user("Back off"), path, "        time.sleep(1)", "        time.sleep(2**attempt)")
    edit(session.user("Undo that"), path, "        time.sleep(2**attempt)", "        time.sleep(1)")
    index(home, session)
    path.write_text(RETRY + BY_HAND)
    assert prompts(project, "app.py") == {"1-7, 9-12": "Write both", "8": "Undo that"}
    (attempt,) = why(project, "app.py:8")["failed_attempts"]
    assert (attempt["outcome"], attempt["tried"]) == ("replaced", "time.sleep(2**attempt)")


def test_code_from_another_file_or_a_script_is_found_and_marked(home, project):
    session = write(claude(project, "Write a retry helper"), project / "helpers.py", RETRY)
    script = (
        f"python - <<'EOF'\nopen('app.py', 'a').write('''\n{BY_HAND}print(greeting('every single visitor'))\n''')\nEOF"
    )
    index(home, bash(session.user("Greet people"), script))
    commit(project, "Add", {"helpers.py": "", "app.py": RETRY + BY_HAND + "print(greeting('every single visitor'))\n"})
    notes = {row["lines"]: row["note"] for row in why(project, "app.py")["origins"]}
    assert notes["1-9"] == f"written in {project}/helpers.py"
    assert notes["10-13"].startswith("likely")


def test_short_and_repeated_lines_are_placed_by_their_neighbours_or_their_number(home, project):
    path = project / "plan.js"
    text = "function firstOfAllSteps() {{\n  {};\n}}\n{};\nlastOfAllTheSteps();\n"
    text += "ok = {flag};\nsomethingInBetween();\nok = {flag};\n"
    session = write(claude(project, "Plan"), path, text.format("one()", "two()", flag=0))
    edit(session.user("Swap one"), path, "one();", "anotherFirstThing();")
    edit(session.user("Swap two"), path, "two();", "anotherSecondThing();")
    thread = Codex(day=2, cwd=str(project)).user("Tick")
    index(home, session, apply_patch(thread, "*** Update File: plan.js" + "\n@@\n-ok = 0;\n+ok = 1;" * 2))
    path.write_text(text.format("anotherFirstThing()", "anotherSecondThing()", flag=1))
    assert prompts(project, "plan.js") == {"1, 3, 5, 7": "Plan", "2": "Swap one", "4": "Swap two", "6, 8": "Tick"}


def test_a_line_keeps_its_author_when_an_edit_changes_all_around_it(home, project):
    path = project / "timer.js"
    before, after = "// Start the next session\ngo();\n", "// Wait a moment first\nlater(() => {\n  go();\n});\n"
    index(home, edit(write(claude(project, "Start"), path, before).user("Wait"), path, before, after))
    path.write_text(after)
    assert prompts(project, "timer.js") == {"3": "Start", "1-2, 4": "Wait"}


def test_a_command_that_may_have_written_the_lines_is_named(home, flex, project):
    session = bash(claude(project, "Generate it"), "protoc api.proto > api.py")
    index(home, session)
    (project / "api.py").write_text(RETRY)
    told = flex("why", "api.py:4", cwd=project).stdout
    assert "line 4: not in the history" in told
    assert f"may have written them: {session.id}_2" in told

    commit(project, "Before that command", date="2026-02-27T00:00:00Z")
    assert session.id not in flex("why", "api.py:4", cwd=project).stdout


def test_the_request_is_neither_a_go_ahead_nor_a_bare_command(home, project):
    def typed(name):
        return f"<command-name>/{name}</command-name>\n<command-args></command-args>"

    path = project / "app.py"
    steps = ["first_of_all_the_steps()", "second_of_all_the_steps()", "third_of_all_the_steps()", "last_of_the_steps()"]
    session = claude(project, "Lay out the import job").assistant("Shall I?").user(typed("remote-control"))
    write(session, path, f"{steps[0]}\n# end\n")
    for prompt, step in zip(("ok, let's do option 2", typed("simplify"), "fix the lint"), steps[1:], strict=True):
        edit(session.user(prompt), path, "# end", f"{step}\n# end")
    index(home, session)
    path.write_text("\n".join(steps))
    assert [(row["prompt"], row["follow_up"], row["earlier_prompt"]) for row in why(project, "app.py")["origins"]] == [
        ("Lay out the import job", None, None),
        ("Lay out the import job", "ok, let's do option 2", None),
        ("Lay out the import job", "/simplify", None),
        ("fix the lint", None, "Lay out the import job"),
    ]


def test_an_agent_is_shown_the_asked_line_of_a_long_edit_among_its_neighbours(home, project):
    lines = [f"    value_{number} = compute_the_value({number})" for number in range(200)]
    index(home, write(claude(project, "Compute the values"), project / "app.py", "\n".join(lines)))
    (project / "app.py").write_text("\n".join(["import os", *lines]))
    answer = why(project, "app.py:152")
    assert (answer["origins"][0]["change"], answer["file"][0]["code"]) == ("\n".join(lines[148:153]), None)


@pytest.mark.parametrize(
    ("written", "formatted"),
    [
        ("total = add(first_price, second_price)\n", "total = add(\n    first_price,\n    second_price,\n)\n"),
        ("total = add(\n    first_price,\n    second_price,\n)\n", "total = add(first_price, second_price)\n"),
        ("ok = is_in_stock and is_paid_for\n", "ok = (\n    is_in_stock\n    and is_paid_for\n)\n"),
        (
            "const all = items.filter(x => x.ok).map(price)\n",
            "const all = items\n  .filter((x) => x.ok)\n  .map(price);\n",
        ),
        (
            "// Prices are kept in\n// cents to avoid rounding.\n",
            "// Prices are kept in cents to\n// avoid rounding.\n",
        ),
    ],
)
def test_lines_that_a_formatter_split_or_joined_keep_their_author(home, project, written, formatted):
    path = project / "app.txt"
    index(home, edit(claude(project, "Sum the prices"), path, "pass\n", written))
    path.write_text(formatted)
    assert list(prompts(project, "app.txt").values()) == ["Sum the prices"]
    path.write_text(formatted.replace("rice", "ence").replace("paid", "cared"))
    assert None in prompts(project, "app.txt").values()


def test_a_sub_agents_edit_leads_to_the_users_prompt(home, project):
    parent = claude(project, "Make the client survive outages")
    helper = Claude("a1", cwd=str(project), parent=parent)
    helper.clock = parent.clock
    index(home, parent, write(helper.user("Write retry.py").assistant("Writing it."), project / "retry.py", RETRY))
    (origin,) = why(project, "retry.py:4")["origins"]
    assert (origin["prompt"], origin["explanation"]) == ("Make the client survive outages", "Writing it.")


def test_a_file_that_is_gone_is_explained_from_the_history(project, story):
    (project / "retry.py").unlink()
    assert prompts(project, "retry.py") == {"1-7, 9": "Write a helper that retries a flaky action", "8": FLOODED}
    assert "not read from the disk" in why(project, "retry.py")["notices"]


def test_a_line_with_a_secret_is_matched_and_not_shown(home, project):
    text = f'TOKEN = "ghp_{"a1B2c3" * 6}"\n'
    index(home, write(claude(project, "Store the token"), project / "keys.py", text))
    (project / "keys.py").write_text(text)
    answer = why(project, "keys.py:1")
    assert answer["origins"][0]["prompt"] == "Store the token"
    assert "a1B2c3" not in json.dumps(answer)


def outcome(project, target, host=None):
    try:
        return why(project, target, host)
    except FlexError as error:
        return str(error)


def test_an_agent_learns_nothing_of_files_that_it_may_not_know(home, project):
    other = repository(home / "other")
    commit(other, "Add", {"a.py": BY_HAND})
    os.symlink(home / "secret.txt", project / "link.py")
    commit(project, "Link")
    session = write(claude(project, "Guess"), project / "guess.txt", BY_HAND)
    index(home, bash(session, f"mv guess.txt {home / 'secret.txt'}; echo x > .env"))
    targets = [f"{target}:2" for target in (home / "secret.txt", ".env", "link.py", "../other/a.py", "untracked.py")]
    (other / "a.py").unlink()
    before = [outcome(project, target) for target in targets]
    for path in (home / "secret.txt", project / ".env", other / "a.py", project / "untracked.py"):
        path.write_text("first\n" + BY_HAND)
    assert [outcome(project, target) for target in targets] == before


def test_a_hosts_limits_hold_for_the_history_and_the_disk(home, project, story):
    git(home.path, "clone", project, "public")
    index(home, claude(home / "public", "Hello", 3))
    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["~/public"]\n')
    assert "no agent that flex knows of" in outcome(project, "retry.py:8", "codex")
    assert [row["written_by"] for row in why(home / "public", "retry.py:8", "codex")["origins"]] == [
        "not in the history"
    ]
    assert why(home / "public", "retry.py:8")["origins"][0]["written_by"] == "codex"


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n-old\n+new\n*** End Patch"
SHAPES = [
    ("MultiEdit", {"edits": [{"old_string": "old", "new_string": "new"}]}),
    ("NotebookEdit", {"new_source": "new"}),
    ("edit", {"oldString": "old", "newString": "new"}),
    ("edit", {"old_str": "old", "new_str": "new"}),
    ("edit", {"edits": [{"oldText": "old", "newText": "new"}]}),
    ("edit", {"before": "old", "after": "new"}),
    ("create", {"file_text": "new"}),
    ("Write", {"contents": "new"}),
    ("tool_call", {"id": "write", "args": {"content": "new"}}),
    ("text_editor", {"diff": "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new"}),
    ("apply_patch", {"patchText": PATCH}),
    ("apply_patch", {"changes": {"a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n keep\n-old\n+new\n"}}}),
    ("shell", {"command": ["apply_patch", PATCH]}),
    ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ("exec", {"input": f"await tools.apply_patch({json.dumps(PATCH)})"}),
]


@pytest.mark.parametrize(("tool", "arguments"), SHAPES)
def test_every_hosts_way_of_editing_is_read(tool, arguments):
    assert gist(call_changes(tool, arguments, "/work"), 80) == "new"


def test_an_odd_path_is_refused_plainly(project, story):
    for target in ("\0", ":", ":3", "/", "~", "a" * 5000, "../" * 40, "C:\\x\\y.py:2", "%"):
        assert "no agent that flex knows of" in outcome(project, target), target


@pytest.mark.parametrize("name", SCRIPTED)
def test_an_edit_that_another_host_really_made_is_explained(home, shared, flex, name):
    path, sample = SCRIPTED[name][0], (shared / "transcripts/generated" / name).read_text()
    if name.endswith(".sql"):
        with closing(sqlite3.connect(home.write(path, ""))) as db:
            db.executescript(sample)
    else:
        home.write(path, sample)
    host = name.partition("/")[0].removesuffix("-cli")
    flex("init", "--module", host, "--no-embed")
    (origin,) = [row for row in why(home.path, "retry.py")["origins"] if row["id"]]
    assert (origin["written_by"], "5" in origin["change"]) == (host, True)
    assert "Raise the retry limit to 5" in origin["prompt"]


def test_of_two_sessions_in_one_second_the_one_that_made_the_file_came_first(home, project, monkeypatch):
    monkeypatch.setattr(Claude, "tick", lambda self: "2026-03-01T09:00:00.000Z")
    made = write(claude(project, "Write it").assistant("Thinking.").assistant("Now."), project / "retry.py", RETRY)
    changed = edit(claude(project, "Back off"), project / "retry.py", "time.sleep(1)", "time.sleep(2**attempt)")
    (project / "retry.py").write_text(BACKOFF)
    index(home, made, changed)
    assert prompts(project, "retry.py") == {"1-7, 9": "Write it", "8": "Back off"}
