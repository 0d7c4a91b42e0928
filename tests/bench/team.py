"""Push, pull and search on the team server with 20 clients at once, and one real node's syncs, at two sizes.

    python -m tests.bench.team [--records 20000 200000] [postgresql] [embedded] [node]

A record is three sentences of SciFact's abstracts, and its vector the mean of theirs from the real model. The queries
are SciFact's claims. Costs are CPU time: of the server and its database, or of the node's commands.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from flex.base.home import Home
from flex.team.protocol import MODEL, MOST_WRITES, Entry, Push, Search, Write
from flex.team.remote import Remote
from flex.team.server import tokens
from flex.team.server.database import prepared
from flex.vectors import encoder, model_files, models
from tests.bench.measure import flex_cost, scratch_home
from tests.support import REPO, SHARED, download_env
from tests.team import postgres
from tests.team.servers import Replica

CLIENTS = 20
ROUNDS = 10
SENTENCES = 8000
QUERIES = 200
INTO_GRAPH = 2000
# The graph is built in a step of its own below, so that its cost is not mixed into the others.
UNTIDY = "import flex.entry, flex.team.server.listen as l; l.TIDY_SECONDS = 1e6; flex.entry.main()"


class Corpus:
    def __init__(self):
        with gzip.open(SHARED / "benchmarks/scifact/corpus.jsonl.gz") as lines:
            self.sentences = [each + "." for line in lines for each in json.loads(line)["text"].split(". ")][:SENTENCES]
        claims = (SHARED / "benchmarks/scifact/queries.jsonl").read_text().splitlines()
        self.queries = [json.loads(line)["text"] for line in claims[:QUERIES]]
        kept = REPO / f".cache/bench/team-{SENTENCES}-{QUERIES}.npy"
        if not kept.exists():
            home = Home({**download_env(), "HF_HOME": str(REPO / ".cache/huggingface")})
            model_files.fetch(home, models.PINNED[MODEL])
            kept.parent.mkdir(parents=True, exist_ok=True)
            np.save(kept, encoder.load(home, models.PINNED[MODEL]).documents(self.sentences + self.queries, 2))
        self.vectors, self.query_vectors = np.split(np.load(kept), [SENTENCES])

    def records(self, count, seed=0):
        """Two neighbouring sentences, and any other."""
        random = np.random.default_rng(seed)
        first = random.integers(SENTENCES - 5, size=count)
        picks = np.stack([first, first + random.integers(1, 5, count), random.integers(SENTENCES, size=count)], 1)
        vectors = encoder.unit(sum(self.vectors[column] for column in picks.T)).astype("<f2")
        return [" ".join(self.sentences[at] for at in row) for row in picks], vectors


def cpu_seconds(pid):
    """With its children, living or not. Linux only."""
    try:
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        family = [cpu_seconds(child) for child in children(pid)]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return ticks / os.sysconf("SC_CLK_TCK") + sum(family)


def cpu_of(processes):
    """A child that ends during a reading is counted neither by itself nor by its parent, so the highest is right."""
    return max(sum(map(cpu_seconds, processes)) for _ in range(3))


def children(parent):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                yield int(stat.parent.name)
        except (FileNotFoundError, ProcessLookupError):
            continue


class Client:
    def __init__(self, number, remote):
        self.number, self.remote, self.cursor, self.mark = number, remote, "", ""

    def push(self, ids, texts, vectors):
        for start in range(0, len(ids), MOST_WRITES):
            writes = [
                Write(f"r{n}", 1, entry=Entry("history", texts[n], "assistant"), vector=vectors[n].tobytes())
                for n in ids[start : start + MOST_WRITES]
            ]
            receipt = self.remote.push(Push(f"machine-{self.number}", writes, self.mark))
            assert {ack.outcome for ack in receipt.acks} == {"stored"}
            self.mark = receipt.mark

    def pull(self):
        count, more = 0, True
        while more:
            page = self.remote.pull(self.cursor)
            count, self.cursor, more = count + len(page.records), page.cursor, page.more
        return count


def server(corpus, count, kind):
    figures = {}
    texts, vectors = corpus.records(count + CLIENTS * ROUNDS * 10)
    with ExitStack() as stack:
        home = stack.enter_context(scratch_home())
        settings = ("shared_buffers=1GB", "maintenance_work_mem=1GB", "max_wal_size=4GB")
        cluster = stack.enter_context(postgres.Cluster(*settings)) if kind == "postgresql" else None
        database = cluster and cluster.new_database()
        opened = stack.enter_context(closing(prepared(Home(), database)))
        replica = Replica(database, program=(sys.executable, "-c", UNTIDY)).start()
        stack.callback(replica.kill)
        made = [tokens.create(opened, f"person{n}", "acme", admin=False) for n in range(CLIENTS)]
        clients = [Client(n, stack.enter_context(Remote(replica.url, token, tries=9))) for n, token in enumerate(made)]
        together = stack.enter_context(ThreadPoolExecutor(CLIENTS)).map
        processes = [replica.process.pid, *([cluster.process.pid] if cluster else [])]

        @contextmanager
        def measured(name, per=1):
            began, used = time.perf_counter(), cpu_of(processes)
            yield
            figures[name] = (cpu_of(processes) - used) / per
            print(
                f"{kind} {count}: {name}: {figures[name]:.3g}, in {time.perf_counter() - began:.0f} s", file=sys.stderr
            )

        with measured("push of all, s"):
            list(together(lambda each: each.push(range(each.number, count, CLIENTS), texts, vectors), clients))
        with measured("pull of all by each client, s"):
            assert set(together(Client.pull, clients)) == {count}
        figures["full sync, s"] = sum(figures.values())
        if cluster:
            # Or it falls by chance into one of the short measurements.
            cluster.sql("VACUUM ANALYZE", database)
            cluster.sql("CHECKPOINT")
        with measured("incremental sync (10 out, 200 in), ms", per=CLIENTS * ROUNDS / 1000):
            for start in range(count, len(texts), CLIENTS * 10):
                ids = range(start, start + CLIENTS * 10)
                list(together(lambda each, ids=ids: each.push(ids[each.number :: CLIENTS], texts, vectors), clients))
                assert set(together(Client.pull, clients)) == {len(ids)}
        with measured("sync with nothing new, ms", per=CLIENTS * ROUNDS / 1000):
            for _ in range(ROUNDS):
                list(together(lambda each: (each.remote.push(Push("m", [], each.mark)), each.pull()), clients))

        def searches(text=True, vector=True):
            def ask(n):
                asked = corpus.query_vectors[n].astype("<f2").tobytes() if vector else None
                hits = clients[n % CLIENTS].remote.search(Search(corpus.queries[n] if text else "", asked))
                return {int(hit.record.id[1:]) for hit in hits}

            return list(together(ask, range(QUERIES)))

        # With no vector in the graph yet, the server's own answer is exact.
        exact_hybrid = searches()
        if cluster:
            build_graph(cluster, database)
            with measured("graph, ms a record", per=INTO_GRAPH / 1000):
                while opened.tidy():
                    pass
        with measured("hybrid search, ms", per=QUERIES / 1000):
            hybrid = searches()
        scores = corpus.query_vectors @ vectors.T.astype(np.float32)
        # Two records may be made of the same sentences, so a tie with the tenth counts.
        tenth = np.partition(scores, -10)[:, -10] - 1e-4
        found = [sum(scores[n, list(ids)] >= tenth[n]) for n, ids in enumerate(searches(text=False))]
        figures["share of the exact top 10, by vector"] = sum(found) / 10 / QUERIES
        figures["share of the exact top 10, hybrid"] = (
            sum(map(len, map(set.intersection, hybrid, exact_hybrid))) / 10 / QUERIES
        )
        if cluster:
            size = cluster.sql("SELECT pg_database_size(current_database())", database)[0][0]
        else:
            size = (home / ".flex/team-server/server.db").stat().st_size
        figures["database, MB"] = size / 1e6
    return figures


def build_graph(cluster, database):
    """In bulk, but for the last few, which the server's own way is then timed on."""
    for statement in (
        "DROP INDEX flex_team.vectors_graph",
        f"""UPDATE flex_team.vectors SET in_graph = true
        WHERE n IN (SELECT n FROM flex_team.vectors OFFSET {INTO_GRAPH})""",
        "VACUUM FULL ANALYZE flex_team.vectors",
        "CREATE INDEX vectors_graph ON flex_team.vectors USING hnsw (embedding halfvec_ip_ops) WHERE in_graph",
    ):
        cluster.sql(statement, database)


