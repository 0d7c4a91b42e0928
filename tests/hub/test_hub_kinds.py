"""Every kind of cell, published in one home and pulled in another."""

from contextlib import closing

import apsw
import pytest

from flex.base.home import Home
from flex.cell import kinds, schema
from flex.hub import copying
from flex.query import caller, engine
from flex.team.server import tokens
from flex.team.server.database import prepared
from tests.cell.repositories import repository
from tests.history.histories import Transcript
from tests.hub.hubs import Person, archive_of, static_server, unpacked
from tests.support import ScratchHome
from tests.team.servers import Caller, Replica, write
from tests.web.services import GitHub, HackerNews

VIEWS = "SELECT name FROM sqlite_master WHERE type = 'view' ORDER BY 1"


@pytest.fixture
def ann(home, capsys):
    return Person(home, capsys)


@pytest.fixture
def bob(tmp_path, capsys):
    return Person(ScratchHome(tmp_path / "bob"), capsys)


@pytest.fixture
def share(ann, bob, tmp_path):
    """Gives the bytes of the published cell and of its manifest, in lower case."""

    def share(cell, *flags, name=None):
        ann("hub", "publish", cell, "--to", tmp_path / "site", *flags)
        with static_server(tmp_path / "site") as url:
            bob("hub", "add", url)
            bob("hub", "pull", cell, *(["--name", name] if name else []))
        files = (unpacked(tmp_path / "site", cell, tmp_path / "copy.db"), tmp_path / "site/manifest.json")
        held = b"".join(path.read_bytes() for path in files).lower()
        assert tmp_path.name.lower().encode() not in held
        assert bob.query("@orient", name or cell)
        return held

    return share


def test_a_public_cell_needs_no_flag_and_gives_the_same_rows_in_every_view(ann, bob, share, tmp_path):
    with HackerNews().fill(30) as service:
        service.add(text="It fails in /home/runner/work on CI")
        ann.home.write(".flex/config.toml", service.config())
        ann("init", "--module", "hn", *service.flags, "--no-embed")

    assert service.url.encode() not in share("hn")

    queries = [f"SELECT * FROM {row['name']}" for row in ann.query(VIEWS, "hn")]
    for query in (*queries, "SELECT * FROM keyword('words')", "fails on CI", "@top", "@authors"):
        assert bob.query(query, "hn") == ann.query(query, "hn")
    assert bob.value("SELECT count(*) FROM items", "hn") == 31
    assert archive_of(tmp_path / "site", "hn").stat().st_mode & 0o044
    bob("sync", "--no-embed")
    assert bob.json("health")["status"] == "ok"


def test_a_private_repository_needs_the_flag(ann, share):
    with GitHub().fill(9) as service:
        service.private = True
        ann.home.write(".flex/config.toml", service.config())
        ann("init", "--module", "github", *service.flags, "--no-embed", env={"GITHUB_TOKEN": "a-token-of-anns"})

    assert "public sources" in ann.refused("hub", "publish", "github", "--to", "site")
    assert b"a-token-of-anns" not in share("github", "--allow-private")


def test_a_folder_keeps_its_outline_and_loses_its_place(ann, bob, share, tmp_path):
    root = tmp_path / "handbook"
    root.mkdir()
    (root / "retry.md").write_text(f"# Retries\n\nSee [[limits]] and {root}/retry.py.\n")
    (root / "limits.md").write_text("# Limits\n\nThree tries at most.\n")
    (root / "retry.py").write_text("def retry():\n    return wait()\n\n\ndef wait():\n    pass\n")
    (root / "payroll.pem").write_text("not for sharing")
    ann("init", "--module", "filesystem", "--path", root, "--no-embed")
    assert "files from this machine" in ann.refused("hub", "publish", "handbook", "--to", "site")

    assert b"payroll" not in share("handbook", "--allow-private")

    for query in ("SELECT * FROM links", "SELECT * FROM _symbols", "SELECT * FROM _edges_call", "three tries"):
        theirs = str(ann.query(query, "handbook")).replace(str(root), "handbook")
        assert str(bob.query(query, "handbook")) == theirs != "[]"
    assert (
        bob.value("SELECT source_path FROM sources WHERE source_id = 'limits.md'", "handbook") == "handbook/limits.md"
    )
    assert bob.json("health")["status"] == "ok"


