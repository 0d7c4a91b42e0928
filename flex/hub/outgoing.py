"""Makes the copy of a cell that goes to a hub."""

import json
import os
import re
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, projects, registry, store
from flex.cell.belonging import Projects
from flex.cell.cell import HISTORY, Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.vector_erasing import erase_vectors
from flex.cell.vector_tables import GENERATION_KEY
from flex.history.upkeep.transfer.leaving_out import leave_out
from flex.hub import copying
from flex.hub.mentions import PathsAndMentions
from flex.hub.portion import portion
from flex.hub.scrub import Scrubber
from flex.vectors import backlog
from flex.vectors.models import ModelError
from flex.vectors.space import model_for, read_space

PUBLIC = "public"
WHY_PRIVATE = {
    HISTORY: "it holds your agents' history: prompts, code and command output",
    "notes": "it holds your notes",
    "folder": "it holds files from this machine",
    "team": "it holds your team's memory",
}
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Outgoing:
    public: bool
    description: str
    chunks: int
    sources: int
    with_secrets: int
    excluded: int
    """Messages that were left out."""


def check_provenance(cell: Cell, db: apsw.Connection, *, allow_private: bool) -> bool:
    """Whether it is public."""
    public = cell.kind not in WHY_PRIVATE and store.get_meta(db, store.PROVENANCE_KEY) == PUBLIC
    if not (public or allow_private):
        why = WHY_PRIVATE.get(cell.kind, "not all of it is known to come from public sources")
        raise FlexError(
            f"{cell.name} is private: {why}. Only cells built wholly from public sources are published by default; "
            "nothing was written",
            hint="add --allow-private to publish it after a fresh scan for secrets, and --encrypt to protect it",
        )
    return public


def prepare(home: Home, cell: Cell, path: str, *, allow_private: bool) -> Outgoing:
    excluded = excluded_projects(home) if cell.in_history else Projects(home, [])
    with closing(_source(cell, path, to_change=bool(excluded))) as source, copying.new_cell(path, cell.kind) as draft:
        # What is judged is what is copied, whatever a refresh adds meanwhile.
        part = portion(home, cell, source, os.getcwd())
        left_out = leave_out(source, excluded) if excluded else 0
        public = check_provenance(cell, source, allow_private=allow_private)
        roots = [*part.roots, *_data_folder(home)]
        scrubber = Scrubber(None if public else PathsAndMentions(home.user, roots))
        try:
            copying.copy_rows(source, draft, cell.kind, scrubber.row, part.where)
        except apsw.ConstraintError as error:
            raise FlexError(
                f"two names in {cell.name} differ only in a secret or a local path ({error}); nothing was written",
                hint="rename one of them in the cell's source",
            ) from error
        description = scrubber.value(cell.description, "content")
        with draft:
            store.set_meta(draft, store.CELL_KEY, json.dumps({"kind": cell.kind, "description": description}))
            store.set_meta(draft, store.PROVENANCE_KEY, PUBLIC if public else "private")
            if copying.FEEDS in copying.shared_tables(draft):
                # A cursor or an error may name a private host.
                draft.execute(f"UPDATE {copying.FEEDS} SET cursor = NULL, error = NULL, retry_at = NULL, failures = 0")
            if cell.kind == HISTORY:
                _drop_loose_words(home, draft, roots)
        _embed_again(home, draft, scrubber.changed_chunks)
        sources, chunks, _ = draft.execute(kinds.find(cell.kind).counts).get
    return Outgoing(public, description, int(chunks), sources, scrubber.with_secrets, left_out)


def _source(cell: Cell, draft: str, *, to_change: bool) -> apsw.Connection:
    """The cell, or a working copy of it beside the draft."""
    if not to_change:
        return store.open_reader(cell.path)
    whole = f"{draft}.whole"
    store.make_private(whole)
    with closing(store.open_reader(cell.path)) as db:
        db.execute("VACUUM INTO ?", (whole,))
    return store.open_writer(whole)


def _drop_loose_words(home: Home, draft: apsw.Connection, roots: list[str]) -> None:
    """The session graph has taken text apart, so a folder's name is no longer in a path that could be stripped."""
    draft.execute("UPDATE _enrich_sessions SET terms = '{}'")
    above = set(_WORD.findall(" ".join([home.user, *map(os.path.dirname, roots)]).lower()))
    # Communities span all history cells, and take their words from any.
    shared = len(registry.select_cells(home, HISTORY)) > 1
    for (label,) in draft.execute("SELECT DISTINCT community_label FROM _enrich_graph").fetchall():
        if shared or above & set(_WORD.findall(str(label).lower())):
            draft.execute("UPDATE _enrich_graph SET community_label = NULL WHERE community_label = ?", (label,))


def _data_folder(home: Home) -> list[str]:
    return [] if projects.is_within(home.data, [home.user]) else [home.data]


def _embed_again(home: Home, draft: apsw.Connection, changed: list[int]) -> None:
    """A vector says much about the text that it was made from. Without the model, readers make the new ones."""
    had_vectors = "SELECT n FROM _raw_chunks WHERE embedding NOT NULL AND n IN (SELECT value FROM json_each(?))"
    numbers = [int(str(n)) for (n,) in draft.execute(had_vectors, (json.dumps(changed),))]
    if not numbers:
        return
    with draft:
        erase_vectors(draft, numbers)
        store.set_meta(draft, GENERATION_KEY, "0")
        again = "INSERT INTO _enrich_backlog SELECT n, timestamp FROM _raw_chunks WHERE n = ?"
        draft.executemany(again, [(n,) for n in numbers])
    with suppress(ModelError):
        encoder = backlog.prepare(home, model_for(home, read_space(draft)), download=False)
        from flex.vectors.encoder import thread_count

        backlog.fill(draft, lambda: nullcontext(draft), encoder, thread_count(home))
