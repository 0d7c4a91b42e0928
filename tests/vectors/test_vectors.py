import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import store, vector_tables
from flex.cell.caches import drop_caches
from flex.cell.vector_tables import erase_vectors
from flex.vectors import backlog, matrix
from flex.vectors.backlog import drain
from flex.vectors.encoder import Encoder
from flex.vectors.status import vector_status
from flex.vectors.warm import matrix_status
from tests.history.readers.transcripts import Claude, Codex
from tests.vectors.cells import answer, build, read, stored_vectors
from tests.vectors.tiny_model import WORDS, TinyModel

RANKED = "SELECT m.content, v.score FROM vec_ops(?) v JOIN messages m USING (id) ORDER BY v.score DESC"


@pytest.fixture
def tiny(home, tmp_path):
    return TinyModel(tmp_path / "model").make_default(home)


@pytest.fixture
def runs(monkeypatch):
    """The texts that the model is run on for storing, batch by batch."""
    batches, documents = [], Encoder.documents

    def watched(self, texts, threads=1):
        batches.append(list(texts))
        return documents(self, texts, threads)

    monkeypatch.setattr(Encoder, "documents", watched)
    return batches


def talk(*texts, name="talk", day=1):
    session = Claude(name, day)
    for text in texts:
        session.user(text)
    return session


def ranked(tokens):
    """As a new process would see it."""
    matrix._mapped.clear()
    return [row["content"] for row in answer(RANKED, tokens).rows]


def matrix_files(home):
    return sorted((home / ".flex/cache").glob("*/matrix-*"))


def test_prose_gets_vectors_and_tool_calls_do_not(home, tiny):
    session = Claude().user("cart total").tool("Bash", {"command": "test"}, "flaky test").assistant("tax price")
    cell = build(home, session)

    with closing(sqlite3.connect(cell.path)) as plain:
        rows = dict(plain.execute("SELECT content, embedding FROM _raw_chunks"))

    assert rows.pop("Bash test") is None
    assert set(rows) == {"cart total", "tax price"}
    for text, vector in rows.items():
        assert np.frombuffer(vector, "<f4") == pytest.approx(tiny.vector(text), abs=1e-6)


def thinking(text):
    return {"type": "thinking", "thinking": text}


def test_thinking_gets_no_vectors_and_is_found_by_its_words(home, tiny):
    cell = build(home, Claude().user("cart total").assistant(thinking("parser grammar")).assistant("tax price"))

    assert set(stored_vectors(cell.path)) == {"cart total", "tax price"}
    assert vector_status(Home(), cell).pending == 0
    found = answer("SELECT content FROM search('parser grammar') s JOIN messages USING (id) ORDER BY s.score DESC")
    assert found.rows[0]["content"] == "parser grammar" and not found.notices


def test_thinking_with_some_of_the_words_counts_less_than_a_reply_that_only_waits_for_its_vector(home, tiny):
    thought = Claude("thought").user("cart").assistant(thinking("docker next"))
    cell = build(home, thought.assistant("tax"), Claude("answered").turn("cart", "docker server"))
    Claude("new").turn("cart", "docker then").save(home)

    with Lock(Home(), f"{cell.uuid}.embed"):
        rows = answer("SELECT content, s.score FROM search('docker server') s JOIN messages USING (id)").rows

    scores = {row["content"]: row["score"] for row in rows}
    assert scores["docker server"] > scores["docker then"] > scores["docker next"] > 0


