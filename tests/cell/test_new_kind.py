"""A kind of cell is one folder and one line of the table."""

import importlib
import json

from flex import connect
from flex.base.home import Home
from flex.cell import modules
from flex.cell.refresh import refresh
from flex.cell.report import report
from flex.kinds import KINDS

KIND = """
from flex.query.kinds import Kind

class JokesKind(Kind):
    name = "jokes"

    def read(self, run):
        from flex.cell import chunks
        from flex.cell.refresh import Refreshed

        with run.commit(), open(run.cell.roots[0]) as file:
            added = [chunks.add(run.db, str(number), line.strip(), None) for number, line in enumerate(file)]
        return Refreshed(len(added), complete=True)
"""
SCHEMA = """CREATE VIEW chunks AS SELECT n, id, content, timestamp, 'book' AS source_id FROM _raw_chunks;
CREATE VIEW sources AS SELECT DISTINCT source_id FROM chunks;"""


def test_a_toy_kind_is_built_searched_and_reported(tmp_path, monkeypatch):
    folder = tmp_path / "jokes"
    (folder / "presets").mkdir(parents=True)
    (folder / "kind.py").write_text(KIND)
    (folder / "schema.sql").write_text(SCHEMA)
    (folder / "presets" / "first.sql").write_text(
        "-- @description: The first.\nSELECT min(content) AS joke FROM chunks"
    )
    (tmp_path / "book.txt").write_text("a chicken crosses\nknock knock\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "jokes", importlib.import_module("jokes.kind").JokesKind())

    cell = modules.create(Home(), modules.Request("jokes", path=str(tmp_path / "book.txt"), embed=False))
    assert refresh(Home(), cell).added == report(Home(), cell).chunks == 2
    jokes = connect("jokes")
    assert jokes.query("@first") == [{"joke": "a chicken crosses"}]
    assert [row["id"] for row in jokes.query("knock")] == ["1"]
    assert "@first" in json.dumps(jokes.query("@orient"))
