import apsw
import pytest

from flex import FlexError
from flex.query import guard, memory_limit

WRITES = [
    "DELETE FROM _raw_chunks",
    "delete from messages where 1",
    "UPDATE _raw_chunks SET content = ''",
    "INSERT INTO _meta VALUES ('a', 'b')",
    "INSERT INTO chunks_fts (chunks_fts) VALUES ('delete-all')",
    "WITH x AS (SELECT 1) DELETE FROM _raw_chunks",
    "DROP VIEW messages",
    "CREATE TABLE x (a)",
    "CREATE TEMP TABLE x (a)",
    "PRAGMA journal_mode = off",
    "PRAGMA writable_schema = 1",
    "pragma user_version = 9",
    "VACUUM",
    "VACUUM INTO '{file}'",
    "vacuum into '{file}'",
    "ATTACH '{file}' AS x",
    "attach database '{file}' as x",
    "/* first */ ATTACH 'file:{file}?mode=rwc' AS x",
    "SELECT 1; DELETE FROM _raw_chunks",
    "SELECT load_extension('{file}')",
    "COMMIT",
]
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) "
CELLS = ["claude_code", "history"]


def in_prefilter(sql):
    return "SELECT id FROM keyword('total', '{}')".format(sql.replace("'", "''"))


@pytest.mark.parametrize("cell", CELLS)
def test_nothing_can_be_written(shop, ask, tmp_path, cell):
    target = tmp_path / "made.db"
    before = ask("SELECT id, content FROM messages ORDER BY id", cell=cell)
    for sql in WRITES:
        for text in (sql.format(file=target), in_prefilter(sql.format(file=target))):
            with pytest.raises(FlexError, match="refused"):
                ask(text, cell=cell)
    assert not target.exists()
    assert ask("SELECT id, content FROM messages ORDER BY id", cell=cell) == before
    assert ask("SELECT count(*) AS n FROM keyword('cent')", cell=cell) == [{"n": 1}]


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("wrap", [str, in_prefilter])
def test_runaway_queries_are_stopped(shop, ask, monkeypatch, cell, wrap):
    for giant in (
        "SELECT zeroblob(1000000000)",
        "SELECT hex(zeroblob(60000000))",
        "SELECT printf('%.*c', 900000000, 'x')",
        "WITH RECURSIVE r(s) AS (SELECT 'xx' UNION ALL SELECT s || s FROM r) SELECT max(length(s)) FROM r",
    ):
        with pytest.raises(FlexError, match="too big"):
            ask(wrap(giant), cell=cell)
    monkeypatch.setattr(memory_limit, "HEAP_BYTES", 30_000_000)
    with pytest.raises(FlexError, match="memory limit"):
        ask(wrap(ENDLESS + "SELECT n, zeroblob(5000) || n AS b FROM r ORDER BY b LIMIT 9999999"), cell=cell)
    monkeypatch.setattr(guard, "SECONDS", 0.1)
    with pytest.raises(FlexError, match="time limit"):
        ask(wrap(ENDLESS + "SELECT count(*) FROM r"), cell=cell)
    assert ask("SELECT 1 AS alive", cell=cell) == [{"alive": 1}]


def test_an_endless_result_is_stopped(shop, ask):
    with pytest.raises(FlexError, match="size limit"):
        ask(ENDLESS + "SELECT printf('%.*c', 100000, 'x') FROM r")


def test_a_query_over_a_megabyte_is_refused(shop, ask):
    assert ask("SELECT length('" + "x" * 990_000 + "') AS n") == [{"n": 990_000}]
    with pytest.raises(FlexError, match="too long"):
        ask("SELECT '" + "x" * 1_000_000 + "'")


def test_a_program_gets_its_own_sqlite_limits_back(shop, ask):
    ask("SELECT 1")
    assert (apsw.hard_heap_limit(-1), apsw.soft_heap_limit(-1)) == (0, 0)


@pytest.mark.parametrize("cell", CELLS)
def test_every_kind_of_read_is_allowed(shop, ask, cell):
    for sql in (
        "-- why\nSELECT count(*) FROM messages; -- done",
        "select id from messages limit 1;",
        "EXPLAIN QUERY PLAN SELECT * FROM messages",
        "PRAGMA table_info(messages)",
        "SELECT name FROM sqlite_master WHERE name = 'sessions'",
        "SELECT value FROM json_each('[1]')",
        "SELECT p.name FROM _presets p, sessions WHERE p.params LIKE 'path (required)%'",
        "SELECT c.id FROM chunks_fts JOIN _raw_chunks c ON c.rowid = chunks_fts.rowid WHERE chunks_fts MATCH 'cent'",
        "SELECT rowid FROM content_fts WHERE content_fts MATCH 'heron' ORDER BY rank",
        "SELECT * FROM _edges_source JOIN _edges_tool_ops USING (chunk_id)",
        "SELECT key FROM _meta",
    ):
        assert ask(sql, cell=cell), sql
