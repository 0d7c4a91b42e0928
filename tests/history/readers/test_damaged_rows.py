"""One database holds all of a host's sessions, so a damaged row must cost no other."""

import pytest

from flex.history.readers import hermes
from flex.history.readers.storage.tables import SessionParser
from tests.history.readers.hosts import Hermes, OpenCode1

PROMPTS = "type = 'user_prompt'"


@pytest.mark.parametrize(("column", "value"), [("id", "x'ff'"), ("session_id", "x'ff'"), ("id", "NULL")])
def test_a_damaged_id_costs_only_its_row(start, follow, column, value):
    host = start(OpenCode1)
    host.turn("heron", "one")
    host.turn("egret", "two")
    host.db.execute(f"UPDATE message SET {column} = CAST({value} AS TEXT) WHERE rowid = 1")

    cell = follow("opencode")

    assert cell.messages("content") == [("one",), ("egret",), ("two",)]
    assert cell.reading().skipped_lines == (value != "NULL")


def test_a_row_that_trips_its_parser_is_reported_and_costs_only_itself(start, follow, monkeypatch):
    (parser,) = [one for one in SessionParser.__subclasses__() if one.__module__ == hermes.__name__]
    parse = parser.parse
    monkeypatch.setattr(parser, "parse", lambda self, row, at: parse(self, row if at > 1 else None, at))
    host = start(Hermes)
    host.turn("heron", "one")
    host.turn("egret", "two")

    cell = follow("hermes")

    assert cell.messages("content", PROMPTS) == [("egret",)]
    assert cell.reading().skipped_lines == 1
