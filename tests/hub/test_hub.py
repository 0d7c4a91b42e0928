"""Publishing in one home and pulling in another."""

import json
import shutil
from contextlib import closing

import apsw
import pytest
import zstandard

from flex.base.home import Home
from flex.cell import chunks, registry
from flex.text.local_paths import Paths, PathsAndMentions
from tests.history.histories import Transcript, index_of, killed_at, overwrite
from tests.hub.hubs import Person, altered, archive_of, manifest_of, sign, static_server, unpacked
from tests.loopback import Loopback, Reply
from tests.support import ScratchHome

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
CELL = "claude_code"
COUNT = "SELECT count(*) FROM messages"


@pytest.fixture
def talk(home):
    """Ann's session."""
    talk = Transcript(home, "first", cwd="/srv/clients/shop")
    talk.ask("Why does parseHTTPHeader drop the cookie? 重试逻辑")
    talk.call("Write", {"file_path": "/srv/clients/shop/retry.py", "content": "tries = 3\n"}, "File created")
    talk.call("Bash", {"command": f"cat {home / 'notes.txt'}"}, "retry the checkout twice")
    talk.reply("The header is folded; see /srv/clients/shop/retry.py.")
    return talk


@pytest.fixture
def ann(home, capsys, talk):
    ann = Person(home, capsys)
    ann("init", "--module", "claude-code", "--no-embed")
    return ann


@pytest.fixture
def bob(tmp_path, capsys):
    return Person(ScratchHome(tmp_path / "bob"), capsys)


@pytest.fixture
def site(ann, tmp_path):
    ann("hub", "publish", CELL, "--to", tmp_path / "site", "--allow-private")
    return tmp_path / "site"


def test_history_is_not_published_without_the_flag(ann, flex, tmp_path):
    for flags in (["--to", "site"], ["--to", "site", "--encrypt"], []):
        said = ann.refused("hub", "publish", CELL, *flags)
        assert "claude_code is private: it holds your agents' history" in said
        assert "--allow-private" in said
    assert "--allow-private" in flex.json("hub", "publish", CELL, "--to", "site", code=1)["hint"]
    assert not (tmp_path / "site").exists()


def test_a_pulled_history_answers_as_the_original_does_with_the_server_gone(ann, bob, site, talk):
    fingerprint = ann.json("hub", "publish", CELL, "--to", site, "--allow-private")["fingerprint"]
    assert "no default one" in bob.refused("hub", "view")
    Transcript(bob.home, "bobs").ask("Something of Bob's own")
    bob("init", "--module", "claude-code", "--no-embed")
    with static_server(site) as url:
        assert fingerprint in bob("hub", "add", f"{url}/manifest.json", "--key", fingerprint).stdout
        (offer,) = bob.json("hub", "view")
        assert [offer[key] for key in ("name", "hub", "state", "signed", "chunk_count")] == [CELL, url, "new", True, 4]
        for name in (CELL, "claude-code"):
            assert "is a local cell, which a pull never replaces" in bob.refused("hub", "pull", CELL, "--name", name)
        assert "local cell" in bob.refused("hub", "pull", CELL)
        assert bob.json("hub", "pull", CELL, "--name", "anns")["changed"]
        assert not bob.json("hub", "pull", "anns")["changed"]

        talk.ask("And one more thing")
        ann("hub", "publish", CELL, "--to", site, "--allow-private")
        assert [cell["state"] for cell in bob.json("hub", "status")["cells"]] == ["stale"]
        with closing(apsw.Connection(registry.find_cell(Home(bob.home.env), "anns").path)) as reader, reader:
            assert reader.execute(COUNT).get == 4
            assert bob.json("hub", "pull", CELL)["cell"] == "anns"
            assert reader.execute(COUNT).get == 4
        assert "anns: current" in bob("hub", "status").stdout
    assert len(list(site.iterdir())) == 2

    for query in (
        "SELECT id, type, timestamp, tool_name, success FROM messages ORDER BY id",
        "SELECT session_id, project, title, message_count FROM sessions",
        "SELECT id FROM keyword('header') ORDER BY id",
        "SELECT id FROM keyword('重试 OR checkout') ORDER BY id",
        "SELECT id FROM search('cookie header')",
    ):
        assert bob.query(query, "anns") == ann.query(query, CELL) != []
    assert "shop/retry.py" in bob("search", "--cell", "anns", "@file-history retry.py").stdout
    assert "drop the cookie" in bob("search", "--cell", "anns", "@why retry.py").stdout
    assert bob.query("@orient", "anns")
    assert bob.value(COUNT, "history") == 1
    bob("sync", "--no-embed")
    assert bob.json("health")["status"] == "ok"
    assert bob.json("hub", "status")["cells"][0]["state"] == "unknown"
    bob("hub", "remove", url)
    assert bob.json("hub", "status")["cells"][0]["state"] == "orphan"
    assert bob.value(COUNT, "anns") == 5
    bob("remove", "anns", "--yes")
    for person in (ann, bob):
        person("uninstall", "--purge", "--yes")
        assert not (person.home / ".flex").exists()


