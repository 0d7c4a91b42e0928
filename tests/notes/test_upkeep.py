import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from flex.base.home import Home
from flex.notes.upkeep import tidy
from tests.history.readers.transcripts import Claude, Codex
from tests.install.configs import parse
from tests.notes.test_recall import days_ago, note
from tests.notes.test_storage import TOKEN
from tests.recall.remembering import ask, build
from tests.serve.mcp_client import Server, handshake


def untidy(shop):
    shop.write("a.md", note("Sessions are cached in Redis", created=days_ago(9), tags="[cache]"))
    shop.write("b.md", note("Sessions are cached in Redis for a day", created=days_ago(8), tags="[redis]"))
    shop.write("gone.md", note("The old parser chokes on tabs", paths="[parser.py]"))
    shop.write("x.md", "The pool has 10 slots")
    shop.write("y.md", "The pool has 20 slots")
    shop.commit()
    shop.write("c.md", note("Builds need Node 20", created=days_ago(2)))
    shop.write("d.md", note("builds need Node 20.", created=days_ago(1)))
    shop.write("over.md", note("Lunch is ordered", created=days_ago(2), expires=days_ago(1)))


def test_improve_shows_its_plan_and_changes_nothing_unasked(shop, home):
    untidy(shop)
    decided = "We decided to keep invoice totals as integer cents."
    asked = {"cwd": str(shop.path)}
    build(
        Claude("one", **asked).turn(decided, "Noted."), Codex("two", day=2, **asked).turn(decided, "Fine."), home=home
    )
    before = shop.files()

    shown = shop("notes", "improve")

    assert [(step["action"], step["ids"], step["committed"]) for step in shown["plan"]] == [
        ("expire", ["over"], False),
        ("merge", ["c", "d"], False),
        ("merge", ["b", "a"], True),
        ("archive", ["gone"], True),
        ("conflict", ["x", "y"], False),
        ("propose", [], False),
    ]
    assert shown["applied"] == 0 and shop.files() == before

    assert shop("notes", "improve", "--yes")["applied"] == 5
    rows = {row["id"]: row for row in shop("notes", "list")}
    assert (rows.pop("b")["tags"], shop.recalled("redis")) == (
        ["redis", "cache"],
        ["Sessions are cached in Redis for a day"],
    )
    assert shop.recalled("redis", "--as-of", days_ago(8.5)) == ["Sessions are cached in Redis"]
    (proposed,) = rows.keys() - {"c", "x", "y"}
    assert rows[proposed]["text"] == decided and "gone.md" in shop.files()
    shop("forget", proposed)
    assert [step["action"] for step in shop("notes", "improve")["plan"]] == ["conflict"]


def test_the_service_tidies_only_when_told_to_and_only_what_git_does_not_know(shop, home, monkeypatch):
    untidy(shop)
    home.write(".flex/notes/.sessions/s.md", note("Halfway there", session="long-over", created=days_ago(40)))
    shop.listed()
    assert not tidy.is_due(Home())
    home.write(".flex/config.toml", "[notes]\nimprove_when_idle = true\nimprove_above = 100\n")
    assert not tidy.is_due(Home())
    home.write(".flex/config.toml", "[notes]\nimprove_above = 3\n")
    assert tidy.is_due(Home())

    tidy.tidy(Home(), print)

    assert shop.git("status", "--porcelain") == "?? .flex/notes/c.md\n"
    assert not (home / ".flex/notes/.sessions/s.md").exists() and not tidy.is_due(Home())
    shop.remember("The logo is blue")
    home.write(".flex/config.toml", "[notes]\nimprove_when_idle = true\n")
    monkeypatch.setattr(tidy, "IDLE_SECONDS", 0)
    assert tidy.is_due(Home())


def test_promote_lifts_a_turn_or_a_personal_note_with_its_provenance(shop, home):
    build(Claude("one", cwd=str(shop.path)).turn("Why is it slow?", "The ledger lacks an index."), home=home)
    (turn,) = shop("search", "SELECT id, session_id FROM messages WHERE type = 'assistant'")
    first = shop.remember("Releases are cut on Mondays", "--scope", "user")
    mine = shop.remember("Releases are cut on Tuesdays", "--replaces", first)

    lifted = shop("notes", "promote", turn["id"], "--domain", "Billing")
    shop("notes", "promote", mine, "--tier", "team")

    assert shop.files().keys() == {f"{mine}.md", f"{lifted['id']}.md"}
    join = "ATTACH 'history' AS h; SELECT tier, domain, agent, n.session_id"
    join += " FROM notes n JOIN h.messages m ON m.id = origin"
    assert shop.sql(join) == [
        {"tier": "domain", "domain": "billing", "agent": "claude-code", "session_id": turn["session_id"]}
    ]
    assert [(row["id"], row["tier"], row["origin"]) for row in shop("recall", "releases")] == [
        (mine, "team", "user note")
    ]

    passing = shop.remember("Halfway through the rename", "--scope", "session", env={"FLEX_SESSION_ID": "s1"})
    shop("notes", "share", passing, "reviewer", env={"FLEX_SESSION_ID": "s1"})
    assert shop.recalled("rename") == [] and shop.recalled("rename", env={"FLEX_AGENT": "reviewer"})


