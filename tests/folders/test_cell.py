import errno
import os
import shutil

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.refresh import refresh
from flex.folders.write import prepare, writer
from flex.folders.write import refresh as reading
from tests.cell.repositories import commit, edit, git, index, repository
from tests.folders.folders import ask, build, write
from tests.history.histories import files_holding
from tests.history.readers.transcripts import Claude
from tests.serve.services import running, stored, until

MONEY = "RATE = 2\n\n\ndef round_price(value):\n    return round(value)\n"
CART = "from money import round_price\n\n\nclass Cart:\n    def total(self):\n        return round_price(1)\n"
SHOP = {"money.py": MONEY, "cart.py": CART, "docs/Plan.md": "Ship on friday. See [[Risks]].\n", "todo.txt": "walrus\n"}
TABLES = """chunks sources notes links skipped _symbols _edges_call _edges_import _edges_tree _edges_wikilink
    _edges_wikilink_unresolved _fields_inline _fields_frontmatter"""


def files():
    return ask("SELECT source_id FROM sources ORDER BY 1")


def found(word):
    return ask(f"SELECT source_id FROM keyword('{word}') JOIN chunks USING (id)")


def test_a_mixed_folder_becomes_one_cell_and_the_user_hears_what_was_skipped(home, flex):
    extra = {
        ".env": "A=pelican",
        ".gitignore": "dist/",
        "dist/a.js": "pelican",
        "a.dat": b"\0\1pelican",
        "old/a.md": "x",
    }
    root = write(home, SHOP | extra)
    before = home.snapshot()

    said = flex("init", "--module", "code", "--path", root, "--no-embed", "--no-mcp", "--exclude", "./old").stdout

    assert home.snapshot() == before
    for line in ("(credentials): .env", "(ignored by git): dist/", "(binary): a.dat", "(excluded): old/"):
        assert f"Skipped {line}" in said
    assert not files_holding(home / ".flex", "pelican")
    select = "SELECT section_title, start_line, end_line, file_kind, language FROM chunks WHERE source_id = 'money.py'"
    assert ask(select) == [("(module)", 1, 1, "code", "py"), ("round_price", 4, 5, "code", "py")]
    assert ask("SELECT chunk_kind FROM chunks WHERE file_kind = 'markdown'") == ["full_note"]
    assert flex.query("walrus")[0]["source_id"] == "todo.txt"
    parts = {"about", "configuration", "freshness", "shape", "file_kinds", "embedding", "capabilities", "columns"}
    assert parts <= set(ask("@orient", "query"))
    for preset in ("@health", "@genealogy friday", "@bridges", "@communities"):
        ask(preset)

    again = flex.json("init", "--module", "obsidian", "--vault", root, "--no-embed")
    assert (again["cell"], again["added"]) == ("shop", 0)
    assert {"path": "old/", "reason": "excluded"} in again["skipped"]


def test_a_cell_is_not_pointed_at_another_folder_by_mistake(home):
    build(write(home, SHOP))
    other = write(home, {"a.txt": "x"}, "elsewhere/shop")

    with pytest.raises(FlexError, match="already follows"):
        build(other, "shop")
    with pytest.raises(FlexError, match="is not a folder"):
        build(other / "a.txt")
    assert build(other).name == "shop_2"
    assert build(write(home, {"a.txt": "x"}, "2026 Notés")).name == "folder_2026_notes"


def test_secrets_go_and_lines_stay_true(home):
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEpelicanAIBAAKCAQEA7bq98Zx\n" * 200 + "-----END RSA PRIVATE KEY-----"
    )
    code = f'KEY = """{key}"""\n# <private>\ndef pelican_plan(): pelican_call()\n# </private>\ndef after():\n    pass\n'
    note = "---\npassword: Pelican-8842x\n---\n<private>\n# pelican\n[[pelican]] #pelican\n</private>\nend"
    build(write(home, {"a.py": code, "b.txt": key, "c.md": note}))

    assert not files_holding(home / ".flex", "pelican")
    assert ask("SELECT name, start_line FROM _symbols") == [("after", 206)]


