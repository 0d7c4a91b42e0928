import contextlib
import os
import random
import stat
import subprocess
from pathlib import Path

import pytest

import flex as flex_api
from flex.base.home import Home
from flex.cell import refresh, registry, store
from flex.history import setup as history_setup
from flex.history.readers import SOURCES
from flex.history.store import prepare, writer
from flex.query import freshness
from tests.history.histories import generate, killed_at
from tests.history.readers.transcripts import Claude, busy_claude, busy_codex, encode
from tests.serve.services import running

EVERYTHING = (
    "SELECT * FROM messages ORDER BY id",
    "SELECT * FROM sessions ORDER BY session_id",
    "SELECT * FROM file_events ORDER BY chunk_id, path",
    "SELECT id FROM keyword('boom OR make OR done OR total OR building OR x') ORDER BY id",
)
ABORT_IN_THE_THIRD_LOAD = """
from flex.history.readers.storage import jsonl
from flex.history.store import prepare, writer

jsonl.CHECKPOINT_BYTES, prepare.LOAD_CHARACTERS = 50_000, 1
stored, store = [], writer.Writer.store

def store_and_abort(self, load):
    stored.append(store(self, load))
    return os.abort() if len(stored) == 3 else stored[-1]

writer.Writer.store = store_and_abort
"""
ALWAYS_A_SECOND_PROCESS = "from flex.history.store import reading; reading.SECOND_PROCESS_BYTES = 0"


def rows(query):
    with flex_api.connect() as cell:
        return cell.query(query)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.parametrize("load_characters", [1, 10**6])
def test_any_appends_kills_and_refreshes_equal_one_clean_build(home, monkeypatch, host, load_characters):
    chance = random.Random(f"{host} {load_characters}")
    original = busy_claude()
    sessions = [original, original.fork("fork", 2).turn("more", "Done.")]
    if host == "codex":
        sessions = [busy_codex("legacy")]
    source = SOURCES[sessions[0].host]
    cell = history_setup.set_up(Home(), source, embed=False)
    monkeypatch.setattr(prepare, "LOAD_CHARACTERS", load_characters)

    def die(*_):
        raise Killed

    for session in sessions:
        whole, written = encode(session.records), 0
        while written < len(whole):
            written += chance.choice([1, 40, 300, 1500])
            home.write(session.path, whole[:written])
            with monkeypatch.context() as patch, contextlib.suppress(Killed):
                if chance.random() < 0.3:
                    patch.setattr(writer.Writer, chance.choice(["_index", "_record", "_add_files"]), die)
                if chance.random() < 0.7:
                    refresh.refresh(Home(), cell)
    grown = [rows(query) for query in EVERYTHING]

    monkeypatch.setenv("FLEX_HOME", str(home / "clean"))
    history_setup.set_up(Home(), source, embed=False)
    assert grown == [rows(query) for query in EVERYTHING]
    assert all(grown)


@pytest.mark.parametrize("seed", range(3))
def test_rewrites_and_truncations_keep_every_earlier_message_once(home, seed):
    chance = random.Random(seed)
    cell = history_setup.set_up(Home(), SOURCES["claude-code"], embed=False)
    session, said, ids = Claude(), [], {}
    for step in range(15):
        change = chance.choice(["append", "truncate", "drop head", "drop line", "move"])
        at = chance.randrange(len(session.records) + 1)
        if change == "truncate":
            del session.records[at:]
        elif change == "drop head":
            del session.records[:at]
        elif change == "drop line":
            del session.records[at : at + 1]
        elif change == "move":
            (home / session.path).unlink(missing_ok=True)
            session.path = f".claude/projects/moved-{step}/{session.id}.jsonl"
        said += [f"question {step}", f"answer {step}"]
        session.turn(*said[-2:]).save(home)
        refresh.refresh(Home(), cell)
        stored = rows("SELECT content, id FROM messages ORDER BY timestamp")
        assert [row["content"] for row in stored] == said
        assert all(ids.setdefault(row["content"], row["id"]) == row["id"] for row in stored)


def test_a_killed_build_can_be_queried_and_resumes_with_a_second_process(home, flex, monkeypatch):
    generate(home, 0.6)
    killed_at("os:abort", "init", "--module", "claude-code", "--no-embed", setup=ABORT_IN_THE_THIRD_LOAD)
    (cell,) = flex.json("status")
    with running("sync", "--no-embed", setup=ALWAYS_A_SECOND_PROCESS) as sync:
        assert sync.wait() == 0
    resumed = rows(EVERYTHING[0])
    monkeypatch.setenv("FLEX_HOME", str(home / "clean"))
    flex("init", "--module", "claude-code", "--no-embed")
    assert resumed == rows(EVERYTHING[0])
    assert 0 < cell["chunks"] < len(resumed)


def test_a_short_catch_up_takes_the_newest_first_and_says_what_is_left(home, flex, monkeypatch):
    flex("init", "--module", "claude-code", "--no-embed")
    for day in (1, 3, 2):
        os.utime(Claude(str(day), day).user(f"day {day}").save(home), (day * 86400,) * 2)
    monkeypatch.setattr(freshness, "CATCH_UP_SECONDS", 1)
    monkeypatch.setattr(refresh.time, "monotonic", iter(range(0, 10**6, 10)).__next__)
    (cell,) = registry.list_cells(Home())
    (notice,) = freshness.catch_up(Home(), [cell])
    assert "behind by" in notice
    with contextlib.closing(store.open_reader(cell.path)) as db:
        assert db.execute("SELECT content FROM messages").fetchall() == [("day 3",)]


