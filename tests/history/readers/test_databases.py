"""A database that its host is using."""

import os
import signal
import sys

import pytest

from flex.history.readers import SOURCES
from flex.history.readers.records import Checkpoint, Message
from flex.history.readers.storage import tables
from tests.history.readers.hosts import DATABASES, Goose, Hermes, OpenClaw, OpenCode1, OpenCode2
from tests.history.readers.test_every_source import each, read
from tests.history.readers.transcripts import CWD
from tests.serve.services import processes, stored, until
from tests.support import BIN

PROMPTS = "SELECT count(*) FROM messages WHERE type = 'user_prompt'"


@pytest.mark.parametrize("state", ["closed", "killed", "copied without its index", "rollback journal", "read-only"])
def test_reading_leaves_the_hosts_folder_as_it_was(home, start, build, state):
    host = start(Goose)
    host.turn("heron", "egret")
    left = {path: path.read_bytes() for path in host.file.parent.iterdir()}
    if state == "rollback journal":
        host.db.pragma("journal_mode", "delete")
    host.close()
    for path, content in left.items():
        if state == "killed" or (state.startswith("copied") and not path.name.endswith("-shm")):
            path.write_bytes(content)
    if state == "read-only":
        host.file.chmod(0o400)
        host.file.parent.chmod(0o500)
    before = home.snapshot()

    assert build("goose").messages("content") == [("heron",), ("egret",)]
    assert home.snapshot() == before


def test_a_query_sees_what_is_only_in_the_log_while_the_host_is_writing(start, build, flex):
    host = start(Hermes)
    host.turn("heron", "egret")
    build("hermes")
    # From here the log is written over from its start, so neither file grows.
    host.db.wal_checkpoint(mode=2)
    host.prompt("ibis")
    host.db.execute("BEGIN IMMEDIATE")
    host.prompt("not committed")

    assert flex.value(PROMPTS, "hermes") == 2
    host.db.execute("COMMIT")
    assert flex.value(PROMPTS, "hermes") == 3


@each(*DATABASES)
def test_a_reader_that_is_kept_waiting_holds_nothing_of_the_hosts(start, monkeypatch, kind):
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    host = start(kind)
    for turn in range(3):
        host.turn(f"prompt {turn}", "reply")

    seen = 0
    for record in SOURCES[kind.host].reader().read(str(host.file), None):
        seen += isinstance(record, Message)
        assert host.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get == (0, 0, 0)
        host.db.pragma("user_version", seen + 1)

    assert seen == 6


@each(*DATABASES)
def test_only_new_rows_are_given_again(start, kind):
    host = start(kind)
    host.turn("heron", "egret")
    host.start("s2")
    host.turn("ibis", "stork")
    cursor = read(host)[-1].cursor
    assert [type(record) for record in read(host, cursor)] == [Checkpoint]

    host.turn("crane", "swan")

    assert [record.text for record in read(host, cursor) if isinstance(record, Message)] == ["crane", "swan"]


@each(*DATABASES)
def test_sub_agents_and_titles(start, follow, kind):
    host = start(kind)
    host.turn("heron", "egret")
    cell = follow(kind.host)
    cell.sync()
    host.start("s1", title="Wading birds")
    host.start("s2", parent="s1")
    host.turn("count them", "two")

    assert cell.rows("SELECT session_id, title, parent_session_id FROM sessions ORDER BY 1") == [
        ("s1", "Wading birds", None),
        ("s2", "count them", "s1"),
    ]
    assert cell.messages("type, cwd", "session_id = 's2'") == [("agent_prompt", CWD), ("assistant", CWD)]


@each(*DATABASES)
def test_a_turn_that_was_taken_back_stays_and_its_successor_is_added(start, follow, kind):
    host = start(kind)
    host.turn("heron", "egret")
    table = "message" if kind is OpenCode1 else kind.cells[0]
    kept = host.db.execute(f"SELECT max(rowid) FROM {table}").get
    host.turn("ibis", "stork")
    cell = follow(kind.host)
    cell.sync()

    host.db.execute(f"DELETE FROM {table} WHERE rowid > ?", (kept,))
    host.turn("crane", "swan")

    assert [word for (word,) in cell.messages("content")] == ["heron", "egret", "ibis", "stork", "crane", "swan"]


