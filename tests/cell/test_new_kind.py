"""A kind of cell is one folder and one line of the table."""

import importlib
import json
import os
import subprocess

import pytest

from flex import FlexError, connect
from flex.base.home import Home
from flex.cell import modules
from flex.cell.refresh import refresh
from flex.cell.report import report
from flex.kinds import KINDS
from tests.docs import manual
from tests.serve.services import running, stored, until

KIND = """
from flex.query.kind import Kind

class JokesKind(Kind):
    name = "jokes"

    def read(self, run):
        from flex.cell import chunks
        from flex.cell.refresh import Refreshed

        with run.commit(), open(run.cell.roots[0]) as file:
            known = run.db.execute("SELECT count(*) FROM _raw_chunks").get
            new = list(enumerate(file))[known:]
            added = [chunks.add(run.db, str(number), line.strip(), None) for number, line in new]
        return Refreshed(len(added), complete=True)
"""
SCHEMA = """CREATE VIEW chunks AS SELECT n, id, content, timestamp, 'book' AS source_id FROM _raw_chunks;
CREATE VIEW sources AS SELECT DISTINCT source_id FROM chunks;"""


@pytest.fixture(autouse=True)
def jokes_folder(tmp_path):
    folder = tmp_path / "jokes"
    (folder / "presets").mkdir(parents=True)
    (folder / "kind.py").write_text(KIND)
    (folder / "schema.sql").write_text(SCHEMA)
    (folder / "presets" / "first.sql").write_text(
        "-- @description: The first.\nSELECT min(content) AS joke FROM chunks"
    )
    (tmp_path / "book.txt").write_text("a chicken crosses\nknock knock\n")


def test_a_toy_kind_is_built_searched_and_reported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "jokes", importlib.import_module("jokes.kind").JokesKind())

    cell = modules.create(Home(), modules.Request("jokes", path=str(tmp_path / "book.txt"), embed=False))
    assert refresh(Home(), cell).added == report(Home(), cell).chunks == 2
    jokes = connect("jokes")
    assert jokes.query("@first") == [{"joke": "a chicken crosses"}]
    assert [row["id"] for row in jokes.query("knock")] == ["1"]
    assert "@first" in json.dumps(jokes.query("@orient"))


def test_the_manuals_kind_follows_its_file(tmp_path, monkeypatch):
    (tmp_path / "todo").mkdir()
    for block in manual.blocks("docs/contributing.md"):
        if block.file:
            (tmp_path / block.file).write_text(block.code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "todo", importlib.import_module("todo.kind").TodoKind())
    tasks = tmp_path / "todo.txt"
    tasks.write_text("buy milk\n")
    modules.create(Home(), modules.Request("todo", path=str(tasks), embed=False))

    assert connect("todo").query("SELECT content FROM chunks") == [{"content": "buy milk"}]
    tasks.write_text("water the ferns\n")
    assert connect("todo").query("SELECT content FROM chunks") == [{"content": "water the ferns"}]


def test_a_source_that_cannot_be_looked_at_is_a_problem_of_that_cell_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    kind = importlib.import_module("jokes.kind").JokesKind()
    monkeypatch.setitem(KINDS, "jokes", kind)
    cell = modules.create(Home(), modules.Request("jokes", path=str(tmp_path / "book.txt"), embed=False))
    monkeypatch.setattr(kind, "files_behind", lambda home, cell, db: os.stat(tmp_path / "gone.txt"))

    with pytest.raises(FlexError, match=r"its source cannot be read: .*gone\.txt"):
        report(Home(), cell)


def test_the_commands_and_the_service_need_no_line_for_it(tmp_path):
    setup = (
        f"import sys; sys.path.append({str(tmp_path)!r}); import flex.kinds, jokes.kind\n"
        "flex.kinds.KINDS['jokes'] = jokes.kind.JokesKind()"
    )

    def flex(*arguments):
        with running(*arguments, setup=setup, stdout=subprocess.PIPE) as command:
            said = command.stdout.read().decode()
            assert command.wait() == 0, said
        return said

    book = tmp_path / "book.txt"
    assert "2 chunks in 1 source" in flex("init", "--module", "jokes", "--path", book, "--no-embed")
    assert "jokes: 2 chunks" in flex("sync")
    assert "jokes: 2 chunks" in flex("status")
    assert "ok: 1 cell answering" in flex("health")

    with running("service", "run", setup=setup):
        until(lambda: json.loads(flex("service", "status", "--json"))["watched_folders"])
        assert json.loads(flex("service", "status", "--json"))["watcher"] == "events"
        book.write_text(book.read_text() + "a horse walks in\n")
        until(lambda: stored("SELECT count(*) FROM chunks", "jokes") == 3)
