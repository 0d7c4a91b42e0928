"""The vectors that let a server search by meaning. Without the model on this machine there simply are none."""

from __future__ import annotations

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.team.protocol import MODEL, Write
from flex.text.passages import passages
from flex.vectors import model_files, models
from flex.vectors.space import read_space

if TYPE_CHECKING:
    import apsw

    from flex.vectors.encoder import Encoder


def has_model(home: Home) -> bool:
    try:
        return bool(model_files.locate(home, models.PINNED[MODEL]))
    except models.ModelError:
        return False


def of_query(home: Home, text: str) -> bytes | None:
    return _encoder(home).query(text).astype("<f2").tobytes() if has_model(home) else None


def attach(home: Home, writes: list[Write]) -> None:
    """Give each write a vector. It is that of its first passage, which a history cell has often made already."""
    waiting = {write.id: write for write in writes if write.entry}
    for cell in registry.list_cells(home):
        if cell.in_history:
            with suppress(FlexError), closing(store.open_reader(cell.path)) as db:
                _copy_stored(db, waiting)
    if texts := [write.entry.text for write in waiting.values() if write.entry]:
        from flex.vectors.encoder import thread_count

        openings = [text[slice(*passages(text)[0])] for text in texts]
        made = _encoder(home).documents(openings, thread_count(home))
        for write, vector in zip(waiting.values(), made, strict=True):
            write.vector = vector.astype("<f2").tobytes()


def _copy_stored(db: apsw.Connection, waiting: dict[str, Write]) -> None:
    """Give the writes the vectors that this cell has for them, and take those out of `waiting`."""
    import numpy as np

    space = read_space(db)
    if not space or space.model != MODEL:
        return
    select = "SELECT embedding FROM _raw_chunks WHERE id = ? AND content = ?"
    for id, write in list(waiting.items()):
        if stored := db.execute(select, (id, write.entry and write.entry.text)).get:
            waiting.pop(id).vector = np.frombuffer(stored, "<f4").astype("<f2").tobytes()


def _encoder(home: Home) -> Encoder:
    from flex.vectors import encoder

    return encoder.load(home, models.PINNED[MODEL])
