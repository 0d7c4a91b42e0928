import pytest

from flex import FlexError
from flex.base.home import Home
from flex.query.caller import Caller
from flex.query.engine import ask
from tests.cell.repositories import apply_patch, bash, edit, index, read
from tests.history.readers.transcripts import CWD, Claude, Codex, exited, running

ERROR = "ModuleNotFoundError: No module named 'yaml'"
FAILED = f'Exit code 1\n  File "{CWD}/app.py", line 3\n{ERROR}'


def fix(error, host=None):
    return {part["query"]: part["results"] for part in ask(Home(), f"@fix {error}", caller=Caller(host)).rows}


def test_the_steps_between_an_error_and_the_same_command_passing(home):
    session = bash(Claude().user("Run the tests"), "pytest -q", FAILED, error=True)
    edit(read(session, "app.py", "import yaml"), "app.py", "import yaml", "import yaml as y")
    bash(session, "pytest -q 2>&1 | tail -5", ERROR)
    bash(bash(session, "grep -rn yaml . | head", ERROR), "pytest --version", "pytest 9")
    bash(bash(session, "pip install pyyaml", "ok"), "pytest  -q", "3 passed")
    index(home, bash(session, "git commit -am later").assistant("PyYAML was missing."))
    answer = fix(ERROR)
    (found,) = answer["fixes"]
    assert (found["command"], found["error"], found["explanation"]) == ("pytest -q", ERROR, "PyYAML was missing.")
    assert [(row["step"], row["change"], row["then"]) for row in answer["steps"]] == [
        (f"{CWD}/app.py", "import yaml as y", "failed again"),
        ("pytest --version", None, "passed"),
        ("pip install pyyaml", None, "passed"),
    ]
    assert answer["unresolved"] == []
    pasted = f'Traceback (most recent call last):\n  File "/other/main.py", line 77\n{ERROR} in /other/lib'
    assert fix(pasted.removesuffix(" in /other/lib")) == answer


def test_another_host_may_fix_it_but_not_another_project(home):
    failing = bash(Claude().user("Build"), "make", "Exit code 2\nld: cannot find -lheron", error=True)
    index(home, failing, bash(Claude("blog", 2, "/home/dev/blog").user("Build"), "make", "ok"))
    answer = fix("cannot find -lheron")
    assert (answer["fixes"], [row["command"] for row in answer["unresolved"]]) == ([], ["make"])

    later = apply_patch(Codex(day=3).user("Fix the build"), "*** Update File: Makefile\n@@\n-LIBS = -lheron\n+LIBS =")
    index(home, later.tool("exec_command", {"cmd": "make"}, exited(0, "built")))
    assert [row["change"] for row in fix("cannot find -lheron")["steps"]] == ["LIBS ="]

    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["blog"]\n')
    assert fix("cannot find -lheron", "codex") == {"fixes": [], "steps": [], "unresolved": []}


def test_any_text_is_an_error_to_look_for(home):
    index(home, bash(Claude().user("Build"), "make", "Exit code 2\n错误：找不到模块 heron", error=True))
    assert len(fix("找不到模块")["unresolved"]) == 1
    for text in ('NEAR( "a AND', "limit: x=1 'b", "word " * 500):
        assert fix(text)["fixes"] == []
    with pytest.raises(FlexError, match="needs the words"):
        fix("???")


def test_an_error_that_codex_fetched_after_the_call_had_returned(home):
    thread = Codex().user("Run the tests").tool("exec_command", {"cmd": "pytest"}, running(7, "collecting"))
    thread.assistant("Waiting.").tool("write_stdin", {"session_id": 7}, exited(1, ERROR)).assistant("No YAML here.")
    apply_patch(thread, "*** Update File: app.py\n@@\n-import yaml\n+import json")
    index(home, thread.tool("exec_command", {"cmd": "pytest"}, exited(0, "3 passed")))
    (found,) = fix(ERROR)["fixes"]
    assert (found["command"], found["error"], found["explanation"]) == ("pytest", ERROR, "No YAML here.")
    answer = ask(Home(), "@why app.py:3")
    (file,), _, attempts = (part["results"] for part in answer.rows)
    assert [(row["tried"], row["error"]) for row in attempts] == [("pytest", ERROR)]
    assert file["by_agents"] == "an unknown number of lines" and "line 3 cannot be told" in answer.notices[-1]


def test_the_errors_of_commands_that_ran_side_by_side_are_not_mixed_up(home):
    thread = Codex().user("Check it all")
    thread.tool("exec_command", {"cmd": "pytest"}, running(7)).tool("exec_command", {"cmd": "mypy"}, running(8))
    thread.tool("write_stdin", {"session_id": 7}, exited(1, ERROR))
    index(home, thread.tool("write_stdin", {"session_id": 8}, exited(1, "bad types")))
    assert fix(ERROR)["unresolved"] == []
