"""The cells here have the tables and habits that getflex 0.55.1 was seen to have, and invented data."""

import json
import os
from datetime import UTC, datetime

import apsw
import pytest

from tests.history.histories import JANUARY_10, Transcript, build, contents, everything, files_holding, rows

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
SCHEMA = """
CREATE TABLE _meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE _raw_chunks (id TEXT PRIMARY KEY, content TEXT, embedding BLOB, timestamp INTEGER);
CREATE TABLE _raw_sources (source_id TEXT PRIMARY KEY, title, start_time, end_time, primary_cwd, git_root);
CREATE TABLE _edges_source (chunk_id, source_id, source_type, position);
CREATE TABLE _types_message (chunk_id TEXT PRIMARY KEY, type, role, is_sidechain, entry_uuid);
CREATE TABLE _edges_tool_ops (chunk_id TEXT PRIMARY KEY, tool_name, target_file, success, cwd, git_branch);
CREATE TABLE _raw_content (hash TEXT PRIMARY KEY, content, tool_name);
CREATE TABLE _edges_raw_content (chunk_id, content_hash, ordinal, role);
CREATE TABLE _edges_delegations (chunk_id, child_session_id, agent_type, parent_source_id);
"""


class GetflexCell:
    def __init__(self, host):
        os.mkdir("getflex")
        self.path = "getflex/cell.db"
        self.db = apsw.Connection(self.path)
        self.db.execute(f"PRAGMA synchronous = off; {SCHEMA}")
        self.add("_meta", "cell_type", host)

    def add(self, table, *values):
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def session(self, session_id, title, start=JANUARY_10):
        self.add("_raw_sources", session_id, title, start, start + 100, "/work/shop", None)

    def chunk(self, session_id, line, time, kind, text, uuid=None, role="assistant", call=None):
        chunk_id = f"{session_id}_{line}"
        self.add("_raw_chunks", chunk_id, text, None, time)
        self.add("_edges_source", chunk_id, session_id, "", line)
        self.add("_types_message", chunk_id, kind, role, 0, uuid)
        if call:
            name, arguments, output = call
            self.add("_edges_tool_ops", chunk_id, name, arguments.get("file_path"), 1, "/work/shop", "main")
            for ordinal, (part, body) in enumerate({"input": json.dumps(arguments), "output": output}.items()):
                self.add("_raw_content", f"{chunk_id}{part}", body, name)
                self.add("_edges_raw_content", chunk_id, f"{chunk_id}{part}", ordinal, part)


@pytest.fixture
def both(home):
    """One session, as a transcript and in getflex's cell."""
    session, cell = Transcript(home, "a"), GetflexCell("claude-code")
    prompt, call = f"Why is the deploy of the shop refused with {TOKEN}", ("Read", {"file_path": "/work/shop/é"}, TOKEN)
    cell.session(session.id, prompt[:60])

    def mirror(chunk_id, kind, text, **more):
        line = int(chunk_id.rpartition("_")[2])
        cell.chunk(session.id, line, session.time - 10 * bool(more), kind, text, session.uuid(line), **more)

    mirror(session.ask(prompt), "user_prompt", prompt)
    mirror(session.call(*call), "tool_call", "Read /work/shop/é", call=call)
    mirror(session.reply("It has expired."), "assistant", "It has expired.")
    noise = "<local-command-stdout>Bye</local-command-stdout>"
    mirror(session.ask(noise), "user_prompt", noise)
    cell.add("_raw_chunks", f"{session.id}_2:fb:0", "A piece of a file", None, session.time)
    cell.add("_edges_source", f"{session.id}_2:fb:0", session.id, "", 0)
    return session, cell.path


def test_a_session_that_exists_nowhere_else_arrives_redacted(home, flex, both):
    session, cell = both
    session.path.unlink()
    before = (home.path.parent / cell).read_bytes()

    assert [flex.json("import", cell)["added"] for _ in range(2)] == [3, 0]

    assert rows("SELECT id, type, file_body FROM messages") == [
        (f"{session.id}_1", "user_prompt", None),
        (f"{session.id}_2", "tool_call", "[redacted]"),
        (f"{session.id}_4", "assistant", None),
    ]
    assert rows("SELECT path, operation FROM file_events") == [("/work/shop/é", "read")]
    assert rows("SELECT project, title FROM sessions") == [("shop", contents()[0])]
    assert files_holding(home / ".flex", TOKEN[:12]) == []
    assert os.listdir("getflex") == ["cell.db"]
    assert (home.path.parent / cell).read_bytes() == before


def test_what_flex_has_read_is_left_as_it_is(flex, both):
    build()
    before = everything()
    assert flex.json("import", both[1])["added"] == 0
    assert everything() == before


def test_a_transcript_that_turns_up_later_adds_only_what_is_new(home, flex, both):
    session, cell = both
    session.ask("Renew it")
    session.path.rename("away")
    flex("import", cell)
    os.rename("away", session.path)
    session.fork(home, "fork").ask("Or not")

    assert flex.json("sync", "--no-embed")[0]["added"] == 2
    assert rows("SELECT success FROM messages WHERE type = 'tool_call'") == [(1,)]


@pytest.mark.parametrize("read_first", ["getflex", "transcript"])
def test_what_was_forgotten_in_one_shape_does_not_return_in_the_other(flex, both, read_first):
    session, cell = both
    if read_first == "transcript":
        build()
    session.path.rename("away")
    if read_first == "getflex":
        flex("import", cell)
    flex("forget", f"{session.id}_2", "--yes")
    flex("remove", "claude_code", "--yes")

    flex("import", cell)
    os.rename("away", session.path)
    flex("sync", "--no-embed")

    assert [kind for (kind,) in rows("SELECT type FROM messages")] == ["user_prompt", "assistant"]


def test_codex_history_without_its_mirrors_and_replays(home, flex):
    thread, fork = (f"019a0000-0000-7000-8000-00000000000{number}" for number in (1, 2))
    cell = GetflexCell("codex")
    for session_id, start in ((thread, JANUARY_10), (fork, JANUARY_10 + 500)):
        cell.session(session_id, "</environment_context>", start)
        cell.chunk(session_id, 0, start, "user_prompt", "<environment_context>\n</environment_context>")
        cell.chunk(session_id, 1, start, "user_prompt", "List the files")
        cell.chunk(session_id, 3, start + 1, "tool_call", "Bash: ls", call=("exec_command", {"cmd": "ls"}, "a.py"))
        cell.chunk(session_id, 4, start + 1, "tool_call", "a.py", role="tool")
    cell.chunk(fork, 5, JANUARY_10 + 600, "user_prompt", "Now delete them")
    cell.add("_edges_delegations", f"{fork}_0", fork, "fork", thread)

    flex("import", cell.path)

    expected = ["List the files", "exec_command ls", "Now delete them"]
    assert contents("codex") == expected
    stamp = datetime.fromtimestamp(JANUARY_10 + 1, UTC).isoformat()
    call = {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "ls"}', "call_id": "call_1"}
    records = [
        ("session_meta", {"id": thread, "cwd": "/work/shop"}),
        ("event_msg", {"type": "user_message", "message": "List the\n\nfiles\n"}),
        ("response_item", call),
        ("event_msg", {"type": "user_message", "message": "Thanks"}),
    ]
    lines = [json.dumps({"timestamp": stamp, "type": kind, "payload": payload}) + "\n" for kind, payload in records]
    home.write(f".codex/sessions/rollout-2026-01-10T12-00-00-{thread}.jsonl", "".join(lines))
    flex("sync", "--no-embed")
    assert sorted(contents("codex")) == sorted([*expected, "Thanks"])
