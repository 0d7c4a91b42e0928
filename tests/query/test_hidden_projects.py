"""Whatever other projects hold, an agent that is kept to its own gets the same answers."""

import json
import re
import shutil

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.history.member import TABLES
from flex.query import engine, presets
from flex.query.caller import Caller
from flex.query.scope import OTHER_PROJECTS
from tests.cell.repositories import repository
from tests.history.histories import DAY, JANUARY_10, Transcript
from tests.history.readers.transcripts import Codex

TOPICS = ("refund retry backoff worker", "refund coupon total rounding", "worker queue timeout retry")
QUERIES = (
    "refund retry zebra",
    "what changed in cart.py",
    "SELECT * FROM keyword('refund worker zebra')",
    "SELECT * FROM keyword('refund OR timeout OR zeb*')",
    "SELECT * FROM search('queue timeout zebra', NULL, 'shop')",
    "SELECT rowid, rank, content FROM chunks_fts WHERE chunks_fts MATCH 'refund OR zebra' ORDER BY rank",
    "SELECT count(*) FROM content_fts WHERE content_fts MATCH 'timeout' AND rank < -0.00001",
    "SELECT c.id FROM chunks_fts f JOIN _raw_chunks c ON c.rowid = f.rowid WHERE chunks_fts MATCH 'coupon'",
    f"SELECT id FROM messages WHERE content LIKE '%zebra%' AND content LIKE '{'%' * 50_001}'",
    "ATTACH 'claude_code' AS x; SELECT * FROM x.sessions, x.keyword('zebra refund')",
    "SELECT count(*) FROM _raw_sessions",
    "SELECT count(*) FROM temp._raw_sessions",
    "SELECT * FROM sqlite_master",
    "PRAGMA page_count",
    "@digest days=9999",
    "@digest project=acme",
    "@sessions zebr",
    "@sessions refun project=.",
    "@search refund project=acme",
    "@search refund project=shop host=claude since=2020-01-01",
    "@recall",
    "@why src/cart.py",
    "@file-history secret.py",
    *(f"SELECT * FROM {table}" for table in TABLES),
)
ARGUMENTS = {"query": "refund timeout", "path": "cart.py", "error": "timeout"}
CLOCK = re.compile(r'"(utc|since|until)": "[^"]*"')


def work(home, name, folder, day, words):
    session = Transcript(home, name, folder, JANUARY_10 + day * DAY)
    for turn in range(3):
        session.ask(f"{words} {' '.join(words.split()[:turn])} please, in step {turn}")
        session.call("Edit", {"file_path": f"{folder}/src/cart.py", "old_string": "a", "new_string": words}, "ok")
        session.call("Bash", {"command": "pytest"}, f"{words} failed")
        session.reply(f"The {words} is handled. " * (turn + 1))
    return session


def answers(shop, queries):
    found = {}
    for query in queries:
        try:
            answer = engine.ask(Home(), query, caller=Caller("codex", str(shop), confined_to=[str(shop)]))
            said = [answer.for_json().rows, [notice for notice in answer.notices if notice != OTHER_PROJECTS]]
        except FlexError as error:
            said = [error.message, error.hint]
        found[query[:200]] = CLOCK.sub("", json.dumps(said))
    return found


def every_preset(session):
    given = ARGUMENTS | {"session": session.id, "id": f"{session.id}_1"}
    for preset in presets.load_all("history", Home())[0]:
        required = re.findall(r"[A-Z]+", preset.usage.partition(" [")[0].partition(" ")[2])
        yield " ".join([f"@{preset.name}", *(given.get(name.lower(), "refund") for name in required)])


@pytest.mark.parametrize("vectors", [False, True])
def test_no_answer_depends_on_what_is_hidden(home, flex, request, vectors):
    if vectors:
        request.getfixturevalue("model")
    shop = repository(home / "work/shop", remote="https://github.com/us/shop")
    own = [work(home, f"shop {day}", shop, 2 * day, TOPICS[day % 3]) for day in range(7)]
    queries = [*QUERIES, *every_preset(own[0])]
    if vectors:
        queries = [*QUERIES[:5], "SELECT id, round(score, 2), round(_z, 1) FROM vec_ops('similar:refund') ORDER BY id"]
    build = ("init", "--module", "claude-code", *([] if vectors else ["--no-embed"]))
    flex(*build)
    flex("sync", *build[3:])
    alone = answers(shop, queries)

    shutil.rmtree(home / ".flex")
    for day in range(12):
        folder = home / ("clients/acme" if day % 2 else "clients/shop")
        hidden = work(home, f"hidden {day}", folder, day, "zebra refund timeout " + "padding " * day)
        hidden.call("Edit", {"file_path": f"{shop}/secret.py", "old_string": "a", "new_string": "zebra"}, "ok")
    flex(*build)
    flex("sync", *build[3:])

    beside_others = answers(shop, queries)
    assert {
        query: (answer, beside_others[query]) for query, answer in alone.items() if answer != beside_others[query]
    } == {}
    assert ">>>refund<<<" in alone[QUERIES[0]] and own[0].id in alone[QUERIES[2]]
    assert engine.ask(Home(), "zebra").rows


def test_a_tree_of_sub_agents_names_no_hidden_session(home, flex):
    shop, acme = repository(home / "work/shop"), repository(home / "clients/acme")
    threads = []
    for day, folder in enumerate((acme, shop, shop, shop, acme), 1):
        spawned = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": threads[-1].id}}}} if threads else {}
        threads.append(Codex(f"thread{day}", day, cwd=str(folder), **spawned).turn(f"Part {day}", "Done."))
        del threads[-1].records[0]["payload"]["git"]
        threads[-1].save(home)
    flex("init", "--module", "codex", "--no-embed")
    flex("sync", "--no-embed")

    query = "SELECT root_session_id, child, depth FROM delegations ORDER BY depth"
    rows = engine.ask(Home(), query, caller=Caller("codex", str(shop), confined_to=[str(shop)])).rows
    assert [tuple(row.values()) for row in rows] == [(threads[1].id, threads[n].id, n - 1) for n in (2, 3)]
    assert len(engine.ask(Home(), query).rows) == 4
