import base64
import json
import os
import random

import pytest

from tests.history.readers.transcripts import CWD, Claude, encode

PICTURE = base64.b64encode(random.Random(1).randbytes(6000)).decode()


def text(words):
    return {"type": "text", "text": words}


def spilled(session, name):
    path = f"/Users/else/.claude/projects/-x/{session}/tool-results/{name}"
    return f"<persisted-output>\nOutput too large (66KB). Full output saved to: {path}\n\nPreview:\nstart"


def test_only_what_a_person_typed_is_a_prompt(build):
    session = Claude().user("Caveat: local commands follow", isMeta=True)
    session.user("<command-name>/model</command-name>\n<command-args>opus</command-args>")
    session.user("<local-command-stdout>Set</local-command-stdout>").user("<bash-input>ls</bash-input>")
    session.user([text("<ide_opened_file>a.py</ide_opened_file>"), text("Fix it"), text("<b>now</b>")])
    session.assistant({"type": "thinking", "thinking": "Hmm", "signature": "c2ln"}, " ", "On it.")
    session.user([text("[Request interrupted by user]")]).assistant("No response requested.", model="<synthetic>")
    session.user("<system-reminder>A worktree</system-reminder>\nGo on")
    session.user("<user-prompt-submit-hook>recalled</user-prompt-submit-hook>")
    session.add("attachment", attachment={"type": "hook_additional_context", "content": ["recalled"]})
    session.add("attachment", attachment={"type": "queued_command", "prompt": [text("and lint")]})
    session.add("attachment", attachment={"type": "queued_command", "prompt": "x", "commandMode": "task-notification"})
    session.user("Review this", origin={"kind": "peer"}).user("So far: a fix.", isCompactSummary=True)

    cell = build(session)

    assert cell.messages("replace(id, session_id, 'S'), type, content") == [
        ("S_2", "command", "/model opus"),
        ("S_4", "command", "!ls"),
        ("S_5", "user_prompt", "Fix it\n\n<b>now</b>"),
        ("S_6", "thinking", "Hmm"),
        ("S_6.1", "assistant", "On it."),
        ("S_9", "user_prompt", "Go on"),
        ("S_12", "user_prompt", "and lint"),
        ("S_14", "agent_prompt", "Review this"),
        ("S_15", "summary", "So far: a fix."),
    ]


def test_success_is_what_really_happened(build):
    session = Claude().tool("Bash", {"command": "true"}, "ok\n\n<system-reminder>hook says</system-reminder>\n")
    session.tool("Bash", {"command": "make"}, "Exit code 2\nboom", error=True)
    session.tool("Bash", {"command": "sleep 9"}, "", interrupted=True)
    session.tool("Bash", {"command": "rm -r x"}, "The user doesn't want to proceed", error=True)
    session.tool("mcp__db__sql", {"query": "x"}, [text("no table"), text("sorry")], error=True)
    late = session.call("Bash", {"command": "serve"})
    session.result(late, "Command running in background", backgroundTaskId="b1")
    session.user(
        f"<task-notification><tool-use-id>{late}</tool-use-id><status>failed</status>"
        "<summary>serve failed with exit code 3</summary></task-notification>"
    )
    session.result(session.call("Bash", {"command": "pytest"}), "Running in background", backgroundTaskId="b2")
    session.call("Bash", {"command": "wait"})

    assert build(session).calls("content, success, exit_status, file_body") == [
        ("Bash true", 1, 0, "ok"),
        ("Bash make", 0, 2, "Exit code 2\nboom"),
        ("Bash sleep 9", 0, None, ""),
        ("Bash rm -r x", 0, None, "The user doesn't want to proceed"),
        ("mcp__db__sql x", 0, None, "no table\nsorry"),
        ("Bash serve", 0, 3, "serve failed with exit code 3"),
        ("Bash pytest", None, None, "Running in background"),
        ("Bash wait", None, None, None),
    ]


