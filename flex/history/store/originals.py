"""Whether flex has, or can read, the session that a host imported from another."""

from __future__ import annotations

import os
from contextlib import closing, suppress

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system.paths import name_of
from flex.cell import registry, store
from flex.cell.cell import HISTORY
from flex.history.store import changes


def has_original(home: Home, host: str, transcript: str) -> bool:
    """Return whether another host's cell has read the transcript's session, or is going to.

    A session that was forgotten or excluded there counts too, so that its copy does not bring it back.
    """
    spellings = {transcript, os.path.realpath(transcript)} if os.path.isfile(transcript) else ()
    session_id = name_of(transcript).removesuffix(".jsonl")
    for cell in registry.select_cells(home, HISTORY):
        if cell.module == host or cell.origin:
            continue
        if any(changes.follows(cell, path) for path in spellings):
            return True
        with suppress(FlexError, apsw.Error), closing(store.open_reader(cell.path, any_version=True)) as db:
            if db.execute("SELECT 1 FROM _raw_sessions WHERE session_id = ?", (session_id,)).get:
                return True
    return False