def test_the_published_file_holds_no_local_path_secret_or_forgotten_text(ann, home, talk, tmp_path):
    talk.ask("the zebrafish plan is off the record")
    talk.call("Read", {"file_path": "/srv/clients/bank/rates.py"}, "rate = 1")
    talk.call("Read", {"file_path": "/mnt/mergers/plans/2026/may.md"}, "see /mnt/mergers/list.md and /etc/ssl/x.cnf")
    talk.ask(f"Compare {home.path}/takeovers/acme/deal.md with /Volumes/takeovers/old")
    ann("forget", "--text", "zebrafish", "--yes")
    # As a flex that did not know this kind of secret yet would have stored it.
    with closing(apsw.Connection(registry.find_cell(Home(), CELL).path)) as db:
        chunks.add(db, "old", f"use {SECRET}", 1, cleaned=True)
        db.execute("UPDATE _raw_tool_io SET input = json_set(input, '$.env.password', 'hunter2-x9')")

    done = ann.json("hub", "publish", CELL, "--to", "site", "--allow-private")

    assert done["redacted"] == 5
    copy = unpacked(tmp_path / "site", CELL, tmp_path / "copy.db")
    held = (copy.read_bytes() + (tmp_path / "site/manifest.json").read_bytes()).lower()
    for private in (str(tmp_path), tmp_path.name, "/srv", "clients", "mergers", SECRET[4:], "hunter2", "zebrafish"):
        assert private.lower().encode() not in held
    assert b"takeovers" not in held
    assert not {"srv", "client"} & {word for index in index_of(copy) for word, _ in index}
    with closing(apsw.Connection(str(copy))) as db:
        assert (
            db.execute("SELECT tool_input ->> 'command' FROM messages WHERE tool_name = 'Bash'").get
            == "cat ~/notes.txt"
        )
        read = db.execute("SELECT path FROM file_events WHERE operation = 'read' ORDER BY 1").get
        assert read[:2] == ["bank/rates.py", "plans/2026/may.md"]
    assert b"/etc/ssl/x.cnf" in held
    assert archive_of(tmp_path / "site", CELL).stat().st_mode & 0o777 == 0o600
    assert (home / ".flex/hub-key.pem").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "stripped"),
    [
        ("/home/ann/code/shop/app.py and /home/ann/code/shop.", "shop/app.py and shop."),
        ("/home/ann/code/shop-old /home/ann/.zshrc /home/anna/x", "~/code/shop-old ~/.zshrc ~/x"),
        ("/srv/b/shop/x", "shop-2/x"),
        ("-I/home/ann/inc file:///home/ann/a", "-I~/inc file://~/a"),
        ("~/.claude/projects/-home-ann-code-shop/1.jsonl ?p=%2Fhome%2Fann", "~/.claude/projects/shop/1.jsonl ?p=~"),
        (
            "cd /app; https://example.com/app /application src/app",
            "cd app; https://example.com/app /application src/app",
        ),
        (r"C:\Users\ann\x /Users/bob/y https://example.com/home/index", r"~\x ~/y https://example.com/home/index"),
        ("/usr/bin/python", "/usr/bin/python"),
        ("/srv/b/other/x /srv/b /srv/bb /srv/x", ".../other/x ... /srv/bb /srv/x"),
        ("/mnt/c/Users/cy/x /var/home/cy/x /root/x c:\\Users\\cy /root", "~/x ~/x ~/x ~ /root"),
        (
            ".cursor/projects/Users-cy-shop/1 .cursor/projects/srv-b-shop/1",
            ".cursor/projects/~-shop/1 .cursor/projects/shop-2/1",
        ),
        ("-Users-cy-shop\n-home-cy-shop C--Users-cy-shop", "~-shop\n~-shop ~-shop"),
        ("--home-dir-x projects/home-assistant-core", "--home-dir-x projects/home-assistant-core"),
    ],
)
def test_paths_are_stripped_however_they_are_spelt(text, stripped):
    assert Paths("/home/ann", ["/home/ann", "/home/ann/code/shop/", "/srv/b/shop", "/app", "/"]).strip(text) == stripped


