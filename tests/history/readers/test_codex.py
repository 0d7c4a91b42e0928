import json
import os

import pytest
import zstandard

from tests.history.readers.transcripts import CWD, Codex, added, busy_codex, encode, exited, patch, ran, running

STYLES = ["paginated", "legacy", "early"]
EVENTS = "SELECT replace(path, '/home/dev/shop/', ''), operation, success, inferred FROM file_events ORDER BY 1"
REFUSED = "apply_patch verification failed: no such file"


@pytest.mark.parametrize("style", STYLES)
def test_each_message_is_stored_once_and_injected_text_not_at_all(build, style):
    thread = Codex(style=style).message("developer", "Sandbox rules").message("user", "# AGENTS.md instructions for x")
    thread.turn("yes", "Done.").turn("yes", "Done.").message("user", "<turn_aborted>Stopped</turn_aborted>")
    thread.message("user", "<user_shell_command>\n<command>\nls\n</command>\n<result>a</result></user_shell_command>")
    thread.response("reasoning", summary=[{"type": "summary_text", "text": "Hmm"}], encrypted_content="gAAAAAB")
    history = [record["payload"] for record in thread.records if record["type"] == "response_item"]
    thread.add("compacted", message="So far: nothing.", replacement_history=history)

    assert build(thread).messages() == [
        *[("user_prompt", "yes"), ("assistant", "Done.")] * 2,
        ("command", "!ls"),
        ("thinking", "Hmm"),
        ("summary", "So far: nothing."),
    ]


def test_the_first_generation_has_bare_items(home, build):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    arguments = json.dumps({"command": ["apply_patch", patch("Add File: a.py")]})
    output = json.dumps({"output": "Success. Updated the following files:", "metadata": {"exit_code": 0}})
    thread = Codex()
    thread.records = [
        {"id": thread.id, "timestamp": "2025-07-01T09:00:00Z", "instructions": "Be brief"},
        {"record_type": "state"},
        said("user", f"<environment_context>\n<cwd>{CWD}</cwd>\n</environment_context>"),
        said("user", "Add a.py"),
        {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "c1"},
        {"type": "function_call_output", "call_id": "c1", "output": output},
        said("assistant", "Added."),
    ]

    cell = build(thread)

    assert cell.messages("content, created_at") == [
        (content, "2025-07-01 09:00:00") for content in ("Add a.py", f"shell {CWD}/a.py", "Added.")
    ]
    assert cell.rows(EVENTS) == [("a.py", "write", 1, 0)]
    assert cell.rows("SELECT session_id, primary_cwd FROM sessions") == [(thread.id, CWD)]


def test_a_prompt_or_reply_whose_twin_is_missing_is_kept(build):
    thread = Codex(style="legacy").message("user", "<environment_context>x</environment_context>")
    thread.message("user", "Hello").message("assistant", "Hi.").event("task_complete", last_agent_message="Hi.")
    thread.user("Bye").event("task_complete", last_agent_message="Bye now.")
    thread.event("task_complete", last_agent_message="Bye now.")

    assert [content for (content,) in build(thread).messages("content")] == ["Hello", "Hi.", "Bye", "Bye now."]


def test_success_of_direct_calls_is_what_really_happened(build):
    thread = Codex(style="legacy").user("Go").tool("exec_command", {"cmd": "true"}, exited(0, "error: none"))
    thread.tool("shell", {"command": ["bash", "-lc", "make"]}, "Exit code: 2\nWall time: 1 seconds\nOutput:\nboom")
    thread.tool("exec_command", {"cmd": "rm x"}, "exec command rejected by user")
    thread.tool("exec_command", {"cmd": "test"}, running(7, "started")).tool(
        "exec_command", {"cmd": "serve"}, running(8)
    )
    thread.tool("write_stdin", {"session_id": 7}, exited(1, "1 failed"))
    thread.tool("update_plan", {"plan": []}, "aborted by user after 0.3s")
    mcp = thread.call("sql", {"query": "x"}, namespace="mcp__db__")
    thread.event("mcp_tool_call_end", call_id=mcp, result={"Ok": {"content": [{"text": "no table"}], "isError": True}})
    thread.result(mcp, "Wall time: 0.1 seconds\nOutput:\nno table").call("exec_command", {"cmd": "wait"})

    assert build(thread).calls("content, success, exit_status, file_body") == [
        ("exec_command true", 1, 0, "error: none"),
        ("shell make", 0, 2, "boom"),
        ("exec_command rm x", 0, None, "exec command rejected by user"),
        ("exec_command test", 0, 1, "started"),
        ("exec_command serve", None, None, ""),
        ("write_stdin", 0, 1, "1 failed"),
        ("update_plan", 0, None, "aborted by user after 0.3s"),
        ("mcp__db__sql x", 0, None, "no table"),
        ("exec_command wait", None, None, None),
    ]


