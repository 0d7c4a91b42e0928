import json
import shlex

import pytest

from flex import FlexError
from flex.base.home import Home
from flex.history.readers import SOURCES
from flex.serve.gateway import may_need_vectors
from tests.history.readers.transcripts import CWD, Claude


def parts(rows):
    return {row["query"]: row["results"] for row in rows}


def test_digest_says_what_was_done_by_project(shop, ask):
    digest = parts(ask("@digest until=2026-03-03"))
    assert [(row["project"], row["asked"], row["outcome"], row["files"]) for row in digest["work"]] == [
        (
            "shop",
            "Why is the cart total off by a cent?",
            "Left in mid-turn; it last said: Floats were rounding each line, so totals now use Decimal.",
            "my notes.md totals.py",
        ),
        ("shop", "Add tax to the cart total", "Tax is added after the Decimal sum.", "tax.py"),
        ("blog", "Draft a post on the heron migration", "Left in mid-turn; it last said: Drafted.", None),
    ]
    assert parts(ask(f"@story {digest['work'][1]['session']}"))["meta"][0]["session"] == shop["later"].id
    for call in ("@digest 2 SHOP 2026-03-03", f"@digest {CWD}/ until=2026-03-03T12:00 days=1.5"):
        assert [row["host"] for row in parts(ask(call))["work"]] == ["codex"], call
    assert "until=2026-03-02" in parts(ask("@digest blog"))["period"][0]["more"]
    for call, advice in {"@digest shpo": "did you mean shop", "@digest until=friday": "2026-01-31"}.items():
        with pytest.raises(FlexError, match=advice):
            ask(call)


def test_a_busy_week_and_nine_cells_stay_compact(home, flex, ask):
    for number in range(70):
        folder = f"/home/dev/work/a-client/project-number-{number % 9}"
        session = Claude(str(number), day=1 + number % 7, cwd=folder)
        for turn in range(4):
            session.user(f"Please rework part {turn} of topic{'abc'[number % 3]} " + "so that it is better " * 40)
            session.tool("Write", {"file_path": f"{folder}/src/a_rather_long_module_{turn}.py", "content": "x"}, "ok")
            session.assistant("It is reworked. " * 90)
        session.save(home)
    for module in SOURCES:
        flex("init", "--module", module, "--no-embed", "--description", "What this host did. " * 9)
    for number in range(30):
        home.write(f".flex/presets/my-preset-{number}.sql", f"-- @description: {'Mine. ' * 50}\nSELECT 1")
    printed = flex("search", "@digest until=2026-03-07").stdout
    digest = parts(json.loads(printed))
    assert len(printed) / 3.5 < 3_200
    assert len({row["project"] for row in digest["work"]}) == 9
    assert "leaves out 50" in digest["period"][0]["more"]
    printed = flex("search", "@orient").stdout
    orient = parts(json.loads(printed))
    assert len(printed) < 5_800
    assert orient.keys() >= {"now", "about", "cell_docs", "query_surface", "source_recovery", "hubs", "communities"}
    assert len(orient["examples"]) >= 6
    for row in ask("SELECT name FROM _presets WHERE name NOT LIKE 'my-%' AND name != 'orient'"):
        assert f"@{row['name']}" in printed


def test_sprints_part_at_pauses_also_within_a_session(shop, home, ask):
    first = shop["first"]
    first.clock = first.clock.replace(day=9)
    first.user("Back again").tool("Bash", {"command": "ls"}, "ok").save(home)
    sprints = ask("@sprints")
    assert [(row["sprint_id"], row["started"][:10], row["total_ops"]) for row in sprints[::4]] == [
        (5, "2026-03-09", 1),
        (1, "2026-03-01", 5),
    ]
    assert [(row["sessions"], row["total_ops"]) for row in ask("@sprints gap_hours=30")] == [(1, 1), (4, 8)]


def test_message_index_gives_the_last_or_first_openings(shop, ask):
    call = f"@message-index {shop['first'].id} chars=6"
    assert [(row["message_number"], row["role"], row["opening"]) for row in ask(call)] == [
        (1, "user", "Why is"),
        (2, "assistant", "Floats"),
    ]
    (last,) = ask(f"{call} limit=1 compact=1")
    assert (last["role"], last["message_id"], last["total_turns"], last["omitted"]) == ("a", None, 2, 1)
    assert ask(f"{call} limit=1 tail=0")[0]["full_chars"] == ask(f"{call} role=user")[0]["full_chars"] == 36


def test_genealogy_follows_an_idea_through_the_hosts(shop, ask):
    found = parts(ask("@genealogy Decimal"))
    assert [row["source_id"] for row in found["timeline"]] == [shop["first"].id, shop["later"].id]
    assert ">>>Decimal<<<" in str(found["excerpts"])