def test_each_query_sees_the_last_save_and_unchanged_text_keeps_its_row(home):
    root = write(home, SHOP)
    build(root)
    number = "SELECT n FROM _symbols JOIN _raw_chunks ON id = def_id WHERE name = 'round_price'"
    before, saved = ask(number), (root / "todo.txt").stat()

    write(
        home,
        {"money.py": "def first():\n    pass\n" + MONEY, "todo.txt": "badger\n", os.fsdecode(b"caf\xe9.txt"): "lynx"},
    )
    os.utime(root / "todo.txt", ns=(saved.st_atime_ns, saved.st_mtime_ns))
    (root / "cart.py").unlink()

    assert (found("badger"), found("walrus"), found("total")) == (["todo.txt"], [], [])
    assert found("lynx") == ["caf\\xe9.txt"]
    assert ask(number) == before
    assert ask("SELECT name, start_line FROM _symbols ORDER BY 2") == [("first", 1), ("round_price", 6)]
    write(home, {".gitignore": "*.txt"})
    assert files() == [".gitignore", "docs/Plan.md", "money.py"]


def test_a_branch_switch_ends_with_the_rows_of_a_clean_build(home, monkeypatch):
    root = repository(home / "shop", "-b", "main")
    commit(root, "One", SHOP | {"a/b.md": "---\naliases: [Risks]\n---\n#tag k:: v", "twice.py": "def a(): b()\n" * 3})
    git(root, "checkout", "-b", "other")
    git(root, "rm", "-r", "a", "todo.txt")
    git(root, "mv", "cart.py", "basket.py")
    changed = {"a": "a file now", "x/Risks.md": "[[Plan]]", "twice.py": "b = 1\n" + "def a(): b()\n" * 2}
    commit(root, "Two", changed | {"todo.txt/b.ts": "f()", "money.py": "\0\1\0", ".gitignore": "docs/"})
    build(root)

    for branch in ("main", "other", "main"):
        git(root, "checkout", branch)
        with monkeypatch.context() as patch:
            # As a large folder is built: by other processes.
            patch.setattr(reading, "WORKERS_FROM_BYTES", 0)
            clean = build(root, f"clean{len(registry.list_cells(Home()))}")
        for sql in (
            *(f"SELECT * FROM {table}" for table in TABLES.split()),
            "SELECT id FROM keyword('a OR b OR round')",
        ):
            assert sorted(ask(sql), key=repr) == sorted(ask(sql, cell=clean.name), key=repr), sql


def test_what_cannot_be_read_keeps_its_last_good_version(home, monkeypatch):
    cell = build(write(home, SHOP))
    write(home, {"todo.txt": "badger"})
    scan = os.scandir

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    # Permissions do not stop root, who may be running this.
    with monkeypatch.context() as patch:
        patch.setattr(prepare, "read_bytes", refuse)
        patch.setattr(os, "scandir", lambda path: refuse() if str(path).endswith("shop/docs/") else scan(path))
        assert (found("walrus"), found("friday")) == (["todo.txt"], ["docs/Plan.md"])
        assert ask("SELECT source_id FROM sources WHERE source_state = 'stale' ORDER BY 1") == [
            "docs/Plan.md",
            "todo.txt",
        ]
        assert ask("SELECT DISTINCT reason FROM skipped") == ["unreadable: Permission denied"]

    refresh(Home(), cell, retry_failed=True)
    assert found("badger") == ["todo.txt"]
    assert ask("SELECT DISTINCT source_state FROM sources") == ["current"]
    assert not ask("SELECT path FROM _sync_files")


def test_a_file_saved_again_in_another_encoding_is_named_and_keeps_its_last_good_version(home):
    build(write(home, SHOP))
    home.write("shop/todo.txt", "badger\ncafé".encode("cp1252"))

    assert (found("walrus"), found("badger")) == (["todo.txt"], [])
    assert ask("SELECT reason FROM skipped WHERE path = 'todo.txt'") == [
        "unreadable: it is not UTF-8 (line 2); save it as UTF-8"
    ]

    home.write("shop/todo.txt", "badger\ncafé".encode("utf-16"))
    assert (found("walrus"), found("café")) == ([], ["todo.txt"])


