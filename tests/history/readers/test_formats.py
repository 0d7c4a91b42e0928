"""What is peculiar to one host's files."""

import hashlib
import json

import pytest

from flex.hosts.own_calls import is_own_tool
from tests.history.readers.hosts import Copilot, Cursor, Gemini, Goose, GooseFiles, OpenClaw, OpenClawFiles, OpenCode1
from tests.history.readers.test_every_source import work
from tests.history.readers.transcripts import CWD, encode


def test_gemini_keeps_the_last_wording_and_what_was_rewound(start, follow):
    host = start(Gemini)
    host.prompt("heron")
    reply = host.message("gemini", "It is")
    host.append(reply, reply | {"content": "It is grey."}, {"$rewindTo": reply["id"]})
    host.run("make", "all of the output")
    masked = {"id": "call_1", "result": [{"functionResponse": {"response": {"output": "masked"}}}]}
    same = {"id": reply["id"], "content": [{"text": "hm", "thought": True}, {"text": "It is grey.\n"}]}
    blank = host.message("gemini", "")
    host.append({"$patch": {"updates": [same, {"id": "x", "toolCalls": [masked]}], "removeIds": [reply["id"]]}})
    host.append(blank, {"$patch": {"id": blank["id"], "content": "And tall."}}, {"$set": {"summary": "Herons"}})

    cell = follow("gemini")

    assert cell.messages("content, file_body") == [
        *(("heron", None), ("It is grey.", None), ("run_shell_command make", "all of the output"), ("And tall.", None))
    ]
    assert cell.rows("SELECT title FROM sessions") == [("Herons",)]


@pytest.mark.parametrize("nudge", ["System: Potential loop detected. Details: the same call.", "Please continue."])
def test_gemini_prodding_its_model_does_not_repeat_the_prompt(start, follow, nudge):
    host = start(Gemini)
    host.prompt("heron")
    reply = host.message("gemini", "Round and round")
    prod = host.message("user", [{"text": nudge}], displayContent=[{"text": "heron"}])
    host.append(reply, {"$rewindTo": reply["id"]}, prod)
    host.prompt("Please continue.")

    assert follow("gemini").messages("content") == [("heron",), ("Round and round",), ("Please continue.",)]


def test_gemini_compressing_a_chat_doubles_nothing(start, follow):
    host = start(Gemini)
    host.turn("heron", "egret")
    snapshot = host.message("user", "<state_snapshot>birds</state_snapshot>")
    kept = [("gemini", "Got it. Thanks for the additional context!"), ("user", "heron"), ("gemini", "egret")]
    host.append(
        snapshot, *(host.message(kind, [{"text": text}], timestamp=snapshot["timestamp"]) for kind, text in kept)
    )
    host.prompt("heron")

    assert follow("gemini").messages("type") == [("user_prompt",), ("assistant",), ("summary",), ("user_prompt",)]


def test_a_gemini_document_grows_is_cut_off_and_is_resumed_as_a_log(home, start, follow):
    host = start(Gemini)
    header = {"sessionId": "old", "projectHash": hashlib.sha256(CWD.encode()).hexdigest()}
    call = {"id": "c", "name": "read_file", "args": {"absolute_path": f"{CWD}/a.py"}, "status": "success"}
    messages = [host.message("user", "heron"), host.message("gemini", "egret", toolCalls=[call])]
    path, cell = f".gemini/tmp/{header['projectHash']}/chats/session-old.json", follow("gemini")
    document = json.dumps(header | {"messages": [*messages, host.message("user", "ibis")]}, indent=2)

    home.write(path, document[:-40])
    assert (cell.reading().skipped_lines, len(cell.messages())) == (1, 3)
    home.write(path, document.encode("utf-16"))
    assert (cell.reading().skipped_lines, len(cell.messages())) == (0, 4)
    home.write(path + "l", encode([header, *messages, host.message("user", "stork")]))

    assert cell.messages("id, content, cwd") == [
        *(("old_1", "heron", CWD), ("old_2", "egret", CWD), ("old_2.1", f"read_file {CWD}/a.py", CWD)),
        *(("old_3", "ibis", CWD), ("old_4", "stork", CWD)),
    ]