def test_only_the_current_notes_in_sight_go_out_and_they_are_never_recalled_as_the_readers(
    ann, bob, share, tmp_path, monkeypatch
):
    monkeypatch.chdir(repository(tmp_path / "other"))
    ann("remember", "The takeover of Initech is planned for May")
    monkeypatch.chdir(repository(tmp_path / "shop"))
    old = ann.json("remember", "Deploys happen on Thursdays")["id"]
    ann("remember", f"Deploys run {tmp_path}/shop/deploy.sh each Monday", "--replaces", old, "--tags", "ops")
    ann("remember", "I like terse answers", "--scope", "user")
    assert "holds your notes" in ann.refused("hub", "publish", "notes", "--to", tmp_path / "site")

    held = share("notes", "--allow-private")

    assert [word for word in (b"initech", b"thursday") if word in held] == []
    monkeypatch.chdir(tmp_path)
    bob("remember", "Bob prefers terse commit messages")
    assert [row["text"] for row in bob.query("SELECT text FROM notes", "notes")] == [
        "Bob prefers terse commit messages"
    ]
    assert "answers" not in bob("recall", "terse").stdout
    monkeypatch.chdir(tmp_path / "shop")
    for query in ("SELECT id, kind, scope, tags FROM notes ORDER BY id", "SELECT id FROM keyword('deploys')"):
        assert bob.query(query, "notes_hub") == ann.query(query, "notes") != []
    assert "run shop/deploy.sh" in str(bob.query("SELECT text FROM notes", "notes_hub"))


def test_team_memory_keeps_its_authors_and_loses_its_servers_and_old_versions(ann, bob, share, tmp_path):
    with closing(prepared(Home(), None)) as database:
        anns, cys = (tokens.create(database, name, "acme", admin=False) for name in ("ann", "cy"))
    server = Replica(None).start()
    try:
        with (cy := Caller(server.url, cys)).http:
            cy.push(write("a", "The marmalade vault opens on Fridays"), write("b", "Zebrafish are a secret"))
            cy.push(write("a", "The marmalade vault opens at midnight, says /home/cy/vault.md", 2), write("b", None, 2))
        ann("team", "join", server.url, env={"FLEX_TEAM_TOKEN": anns})
        ann("team", "pull")
    finally:
        server.kill()
    assert "team's memory" in ann.refused("hub", "publish", "team", "--to", "site")

    held = share("team", "--allow-private")

    for private in (f":{server.port}", "127.0.0.1", "acme", anns, "fridays", "zebrafish", "/home/cy"):
        assert private.lower().encode() not in held
    assert bob.query("SELECT author, content FROM chunks", "team") == [
        {"author": "cy", "content": "The marmalade vault opens at midnight, says ~/vault.md"}
    ]
    asked = "when does the marmalade vault open"
    assert "midnight" in ann("recall", asked).stdout
    assert "midnight" not in bob("recall", asked).stdout

    # A relay shows team memory only if its list has that cell.
    ann("remember", "The marmalade vault is guarded by geese", "--scope", "user")
    Transcript(ann.home, "first").ask("Is the checkout slow?")
    ann("init", "--module", "claude-code", "--no-embed")
    for more, shown in (([], []), (["team"], ["midnight"]), (["notes"], ["geese"])):
        remote = caller.Caller.remote(["claude_code", *more])
        said = str(engine.ask(Home(), f"@recall {asked}", caller=remote).rows)
        assert [word for word in ("midnight", "geese") if word in said] == shown


def test_installed_tools_are_private(ann, bob, share):
    ann.home.write(".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships the shop\n---\nRun it.\n")
    ann("init", "--module", "tools", "--no-embed")
    assert "tools is private" in ann.refused("hub", "publish", "tools", "--to", "site")

    share("tools", "--allow-private")

    assert bob.value("SELECT path FROM tools WHERE name = 'deploy'", "tools").startswith("~/.claude/skills/deploy")


@pytest.mark.parametrize("kind", kinds.table())
def test_no_kind_has_an_index_that_a_copy_would_leave_empty(kind):
    with closing(apsw.Connection(":memory:")) as db:
        schema.create(db, kind)
        virtual = {name for (name,) in db.execute("SELECT name FROM pragma_table_list WHERE type = 'virtual'")}
        assert virtual <= {"chunks_fts", "content_fts"}
        assert "_raw_chunks" in copying.shared_tables(db, kind)
