"""What `flex.connect` gives."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.query.caller import Access, Caller
from flex.query.engine import ask, choose_cells


class Rows(list[dict[str, Any]]):
    """A query's rows. `notices` says in what way they are less than they could be, such as cut short."""

    notices: list[str]


class Connection:
    """A cell to query. No file stays open between queries, so each one sees the cell as it is then."""

    def __init__(self, cell: str | None = None) -> None:
        self._home = Home()
        self._cell, _ = choose_cells(self._home, cell, Access(self._home, None))
        self._closed = False

    def query(self, text: str, params: Mapping[str, object] | Sequence[object] | None = None) -> Rows:
        """Run SQL, a preset or plain words, with the same limits as the MCP tool.

        Each notice is also logged as a warning of the logger `flex`, so that no program misses it unawares.
        """
        if self._closed:
            raise FlexError("the connection is closed", hint="query it inside its `with` block")
        answer = ask(self._home, text, cell=self._cell, params=params, caller=Caller(cwd=os.getcwd()))
        rows = Rows(answer.rows)
        rows.notices = answer.notices
        for notice in rows.notices:
            logging.getLogger("flex").warning("flex: %s", notice)
        return rows

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
