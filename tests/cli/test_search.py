import json
import os
import pty
import sqlite3
import subprocess

import pytest

from flex.query.syntax import is_sql
from tests.history.readers.transcripts import Claude
from tests.support import BIN


@pytest.fixture
def session(home, flex):
    session = Claude().turn("Update the retry \x1b]0;title\x07 logic \x9b31m", "It retries five times now.")
    session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    return session


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "flex", *arguments], stdout=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 65536):
                shown += piece
        except OSError:
            pass
    os.close(ours)
    return shown.decode()


def test_a_pipe_gets_json_rows(session, flex):
    for arguments in (
        ["SELECT count(*) AS n FROM messages"],
        ["--cell=claude-code", "SELECT", "count(*) AS n", "FROM messages"],
        ["-- a comment\nSELECT 2 AS n", "--json"],
    ):
        assert json.loads(flex("search", *arguments).stdout) == [{"n": 2}]
    assert json.loads(flex("search", "-", stdin="SELECT 2 AS n").stdout) == [{"n": 2}]


def test_no_value_is_lost_or_breaks_the_json(session, flex):
    (row,) = flex.query("SELECT 1 AS a, 2 AS a, 3 AS a_2, x'00ff' AS b, 1e999 AS c")
    assert list(row.values())[:3] == [1, 2, 3]
    assert "2 bytes" in row["b"]
    assert row["c"] == "Infinity"


def test_plain_words_search(session, flex):
    for words in (["update", "the", "retry", "logic"], ["--", "--retry"], ["@types/node retry"]):
        assert "retr" in flex("search", *words).stdout


@pytest.mark.parametrize(
    "text",
    [
        "select the best model from the list",
        "delete old branches",
        "create table component in react",
        "with docker how do we deploy",
        "explain the retry logic",
        "commit",
        "update the readme, then push",
        "drop support for python 3.8",
        "attach the log to the ticket",
    ],
)
def test_requests_that_start_like_sql_are_words(text):
    assert not is_sql(text)


def test_a_failure_exits_1_and_bad_usage_2(session, flex):
    assert "did you mean" in flex.json("search", "SELECT idd FROM messages", code=1)["hint"]
    assert flex("search", "--cell", "nope", "x", code=1).stdout == ""
    flex("search", code=2)
    flex("search", "--nope", "x", code=2)
    flex("search", "x", "--cell", code=2)


def test_without_a_cell_it_says_how_to_get_one(home, flex):
    assert "flex init" in flex("search", "anything", code=1).stderr
    assert home.snapshot(ignore=()) == {}


def test_a_terminal_gets_tables_without_stored_control_characters(session):
    shown = on_terminal("search", "SELECT snippet, content FROM keyword('logic') JOIN messages USING (id)")
    assert "title" in shown
    assert not [text for text in ("\x1b]0", "\x07", "\x9b", ">>>", "[{") if text in shown]


def test_plain_words_on_a_terminal_are_grouped_by_session_with_the_words_marked(session):
    shown = on_terminal("search", "retry", "logic")
    assert "\x1b[1;33mretries\x1b[0m" in shown
    assert shown.count("shop") == 1
    assert f"flex show {session.id}_1" in shown
    assert not [text for text in ("\x1b]0", "\x07", "\x9b", ">>>") if text in shown]


def test_a_query_sees_what_was_just_written(session, home, flex):
    session.turn("And the heron?", "It flew.").save(home)
    assert flex.value("SELECT count(*) FROM keyword('heron')") == 1


def test_plain_sqlite_reads_a_cell(session, flex):
    (cell,) = flex.json("status")
    db = sqlite3.connect(cell["path"])
    assert db.execute("SELECT type FROM messages ORDER BY position").fetchall() == [("user_prompt",), ("assistant",)]
    assert db.execute("SELECT count(*) FROM chunks_fts WHERE chunks_fts MATCH 'retry'").fetchall() == [(2,)]
    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    db.close()


def test_limit_bounds_words_presets_and_sql(home, flex):
    session = Claude()
    for number in range(14):
        session.turn(f"Retry job{number} on queue{number}", "Done.")
    session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")

    def count(*arguments):
        return len(json.loads(flex("search", *arguments).stdout))

    assert [count("retry"), count("retry", "--limit", "12"), count("--limit=2", "retry")] == [10, 12, 2]
    assert count("@search", "retry", "--limit", "12") == 12
    assert count("SELECT id FROM messages", "--limit", "3") == 3


def test_a_folders_hits_are_cited_on_a_terminal_and_its_presets_say_where_they_are(session, home, flex, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/cart.py").write_text("def round_price(price):\n    return round(price, 2)\n")
    flex("init", "--module", "filesystem", "--path", str(tmp_path / "shop"), "--no-embed")

    assert "cart.py:1-2" in on_terminal("search", "--cell", "shop", "price")
    refused = flex("search", "@callers round_price", code=1).stderr
    assert "history has no preset @callers, which is for folder cells" in refused and "--cell" in refused
