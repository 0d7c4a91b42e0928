import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import store, vector_tables
from flex.query.prefilter import by_number
from tests.history.readers.transcripts import Claude, Codex
from tests.vectors.cells import answer, build, read
from tests.vectors.tiny_model import WORDS, TinyModel, unit

DAY = 86_400
ALL = "SELECT id, score, _z FROM vec_ops(?, ?) ORDER BY score DESC"
TEXTS = "SELECT m.content FROM vec_ops(?) v JOIN messages m USING (id) ORDER BY v.score DESC"
phrases = st.lists(st.sampled_from(WORDS[1:25]), min_size=1, max_size=3).map(" ".join)


@pytest.fixture
def tiny(home, tmp_path):
    return TinyModel(tmp_path / "model").make_default(home)


@pytest.fixture
def shop(home, tiny):
    first = Claude("first").turn("cart total", "tax price").tool("Bash", {"command": "lint"}, "error")
    client = Claude("client", day=2, cwd="/home/dev/client").turn("cart password", "login token")
    return build(home, first, client, Codex("later", day=3).turn("docker deploy", "cart server"))


class Crowd:
    """Two cells of random vectors, several blocks of the scan each, with a plain statement of every formula."""

    def __init__(self, home, tiny):
        random = np.random.default_rng(7)
        cells = [build(home, Claude().user("old")), build(home, Codex().user("old"))]
        self.tiny, self.ids, vectors, owners, times = tiny, [], [], [], []
        for cell, size in zip(cells, (9000, 700), strict=True):
            # Mostly in order of time, as a real cell is; then some at any time, in the future, or undated.
            ages = np.linspace(2, 3, size) if size > 1000 else random.uniform(-5, 400, size)
            with store.writing(Home(), cell) as db, db:
                db.execute("DELETE FROM _enrich_passages; UPDATE _meta SET value = 'g' WHERE key = 'vec:generation'")
                for at, age in enumerate(ages):
                    n, when = at + 2, None if size < 1000 and at % 50 == 0 else int(time.time() - age * DAY)
                    own = unit(random.standard_normal((3 if at % 9 == 0 else 1, 32), np.float32))
                    db.execute("INSERT INTO _raw_chunks VALUES (?, '', NULL, ?, ?)", (f"{cell.name}{at}", when, n))
                    db.execute("INSERT INTO _raw_messages (n, s, position, type) VALUES (?, 1, ?, 'summary')", (n, at))
                    vector_tables.store(db, {n: [(0, 0, n, vector.tobytes()) for vector in own]})
                    vectors += list(own)
                    owners += [len(self.ids)] * len(own)
                    times += [np.nan if when is None else when] * len(own)
                    self.ids.append(f"{cell.name}{at}")
                store.set_meta(db, "vec:watermark", str(n))
        self.vectors, self.owners, self.times = np.array(vectors, np.float64), np.array(owners), np.array(times)
        self.positions = np.concatenate([np.arange(9000), np.arange(700)])

    def scores(self, similar=None, centroid=(), direction=None, decay=0, suppress=()):
        """Each chunk's score, and its plain cosine to the topic."""
        embed, rows = self.tiny.vector, self.vectors
        topic = None if similar is None else embed(similar)
        if centroid:
            centre = unit(np.mean([unit(rows[self.owners == at].mean(axis=0)) for at in centroid], axis=0))
            topic = centre if topic is None else unit(0.5 * topic + 0.5 * centre)
        scores = np.zeros(len(rows)) if topic is None else rows @ topic
        if direction:
            along = unit(embed(direction[1]) - embed(direction[0]))
            scores, topic = 0.5 * scores + 0.5 * rows @ along, along if topic is None else topic
        if decay:
            scores *= 2 ** (-np.nan_to_num((time.time() - self.times) / DAY).clip(min=0) / decay)
        for text in suppress:
            scores -= 0.5 * rows @ embed(text)
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.maximum.reduceat(scores, starts), np.maximum.reduceat(rows @ topic, starts)