def test_promoting_again_moves_the_same_note_and_says_what_it_holds(shop, home):
    build(Claude("one", cwd=str(shop.path)).turn("Why is it slow?", "The ledger lacks an index."), home=home)
    (turn,) = shop("search", "SELECT id FROM messages WHERE type = 'assistant'")
    assert "empty" in shop("notes", "promote", turn["id"], "--text", "", code=2)["error"]

    assert "It says: The ledger lacks an index." in shop.text("notes", "promote", turn["id"])
    before = shop.files()
    assert shop("notes", "promote", turn["id"])["action"] == "skipped" and shop.files() == before
    shop("notes", "promote", turn["id"], "--domain", "billing")
    assert shop.files().keys() == before.keys() and "domain billing" in shop.text("notes", "list")

    shop("notes", "promote", turn["id"], "--text", f"The deploy key is {TOKEN}")
    assert "secret" in shop.stderr


def test_promote_and_share_say_when_nobody_will_see_a_difference(shop, home, capsys, monkeypatch):
    mine = shop.remember("Releases are cut on Mondays", "--scope", "user")
    outside = type(shop)(home / "elsewhere", capsys, monkeypatch)
    assert outside("notes", "promote", mine)["scope"] == "user" and "no repository" in outside.stderr

    shop("notes", "share", mine, "codx")
    assert "FLEX_AGENT=codx" in shop.stderr and "changes nothing" in shop.stderr
    assert shop("notes", "share", mine, " Claude")["shared_with"] == ["codx", "claude-code"]
    assert "shared with codx, claude-code" in shop.text("notes", "list")
    shop("notes", "share", mine, "codex,gemini", code=2)
    assert shop("notes", "share", mine, "codx", "--undo")["shared_with"] == ["claude-code"]


def test_one_bad_source_stops_an_import_before_it_writes(shop, home):
    home.write(shop.path / ".memex/notes/a.md", "The API timeout is 30 s")
    broken = home.write(".memplex/memory.json", "{")
    assert "not valid JSON" in shop("notes", "import", code=1)["error"] and shop.listed() == []

    broken.unlink()
    assert shop("notes", "import")["imported"] == 1
    assert "flex notes enable" in shop.stderr and "not committed" in shop.stderr


def test_the_wiki_links_topics_and_asks_no_model_unless_one_is_configured(shop):
    shop.remember("Deploys go through the blue pipeline", "--tags", "deploy,ci")
    shop.remember("A deploy waits for the smoke tests")
    shop.remember("I like short deploy logs", "--scope", "user")
    gone = shop.remember("The logo is blue", "--tags", "../brand")
    folder = shop.path / ".flex/wiki"
    assert shop("notes", "wiki")["pages"] == ["index.md", "brand.md", "ci.md", "deploy.md"]
    (folder / "mine.md").write_text("my own page")
    shop("forget", gone)
    assert not any("logo" in path.read_text() for path in folder.iterdir())

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": f"In short {TOKEN}"}}]}).encode())

    sent = []
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        configured = {"FLEX_ENDPOINT_BASE_URL": f"http://127.0.0.1:{server.server_port}", "FLEX_ENDPOINT_MODEL": "m"}
        try:
            shop("notes", "wiki", env=configured)
        finally:
            server.shutdown()

    pages = {path.name: path.read_text() for path in folder.iterdir()}
    assert pages.keys() == {"index.md", "ci.md", "deploy.md", "mine.md"} and len(sent) == 1
    assert "In short" in pages["deploy.md"] and "smoke tests" in pages["deploy.md"] and "(ci.md)" in pages["deploy.md"]
    assert TOKEN not in str(pages) and "short deploy logs" not in str(pages) + str(sent)
    assert all((folder / link).exists() for page in pages.values() for link in re.findall(r"\]\((.*?)\)", page))


