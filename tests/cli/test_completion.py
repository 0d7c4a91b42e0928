import subprocess

import pytest

from flex.cli import commands
from flex.cli.app import build
from tests.cell.repositories import index
from tests.history.readers.transcripts import Codex


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("flex unin", "uninstall"),
        ("flexcell sync --no", "--no-embed"),
        ("flex install gem", "gemini"),
        ("flex search --cell co", "codex"),
    ],
)
def test_bash_completes_commands_flags_hosts_and_cells(home, line, offered):
    index(home, Codex("one").turn("Hello", "Hi"))
    name, before = line.split()[0], home.snapshot()
    script = f"""eval "$({name} completion bash)"; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}
        _{name}_completion {name}; echo "${{COMPREPLY[@]}}" """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, input="")
    assert (done.stdout.split(), done.stderr) == ([offered], "")
    assert home.snapshot() == before


def test_completing_writes_nothing_and_offers_no_edit_of_a_profile(home, flex):
    def offered(line):
        asking = {"_FLEX_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return flex(env=asking).stdout.split()

    assert offered("flex --") == ["--version", "--help"]
    assert offered("flex sync --cell ") == []
    assert home.snapshot(ignore=()) == {}


def test_the_list_of_commands_gives_the_first_line_of_each_ones_help():
    listed, loaded = build(load=()).commands, build().commands
    for name in commands.NAMES:
        assert listed[name].help == " ".join(loaded[name].help.split("\n\n")[0].split())
