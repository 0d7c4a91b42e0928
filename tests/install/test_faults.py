"""A kill, or a full disk, at each write, rename and sync in turn."""

import errno
import json
import os

import pytest

from flex import FlexError, bundle
from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.install import status
from flex.install.bundles import flex_bundle
from tests.install.configs import USER, install, lived_in, parse, run, servers
from tests.install.every_part import with_parts
from tests.install.faults import after_each_kill, killed_at, sabotage
from tests.support import each_call, posix_only

HOSTS = ["claude-code", "codex"]
SMALL_KIT = bundle.Bundle(
    "kit",
    {"kit": bundle.Server(command="/opt/kit", approve=["ask"])},
    instructions="Use the kit.",
    hooks={"guard": bundle.Hook(on="pre_tool", command=["true"])},
)
KIT = with_parts(SMALL_KIT)


@pytest.fixture
def before(home):
    state = home.write("dotfiles/state.json", lived_in(*USER["claude-code"]))
    state.chmod(0o600)
    if WINDOWS:
        state.rename(home / ".claude.json")
    else:
        (home / ".claude.json").symlink_to("dotfiles/state.json")
    home.write(".codex/config.toml", lived_in(*USER["codex"])).chmod(0o640)
    return home.snapshot()


def installing(chosen=None):
    bundle.install(chosen or flex_bundle.load(), HOSTS)


def uninstalling(chosen=None):
    bundle.uninstall(chosen or flex_bundle.load(), HOSTS)


def assert_each_file_is_old_or_new(home, *states):
    for name, held in home.snapshot().items():
        if not name.endswith((".flex-new", ".lock")):
            assert held in [state.get(name) for state in states], name


@pytest.mark.parametrize("act", [installing, uninstalling])
def test_after_a_kill_each_file_is_whole_and_uninstall_restores_the_bytes(act, home, before):
    installing(KIT)
    installed = home.snapshot()
    uninstalling(KIT)
    if act is uninstalling:
        installing(KIT)
    for number in after_each_kill(home, lambda: act(KIT)):
        assert_each_file_is_old_or_new(home, before, installed)
        assert (home / ".claude.json").exists() and (home / ".codex/config.toml").exists()
        uninstalling(KIT)
        assert home.snapshot() == before, f"killed in state {number}"
    assert number > 25


def first_call_after(file):
    """The number of the first call of an install at which the file is there."""
    is_there = []
    with pytest.MonkeyPatch.context() as patches:
        sabotage(patches.setattr, 0, lambda *_: is_there.append(file.exists()))
        installing()
    uninstalling()
    return is_there.index(True)


def test_a_recovery_can_itself_be_killed(home, before):
    # The first install also makes the data folder, and so has more calls.
    installing()
    uninstalling()
    late = first_call_after(home / ".codex/AGENTS.md")
    assert killed_at(late, installing)
    assert (home / ".codex/AGENTS.md").exists()
    assert [finding.next for finding in status.check(Home())] == ["flex doctor --fix"]
    for number in after_each_kill(home, uninstalling):
        run("hosts")
        uninstalling()
        assert home.snapshot() == before, f"killed in state {number}"
    assert number > 10


def test_what_a_host_wrote_after_the_kill_survives_the_recovery(home, before):
    for number in after_each_kill(home, installing):
        state = parse(home / ".claude.json") | {"numStartups": number}
        (home / ".claude.json").write_text(json.dumps(state))
        uninstalling()
        assert parse(home / ".claude.json") == json.loads(lived_in(*USER["claude-code"])) | {"numStartups": number}
    assert number > 25


def test_a_hard_linked_config_keeps_both_names_through_any_kill(home, before):
    os.link(home / ".codex/config.toml", home / "dotfiles/codex.toml")
    before = home.snapshot()
    for number in each_call():
        was_killed = killed_at(
            number, lambda: bundle.install(flex_bundle.load(), ["codex"], without=["skills", "instructions"])
        )
        assert set(servers(home.path, "codex")) in ({"docs"}, {"docs", "flex"})
        assert (home / "dotfiles/codex.toml").samefile(home / ".codex/config.toml")
        uninstalling()
        assert home.snapshot() == before, f"killed at call {number}"
        if not was_killed:
            break


@pytest.mark.parametrize("act", [installing, uninstalling])
@pytest.mark.parametrize(
    ("calls", "kit"),
    [(("write",), KIT), (("write", "fsync", "replace", "mkdir"), SMALL_KIT)],
    ids=["writes", "everything"],
)
def test_a_full_disk_changes_nothing(act, calls, kit, home, before):
    def full(name, real, arguments):
        if name != "mkdir" or not os.path.exists(arguments[0]):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    installing(kit)
    installed = home.snapshot()
    uninstalling(kit)
    for number in each_call():
        if act is uninstalling:
            installing(kit)
        start, failure = home.snapshot(), None
        with pytest.MonkeyPatch.context() as patches:
            sabotage(patches.setattr, number, full, calls)
            try:
                act(kit)
            except FlexError as error:
                failure = error
        assert_each_file_is_old_or_new(home, before, installed)
        if failure:
            assert "No space left" in failure.message
            # Every byte is written before the first file changes, so undoing needs no space.
            assert calls != ("write",) or home.snapshot() == start
        uninstalling(kit)
        assert home.snapshot() == before, f"full at call {number}"
        if not failure:
            break
    assert number > 4


@pytest.mark.parametrize("trouble", [PermissionError(errno.EACCES, "Permission denied"), KeyboardInterrupt()])
def test_a_failure_in_a_later_host_puts_back_the_earlier_ones(trouble, home, before, monkeypatch):
    install("cursor")
    start, real = home.snapshot(), os.replace

    def replace(source, target):
        if target.endswith("config.toml"):
            assert "flex" in servers(home.path, "claude-code")
            raise trouble
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)

    install("cursor", *HOSTS, "--command", "/new/flexcell", code=1 if isinstance(trouble, OSError) else 130)

    assert home.snapshot() == start
    assert status.check(Home()) == []


@posix_only("files that are mounted one by one")
def test_a_config_mounted_into_a_container_is_written_in_place(home, before, monkeypatch):
    real = os.replace

    def replace(source, target):
        if target.endswith("state.json"):
            raise OSError(errno.EBUSY, "Device or resource busy")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    installing()
    assert "flex" in servers(home.path, "claude-code")
    uninstalling()
    assert home.snapshot() == before
