import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import store
from flex.cell.caches import drop_caches
from flex.cell.vector_tables import erase_vectors
from flex.vectors import reembed
from flex.vectors.encoder import Encoder
from tests.history.readers.transcripts import Claude
from tests.vectors.cells import answer, build, read, stored_vectors
from tests.vectors.tiny_model import WORDS, TinyModel

TEXTS = [f"{first} {second}" for first, second in itertools.pairwise(WORDS[1:14])]
BEST = "SELECT m.content, v.score FROM vec_ops(?) v JOIN messages m USING (id) ORDER BY v.score DESC LIMIT 1"

# Runs `reembed` in forked children, each killed a little later than the last, and waits for a line between them.
KILLER = """
import itertools, os, signal, sys
import apsw
from flex.cell import registry
from flex.vectors import reembed
from flex.base.home import Home
import onnxruntime

def run(allowed):
    steps = itertools.count()
    def step(*_):
        if next(steps) == allowed:
            os.kill(os.getpid(), signal.SIGKILL)
        return True
    def trace(cursor, sql, values):
        return getattr(cursor, "is_readonly", False) or step()
    apsw.connection_hooks.append(lambda db: setattr(db, "exec_trace", trace))
    sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and step())
    os.fsync = step
    reembed.reembed(Home(), reembed.plan(Home(), registry.find_cell(Home(), "claude_code"), sys.argv[1]))

for line in sys.stdin:
    if not (child := os.fork()):
        run(int(line))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture
def old(home, tmp_path):
    return TinyModel(tmp_path / "old").make_default(home)


@pytest.fixture
def new(tmp_path):
    return TinyModel(tmp_path / "new", width=48, seed=1)


@pytest.fixture
def session():
    session = Claude()
    for text in TEXTS:
        session.user(text)
    return session


@pytest.fixture
def cell(home, old, session):
    return build(home, session)


def assert_whole(path, model, texts=TEXTS):
    assert read(path, "PRAGMA integrity_check") == [("ok",)]
    assert read(path, "SELECT value FROM _meta WHERE key = 'vec:model'") == [(str(model.folder),)]
    vectors = stored_vectors(path)
    assert sorted(vectors) == sorted(texts)
    assert all(np.allclose(vector, model.vector(text), atol=1e-6) for text, vector in vectors.items())


def run(cell, model, progress=None):
    reembed.reembed(Home(), reembed.plan(Home(), cell, str(model.folder)), progress)


def test_reembed_moves_to_another_model_and_keeps_a_backup(home, flex, cell, old, new):
    (done,) = flex.json("reembed", "--model", new.folder)

    assert (done["old_model"], done["model"], done["chunks"]) == (str(old.folder), str(new.folder), len(TEXTS))
    assert_whole(cell.path, new)
    assert_whole(done["backup"], old)
    assert Path(done["backup"]).stat().st_mode & 0o777 == 0o600
    assert answer(BEST, "tax price").rows == [{"content": "tax price", "score": 1}]
    assert not list((home / ".flex/cache").glob("*/*.db*"))


def test_a_dry_run_and_a_wrong_model_change_nothing(home, flex, cell, old, new):
    said = flex("reembed", "--model", new.folder, "--dry-run").stdout
    refused = flex("reembed", "--model", "minilmm", code=1).stderr
    offline = flex("reembed", "--model", "nomic-v1.5", code=1).stderr

    assert f"would embed {len(TEXTS)} chunks" in said and "nomic-v1.5" in refused and "not downloaded" in offline
    assert_whole(cell.path, old)
    assert not (home / ".flex/backups").exists()


def test_naming_a_cell_without_vectors_turns_them_on(home, flex, old, session):
    session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    assert "--cell" in flex("reembed", code=1).stderr

    flex("reembed", "--cell", "claude_code")
    session.user("docker deploy").save(home)
    flex("sync")

    assert flex.value("SELECT count(embedding) FROM _raw_chunks") == len(TEXTS) + 1


def test_the_cell_serves_meanwhile_and_keeps_what_came_and_went(home, cell, old, new, session):
    def meanwhile(done, _total):
        if not done:
            build(home, session.user("docker deploy"))
            assert answer(BEST, "docker deploy").rows == [{"content": "docker deploy", "score": 1}]
            assert_whole(cell.path, old, [*TEXTS, "docker deploy"])
            with store.writing(Home(), cell) as db, db:
                erase_vectors(db, [1])
                db.execute("DELETE FROM _raw_chunks WHERE n = 1; DELETE FROM _raw_messages WHERE n = 1")
            drop_caches(Home(), cell)
            with pytest.raises(FlexError, match="another `flex reembed`"):
                run(cell, old)

    run(cell, new, meanwhile)

    assert_whole(cell.path, new, [*TEXTS[1:], "docker deploy"])
    assert read(cell.path, "SELECT count(*) FROM _enrich_passages") == [(len(TEXTS),)]


def test_vectors_that_fail_the_check_never_reach_the_cell(cell, old, new, monkeypatch):
    documents = Encoder.documents
    monkeypatch.setattr(Encoder, "documents", lambda self, texts, *_: documents(self, texts)[::-1])

    with pytest.raises(FlexError, match="failed its check"):
        run(cell, new)

    assert_whole(cell.path, old)


def test_an_interrupted_run_goes_on_where_it_stopped(cell, new):
    def interrupt(done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(cell, new, interrupt)
    totals = []
    run(cell, new, lambda _, total: totals.append(total))

    assert 0 < totals[0] < len(TEXTS)
    assert_whole(cell.path, new)


def test_a_kill_at_any_write_leaves_a_whole_cell_in_one_space(home, old, new, tmp_path):
    texts = TEXTS[:2]
    cell = build(home, Claude().turn(*texts))
    store.copy_file(cell.path, pristine := str(tmp_path / "pristine.db"))
    spaces = []
    command = [sys.executable, "-c", KILLER, new.folder]
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as killer:
        for step in itertools.count():
            print(step, file=killer.stdin, flush=True)
            code = int(killer.stdout.readline())
            spaces.append(new if len(stored_vectors(cell.path)[texts[0]]) == 48 else old)
            assert_whole(cell.path, spaces[-1], texts)
            assert answer(BEST, texts[1]).rows == [{"content": texts[1], "score": 1}]
            if code != -signal.SIGKILL:
                break
            if step % 8 == 0:
                run(cell, new)
                assert_whole(cell.path, new, texts)
            drop_caches(Home(), cell)
            store.copy_file(pristine, cell.path + ".again")
            store.replace_file(Home(), cell, cell.path + ".again")

    assert code == 0
    assert spaces.count(old) > 20 and spaces.count(new) > 2
