"""What holds for every command. The tour in test_running.py adds what shows only when each really runs."""

import errno
import json
import os
import pkgutil
import subprocess
import sys

import pytest

from flex.cli import commands as package
from flex.cli.app import run
from tests.support import BIN
from tests.surface.command_line import commands


def test_every_command_takes_json_and_says_what_it_does():
    assert [name for name, each in commands().items() if not any("--json" in p.opts for p in each.params)] == []
    assert [name for name, each in commands().items() if not each.help] == []


def test_bad_usage_exits_2_with_a_hint_and_changes_nothing(home, capfd):
    # `flex hook run` always exits 0, since hosts read other codes as an order to block.
    for name in commands().keys() - {"hook run"}:
        assert run([*name.split(), "--no-such-flag"]) == 2, name
        plain = capfd.readouterr()
        assert plain.out == "" and f"hint: see `flex {name} --help`" in plain.err

        assert run([*name.split(), "--json", "--no-such-flag"]) == 2, name
        assert json.loads(capfd.readouterr().out).keys() == {"error", "hint"}
    assert home.snapshot(ignore=()) == {}


def test_a_short_flag_has_one_meaning():
    options = [param.opts for each in commands().values() for param in each.params if len(param.opts) > 1]
    assert {tuple(flags) for flags in options} == {("--yes", "-y"), ("--limit", "-n"), ("--limit", "-k")}


def test_help_fits_a_screen_and_starts_with_the_everyday_commands(flex):
    lines = flex("--help", env={"COLUMNS": "80"}).stdout.splitlines()
    listed = [line.split()[0] for line in lines if line.startswith("  ")]
    modules = [module.name.removesuffix("_") for module in pkgutil.iter_modules(package.__path__)]

    assert len(lines) <= 60
    assert listed[:3] == ["search", "sessions", "show"]
    assert sorted(listed) == sorted(modules), "each command has one line"


def test_text_that_the_terminal_cannot_encode_does_not_end_a_command(flex):
    flex("remember", "The café opens at nine")
    assert "caf\\xe9" in flex("notes", "list", env={"PYTHONIOENCODING": "ascii"}).stdout


def unread(*arguments, stderr=subprocess.PIPE):
    """Run with a reader that has left. `stderr=None` sends the notes there too."""
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run([BIN / "flex", *arguments], stdout=pipe, stderr=stderr or pipe)


@pytest.mark.parametrize(
    ("arguments", "code"), [(["hosts"], 0), (["--help"], 0), (["health"], 1), (["health", "--json"], 1)]
)
def test_a_reader_that_has_left_changes_no_exit_code(arguments, code):
    done = unread(*arguments)
    assert (done.returncode, done.stderr) == (code, b"")


def test_a_reader_that_has_left_does_not_cut_the_work_short(flex):
    assert unread("install", "claude", "--no-embed", stderr=None).returncode == 0
    assert [cell["name"] for cell in flex.json("status")] == ["claude_code"]
    assert unread("search", "--json", "SELECT nothing", stderr=None).returncode == 1


def test_a_broken_pipe_of_its_own_is_a_failure(monkeypatch, capfd):
    def list_cells(home):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr("flex.cell.registry.list_cells", list_cells)
    for name in ("stdout", "stderr"):
        # typer replaces both.
        monkeypatch.setattr(sys, name, getattr(sys, name))
    assert run(["status"]) == 1
    assert "flex: Broken pipe" in capfd.readouterr().err
