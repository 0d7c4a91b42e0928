"""The service under a real `systemd --user`, which scripts/systemd.sh gives namespaces of its own."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.history.readers.transcripts import Claude
from tests.serve.services import processes, stored, until
from tests.support import OUTER_ENV

pytestmark = pytest.mark.skipif("PRIVATE_SYSTEMD" not in OUTER_ENV, reason="run it with: bash scripts/systemd.sh")
UNIT = "flexcell.service"


def systemctl(*arguments):
    return subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True).stdout.strip()


@contextmanager
def logged_in():
    with subprocess.Popen(["/lib/systemd/systemd", "--user"]) as manager:
        try:
            until(lambda: systemctl("is-system-running") in ("running", "degraded"))
            yield
        finally:
            manager.terminate()


@pytest.fixture(autouse=True)
def settings(home, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", "/run/user/0")
    monkeypatch.delenv("FLEX_NO_SERVICE")
    # The stand-in for a control group never empties, so systemd would wait out every stop.
    quick = "[Service]\nRestartSec=0.1\nKillMode=process\n"
    home.write(f".config/systemd/user/{UNIT}.d/quick.conf", quick)


def test_it_starts_follows_comes_back_after_a_kill_and_a_login_and_goes(home, flex):
    def pid():
        return flex.json("service", "status")["pid"]

    session = Claude().turn("Why is the heron late?", "The tide was out.")
    session.save(home)
    with logged_in():
        service = flex.json("install", "claude-code", "--no-embed")["service"]
        assert (service["manager"], service["running"]) == ("systemd", True)
        first = pid()
        assert systemctl("show", "--value", "--property=MainPID", UNIT) == str(first)

        os.kill(first, signal.SIGKILL)
        until(lambda: pid() not in (None, first))
        session.turn("And the egret?", "On time.").save(home)
        until(lambda: stored("SELECT count(*) FROM messages") == 4)
    assert pid() is None

    with logged_in():
        until(pid)
        assert flex.json("health")["status"] == "ok"
        flex("service", "stop")
        assert (pid(), systemctl("is-active", UNIT)) == (None, "inactive")
        assert flex.json("service", "start")["manager"] == "systemd"

        flex("uninstall")
        assert systemctl("show", "--value", "--property=LoadState", UNIT) == "not-found"
        assert [path.name for path in (home / ".config/systemd/user").iterdir()] == [f"{UNIT}.d"]
    assert not processes(home)