def test_import_takes_over_memex_and_memplex_once(shop, home):
    id = "4dde2bd0-b0af-4dd7-a071-04d0141987a8"
    memex = shop.path / ".memex/notes" / f"{id}.md"
    memex.parent.mkdir(parents=True)
    dates = {"created_at": "2025-02-03T08:19:39Z", "updated_at": "2025-02-03T08:19:39Z"}
    memex.write_text(note(f"CI pushes with {TOKEN}", id=id, **dates, tags="[api, ci]", source="agent", paths="[a.py]"))

    def fact(value, day, ended=None):
        triple = {"subject": "The API timeout", "predicate": "is", "object": value, "invalid_at": ended}
        return {
            "id": f"fact_{day}",
            "name": f"The API timeout is {value}.",
            "created_at": f"2025-01-0{day}T08:00:00+00:00",
            **triple,
        }

    steps = [{"desc": "To ship, run make release and then tag the commit.", "status": "active"}]
    payload = {
        "facts": [fact("30 seconds", 1, "2025-01-05T08:00:00+00:00"), fact("60 seconds", 5), None],
        "preferences": [{"id": "p", "aspect": "I prefer tabs.", "preference": "I prefer tabs.", "domain": None}],
        "functions": [
            {"id": "f", "name": "To ship, run make rel", "benefit": steps, "domain": "通用", "confidence": 0.95}
        ],
    }
    home.write(".memplex/memory.json", json.dumps({"format_version": 2, "payload": payload}))

    assert shop("notes", "import", "--dry-run")["imported"] == 5 and shop.listed() == []
    assert [shop("notes", "import")["imported"] for _ in range(2)] == [5, 0]

    (row,) = shop("notes", "list", "--scope", "project")
    assert (row["id"], row["tags"], row["paths"], row["recorded_at"]) == (
        id,
        ["api", "ci"],
        ["a.py"],
        dates["created_at"],
    )
    assert TOKEN.encode() not in shop.files()[f"{id}.md"] and TOKEN in memex.read_text()
    assert {row["kind"]: row["text"] for row in shop("notes", "list", "--scope", "user")} == {
        "fact": "The API timeout is 60 seconds.",
        "preference": "I prefer tabs.",
        "procedure": steps[0]["desc"],
    }
    assert shop.recalled("timeout", "--as-of", "2025-01-02") == ["The API timeout is 30 seconds."]
    assert "not valid JSON" in shop("notes", "import", home.write("x.json", "{"), code=1)["error"]


def test_a_project_install_sets_notes_up_and_no_uninstall_deletes_one(shop, repo, home):
    shop("install", "claude-code", "--scope", "project", "--no-index", "--memory-tool")
    assert shop.folder.is_dir() and "flexcell remember" in (shop.path / "AGENTS.md").read_text()
    shop.write("theirs.md", "Deploys go through the blue pipeline")
    shop.remember("I like short answers", "--scope", "user")
    shop.commit()
    assert "blue pipeline" in ask("how do deploys work?", cwd=shop.path)

    for place in (repo("clone", clone_of=shop), shop):
        place("uninstall", "--scope", "project")
        assert [path.name for path in place.path.rglob("*") if path.is_file() and ".git" not in path.parts] == [
            "theirs.md"
        ]
    assert ask("how do deploys work?", cwd=shop.path) == ""
    shop("uninstall", "--purge", "--yes")
    assert [path.name for path in (home / ".flex").iterdir()] == ["notes"]
    assert len(shop.listed()) == 2


def test_codexs_server_sees_the_notes_of_the_session_that_calls(shop):
    shop.remember("Halfway through the rename", "--scope", "session", env={"CODEX_THREAD_ID": "t1"})
    with Server(env={"FLEX_HOST": "codex"}, cwd=shop.path) as server:
        server.request("initialize", handshake())
        for thread, seen in (("t1", True), ("t2", False), (7, False)):
            call = {"name": "flex", "arguments": {"query": "@notes", "cell": "notes"}, "_meta": {"threadId": thread}}
            assert ("Halfway" in server.text(server.send("tools/call", call))) is seen


def test_the_memory_tool_exists_only_when_asked_for(shop, home):
    def entry(*flags):
        shop("install", *flags, "--no-index")
        return parse(home / ".gemini/settings.json")["mcpServers"]["flex"]

    def tools(server):
        server.request("initialize", handshake())
        return [tool["name"] for tool in server.request("tools/list")["result"]["tools"]]

    with Server(env=entry("gemini")["env"]) as server:
        assert tools(server) == ["flex"]
    opted = entry("gemini", "--memory-tool")
    assert "trust" not in opted and entry() == opted

    with Server(env=opted["env"], cwd=shop.path) as server:

        def call(failed=False, **arguments):
            return server.text(
                server.send("tools/call", {"name": "flex_memory", "arguments": arguments}), failed=failed
            )

        assert tools(server) == ["flex", "flex_memory"]
        id = json.loads(call(text=f"Deploys use {TOKEN}", tags=["ops"]))["id"]
        assert (
            [row["id"] for row in server.rows("@recall deploys")]
            == [id]
            == [row["id"] for row in server.rows("@notes")]
        )
        assert TOKEN.encode() not in shop.files()[f"{id}.md"]
        assert "come from the host" in call(failed=True, text="x y", session="other")
        (near,) = json.loads(call(text=f"Deploys never use {TOKEN}"))["conflicts_with"]
        assert near["call"].endswith(f"replaces={id}")
        fixed = json.loads(call(text=f"Deploys never use {TOKEN}", replaces=id))["id"]
        assert [row["id"] for row in server.rows("@notes")] == [fixed]
        call(action="forget", id=fixed)
        call(action="forget", id=id)
    assert not shop.files()
