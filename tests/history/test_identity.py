import json
import shutil

import pytest

import flex as flex_api
from flex.cell.urls import normal_url
from tests.cell.repositories import apply_patch, bash, commit, edit, git, index, read, repository, write
from tests.history.histories import files_holding, overwrite
from tests.history.readers.transcripts import CWD, Claude, Codex
from tests.support import ScratchHome

TEXT = "".join(f"price_{number} = {number}\n" for number in range(20))
IDENTITIES = (
    "SELECT path, file_uuid, project FROM file_events JOIN sessions USING (session_id) ORDER BY timestamp, path"
)


def query(sql):
    with flex_api.connect() as cell:
        return cell.query(sql)


def files():
    """For each file, the names in its events, in order."""
    named = {}
    for row in query("SELECT name, file_uuid FROM file_events ORDER BY timestamp, moved_to IS NULL"):
        assert row["file_uuid"]
        named.setdefault(row["file_uuid"], {})[row["name"]] = None
    return [" ".join(names) for names in named.values()]


@pytest.fixture
def renamed(home):
    """A file that Claude Code wrote, a person renamed in git, and Codex changed in another clone."""
    shop = repository(home / "shop")
    first = write(Claude(cwd=str(shop)).user("Add prices"), shop / "old.py", TEXT)
    commit(shop, "Add prices", {"old.py": TEXT}, date="2026-03-01T10:00:00Z")
    git(shop, "mv", "old.py", "new.py")
    commit(shop, "Rename", date="2026-03-01T11:00:00Z")
    git(home.path, "clone", shop, "copy")
    second = Codex(day=2, cwd=str(home / "copy")).user("Raise one")
    index(home, first, apply_patch(second, "*** Update File: new.py\n@@\n-price_1 = 1\n+price_1 = 5"))
    return shop


def test_a_file_is_one_across_hosts_clones_and_a_rename_in_git(renamed):
    assert files() == ["old.py new.py"]
    ((uuid,),) = {tuple(row.values()) for row in query("SELECT file_uuid FROM _edges_file_identity")}
    assert [json.loads(row["file_uuids"]) for row in query("SELECT * FROM chunks WHERE file NOT NULL")] == [[uuid]] * 2
    assert len(query(f"SELECT * FROM session_repository_evidence WHERE file_uuid = '{uuid}'")) == 2


def test_a_later_rename_is_found_by_the_next_catch_up_and_keeps_the_uuid(home, renamed):
    before = query("SELECT DISTINCT file_uuid FROM file_events")
    git(renamed, "mv", "new.py", "newer.py")
    commit(renamed, "Rename again")
    read(Claude("later", 3, cwd=str(renamed)).user("Look"), renamed / "newer.py", TEXT).save(home)
    assert files() == ["old.py new.py newer.py"]
    assert query("SELECT DISTINCT file_uuid FROM file_events") == before


def test_moves_in_the_history_are_followed_and_a_name_used_again_is_another_file(home):
    claude = write(Claude().user("go"), f"{CWD}/src/a.py", "a")
    bash(claude, "git mv src/a.py src/b.py")
    bash(claude, "mv src/b.py never.py", "Exit code 1", error=True)
    write(claude, f"{CWD}/src/a.py", "another")
    bash(claude, "mv src lib")
    codex = apply_patch(Codex(day=2).user("go"), "*** Update File: lib/b.py\n*** Move to: c.py\n@@\n-a\n+c")
    index(home, claude, codex)
    assert sorted(files()) == ["a.py", "a.py b.py c.py", "lib", "never.py", "src"]


def test_a_scratch_name_does_not_join_the_files_that_pass_through_it(home):
    claude = bash(Claude().user("go"), "gen -o /tmp/out.py && mv /tmp/out.py a.py")
    index(home, bash(claude, "gen -o /tmp/out.py && mv /tmp/out.py b.py"))
    assert files() == ["out.py a.py", "out.py b.py"]


def test_two_repositories_in_one_project_keep_their_own_files(home):
    front, back = repository(home / "front"), repository(home / "back")
    home.write(".flex/config.toml", '[projects]\napp = ["~/front", "~/back"]\nnotes = ["/old/a", "/new/b"]\n')
    folders = enumerate((front, back, "/old/a", "/new/b"), 1)
    index(home, *(read(Claude(str(day), day, str(at)).user("hi"), f"{at}/README", "x") for day, at in folders))
    assert files() == ["README"] * 3


