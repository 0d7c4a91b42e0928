"""An update that is killed, meets a full disk, races another run, or finds that the user has edited the files."""

import errno
import os
import random
import shutil
from pathlib import Path

import pytest
import yaml

from flex import FlexError, bundle
from flex.base.home import Home
from flex.install.apply import transaction
from flex.install.fetched import changes, installed, sources
from flex.install.fetched.fetcher import fetching
from tests.install.configs import USER, lived_in, run, servers
from tests.install.faults import after_each_kill, killed_at, sabotage
from tests.install.generated import Writer
from tests.install.plugins import Repository, copies
from tests.install.test_concurrency import together
from tests.install.test_properties import split
from tests.support import each_call, rounds

NAMES = ("one", "two")


def files(name, version):
    manifest = f'name = "{name}"\n[servers.{name}]\ncommand = "{{bundle_dir}}/serve"\nargs = ["{version}"]\n'
    return {"bundle.toml": manifest, "serve": f"#!/bin/sh\necho {version}\n"}


@pytest.fixture
def story(home, tmp_path):
    """Both versions of two bundles are fetched once. The function installs the old ones, or updates to the new."""
    home.write(USER["cursor"][0], lived_in(*USER["cursor"]))
    repositories = [Repository(tmp_path / "server" / name, files(name, "old")) for name in NAMES]
    with fetching(Home(), None) as fetcher:
        fetched = {"old": [], "new": []}
        for name, repository in zip(NAMES, repositories, strict=True):
            source = sources.repository(repository.url)
            fetched["old"].append(fetcher.fetch(source))
            fetched["new"].append(fetcher.fetch(source, repository.commit(files(name, "new"))))

        def apply(version, host="cursor"):
            choices = changes.Choices([host]) if version == "old" else None
            changes.Proposal(Home(), None, fetched[version], choices).apply()

        yield apply


def working_version(home):
    """Both bundles have one version, each entry starts a file of that version, and there is no other copy."""
    entries = [servers(home.path, "cursor")[name] for name in NAMES]
    (version,) = {entry["args"][0] for entry in entries}
    assert all(version in Path(entry["command"]).read_text() for entry in entries)
    used = {Path(one.folder).parent for one in installed.everywhere(Home())}
    assert {Path(entry["command"]).parent.parent for entry in entries} == used
    assert set(home.path.glob(".flex/bundle-copies/*")) == used
    return version


def test_after_a_kill_an_update_is_whole_or_undone_and_no_copy_strays(home, story):
    before, seen = home.snapshot(), {}
    story("old")
    for number in after_each_kill(home, lambda: story("new")):
        assert all(os.path.exists(servers(home.path, "cursor")[name]["command"]) for name in NAMES)
        transaction.transact(Home(), lambda plan: None)
        seen[number] = working_version(home)
    assert set(seen.values()) == {"old", "new"} and number > 15
    for name in NAMES:
        bundle.uninstall(name)
    assert home.snapshot() == before


def test_a_killed_install_leaves_no_copy_or_workspace_after_the_next_run(home, tmp_path):
    repository = Repository(tmp_path / "server/one", files("one", "old"))
    assert killed_at(3, lambda: run("install", "cursor", "--bundle", repository.url, "--yes"))
    assert copies(home)
    run("uninstall")
    assert copies(home) == []


def test_a_full_disk_leaves_the_old_version(home, story, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    story("old")
    start = home.snapshot()
    with monkeypatch.context() as patches, pytest.raises(FlexError, match="No space left"):
        patches.setattr(shutil, "copyfile", full)
        story("new")
    for number in each_call():
        assert (working_version(home), home.snapshot()) == ("old", start)
        with monkeypatch.context() as patches:
            sabotage(patches.setattr, number, full, ("write",))
            try:
                story("new")
                break
            except FlexError as error:
                assert "No space left" in error.message
    assert working_version(home) == "new" and number > 2


def test_updates_that_race_each_other_and_an_uninstall_lose_no_copy(home, story):
    for _ in range(rounds(3)):
        story("old")
        story("old", "codex")
        together(lambda: story("new"), lambda: story("new"), lambda: bundle.uninstall("one", ["codex"]))
        assert working_version(home) == "new"
        assert set(servers(home.path, "codex")) == {"two"}


@pytest.mark.parametrize("host", ["zed", "codex", "hermes"])
def test_an_update_keeps_what_the_user_wrote_since_the_install(host, home, story):
    name, key = USER[host]
    for seed in range(3):
        writer = Writer(random.Random(f"update {host} {seed}"), host)
        file = home.write(name, writer.config(key))
        story("old", host)
        text = file.read_bytes().decode()
        users, ours = split(text, file, key, host)
        for _ in range(6):
            attempt = writer.edited(text)
            try:
                theirs, still_ours = split(attempt, file, key, host)
            except (ValueError, AttributeError, TypeError, yaml.YAMLError):
                continue
            if still_ours == ours and isinstance(theirs, dict):
                users, text = theirs, attempt
        file.write_bytes(text.encode())

        story("new")

        after = file.read_bytes().decode()
        theirs, updated = split(after, file, key, host)
        assert theirs == users and [updated[one]["args"] for one in NAMES] == [["new"]] * 2, seed
        assert all(comment in after for comment in writer.comments if comment in text), seed
        for one in NAMES:
            bundle.uninstall(one)
