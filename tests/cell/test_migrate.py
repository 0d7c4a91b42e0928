from contextlib import closing
from pathlib import Path

import pytest

from flex import FlexError, connect
from flex.base.home import Home
from flex.cell import schema, store
from flex.cell.damage.repair import repair
from flex.cell.refresh import refresh
from flex.cli.app import run
from tests.history.histories import Transcript, build, contents, killed_at, overwrite, rows

ADD_COLUMN = "ALTER TABLE _raw_messages ADD COLUMN mood TEXT"


@pytest.fixture
def cell(home):
    session = Transcript(home, "a")
    session.ask("The only copy")
    cell = build()
    session.path.unlink()
    return cell


@pytest.fixture
def upgrade(monkeypatch):
    """Makes this process a later flex, with one more step."""
    return lambda sql: monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, lambda db, kind: db.execute(sql)])


def test_the_first_query_upgrades_in_place_under_a_running_reader(home, cell, upgrade):
    with closing(store.open_reader(cell.path)) as earlier_reader:
        upgrade(ADD_COLUMN)
        with connect("claude_code") as memory:
            assert memory.query("SELECT content FROM messages") == [{"content": "The only copy"}]
        assert earlier_reader.execute("SELECT mood FROM _raw_messages").fetchall() == [(None,)]


@pytest.mark.parametrize(
    "step",
    [
        "DELETE FROM _raw_chunks",
        "UPDATE _raw_chunks SET content = ''",
        "DROP TABLE _raw_chunks",
        "ALTER TABLE nothing ADD COLUMN x",
    ],
)
def test_a_faulty_step_leaves_the_cell_as_it_is(cell, upgrade, step):
    before = Path(cell.path).read_bytes()
    upgrade(f"{ADD_COLUMN}; {step}")
    with pytest.raises(FlexError, match="left as it is"):
        store.open_reader(cell.path)
    assert Path(cell.path).read_bytes() == before


def test_an_upgrade_that_is_killed_halfway_is_done_again(cell, upgrade):
    step = f"lambda db, kind: (db.execute({ADD_COLUMN!r}), db.cache_flush(), os.getlogin())"
    killed_at("os:getlogin", "sync", setup=f"from flex.cell import schema; schema.MIGRATIONS.append({step})")
    assert contents() == ["The only copy"]
    upgrade(ADD_COLUMN)
    refresh(Home(), cell)
    assert rows("SELECT content, mood FROM _raw_chunks JOIN _raw_messages USING (n)") == [("The only copy", None)]


def test_a_damaged_older_cell_is_salvaged(cell, upgrade):
    overwrite(cell.path, 0, bytes(4096))
    upgrade(ADD_COLUMN)
    repair(Home(), cell)
    assert contents() == ["The only copy"]


def test_an_older_export_is_upgraded_on_its_way_in(flex, cell, upgrade):
    flex("export", "out.flex")
    flex("remove", "claude_code", "--yes")
    upgrade("UPDATE _raw_messages SET git_branch = 'upgraded'")
    assert run(["import", "out.flex"]) == 0
    assert rows("SELECT content, git_branch FROM messages") == [("The only copy", "upgraded")]
