"""The cell `history`, and what a host may read of it."""

import sqlite3

import pytest

from flex import FlexError
from flex.history.member import TABLES
from flex.query import guard
from tests.history.readers.transcripts import Claude, Codex

QUERIES = [
    "SELECT * FROM messages",
    "SELECT id FROM messages WHERE type = 'user_prompt' OR content LIKE '%TOTAL%' OR timestamp > 1772400000",
    "SELECT id FROM messages WHERE type IN ('assistant', 'tool_call') AND success IS NOT 0",
    "SELECT id FROM messages WHERE type = 'ASSISTANT' COLLATE NOCASE",
    "SELECT id FROM messages WHERE position = '2' AND target_file IS NOT NULL",
    "SELECT id FROM messages WHERE created_at >= '2026-03-02' AND content GLOB '*a*'",
    "SELECT id, timestamp FROM messages ORDER BY timestamp DESC LIMIT 4",
    "SELECT timestamp FROM messages WHERE type IN ('assistant', 'user_prompt') ORDER BY timestamp LIMIT 5 OFFSET 1",
    "SELECT position, count(*) FROM messages GROUP BY position",
    "SELECT DISTINCT position FROM messages",
    "SELECT s.project, count(*) FROM sessions s JOIN messages m USING (session_id) GROUP BY 1",
    "SELECT m.id, f.path FROM file_events f RIGHT JOIN messages m ON m.id = f.chunk_id",
    "SELECT a.id, b.id FROM messages a JOIN messages b ON a.project = b.project AND a.host < b.host",
    "SELECT path FROM file_events WHERE name = 'totals.py' OR session_id = 'x' OR path = '/home/dev/blog/totals.py'",
    "SELECT max(timestamp), min(position) FROM messages",
    *(f"SELECT * FROM {name}" for name in TABLES if "fts" not in name and name not in ("_raw_chunks", "_meta")),
]


def test_it_answers_like_a_union_of_its_cells(shop, flex, ask):
    union = sqlite3.connect(":memory:")
    cells = flex.json("status")
    for cell in cells:
        union.execute(f"ATTACH ? AS {cell['name']}", (cell["path"],))
    # `_parts` is flex's own, and its numbers mean something only in their cell.
    views = "SELECT name FROM codex.sqlite_master WHERE type = 'view' AND name != '_parts'"
    for (view,) in union.execute(views).fetchall():
        assert view in TABLES
        union.execute(
            f"CREATE TEMP VIEW {view} AS SELECT * FROM claude_code.{view} UNION ALL SELECT * FROM codex.{view}"
        )
    for sql in QUERIES:
        order = list if "ORDER BY" in sql else lambda rows: sorted(rows, key=repr)
        assert order(tuple(row.values()) for row in ask(sql)) == order(union.execute(sql)), sql
    union.close()


def test_its_joins_do_not_scan(home, flex, ask, monkeypatch):
    for host, make in (("claude-code", Claude), ("codex", Codex)):
        for day in range(1, 11):
            session = make(f"{host}{day}", day)
            for number in range(100):
                session.turn(f"question {number}", f"answer {number}")
            session.turn(f"needle{day}", "found").save(home)
        flex("init", "--module", host, "--no-embed")
    steps = []
    monkeypatch.setattr(guard, "STEPS_BETWEEN_CHECKS", 100)
    monkeypatch.setattr(guard.Guard, "check", lambda self: bool(steps.append(1)))

    def work(sql):
        steps.clear()
        assert ask(sql)
        return len(steps)

    scan = work("SELECT count(*), max(content) FROM messages")
    for sql in (
        "SELECT m.content FROM keyword('needle3') k JOIN messages m ON m.id = k.id",
        "SELECT s.title, count(*) FROM sessions s JOIN messages m USING (session_id)"
        " JOIN keyword('needle3') k USING (id) GROUP BY 1",
        "SELECT DISTINCT project FROM messages WHERE id IN (SELECT id FROM keyword('needle3'))",
        "SELECT id FROM messages ORDER BY timestamp DESC LIMIT 5",
        "SELECT id FROM messages WHERE timestamp > (SELECT max(end_time) - 10 FROM sessions)",
    ):
        assert work(sql) < scan / 20, sql


def test_one_damaged_cell_does_not_hide_the_other(shop, flex):
    (codex,) = (cell for cell in flex.json("status") if cell["name"] == "codex")
    with open(codex["path"], "r+b") as file:
        file.write(b"not a database any more")
    done = flex("search", "SELECT DISTINCT host FROM messages")
    assert "claude-code" in done.stdout
    assert "codex is left out" in done.stderr
    assert "--repair" in flex("search", "--cell", "codex", "@orient", code=1).stderr


def test_a_host_reads_only_its_cells(shop, home, flex):
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["codex"]\n[hosts.claude]\ncells = []\n')
    codex = {"FLEX_HOST": "codex"}
    assert flex.query("SELECT DISTINCT host FROM messages", env=codex) == [{"host": "codex"}]
    assert "claude_code" not in flex("search", "@orient", env=codex).stdout
    assert "does not let" in flex("search", "--cell", "claude_code", "heron", env=codex, code=1).stderr
    assert "does not let" in flex("search", "heron", env={"FLEX_HOST": "claude-code"}, code=1).stderr
    assert flex.value("SELECT count(DISTINCT host) FROM messages", env={"FLEX_HOST": "cursor"}) == 2


@pytest.mark.parametrize("project", ["shop", "/home/dev/shop"])
@pytest.mark.parametrize("cell", ["history", "codex"])
def test_a_host_reads_only_its_projects(shop, home, flex, project, cell):
    hidden = flex.value("SELECT id FROM keyword('ocelot')")
    home.write(".flex/config.toml", f'[hosts.cursor]\nprojects = ["{project}"]\n')
    cursor = {"FLEX_HOST": "cursor"}
    everything = " UNION ALL ".join(
        f"SELECT json_group_array(json_array({column})) AS seen FROM {table}"
        for table, column in {
            "messages": "id, content",
            "sessions": "title",
            "chunks": "content",
            "files": "content",
            "file_events": "path",
            "_raw_chunks": "content",
            "_edges_source": "chunk_id",
            "_meta": "value",
            "chunks_fts": "content",
            "keyword('ocelot heron total')": "snippet, matched_tokens",
            "search('ocelot heron total')": "snippet",
            f"keyword('ocelot', 'SELECT ''{hidden}''')": "snippet",
        }.items()
    )
    seen = str(
        [flex.query(query, cell, env=cursor) for query in (everything, "@orient", "@digest 9999", "contract total")]
    )
    assert "Add tax" in seen
    assert not [word for word in ("contract", "blog", "client", "visitors", hidden) if word in seen]
    flex("search", "--cell", cell, f"@full {hidden}", env=cursor, code=1)
    flex("search", "--cell", cell, "SELECT * FROM _raw_tool_io", env=cursor, code=1)


def test_a_mistyped_limit_never_opens_everything(shop, home, flex):
    for typo in ('[hosts.codex]\nproject = ["a"]', "[hosts.codx]\ncells = []", '[hosts.codex]\ncells = "a"', "[hosts"):
        home.write(".flex/config.toml", typo)
        refused = flex("search", "SELECT id FROM messages", env={"FLEX_HOST": "codex"}, code=1)
        assert "config.toml" in refused.stderr, typo


def test_connect_names_a_missing_cell_at_once(shop, ask):
    with pytest.raises(FlexError, match="did you mean claude_code"):
        ask("SELECT 1", cell="claud_code")
