"""Cline, VS Code's chats, Cursor's editor and Cowork: what holds for all of them, and what is particular to each."""

import json
import os
import shutil
from contextlib import closing

import apsw
import pytest

from flex.base.home import Home
from flex.history import opt_outs
from flex.history.readers import SOURCES
from flex.history.readers.cursor import editor
from flex.history.readers.cursor.database import EditorDatabase
from flex.history.readers.records import Checkpoint, Message
from flex.history.readers.storage import jsonl, tables
from flex.history.readers.workspaces import folder_of_storage
from tests.history.readers.editors import EDITORS, Cline, ClineTasks, Cowork, CursorEditor, VSCode, VSCodeDocument
from tests.history.readers.hosts import INJECTED, Cursor
from tests.history.readers.test_every_source import TABLES, TOKEN, each, read, said, work
from tests.history.readers.transcripts import CWD
from tests.support import place

SAID = "type != 'tool_call'"
DOCUMENTS = (Cline, ClineTasks, VSCodeDocument)


def changes(cell):
    return cell.rows("SELECT path, operation, change FROM _edges_file ORDER BY n, path")


@each(*EDITORS)
def test_a_session_becomes_the_same_rows(start, follow, written, kind):
    work(host := start(kind))
    host.prompt(f"heron {TOKEN} <private>wombat</private>")
    host.run(f"ibis --token {TOKEN}", f"stork GITHUB_TOKEN={TOKEN}")
    host.reply(f"egret {TOKEN}")

    cell = follow(kind.host)

    assert cell.messages(where=SAID)[:-2] == [
        ("user_prompt", "Why is the total wrong?"),
        ("thinking", "Look at the rounding."),
        ("assistant", "It rounded twice."),
        *[("user_prompt", "yes"), ("assistant", "Done.")] * 2,
    ]
    outcomes = [(0, 2, 1), (0, None, 0), (1, None, 0), (None, None, None), (None, None, None)]
    assert cell.calls("success, exit_status, file_body LIKE '%1 failed%'")[:5] == outcomes
    assert cell.calls("tool_input")[0] == ('{"command":"make test"}',)
    assert cell.rows("SELECT path, operation FROM file_events") == [(f"{CWD}/src/cart.py", "edit")] * 2
    assert cell.rows("SELECT session_id, title, primary_cwd FROM sessions") == [("s1", "Why is the total wrong?", CWD)]
    assert cell.messages("DISTINCT cwd, host, substr(created_at, 1, 4)") == [(CWD, kind.host, "2026")]
    tokens = "SELECT DISTINCT model, input + cache_read + cache_write, output FROM _raw_usage"
    assert cell.rows(tokens) == [("m1", 100, 7)]
    assert [cell.hits(word) for word in ("heron", "egret", "ibis", "stork")] == [1, 1, 1, 1]
    reading = cell.reading()
    assert (reading.skipped_lines, reading.unknown_types, reading.failed) == (0, {}, {})
    for word in (INJECTED, "axolotl", "wombat", TOKEN[4:].lower()):
        assert word.encode() not in written()


@each(*EDITORS, Cowork)
def test_refreshing_at_any_moment_equals_one_build_and_outlives_the_source(home, start, follow, kind):
    host = start(kind)
    cell = follow(kind.host)
    host.pause = cell.sync
    host.turn("heron", "egret")
    if kind is Cowork:
        host.run("make", "broken", code=1)
    else:
        work(host)

    rebuilt = follow(kind.host, "rebuilt")

    assert cell.hits("egret") == 1
    for table in (*TABLES, "_raw_usage ORDER BY key"):
        assert cell.rows(f"SELECT * FROM {table}") == rebuilt.rows(f"SELECT * FROM {table}")
    before = cell.messages("*")
    host.close()
    shutil.rmtree(home / place(host.path).partition("/")[0])
    assert cell.messages("*") == before


@each(*EDITORS)
def test_each_checkpoint_resumes_with_what_follows_and_holds_no_text(start, monkeypatch, kind):
    monkeypatch.setattr(jsonl, "CHECKPOINT_BYTES", 1)
    monkeypatch.setattr(tables, "CHECKPOINT_BYTES", 1)
    work(host := start(kind))
    records = read(host)

    checkpoints = [(at, record.cursor) for at, record in enumerate(records) if isinstance(record, Checkpoint)]
    assert len(checkpoints) > 2
    for at, cursor in checkpoints:
        resumed = [record for record in read(host, cursor) if isinstance(record, Message)]
        assert resumed == [record for record in records[at:] if isinstance(record, Message)]
        assert not any(word in cursor for word in (b"total", b"/home/dev", b"make", b"Done", b".py"))


