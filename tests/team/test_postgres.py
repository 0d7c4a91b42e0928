"""What only PostgreSQL has: replicas that migrate together, row-level security, and the graph of vectors."""

import json

import numpy as np
import pytest

from flex.team.protocol import WIDTH, Entry, Member, Push, Search, Write
from flex.team.server import records, search
from flex.team.server.store import UnavailableError
from tests.team.servers import until, write

ALICE = Member("alice", "acme", False)


def test_replicas_that_start_together_migrate_once_and_outlive_their_database(cluster, deploy, flex):
    cluster.sql("CREATE ROLE plain LOGIN")
    cluster.sql("CREATE DATABASE owned OWNER plain")
    deployment = deploy(cluster.url("owned", "plain"))
    assert "CREATE EXTENSION vector" in flex("team", "serve", "--port", 0, *deployment.flags, code=1).stderr
    cluster.sql("CREATE EXTENSION vector", cluster.url("owned"))

    for replica in [deployment.replica().launch() for _ in range(2)]:
        replica.wait()

    assert cluster.sql("SELECT version FROM flex_team.migrations", deployment.database) == [(1,)]
    token = deployment.token("alice")
    one, other = deployment.caller(token, 0), deployment.caller(token, 1)
    with other.http.stream("GET", "/v1/events") as stream:
        one.push(write("a", "through the first"))
        assert "data: 1" in stream.iter_lines()
    assert cluster.sql("SELECT count(*) FROM flex_team.records", deployment.database) == [(0,)]

    cluster.crash()
    try:
        down = one.http.get("/readyz")
        assert (down.status_code, str(cluster.folder) in down.text) == (503, False)
        assert one.http.get("/healthz").status_code == 200
    finally:
        cluster.start()
    until(lambda: other.http.get("/readyz").is_success)
    assert list(other.pull()) == ["a"]

    cluster.sql("INSERT INTO flex_team.migrations VALUES (99)", deployment.database)
    assert "newer flex" in flex("team", "serve", "--port", 0, *deployment.flags, code=1).stderr


def test_the_database_isolates_workspaces_even_for_a_superusers_address(cluster, deploy):
    deployment = deploy(cluster.new_database())
    deployment.token("alice")
    with deployment.open() as store:
        entry, vector = Entry("note", "zanzibar"), np.ones(WIDTH, "<f2").tobytes()
        records.push(store, ALICE, Push("m", [Write("a", 1, entry=entry, vector=vector)]))
        for workspace, count in (("acme", 1), ("rival", 0), ("", 0)):
            with store.transaction(workspace) as tx:
                tx.rows("SELECT set_config('flex.words', 'zanzibar', true)")
                for table in ("records", "commits", "words", "vectors"):
                    assert tx.rows(f"SELECT count(*) FROM {table}") == [(count,)], (workspace, table)
                assert "words_index" in str(tx.rows("EXPLAIN SELECT n FROM words WHERE workspace = 'acme' LIMIT 1000"))
        with pytest.raises(UnavailableError, match="row-level security"), store.transaction("rival", write=True) as tx:
            tx.insert("commits", [("acme", 9, "planted")])

        assert store.isolation()[0]
        cluster.sql("CREATE POLICY oops ON flex_team.words FOR SELECT USING (true)", deployment.database)
        assert store.isolation() == (False, "a query without a filter reads other workspaces' rows in: words")
        cluster.sql("ALTER TABLE flex_team.records NO FORCE ROW LEVEL SECURITY", deployment.database)
        assert store.isolation() == (False, "row-level security does not bind the server's role on: records")


def test_search_finds_vectors_in_the_graph_and_those_that_wait_for_it(cluster, deploy, monkeypatch):
    monkeypatch.setattr("flex.team.server.postgres.SCANNED_UP_TO", 100)
    deployment = deploy(cluster.new_database())
    deployment.token("alice")
    random = np.random.default_rng(1)
    vectors = random.normal(size=(300, 12)) @ random.normal(size=(12, WIDTH))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f2")
    writes = [Write(str(n), 1, entry=Entry("note", "x"), vector=each.tobytes()) for n, each in enumerate(vectors)]
    with deployment.open() as store:
        records.push(store, ALICE, Push("m", writes))
        assert store.tidy()
        waiting = "SELECT count(*) FROM flex_team.vectors WHERE NOT in_graph"
        assert cluster.sql(waiting, deployment.database) == [(100,)]
        for query in vectors[::60]:
            hits = json.loads(search.search(store, ALICE, Search(vector=query.tobytes())))
            exact = np.argsort(-(vectors.astype(float) @ query.astype(float)))[:10]
            assert {int(hit["record"]["id"]) for hit in hits} == set(exact)
