import errno
import json
import os
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from flex.base.home import Home
from flex.serve.service import client, log, managers
from flex.serve.service.background import SERVICE
from tests.history.readers.transcripts import Claude
from tests.serve.services import processes, stored, until
from tests.support import BIN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
MESSAGES = "SELECT count(*) FROM messages"


@pytest.fixture(autouse=True)
def stand_in(home, flex, tmp_path, monkeypatch):
    """Allows a service, with no real service manager on PATH. Gives a way to put a stand-in there."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{BIN}")
    monkeypatch.delenv("FLEX_NO_SERVICE")

    def add(name):
        command = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in_manager.py")), name])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)

    yield add
    for pid in processes(home):
        os.kill(pid, signal.SIGKILL)


@pytest.fixture
def session(home):
    session = Claude().turn("Why is the heron late?", "The tide was out.")
    session.save(home)
    return session


def pid(flex):
    return flex.json("service", "status")["pid"]


@pytest.mark.parametrize("manager", ["systemd", "launchd", "detached"])
def test_it_comes_with_the_first_host_and_goes_with_the_last(home, flex, stand_in, session, monkeypatch, manager):
    monkeypatch.setenv("FLEX_HOME", str(home / 'data 100% "é"'))
    if manager != "detached":
        stand_in({"systemd": "systemctl", "launchd": "launchctl"}[manager])
    session.turn("And the egret?", "On time.").save(home)
    before = home.snapshot()
    service = flex.json("install", "claude-code", "--no-embed")["service"]
    assert (service["manager"], service["running"], len(service["files"])) == (manager, True, manager != "detached")
    first = pid(flex)
    flex("install", "codex", "--no-embed")
    assert flex.json("health")["service"]["pid"] == first

    flex("uninstall", "codex")
    assert pid(flex) == first
    flex("uninstall", "claude-code")
    until(lambda: not processes(home))
    assert home.snapshot(ignore=(Home().data.rpartition("/")[2],)) == before
    assert flex.json("health")["status"] == "ok"


@pytest.mark.parametrize("folder", ["plain", "50% é", "o'brien", 'a"b\\c', "${HOME}"])
def test_systemd_takes_the_unit_wherever_flex_lies(home, monkeypatch, tmp_path, folder):
    command = home.write(f"{folder}/flexcell", '#!/bin/sh\necho "$@"\n')
    command.chmod(0o755)
    monkeypatch.setattr(managers, "stable_command", lambda _: str(command))
    (unit,) = managers.Systemd(Home()).files().values()

    line = next(line for line in unit.decode().splitlines() if line.startswith("ExecStart="))
    words = shlex.split(line.removeprefix("ExecStart=").replace("%%", "%").replace("$$", "$"))
    assert subprocess.check_output(words) == b"service run\n"
    if checker := shutil.which("systemd-analyze", path=os.defpath):
        # It only reads the file, and talks to no manager.
        (tmp_path / "scratch.service").write_bytes(unit)
        subprocess.run([checker, "verify", "--man=no", tmp_path / "scratch.service"], check=True)


def test_a_manager_that_refuses_leaves_no_unit(home, flex, stand_in, tmp_path):
    stand_in("systemctl")
    (tmp_path / "manager").mkdir()
    (tmp_path / "manager/fail-enable").touch()
    assert flex.json("service", "start") == {"manager": "detached", "running": True, "files": []}
    assert home.snapshot() == {}


def test_launchd_is_asked_again_while_it_still_holds_the_label(flex, stand_in, tmp_path):
    stand_in("launchctl")
    (tmp_path / "manager").mkdir()
    (tmp_path / "manager/busy").touch()
    assert flex.json("service", "start")["manager"] == "launchd"


def test_the_user_can_say_no(home, flex, stand_in, tmp_path):
    stand_in("systemctl")
    flex("install", "codex", "--no-service")
    flex("install", "codex", env={"FLEX_NO_SERVICE": "1"})
    assert "FLEX_NO_SERVICE" in flex("service", "start", env={"FLEX_NO_SERVICE": "1"}, code=1).stderr
    assert flex.json("health")["status"] == "ok"
    flex("uninstall")
    assert not processes(home)
    assert not (tmp_path / "manager").exists()


def test_it_follows_appends_new_folders_and_what_it_missed(home, flex):
    flex("install", "claude-code", "--no-embed")
    session = Claude().turn("the first ever", "hello")
    session.save(home)
    until(lambda: stored(MESSAGES) == 2)
    session.turn("appended", "seen").save(home)
    until(lambda: stored(MESSAGES) == 4)
    Claude("a1", parent=session).turn("task", "done").save(home)
    until(lambda: stored(MESSAGES) == 6)
    assert "already runs" in flex("service", "run", code=1).stderr

    flex("service", "stop")
    assert not processes(home)
    assert flex.json("health")["status"] == "ok"
    session.turn("while it was stopped", "seen").save(home)
    flex("service", "start")
    until(lambda: stored(MESSAGES) == 8)
    assert "heron" not in flex("service", "logs").stdout
    assert sum("started" in line for line in flex.json("service", "logs")) == 2


def test_it_polls_when_watches_run_out(home, flex, session):
    flex("init", "--module", "claude-code", "--no-embed")
    run_out = (
        "from watchdog.observers.api import BaseObserver\n"
        f"def full(*_, **__): raise OSError({errno.ENOSPC}, 'inotify watch limit reached')\n"
        "BaseObserver.schedule = full\n"
        "from flex.entry import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", run_out, "service", "run", "--json"]) as service:
        try:
            until(lambda: flex.json("service", "status")["watcher"] == "polling")
            session.turn("unwatched", "seen").save(home)
            until(lambda: stored(MESSAGES) == 4)
            assert "watch limit" in json.dumps(flex.json("health")["notices"])
            flex("service", "stop")
        finally:
            service.terminate()
    assert service.returncode == 0


def test_health_notices_a_killed_service_and_its_advice_works(home, flex, session):
    flex("install", "claude-code", "--no-embed")
    flex("search", "heron")
    os.kill(pid(flex), signal.SIGKILL)
    until(lambda: not processes(home))
    assert "heron" in flex("search", "heron").stdout
    (problem,) = flex.json("health", code=1)["problems"]
    flex(*problem["next"].split()[1:])
    flex("health")


def test_a_hung_service_costs_no_answer(home, flex, session):
    flex("install", "claude-code", "--no-embed")
    os.kill(pid(flex), signal.SIGSTOP)
    assert "heron" in flex("search", "heron").stdout


def test_it_embeds_and_answers_with_one_model(home, flex, session, model):
    flex("install", "claude-code")
    session.turn("The database keeps dropping connections", "Raised the pool size.").save(home)
    until(lambda: stored("SELECT count(embedding) FROM _raw_chunks") == 4)
    query = (
        "SELECT content FROM vec_ops('similar:postgres outage') JOIN messages USING (id) ORDER BY score DESC LIMIT 1"
    )
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "flex", "search", query], capture_output=True, text=True
    )
    assert json.loads(done.stdout) == [{"content": "The database keeps dropping connections"}]
    assert "numpy" not in done.stderr
    assert "did you mean score" in flex("search", "SELECT scor FROM search('x')", code=1).stderr
    embedder = next(pid for pid, line in processes(home).items() if line.rstrip().endswith(" embed"))
    assert os.getpriority(os.PRIO_PROCESS, embedder) >= 15


def test_the_socket_is_private_keeps_limits_and_survives_nonsense(home, flex, session, monkeypatch):
    monkeypatch.setenv("FLEX_HOME", str(home / ("long" * 30)))
    flex("install", "claude-code", "--no-embed")
    address = Path(Home().path("run", "service.sock"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in (address.parent, address)] == [0o700, 0o600]
    monkeypatch.chdir(address.parent)
    for nonsense in (b"\xff\n", b"[]\n", b'{"program": "another"}\n'):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(address.name)
            link.sendall(nonsense)
            assert link.recv(1) == b""
    request = {"text": "heron", "cell": None, "params": None, "host": "codex", "cwd": None}
    assert client.ask(Home(), request, None).rows
    assert client.ask(Home(), request | {"confined_to": [str(home / "other")]}, None).rows == []
    Path(Home().path("config.toml")).write_text('[hosts.codex]\nprojects = ["other"]\n')
    assert flex.query("heron")
    assert flex.query("heron", env={"FLEX_HOST": "codex"}) == []


def test_it_backs_off_from_a_damaged_cell_and_keeps_the_others(home, flex, session):
    flex("init", "--module", "claude-code", "--no-embed")
    Path(flex.json("init", "--module", "codex", "--no-embed")["path"]).write_bytes(b"rubbish" * 1000)
    flex("service", "start")
    session.turn("still", "read").save(home)
    until(lambda: stored(MESSAGES) == 4 and "next try in 4 s" in flex("service", "logs").stdout)
    assert flex.json("health", code=1)["status"] == "error"


def test_it_exits_when_its_home_is_gone(home, flex, session):
    flex("install", "claude-code", "--no-embed")
    flex("search", "heron")
    shutil.rmtree(home / ".flex")
    session.turn("more", "lines").save(home)
    until(lambda: not processes(home))
    assert not (home / ".flex").exists()


def test_it_steps_aside_for_an_upgrade(home, flex):
    program = home / ".local/share/flexcell"
    for version in ("env.old000", "env.new000"):
        command = home.write(
            program / version / "command/flexcell", f'#!/bin/sh\nBUILD={version} exec {BIN}/flexcell "$@"\n'
        )
        command.chmod(0o755)
    (program / "current").symlink_to("env.old000")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/flexcell").symlink_to(program / "current/command/flexcell")
    flex("service", "start")
    environment = Path(f"/proc/{pid(flex)}/environ")
    (program / "next").symlink_to("env.new000")
    (program / "next").replace(program / "current")
    until(lambda: b"BUILD=env.new000" in environment.read_bytes() and pid(flex))


def test_the_log_rotates(home, monkeypatch):
    monkeypatch.setattr(log, "LOG_BYTES", 1000)
    monkeypatch.setattr(log.log, "handlers", [])
    umask = os.umask(0o022)
    log.start_log(Home(), SERVICE, rotate=True)
    os.umask(umask)
    for number in range(500):
        log.log.info("line %d", number)
    log.log.handlers[0].close()
    assert sum(path.stat().st_size for path in (home / ".flex/logs").iterdir()) <= 2000
    assert log.read_lines(Home(), SERVICE)[-1].endswith("line 499")