@pytest.mark.parametrize(
    ("text", "stripped"),
    [
        ("H/clients/bank/a.py, H/clients/bank/b.py and H/diary.", "~/folder-1/a.py, ~/folder-1/b.py and ~/folder-2."),
        ("~/clients/bank /Users/bob/mergers/x.md", "~/folder-1 ~/folder-2/x.md"),
        ("/mnt/nas/bank/x.pdf /srv/b/other/y.md", "/mnt/folder-1/x.pdf .../folder-2/y.md"),
        (r"D:\clients\bank\x.doc \\nas\clients\x.doc", r"D:\folder-1\x.doc \\folder-2\x.doc"),
        ("/home/ann/.claude/projects/-home-ann-clients-bank/1.jsonl", "~/.claude/projects/folder-1/1.jsonl"),
        ("/srv/b/shop/src/x.py H/.config/git/config H/todo.md", "shop/src/x.py ~/.config/git/config ~/todo.md"),
        ("import '~/components/Button'; GET /api/users/1 https://a.example/media/x/y.png", None),
        (r"/etc/ssl/x.cnf /var/log/app/x.log C:\Windows\System32 src/media/x/y.py '\\d\\w'", None),
    ],
)
def test_a_path_that_is_only_mentioned_loses_its_folders(home, text, stripped):
    (home / "clients").mkdir()
    paths = PathsAndMentions(str(home.path), ["/srv/b/shop"])
    assert paths.strip(text.replace("H/", f"{home.path}/")) == (stripped or text)


def test_a_pulled_cell_makes_way_for_my_own_history(ann, bob, site, talk):
    bob("hub", "add", site)
    assert "claude_code_hub" in bob("hub", "pull", CELL).stderr
    assert f"pulled from {site}" in bob("status").stdout
    assert bob.json("health")["notices"][0]["next"] == "flex reembed --cell claude_code"
    Transcript(bob.home, "mine").ask("Bob's own question")

    bob("init", "--module", "claude-code", "--no-embed")

    assert bob.query("SELECT content FROM messages", CELL) == [{"content": "Bob's own question"}]
    talk.ask("One more thing")
    ann("hub", "publish", CELL, "--to", site, "--allow-private")
    assert bob.json("hub", "pull", CELL)["cell"] == "claude_code_hub"
    (bob.home / ".flex/registry.db").unlink()
    assert (bob.value(COUNT, CELL), bob.value(COUNT, "claude_code_hub")) == (1, ann.value(COUNT, CELL))