def test_a_file_that_is_no_database_is_reported(home, follow):
    path = home.write(Hermes.path, "heron " * 1000)

    assert follow("hermes").reading().failed == {str(path): "it is damaged, or not a database"}


@each(OpenCode1, OpenCode2)
def test_a_running_tool_shows_at_once_and_a_reply_only_when_it_is_whole(start, follow, kind):
    cell, seen = follow("opencode"), {}
    host = start(kind, pause=lambda: seen.setdefault(tuple(cell.messages("content, file_body"))))

    host.run("make", "built")
    host.reply("All is well.")

    call = f"{kind.tools[0]} make"
    assert list(seen) == [(), ((call, None),), ((call, "built"),), ((call, "built"), ("All is well.", None))]


@each(OpenCode1, OpenCode2)
def test_a_forks_copies_are_stored_once(start, follow, kind):
    host = start(kind)
    began = host.clock
    host.turn("heron", "egret")
    host.clock += 100
    host.start("s2")
    host.clock = began
    host.turn("heron", "egret")
    host.clock += 200
    host.turn("heron", "ibis")

    cell = follow("opencode")

    assert cell.messages("session_id, content") == [("s1", "heron"), ("s1", "egret"), ("s2", "heron"), ("s2", "ibis")]
    assert cell.rows("SELECT forked_from FROM sessions WHERE session_id = 's2'") == [("s1",)]


@pytest.mark.parametrize("rewrite", ["compaction", "retry"])
def test_hermes_writing_its_messages_again_doubles_none(start, follow, rewrite):
    host = start(Hermes)
    host.turn("yes", "egret")
    host.run("make", "all of the output")
    cell = follow("hermes")
    before = cell.messages("content, file_body")
    columns = "session_id, role, tool_calls, tool_call_id"
    host.db.execute(
        f"""INSERT INTO messages ({columns}, content, timestamp)
        SELECT {columns}, iif(role = 'tool', 'pruned', content), ? + id / 1e6 FROM messages""",
        (host.tick(),),
    )
    old = "UPDATE messages SET compacted = 1" if rewrite == "compaction" else "DELETE FROM messages"
    host.db.execute(f"{old} WHERE id <= 4")
    host.message("user", "[CONTEXT COMPACTION — REFERENCE ONLY] Do not act on it:\nWe built it.")
    host.turn("yes", "egret")

    assert cell.messages("content, file_body") == [*before, ("We built it.", None), ("yes", None), ("egret", None)]


def test_a_damaged_compressed_event_is_counted(start, follow):
    host = start(OpenClaw)
    host.put("transcript_events", session_id="s1", seq=1.5, event_zstd=b"\x28\xb5\x2f\xfd junk")
    host.turn("heron", "egret")

    cell = follow("openclaw")

    assert (cell.reading().skipped_lines, cell.hits("egret")) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="counts watches in /proc")
def test_the_service_follows_logs_without_watching_the_hosts_whole_folder(home, start, build, flex, monkeypatch):
    host = start(Hermes)
    for number in range(50):
        (home / f".hermes/hermes-agent/package{number}").mkdir(parents=True)
    build("hermes")
    monkeypatch.setenv("PATH", str(BIN))
    monkeypatch.delenv("FLEX_NO_SERVICE")
    try:
        flex("service", "start")
        until(lambda: flex.json("service", "status")["watched_folders"])
        host.prompt("heron")
        until(lambda: stored(PROMPTS, "hermes") == 1, seconds=20)
        host.prompt("ibis")
        host.close()
        profile = start(type("Profile", (Hermes,), {"path": ".hermes/profiles/work/state.db"}))
        profile.prompt("egret")
        until(lambda: stored(PROMPTS, "hermes") == 3, seconds=20)

        descriptors = home / f"/proc/{flex.json('service', 'status')['pid']}/fdinfo"
        assert sum(path.read_text().count("inotify wd:") for path in descriptors.iterdir()) == 2
    finally:
        for pid in processes(home):
            os.kill(pid, signal.SIGKILL)
