"""What `flex forget` must spare and must reach, beside the cell itself."""

import os
from contextlib import closing

import pytest

from flex.base.home import Home
from flex.cell import leftovers, scrubbing, store
from flex.cell.leftovers import workspace
from flex.cli.app import run
from flex.history.store import captured
from tests.history.histories import Transcript, build, contents, files_holding, killed_at, overwrite

SECRET = "zq7xwombat4417"
KEPT = "How do refunds work?"


@pytest.fixture
def talk(home):
    session = Transcript(home, "talk")
    session.ask(KEPT)
    session.reply(f"The launch is called {SECRET}")
    return session


def test_turns_captured_meanwhile_are_kept_but_for_the_forgotten_text(home, talk, monkeypatch):
    cell = build()
    drop_copies = scrubbing.drop_copies

    def capture_first(*arguments):
        monkeypatch.setattr(scrubbing, "drop_copies", drop_copies)
        captured.queue_turn(cell, "one", "/work/shop", f"Who named it {SECRET}?", "Nobody knows.")
        captured.hold_prompt(cell, "two", "/work/shop", "Why the timeout?")
        drop_copies(*arguments)

    monkeypatch.setattr(scrubbing, "drop_copies", capture_first)

    assert run(["forget", "--text", SECRET, "--yes"]) == 0

    assert sorted(contents()) == [KEPT, "Nobody knows.", "Why the timeout?"]
    assert files_holding(home / ".flex", SECRET) == []


def test_removing_a_cell_takes_its_waiting_turns_along(home, flex, talk):
    captured.queue_turn(build(), "one", "/work/shop", SECRET, "Noted.")
    flex("remove", "claude_code", "--yes")
    assert files_holding(home / ".flex", SECRET) == []


@pytest.mark.parametrize("command", [("sync",), ("health",), ("forget", "--text", "in no message", "--yes")])
def test_what_killed_commands_left_is_cleared(home, flex, command):
    cell = build()
    drafts = [cell.path + end for end in (".scrubbed", ".repairing-wal", ".salvage-1", ".draft-77")]
    drafts += [f".flex/cache/{cell.uuid}/{name}" for name in ("backup.db", "reembed.db")]
    drafts += [".flex/flex-transfer/cell.db", ".flex/cache/hub-1-2.part", f".flex/notes/.{'a' * 32}.tmp"]
    for draft in drafts:
        os.utime(home.write(draft, SECRET), (0, 0))

    flex(*command, code=None)

    assert files_holding(home / ".flex", SECRET) == []


def test_what_is_in_use_or_can_be_resumed_stays(home, flex):
    cell = build()
    exporting = leftovers.draft_beside(Home(), str(home / "out.flex"))
    with workspace(Home()) as folder, store.write_lock(Home(), cell), exporting as outside:
        names = [f"{folder}/cell.db", cell.path + ".scrubbed", outside, f".flex/cache/{cell.uuid}/reembed.db"]
        files = [home.write(name, "in use") for name in [*names, ".flex/cache/hub-1-2.part"]]
        leftovers.sweep(Home())
        assert all(file.exists() for file in files)


@pytest.mark.parametrize(
    "command",
    [
        ("export", "out/all.flex"),
        ("hub", "publish", "claude_code", "--to", "out", "--allow-private"),
        ("team", "backup", "out/team.gz"),
    ],
)
def test_a_killed_command_leaves_no_draft_outside_the_data_folder(flex, talk, tmp_path, command):
    build()
    flex("team", "token", "create", "alice")
    (out := tmp_path / "out").mkdir()
    setup = "sync = os.fsync\ndef at_out(fd): return os.listdir('out') and os.kill(os.getpid(), 9)\nos.fsync = at_out"
    killed_at("os:abort", *command, setup=setup)
    assert [file.suffix for file in out.iterdir()] == [".part"]

    flex("sync")

    assert list(out.iterdir()) == []


def test_what_only_a_backup_holds_is_saved_or_forgotten_as_asked(home, flex, talk):
    cell = build()
    store.copy_file(cell.path, earlier := str(home / "earlier.db"))
    other = Transcript(home, "other")
    other.ask("Only the backup has this")
    other.reply(f"And this: {SECRET}")
    build()
    other.path.unlink()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.reembed.db")
    store.replace_file(Home(), cell, earlier)

    assert flex.json("forget", "--text", SECRET, "--yes")["messages"] == 2

    assert sorted(contents()) == [KEPT, "Only the backup has this"]
    assert files_holding(home / ".flex", SECRET) == []


def test_a_backup_first_mends_damage_that_nothing_has_met_yet(home, flex, talk):
    other = Transcript(home, "other")
    other.call("Bash", {"command": "make"}, "the only copy of this output")
    cell = build()
    other.path.unlink()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.format-1.db")
    with closing(store.open_writer(cell.path)) as db:
        store.shrink_log(db)
        page = db.execute("SELECT rootpage FROM sqlite_master WHERE name = '_raw_tool_io'").get
    overwrite(cell.path, (page - 1) * 4096, bytes(4096))

    flex("forget", f"{talk.id}_2", "--yes")

    assert flex.value("SELECT output FROM _raw_tool_io", "claude_code") == "the only copy of this output"
    assert files_holding(home / ".flex", SECRET) == []