@each(*DOCUMENTS, VSCode)
def test_a_file_that_grew_gives_only_its_news(start, kind):
    host = start(kind)
    host.turn("heron", "one")
    cursor = read(host)[-1].cursor
    host.turn("egret", "two")

    assert [record.text for record in read(host, cursor) if isinstance(record, Message)] == ["egret", "two"]


@each(*EDITORS)
def test_what_the_host_takes_back_stays_and_what_replaces_it_is_added(start, follow, kind):
    host = start(kind)
    host.turn("heron", "one")
    host.turn("egret", "two")
    cell = follow(kind.host)
    cell.sync()
    if kind in (VSCode, VSCodeDocument):
        del host.requests[1:]
        host.change(2, ["requests"], None, i=1)
    else:
        kept = host.headers if kind is CursorEditor else host.messages
        del kept[len(kept) // 2 :]
    host.turn("ibis", "three")

    expected = [(word,) for word in ("heron", "one", "egret", "two", "ibis", "three")]
    assert cell.messages("content") == expected
    if kind is VSCode:
        assert follow("vscode", "rebuilt").messages("content") == expected


@each(*EDITORS)
def test_an_excluded_project_is_not_stored(home, start, follow, written, kind):
    home.write(".flex/config.toml", f'[history]\nexclude_projects = ["{CWD}"]\n')
    start(kind).turn("heron", "egret")

    cell = follow(kind.host)

    assert (cell.reading().files, cell.messages()) == (1, [])
    assert b"heron" not in written()


@each(*DOCUMENTS)
def test_a_document_that_is_cut_off_gives_what_is_whole_and_the_rest_later(start, follow, kind):
    host = start(kind)
    host.turn("heron", "one")
    host.turn("egret", "two")
    whole = host.file.read_bytes()
    host.file.write_bytes(whole[: whole.rindex(b"two")])
    cell = follow(kind.host)

    assert cell.messages("content")[:2] == [("heron",), ("one",)]
    assert cell.reading().skipped_lines == 1

    host.file.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))

    assert cell.messages("content") == [("heron",), ("one",), ("egret",), ("two",)]
    assert cell.reading().skipped_lines == 0


@each(*EDITORS)
def test_an_unknown_format_is_reported(start, follow, kind):
    host = start(kind)
    if host.db:
        host.db.execute("ALTER TABLE cursorDiskKV RENAME TO conversations_v9")
    else:
        host.file.write_text('{"turns": [{"words": "heron"}]}\n')

    reading = follow(kind.host).reading()

    assert [*reading.failed, *reading.silent] == [str(host.file)]


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_history_is_looked_for_where_each_system_keeps_it(home, platform, folder):
    extension = "User/globalStorage/saoudrizwan.claude-dev"
    expected = {
        "cline": [home / ".cline/data", home / folder / "Code" / extension, home / folder / "Cursor" / extension],
        "vscode": [home / folder / "Code/User", home / folder / "Code - Insiders/User"],
        "cursor": [home / ".cursor", home / folder / "Cursor/User/globalStorage/state.vscdb"],
        "claude-desktop": [home / folder / "Claude"],
    }
    for roots in expected.values():
        for root in roots:
            root.mkdir(parents=True, exist_ok=True)
    place = Home({"HOME": str(home.path), "USERPROFILE": str(home.path)}, platform)

    for host, roots in expected.items():
        assert SOURCES[host].usual_roots(place) == list(map(str, roots))