def test_every_token_follows_its_formula_on_all_rows_and_on_a_prefilters(home, tiny):
    crowd = Crowd(home, tiny)
    places = {chunk_id: at for at, chunk_id in enumerate(crowd.ids)}

    @settings(max_examples=50, suppress_health_check=[HealthCheck.too_slow])
    @given(
        similar=st.none() | phrases,
        centroid=st.lists(st.integers(0, len(crowd.ids) - 1), max_size=3, unique=True),
        direction=st.none() | st.tuples(phrases, phrases).filter(lambda ab: set(ab[0].split()) != set(ab[1].split())),
        decay=st.sampled_from([0, 1, 7, 90]),
        suppress=st.lists(phrases, max_size=2),
        pool=st.sampled_from([1, 10, 500]),
        every=st.sampled_from([None, 2, 37]),
        shuffler=st.randoms(use_true_random=False),
    )
    def check(similar, centroid, direction, decay, suppress, pool, every, shuffler):
        similar = similar or (None if centroid or direction else "cart")
        tokens = [f"decay:{decay}", f"pool:{pool}", *(f"suppress:{text}" for text in suppress)]
        tokens += [f"similar:{similar}"] if similar else []
        tokens += [f"centroid:{','.join(crowd.ids[at] for at in centroid)}"] if centroid else []
        tokens += [f"from:{direction[0]}", f"to:{direction[1]}"] if direction else []
        shuffler.shuffle(tokens)
        scores, cosines = crowd.scores(similar, centroid, direction, decay, suppress)
        eligible = np.flatnonzero(crowd.positions % (every or 1) == 0)

        rows = answer(ALL, " ".join(tokens), every and f"SELECT id FROM messages WHERE position % {every} = 0").rows

        found = [places[row["id"]] for row in rows]
        assert len(set(found)) == len(found) and set(found) <= set(eligible.tolist())
        assert np.allclose([row["score"] for row in rows], scores[found], rtol=0, atol=1e-4)
        assert np.allclose(scores[found], np.sort(scores[eligible])[::-1][:pool], rtol=0, atol=1e-4)
        standard = (cosines[found] - cosines[eligible].mean()) / cosines[eligible].std()
        assert np.allclose([row["_z"] for row in rows], standard, rtol=0, atol=0.03)

    check()

    # Every weight in the larger cell is far below the smallest float32.
    scores, _ = crowd.scores("cart", decay=0.005)
    rows = answer(ALL, "cart decay:0.005 pool:10", None, cell="claude_code").rows
    assert [places[row["id"]] for row in rows] == np.argsort(-scores[:9000])[:10].tolist()

    for topic in ("cart", "docker release"):
        rows = answer(ALL, f"similar:{topic} diverse pool:300", None).rows
        plain, kept, query = answer(ALL, f"similar:{topic} pool:1500", None).rows, [], tiny.vector(topic)
        beyond = []
        for row in plain:
            own = crowd.vectors[crowd.owners == places[row["id"]]]
            best = own[np.argmax(own @ query)]
            rest = unit(best - (best @ query) * query)
            if len(kept) < 300 and all(rest @ other < 0.45 for other in beyond):
                kept.append(row)
                beyond.append(rest)
        assert rows == kept != plain[: len(kept)]


def test_diverse_survives_a_sort_and_a_limit(home, tiny):
    session = Claude()
    for text in [*["cart total"] * 12, "total cart", "cart tax price", "cart docker server"]:
        session.user(text)
    build(home, session)

    plain, varied = (answer(f"{TEXTS} LIMIT 3", tokens).rows for tokens in ("cart total", "cart total diverse"))

    assert {" ".join(sorted(row["content"].split())) for row in plain} == {"cart total"}
    assert {row["content"] for row in varied[1:]} == {"cart tax price", "cart docker server"}


def test_decay_still_ranks_a_history_that_is_all_old(shop):
    scores = [
        row["score"] for row in answer(ALL, "cart decay:2", "SELECT id FROM messages WHERE content LIKE 'cart%'").rows
    ]
    assert len(set(scores)) == 3 and all(0 < score < 1e-6 for score in scores)


def test_several_calls_and_arguments_from_a_join(shop):
    joined = """WITH topics(topic) AS (VALUES ('login token'), ('docker deploy'))
        SELECT topic, m.content FROM topics, vec_ops('pool:1 similar:' || topic) v JOIN messages m USING (id)"""
    both = "SELECT a.score AS a, b.score AS b FROM vec_ops(?) a JOIN vec_ops(?) b USING (id) ORDER BY a.score DESC"

    assert all(row["topic"] == row["content"] for row in answer(joined).rows) and len(answer(joined).rows) == 2
    rows = answer(both, "cart total", "docker deploy").rows
    assert len(rows) == 6 and rows[0]["a"] == 1 > rows[0]["b"]


def test_the_older_positional_form(shop):
    prompts = "SELECT id FROM messages WHERE type = 'user_prompt'"
    older = "SELECT id, score, _z FROM vec_ops('_raw_chunks', ?, ?, ?) ORDER BY score DESC"

    assert (
        answer(older, "cart", "unlike:tax limit:2", prompts).rows
        == answer(ALL, "cart suppress:tax pool:2", prompts).rows
    )
    assert len(answer("SELECT id FROM vec_ops('_raw_chunks', 'pool:1 is only text here')").rows) == 6