def test_a_long_messages_later_vectors_take_half_the_room(home, tiny):
    words = WORDS[1:13]
    paragraphs = [f"{word} " * (478 // (len(word) + 1)) for word in words]
    cell = build(home, talk("\n\n".join(paragraphs)), talk(paragraphs[1], name="copy"))

    best = {word: answer(RANKED + " LIMIT 1", word).rows[0]["score"] for word in words}

    assert [word for word in words if best[word] > 0.9] == list(words)
    assert read(cell.path, "SELECT DISTINCT length(vector) FROM _enrich_passages WHERE vector NOT NULL") == [(2 * 32,)]
    assert [len(vector) for vector in stored_vectors(cell.path).values()] == [32, 32]


def test_a_finished_drain_leaves_no_long_log(home, tiny, monkeypatch):
    monkeypatch.setattr(backlog, "LONG_LOG_BYTES", 0)
    cell = build(home, talk("cart total"))

    assert store.size_on_disk(cell.path) == os.path.getsize(cell.path)


def test_the_newest_go_first_and_no_text_is_embedded_twice(home, tiny, runs):
    days = [talk(WORDS[day], "cart total", name=str(day), day=day) for day in (5, 20, 1, 9, 14, 3, 17, 11)]
    cell = build(home, *days)
    build(home, talk("cart total", WORDS[5], "deploy docker", name="later", day=25))

    newest_first = [WORDS[day] for day in (20, 17, 14, 11, 9, 5, 3, 1)]
    assert [text for batch in runs for text in batch] == ["cart total", *newest_first, "deploy docker"]
    assert vector_status(Home(), cell).embedded == 19


def test_a_long_message_is_one_row_and_scores_as_its_best_passage(home, tiny):
    long = "\n\n".join(["cart " * 90, "docker " * 66, "login " * 75]).strip()
    build(home, talk(long, "docker deploy"))

    rows = answer(RANKED, "docker").rows

    assert [row["content"] for row in rows] == [long, "docker deploy"]
    assert rows[0]["score"] == 1


def test_a_drain_that_is_cut_short_keeps_its_batches(home, tiny):
    cell = build(home, talk(*WORDS[1:31]), embed=False)

    def interrupt(done, total):
        assert total == 30
        if done:
            raise KeyboardInterrupt

    assert drain(Home(), cell, seconds=0) == 30
    with pytest.raises(KeyboardInterrupt):
        drain(Home(), cell, progress=interrupt)
    status = vector_status(Home(), cell)
    assert (status.embedded, status.pending) == (backlog.FIRST_BATCH_PASSAGES, 30 - backlog.FIRST_BATCH_PASSAGES)
    assert drain(Home(), cell) == 0


def test_one_drainer_at_a_time(home, tiny, runs):
    cell = build(home, talk(*WORDS[1:31]), embed=False)
    with Lock(Home(), f"{cell.uuid}.embed"):
        assert drain(Home(), cell, seconds=0.05) == 30

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: drain(Home(), cell), range(4))) == [0] * 4

    assert sorted(text for batch in runs for text in batch) == sorted(WORDS[1:31])


def test_a_query_embeds_what_has_just_arrived(home, tiny, monkeypatch):
    monkeypatch.setattr("flex.search.vec_ops.index.CATCH_UP_SECONDS", 20)
    session = talk("cart total")
    build(home, session)
    session.user("docker deploy").save(home)

    found = answer(RANKED, "docker")

    assert [row["content"] for row in found.rows] == ["docker deploy", "cart total"]
    assert not found.notices


def test_a_query_leaves_the_backlog_to_a_drainer_that_is_at_work(home, tiny):
    session = talk("cart total")
    cell = build(home, session)
    session.user("docker deploy").save(home)

    with Lock(Home(), f"{cell.uuid}.embed"):
        found = answer(RANKED, "docker")
        with Lock(Home(), "service"):
            served = answer(RANKED, "docker")

    assert [row["content"] for row in found.rows] == ["cart total"]
    assert "1 message still without vectors; `flex sync` makes them" in found.notices[0]
    assert "the background service is making them" in served.notices[0]


def test_a_query_leaves_a_long_backlog_to_the_service_and_helps_with_a_short_one(home, tiny, runs, monkeypatch):
    monkeypatch.setattr("flex.search.vec_ops.index.CATCH_UP_SECONDS", 20)
    session = talk("cart total")
    build(home, session)
    session.user("docker deploy").user("login token").save(home)
    runs.clear()

    with Lock(Home(), "service"):
        with monkeypatch.context() as patched:
            patched.setattr("flex.search.vec_ops.index.LONG_BACKLOG", 2)
            assert "2 messages still without vectors" in answer(RANKED, "docker").notices[0]
        assert not runs
        assert answer(RANKED, "docker").rows[0]["content"] == "docker deploy"


