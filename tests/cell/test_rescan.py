"""What better rules find leaves the cells that earlier rules filled, and nothing else about those cells changes."""

import ast
import hashlib
import os
import shutil
import time
from contextlib import closing, contextmanager

import apsw
import pytest

from flex.base.home import Home
from flex.base.locks import is_held
from flex.cell import after_upgrade, redaction_version, registry, schema, store, vector_tables
from flex.cell.refresh import refresh
from flex.cell.transfer import archive
from flex.history.store import captured, prepare, writer
from flex.history.upkeep.transfer.export import export
from flex.kinds import KINDS
from flex.sources.web import Item
from flex.text.redact import decoded, text
from flex.web import writer as web_writer
from tests.history.histories import Transcript, build, contents, everything, files_holding, index_of, killed_at, rows
from tests.install.configs import run, run_json
from tests.support import REPO

SECRET = "Zq7xwombat4417"
TOLD = f"minha senha é {SECRET}"
RULES = {2: "c58645d3dca07d68"}
"""The digest of the rules' code at each version."""


def test_the_rules_do_not_change_without_their_version():
    digest = hashlib.sha256()
    for path in sorted((REPO / "flex/text/redact").glob("*.py")):
        # Its names and values, so that layout, comments and Python's version do not count.
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
            elif isinstance(node, ast.Constant | ast.Name | ast.Attribute):
                digest.update(ascii([getattr(node, name, 0) for name in ("id", "attr")]).encode())
                digest.update(ascii(node.value).encode() if isinstance(node, ast.Constant) else b"")
            elif isinstance(node, ast.operator | ast.cmpop | ast.boolop | ast.unaryop):
                digest.update(type(node).__name__.encode())

    assert RULES.get(redaction_version.RULES_VERSION) == digest.hexdigest()[:16], (
        "raise RULES_VERSION, so that existing cells are scanned again, and add the new digest to RULES"
    )


@pytest.fixture
def earlier_rules(monkeypatch):
    """Within it, flex finds no secret and takes `beta2` for one. Its cells are then marked as of version 1."""

    def cuts(value):
        at = value.find("beta2")
        return [(at, at + 5, "[redacted]")] if at >= 0 else []

    def forget_results():
        for cached in (text._is_clean, decoded._short_key, prepare._name):
            cached.cache_clear()

    @contextmanager
    def within():
        with monkeypatch.context() as patch:
            patch.setattr(text, "_cuts", cuts)
            patch.setattr(decoded, "_is_secret", lambda *_: False)
            forget_results()
            yield
        forget_results()
        for cell in registry.list_cells(Home()):
            with store.writing(Home(), cell) as db:
                store.set_meta(db, redaction_version.VERSION_KEY, None)

    return within


@pytest.fixture
def talk(home):
    """The secret is in every place that a cell has for text, and where a title and a label cut it short."""
    session = Transcript(home, "talk")
    session.ask(f"{'x' * 81} {TOLD}")
    session.reply(f"Anotado, senha: {SECRET}")
    session.call("Bash", {"command": f"{'y' * 225} SENHA={SECRET} run"}, f"пароль от базы {SECRET}")
    session.call("Write", {"file_path": "/work/shop/.env", "content": f"SENHA={SECRET}\n"}, "done")
    session.call("WebFetch", {"url": f"https://example.test/?senha={SECRET}"}, "ok")
    session.call("mcp__db__connect", {"usuario": "ana", "senha": SECRET}, "ok")
    session.call("Bash", {"command": "CHANNEL=beta2 ./ship"}, "shipped beta2")
    other = Transcript(home, "other")
    other.ask("How do refunds work?")
    other.title(TOLD)
    return session


def as_rebuilt(home, cell):
    fresh = {"FLEX_HOME": str(home / "fresh")}
    new = build(env=fresh)
    run("sync", "--no-embed")
    assert everything() == everything(env=fresh)
    assert index_of(cell.path) == index_of(new.path)
    for select in ("SELECT * FROM _edges_url", "SELECT outline, terms FROM _enrich_sessions ORDER BY 1"):
        assert rows(select) == rows(select, env=fresh)


