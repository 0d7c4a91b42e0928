import pytest

import flex as flex_api
from flex.base.home import Home
from flex.cell import registry, store
from flex.history.derive import graph, update
from flex.history.store.erase import erase
from tests.history.readers.transcripts import CWD, Claude, Codex, added
from tests.serve.services import running, stored, until
from tests.support import ScratchHome

TOPICS = {
    "billing": ["invoice", "refund", "ledger", "currency", "rounding", "payment"],
    "garden": ["tomato", "compost", "seedling", "irrigation", "trellis", "mulch"],
}
GRAPH = (
    "SELECT session_id, community_id, community_label, centrality, is_hub, is_bridge, fingerprint_index FROM sessions"
)


def ask(text, cell=None):
    with flex_api.connect(cell) as connection:
        return connection.query(text)


def edit(session, *names):
    for name in names:
        session.tool("Edit", {"file_path": f"{CWD}/{name}", "old_string": "a", "new_string": "b"}, "Updated")
    return session


def build(flex, *modules):
    for module in modules or ("claude-code", "codex"):
        flex("init", "--module", module, "--no-embed")


@pytest.fixture
def topics(home, flex):
    """Two topics, each in both hosts, and one session about both. Only Codex's client sessions say "ocelot"."""
    ids = {}
    for topic, words in TOPICS.items():
        for number in range(8):
            said = " ".join(words[: number % 6] + words[number % 6 + 1 :])
            secret = topic == "billing" and number % 2
            make = Codex if number % 2 else Claude
            session = make(f"{topic}{number}", number + 1, cwd="/home/dev/client" if secret else CWD)
            session.turn(f"Look at the {said}" + " ocelot" * 9 * secret, "Done.").save(home)
            ids.setdefault(topic, []).append(session.id)
    both = Claude("both", 9).turn(f"Look at {' '.join(TOPICS['billing'] + TOPICS['garden'])}", "Done.")
    both.save(home)
    build(flex)
    return ids | {"both": both.id}


def test_communities_span_hosts_and_a_bridge_links_them(topics):
    rows = {row["session_id"]: row for row in ask(GRAPH)}
    billing, garden = ({rows[id]["community_id"] for id in topics[topic]} for topic in TOPICS)
    assert len(garden) == 1
    assert not garden & billing
    assert set(rows[topics["garden"][0]]["community_label"].split(", ")) < set(TOPICS["garden"])
    assert sum(row["centrality"] for row in rows.values()) == pytest.approx(1)
    assert sum(row["is_hub"] for row in rows.values()) == 2
    assert [row["session"] for row in ask("@bridges")] == [topics["both"]]


def test_a_label_holds_only_words_of_the_cell_and_folder_that_it_is_in(topics, home, flex):
    assert "ocelot" in str(ask("SELECT community_label FROM sessions WHERE primary_cwd = '/home/dev/client'"))
    assert "ocelot" not in str(ask(f"SELECT * FROM sessions WHERE primary_cwd = '{CWD}'"))
    assert "ocelot" not in str(ask("SELECT * FROM _enrich_graph", "claude_code"))
    home.write(".flex/config.toml", '[hosts.cursor]\nprojects = ["shop"]\n')
    for query in ("@orient", "@bridges", "SELECT * FROM observations"):
        assert "ocelot" not in flex("search", query, env={"FLEX_HOST": "cursor"}).stdout


def test_a_word_of_one_folder_stays_out_of_anothers_label_in_the_same_community():
    nodes = [
        graph.Node({"invoice": 1, "refund": 1, **extra}, folder)
        for folder, extra in [("a", {"ocelot": 9}), ("a", {"ocelot": 9}), ("b", {})]
    ]
    first, _, other = graph.analyse(nodes)
    assert first.community_id == other.community_id == 1
    assert ("ocelot" in first.community_label, "ocelot" in other.community_label) == (True, False)


def test_what_is_forgotten_leaves_the_enrichments_and_the_rest_is_made_again(topics, home, flex):
    flex("forget", "--text", "ocelot", "--yes")
    assert not [path for path in (home / ".flex").rglob("*") if path.is_file() and b"ocelot" in path.read_bytes()]
    assert all(row["centrality"] and row["fingerprint_index"] for row in ask(GRAPH))


def test_a_session_that_is_forgotten_while_it_is_enriched_is_not_stored(home, flex, monkeypatch):
    session = Claude().turn("Hello there", "Hi.")
    session.save(home)
    build(flex, "claude-code")
    session.turn("The ocelot plan", "Noted.").save(home)
    ask("SELECT 1")
    read = update._enriched

    def read_then_forget(db, s):
        enriched = read(db, s)
        with store.writing(Home(), cell) as writer, writer:
            erase(writer, {key for (key,) in writer.execute("SELECT key FROM _sync_keys WHERE n = 3")})
        return enriched

    cell = registry.find_cell(Home(), "claude_code")
    monkeypatch.setattr(update, "_enriched", read_then_forget)
    update.enrich(Home())
    assert "ocelot" not in str(ask("SELECT * FROM _enrich_sessions"))
    assert update.is_due(Home())


