import os
import random
from pathlib import Path

import pytest

from flex.base.home import Home
from flex.cell import registry
from tests.history.histories import Transcript, build, contents, overwrite, set_version


def settings():
    return [vars(cell) for cell in registry.list_cells(Home())]


@pytest.fixture
def file(home):
    return home / ".flex/registry.db"


@pytest.mark.parametrize("damage", ["deleted", "emptied", "garbage", "cut", "garbled text", "restored from before"])
def test_the_registry_is_rebuilt_from_the_cells(file, damage):
    build()
    older = file.read_bytes()
    build("second")
    before, whole = settings(), file.read_bytes()
    file.unlink()
    if damage != "deleted":
        file.write_bytes(
            {
                "emptied": b"",
                "garbage": random.Random(1).randbytes(len(whole)),
                "cut": whole[:5000],
                "garbled text": whole.replace(b'"name"', b'"\xff\xff\xff\xff"'),
                "restored from before": older,
            }[damage]
        )
    assert settings() == before
    assert file.read_bytes().count(b'"roots"') == 2


@pytest.mark.parametrize("wiped_pages", [1, 2])
def test_a_damaged_cell_is_found_again_without_the_registry(home, flex, file, wiped_pages):
    session = Transcript(home, "a")
    session.ask("The only copy")
    cell = build()
    session.path.unlink()
    Transcript(home, "b", start=session.time).ask("Written since")
    overwrite(cell.path, 0, bytes(4096 * wiped_pages))
    file.unlink()
    flex("sync", "--no-embed")
    assert contents() == ["The only copy", "Written since"]


def test_a_file_that_says_nothing_is_set_aside(home, flex, file):
    path = build().path
    for log in (home / ".flex/cells").glob("*.db-*"):
        log.unlink()
    Path(path).write_bytes(b"nothing")
    file.unlink()
    assert "flex init" in flex("sync", code=1).stderr
    assert [path.read_bytes() for path in (home / ".flex/backups").iterdir()] == [b"nothing"]
    assert settings() == []


def test_a_newer_cell_keeps_its_name_and_is_still_refused(flex, file):
    set_version(build().path, 99)
    file.unlink()
    assert "newer flex" in flex("init", "--module", "claude-code", code=1).stderr
    assert [cell["name"] for cell in settings()] == ["claude_code"]


def test_a_newer_registry_is_refused_untouched(home, flex, file):
    build()
    set_version(file, 99)
    before = file.read_bytes()
    for command in ("sync --repair", "init --module codex", "search x", "forget --text x", "remove claude_code --yes"):
        assert "newer flex" in flex(*command.split(), code=1).stderr, command
    assert file.read_bytes() == before
    assert len([name for name in os.listdir(home / ".flex/cells") if name.endswith(".db")]) == 1
