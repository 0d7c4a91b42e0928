"""A new kind of cell needs no line in the hub."""

import importlib

import pytest

from flex import connect
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import modules, store
from flex.cell.refresh import refresh
from flex.hub import hubs, publish, pull
from flex.kinds import KINDS
from tests.cell.test_new_kind import KIND, SCHEMA

SYNCED = """CREATE TABLE _sync_books (source_id); DROP VIEW chunks;
CREATE VIEW chunks AS SELECT * FROM _raw_chunks, _sync_books;"""


@pytest.fixture
def jokes(tmp_path, monkeypatch):
    def build(package, more_schema="", **attributes):
        (tmp_path / package).mkdir()
        (tmp_path / package / "kind.py").write_text(KIND)
        (tmp_path / package / "schema.sql").write_text(SCHEMA + more_schema)
        (tmp_path / "book.txt").write_text("knock knock\n")
        monkeypatch.syspath_prepend(tmp_path)
        kind = importlib.import_module(f"{package}.kind").JokesKind()
        monkeypatch.setitem(KINDS, "jokes", kind)
        cell = modules.create(Home(), modules.Request("jokes", path=str(tmp_path / "book.txt"), embed=False))
        refresh(Home(), cell)
        vars(kind).update(attributes)
        return cell

    return build


def test_a_kind_that_says_nothing_is_private_and_arrives_searchable(jokes, tmp_path):
    cell, site = jokes("plain_jokes"), str(tmp_path / "site")
    with store.writing(Home(), cell) as db:
        store.set_meta(db, store.PROVENANCE_KEY, "public")
    with pytest.raises(FlexError, match="jokes is private"):
        publish.publish(Home(), cell, site, None, allow_private=False)

    publish.publish(Home(), cell, site, None, allow_private=True)
    hubs.add(Home(), site, None)
    pull.pull(Home(), pull.find(Home(), "jokes", None, "theirs", print), 10**6, "", lambda done, total: None)

    assert [row["id"] for row in connect("theirs").query("knock")] == ["0"]


@pytest.mark.parametrize(
    ("package", "more_schema", "attributes", "reason"),
    [
        ("indexed_jokes", "CREATE VIRTUAL TABLE puns USING fts5 (text);", {}, "its index puns would be empty"),
        ("synced_jokes", SYNCED, {}, "its view `chunks` would be empty"),
        ("ambient_jokes", "", {"ambient": True}, "more than can be seen from here"),
    ],
)
def test_a_kind_that_the_defaults_would_publish_wrongly_is_refused(
    jokes, tmp_path, package, more_schema, attributes, reason
):
    cell = jokes(package, more_schema, **attributes)

    with pytest.raises(FlexError, match=reason):
        publish.publish(Home(), cell, str(tmp_path / "site"), None, allow_private=True)
    assert not (tmp_path / "site").exists()
