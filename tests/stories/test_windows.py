"""flex on Windows from its install to its purge, through the commands that the install makes. See scripts/wine.sh."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, HTTPSHandler, ProxyHandler, build_opener

import pytest

from flex.base import service_socket
from flex.base.home import Home
from flex.base.system import WINDOWS, processes
from flex.serve.service import state
from tests.history.readers.transcripts import Claude, Codex
from tests.hooks import firing
from tests.install.configs import argv, servers
from tests.serve import services
from tests.serve.mcp_client import Server, handshake
from tests.serve.services import stored, until
from tests.support import BIN, ScratchHome

pytestmark = pytest.mark.skipif(not WINDOWS, reason="is about Windows; scripts/wine.sh runs it")
STARTUP = "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup/flexcell.cmd"


@pytest.fixture
def user(tmp_path, monkeypatch):
    """An awkwardly named home, where the service may run."""
    home = ScratchHome(tmp_path / "Zoë O'Neil & 李")
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("FLEX_NO_SERVICE")
    yield home
    for pid in services.processes(home):
        processes.kill_tree(pid)


def put_in_place(home, name):
    """Do what install.ps1 does up to the switch. The environment borrows this one's packages."""
    environment = home / ".local/share/flexcell" / name
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (home / ".local/bin").mkdir(exist_ok=True)
    packages = environment / "Lib/site-packages"
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    home.write(packages / "flexcell-9.dist-info/METADATA", "Name: flexcell\nVersion: 9\n")
    activate = [environment / "Scripts/python.exe", "-I", "-X", "utf8", "-m", "flex.install.activate"]
    return subprocess.run(activate, capture_output=True, encoding="utf-8", check=True)


class NoTls(HTTPSHandler):
    """OpenSSL makes no context under Wine."""

    def __init__(self):
        pass


def installed(home, *arguments, cwd=None):
    """Run the command that the install made."""
    done = subprocess.run([home / ".local/bin/flex.exe", *arguments], capture_output=True, cwd=cwd, input=b"")
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture
def session(user):
    """Work in three projects, of which one is excluded. Each host spells its folder in another case."""
    shop, blog, secret = user / "Work/Shop", user / "Work/Blog", user / "Work/Secret"
    for project in (shop, blog, secret):
        (project / "src").mkdir(parents=True)
        (project / ".git").mkdir()
    session = Claude(cwd=str(shop)).turn("Why does the heron ledger round twice? 鷺", "The tax step rounds the ledger.")
    session.tool("Write", {"file_path": str(shop / "src/tax.py"), "content": "RATE = 19\n"}, "ok").save(user)
    Codex(cwd=str(blog).lower()).turn("A heron for the blog", "Drawn.").save(user)
    Claude("secret", cwd=str(secret / "src").upper()).turn("The heron's password", "Noted.").save(user)
    user.write(".flex/config.toml", "[history]\r\nexclude_projects = ['~\\work\\secret']\r\n")
    return session


def test_history_reaches_the_terminal_and_a_hook(user, session):
    said = put_in_place(user, "env.aaaaaa")
    assert said.stdout.strip() == str(user / ".local/bin/flexcell.exe")
    assert "SetEnvironmentVariable" in said.stderr

    installed(user, "install", "claude-code", "codex", "--no-embed", "--no-service")

    query = "SELECT content FROM messages WHERE type = 'user_prompt' ORDER BY 1"
    prompts = json.loads(installed(user, "search", query))
    assert [row["content"] for row in prompts] == ["A heron for the blog", "Why does the heron ledger round twice? 鷺"]
    assert "heron ledger" in installed(user, "why", r"src\tax.py", cwd=user / "Work/Shop")
    (line,) = firing.lines(user / ".claude/settings.json", "UserPromptSubmit")
    sent = firing.payload("claude-code", str(user / "work/shop/src"), prompt="why does the heron ledger round twice")
    # On a busy machine, Wine may take longer than a hook's deadline.
    assert "The tax step" in firing.context(until(lambda: firing.shell(line, sent), seconds=120))