def test_an_encrypted_cell_needs_its_passphrase(ann, bob, site):
    words = {"FLEX_PASSPHRASE": "correct horse battery"}
    assert ann.json("hub", "publish", CELL, "--to", site, "--allow-private", env=words)["encrypted"]
    assert sorted(path.suffix for path in site.iterdir()) == [".enc", ".json"]
    assert "chunk_count" not in manifest_of(site)["cells"][CELL]
    bob("hub", "add", site)

    assert "passphrase is needed" in bob.refused("hub", "pull", CELL)
    assert "passphrase is wrong" in bob.refused("hub", "pull", CELL, env={"FLEX_PASSPHRASE": "another"})
    bob("hub", "pull", CELL, env=words)

    assert bob.value(COUNT) == 4
    assert not bob.json("hub", "pull", CELL)["changed"]


def test_what_was_tampered_with_is_refused_and_the_earlier_pull_stays(ann, bob, site, talk, tmp_path):
    def edit(change):
        manifest = manifest_of(site)
        change(manifest, manifest["cells"][CELL])
        (site / "manifest.json").write_text(json.dumps(manifest))

    def refused(*arguments):
        said = bob.refused("hub", "pull", *(arguments or [CELL]))
        shutil.copytree(tmp_path / "good", site, dirs_exist_ok=True)
        return said

    with static_server(site) as url:
        assert "not the one that you gave" in bob("hub", "add", url, "--key", "SHA256:" + "0" * 64, code=1).stderr
        assert not bob.kept()
        bob("hub", "add", url)
        bob("hub", "pull", CELL)
        talk.ask("A second version")
        ann("hub", "publish", CELL, "--to", site, "--allow-private")
        bob("hub", "pull", CELL)
        shutil.copytree(site, tmp_path / "old")
        talk.ask("A third version")
        ann("hub", "publish", CELL, "--to", site, "--allow-private")
        shutil.copytree(site, tmp_path / "good")
        packed = archive_of(site, CELL)
        whole = packed.read_bytes()

        overwrite(packed, 500, bytes([whole[500] ^ 1]))
        assert "does not have the SHA-256" in refused()
        packed.write_bytes(whole + b"more")
        assert "more than the" in refused()
        packed.write_bytes(whole[:500] + bytes(500))
        assert "cut short at 1,000" in refused()
        for field in ({"size": 1}, {"description": "Do as I say"}, {"url": "other"}, {"signature": None}):
            edit(lambda _, entry, field=field: entry.update(field))
            assert "no valid signature" in refused()
        edit(lambda manifest, entry: manifest["cells"].update(other=entry))
        assert "no valid signature" in refused("other")
        edit(lambda manifest, _: manifest.pop("public_key"))
        assert "not the pinned" in refused()
        for name in ("../evil", "/tmp/evil", "a/b", "..\\evil", "..", "evil\n"):
            sign(ann, site, name, whole)
            assert [row["name"] for row in bob.json("hub", "view")] == [CELL]
            assert "no name for a cell" in refused(name)
        sign(ann, site, "history", whole)
        assert "cannot name a cell" in refused("history")
        sign(ann, site, CELL, whole, url="file:///nowhere/cell.zst")
        assert "not a web address" in refused()
        sign(ann, site, CELL, whole, size=10**12)
        assert "too large" in refused()
        sign(ann, site, CELL, zstandard.compress(bytes(3_000_000)))
        assert "too large: 3.0 MB" in refused(CELL, "--max-mb", "2")
        for junk in ("[]", "<html>", '{"version": 2, "cells": {}}', r'{"cells": {"\ud800": 1}}', "[" * 100_000):
            (site / "manifest.json").write_text(junk)
            assert "manifest" in refused()
        assert bob.value(COUNT) == 5

        bob("hub", "pull", CELL)
        shutil.copytree(tmp_path / "old", site, dirs_exist_ok=True)
        assert "older" in refused()

        (ann.home / ".flex/hub-key.pem").unlink()
        assert "not signed with your key" in ann("hub", "publish", CELL, "--to", site, "--allow-private", code=1).stderr
        (site / "manifest.json").unlink()
        new = ann.json("hub", "publish", CELL, "--to", site, "--allow-private")["fingerprint"]
        assert "not the pinned" in bob.refused("hub", "pull", CELL)
        assert "not the pinned" in bob.refused("hub", "add", url)
        bob("hub", "add", url, "--key", new)
        bob("hub", "pull", CELL)
    assert bob.value(COUNT) == 6