def test_written_text_has_gits_hash_and_urls_have_one_spelling(home):
    (repository(home / "shop") / "a.py").write_text("café\n")
    claude = edit(write(Claude().user("go"), "a.py", "café\n"), "a.py", "café", "tea")
    claude.tool("WebFetch", {"url": "HTTPS://Example.com:443/docs/?b=2&a=1&utm_source=x#top"}, "page")
    index(home, bash(claude, "curl -s 'https://example.com/%64ocs?a=1&b=2' | jq . && echo https://example.org"))
    hashes = [row["content_hash"] for row in query("SELECT content_hash FROM file_events ORDER BY timestamp")]
    assert hashes == [git(home / "shop", "hash-object", "a.py"), None]
    assert query("SELECT url FROM url_events") == [{"url": "https://example.com/docs?a=1&b=2"}] * 2
    assert normal_url("http://me:pw@example.com:8080/A%2fb") == "http://example.com:8080/A%2Fb"


def test_nothing_that_a_repository_names_is_run_and_nothing_is_written(home, flex):
    shop = repository(home / "shop")
    commit(shop, "Add", {"a.py": TEXT, ".gitattributes": "* diff=trap filter=trap\n"})
    git(shop, "mv", "a.py", "b.py")
    commit(shop, "Rename")
    git(shop, "mv", "b.py", "c.py")
    trap = home.write("trap.sh", f"#!/bin/sh\ntouch {home / 'sprung'}\n")
    trap.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        shutil.copy(trap, shop / ".git/hooks" / hook)
    programs = ("core.fsmonitor", "core.pager", "diff.external", "diff.trap.textconv", "diff.trap.command")
    for setting in (*programs, "filter.trap.clean", "gpg.program", "core.sshCommand", "core.alternateRefsCommand"):
        git(shop, "config", setting, trap)
    # A partial clone fetches what it lacks, here by running the trap.
    for setting, value in (("url", f"ext::{trap}"), ("promisor", "true")):
        git(shop, "config", f"remote.origin.{setting}", value)
    git(shop, "config", "protocol.ext.allow", "always")
    session = write(Claude(cwd=str(shop)).user("Add prices"), shop / "a.py", TEXT)
    session.save(home)
    before = home.snapshot()

    index(home, session)
    assert flex.query("@why c.py:3", cwd=shop)[1]["results"][0]["commit"].endswith(" Add")
    assert home.snapshot() == before
    blob = query("SELECT content_hash FROM file_events")[0]["content_hash"]
    (shop / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert flex.query("@why c.py:3", cwd=shop)[1]["results"][0]["commit"] is None
    assert not (home / "sprung").exists()


def test_without_git_the_history_still_builds(home, monkeypatch):
    shop = repository(home / "shop")
    monkeypatch.setenv("PATH", str(home / "nothing"))
    index(home, write(Claude(cwd=str(shop)).user("go"), shop / "a.py", "a"))
    assert files() == ["a.py"]


def test_forgetting_leaves_no_name_address_or_commit(home, flex):
    shop = repository(home / "ocelot", remote="https://example.com/acme/marmoset")
    claude = bash(write(Claude(cwd=str(shop)).user("go"), shop / "pangolin.py", "x"), "curl https://example.com/wombat")
    index(home, claude, Claude("other", 2).user("stay"))
    traces = ("ocelot", "marmoset", "pangolin", "wombat", git(shop, "rev-parse", "HEAD"))
    assert all(files_holding(home / ".flex/cells", trace) for trace in traces)
    flex("forget", "--project", "ocelot", "--yes")
    flex("sync", "--no-embed")
    assert [trace for trace in traces if files_holding(home / ".flex", trace)] == []


def test_a_project_is_forgotten_by_name_in_all_of_its_clones(flex, renamed):
    flex("forget", "--project", "shop", "--yes")
    assert query("SELECT * FROM messages") == []


def test_identities_survive_a_move_to_a_machine_without_the_repositories(home, flex, renamed, tmp_path):
    there, before = ScratchHome(tmp_path / "there"), query(IDENTITIES)
    for cell in ("claude_code", "codex"):
        flex("export", "--cell", cell, f"{cell}.flex")
    shutil.rmtree(renamed)
    shutil.rmtree(home / "copy")
    for cell in ("claude_code", "codex"):
        flex("import", f"{cell}.flex", env=there.env)
    assert flex.query(IDENTITIES, env=there.env) == before


def test_identities_survive_a_repair_without_the_repositories(home, flex, renamed):
    before = query(IDENTITIES)
    shutil.rmtree(renamed)
    shutil.rmtree(home / "copy")
    for path in (home / ".flex/cells").glob("*.db"):
        overwrite(path, 0, b"\0" * 16)
    flex("sync", "--no-embed")
    assert query(IDENTITIES) == before