@pytest.mark.parametrize(
    ("kind", "path"),
    [(Gemini, ".gemini/tmp/shop/chats/s1/s2.jsonl"), (Cursor, f"{Cursor.path[:-8]}subagents/s2.jsonl")],
)
def test_a_sub_agents_file_is_a_session_with_a_parent(start, follow, kind, path):
    child = start(type("Child", (kind,), {"path": path}))
    child.turn("count them", "two")
    child.file.write_text(child.file.read_text().replace('"s1"', '"s2"'))

    cell = follow(kind.host)

    assert cell.rows("SELECT session_id, parent_session_id, primary_cwd FROM sessions") == [("s2", "s1", CWD)]
    assert cell.messages("type") == [("agent_prompt",), ("assistant",)]


def test_copilots_sub_agents_names_folders_and_patches(home, start, follow):
    host = start(Copilot)
    home.write(".copilot/session-state/s1/workspace.yaml", "name: |-\n  Birds: a count\nuser_named: true\n")
    host.event("tool.execution_start", toolCallId="t", toolName="task", arguments={"description": "count"})
    host.event("subagent.started", "a1", toolCallId="t")
    host.event("user.message", "a1", content="count them")
    host.event("tool.execution_complete", toolCallId="t", success=True, result={"content": "two"})
    host.event("session.context_changed", cwd="/srv/app", branch="fix")
    cell = follow("copilot")
    cell.sync()
    host.call("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch", "added")

    assert cell.messages("type, agent_id, child_session_id, git_branch") == [
        *(("tool_call", None, "a1", "main"), ("agent_prompt", "a1", None, "main"), ("tool_call", None, None, "fix"))
    ]
    assert cell.rows("SELECT path, operation FROM file_events") == [("/srv/app/a.py", "write")]
    assert cell.rows("SELECT title FROM sessions") == [("Birds: a count",)]


def test_cursor_finds_its_project_on_disk_and_may_rewrite_a_file(home, start, follow):
    project = home / "my shop.v2"
    project.mkdir()
    slug = "-".join("".join(letter if letter.isalnum() else " " for letter in str(project)).split())
    host = start(type("Moved", (Cursor,), {"path": f".cursor/projects/{slug}/agent-transcripts/s1.jsonl"}))
    host.turn("heron", "egret")
    host.turn("ibis", "stork")
    cell = follow("cursor")
    cell.sync()

    host.file.write_text("".join(line for line in host.file.read_text().splitlines(True) if "turn_ended" not in line))
    host.prompt("swan")

    assert [word for (word,) in cell.messages("content")] == ["heron", "egret", "ibis", "stork", "swan"]
    assert cell.messages("cwd, created_at")[0] == (str(project), "2026-03-01 11:01:00")


@pytest.mark.parametrize(("files", "database"), [(GooseFiles, Goose), (OpenClawFiles, OpenClaw)])
def test_files_that_a_host_moved_into_its_database_are_stored_once(start, follow, files, database):
    work(start(files))
    cell = follow(files.host)
    before = cell.messages("*")

    work(start(database))

    assert len(before) > 10
    assert cell.messages("*") == before


def test_opencodes_older_store_and_exports_hold_the_same_messages_as_its_database(home, start, follow):
    work(host := start(OpenCode1))
    session, folder, messages = {"id": "s1", "directory": CWD}, ".local/share/opencode", []
    home.write(f"{folder}/storage/session/p/s1.json", json.dumps(session))
    for name, data in host.db.execute("SELECT id, data FROM message ORDER BY id").fetchall():
        home.write(f"{folder}/storage/message/s1/{name}.json", data)
        parts = host.db.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (name,)).fetchall()
        for part, content in parts:
            home.write(f"{folder}/storage/part/{name}/{part}.json", content)
        messages.append({"info": json.loads(data), "parts": [json.loads(content) for _, content in parts]})
    export = home.write(f"{folder}/exports/s1.json", json.dumps({"info": session, "messages": messages}))
    together = follow("opencode").messages("*")
    host.close()

    host.file.unlink()
    export.rename(home / "aside")
    assert follow("opencode", "older").messages("*") == together
    (home / "aside").rename(export)
    (home / f"{folder}/storage/session/p/s1.json").unlink()
    assert follow("opencode", "exported").messages("*") == together
    assert len(together) == 12


def test_flexs_tool_is_known_by_each_hosts_name_for_it():
    ours = ["mcp__flex__flex", "mcp_flex_flex", "flex-flex", "flex_flex", "flex.flex", "flexcell__flex", "flex"]
    ours += ["flex_flex__flex", "project-0-my-shop-flex__flex", "plugin-flex-flex__flex", "mcp__plugin_flex_flex__flex"]
    theirs = ["reflex_flex", "flex_layout", "css__flex", "project-0-flex-css__flex", "project-0-shop-reflex__flex"]

    assert list(filter(is_own_tool, ours + theirs)) == ours
