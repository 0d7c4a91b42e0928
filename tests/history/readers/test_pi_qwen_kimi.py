"""Sessions that pi 1.11.0, Qwen Code 0.24.4 and Kimi Code 2.1.0 wrote against the mock model, with flex installed.

In each, a session works and is forked, and the fork goes on and is compacted. The hosts' prompts are taken out.
What only a person at a terminal makes is written by the stand-ins, after the hosts' source.
"""

import json
from pathlib import Path

import pytest

from tests.history.readers.hosts import Kimi, Pi, Qwen
from tests.history.readers.test_every_source import TABLES

RECORDED = Path(__file__).with_name("recorded")
FOLDERS = {"pi": ".pi/agent", "qwen": ".qwen", "kimi": ".kimi-code"}
QUESTION = {"questions": [{"question": "Which queue?", "options": [{"label": "Redis"}, {"label": "SQS"}]}]}


@pytest.mark.parametrize(
    ("host", "asked_in_fork", "requests"),
    [
        ("pi", "/skill:ship crate nine", (6, 5)),
        ("qwen", "/ship crate nine", (9, 2)),
        ("kimi", "Make it five tries", (9, 3)),
    ],
)
def test_a_real_session_and_its_fork(host, asked_in_fork, requests, home, follow, written, flex):
    home.copy(RECORDED / host, FOLDERS[host])
    for path in (home / FOLDERS[host]).rglob("*.json*"):
        path.write_text(path.read_text().replace("/home/dev", home.path.as_posix()))
    file = home.write("shop/refund.py", "tries = 3\n")

    cell = follow(host)

    (original, no_source), (fork, source) = cell.rows(
        "SELECT session_id, forked_from FROM sessions ORDER BY start_time"
    )
    assert (no_source, source) == (None, original)
    assert cell.messages("session_id, content", "type = 'user_prompt'") == [
        (original, "Add a retry to the refund worker"),
        (fork, asked_in_fork),
    ]
    replies = cell.messages("content", f"type = 'assistant' AND agent_id IS NULL AND session_id = '{original}'")
    assert replies == [("It retries.",), ("The linter is clean.",)]
    assert cell.messages("DISTINCT session_id", "type = 'summary' AND content LIKE '%three times%'") == [(fork,)]
    assert cell.messages("success, exit_status, file_body", "content LIKE '% ls missing'") == [
        (0, 2, "ls: cannot access 'missing': No such file or directory")
    ]
    assert sorted(cell.rows("SELECT operation FROM file_events WHERE path = ?", str(file))) == [("edit",), ("write",)]
    used = (
        "SELECT count(*), sum(input_tokens), sum(output_tokens), sum(cache_read_tokens) FROM usage WHERE session_id = ?"
    )
    assert cell.rows(used, original) == [tuple(requests[0] * each for each in (1, 400, 40, 600))]
    assert cell.rows(used, fork)[0][0] == requests[1]
    if host == "pi":
        assert cell.rows("SELECT operation FROM file_events WHERE path LIKE '%crate.txt'") == [("write",)]
    else:
        ((child,),) = cell.messages("child_session_id", "child_session_id IS NOT NULL")
        assert cell.messages("type", f"agent_id = '{child}'") == [("agent_prompt",), ("tool_call",), ("assistant",)]
    reading = cell.reading()
    assert (reading.skipped_lines, reading.unknown_types, reading.failed) == (0, {}, {})
    # What flex recalled, and the skill's own text.
    assert b"walrus" not in written() and b"axolotl" not in written()
    assert "Add a retry to the refund worker" in flex("why", "refund.py:1", cwd=file.parent).stdout


