"""A home that is moved or copied, and a data folder that has lost its modes."""

import json
import os
import shutil
import subprocess

import pytest

from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.refresh import refresh
from flex.history import setup as history_setup
from flex.history.readers import SOURCES
from tests.history.histories import DAY, JANUARY_10, Transcript, build, contents, files_holding, rows
from tests.history.readers.hosts import EVERY
from tests.support import ScratchHome


@pytest.fixture
def new(tmp_path):
    place = ScratchHome(tmp_path / "elsewhere/me")
    place.path.rmdir()
    return place


def move(home, new):
    home.path.rename(new.path)


def copy(home, new):
    shutil.copytree(home.path, new.path, symlinks=True)


def copy_the_data_folder(home, new):
    shutil.copytree(home / ".flex", new / ".flex")


@pytest.mark.parametrize("how", [move, copy, copy_the_data_folder])
def test_new_transcripts_are_read_and_the_old_home_is_left_alone(home, new, flex, how):
    Transcript(home, "old").ask("before the move")
    build()
    flex("remember", "I like tabs", "--scope", "user")
    how(home, new)
    before = home.snapshot(ignore=())
    Transcript(new, "new", start=JANUARY_10 + DAY).ask("after the move")

    found = flex.query("SELECT content FROM messages ORDER BY timestamp", "history", env=new.env)

    assert [row["content"] for row in found] == ["before the move", "after the move"]
    flex("sync", "--no-embed", env=new.env)
    assert rows("SELECT file LIKE '%/elsewhere/me/%' FROM notes", "notes", new.env) == [(1,)]
    health = flex.json("health", env=new.env)
    assert health["status"] == "ok" and "missing" not in str(health) and "already for" not in str(health)
    assert home.snapshot(ignore=()) == before


@pytest.mark.parametrize("kind", EVERY, ids=lambda kind: kind.__name__)
def test_no_host_is_stored_twice(home, new, kind):
    host = kind(home)
    host.turn("Why is the total wrong?", "It rounded twice.")
    host.run("make test", "1 failed")
    host.close()
    old = Home()
    assert refresh(old, history_setup.set_up(old, SOURCES[kind.host], embed=False)).added
    move(home, new)

    (cell,) = registry.list_cells(Home(new.env))

    assert all(root.startswith(str(new.path)) for root in cell.roots)
    assert refresh(Home(new.env), cell).added == 0


def test_an_exclusion_holds_for_the_transcripts_that_came_along(home, new, flex):
    home.write("diary/today.md", "")
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["~/diary"]\n')
    Transcript(home, "old", home / "diary").ask("dear wombat")
    build()
    copy(home, new)
    shutil.rmtree(new / ".flex/memory", ignore_errors=True)
    flex("sync", env=new.env)
    assert files_holding(new / ".flex", "wombat") == []


def test_a_folder_cell_follows_its_folder_or_stays_with_it(home, new, flex):
    for name in ("taken", "left"):
        flex("init", "--module", "markdown", "--path", home.write(f"{name}/a.md", name).parent, "--no-embed")
    copy(home, new)
    shutil.rmtree(new / "left")
    assert [cell.roots for cell in registry.list_cells(Home(new.env))] == [[str(home / "left")], [str(new / "taken")]]


def test_notes_that_were_written_here_are_still_trusted(home, new, flex):
    (home / "shop/.git").mkdir(parents=True)
    flex("remember", "Coupons come before tax", cwd=home / "shop")
    move(home, new)
    assert flex.json("notes", "status", env=new.env, cwd=new / "shop")["withheld"] == 0


def test_another_home_for_one_command_is_no_move(home, tmp_path):
    roots = build().roots
    sandbox = Home(ScratchHome(tmp_path / "sandbox").env | {"FLEX_HOME": str(home / ".flex")})
    assert [cell.roots for cell in registry.list_cells(sandbox)] == [roots]