def test_a_file_changes_whole_or_not_at_all(home, monkeypatch):
    cell = build(write(home, SHOP))
    write(home, {"docs/Plan.md": "badger"})

    with monkeypatch.context() as patch:
        patch.setattr(writer.Writer, "_store_fields_and_links", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            refresh(Home(), cell)

    assert "friday" in stored("SELECT content FROM chunks JOIN links ON chunk_id = id", "shop")
    assert found("badger") == ["docs/Plan.md"]


def test_a_vanished_root_empties_nothing_and_a_moved_one_can_be_followed(home, flex):
    root = write(home, SHOP)
    build(root)
    root.rename(home / "moved")

    assert "keeps what it had" in flex("search", "walrus").stderr
    write(home, {".DS_Store": b"\0"})
    assert "not mounted" in flex("sync", code=1).stderr
    assert flex.json("health", code=1)["status"] == "degraded"
    assert len(files()) == len(SHOP)

    build(home / "moved", "shop")
    assert ask("SELECT source_path FROM sources WHERE title = 'todo.txt'") == [str(home / "moved/todo.txt")]


def test_deleting_the_only_file_is_believed_and_emptying_a_folder_once_a_file_follows(home, flex):
    root = write(home, {"a.md": "one", "b.md": "two"})
    build(root)
    for name in ("a.md", "b.md"):
        (root / name).unlink()
    assert "if you emptied it" in flex("search", "one").stderr

    write(home, {"c.md": "three"})
    assert ask("SELECT source_id FROM sources") == ["c.md"]
    (root / "c.md").unlink()
    assert ask("SELECT source_id FROM sources") == []


def test_a_refresh_that_runs_out_of_time_goes_on_from_there(home):
    cell = build(write(home, SHOP))
    write(home, {f"{number}.txt": "more" for number in range(3)})

    assert [refresh(Home(), cell, seconds=0).complete for _ in range(3)] == [False, False, True]
    with store.open_reader(cell.path) as db:
        assert db.execute("SELECT count(*) FROM sources").get == len(SHOP) + 3


def test_the_service_follows_saves_and_deleted_folders(home):
    root = write(home, SHOP)
    build(root)
    with running("service", "run", env={"FLEX_NO_SERVICE": "0"}):
        for name in ("early", "late"):
            write(home, {f"{name}/a.py": f"def {name}(): pass"})
            until(lambda name=name: stored(f"SELECT 1 FROM _symbols WHERE name = '{name}'", "shop"))
        shutil.move(root / "docs", home / "docs")
        until(lambda: not stored("SELECT count(*) FROM notes", "shop"))


def test_history_says_which_sessions_changed_a_functions_callers(home):
    root = repository(home / "shop")
    commit(root, "One", SHOP, date="2026-02-01T10:00:00Z")
    git(home.path, "clone", root, "clone")
    build(home / "clone", "shop")
    joined = """ATTACH 'history' AS h; SELECT DISTINCT c.source_id, e.path
        FROM _edges_call k JOIN chunks c ON c.id = k.caller_id JOIN h.file_events e USING (file_uuid)
        WHERE k.callee_name = 'round_price' AND e.operation IN ('edit', 'write')"""

    session = edit(Claude(cwd=str(root)).user("Round the total"), root / "cart.py", "(1)", "(2)")
    index(home, edit(session, root / "money.py", "2", "3"))
    assert ask(joined) == [("cart.py", str(root / "cart.py"))]

    git(root, "mv", "cart.py", "basket.py")
    commit(root, "Rename", date="2026-03-05T10:00:00Z")
    git(home / "clone", "pull")
    assert ask(joined) == [("basket.py", str(root / "cart.py"))]