def test_patches_name_their_files_from_the_folder_they_ran_in(build):
    applied = "Success. Updated the following files:"
    thread = Codex(style="legacy").user("Go", cwd=f"{CWD}/api")
    thread.tool("apply_patch", patch("Add File: a", "Delete File: b", "Update File: c\n*** Move to: ../d"), applied)
    thread.tool("apply_patch", patch("Update File: e"), REFUSED)
    heredoc = f"cd 'my web' && apply_patch <<'EOF'\n{patch('Update File: f')}\nEOF"
    thread.tool("exec_command", {"cmd": heredoc, "workdir": CWD}, exited(0, applied))
    thread.tool("exec_command", {"cmd": f"cat > notes <<'EOF'\n{patch('Add File: g')}\nEOF"}, exited(0))

    assert build(thread).rows(EVENTS) == [
        ("api/a", "write", 1, 0),
        ("api/b", "delete", 1, 0),
        ("api/c", "move", 1, 0),
        ("api/e", "edit", 0, 0),
        ("d", "move", 1, 0),
        ("my web/f", "edit", 1, 0),
    ]


def test_code_mode_gives_one_row_for_each_real_call(build):
    def apply(header):
        return f"await tools.apply_patch({json.dumps(patch(header))});"

    thread = Codex().user("Go")
    thread.script("const cmd = 'cat a';\ntext(await tools.exec_command({cmd}))", ran("cat a", "x", reads=["a"]))
    thread.script("for (const cmd of ['b', 'c']) await tools.exec_command({cmd})", ran("b", "y"), ran("c", "z", code=3))
    thread.script(apply("Add File: d") + apply("Update File: e"), added("d"), status="failed", printed=REFUSED)
    thread.script(f"try {{ {apply('Update File: f')} }} catch (e) {{ text(e) }}", printed=REFUSED)
    heredoc = json.dumps(f"apply_patch <<'EOF'\n{patch('Add File: g')}\nEOF")
    thread.script(f"await tools.exec_command({{cmd: {heredoc}}})", added("g"), printed="ok")
    thread.script("await tools.exec_command({cmd: 'slow', yield_time_ms: 10})")
    thread.script("text(1 + 1)", ran("slow", "late", code=4), printed="2")
    thread.script(f"if (false) {apply('Add File: never')}")
    thread.script("text((await tools.exec_command({cmd: 'unrecorded'})).output)", printed="?")
    thread.call("exec", "await tools.a(); await tools.b()")
    thread.event("turn_aborted")

    cell = build(thread)

    assert cell.calls("tool_name, success, exit_status, file_body") == [
        ("exec_command", 1, 0, "x"),
        ("exec_command", 1, 0, "y"),
        ("exec_command", 0, 3, "z"),
        ("exec", 0, None, REFUSED),
        ("apply_patch", 1, None, ""),
        ("apply_patch", 0, None, REFUSED),
        ("exec_command", 1, None, "ok"),
        ("exec_command", 0, 4, "late"),
        ("exec", 1, None, "2"),
        ("exec", 1, None, ""),
        ("exec_command", None, None, "?"),
        ("exec", None, None, None),
    ]
    assert cell.rows(EVENTS) == [
        ("a", "read", 1, 1),
        ("d", "write", 1, 0),
        ("e", "edit", 0, 0),
        ("f", "edit", 0, 0),
        ("g", "write", 1, 0),
    ]


@pytest.mark.parametrize("style", ["paginated", "legacy"])
def test_what_flex_returned_is_never_stored(build, written, style):
    answer = {"type": "McpToolCall", "server": "flex", "tool": "flex", "result": {"content": [{"text": "zebu"}]}}
    thread = Codex(style=style).user("Go").message("developer", "Recalled: zebu")
    thread.tool("flex", {"query": "x"}, "zebu", namespace="mcp__flex").tool("flex__flex", {"query": "x"}, "zebu")
    thread.script("text(await tools.mcp__flex__flex({query: 'x'}))", answer, printed="zebu")
    both = "text(await tools.mcp__flex__flex({query})); await tools.exec_command({cmd: 'ls'}); oops"
    thread.script(both, answer, ran("ls", "yak"), printed="zebu", status="failed")
    lookup = "const {name} = ALL_TOOLS.find(t => /flex/.test(t.name)); text(await tools[name]({query: 'x'}))"
    thread.script(lookup, answer, printed="zebu", status="failed")
    thread.script("await tools.exec_command({cmd: 'flex search x'})", ran("flex search x", "zebu"), printed="zebu")
    thread.tool("exec_command", {"cmd": "flexcell recall x"}, running(5, "zebu"))
    thread.tool("write_stdin", {"session_id": 5}, exited(0, "zebu"))
    thread.tool("exec", "text(await tools.mcp__flex__flex({query: 'y'}))", "Script running with cell ID 2\nOutput:\n")
    thread.tool("wait", {"cell_id": "2"}, "Script completed\nOutput:\nzebu")

    cell = build(thread)

    assert b"zebu" not in written()
    assert cell.hits("yak") == 1


