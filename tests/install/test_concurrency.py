"""Other runs of flex, and the hosts, write at the same time."""

import json
import os
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS, files
from flex.bundle import Bundle, Server, install, uninstall
from flex.install import installer, uninstaller
from flex.install.apply import host_locks
from flex.install.planning import plan
from flex.install.planning.steps import check_writable
from flex.install.storage import disk
from tests.install.configs import USER, lived_in, parse, servers
from tests.install.every_part import with_parts
from tests.support import rounds

HOSTS = ["claude-code", "codex"]
PAIR = [Bundle(name, {name: Server(command=f"/opt/{name}", approve=["ask"])}) for name in ("one", "two")]


def together(*acts):
    """Run each in a process of its own, all let go at the same moment. Without fork, threads stand in."""
    if WINDOWS:
        with ThreadPoolExecutor(len(acts)) as threads:
            list(threads.map(lambda act: act(), acts))
        return
    gate, opener = os.pipe()
    children = []
    for act in acts:
        if not (child := os.fork()):
            code = 1
            try:
                os.close(opener)
                os.read(gate, 1)
                act()
                code = 0
            except BaseException:
                os.write(2, traceback.format_exc().encode())
                raise
            finally:
                os._exit(code)
        children.append(child)
    os.close(opener)
    os.close(gate)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(acts)


@pytest.fixture
def before(home):
    for host in HOSTS:
        home.write(USER[host][0], lived_in(*USER[host]))
    return home.snapshot()


def test_pairs_of_installs_and_of_uninstalls_lose_no_entry(home, before):
    for _ in range(rounds(6)):
        together(*(lambda bundle=bundle: install(with_parts(bundle), HOSTS) for bundle in PAIR))
        commands = [path.read_text().split()[-1] for path in (home / ".claude/commands").iterdir()]
        assert sorted(commands) == ["one", "two"]
        assert [set(servers(home.path, host)) for host in HOSTS] == [{"docs", "one", "two"}] * 2
        assert sorted(parse(home / ".claude/settings.json")["permissions"]["allow"]) == [
            "mcp__one__ask",
            "mcp__two__ask",
        ]
        together(*(lambda bundle=bundle: uninstall(bundle) for bundle in PAIR))
        assert home.snapshot() == before


def test_a_first_install_is_not_refused_for_what_another_has_half_made(home, before, monkeypatch):
    def overtaken(step):
        monkeypatch.setattr(plan, "check_writable", check_writable)
        install(PAIR[1], HOSTS)
        raise FlexError("a folder came while it was looked at")

    monkeypatch.setattr(plan, "check_writable", overtaken)

    install(PAIR[0], HOSTS)

    assert [set(servers(home.path, host)) for host in HOSTS] == [{"docs", "one", "two"}] * 2


def test_two_data_folders_lose_no_entry(home, before):
    def apart(act, bundle):
        act(Home(home.env | {"FLEX_HOME": str(home / ".flex" / bundle.name)}), bundle, HOSTS)

    for act, names in [(installer.install, {"docs", "one", "two"}), (uninstaller.uninstall, {"docs"})] * rounds(5):
        together(*(lambda act=act, bundle=bundle: apart(act, bundle) for bundle in PAIR))
        assert [set(servers(home.path, host)) for host in HOSTS] == [names] * 2


def test_a_session_that_rewrites_its_state_under_the_lock_loses_nothing(home, before):
    state, lock, done, writes = home / ".claude.json", home / ".claude.json.lock", threading.Event(), []

    def session():
        while not done.wait(0.002):
            try:
                lock.mkdir()
            except FileExistsError:
                continue
            held = parse(state)
            writes.append(len(writes))
            time.sleep(0.001)
            draft = home.write("next.json", json.dumps(held | {"writes": [*held.get("writes", []), writes[-1]]}))
            files.replace(draft, state)
            lock.rmdir()

    thread = threading.Thread(target=session)
    thread.start()
    try:
        for _ in range(rounds(10)):
            install(PAIR[0], ["claude-code"])
            time.sleep(0.01)
            assert "one" in servers(home.path, "claude-code")
            uninstall(PAIR[0])
    finally:
        done.set()
        thread.join()
    assert parse(state) == json.loads(lived_in(*USER["claude-code"])) | {"writes": writes}


def test_a_host_without_a_lock_that_writes_during_the_install_loses_nothing(home, before, monkeypatch):
    config, real, pending = home / ".codex/config.toml", disk.stage, ["[tui]\n", "[notice]\n"]

    def stage(path, *arguments, **options):
        real(path, *arguments, **options)
        if path == str(config) and pending:
            config.write_text(config.read_text() + pending.pop())

    monkeypatch.setattr(disk, "stage", stage)
    install(PAIR[0], HOSTS)

    assert {"tui", "notice"} <= set(parse(config))
    assert [set(servers(home.path, host)) for host in HOSTS] == [{"docs", "one"}] * 2


def test_a_live_lock_is_honoured_and_a_stale_one_is_cleared(home, before, monkeypatch):
    monkeypatch.setattr(host_locks, "WAIT_SECONDS", 0.05)
    lock = home / ".claude.json.lock"
    lock.mkdir()
    with pytest.raises(FlexError, match=r"\.claude\.json\.lock"):
        install(PAIR[0], HOSTS)
    assert home.snapshot(ignore=(".flex", lock.name)) == before
    assert lock.exists()

    os.utime(lock, (time.time() - 60,) * 2)
    install(PAIR[0], HOSTS)

    assert "one" in servers(home.path, "claude-code")
    assert not lock.exists()