def test_they_are_the_same_after_a_move_and_after_a_repair(topics, flex, tmp_path):
    before = ask(f"{GRAPH} ORDER BY 1")
    there = ScratchHome(tmp_path / "there").env
    for cell in flex.json("status"):
        flex("export", "--cell", cell["name"], tmp_path / cell["name"])
        flex("import", tmp_path / cell["name"], env=there)
    assert flex.query(f"{GRAPH} ORDER BY 1", env=there) == before
    with open(cell["path"], "r+b") as file:
        file.write(b"not a database any more")
    flex("sync")
    assert ask(f"{GRAPH} ORDER BY 1") == before


def test_each_turn_gets_a_category_and_the_session_an_outline(home, flex):
    session = Claude()
    edit(session.user("The export crashes on an empty cart"), "export.py", "test_export.py").assistant("It is guarded.")
    edit(session.user("Add a CSV download button"), "export.py", "page.html").assistant("The **button** is there.")
    session.turn("Postgres or SQLite?", "Let's use SQLite: one file is enough.")
    session.user("Where is tax computed?").tool("Grep", {"pattern": "tax"}, "tax.py").assistant("In tax.py.")
    session.turn("Thanks, that is all for today", "Bye.").turn("Login is broken for admins", "Shall I add the role?")
    edit(session.user("yes"), "export.py", "test_export.py").assistant("Added.").save(home)
    Codex().user("Add a page").script("await tools.apply_patch(p)", added("export.py"), added("test_export.py")).save(
        home
    )
    build(flex)
    turns = ask("SELECT * FROM observations WHERE host = 'claude-code' ORDER BY timestamp")
    assert [t["category"] for t in turns] == ["bugfix", "change", "decision", "discovery", "note", "note", "bugfix"]
    assert (turns[0]["outcome"], turns[0]["files_changed"]) == ("It is guarded.", 2)
    (row,) = ask("SELECT fingerprint_index FROM sessions WHERE host = 'claude-code'")
    assert (
        "change: Add a CSV download button -> The button is there. [export.py, page.html]" in row["fingerprint_index"]
    )
    together = [(row["path"], row["turns"], row["sessions"]) for row in ask(f"@changed-with {CWD}/export.py")]
    assert together == [(f"{CWD}/test_export.py", 3, 2), (f"{CWD}/page.html", 1, 1)]


def test_delegation_trees_reach_all_the_way_down_in_both_kinds_of_host(home, flex):
    main = Claude().user("Audit it")
    main.tool("Task", {"prompt": "Survey", "subagent_type": "Explore"}, "ok", agentId="a1").save(home)
    first = Claude("a1", parent=main).user("Survey the code")
    first.tool("Task", {"prompt": "Count", "subagent_type": "Plan"}, "ok", agentId="a2").save(home)
    Claude("a2", parent=main).turn("Count the tests", "Three.").save(home)
    threads = [Codex("root").turn("Split the work", "Done.")]
    for day in (2, 3):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": threads[-1].id}}}
        threads.append(Codex(f"child{day}", day, source=source).turn(f"Part {day}", "Done."))
    for thread in threads:
        thread.save(home)
    build(flex)
    tree = [
        (row["session"], row["agent_type"], row["depth"], row["task"]) for row in ask(f"@delegation-tree {main.id}")
    ]
    assert tree == [("a1", "Explore", 1, "Survey the code"), ("a2", "Plan", 2, "Count the tests")]
    below = [{"child": thread.id, "depth": depth} for depth, thread in enumerate(threads) if depth]
    assert [row["session"] for row in ask(f"@delegation-tree {threads[0].id}")] == [row["child"] for row in below]
    assert ask(f"SELECT child, depth FROM delegations WHERE root_session_id = '{threads[0].id}' ORDER BY 2") == below


def test_a_query_never_waits_for_them_and_the_service_makes_them(home, flex):
    session = Claude().turn("Hello there", "Hi.")
    session.save(home)
    build(flex, "claude-code")
    session.turn("Let's use SQLite", "Agreed.").save(home)
    assert ask("SELECT category FROM observations ORDER BY timestamp") == [{"category": "note"}, {"category": None}]
    assert "flex sync" in flex("search", "@bridges").stderr
    with running("service", "run"):
        until(lambda: not update.is_due(Home()))
    assert stored("SELECT category FROM observations ORDER BY timestamp DESC LIMIT 1") == "decision"


def test_identical_sessions_do_not_keep_the_graph_from_settling():
    for size in range(40):
        standings = graph.analyse([graph.Node({"question": 100, "answer": 100}, "here")] * size)
        assert sum(each.centrality for each in standings) == pytest.approx(min(size, 1))