def node(corpus, count, _):
    """One machine shares a history of that many messages, and another pulls it."""
    texts, _ = corpus.records(count + 100)
    with scratch_home() as home, closing(prepared(Home(), None)) as opened, ExitStack() as stack:
        replica = Replica(None).start()
        stack.callback(replica.kill)
        (project := home / "work").mkdir()

        def hold_session(said):
            session = str(uuid.uuid4())
            common = {"type": "user", "sessionId": session, "cwd": str(project), "timestamp": "2026-01-01T00:00:00Z"}
            lines = [
                {**common, "uuid": str(uuid.uuid4()), "message": {"role": "user", "content": text}} for text in said
            ]
            home.write(
                f"alice/.claude/projects/work/{session}.jsonl", "".join(json.dumps(each) + "\n" for each in lines)
            )

        def on(name, *arguments, **env):
            return flex_cost(
                *arguments, env={**os.environ, "HOME": str(home / name), **env}, stderr=subprocess.DEVNULL
            ).cpu

        for start in range(0, count, 100):
            hold_session(texts[start : start + 100])
        for name in ("alice", "bob"):
            on(name, "team", "join", replica.url, FLEX_TEAM_TOKEN=tokens.create(opened, name, "acme", admin=False))
        on("alice", "init", "--module", "claude-code", "--no-embed")
        figures = {
            "share and push of all, s": on("alice", "team", "share", "--history", project) + on("alice", "team", "push")
        }
        figures["pull of all, s"] = on("bob", "team", "pull")
        rounds = []
        for start in range(count, count + 50, 10):
            hold_session(texts[start : start + 10])
            rounds.append((on("alice", "team", "push"), on("bob", "team", "pull")))
        figures["push of 10, s"], figures["pull of 10, s"] = map(median, zip(*rounds, strict=True))
        figures["team cell, MB"] = sum(path.stat().st_size for path in (home / "bob/.flex/cells").iterdir()) / 1e6
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs=2, default=[20_000, 200_000])
    parser.add_argument("parts", nargs="*", default=["postgresql", "embedded", "node"])
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        print("skipped: needs the public sample data in ../shared")
        return
    corpus = Corpus()
    for part in arguments.parts:
        if part == "postgresql" and not postgres.installation():
            print("postgresql skipped: `bash scripts/postgres.sh` installs it")
            continue
        # A shared core's speed drifts within minutes, so the short run is made on both sides of the long one.
        few, many = arguments.records
        measure = node if part == "node" else server
        before, large, after = (measure(corpus, count, part) for count in (few, many, few))
        small = {name: (before[name] + after[name]) / 2 for name in large}
        print("\n| {} | {:,} | {:,} | Ratio |\n|---|---|---|---|".format(part, *arguments.records))
        for name in small:
            print(f"| {name} | {small[name]:.3f} | {large[name]:.3f} | {large[name] / small[name]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
