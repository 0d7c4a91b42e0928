"""Makes the copy of a cell that goes to a hub."""

import json
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, projects, store
from flex.cell.cell import Cell
from flex.cell.vector_tables import GENERATION_KEY, erase_vectors
from flex.hub import copying
from flex.hub.scrub import Scrubber
from flex.text.local_paths import PathsAndMentions
from flex.vectors import backlog
from flex.vectors.models import ModelError
from flex.vectors.space import model_for, read_space

PUBLIC = "public"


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
    """Tell whether the cell is public. Refuse a private one unless that is allowed."""
    kind = kinds.find(cell.kind)
    public = kind.may_be_public and store.get_meta(db, store.PROVENANCE_KEY) == PUBLIC
    if not (public or allow_private):
        raise FlexError(
            f"{cell.name} is private: {kind.why_private}. "
            "Only cells built wholly from public sources are published by default; nothing was written",
            hint="add --allow-private to publish it after a fresh scan for secrets, and --encrypt to protect it",
        )
    return public


def prepare(home: Home, cell: Cell, path: str, *, allow_private: bool) -> Outgoing:
    """Write the cell's published rows to a new cell at `path`, without secrets and local paths."""
    kind = kinds.find(cell.kind)
    with ExitStack() as cleanup:
        portion = kind.published_portion(home, cell, f"{path}.whole", cleanup)
        # What is judged is what is copied, whatever a refresh adds meanwhile.
        public = check_provenance(cell, portion.db, allow_private=allow_private)
        roots = [*portion.roots, *_data_folder(home)]
        scrubber = Scrubber(None if public else PathsAndMentions(home.user, roots))
        draft = cleanup.enter_context(copying.new_cell(path, cell.kind))
        try:
            copying.copy_rows(portion.db, draft, cell.kind, scrubber.row, portion.where)
        except apsw.ConstraintError as error:
            raise FlexError(
                f"two names in {cell.name} differ only in a secret or a local path ({error}); nothing was written",
                hint="rename one of them in the cell's source",
            ) from error
        description = scrubber.value(cell.description, "content")
        with draft:
            store.set_meta(draft, store.CELL_KEY, json.dumps({"kind": cell.kind, "description": description}))
            store.set_meta(draft, store.PROVENANCE_KEY, PUBLIC if public else "private")
            kind.finish_published(home, draft, roots)
        _check_views(cell, draft)
        _embed_again(home, draft, scrubber.changed_chunks)
        sources, chunks, _ = draft.execute(kind.counts).get
    return Outgoing(public, description, int(chunks), sources, scrubber.with_secrets, portion.excluded)


def _check_views(cell: Cell, draft: apsw.Connection) -> None:
    has_chunks, shows_chunks = draft.execute(
        "SELECT EXISTS (SELECT 1 FROM _raw_chunks), EXISTS (SELECT 1 FROM chunks)"
    ).get
    if has_chunks and not shows_chunks:
        raise FlexError(
            f"{cell.name} cannot be published: its view `chunks` would be empty; nothing was written",
            hint=f"the kind {cell.kind} must name the `_sync_` tables that its views read, in `published_sync_tables`",
        )


def _data_folder(home: Home) -> list[str]:
    return [] if projects.is_within(home.data, [home.user]) else [home.data]


def _embed_again(home: Home, draft: apsw.Connection, changed: list[int]) -> None:
    """Replace the vectors of scrubbed chunks, which would betray the old text. Without the model, readers do it."""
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
        # It loads the model's runtime, which most copies never need.
        from flex.vectors.encoder import thread_count

        backlog.fill(draft, lambda: nullcontext(draft), encoder, thread_count(home))