def test_vectors_that_arrive_newest_first_leave_the_pages_full(home):
    cell = build(home, talk(*[f"{number} " + "word " * (number % 90) for number in range(300)]), embed=False)

    with store.writing(Home(), cell) as db, db:
        for newest in range(300, 0, -50):
            vector_tables.store(db, {n: [(0, 1, n, bytes(4 * 384))] for n in range(newest, newest - 50, -1)})

    ((unused, size),) = read(cell.path, "SELECT unused, pgsize FROM dbstat('main', true) WHERE name = '_raw_chunks'")
    assert unused < size / 5


def test_the_matrix_is_private_and_grows_in_place(home, tiny):
    session = talk("cart total")
    build(home, session)
    before = {path: (path.stat().st_ino, path.read_bytes()) for path in matrix_files(home)}

    build(home, session.user("docker deploy"))

    assert before and list(before) == matrix_files(home)
    for path, (inode, content) in before.items():
        assert (path.stat().st_ino, path.stat().st_mode & 0o777) == (inode, 0o600)
        assert path.read_bytes().startswith(content) and path.stat().st_size == 2 * len(content)


@pytest.mark.parametrize("plane", ["coarse", "fine", "scale", "time", "chunk", "passage"])
def test_a_damaged_matrix_is_built_again(home, tiny, plane):
    build(home, talk("cart total", "docker deploy", "login token"))
    wanted = answer(RANKED, "docker cart").rows
    (path,) = [path for path in matrix_files(home) if path.suffix == f".{plane}"]
    content = path.read_bytes()

    for damaged in (None, b"", content[:-3], bytes(len(content)), content + b"x"):
        path.unlink()
        if damaged is not None:
            path.write_bytes(damaged)
        matrix._mapped.clear()

        assert answer(RANKED, "docker cart").rows == wanted, damaged
        assert path.read_bytes().startswith(content)


@pytest.mark.parametrize("plane", ["coarse", "fine", "scale", "time", "chunk", "passage"])
@pytest.mark.parametrize("byte", [b"\0", b"\x7f"])
def test_damage_between_the_first_and_last_row_is_mended(home, tiny, plane, byte):
    cell = build(home, talk("cart total", "docker deploy", "login token"))
    wanted = ranked("docker cart")
    (path,) = [path for path in matrix_files(home) if path.suffix == f".{plane}"]
    content = path.read_bytes()
    row = len(content) // 3
    path.write_bytes(content[:row] + byte * row + content[-row:])

    if plane not in ("chunk", "passage"):
        matrix_status(Home(), cell, load=True)

    assert ranked("docker cart") == wanted
    assert path.read_bytes() == content


def test_a_text_that_the_model_fails_on_is_reported(home, tiny):
    weights = tiny.weights.read_bytes()
    tiny.weights.write_bytes(weights.replace(tiny.table[WORDS.index("docker")].tobytes(), b"\xff" * 4 * 32))
    cell = build(home, talk("docker deploy"), embed=False)

    with pytest.raises(FlexError, match="failed to embed"):
        drain(Home(), cell)

    status = vector_status(Home(), cell)
    assert status.broken and "failed to embed" in status.unavailable and "max_tokens" in status.hint


def test_a_cell_put_back_from_a_backup_does_not_use_rows_of_its_other_future(home, tiny, tmp_path):
    cell = build(home, talk("cart total"))
    store.copy_file(cell.path, str(tmp_path / "backup.db"))
    lost = talk("docker deploy", "docker server", name="lost")
    build(home, lost)
    (home / lost.path).unlink()
    store.replace_file(Home(), cell, str(tmp_path / "backup.db"))
    assert ranked("docker") == ["cart total"]

    build(home, talk("login token", name="found"))

    assert answer(RANKED, "login token").rows[0] == {"content": "login token", "score": 1}
    assert len(ranked("docker")) == 2


def test_where_no_matrix_can_be_written_queries_still_answer(home, tiny):
    build(home, talk("cart total", "docker deploy"))
    shutil.rmtree(home / ".flex/cache")
    home.write(".flex/cache", "a file in the folder's place")

    assert ranked("docker") == ["docker deploy", "cart total"]


