"""Learns which repository an excluded folder held, if it is gone, before any session of a clone is stored."""

from __future__ import annotations

import os
from contextlib import closing, suppress

from flex.base.errors import FlexError
from flex.cell import registry, store
from flex.cell.belonging import Projects
from flex.cell.cell import HISTORY
from flex.history.readers import SOURCES
from flex.history.readers.records import SessionFact

NAMES_REMOTES = ("codex",)
"""The hosts whose transcripts begin with their repository's remote."""


def learn_from_cells(excluded: Projects) -> None:
    """Also notes the clones that stored sessions ran in, which `flex forget` may be about to erase."""
    from flex.cell.belonging import stored

    for cell in registry.select_cells(excluded.home, HISTORY):
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            stored.learn_from(db, excluded)
            list(stored.sessions_in(db, excluded))
    excluded.keep()


def learn_from_transcripts(excluded: Projects, host: str, paths: list[bytes]) -> None:
    """Files are stored newest first, so the one that tells would often come too late."""
    if not (excluded and host in NAMES_REMOTES and excluded.weigher().lacks_folders()):
        return
    reader = SOURCES[host].reader()
    for path in paths:
        # The read that follows reports a file that cannot be read.
        with suppress(Exception):
            first = next(reader.read(os.fsdecode(path), None))
            if isinstance(first, SessionFact) and first.cwd and first.git_remote:
                excluded.learn(first.cwd, None, first.git_remote)
    excluded.keep()