@pytest.mark.parametrize(("host", "sessions"), [("gemini", 4), ("cursor", 2)])
def test_counts_agree_with_the_views_and_keep_to_a_hosts_projects(shop, home, flex, host, sessions):
    home.write(".flex/config.toml", '[hosts.cursor]\nprojects = ["shop"]\n')

    def ask(text):
        return flex.query(text, env={"FLEX_HOST": host})

    types = {row["type"]: row["n"] for row in ask("SELECT type, count(*) AS n FROM messages GROUP BY 1")}
    shape = {row["what"]: row["n"] for row in parts(ask("@stats"))["shape"]}
    assert shape.items() >= {**types, "sessions": sessions, "chunks": sum(types.values())}.items()
    health = parts(ask("@health"))
    assert list(health["counts"][0].values()) == [
        shape["chunks"],
        shape["chunks"] - types["tool_call"],
        sessions,
        sessions,
    ]
    assert (health["graph"][0]["enriched_sources"], health["graph"][0]["sources_since_graph"]) == (sessions, 0)
    assert sum(row["sessions"] for row in ask("@sprints")) == sessions
    coverage = {row["field"]: row["coverage"] for row in parts(ask("@coverage"))["coverage"]}
    (targeted,) = ask("SELECT count(target_file) AS n FROM messages")
    assert coverage["target_file"] == f"{100 * targeted['n'] / types['tool_call']:.1f}%"


def test_recap_hands_a_session_over(home, flex, ask):
    folder = "/home/dev/it's; a shop"
    session = Claude(cwd=folder).user("Move the carts out of Redis, we lose them on restart")
    session.assistant("I looked around. I chose SQLite, since it needs no server.").user("go on")
    todos = [
        {"content": "Write the store", "status": "completed"},
        {"content": "Migrate old carts", "status": "pending"},
    ]
    session.tool("TodoWrite", {"todos": todos}, "ok").tool("Write", {"file_path": f"{folder}/store.py"}, "ok")
    for command, fails in (("ruff check", True), ("pytest", True), ("ruff check", False)):
        session.tool("Bash", {"command": command}, "Exit code 1" if fails else "ok", error=fails)
    session.assistant("The store is written. Expiry is not yet handled.").user("What about the backups?").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    recap = parts(ask(f"@recap {session.id[:8]}"))
    assert shlex.split(recap["session"][0]["resume"]) == ["cd", folder, "&&", "claude", "--resume", session.id]
    assert [row["turn"] for row in recap["goal"]] == [1, 2, 3]
    assert recap["goal"][1]["in_reply_to"].endswith("it needs no server.")
    assert [row["text"] for row in recap["decisions"]] == ["I chose SQLite, since it needs no server."]
    assert recap["files"] == [{"path": "store.py", "changes": 1}]
    assert [tuple(row.values()) for row in recap["open_ends"]] == [
        ("unanswered", "What about the backups?"),
        ("todo", "Migrate old carts"),
        ("failed", "pytest"),
        ("said", "Expiry is not yet handled."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_users_preset_is_a_file(shop, home, ask, encoding):
    text = """--@Description: Café talk.
-- @params: least (required), project, mark (default: 'a, b')
SELECT title, :mark AS mark FROM sessions WHERE message_count + 0 >= :least AND project = :project_name;
"""
    home.write(".flex/presets/Long_Ones.sql", text.replace("\n", "\r\n").encode(encoding))
    assert ask("@long-ones 6 Shop") == [{"title": "Why is the cart total off by a cent?", "mark": "a, b"}]
    assert "Café talk." in str(ask("@orient"))


def test_a_bad_preset_names_its_file_and_hides_no_other(shop, home, flex, ask):
    bad = {
        "empty": ("-- nothing", "holds no SELECT"),
        "binary": (b"\0\1", "is not text"),
        "ansi": ("SELECT 'Café'".encode("cp1252"), "save it as UTF-8"),
        "writes": ("WITH x AS (SELECT 1) DELETE FROM _raw_chunks", "refused"),
        "typo": ("SELECT contnet FROM messages", "did you mean content"),
        "undeclared": ("SELECT :days", "@params: days"),
        "condition": ("-- @query: a if full\nSELECT 1", "does not declare"),
        "twice": ("-- @params: a, a\nSELECT :a", "twice"),
        "inside": ("-- @gather: t\nSELECT * FROM _raw_tool_io\n-- @query: a\nSELECT * FROM t", "only built-in"),
    }
    for name, (text, advice) in bad.items():
        home.write(f".flex/presets/{name}.sql", text)
        with pytest.raises(FlexError, match=f"(?s)presets/{name}.sql.*{advice}"):
            ask(f"@{name}")
    (home / ".flex/presets/folder.sql").mkdir()
    home.write(".flex/presets/stats.sql", "SELECT 'mine'")
    home.write(".flex/presets/good.sql", "SELECT id FROM search('total') LIMIT 1")
    assert len(ask("@good")) == 1
    assert "shape" in parts(ask("@stats"))
    listed = flex("search", "SELECT name FROM _presets")
    assert '"good"' in listed.stdout
    assert "folder.sql is not a file" in listed.stderr
    assert "@stats is built in" in listed.stderr
    assert "@good" in flex("search", "@orient").stdout
    served = [
        text for text in ("@good", "@Genealogy x", "@search x", "@digest", "@empty") if may_need_vectors(text, Home())
    ]
    assert served == ["@good", "@Genealogy x", "@search x"]
