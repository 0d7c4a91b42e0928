"""Builds that call `flex` must still reach the lexer generator."""

import os
import shlex
import signal
import subprocess

import pytest

from tests.support import BIN, posix_only

pytestmark = posix_only("lexer generator by the name `flex`")
LEXER = """#!/bin/sh
printf 'lexer'; printf ' [%s]' "$@"; echo
[ $# = 0 ] && cat
exit "${LEXER_EXIT:-0}"
"""


@pytest.fixture
def put_on_path(home, monkeypatch):
    """Adds a program named flex to the end of a PATH that starts with ours and has no real lexer."""
    (home / "tools").mkdir()
    (home / "tools/cat").symlink_to("/bin/cat")
    monkeypatch.setenv("PATH", f"{BIN}:{home / 'tools'}")

    def put(folder, script):
        home.write(f"{folder}/flex", script).chmod(0o755)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home / folder}")

    return put


def run(name, *arguments, **options):
    options = options or {"stdin": subprocess.DEVNULL}
    return subprocess.run([BIN / name, *arguments], capture_output=True, text=True, timeout=60, **options)


@pytest.mark.parametrize(
    "call",
    ["x.l", "-o 'my out.c' x.l", "--version", "-V", "-t", "--header-file=x.h -Pzz src/x.ll", "-- x.lex", "scanner"],
)
def test_the_lexers_calls_reach_it_unchanged(call, put_on_path, tmp_path, monkeypatch):
    put_on_path("lexer", LEXER)
    (tmp_path / "scanner").touch()
    monkeypatch.setenv("LEXER_EXIT", "7")

    done = run("flex", *shlex.split(call))

    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == "lexer" + "".join(f" [{word}]" for word in shlex.split(call)) + "\n"


def test_a_grammar_on_stdin_reaches_it(put_on_path):
    put_on_path("lexer", LEXER)
    assert run("flex", input="%%\n").stdout == "lexer []\n%%\n"


def test_our_own_calls_stay_ours(put_on_path, tmp_path):
    put_on_path("lexer", LEXER)
    (tmp_path / "sync").touch()
    (tmp_path / "team").touch()

    assert "Usage: flex sync" in run("flex", "sync", "--help").stdout
    assert "Usage: flex team" in run("flex", "team", "--help").stdout
    assert "No such command" in run("flex", "helth").stderr
    assert "Usage: flex" in run("flex").stdout
    assert run("flexcell", "--version").stdout.startswith("flexcell ")
    assert "lexer" not in run("flexcell", "x.l").stdout


def test_help_in_a_pipe_serves_an_agent_and_a_configure_script(put_on_path):
    put_on_path("lexer", LEXER)
    shown = run("flex", "--help").stdout
    assert "Usage: flex" in shown
    assert shown.endswith("lexer [--help]\n")


def test_without_a_lexer_version_and_help_are_ours_and_its_calls_are_explained(put_on_path):
    assert run("flex", "--version").stdout.startswith("flexcell ")
    assert "lexer" not in run("flex", "--help").stdout
    done = run("flex", "-o", "x.c", "x.l")
    assert done.returncode == 2
    assert "lexer generator" in done.stderr


def test_shims_and_getflex_are_passed_over_without_a_loop(put_on_path):
    put_on_path("shim", f'#!/bin/sh\nexec {BIN}/flex "$@"\n')
    put_on_path("getflex", "#!/bin/false\nfrom flex.cli import main\n")
    assert "lexer generator" in run("flex", "x.l").stderr
    assert run("flex", "--help").stdout.count("Usage: flex") == 1

    put_on_path("lexer", LEXER)
    assert run("flex", "x.l").stdout == "lexer [x.l]\n"


def test_a_file_in_the_current_folder_is_never_taken_for_the_lexer(put_on_path, home, monkeypatch):
    home.write("clone/flex", LEXER).chmod(0o755)
    monkeypatch.chdir(home / "clone")
    monkeypatch.setenv("PATH", f"{BIN}:.:")
    assert run("flex", "x.l").returncode == 2


def test_the_lexer_gets_ordinary_signals(put_on_path):
    put_on_path("lexer", "#!/bin/sh\nkill -PIPE $$\n")
    assert run("flex", "x.l").returncode == -signal.SIGPIPE


@pytest.mark.parametrize("command", ["team", "import"])
def test_a_file_named_like_a_command_does_not_make_it_the_lexers(command, flex, tmp_path):
    (tmp_path / command).write_text("")
    assert f"flex {command}" in flex(command, "--help").stdout