def test_an_upgrade_offers_the_history_of_another_host_and_names_a_new_place(home, start, flex):
    flex("install", "cursor", "--no-embed")
    flex("install", "cline", "vscode", "claude-desktop", "--no-embed", "--no-index")
    # So 0.1.0 left them: connected, with no cell and no note that one was declined.
    for host in ("cline", "vscode", "claude-desktop"):
        opt_outs.discard(Home(), host)
    for kind in (CursorEditor, ClineTasks, VSCodeDocument, Cowork):
        start(kind).turn(f"heron of {kind.host}", "egret")

    told = flex("install", "--upgrade").stderr

    assert flex.query("SELECT DISTINCT host FROM messages", "history") == [{"host": "cursor"}]
    assert "The cell cursor now also reads ~" in told
    for host in ("cline", "vscode", "claude-desktop"):
        assert f"`flex init --module {host}` builds its cell" in told


def test_the_cost_says_that_vs_codes_may_be_too_low(start, follow, flex):
    for kind in (VSCode, Cline):
        start(kind).turn("heron", "egret")
        follow(kind.host).sync()

    assert "may be far too low" in flex("usage", "--since", "2026-01-01").stderr
    assert "too low" not in flex("usage", "--since", "2026-01-01", "--host", "cline").stderr


def test_each_of_clines_commands_has_its_own_outcome(start, follow):
    host = start(Cline)
    host.prompt("heron")
    failure = {"result": "bad", "error": "Command exited with code 3", "success": False}
    commands = {"commands": ["ls", {"command": "grep", "args": ["a b"]}, "flex search x"]}
    host.use("run_commands", commands, [{"result": "a", "success": True}, failure, {"result": "past", "success": True}])
    host.use("editor", {"path": "new.py", "new_text": "x = 1\n"}, '{"query":"edit","result":"made","success":true}')
    host.use("ask_question", {"question": "Which?", "options": ["a", "b"]}, "neither")
    host.use("submit_and_exit", {"summary": "All is mended."}, "Submission recorded")
    host.message("user", '<user_input mode="act"><user_command slash="team">split it</user_command></user_input>')
    host.describe(interactive=False, metadata={"title": "hero"})

    cell = follow("cline")

    assert cell.calls("content, success, exit_status, file_body")[:3] == [
        ("run_commands ls", 1, None, "a"),
        ("run_commands grep 'a b'", 0, 3, "bad"),
        ("run_commands flex search x", None, None, None),
    ]
    assert changes(cell) == [(f"{CWD}/new.py", "write", "x = 1")]
    assert cell.messages("content", SAID) == [("heron",), ("neither",), ("All is mended.",), ("/team split it",)]
    assert cell.rows("SELECT title, launch FROM _raw_sessions") == [("heron", "scripted")]

    host.describe(metadata={"title": "Totals"})

    assert cell.rows("SELECT title FROM sessions") == [("Totals",)]


def test_what_cline_copies_into_another_session_is_stored_once(start, follow):
    task, host = start(ClineTasks), start(Cline)
    task.turn("heron", "one")
    host.message("user", "<task>\nheron\n</task>")
    host.message("user", "Warning: this is a legacy conversation, which means tool names may have changed. Please.")
    host.turn("egret", "two")
    host.session, host.header = "s2", {"sessionId": "s2"}
    host.file = host.home.write(".cline/data/sessions/s2/s2.messages.json", "")
    host.describe(metadata={"fork": {"forkedFromSessionId": "s1"}})
    host.turn("ibis", "three")

    cell = follow("cline")

    prompts = cell.messages("session_id, content", "type = 'user_prompt'")
    assert sorted(prompts) == [("s1", "egret"), ("s1", "heron"), ("s2", "ibis")]
    assert cell.rows("SELECT forked_from FROM sessions WHERE session_id = 's2'") == [("s1",)]


def test_a_cline_task_has_edits_and_answers_but_no_prompt_from_a_file(start, follow):
    host = start(ClineTasks)
    host.prompt("heron")
    diff = "\n------- SEARCH\nreturn 1\n=======\nreturn 2\n+++++++ REPLACE\n"
    host.call("replace_in_file", {"path": "a.py", "diff": diff}, "Saved.")
    host.call("write_to_file", {"path": "b.xml", "content": "\n<content>b</content>\n"}, "Saved.")
    host.call("read_file", {"path": "c.md"}, "<feedback>\nnot typed\n</feedback>")
    for answer in ("Red", "blue, please"):
        question = {"question": "Which?", "options": '["Red"]'}
        host.call("ask_followup_question", question, f"<answer>\n{answer}\n</answer>")

    cell = follow("cline")

    assert changes(cell)[:2] == [(f"{CWD}/a.py", "edit", "return 2"), (f"{CWD}/b.xml", "write", "<content>b</content>")]
    assert cell.messages("content", SAID) == [("heron",), ("blue, please",)]


