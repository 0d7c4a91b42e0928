import shutil
from contextlib import closing

import apsw
import pytest

from flex.cell import store
from flex.cell.transfer import archive
from tests.history.histories import (
    Transcript,
    build,
    contents,
    everything,
    files_holding,
    generate,
    index_of,
    killed_at,
    rows,
    set_version,
)
from tests.support import ScratchHome

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def there(tmp_path):
    """The other machine."""
    return ScratchHome(tmp_path / "there")


@pytest.fixture
def session(home):
    (home / "shop/.git").mkdir(parents=True)
    session = Transcript(home, "a", home / "shop/src")
    session.ask("How do refunds work?")
    session.call("Read", {"file_path": "refunds.py"}, "def refund(): ...")
    session.call("Bash", {"command": "make"})
    session.reply("Through the quokka42 ledger.")
    session.title("Refunds")
    return session


def test_a_cell_moves_to_an_empty_home_as_it_is(home, flex, there):
    generate(home, 1)
    (home / "shop/.git").mkdir(parents=True)
    session = Transcript(home, "a", home / "shop/src")
    session.ask("Hello")
    session.title("Greetings")
    cell = build()
    flex("export", "out.flex")
    shutil.rmtree(home / "shop")

    first = flex.json("import", "out.flex", env=there.env)
    again = flex.json("import", "out.flex", env=there.env)

    assert everything(env=there.env) == everything()
    assert (first["added"], again["added"], again["already_held"]) == (len(contents()), 0, len(contents()))
    (moved,) = (there / ".flex/cells").glob("*.db")
    assert index_of(moved) == index_of(cell.path)
    there.copy(home / ".claude", ".claude")
    assert flex.json("sync", env=there.env)[0]["added"] == 0
    assert everything(env=there.env) == everything()


def test_two_histories_merge_and_a_call_gets_its_result(home, flex, there, session):
    there.copy(home / ".claude", ".claude")
    Transcript(there, "b").ask("Only there")
    build(env=there.env)
    session.result("built")
    session.ask("Only here")
    build()
    flex("export", "out.flex")

    assert flex.json("import", "out.flex", env=there.env)["added"] == 1

    assert sorted(contents(env=there.env)) == sorted([*contents(), "Only there"])
    assert rows("SELECT file_body FROM messages WHERE tool_name = 'Bash'", env=there.env) == [("built",)]


def test_a_killed_import_is_finished_by_the_next(flex, session):
    build()
    before = everything()
    flex("export", "out.flex")
    session.path.unlink()
    flex("remove", "claude_code", "--yes")
    killed_at("flex.history.upkeep.transfer.merge:drop_unused_projects", "import", "out.flex")
    flex("import", "out.flex")
    assert everything() == before


def test_what_comes_in_is_redacted(flex, there, session):
    store.copy_file(build().path, "edited.db")
    with closing(apsw.Connection("edited.db")) as db:
        db.execute("UPDATE _raw_chunks SET content = content || ' ' || ?", (TOKEN,))
        db.execute("UPDATE _raw_tool_io SET input = json_object('a', ?1), output = ?1", (TOKEN,))
        db.execute("UPDATE _raw_sessions SET title = ?1, git_remote = ?1, project_root = ?1", (TOKEN,))
        db.execute("UPDATE _edges_file SET path = ?", (TOKEN,))
    assert flex.json("import", "edited.db", env=there.env)["added"] == 4
    assert files_holding(there / ".flex", TOKEN) == []


def test_exclusions_hold(home, flex, there, session):
    Transcript(home, "b").ask("Allowed")
    build()
    flex("export", "out.flex")
    there.write(".flex/config.toml", f'[history]\nexclude_projects = ["{home / "shop"}"]\n')
    assert flex.json("import", "out.flex", env=there.env)["excluded"] == 4
    assert contents(env=there.env) == ["Allowed"]


def test_forgetting_travels_but_never_deletes(home, flex, there, session, tmp_path):
    keeper = ScratchHome(tmp_path / "keeper")
    for other in (there, keeper):
        other.copy(home / ".claude", ".claude")
    build(), build(env=keeper.env)
    kept = everything(env=keeper.env)
    flex("forget", "--text", "quokka42", "--yes")
    flex("export", "out.flex")

    for other in (there, keeper):
        flex("import", "out.flex", env=other.env)
        flex("sync", env=other.env)

    assert everything(env=there.env) == everything()
    assert files_holding(there / ".flex", "quokka42") == []
    assert everything(env=keeper.env) == kept


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def repacked(cell, change):
    store.copy_file(cell.path, "changed.db")
    with closing(apsw.Connection("changed.db")) as db:
        db.execute(change)
    return b"".join(archive.pack("changed.db"))


def test_a_bad_file_is_refused_and_changes_nothing(flex, there, session, tmp_path):
    cell = build()
    flex("export", "plain")
    flex("export", "sealed", env={"FLEX_PASSPHRASE": "right"})
    plain, sealed = (tmp_path / "plain").read_bytes(), (tmp_path / "sealed").read_bytes()
    apsw.Connection("other.db").execute("CREATE TABLE t (x)")
    endless = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT n, n input, n output FROM r"
    bad = [
        (sealed, "wrong", "passphrase is wrong"),
        (flipped(sealed, -40), "right", "changed or cut short"),
        (sealed[:-1], "right", "changed or cut short"),
        (sealed.replace(b"\n\x01", b"\n\x02", 1), "right", "newer flex"),
        (flipped(plain, 5), "", "changed or cut short"),
        (plain[: -archive.TRAILER_BYTES], "", "changed or cut short"),
        (b"", "", "not a cell"),
        ((tmp_path / "other.db").read_bytes(), "", "not a history cell"),
        ((tmp_path / cell.path).read_bytes()[:20_000], "", "damaged"),
        (repacked(cell, "PRAGMA user_version = 99"), "", "newer flex"),
        (repacked(cell, "UPDATE _raw_messages SET position = 'x' WHERE n = 4"), "", "damaged"),
        (repacked(cell, "UPDATE _meta SET value = replace(value, 'claude-code', '../x')"), "", "cannot import"),
        (repacked(cell, f"DROP TABLE _raw_tool_io; CREATE VIEW _raw_tool_io AS {endless}"), "", "not a history cell"),
    ]
    for data, passphrase, says in bad:
        (tmp_path / "bad").write_bytes(data)
        assert says in flex("import", "bad", env={**there.env, "FLEX_PASSPHRASE": passphrase}, code=1).stderr
        assert {path.name for path in (there / ".flex").iterdir()} == {".flexcell", "locks"}


def test_a_cell_of_another_module_or_a_newer_flex_takes_nothing(flex, session):
    cell = build()
    flex("export", "out.flex")
    flex("init", "--module", "codex", "--no-embed")
    assert "already holds codex" in flex("import", "out.flex", "--cell", "codex", code=1).stderr
    set_version(cell.path, 99)
    assert "newer flex" in flex("import", "out.flex", code=1).stderr
