"""Hosts that have recorded little are still healthy, and still tell their story."""

from tests.history.readers.hosts import Cursor, Hermes


def test_a_database_without_messages_is_no_problem(home, flex):
    host = Hermes(home)
    host.db.execute("CREATE TABLE padding AS SELECT zeroblob(50000)")
    host.close()
    flex("init", "--module", "hermes", "--no-embed")
    assert flex.json("health")["problems"] == []


def test_edits_count_where_the_host_records_no_results(home, flex):
    host = Cursor(home)
    host.prompt("Fix the cart")
    host.edit("src/cart.py")
    flex("init", "--module", "cursor", "--no-embed")
    (artifacts,) = (part["results"] for part in flex.query("@story s1") if part["query"] == "artifacts")
    assert [row["changes"] for row in artifacts] == [1]
    assert flex.value("SELECT count(*) FROM agent_key_chunks WHERE key_reason = 'file_change'") == 1