def test_file_events_are_absolute_in_the_spelling_of_their_machine(build):
    unix = Claude().tool("Read", {"file_path": "src/../a.py"}, "x").tool("Grep", {"pattern": "x"}, "a.py")
    unix.tool("Edit", {"file_path": "/etc/b"}, "denied", error=True).tool("NotebookEdit", {"notebook_path": "n"}, "ok")
    windows = Claude("windows", 2, cwd="C:\\src\\shop").tool("Write", {"file_path": "docs/c.md"}, "ok")

    assert build(unix, windows).rows("SELECT path, operation, success FROM file_events ORDER BY timestamp") == [
        (f"{CWD}/a.py", "read", 1),
        ("/etc/b", "edit", 0),
        (f"{CWD}/n", "edit", 1),
        ("C:\\src\\shop\\docs\\c.md", "write", 1),
    ]


def test_call_ids_that_a_local_model_reuses_stay_apart(build):
    sessions = [Claude("one"), Claude("two", 2)]
    for number, session in enumerate(sessions * 2):
        session.tool("Bash", {"command": f"echo {number}"}, str(number), id="call_0")

    assert sorted(build(*sessions).calls("content, file_body")) == [(f"Bash echo {n}", str(n)) for n in range(4)]


def test_spilled_output_is_read_only_from_the_sessions_own_folder(home, build):
    session = Claude()
    home.write(f"{session.folder}/tool-results/log.txt", b"start \xff pangolin")
    home.write(f"{session.folder}/tool-results/mcp.json", json.dumps([text("one"), text("two")]))
    outside = home.write("elsewhere/tool-results/private.txt", "wombat")
    (home / session.folder / "tool-results/link.txt").symlink_to(outside)
    for name in ("log.txt", "mcp.json", "gone.txt", "link.txt", "../../../../../elsewhere/tool-results/private.txt"):
        session.tool("Bash", {"command": "make"}, spilled(session.id, name))
    session.tool("Bash", {"command": "make"}, f"<persisted-output>\nFull output saved to: {outside}\n")

    cell = build(session, session.fork("fork", 2))

    outputs = [output for (output,) in cell.calls("file_body")]
    assert outputs[:3] == ["start \ufffd pangolin", "one\ntwo", spilled(session.id, "gone.txt")]
    assert (cell.hits("pangolin"), cell.hits("wombat")) == (1, 0)


def test_what_flex_returned_is_never_stored(home, build, written):
    session = Claude().tool("mcp__flex__flex", {"query": "x"}, "zebu")
    session.tool("mcp__plugin_flex_flex__flex", {"query": "x"}, spilled(session.id, "big.txt"))
    spill = home.write(f"{session.folder}/tool-results/big.txt", "zebu")
    session.tool("Read", {"file_path": str(spill)}, "zebu").tool("Bash", {"command": f"head {spill}"}, "zebu")
    session.tool("Bash", {"command": "cd x && ~/.local/bin/flex search 'queue' | head"}, "zebu")
    session.tool("Bash", {"command": "grep 'flex search' README.md"}, "yak").tool("mcp__reflex__flex", {}, "yak")

    cell = build(session)

    assert [output for (output,) in cell.calls("file_body")] == [None] * 5 + ["yak"] * 2
    assert b"zebu" not in written()


def test_pictures_are_left_out_wherever_they_are(build, written):
    image = {"type": "image", "source": {"type": "base64", "data": PICTURE}}
    session = Claude().user([image, text(f"Like ![x](data:image/png;base64,{PICTURE[:200]}) this")])
    session.tool("Read", {"file_path": "a.png"}, [image]).tool("Bash", {"command": "base64 a"}, f"is {PICTURE} end")
    session.tool("mcp__x__upload", {"files": [{"bytes": PICTURE}]}, "ACGT" * 2000)

    cell = build(session)

    assert cell.messages("content")[0] == ("Like ![x](data:image/png;base64,[binary data omitted]) this",)
    assert cell.calls("file_body") == [("[image]",), ("is [binary data omitted] end",), ("ACGT" * 2000,)]
    assert PICTURE[100:140].lower().encode() not in written()


