"""A team shares fetched bundles through a project's flex.lock."""

import json
import os
import subprocess

import pytest

from tests.install.configs import parse, run
from tests.install.plugins import TICKETS, Repository, copies, git, write
from tests.support import ScratchHome, move_home, posix_only

URL = "https://example.test/acme/tickets.git"
WITH_TOKEN = URL.replace("//", "//ann:s3cret@")


@pytest.fixture
def tickets(tmp_path, home):
    repository = Repository(tmp_path / "server/tickets", TICKETS)
    for url in (URL, WITH_TOKEN):
        repository.serve_as(home, url)
    return repository


@pytest.fixture
def shop(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "shop", {"README": "A shop.\n"})
    monkeypatch.chdir(repository.path)
    return repository


@posix_only("`#!` line, by which this plugin's server starts")
def test_a_teammate_gets_the_same_commit_on_their_own_hosts(home, tickets, shop, tmp_path, monkeypatch):
    run("install", "claude-code", "--bundle", WITH_TOKEN, "--scope", "project", "--yes")
    shop.commit({})
    pin = json.loads((shop.path / "flex.lock").read_text())["bundles"]["tickets"]
    assert (pin["source"], pin["commit"]) == (URL, tickets.first)
    assert str(tmp_path) not in git(shop.path, "show")
    assert "s3cret" not in git(shop.path, "show") + str(home.snapshot(ignore=(".gitconfig",)))
    second = tickets.commit({"guard.sh": "true\n"})

    mate = ScratchHome(tmp_path / "mate")
    tickets.serve_as(mate, URL)
    git(tmp_path, "clone", "-q", "shop", "clone")
    move_home(monkeypatch, mate.path)
    monkeypatch.chdir(tmp_path / "clone")
    entry = parse(tmp_path / "clone/.mcp.json")["mcpServers"]["tickets"]

    def start_server():
        env = os.environ | entry["env"]
        return subprocess.run([entry["command"], *entry["args"]], env=env, input="", capture_output=True, text=True)

    run("install", "claude-code", "--check")
    write(tmp_path / "clone", {".claude/skills/triage/SKILL.md": "Something else.\n"})
    assert "triage/SKILL.md" in run("install", "claude-code", "--check", code=1).stderr
    git(".", "checkout", ".")
    assert ".codex/config.toml" in run("install", "codex", "--check", code=1).stderr
    assert "gh issue list" in run("install", "codex", "--locked", code=1).stdout
    assert not (mate / ".flex").exists()
    assert "flex install --locked" in start_server().stderr and not (mate / "server-ran").exists()

    run("install", "codex", "--locked", "--yes")
    (bundle,) = json.loads(run("bundles", "--json").stdout)["bundles"]
    assert (bundle["hosts"], bundle["commit"], bundle["digest"]) == (["codex"], tickets.first, pin["digest"])
    assert start_server().returncode == 0
    assert json.loads((mate / "server-ran").read_text()) == [["--stdio"], f"{bundle['folder']}/rules"]
    assert git(".", "diff") == ""

    run("bundles", "update", "--scope", "project", "--yes")
    assert json.loads((tmp_path / "clone/flex.lock").read_text())["bundles"]["tickets"]["commit"] == second

    write(tmp_path / "clone", {"flex.lock": None})
    assert "your install of tickets" in run("install", "--check", code=1).stderr
    run("install", "--locked")
    assert copies(mate) == []


def test_uninstall_takes_the_lock_file_back_too(home, tickets, shop):
    run("install", "claude-code", "codex", "--bundle", URL, "--scope", "project", "--yes")
    run("uninstall", "codex", "--bundle", "tickets", "--scope", "project")
    assert (shop.path / "flex.lock").exists()

    run("uninstall", "--bundle", "tickets", "--scope", "project")

    assert (git(shop.path, "status", "--porcelain"), copies(home)) == ("", [])


def test_a_lock_file_is_a_strangers_file(home, tickets, shop):
    run("install", "codex", "--bundle", URL, "--scope", "project", "--yes")
    lock = shop.path / "flex.lock"
    text = lock.read_text()
    pin = json.loads(text)["bundles"]["tickets"]
    run("uninstall", "--bundle", "tickets", "--scope", "project")
    private = Repository(home / "private", TICKETS)

    def locked(name="tickets", **changes):
        return json.dumps({"version": 1, "bundles": {name: pin | changes}})

    for content, cause in {
        locked(digest="sha256:" + "0" * 64): "is locked with the digest",
        locked(commit=tickets.commit({"guard.sh": "true\n"})): "is locked with the digest",
        locked("other"): "is locked with the digest",
        locked(commit="--upload-pack=x"): "40 hex digits",
        locked(source="ext::touch ran"): "no git URL",
        locked(source=str(private.path)): "no git URL",
        locked(source=private.url): "on this machine",
        locked(source="./../home/private"): "on this machine",
        '{"version": 2, "bundles": []}': "newer flex",
        f"<<<<<<< HEAD\n{text}": "merge conflict",
        text[:40]: "not a valid lock file",
    }.items():
        lock.write_text(content)
        assert cause in run("install", "codex", "--locked", "--yes", code=1).stderr, content
    assert copies(home) == []
    assert "on this machine" in run("install", "--bundle", private.url, "--scope", "project", code=1).stderr

    for encoding in ("utf-8-sig", "utf-16"):
        lock.write_text(text, encoding=encoding, newline="\r\n")
        assert json.loads(run("install", "--check", "--json").stdout)["bundles"] == ["tickets"]
    write(shop.path, {"flex.lock": home.write("notes.json", text)})
    assert "is a link" in run("install", "codex", "--bundle", URL, "--scope", "project", "--yes", code=1).stderr