def test_erased_vectors_leave_the_cell_and_the_disk(home, tiny):
    secret = "password " * 60 + "\n\n" + "token " * 80
    cell = build(home, talk("cart total", secret, "docker deploy"))
    ranked("password")
    ((n,),) = read(cell.path, "SELECT n FROM _raw_chunks WHERE content LIKE 'password%'")

    with store.writing(Home(), cell) as db, db:
        erase_vectors(db, [n])

    assert {row["content"] for row in answer(RANKED, "password").rows} == {"cart total", "docker deploy"}
    assert read(cell.path, "SELECT count(*) FROM _enrich_passages") == [(2,)]
    assert drain(Home(), cell) == 0 and len(stored_vectors(cell.path)) == 2
    drop_caches(Home(), cell)
    assert not os.listdir(home / ".flex/cache")


def test_a_chunk_forgotten_while_the_model_runs_gets_no_vector(home, tiny, monkeypatch):
    cell = build(home, talk("password token", "cart total"), embed=False)
    documents = Encoder.documents

    def forget_meanwhile(self, texts, threads=1):
        with store.writing(Home(), cell) as db, db:
            erase_vectors(db, [1])
        return documents(self, texts, threads)

    monkeypatch.setattr(Encoder, "documents", forget_meanwhile)
    drain(Home(), cell)

    assert list(stored_vectors(cell.path)) == ["cart total"]


def test_a_changed_model_is_never_mixed_in(home, tiny):
    session = talk("cart total")
    cell = build(home, session)
    TinyModel(tiny.folder, seed=1)
    build(home, session.user("docker deploy"), embed=False)

    for attempt in (lambda: drain(Home(), cell), lambda: answer(RANKED, "cart")):
        with pytest.raises(FlexError, match="has changed") as refused:
            attempt()
        assert "flex reembed" in refused.value.hint
    assert "has changed" in answer("docker").notices[0]
    assert list(stored_vectors(cell.path)) == ["cart total"]


def test_vectors_of_an_unnamed_model_are_kept_but_not_used(home, tiny):
    session = talk("cart total")
    cell = build(home, session)
    with store.writing(Home(), cell) as db:
        store.set_meta(db, "vec:model", None)

    with pytest.raises(FlexError, match="which model"):
        build(home, session.user("docker deploy"))

    assert vector_status(Home(), cell).broken
    assert list(stored_vectors(cell.path)) == ["cart total"]


def test_cells_of_different_models_are_not_compared(home, flex, tiny, tmp_path):
    build(home, talk("cart total"))
    TinyModel(tmp_path / "other", seed=1).make_default(home)
    build(home, Codex().user("cart tax"))

    with pytest.raises(FlexError, match="different models"):
        answer(RANKED, "cart")

    assert answer(RANKED, "cart tax", cell="codex").rows == [{"content": "cart tax", "score": 1}]
    assert len(answer("cart").rows) == 2
    assert "vectors of different models: claude_code has" in flex("health", code=1).stdout


def test_a_cell_without_messages_gets_vectors_for_every_chunk(home, tiny):
    cell = build(home, talk("old"), embed=False)
    with store.writing(Home(), cell) as db, db:
        db.execute("DROP TABLE _raw_messages")
        db.execute("INSERT INTO _raw_chunks (id, content) VALUES ('a', 'cart total'), ('b', '  ')")

    assert drain(Home(), cell) == 0
    assert set(stored_vectors(cell.path)) == {"old", "cart total"}


def test_warm_shows_drops_and_loads(home, flex, tiny):
    build(home, talk("cart total", "docker deploy"))

    def ready(*flags):
        (state,) = flex.json("warm", *flags)
        assert (state["cell"], Path(state["model"]), state["passages"]) == ("claude_code", tiny.folder, 2)
        return state["ready"], state["size_bytes"] > 0

    assert [ready(), ready("--drop")] == [(2, True), (0, False)]
    assert "0 of 2 vectors ready" in flex("warm").stdout
    assert ready("--load") == (2, True)
    flex("warm", "--load", "--drop", code=2)