@pytest.mark.parametrize("host", FOLDERS)
def test_following_real_files_as_they_grow_and_are_saved_again_equals_one_build(host, home, follow):
    cell = follow(host)
    for file in sorted(RECORDED.glob(f"{host}/**/*.json*"), key=lambda path: (len(path.parts), path.stat().st_size)):
        copy, content = home / FOLDERS[host] / file.relative_to(RECORDED / host), file.read_bytes()
        copy.parent.mkdir(parents=True, exist_ok=True)
        for end in (len(content) // 3, 2 * len(content) // 3, len(content)):
            copy.write_bytes(content[:end])
            cell.sync()
        copy.write_bytes(content.replace(b"\n", b"\r\n"))

    rebuilt = follow(host, "rebuilt")

    assert cell.hits("linter") > 0
    for table in (*TABLES, "usage ORDER BY 1, 2, 3, 4, 5"):
        assert cell.rows(f"SELECT * FROM {table}") == rebuilt.rows(f"SELECT * FROM {table}")


def test_pi_giving_an_old_file_ids_adds_no_copies(start, follow):
    host = start(Pi)
    host.turn("heron", "egret")
    migrated = host.file.read_text()
    header, *entries = map(json.loads, migrated.splitlines())
    old = [header, *({key: value for key, value in entry.items() if key != "id"} for entry in entries)]
    host.file.write_text("".join(json.dumps(entry) + "\n" for entry in old))
    cell = follow("pi")
    assert len(cell.messages()) == 2

    host.file.write_text(migrated)
    host.entry("branch_summary", summary="A path that was left")
    host.message("bashExecution", None, command="make")

    assert cell.messages() == [
        ("user_prompt", "heron"),
        ("assistant", "egret"),
        ("summary", "A path that was left"),
        ("command", "!make"),
    ]


def test_who_speaks_in_qwen_code(start, follow):
    host = start(Qwen)
    for command, is_sent in (("/model max", False), ("/ship the crates", True)):
        typed = {"phase": "invocation", "rawCommand": command, "sentToModel": is_sent}
        host.record("system", subtype="slash_command", systemPayload=typed)
    host.prompt("The command's template")
    host.record("system", subtype="slash_command", systemPayload=typed | {"rawCommand": "/ship what a hook blocks"})
    host.tick()
    host.prompt("Then pack them")
    host.call("ask_user_question", QUESTION, "", toolCallResult={"resultDisplay": {"answers": [{"answer": "A table"}]}})
    host.call("ask_user_question", QUESTION, "", toolCallResult={"resultDisplay": {"answers": [{"answer": "SQS"}]}})
    host.prompt("\n[User message received during tool execution]: Not on Friday", subtype="mid_turn_user_message")
    host.prompt("Look at @a.py\n--- Content from referenced files ---\nprint(1)")
    host.prompt("/etc/hosts has a long paste", systemPayload={"displayText": "/etc/hosts has [Pasted Content]"})
    host.prompt("The task is done", subtype="notification")
    host.prompt("Check the queue", subtype="cron")
    host.record("system", subtype="custom_title", systemPayload={"customTitle": "Crates"})

    cell = follow("qwen")

    assert cell.messages(where="type != 'tool_call'") == [
        ("command", "/model max"),
        ("user_prompt", "/ship the crates"),
        ("user_prompt", "/ship what a hook blocks"),
        ("user_prompt", "Then pack them"),
        ("user_prompt", "A table"),
        ("user_prompt", "Not on Friday"),
        ("user_prompt", "Look at @a.py"),
        ("user_prompt", "/etc/hosts has a long paste"),
        ("notice", "The task is done"),
        ("agent_prompt", "Check the queue"),
    ]
    assert cell.rows("SELECT title FROM sessions") == [("Crates",)]


def test_who_speaks_in_kimi_code(start, follow):
    host = start(Kimi)
    host.message(
        "The skill's text", kind="skill_activation", trigger="user-slash", skillName="ship", skillArgs="crates"
    )
    host.message("The skill's text", kind="skill_activation", trigger="model-tool", skillName="ship")
    host.call("AskUserQuestion", QUESTION, json.dumps({"answers": {"Which queue?": "A table"}}))
    refusal = 'Tool "Bash" was not run because the user rejected the approval request. Reason: Not on Friday'
    host.call("Bash", {"command": "ship"}, refusal, failed=True)
    host.message("<bash-input>\nmake &amp;&amp; ls\n</bash-input>", kind="shell_command", phase="input")
    host.message("<bash-stdout>ok</bash-stdout>", kind="shell_command", phase="output")
    host.message("The task is done", kind="task")
    host.message("Check the queue", kind="cron_job")
    cell = follow("kimi")

    assert cell.messages(where="type != 'tool_call'") == [
        ("user_prompt", "/skill:ship crates"),
        ("user_prompt", "A table"),
        ("user_prompt", "Not on Friday"),
        ("command", "!make && ls"),
        ("notice", "The task is done"),
        ("agent_prompt", "Check the queue"),
    ]
    (host.file.parents[2] / "state.json").write_text(json.dumps({"title": "Crates", "isCustomTitle": True}))
    assert cell.rows("SELECT title FROM sessions") == [("Crates",)]


def test_a_session_that_kimi_code_imported_has_whole_messages_without_times(start, follow):
    host = start(Kimi)
    call = {"id": "c1", "function": {"name": "Bash", "arguments": '{"command": "make"}'}}
    said = [
        *[{"role": "user", "content": "yes"}] * 2,
        {"role": "assistant", "content": [{"type": "text", "text": "Building."}], "toolCalls": [call]},
        {"role": "tool", "content": "built", "toolCallId": "c1"},
    ]
    host.append(*({"type": "context.append_message", "message": message} for message in said))

    assert follow("kimi").messages("content, file_body") == [
        *[("yes", None)] * 2,
        ("Building.", None),
        ("Bash make", "built"),
    ]