def test_a_query_is_enough_and_the_cell_ends_as_a_new_one_would(home, talk, earlier_rules):
    with earlier_rules():
        cell = build()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.format-1.db")
    keys = rows("SELECT * FROM _sync_keys")
    assert files_holding(home / ".flex", SECRET)

    run("search", "SELECT 1")

    assert files_holding(home / ".flex", SECRET[:7]) == []
    assert rows("SELECT * FROM _sync_keys") == keys
    assert after_upgrade.due_cells(Home()) == []
    as_rebuilt(home, cell)


def test_what_an_older_server_stores_after_the_scan_is_scanned_too(home, earlier_rules, monkeypatch):
    session = Transcript(home, "open")
    session.ask("Before the upgrade")
    cell = build()
    with earlier_rules(), monkeypatch.context() as patch:
        patch.setattr(writer, "mark_stored", lambda *_: None)
        session.ask(TOLD)
        refresh(Home(), cell)
    with store.writing(Home(), cell) as db:
        redaction_version.mark_current(db)
    session.ask("After it")
    refresh(Home(), cell, seconds=5)

    run("search", "SELECT 1")

    assert contents() == ["Before the upgrade", "minha senha é [redacted]", "After it"]
    assert not files_holding(home / ".flex", SECRET)
    session.ask("Later")
    refresh(Home(), cell, seconds=5)
    assert after_upgrade.due_cells(Home()) == []


def test_a_session_whose_transcript_is_gone_loses_the_secret_and_nothing_else(home, talk, earlier_rules):
    with earlier_rules():
        build()
    ids = rows("SELECT id FROM messages ORDER BY id")
    shutil.rmtree(home / ".claude/projects")

    run("sync", "--no-embed")

    assert files_holding(home / ".flex", SECRET[:7]) == []
    assert rows("SELECT id FROM messages ORDER BY id") == ids
    assert "Anotado, senha: [redacted]" in contents()


@pytest.mark.parametrize("step", ["flex.cell.rescan.run:rescan_columns", "flex.cell.scrubbing:_rewrite"])
def test_after_a_kill_it_goes_on(home, talk, earlier_rules, step):
    with earlier_rules():
        cell = build()
    killed_at(step, "sync", "--no-embed")
    assert after_upgrade.due_cells(Home())

    run("search", "SELECT 1")

    assert files_holding(home / ".flex", SECRET[:7]) == []
    as_rebuilt(home, cell)


def test_a_large_cell_is_scanned_apart_from_the_query(home, talk, earlier_rules, monkeypatch):
    with earlier_rules():
        build()
    monkeypatch.setattr(after_upgrade, "AT_ONCE_BYTES", 0)

    run("search", "SELECT 1")

    patience = time.monotonic() + 120
    while after_upgrade.due_cells(Home()) or is_held(Home(), after_upgrade.LOCK):
        assert time.monotonic() < patience
        time.sleep(0.1)
    assert files_holding(home / ".flex", SECRET[:7]) == []


def test_vectors_of_the_old_text_go_and_new_ones_are_owed(home, talk, earlier_rules):
    with earlier_rules():
        cell = build()
    with store.writing(Home(), cell) as db:
        vector_tables.enqueue(db)
        for n, _ in vector_tables.newest_waiting(db).fetchall():
            vector_tables.store(db, {n: [(0, 1, n, b"vector")]})
        db.execute("DELETE FROM _enrich_backlog")

    refresh(Home(), cell)

    assert rows("SELECT content FROM _raw_chunks WHERE embedding NOT NULL") == [("How do refunds work?",)]
    assert rows("SELECT count(*) FROM _enrich_backlog") == [(2,)]