def test_the_service_reads_answers_and_comes_back_at_logon(user, session, flex):
    flex("init", "--module", "claude-code", "--no-embed")
    # On a busy machine it comes up after that command has stopped waiting.
    flex("service", "start", code=None)
    until(lambda: state.running(Home()), seconds=120)

    session.turn("And the egret?", "On time.").save(user)
    until(lambda: stored("SELECT count(*) FROM messages WHERE type = 'user_prompt'") == 2)
    request = {"text": "SELECT 7 AS n", "cell": None, "params": None, "host": None, "cwd": None}
    line = json.dumps(request | {"program": service_socket.program_identity()})
    assert json.loads(service_socket.exchange(Home(), line, 60, lambda _: True))["rows"] == [{"n": 7}]

    processes.kill_tree(state.running(Home()).pid)
    subprocess.run([os.environ["COMSPEC"], "/c", "flexcell.cmd"], cwd=(user / STARTUP).parent, check=True)
    until(lambda: state.running(Home()), seconds=120)

    flex("service", "stop")
    assert not (state.running(Home()) or (user / STARTUP).exists())


def test_the_relay_and_the_viewer_answer(user, session, flex):
    flex("init", "--module", "claude-code", "--no-embed")

    relay = flex.json("relay", "start", "--cell", "claude_code", "--port", "0")
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(), NoTls())
    with pytest.raises(HTTPError, match="401"):
        browser.open(relay["url"], b"{}", timeout=120)
    flex("relay", "stop")

    with subprocess.Popen([BIN / "flex", "ui", "--no-open", "--json"], stdout=subprocess.PIPE) as viewer:
        try:
            assert b"heron ledger" in browser.open(json.loads(viewer.stdout.readline())["url"], timeout=120).read()
        finally:
            processes.kill_tree(viewer.pid)


def test_the_tool_keeps_to_its_project_and_lives_through_an_upgrade_and_a_forget(user, session, flex):
    put_in_place(user, "env.aaaaaa")
    flex("install", "claude-code", "codex", "--no-embed", "--no-service")

    entry = servers(user.path, "claude-code")["flex"]
    with Server(argv(entry), env=entry["env"], cwd=user / "Work/Shop/src") as server:
        server.request("initialize", handshake())
        assert server.rows("SELECT DISTINCT project FROM messages") == [{"project": "Shop"}]
        put_in_place(user, "env.bbbbbb")
        flex("forget", "--project", user / "Work/Blog", "--yes")
        assert server.rows("SELECT DISTINCT project FROM messages") == [{"project": "Shop"}]
        processes.kill_tree(server.process.pid)

    assert b"env.bbbbbb" in (user / ".local/bin/flexcell.exe").read_bytes()
    assert stored("SELECT count(*) FROM messages", "codex") == 0


def test_a_purge_leaves_nothing_though_the_program_and_its_service_run(user, session, flex):
    user.write(".claude/settings.json", '\ufeff{\r\n  "model": "opus"\r\n}\r\n')
    for folder in (Path(STARTUP).parent, ".local/bin", ".local/share"):
        (user / folder).mkdir(parents=True)
    before = user.snapshot()
    put_in_place(user, "env.aaaaaa")
    flex("install", "claude-code", "--no-embed")
    until(lambda: state.running(Home()), seconds=120)

    installed(user, "uninstall", "--purge", "--yes")

    until(lambda: not (user / ".local/share/flexcell").exists())
    assert user.snapshot(ignore=()) == before


def test_a_hook_that_overruns_is_ended_with_its_children(home, flex):
    script = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
    flex("install", "claude-code", "--no-index")
    flex("hook", "add", "slow", "--on", "pre_tool", "--timeout", "3", "--", home.write("slow.py", script))

    firing.fire(home, "claude-code", command="ls")

    until(lambda: not any("time.sleep(600)" in line for line in services.processes(home).values()), seconds=20)


def test_a_batch_file_serves_as_a_hook_by_its_bare_name(home, flex, monkeypatch):
    home.write("my tools/guard.cmd", "@echo off\r\necho no %~1 1>&2\r\nexit /b 2\r\n")
    monkeypatch.setenv("PATH", str(home / "my tools"), prepend=os.pathsep)
    flex("install", "claude-code", "--no-index")
    flex("hook", "add", "guard", "--on", "pre_tool", "--", "guard", "way out")

    reply = firing.fire(home, "claude-code", command="ls")

    assert "no way out" in reply["hookSpecificOutput"]["permissionDecisionReason"]
