"""A released cell gains today's facts from queries alone, and nothing that was forgotten."""

import subprocess
import sys
import time
from contextlib import closing

import apsw
import pytest

from flex.base.home import Home
from flex.base.locks import is_held
from flex.cell import after_upgrade
from flex.cli import building
from tests.history.histories import files_holding
from tests.history.readers.transcripts import Claude
from tests.history.test_turn_projects import REFUSED
from tests.install.configs import run, run_json
from tests.released import saved

FACTS = "SELECT (SELECT count(*) FROM usage) AS requests, (SELECT group_concat(subject) FROM commits) AS commits"
KILLED_AFTER_ONE_FILE = """
import os
from flex.cell import after_upgrade
from flex.history.upkeep import second_read
read = second_read._read_file
second_read._read_file = lambda *arguments: (read(*arguments), os._exit(9))
after_upgrade.main()
"""


@pytest.fixture
def version():
    """Later releases stored these facts from the start."""
    return "0.1.0"


def ask(sql, cell="claude_code"):
    return run_json("search", "--cell", cell, sql)


def only_cell(home, name):
    """Delete the other cells, which would be upgraded too."""
    files = saved.cell_files(home / ".flex")
    for other in (*(files[each] for each in files if each != name), home / ".flex/registry.db"):
        other.unlink()
    return files[name]


def as_read(home, path):
    """Have the cell take the transcripts for read, as the release left them: it passed over what they gain here."""
    with closing(apsw.Connection(str(path))) as db:
        # The home has moved, which counts as lifting its exclusion.
        db.execute("DELETE FROM _meta WHERE key = 'excluded_projects'")
        for file in (home / ".claude/projects").rglob("*.jsonl"):
            state = (bytes(file), file.stat().st_size, file.stat().st_mtime_ns)
            db.execute("REPLACE INTO _sync_files (path, size, mtime_ns, records) VALUES (?, ?, ?, 1)", state)


@pytest.fixture
def old_cell(release, home):
    """Its transcripts hold usage, a commit that only a sub-agent's progress shows, and traces of a forgotten prompt."""
    kept = Claude("kept", 3).turn("Deploy on Friday?", "No.").turn("The bluebird plan is secret", "Noted.")
    kept.records[1]["message"] |= {"id": "msg_1", "usage": {"input_tokens": 5, "output_tokens": 7}}
    relay(kept, "git commit -m bluebird", "[main 7654321] bluebird")
    kept.records.append({"type": "pr-link", "sessionId": kept.id, "prUrl": "https://example.com/us/bluebird/pull/1"})
    kept.save(home)
    relay(Claude("late", 4), "git commit -m Ship", "[main 1234567] Ship").save(home)
    path = only_cell(home, "claude_code")
    as_read(home, path)
    return path


def relay(session, command, output):
    for record in Claude(command).tool("Bash", {"command": command}, output).records:
        session.add("progress", data={"type": "agent_progress", "agentId": "helper", "message": record})
    return session


@pytest.mark.parametrize("killed", [False, True])
def test_queries_alone_bring_the_new_facts(old_cell, home, monkeypatch, killed):
    monkeypatch.setattr(after_upgrade, "AT_ONCE_BYTES", 0)
    before = {id for (id,) in saved.select(old_cell, "SELECT id FROM _raw_chunks")}
    if killed:
        assert subprocess.run([sys.executable, "-c", KILLED_AFTER_ONE_FILE], check=False).returncode == 9
    (status,) = [cell for cell in run_json("status") if cell["name"] == "claude_code"]
    assert (status["upgrading"], status["files_behind"]) == (True, 0)

    ask("SELECT 1")

    patience = time.monotonic() + 120
    while after_upgrade.due_cells(Home()) or is_held(Home(), after_upgrade.LOCK):
        assert time.monotonic() < patience
        time.sleep(0.1)
    assert saved.select(old_cell, "SELECT subject FROM commits") == [("Ship",)]
    assert ask(FACTS) == [{"requests": 1, "commits": "Ship"}]
    assert before <= {row["id"] for row in ask("SELECT id FROM messages")}
    assert files_holding(home / ".flex", "bluebird") == []


def test_a_sync_explains_the_second_read_and_shows_how_far_it_is(old_cell, monkeypatch):
    monkeypatch.setattr(after_upgrade, "AT_ONCE_BYTES", 0)
    monkeypatch.setattr(building, "PLAIN_PROGRESS_SECONDS", 0)

    said = run("sync", "--no-embed").stderr

    assert said.count("is read once more") == 1
    assert "Reading claude_code: 100%" in said.partition("is read once more")[2]
    assert "once more" not in run("sync", "--no-embed").stderr


def test_a_hosts_note_of_a_pull_request_stays_out_of_a_new_cell_too(old_cell):
    run("init", "--module", "claude-code", "--name", "again", "--no-embed")

    assert ask("SELECT id FROM messages WHERE content LIKE '%/pull/%'", "again") == []


def test_a_reason_for_refusing_one_of_several_calls_goes_with_that_call(home):
    session = Claude("both", 5).user("Clean up")
    first, second = (session.call("Bash", {"command": command}) for command in ("rm a", "rm b"))
    session.save(home)
    run("init", "--module", "claude-code", "--no-embed")
    run("forget", f"{session.id}_2", "--yes")
    session.result(first, REFUSED + "It has the bluebird plan", error=True).result(second, "ok").save(home)

    run("init", "--module", "claude-code", "--name", "again", "--no-embed")

    assert ask("SELECT content FROM messages ORDER BY id", "again") == [
        {"content": "Clean up"},
        {"content": "Bash rm b"},
    ]


def test_a_hubs_cell_gains_what_its_rows_say(release, home, monkeypatch):
    only_cell(home, "codex")
    monkeypatch.setenv("FLEX_PASSPHRASE", saved.PASSPHRASE)
    run("hub", "add", release.out / "hub", "--key", release.record["hub_key"])
    run("hub", "pull", "codex", "--name", "theirs")
    run("sync", "--cell", "codex", "--no-embed")

    checks = "SELECT kind, command, result FROM checks"
    assert ask(checks, "theirs") == ask(checks, "codex") != []
