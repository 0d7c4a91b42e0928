"""Gives a replay's cells their vectors as they grow, whichever version of flex made them."""

from contextlib import closing, contextmanager, nullcontext
from hashlib import blake2b
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import apsw

from flex.cell.vector_tables import PASSAGES, VECTOR
from flex.vectors import backlog, selection
from flex.vectors.matrix import stored_vector
from flex.vectors.space import model_for


class Vectors:
    def __init__(self, home, built_home):
        """The model runs only on passages that the cells in `built_home` do not have."""
        self._home = home
        self._model = backlog.prepare(home, model_for(home, None), download=True)
        self._known = {}
        for path in built_home.glob(".flex/cells/*.db") if built_home else ():
            with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
                self._known.update(db.execute(f"SELECT p.digest, {VECTOR} FROM {PASSAGES}").fetchall())

    def fill(self):
        encoder = SimpleNamespace(**vars(self._model), documents=self._documents)
        for path in Path(self._home.path("cells")).glob("*.db"):
            # flex's own way to open a cell would migrate that of an older version.
            with closing(apsw.Connection(str(path))) as db:
                db.set_busy_timeout(30_000)
                # Release 0.1.0 gives all prose its vectors, and reads only float32.
                as_released = mock.patch.object(selection, "has_messages", return_value=False)
                with as_released if db.pragma("user_version") == 1 else nullcontext():
                    backlog.fill(db, lambda db=db: _locked(db), encoder, 1)

    def _documents(self, texts, threads):
        vectors = []
        for text in texts:
            known = self._known.get(int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True))
            if known:
                vectors.append(stored_vector(known, self._model.width))
            else:
                vectors += self._model.documents([text], threads)
        return vectors


@contextmanager
def _locked(db):
    """The service may be writing too, and only a transaction that begins as a writer waits for it."""
    db.execute("BEGIN IMMEDIATE")
    yield db
    db.execute("COMMIT")