def test_a_home_that_moved_before_places_were_kept_is_found_by_the_ledger(home, new, flex):
    Transcript(home, "old").ask("before the move")
    flex("install", "claude-code", "--no-embed")
    (home / ".flex/places").unlink()
    move(home, new)
    Transcript(new, "new").ask("after the move")
    flex("sync", env=new.env)
    assert sorted(contents(env=new.env)) == ["after the move", "before the move"]


def test_a_data_folder_outside_the_home_undoes_the_new_homes_files(home, new, flex, tmp_path):
    (home / ".codex").mkdir()
    flex("install", "codex", "--no-index", env={"FLEX_HOME": str(tmp_path / "data")})
    copy(home, new)
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    before = home.snapshot()

    flex("uninstall", "codex", env=new.env | {"FLEX_HOME": str(tmp_path / "copy")})

    assert home.snapshot() == before
    assert not (new / ".codex/config.toml").exists()


def test_health_names_a_source_that_is_missing(home, flex, tmp_path):
    Transcript(disk := ScratchHome(tmp_path / "disk"), "old").ask("on a disk")
    flex("init", "--module", "claude-code", "--path", disk / ".claude", "--no-embed")
    shutil.rmtree(disk.path)
    (problem,) = flex.json("health", code=None)["problems"]
    assert f"{disk / '.claude'} is missing" in problem["reason"]
    assert problem["reason"] in flex("sync").stderr


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if not path.is_symlink() and path.stat().st_mode & 0o077]


@pytest.mark.parametrize("command", [("search", "SELECT 1"), ("hook", "run", "claude-code", "stop"), ("status",)])
def test_any_run_closes_a_data_folder_that_was_opened(home, flex, command):
    cell = build()
    (home / ".flex/presets").symlink_to(theirs := home.write("dotfiles/a.sql", "SELECT 1").parent)
    theirs.chmod(0o755)
    subprocess.run(["chmod", "-R", "777", home / ".flex"], check=True)

    flex(*command, code=None)

    assert open_to_others(home / ".flex") == []
    assert (os.stat(cell.path).st_mode & 0o777, theirs.stat().st_mode & 0o777) == (0o700, 0o755)


def test_a_sync_closes_single_files_but_none_that_are_not_flexs(home, flex):
    env = {"FLEX_HOME": str(home / "things")}
    cell = build(env=env)
    store.make_private(mine := str(home / "things/mine.txt"))
    for path in (cell.path, mine):
        os.chmod(path, 0o644)
    flex("sync", env=env)
    assert open_to_others(home / "things") == [home / "things/mine.txt"]


def test_a_data_folder_that_came_with_a_clone_is_not_made_to_look_private(home, flex):
    (home / "clone/.git").mkdir(parents=True)
    (data := home.write("clone/data/.flexcell", "").parent).chmod(0o755)
    said = flex("health", env={"FLEX_HOME": str(data)}, code=None).stdout
    assert data.stat().st_mode & 0o777 == 0o755 and "other users can read" in said


def test_in_a_data_folder_that_holds_other_things_only_flexs_files_are_closed(home, flex, monkeypatch):
    data = home / "data"
    monkeypatch.setenv("FLEX_HOME", str(data))
    flex("remember", "Deploys go out from main only")
    flex("allow", "--everywhere")
    theirs = home.write("data/theirs.txt", "not flex's")
    for path in (data, *data.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)

    flex("status")

    assert (data / "allowed.json").exists()
    assert open_to_others(data) == [theirs]


def test_a_plugins_programs_still_run_after_the_data_folder_is_closed(home, flex):
    hook = {"type": "command", "command": '"${CLAUDE_PLUGIN_ROOT}/greet.cmd"'}
    home.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    home.write("kit/hooks/hooks.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    # A file that is both a batch file and a shell script can have no `#!` line.
    home.write("kit/greet.cmd", "echo Hello from the kit\n").chmod(0o755)
    flex("install", "claude-code", "--bundle", home / "kit", "--yes")

    flex("health", code=None)

    assert open_to_others(home / ".flex") == []
    assert "Hello from the kit" in flex("hook", "test", "kit/session_start", "--host", "claude-code").stdout
