"""Speed of the vector scan and of embedding, as ratios of CPU time in one run, on one thread.

    python -m tests.bench.vectors [--rows N] [--no-peers] [scan] [embed]

The scan's cell is synthetic, and is kept under .cache/bench/: about 3 GB for a million rows.
"""

import argparse
import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from unittest import mock

import apsw
import numpy as np
import threadpoolctl

from flex.cell import registry, store
from flex.cell.refresh import refresh
from flex.query.caller import Access, Caller
from flex.query.engine import ask
from flex.query.run import run_sql
from flex.query.scope import Scope
from flex.vectors import backlog, encoder, model_files, models, selection
from flex.vectors.space import write_space
from flex.vectors.warm import matrix_status
from tests.bench.retrieval_sets import scratch_home
from tests.support import REPO, SHARED, ScratchHome

DAY = 86_400
HALF_LIFE = 30
FILTERED_ROWS = 3000
SESSION_ROWS = 100
SUBJECTS = ["login", "database", "cache", "deploy", "parser", "tests", "linter", "release", "docker", "migration"]
TROUBLES = ["is slow", "fails at start-up", "needs a redesign", "was rolled back"]
QUERIES = [f"the {subject} {trouble}" for subject in SUBJECTS[:6] for trouble in TROUBLES[:2]]
SUPPRESSED = "documentation and comments"
TOKENS = f"similar:{{}} suppress:{SUPPRESSED} decay:{HALF_LIFE}"
TOP_TEN = "SELECT id, score FROM vec_ops(?, ?) ORDER BY score DESC LIMIT 10"