def test_no_rows_is_no_error(shop):
    assert answer(ALL, "cart", "SELECT id FROM messages WHERE 0").rows == []
    calls = answer(ALL, "cart", "SELECT id FROM messages WHERE type = 'tool_call'")
    assert calls.rows == [] and "keyword()" in calls.notices[0]


def test_without_vectors_there_are_no_rows_and_a_notice(home):
    build(home, Claude().user("cart"), embed=False)
    found = answer(ALL, "cart", None)
    assert found.rows == [] and "flex sync" in found.notices[0]


def test_a_centroid_skips_unknown_ids_and_needs_no_model(shop, tiny):
    ((known,),) = read(shop.path, "SELECT id FROM _raw_chunks WHERE content = 'tax price'")
    tiny.weights.unlink()

    found = answer(ALL, f"centroid:nothing,{known}", None)

    assert (found.rows[0]["id"], found.rows[0]["score"]) == (known, 1) and "nothing" in found.notices[0]
    with pytest.raises(FlexError, match="centroid"):
        answer(ALL, "centroid:nothing", None)


def test_a_host_sees_only_its_projects(home, shop):
    ((hidden,),) = read(shop.path, "SELECT id FROM _raw_chunks WHERE content = 'cart password'")
    config = home / ".flex/config.toml"
    config.write_text(config.read_text() + '[hosts.codex]\nprojects = ["shop"]\n')

    for prefilter in (None, "SELECT id FROM messages WHERE 1 OR 1", f"SELECT '{hidden}'"):
        for sql in (ALL, "SELECT id FROM search(?, ?)"):
            assert hidden in {row["id"] for row in answer(sql, "cart password", prefilter).rows}
            assert hidden not in {row["id"] for row in answer(sql, "cart password", prefilter, host="codex").rows}
    with pytest.raises(FlexError, match="centroid"):
        answer(ALL, f"centroid:{hidden}", None, host="codex")


@pytest.mark.parametrize("function", ["vec_ops", "search", "keyword"])
def test_a_prefilter_that_fails_never_quotes_a_hidden_row(home, shop, function):
    ((hidden, when),) = read(shop.path, "SELECT id, timestamp FROM _raw_chunks WHERE content = 'cart password'")
    config = home / ".flex/config.toml"
    config.write_text(config.read_text() + '[hosts.codex]\nprojects = ["shop"]\n')
    sql = f"SELECT id FROM {function}('cart', ?)"

    for row, column, secret in ((f"id = '{hidden}'", "content", "password"), (f"timestamp = {when}", "cwd", "client")):
        prefilter = f"SELECT id FROM messages WHERE {row} AND json_extract('{{}}', {column})"
        with pytest.raises(FlexError, match=secret):
            answer(sql, prefilter)
        assert answer(sql, prefilter, host="codex").rows == []


@pytest.mark.parametrize(
    ("prefilter", "direct"),
    [
        ("SELECT id FROM messages WHERE type = 'user_prompt'", True),
        ("select m.id from messages as m where m.project in ('shop') and content like '%cart%'", True),
        ("SELECT id FROM chunks c WHERE c.created_at > '2026-03-02' OR content = 'select -- it'", True),
        ("SELECT id FROM messages WHERE id GLOB '*_1'", True),
        ("SELECT id FROM messages WHERE timestamp = (SELECT max(timestamp) FROM messages)", False),
        ("SELECT id FROM messages WHERE type = 'assistant' ORDER BY timestamp LIMIT 1", False),
        ("SELECT id FROM messages WHERE host = 'codex' -- it's a comment", False),
        ("SELECT id FROM messages WHERE 1 EXCEPT SELECT id FROM messages WHERE host = 'codex'", False),
        ("SELECT m.id FROM messages m JOIN sessions s USING (session_id) WHERE s.project = 'client'", False),
    ],
)
def test_a_prefilter_means_what_it_means_as_a_query(shop, prefilter, direct):
    wanted = {row["id"] for row in answer(prefilter).rows} & {row["id"] for row in answer(ALL, "cart", None).rows}

    assert {row["id"] for row in answer(ALL, "cart", prefilter).rows} == wanted != set()
    db = store.open_reader(shop.path)
    assert (by_number(db, prefilter) is not None) == direct
    db.close()


def test_threads_get_the_same_answers(shop):
    queries = [f"similar:{word} suppress:tax diverse" for word in WORDS[1:17]]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda tokens: answer(ALL, tokens, None).rows, queries))
    assert together == [answer(ALL, tokens, None).rows for tokens in queries]