@pytest.mark.parametrize("style", ["legacy", "early"])
def test_a_forks_replay_counts_once_and_words_sent_again_count_again(home, build, style):
    parent = Codex("parent", 1, style).turn("yes", "Done.")
    fork = parent.fork("fork", 2).turn("yes", "Done.")
    parent.turn("yes", "Done.")
    os.utime(parent.save(home), (1e9, 1e9))

    cell = build(fork)

    assert cell.rows("SELECT session_id, forked_from, message_count FROM sessions ORDER BY start_time") == [
        (parent.id, None, 4),
        (fork.id, parent.id, 2),
    ]


def test_a_sub_agent_is_a_session_without_what_it_inherited(build):
    parent = Codex("parent").user("Delegate")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    child = parent.fork("child", 2, source=source, subagent_history_start_ordinal=len(parent.records) + 1)
    child.event("task_started", turn_id=child.timed_id())
    for task in ("Find the TTL", "gAAAAA" + "Bx-_9" * 30):
        parts = [{"text": "Message Type: NEW_TASK\nPayload:\n"}, {"encrypted_content": task}]
        child.response("agent_message", content=parts)
    spawn = parent.call("spawn_agent", {"message": "Find the TTL", "agent_type": "explorer"})
    parent.item("SubAgentActivity", spawn, agent_thread_id=child.id).result(spawn, "{}")

    cell = build(parent, child.assistant("90 s"))

    assert cell.calls("agent_type, child_session_id") == [("explorer", child.id)]
    assert cell.messages(where=f"session_id = '{child.id}'") == [
        ("agent_prompt", "Find the TTL"),
        ("assistant", "90 s"),
    ]
    assert cell.rows("SELECT parent_session_id FROM sessions ORDER BY start_time") == [(None,), (parent.id,)]


@pytest.mark.parametrize("style", ["legacy", "early"])
def test_migrating_compressing_and_archiving_a_rollout_adds_nothing(home, build, style):
    thread = busy_codex(style)
    cell = build(thread)
    before = cell.messages("id, type, content, success")

    path = home.write(thread.path, encode(thread.migrated()))
    cell.sync()
    home.write(f".codex/archived_sessions/{path.name}.zst", zstandard.compress(path.read_bytes()))
    cell.sync()

    assert len(before) == 15
    assert cell.messages("id, type, content, success") == before


@pytest.mark.parametrize("style", ["legacy", "early"])
def test_a_migrated_sub_agent_keeps_its_own_work(build, style):
    parent = Codex("parent", 1, style).turn("Delegate", "Will do.")
    child = parent.fork("child", 2, source={"subagent": "review"}).turn("Review", "Fine.")
    child.records = child.migrated()

    assert build(parent, child).messages(where=f"session_id = '{child.id}'") == [
        ("agent_prompt", "Review"),
        ("assistant", "Fine."),
    ]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("before_its_end", [0, 3], ids=["between turns", "inside a turn"])
def test_losing_the_top_of_a_rollout_doubles_nothing(home, build, style, before_its_end):
    thread = Codex(style=style).turn("one", "1")
    top = len(thread.records) - before_its_end
    cell = build(thread.turn("two", "2"))

    home.write(thread.path, encode(thread.turn("three", "3").records[top:]))
    cell.sync()

    assert cell.messages("session_id, content") == [
        (thread.id, text) for text in ("one", "1", "two", "2", "three", "3")
    ]


def test_a_thread_takes_its_name_from_the_index(home, build):
    thread = Codex().turn("Hello", "Hi.")
    home.write(".codex/session_index.jsonl", encode({"id": thread.id, "thread_name": name} for name in ("Old", "New")))

    assert build(thread).rows("SELECT title FROM sessions") == [("New",)]