def test_what_was_forgotten_stays_forgotten(home, talk, earlier_rules):
    with earlier_rules():
        build()
        run("forget", "--text", "Anotado", "--yes")
    run("sync", "--no-embed")
    run("remove", "claude_code", "--yes")

    build()

    assert not [each for each in contents() if "Anotado" in each]


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_captured_turn_is_still_known_when_its_transcript_comes(home, earlier_rules, forgotten):
    session = Transcript(home, "late")
    with earlier_rules():
        cell = build()
        captured.queue_turn(cell, session.id, "/work/shop", TOLD, "")
        refresh(Home(), cell)
        if forgotten:
            run("forget", "--text", SECRET, "--yes")
    refresh(Home(), cell)
    session.ask(TOLD)

    refresh(Home(), cell)

    assert contents() == ([] if forgotten else ["minha senha é [redacted]"])


def test_an_older_export_comes_in_clean_and_doubles_nothing(home, talk, earlier_rules, tmp_path):
    with earlier_rules():
        build()
        run("export", str(tmp_path / "old.flex"))
    run("sync", "--no-embed")
    before = contents()

    run("import", str(tmp_path / "old.flex"))

    assert contents() == before
    assert files_holding(home / ".flex", SECRET[:7]) == []


def test_an_export_of_a_cell_that_could_not_be_refreshed_is_clean(home, talk, earlier_rules, tmp_path):
    with earlier_rules():
        cell = build()
    (tmp_path / "plain").mkdir()

    export(Home(), cell, str(tmp_path / "out.flex"), None, overwrite=False)

    archive.unpack(str(tmp_path / "out.flex"), str(tmp_path / "plain/cell.db"), "out.flex")
    assert files_holding(tmp_path / "plain", SECRET[:7]) == []


@pytest.mark.parametrize("gone", [False, True])
def test_a_folder_cell_loses_it_whether_or_not_the_folder_is_there(home, earlier_rules, gone):
    home.write("vault/db.md", f"---\nsenha: {SECRET}\n---\n# {TOLD}\n\nUse beta2, senha: {SECRET}\n")
    with earlier_rules():
        run("init", "--module", "markdown", "--path", str(home / "vault"), "--name", "vault", "--no-embed")
    if gone:
        os.rename(home / "vault", home / "elsewhere")

    assert after_upgrade.finish_all(Home()) == []

    assert files_holding(home / ".flex", SECRET[:7]) == []
    if not gone:
        run("init", "--module", "markdown", "--path", str(home / "vault"), "--name", "again", "--no-embed")
        select = "SELECT id, content, section_title, content_hash FROM chunks ORDER BY id"
        assert rows(select, "vault") == rows(select, "again")


def test_the_index_of_notes_loses_it(home, earlier_rules):
    home.write(".flex/notes/db.md", f"{TOLD}\n")
    with earlier_rules():
        assert SECRET in str(run_json("notes", "list"))

    assert after_upgrade.finish_all(Home()) == []

    assert files_holding(home / ".flex/cells", SECRET) == []
    assert "minha senha é [redacted]" in str(run_json("notes", "list"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_cell_has_the_columns_that_are_scanned(kind):
    with closing(apsw.Connection(":memory:")) as db:
        schema.create(db, kind)
        for table, names in KINDS[kind].text_columns().items():
            assert set(names.split()) <= {row[1] for row in db.execute(f"PRAGMA table_info({table})")}


def test_a_web_cell_loses_it_without_a_fetch(home, earlier_rules):
    item = Item(id="1", title=TOLD, text=f"see https://example.test/?senha={SECRET}", extra={"senha": SECRET})
    with earlier_rules():
        cell = registry.create_cell(Home(), "posts", "hn", "web")
        with store.writing(Home(), cell) as db, db:
            web_writer.write(db, "feed", web_writer.prepare(item))
    assert files_holding(home / ".flex", SECRET)

    assert after_upgrade.finish_all(Home()) == []

    assert files_holding(home / ".flex", SECRET) == []
    assert rows("SELECT id, title FROM items", "posts") == [("1", "minha senha é [redacted]")]