def test_sub_agents_belong_to_their_parents_session_and_call(home, build):
    parent = Claude().tool("Agent", {"prompt": "A", "subagent_type": "Explore"}, "done", agentId="a1")
    stopped = parent.call("Agent", {"prompt": "B"})
    parent.result(stopped, "interrupted", error=True)
    home.write(f"{parent.folder}/subagents/agent-a2.meta.json", json.dumps({"toolUseId": stopped}))
    inline = parent.call("Task", {"prompt": "C"})
    parent.user("C", isSidechain=True, parentUuid=None)
    inline_agent = parent.last[:8]
    parent.assistant("c", isSidechain=True).result(inline, "c")

    cell = build(parent, Claude("a1", 2, parent=parent).turn("A", "a"), Claude("a2", 3, parent=parent).user("B"))

    assert cell.calls("agent_type, child_session_id") == [
        ("Explore", "a1"),
        ("general-purpose", "a2"),
        ("general-purpose", inline_agent),
    ]
    assert cell.messages("session_id, agent_id, type", "agent_id IS NOT NULL") == [
        (parent.id, inline_agent, "agent_prompt"),
        (parent.id, inline_agent, "assistant"),
        (parent.id, "a1", "agent_prompt"),
        (parent.id, "a1", "assistant"),
        (parent.id, "a2", "agent_prompt"),
    ]


@pytest.mark.parametrize("newest", ["original", "fork"])
@pytest.mark.parametrize("start", [0, 2], ids=["whole", "after compaction"])
def test_copied_messages_stay_with_the_original_whatever_the_file_times(home, build, newest, start):
    original = Claude("original").turn("one", "1").turn("two", "2")
    fork = original.fork("fork", 2, start).turn("two", "again")
    original.turn("three", "3")
    for name, session in (("original", original), ("fork", fork)):
        os.utime(session.save(home), (1e9, 1.7e9 + (name == newest)))

    assert build("claude-code").messages("session_id, content", "type = 'user_prompt'") == [
        (original.id, "one"),
        (original.id, "two"),
        (original.id, "three"),
        (fork.id, "two"),
    ]


def test_titles_go_to_the_session_that_they_name(build):
    named, summed, plain = Claude("named").user("a"), Claude("summed", 2).user("b"), Claude("plain", 3).user("c")
    named.records += [{"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Made up"}]
    summary = {"type": "summary", "summary": "About b", "leafUuid": summed.last}
    summed.records.append(summary)
    plain.records.insert(0, summary)

    titles = build(named, summed, plain).rows("SELECT title FROM sessions ORDER BY start_time")

    assert titles == [("Mine",), ("About b",), ("c",)]


def test_a_rewritten_or_truncated_file_loses_and_doubles_nothing(home, build):
    session = Claude().turn("one", "1").turn("two", "2")
    cell = build(session)

    del session.records[:2]
    session.turn("three", "3").turn("one", "1").save(home)
    cell.sync()
    home.write(session.path, encode(session.records[:1]))
    cell.sync()

    assert [content for (content,) in cell.messages("content")] == ["one", "1", "two", "2", "three", "3", "one", "1"]


def test_a_fork_that_names_its_source_is_linked_to_it(build):
    original = Claude("original").turn("one", "1")
    branch = original.fork("branch", 2)
    for record in branch.records:
        record["forkedFrom"] = {"sessionId": original.id}
    resumed = Claude("resumed", 3)
    resumed.records = [*original.records]

    cell = build(original, branch.user("two"), resumed.user("three"))

    assert cell.rows("SELECT session_id, forked_from, message_count FROM sessions ORDER BY start_time") == [
        (original.id, None, 2),
        (branch.id, original.id, 1),
        (resumed.id, original.id, 1),
    ]


def test_the_hosts_own_account_of_a_declined_call_is_no_unknown_record(home, flex):
    session = Claude().turn("Reset the branch", "I left it alone.")
    declined = {"type": "declined-call", "sessionId": session.id, "call": {"id": "toolu_1", "name": "Bash"}}
    with session.save(home).open("a") as transcript:
        print(json.dumps(declined), file=transcript)
    flex("init", "--module", "claude-code", "--no-embed")

    assert "unknown" not in flex("health", code=None).stdout