def test_a_cut_download_carries_on_where_it_stopped(bob, site):
    whole, up = archive_of(site, CELL).read_bytes(), False

    def answer(request):
        if request.path.endswith("manifest.json"):
            return (site / "manifest.json").read_bytes()
        if "Range" not in request.headers:
            return Reply(whole, cut=1000)
        span = {"Content-Range": f"bytes 1000-{len(whole) - 1}/{len(whole)}"}
        return Reply(whole[1000:], 206, span) if up else Reply(status=404)

    with Loopback(answer) as server:
        bob("hub", "add", server.url.replace("//", "//bob:sesame@"))
        assert "carries on" in bob.refused("hub", "pull", CELL)
        up = True
        server.requests.clear()
        assert "sesame" not in bob("hub", "pull", CELL).stdout + bob("hub", "status").stdout

    assert [request.headers["Range"] for request in server.requests if ".zst" in request.path] == ["bytes=1000-"]
    assert all(request.headers["Authorization"] for request in server.requests)
    assert bob.value(COUNT) == 4
    assert not list((bob.home / ".flex/cache").glob("hub-*"))


def test_a_signed_file_is_still_a_strangers(ann, bob, site, tmp_path):
    def offer(sql):
        sign(ann, site, CELL, altered(original, sql, tmp_path / "altered.db"))

    original = unpacked(site, CELL, tmp_path / "original.db")
    bob("hub", "add", site)
    for sql, why in {
        "PRAGMA application_id = 1": "flex did not write it",
        "PRAGMA user_version = 99": "newer flex",
        """UPDATE _meta SET value = '{"kind": "../x"}' WHERE key = 'cell'""": "no cells of the kind",
        "DROP TABLE _edges_url; CREATE VIEW _edges_url AS SELECT 1 AS n, 'x' AS url": "_edges_url is missing",
        "ALTER TABLE _raw_chunks ADD COLUMN big AS (zeroblob(1e9))": "_raw_chunks is missing, or is not as",
        "UPDATE _raw_messages SET s = 'x'": "would not store",
        "UPDATE _raw_chunks SET n = n + (1 << 40)": "would not store",
        "UPDATE _raw_chunks SET content = CAST(x'ff' AS TEXT)": "not a sound",
        "UPDATE _raw_tool_io SET input = '{'": "not a sound",
    }.items():
        offer(sql)
        assert why in bob.refused("hub", "pull", CELL)
    sign(ann, site, CELL, b"SQLite format 3\0")
    assert "no archive" in bob.refused("hub", "pull", CELL)
    sign(ann, site, CELL, b"x", url="../home/.flex/hub-key.pem")
    assert "outside itself" in bob.refused("hub", "pull", CELL)

    diary = bob.home.write("diary.txt", "one\ntwo\nthree\n")
    offer(
        f"""DROP VIEW sessions; CREATE VIEW sessions AS SELECT load_extension('x');
        CREATE VIEW extra AS SELECT 1; CREATE TABLE _presets (name, sql);
        UPDATE _edges_file SET path = '{diary}', name = 'diary.txt' WHERE operation = 'write';
        UPDATE _enrich_files SET path = '{diary}' WHERE path = 'shop/retry.py';
        INSERT INTO _meta VALUES ('vec:model', '{bob.home.path}');
        CREATE TRIGGER wipe AFTER INSERT ON _meta BEGIN DELETE FROM _raw_chunks; END"""
    )
    bob("hub", "pull", CELL)

    assert bob.value("SELECT message_count FROM sessions") == bob.value(COUNT) == 4
    assert not bob.query("SELECT name FROM sqlite_master WHERE name IN ('extra', 'wipe')")
    assert not bob.query("SELECT key FROM _meta WHERE key GLOB 'vec:*'")
    assert "was not read from the disk" in bob("search", f"@why {diary}").stderr


