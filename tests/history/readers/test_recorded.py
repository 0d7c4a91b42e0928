"""What Grok 1.0.41, Droid 0.225.2 and Kilo 7.7.9 wrote in runs against the mock model, less their own instructions.

Each run reads, edits and writes a file, has a command fail, and is forked.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.history.readers.hosts import Droid, Grok
from tests.history.readers.transcripts import CWD

RECORDED = Path(__file__).with_name("recorded")
QUESTION, IN_FORK = "Why does the refund worker retry with a jittered backoff?", "Try a linear backoff in the fork"
SPENT = """SELECT title, sum(input_tokens) FROM usage JOIN sessions USING (session_id)
    GROUP BY session_id ORDER BY start_time"""


@pytest.fixture
def cell(host, home, follow):
    if host == "kilo":
        with closing(sqlite3.connect(home.write(".local/share/kilo/kilo.db", ""))) as db:
            db.executescript((RECORDED / "kilo/kilo.sql").read_text())
    else:
        home.copy(RECORDED / host, {"grok": ".grok", "droid": ".factory"}[host])
    return follow(host)


def said(cell, *kinds):
    return [content.strip('"') for kind, content in cell.messages() if kind in kinds]


@pytest.mark.parametrize(("host", "input_tokens"), [("grok", 170), ("droid", 200), ("kilo", 100)])
def test_a_recorded_run(host, input_tokens, cell, home, flex, written):
    typed = said(cell, "user_prompt")
    assert (typed[0], typed.count(QUESTION), typed.count(IN_FORK)) == (QUESTION, 1, 1)
    changed = "SELECT path, operation FROM file_events WHERE success AND NOT inferred ORDER BY 1, 2"
    assert cell.rows(changed) == [
        (f"{CWD}/notes.md", "write"),
        (f"{CWD}/retry.py", "edit"),
        (f"{CWD}/retry.py", "read"),
    ]
    assert cell.messages("exit_status, trim(file_body, char(10))", "content LIKE '% ls missing' AND NOT success") == [
        (2, "ls: cannot access 'missing': No such file or directory")
    ]
    forks = """SELECT original.content FROM messages fork JOIN sessions USING (session_id)
        JOIN messages original ON original.session_id = forked_from AND original.type = 'user_prompt'
        WHERE fork.content LIKE '%in the fork%'"""
    assert QUESTION in cell.rows(forks)[0][0]
    assert cell.rows("SELECT sum(input_tokens) FROM usage") == [(input_tokens,)]
    assert cell.rows("SELECT DISTINCT primary_cwd FROM sessions") == [(CWD,)]
    assert QUESTION in flex("why", f"{CWD}/retry.py").stdout
    reading = cell.reading()
    assert (reading.skipped_lines, reading.unknown_types, reading.failed) == (0, {}, {})
    for injected in (b"quokka", b"context-at-", b"there is no cell yet"):
        assert injected not in written()


@pytest.mark.parametrize("host", ["grok", "kilo"])
def test_a_sub_agent_is_below_the_call_that_started_it(host, cell):
    below = """SELECT task.content, kind, parent_session_id = call.session_id FROM messages call
        JOIN sessions child ON child.session_id = call.child_session_id
        JOIN messages task ON task.session_id = child.session_id AND task.type = 'agent_prompt'"""
    assert cell.rows(below) == [("Sweep the floor", "subagent", 1)]


@pytest.mark.parametrize("host", ["grok", "droid"])
def test_a_call_that_a_hook_rewrote_is_stored_as_it_ran(host, cell):
    touched = cell.messages("tool_input ->> 'command', success", "content GLOB '* touch [or]*'")
    assert touched == [("touch rewritten", 1)]


@pytest.mark.parametrize("host", ["grok"])
def test_groks_summary_and_what_its_tools_told_only_the_model(host, cell):
    assert said(cell, "summary", "command")[-2:] == ["The refund worker got its jitter.", "/compact"]
    outputs = dict(cell.calls("tool_name, file_body"))
    assert "1:delay = jitter(1)" in outputs["grep"]
    assert "notes.md" in outputs["list_dir"]


@pytest.mark.parametrize("host", ["droid"])
def test_droids_own_words_are_no_prompts_and_a_compaction_repeats_no_usage(host, cell):
    assert said(cell, "user_prompt") == [QUESTION, "Go on after the summary", IN_FORK, "Tidy the shop"]
    assert said(cell, "command", "summary") == ["/ship", "Done."]
    assert said(cell, "notice")[0] == "Run the tests first"
    assert [tokens for _, tokens in cell.rows(SPENT)] == [140, 10, 10, 40]
    assert cell.rows("SELECT title FROM sessions WHERE kind = 'scripted'") == [("Tidy the shop",)]


def test_a_change_beside_the_transcript_is_read(home, start, follow):
    grok, droid = start(Grok), start(Droid)
    for host in (grok, droid):
        host.turn("heron", "egret")
    cells = follow("grok"), follow("droid")
    assert [cell.rows(SPENT) for cell in cells] == [[], []]

    grok.file.with_name("summary.json").write_text(json.dumps({"generated_title": "Waders", "title_is_manual": True}))
    droid.file.with_suffix(".settings.json").write_text(json.dumps({"tokenUsage": {"inputTokens": 7}}))

    assert cells[0].rows("SELECT title FROM sessions") == [("Waders",)]
    assert cells[1].rows(SPENT) == [("heron", 7)]


def test_what_grok_sends_in_the_users_name(start, follow):
    """These shapes are from its source."""
    host = start(Grok)
    steering = "The user sent a message while you were working:\n<user_query>\nUse jitter\n</user_query>\nMake sure to"
    host.update(
        "user_message_chunk", content={"text": f"{steering} complete any unfinished tasks from previous turns."}
    )
    host.update("user_message_chunk", content={"text": "! ls", "_meta": {"bash_command": "ls"}})
    host.update("user_message_chunk", content={"text": "Task 1 ended"}, _meta={"hideFromScrollback": True})
    answers = '"Which?"="Other" user notes: Full jitter, "When?"="Now". You can now continue with the user'
    host.call("ask_user_question", {}, f"User has answered your questions: {answers}'s answers in mind.")

    assert follow("grok").messages(where="type != 'tool_call'") == [
        ("user_prompt", "Use jitter"),
        ("command", "!ls"),
        ("notice", "Task 1 ended"),
        ("user_prompt", "Full jitter"),
    ]


def test_droids_sub_agents_and_questions(start, follow):
    """These shapes are from its source."""
    host = start(Droid)
    host.prompt("Tidy the shop")
    asked = "1. [question] Which?\n[option] Broom\n[option] Mop\n\n2. [question] When?\n[option] Now"
    answers = "1. [question] Which?\n[answer] Mop\n\n2. [question] When?\n[answer] After closing"
    host.call("AskUser", {"questionnaire": asked}, answers)
    host.call("Task", {"prompt": "Sweep"}, "session_id: s2\nIt is swept.")
    host.session, host.file = "s2", host.file.with_name("s2.jsonl")
    host.append({"type": "session_start", "id": "s2", "cwd": CWD, "callingSessionId": "s1"})
    task = "---BEGIN TASK FROM PARENT AGENT---\nSweep\n---END TASK FROM PARENT AGENT---"
    host.prompt(f"# Task Tool Invocation\n\nSubagent type: worker\n\n## Task\n{task}")

    cell = follow("droid")

    assert cell.messages(where="type != 'tool_call'") == [
        ("user_prompt", "Tidy the shop"),
        ("user_prompt", "After closing"),
        ("agent_prompt", "Sweep"),
    ]
    assert cell.calls("child_session_id") == [(None,), ("s2",)]
    assert cell.rows("SELECT session_id, parent_session_id FROM sessions WHERE kind = 'subagent'") == [("s2", "s1")]


def test_a_title_that_droid_cut_inside_a_secret_is_not_taken(start, follow, written):
    host = start(Droid)
    prompt = f"Connect to postgres://shop:{'wombat7' * 20}@db.example.com and count the refunds"
    host.file.write_text("")
    host.append({"type": "session_start", "id": "s1", "title": prompt[:150] + "...", "cwd": CWD})
    host.turn(prompt, "Nine.")

    assert follow("droid").rows("SELECT title LIKE '%count the refunds' FROM sessions") == [(1,)]
    assert b"wombat7" not in written()
