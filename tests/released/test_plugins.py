"""The fetched plugins, lock file, hooks and service unit that a release left still work, and come out again."""

import shutil

import pytest

from flex.base.home import Home
from flex.query import grants
from tests.hooks import firing
from tests.install.configs import run, run_json
from tests.released import saved
from tests.support import BIN, ScratchHome, move_home

NOT_CONFIGS = (".flex", ".gitconfig", ".local/share/flexcell")


@pytest.fixture(params=saved.VERSIONS[1:])
def version(request):
    """The first release fetched no plugins."""
    return request.param


@pytest.fixture
def user(release, monkeypatch):
    """That user's home, which has moved, with the plugins' repositories at their new place."""
    home = ScratchHome(release.folder / saved.PLUGIN_USER)
    home.write(".gitconfig", (home / ".gitconfig").read_text().replace(str(saved.PLACE), str(release.folder)))
    (home / saved.COMMAND).write_text(f'#!/bin/sh\nexec "{BIN / "flexcell"}" "$@"\n')
    move_home(monkeypatch, home.path)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    monkeypatch.chdir(home / "site")
    return home


def fire(release, user, host, **fields):
    file, on_prompt, on_tool, _ = firing.FILES[host]
    (line,) = firing.lines(user / file, on_tool if "command" in fields else on_prompt)
    sent = firing.payload(host, user.path, **fields)
    return str(firing.shell(line.replace(str(saved.PLACE), str(release.folder)), sent))


def test_the_plugins_hook_the_imported_one_and_the_guard_run(release, user):
    said = fire(release, user, "codex", prompt="Hello")

    assert "Every change needs a review" in said
    assert "It is Friday" in said
    assert "destructive" in fire(release, user, "claude-code", command="git push --force origin main")


def test_the_copies_are_whole_and_their_sources_are_remembered(user):
    before = user.snapshot()

    assert {bundle["name"] for bundle in run_json("bundles")["bundles"]} == {"review", "tickets"}
    assert "up to date" in run("bundles", "update").stdout
    assert user.snapshot() == before


def test_a_teammate_installs_from_the_lock_file(user, tmp_path, monkeypatch):
    mate = ScratchHome(tmp_path / "mate")
    shutil.copy(user / ".gitconfig", mate.path)
    shutil.copytree(user / "site", mate / "site")
    move_home(monkeypatch, mate.path)
    monkeypatch.chdir(mate / "site")

    run("install", "codex", "--locked", "--yes")

    assert "tickets" in (mate / "site/.codex/config.toml").read_text()
    assert (mate / "site/flex.lock").read_bytes() == (user / "site/flex.lock").read_bytes()


def test_the_projects_grant_is_read(user):
    assert list(grants.read(Home()).projects) == [str(saved.PLACE / saved.PLUGIN_USER / "site")]


def test_uninstall_takes_the_unit_and_the_lock_file_too(release, user):
    before = ScratchHome(release.folder / f"{saved.PLUGIN_USER}-before")
    assert (user / saved.UNIT).exists()

    run("uninstall", "--bundle", "tickets", "--scope", "project")
    run("uninstall", "--bundle", "review")
    run("uninstall")

    assert user.snapshot(NOT_CONFIGS) == before.snapshot(NOT_CONFIGS)
    assert not list(user.path.glob(".flex/bundle-copies/*"))