def test_a_chat_without_the_agents_record_is_read_from_what_was_shown(start, follow):
    host = start(VSCode)
    uri = {"scheme": "vscode-remote", "authority": "wsl+Ubuntu", "path": f"{CWD}/a.py"}
    terminal = {"kind": "terminal", "commandLine": {"original": "make"}, "terminalCommandState": {"exitCode": 2}}
    host.prompt("heron")
    host.show(
        *({"value": "See "}, {"kind": "inlineReference", "inlineReference": uri}, {"value": "."}, {"value": "\n```\n"}),
        {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": "x = "}], [{"text": "1"}]]},
        {"value": "\n```\n"},
        {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal},
        {"kind": "questionCarousel", "data": {"q1": {"freeformValue": "neither"}, "q2": {"selectedValue": "a"}}},
    )
    host.prompt("[Terminal 1 notification]", isSystemInitiated=True)
    host.prompt("egret")
    host.call("multi_replace_string_in_file", {"replacements": [{"filePath": n, "newString": n} for n in "bc"]}, "ok")
    host.end()
    host.change(1, ["customTitle"], "Totals")
    host.change(1, ["requests", 9, "result"], {})

    cell = follow("vscode")

    assert cell.messages("type, content, exit_status")[:6] == [
        ("user_prompt", "heron", None),
        ("assistant", "See `a.py`.", None),
        ("tool_call", f"edit_file {CWD}/a.py", None),
        ("tool_call", "run_in_terminal make", 2),
        ("user_prompt", "neither", None),
        ("notice", "[Terminal 1 notification]", None),
    ]
    assert changes(cell) == [(f"{CWD}/a.py", "edit", "x = 1"), (f"{CWD}/b", "edit", "b"), (f"{CWD}/c", "edit", "c")]
    assert (cell.rows("SELECT title FROM sessions"), cell.reading().skipped_lines) == ([("Totals",)], 1)


def test_a_chat_that_became_a_log_is_stored_once(start, follow):
    for kind in (VSCodeDocument, VSCode):
        work(start(kind))

    assert follow("vscode").hits("twice") == 1


@pytest.mark.parametrize(
    ("window", "folder"),
    [
        ({"folder": "file:///c%3A/My%20Shop"}, "C:\\My Shop"),
        ({"folder": "file:///home/dev/50%25%23"}, "/home/dev/50%#"),
        ({"folder": "vscode-remote://wsl%2Bubuntu/home/dev/shop"}, "/home/dev/shop"),
        ({"folder": "file://wsl.localhost/Ubuntu/home/shop"}, "\\\\wsl.localhost\\Ubuntu\\home\\shop"),
        ({"workspace": "file:///home/dev/gone.code-workspace"}, "/home/dev"),
        ({"folder": "vscode-vfs://github/acme/shop"}, None),
    ],
)
def test_a_windows_folder(home, window, folder):
    assert folder_of_storage(str(home.write("w/workspace.json", json.dumps(window)).parent)) == folder


@pytest.mark.parametrize("first", ["editor", "transcript", "both"])
def test_a_conversation_in_both_of_cursors_places_is_stored_once(start, follow, first):
    database, transcript = start(CursorEditor), start(Cursor)
    cell = follow("cursor")
    for prompt in ("yes", "yes"):
        for host in (transcript, database) if first == "transcript" else (database, transcript):
            host.prompt(prompt)
            host.run("make", "broken", code=2)
            host.reply("Done." if host is database else "Thinking. Done.")
            if first != "both":
                cell.sync()
    transcript.turn("only here", "So it is.")

    assert cell.rows("SELECT type, count(*) FROM messages GROUP BY 1") == [
        ("assistant", 3),
        ("tool_call", 2),
        ("user_prompt", 3),
    ]
    assert cell.calls("success, exit_status, file_body") == [(0, 2, "broken")] * 2


@pytest.mark.parametrize("kinds", [(Cursor, CursorEditor), (CursorEditor, Cursor)])
def test_cursors_other_place_brings_back_nothing_that_was_forgotten(start, follow, flex, kinds):
    start(kinds[0]).turn("heron", "egret")
    cell = follow("cursor")
    flex("forget", "--session", "s1", "--yes")

    start(kinds[1]).turn("heron", "egret")

    assert follow("cursor").messages() == cell.messages() == []


@pytest.mark.parametrize("kinds", [(Cursor, CursorEditor), (CursorEditor, Cursor)])
@pytest.mark.parametrize("first_has", [slice(0, 2), slice(1, 3)])
def test_a_prompt_that_is_typed_again_hides_no_turn_that_only_one_place_has(start, follow, kinds, first_has):
    turns = [("yes", "heron"), ("go on", "egret"), ("yes", "ibis")]
    first, second = map(start, kinds)
    cell = follow("cursor")
    for turn in turns[first_has]:
        first.turn(*turn)
    cell.sync()
    for turn in turns[1:] if first_has.start == 0 else turns:
        second.turn(*turn)

    assert sorted(cell.messages("content")) == sorted((said,) for turn in turns for said in turn)


@pytest.mark.parametrize("kinds", [(Cursor, CursorEditor), (CursorEditor, Cursor), (CursorEditor,)])
def test_a_rebuild_has_the_rest_of_a_conversation_and_nothing_that_was_forgotten(start, follow, flex, kinds):
    hosts = list(map(start, kinds))
    cell = follow("cursor")
    for host in hosts:
        host.turn("heron", "wombat" if isinstance(host, CursorEditor) else "wombat\n\nI thought so.")
        host.turn("egret", "Done.")
        cell.sync()

    flex("forget", "--text", "wombat", "--yes")

    kept = [("heron",), ("egret",), ("Done.",)]
    assert follow("cursor", "rebuilt").messages("content") == cell.messages("content") == kept


@pytest.mark.parametrize("kinds", [(Cursor, CursorEditor), (CursorEditor, Cursor)])
def test_what_is_said_after_forgetting_is_read_from_either_place(home, start, follow, flex, kinds):
    first, second = map(start, kinds)
    first.turn("heron", "wombat")
    cell = follow("cursor")
    flex("forget", "--session", "s1", "--yes")
    second.turn("heron", "wombat again")
    assert cell.messages() == []
    forgotten_at = 1_772_363_400  # 1:10 PM by the clock of the transcript's stand-in.
    for tombstones in (home / ".flex/forgotten/cursor").iterdir():
        os.utime(tombstones, (forgotten_at, forgotten_at))

    second.clock, second.made = forgotten_at, 20
    second.turn("egret", "Done.")

    assert cell.messages("content") == [("egret",), ("Done.",)]


def test_an_undated_transcript_brings_back_nothing_that_was_forgotten(start, follow, flex):
    start(CursorEditor).turn("heron", "wombat")
    cell = follow("cursor")
    flex("forget", "--session", "s1", "--yes")
    transcript = start(Cursor)
    transcript.message("user", {"type": "text", "text": "heron, again"})
    later = transcript.file.stat().st_mtime + 60
    os.utime(transcript.file, (later, later))

    assert cell.messages() == []


def test_a_change_that_keeps_the_size_of_an_older_conversation_is_found(start, monkeypatch):
    monkeypatch.setattr(editor, "CLOSELY_WATCHED", 0)
    monkeypatch.setattr(editor, "WATCHED_IN_TURN", 1)
    host = start(CursorEditor)
    for session in ("s1", "s2", "s3"):
        host.start(session)
        host.turn("heron", "one")
    records = read(host)
    host.headers.clear()
    host.turn("egret", "two")

    for _ in range(3):
        records = read(host, records[-1].cursor)

    assert [record.text for record in records if isinstance(record, Message)] == ["egret", "two"]


def test_cursors_edits_come_from_the_texts_that_it_kept(start, follow):
    host = start(CursorEditor)
    host.prompt("heron")
    for name, content in {"0": "", "1": "a\nb\n", "2": "a\nc\nb\n"}.items():
        host.store(f"composer.content.{name}", content)
    for before, after in ("01", "12"):
        result = {"beforeContentId": f"composer.content.{before}", "afterContentId": f"composer.content.{after}"}
        call = {"name": "edit_file_v2", "status": "completed", "params": '{"relativeWorkspacePath": "a.py"}'}
        host.bubble(2, {"toolFormerData": call | {"result": json.dumps(result)}})

    assert changes(follow("cursor")) == [(f"{CWD}/a.py", "write", "a\nb"), (f"{CWD}/a.py", "edit", "c")]


def test_an_older_conversation_is_placed_by_the_window_that_lists_it(home, start, follow):
    host = start(CursorEditor)
    host.store("composerData:old", {"conversation": [{"type": 1, "text": "heron"}], "createdAt": 1_772_000_000_000})
    window = home.write(
        ".config/Cursor/User/workspaceStorage/w1/workspace.json", json.dumps({"folder": f"file://{CWD}"})
    )
    with closing(apsw.Connection(str(window.with_name("state.vscdb")))) as db:
        db.execute(host.schema)
        db.execute(
            """INSERT INTO ItemTable VALUES ('composer.composerData', '{"allComposers":[{"composerId":"old"}]}')"""
        )

    assert follow("cursor").messages("content, cwd") == [("heron", CWD)]


def test_a_refresh_reads_only_the_last_turn_of_the_conversation_that_changed(start, monkeypatch):
    host = start(CursorEditor)
    for session in ("s1", "s2", "s3"):
        host.start(session)
        work(host)
    cursor = read(host)[-1].cursor
    host.reply("egret")
    monkeypatch.setattr(editor, "CLOSELY_WATCHED", 1)
    monkeypatch.setattr(editor, "WATCHED_IN_TURN", 0)
    asked, query = [], EditorDatabase.query
    monkeypatch.setattr(EditorDatabase, "query", lambda db, *sql: asked.append(sql) or query(db, *sql))

    assert [record.text for record in read(host, cursor) if isinstance(record, Message)] == ["yes", "Done.", "egret"]

    reads = [sql for sql in asked if "FROM cursorDiskKV" in sql[0]]
    assert len(reads) == 5
    for sql, *values in reads:
        assert "USING INDEX" in host.db.execute(f"EXPLAIN QUERY PLAN {sql}", values).fetchall()[0][-1]
    one = read(host, tables.cursor_for("s2"))
    assert {record.session_id for record in one if isinstance(record, Message)} == {"s2"}


def test_a_cowork_task_is_in_the_folder_that_the_user_gave_it(home, start, follow, written):
    home.write(".flex/config.toml", '[history]\nexclude_projects = ["/home/dev/tax"]\n')
    host = start(Cowork)
    home.write(f"{host.task}.json", json.dumps({"title": "Totals", "userSelectedFolders": [CWD, "/home/dev/tax"]}))
    host.transcript.user("<uploaded_files>\n<file><file_path>a.pdf</file_path></file>\n</uploaded_files>\n\nheron")
    host.transcript.call("Write", {"file_path": "/sessions/calm-otter/mnt/shop/a.md", "content": "x"})
    host.transcript.call("mcp__workspace__bash", {"command": "echo y > /sessions/calm-otter/mnt/shop/b.md"})
    host.turn("egret", "Done.")
    host.transcript.call("Write", {"file_path": "/sessions/calm-otter/mnt/tax/a.md", "content": "wombat"})
    for record in host.transcript.records:
        record["cwd"] = "/sessions/calm-otter"
    host.file.write_text("".join(json.dumps(record) + "\n" for record in host.transcript.records))

    cell = follow("claude-desktop")

    assert said(host)[0] == "heron"
    assert changes(cell) == [(f"{CWD}/a.md", "write", "x"), (f"{CWD}/b.md", "write", "y")]
    assert cell.rows("SELECT primary_cwd, kind FROM sessions") == [(CWD, "interactive")]
    assert b"wombat" not in written()


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        (ClineTasks, ["cline", "--tui"]),
        (VSCode, ["code", "chat"]),
        (CursorEditor, ["cursor-agent"]),
    ],
)
def test_an_editors_session_is_handed_over(start, follow, flex, kind, command):
    start(kind).turn("heron", "egret")
    follow(kind.host).sync()

    planned = flex.json("resume", "s1", "--here")

    assert planned["command"][: len(command)] == command
    assert planned["command"][len(command)].startswith("Carry on the work of the")
    assert "heron" in planned["hand_over"]
    assert "any more" not in flex("resume", "s1", "--here", "--print").stderr, "the editor still has it"