def synthetic_cell(home, model, rows):
    """A year of messages, in clusters around the vectors of real phrases."""
    cell = registry.create_cell(home, "claude_code", "claude-code")
    with store.writing(home, cell) as db:
        if db.execute("SELECT count(*) FROM _raw_sessions").get:
            return cell
        random = np.random.default_rng(1)
        topics = np.array(model.documents([f"the {subject} {trouble}" for subject in SUBJECTS for trouble in TROUBLES]))
        centres = topics[random.integers(len(topics), size=2000)] + random.normal(0, 0.05, (2000, model.width))
        now = int(time.time())
        with db:
            write_space(db, backlog.space_of(model))
            store.set_meta(db, "vec:watermark", str(rows))
            db.execute(
                "INSERT INTO _enrich_projects (project_root, project) VALUES ('/small', 'small'), ('/large', 'large')"
            )
        # The small project's sessions are spread over the whole year.
        small = set(np.linspace(0, rows // SESSION_ROWS - 1, FILTERED_ROWS // SESSION_ROWS).astype(int).tolist())
        for first in range(0, rows // SESSION_ROWS, 200):
            with db:
                for s in range(first, min(first + 200, rows // SESSION_ROWS)):
                    noise = random.standard_normal((SESSION_ROWS, model.width), np.float32) * 0.04
                    vectors = encoder.unit(centres[random.integers(2000, size=SESSION_ROWS)].astype("f4") + noise)
                    began = now - 365 * DAY * s * SESSION_ROWS // rows
                    _add_session(db, s, "/small" if s in small else "/large", random.bytes(16).hex(), began, vectors)
    return cell


def _add_session(db, s, project, name, began, vectors):
    db.execute(
        "INSERT INTO _raw_sessions (s, session_id, host, project_root, message_count) VALUES (?, ?, '', ?, ?)",
        (s, name, project, len(vectors)),
    )
    rows = [(s * SESSION_ROWS + line + 1, line, began - line, vector) for line, vector in enumerate(vectors)]
    db.executemany(
        "INSERT INTO _raw_chunks VALUES (?, 'text', ?, ?, ?)",
        [(f"{name}_{line}", vector.tobytes(), when, n) for n, line, when, vector in rows],
    )
    db.executemany(
        "INSERT INTO _raw_messages (n, s, position, type, timestamp) VALUES (?, ?, ?, 'assistant', ?)",
        [(n, s, line, when) for n, line, when, _ in rows],
    )
    db.executemany("INSERT INTO _enrich_passages VALUES (?1, ?1, 0, 4, ?1, NULL)", [row[:1] for row in rows])


def timed(contenders, queries=QUERIES, rounds=3):
    """The median milliseconds of each, taking turns so that a busy moment falls on all alike.

    One that returns a float has timed itself.
    """
    times = {name: [] for name in contenders}
    for round_ in range(rounds + 1):
        for query in queries:
            for name, contender in contenders.items():
                began = time.process_time()
                own = contender(query)
                seconds = own if isinstance(own, float) else time.process_time() - began
                times[name] += [seconds * 1000] * bool(round_)
    return {name: median(taken) for name, taken in times.items()}


def scan(rows, peers):
    home = scratch_home(REPO / ".cache" / "bench" / f"vectors-{rows}")
    model = backlog.prepare(home, models.PINNED["minilm"], download=True)
    cell = synthetic_cell(home, model, rows)
    matrix_status(home, cell, load=True)
    ids, times, exact = [], np.empty(rows), np.empty((rows, model.width), np.float32)
    with closing(store.open_reader(cell.path)) as db:
        for at, (chunk_id, when, vector) in enumerate(db.execute("SELECT id, timestamp, embedding FROM _raw_chunks")):
            ids.append(chunk_id)
            times[at], exact[at] = when, np.frombuffer(vector, "<f4")
    began = time.process_time()
    vectors = {text: model.query(text) for text in [*QUERIES, SUPPRESSED]}
    print(f"embedding a query, which is left out below: {(time.process_time() - began) * 1000 / len(vectors):.1f} ms")

    def with_numpy(query):
        scores = exact @ vectors[query]
        best = np.argpartition(scores, -10)[-10:]
        return best[np.argsort(-scores[best])]

    def with_flex(query, prefilter=None):
        return [row["id"] for row in ask(home, TOP_TEN, params=[TOKENS.format(query), prefilter]).rows]

    def statement_alone(query, prefilter=None):
        with closing(Scope(home, cell.name, Caller(), [])) as scope:
            scope.open([cell], Access(home, None))
            began = time.process_time()
            run_sql(scope, TOP_TEN, [TOKENS.format(query), prefilter])
            return time.process_time() - began

    project = "SELECT id FROM messages WHERE project = 'small'"
    contenders = {
        "numpy float32, product and top 10": with_numpy,
        "vec_ops() with suppress and decay: the statement": statement_alone,
        "the whole call, which also opens and refreshes the cell": with_flex,
        f"prefiltered to {FILTERED_ROWS:,} rows: the statement": lambda query: statement_alone(query, project),
        "prefiltered: the whole call": lambda query: with_flex(query, project),
    }
    results = timed(contenders)
    if peers:
        results |= timed(_peers(exact, vectors), QUERIES[:3], rounds=1)
    print(f"\n| {rows:,} chunks | ms | against numpy |\n|---|---|---|")
    for name, taken in results.items():
        print(f"| {name} | {taken:.1f} | {next(iter(results.values())) / taken:.2f}x |")
    weights, against = np.exp2((times - time.time()) / (HALF_LIFE * DAY)), 0.5 * (exact @ vectors[SUPPRESSED])
    found = 0
    for query in QUERIES:
        truth = np.argsort(against - weights * (exact @ vectors[query]))[:10]
        found += len({ids[at] for at in truth} & set(with_flex(query)))
    print(f"\nshare of the exact top 10: {found / (10 * len(QUERIES)):.3f}")


def _peers(exact, vectors):
    import faiss
    import sqlite_vec

    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlatIP(exact.shape[1])
    flat.add(exact)
    db = apsw.Connection(":memory:")
    db.enable_load_extension(True)
    db.load_extension(sqlite_vec.loadable_path())
    db.execute(f"CREATE VIRTUAL TABLE v USING vec0(x float[{exact.shape[1]}])")
    with db:
        db.executemany("INSERT INTO v (x) VALUES (?)", ((vector.tobytes(),) for vector in exact))
    nearest = "SELECT rowid FROM v WHERE x MATCH ? AND k = 10"
    return {
        "faiss flat, plain top 10": lambda query: flat.search(vectors[query][None], 10),
        "sqlite-vec in memory, plain top 10": lambda query: db.execute(nearest, (vectors[query].tobytes(),)).fetchall(),
    }


def embed():
    """The public transcripts, from an empty cell to stored vectors, against the usual way of running the model."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer, Truncation

    folder = Path(tempfile.mkdtemp())
    home, model = scratch_home(folder), models.PINNED["minilm"]
    backlog.prepare(home, model, download=True)
    cells, texts = [], []
    for module in ("claude-code", "codex"):
        ScratchHome(folder).copy(SHARED / "transcripts" / "public" / module, module)
        cells.append(cell := registry.create_cell(home, module.replace("-", "_"), module))
        cell.roots = [str(folder / module)]
        refresh(home, cell)
    began = time.process_time()
    # All prose as it was written, since that is what the usual way is given.
    with mock.patch.object(selection, "has_messages", return_value=False):
        for cell in cells:
            backlog.drain(home, cell)
    taken = time.process_time() - began
    for cell in cells:
        with closing(store.open_reader(cell.path)) as db:
            texts += db.execute("SELECT content FROM _raw_chunks WHERE embedding IS NOT NULL ORDER BY n").get
    shutil.rmtree(folder)
    ours = len(texts) / taken

    cache = Path(home.env["HF_HOME"]) / "hub"
    weights = hf_hub_download(model.repository, "onnx/model.onnx", revision=model.revision, cache_dir=cache)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(weights, options)
    tokenizer = Tokenizer.from_file(model_files.locate(home, model)[1]).compile()
    print(f"\n| {len(texts):,} real messages | a CPU second | flex is faster by |\n|---|---|---|")
    print(f"| flex: every passage, stored in the cell | {ours:.0f} | |")
    # Every third batch tells the rate, at a third of the wait.
    batches = [texts[start : start + 32] for start in range(0, len(texts), 3 * 32)]
    for limit in (512, 256):
        began = time.process_time()
        for messages in batches:
            batch = tokenizer.encode_batch(messages, padding=Padding(), truncation=Truncation(limit))
            ids, mask = (np.array([getattr(each, name) for each in batch]) for name in ("ids", "attention_mask"))
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        rate = sum(map(len, batches)) / (time.process_time() - began)
        print(f"| float32 in batches of 32, cut at {limit} tokens | {rate:.0f} | {ours / rate:.1f}x |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="scan, embed")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-peers", action="store_true", help="leave out faiss and sqlite-vec")
    options = parser.parse_args()
    os.environ.update(FLEX_ONNX_THREADS="1", ORT_DISABLE_TELEMETRY="1")
    with threadpoolctl.threadpool_limits(1):
        if "scan" in (options.parts or ["scan"]):
            scan(options.rows, not options.no_peers)
        if "embed" in (options.parts or ["embed"]):
            embed()


if __name__ == "__main__":
    main()