def test_one_file_that_trips_the_reader_costs_nothing_else(home, flex, monkeypatch):
    bad, good = Claude("bad").user("first"), Claude("good").user("second")
    bad.save(home)
    cell = history_setup.set_up(Home(), SOURCES["claude-code"], embed=False)
    refresh.refresh(Home(), cell)
    bad.user("third").save(home)
    good.save(home)
    reader = SOURCES["claude-code"].reader()
    read = reader.read
    with monkeypatch.context() as patch:
        patch.setattr(reader, "read", lambda path, cursor: 1 / 0 if bad.id in path else read(path, cursor))
        refresh.refresh(Home(), cell)
    assert {row["content"] for row in rows("SELECT content FROM messages")} == {"first", "second"}
    (problem,) = flex.json("health", code=1)["problems"]
    assert bad.id in problem["reason"]
    flex(*problem["next"].split()[1:])
    assert flex.value("SELECT count(*) FROM messages") == 3
    flex("health")


def test_a_full_disk_gives_a_clear_error_and_a_sound_cell(home, flex):
    Claude().turn("before the disk filled", "ok").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    session = Claude("large", 2)
    for number in range(400):
        session.turn(f"prompt {number}", f"reply {number} " * 300)
    session.save(home)

    def limited(*arguments):
        # Python ignores SIGXFSZ, so a write past the limit fails as on a full disk.
        return subprocess.run(
            ["sh", "-c", 'ulimit -f 600; exec flex "$@"', "sh", *arguments], capture_output=True, text=True
        )

    failed = limited("sync")
    assert (failed.returncode, "disk is full" in failed.stderr, "free some space" in failed.stderr) == (1, True, True)
    answered = limited("search", "SELECT content FROM keyword('filled') JOIN messages USING (id)")
    assert "before the disk filled" in answered.stdout
    assert "may be behind" in answered.stderr
    flex("sync")
    assert flex.value("SELECT count(*) FROM messages") == 802
    flex("health")


def test_deleted_transcripts_stay_through_sync_and_init(home, flex):
    path = Claude().turn("the only copy", "kept").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    path.unlink()
    flex("sync")
    flex("init", "--module", "claude-code", "--no-embed")
    flex("install", "claude-code", "--no-embed")
    assert flex.value("SELECT count(*) FROM messages") == 2


def test_data_is_private_whatever_the_umask(home, flex):
    Claude().turn("hello", "there").save(home)
    before = os.umask(0)
    try:
        flex("install", "claude-code", "--no-embed")
        flex("search", "hello")
    finally:
        os.umask(before)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [home / ".flex", *(home / ".flex").rglob("*")]}
    assert modes == {0o700, 0o600}


def test_the_hosts_folder_is_remembered_where_its_variable_is_not_passed_on(home, flex):
    session = Claude().user("one")
    session.path = session.path.replace(".claude", "elsewhere")
    session.save(home)
    flex("init", "--module", "claude", "--no-embed", env={"CLAUDE_CONFIG_DIR": str(home / "elsewhere")})
    session.user("two").save(home)
    assert flex.value("SELECT count(*) FROM messages") == 2
    flex("init", "--module", "claude-code", "--name", "other", "--path", home / "elsewhere/projects", "--no-embed")
    assert flex.value("SELECT count(*) FROM messages", "other") == 2


def test_init_explains_what_it_cannot_do(home, flex):
    assert "did you mean codex" in flex("init", "--module", "codx", code=2).stderr
    assert "sessions/" in flex("init", "--module", "codex", "--path", home.path, code=1).stderr
    assert "cannot name a cell" in flex("init", "--module", "codex", "--name", "../x", code=2).stderr
    assert home.snapshot(ignore=()) == {}
    flex("init", "--module", "codex", "--no-embed")
    assert "already holds codex" in flex("init", "--module", "claude", "--name", "codex", code=1).stderr


def test_getflexs_data_is_left_alone(home, flex):
    home.write(".flex/registry.db", b"SQLite format 3\0" + bytes(200))
    before = home.snapshot(ignore=(".flexcell",))
    flex("init", "--module", "codex", "--no-embed")
    assert Path(flex.json("status")[0]["path"]).is_relative_to(home / ".flexcell")
    assert home.snapshot(ignore=(".flexcell",)) == before


def test_a_fork_that_only_repeats_its_parent_is_known_as_one(home, flex):
    parent = Claude().turn("first", "reply")
    child = parent.fork("child", 2).turn("second", "reply")
    for session in (parent, child, child.fork("grandchild", 3).turn("third", "reply")):
        session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    sessions = rows("SELECT forked_from, fork_count, message_count FROM sessions ORDER BY start_time")
    assert [tuple(row.values()) for row in sessions] == [(None, 1, 2), (parent.id, 1, 2), (child.id, 0, 2)]