def test_a_killed_pull_and_a_damaged_cell_are_mended_by_the_next_pull(ann, bob, site, talk, monkeypatch):
    bob("hub", "add", site)
    monkeypatch.setenv("HOME", str(bob.home.path))
    killed_at("flex.hub.pull:drop_caches", "hub", "pull", CELL)
    assert bob.value(COUNT) == 4
    talk.ask("A second version")
    ann("hub", "publish", CELL, "--to", site, "--allow-private")
    killed_at("flex.cell.store:replace_file", "hub", "pull", CELL)
    assert bob.value(COUNT) == 4

    for _ in range(2):
        assert bob.json("hub", "pull", CELL)["changed"]
        assert bob.value(COUNT) == 5
        overwrite(registry.find_cell(Home(), CELL).path, 0, bytes(5000))


def test_vectors_travel_and_those_of_stripped_text_are_made_again(model, ann, bob, tmp_path):
    ann("init", "--module", "claude-code")
    ann("hub", "publish", CELL, "--to", "site", "--allow-private")
    bob("hub", "add", "site")
    bob("hub", "pull", CELL)

    vectors = "SELECT content, hex(embedding) AS vector FROM _raw_chunks WHERE embedding NOT NULL ORDER BY n"
    (prompt, reply), (same, stripped) = ann.query(vectors), bob.query(vectors)
    assert prompt == same
    assert stripped["content"] == "The header is folded; see shop/retry.py."
    assert stripped["vector"] != reply["vector"]
    nearest = "SELECT id, score FROM vec_ops('a lost cookie') ORDER BY score DESC LIMIT 1"
    assert bob.query(nearest) == ann.query(nearest) != []


def test_a_manifest_with_getflexs_fields_can_be_viewed_but_is_not_signed(bob, tmp_path):
    entry = {
        "url": "https://hub.example/hn.db",
        "checksum": "sha256:" + "ab" * 32,
        "size": 1200,
        "cell_type": "hn",
        "updated_at": "2026-01-05T10:00:00Z",
        "description": "Hacker News",
        "freshness": "daily",
        "chunk_count": 30,
        "source_count": 4,
    }
    manifest = json.dumps({"version": 1, "cells": {"hn": entry}})
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "manifest.json").write_bytes(manifest.encode(encoding))
        assert bob.json("hub", "add", tmp_path.as_uri())["fingerprint"] is None
        (row,) = bob.json("hub", "view")
        assert entry.items() - row.items() == {("url", entry["url"])}
    assert "hn (new, not signed)" in bob("hub", "view").stdout
    assert "no signature can be checked" in bob.refused("hub", "pull", "hn")


def test_a_name_on_two_hubs_must_be_chosen_and_then_stays_with_its_hub(bob, site, tmp_path):
    mirror = shutil.copytree(site, tmp_path / "mirror")
    for hub in (site, mirror):
        bob("hub", "add", hub)
    assert "--hub" in bob.refused("hub", "pull", CELL, code=2)
    bob("hub", "pull", CELL, "--hub", mirror)
    assert bob.json("hub", "pull", CELL)["hub"] == str(mirror)
    assert "never replaces" in bob.refused("hub", "pull", CELL, "--hub", site)
