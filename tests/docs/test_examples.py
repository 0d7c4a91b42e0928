"""Follows each page from top to bottom, as a reader who has lived the invented week."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import flex
from tests.docs import manual, picture, week
from tests.docs.terminal import typed
from tests.loopback import Loopback, Reply
from tests.serve.services import until
from tests.support import BIN
from tests.team.nodes import Machine


class Reader:
    def __init__(self, machine, cleanup):
        self.machine = machine
        self.cleanup = cleanup
        self.printed = ""
        self.ports = {}

    def follow(self, block):
        if block.file == "config.toml":
            # Written out, it would change the examples after it. test_names.py checks its keys.
            return
        if block.file:
            path = Path(block.file).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.code)
        getattr(self, block.language)(block)

    def sh(self, block):
        *first, last = filter(None, block.code.splitlines())
        for line in first:
            self._run(line)
        output = self._serve(last) if block.mark == "serves" else self._run(last)
        # A table after "`PART`:" shows that part of the answer.
        for part, table in re.findall(r"`(\w+)`:\n\n((?:\|.*\n)+)", block.after):
            head, _, *shown = ([cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines())
            (rows,) = (each["results"] for each in json.loads(output) if each["query"] == part)
            assert [["" if row[name] is None else str(row[name]) for name in head] for row in rows] == shown

    def console(self, block):
        command, _, shown = block.code.removeprefix("$ ").partition("\n")
        assert shown.strip() in typed(command, os.environ, None).plain

    def sql(self, block):
        if not block.file:
            with flex.connect(block.mark.removeprefix("cell: ") or "history") as cell:
                assert cell.query(block.code), f"no rows for\n{block.code}"

    def python(self, block):
        code = compile(block.code, block.file or "example", "exec")
        if not block.file:
            exec(code, {})

    def toml(self, block):
        tomllib.loads(block.code)

    def json(self, block):
        json.loads(block.code)

    def markdown(self, block):
        assert block.code == week.NOTE

    def powershell(self, block):
        """It is for Windows. test_names.py checks its arguments."""

    def text(self, block):
        """Not for a program to read."""

    def _filled_in(self, line):
        """`PREFIX...` is what an earlier command printed. Ports become free ones, so only our server is called."""
        for port in re.findall(r"--port (\d+)", line):
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.ports[port] = str(free.getsockname()[1])
        line = re.sub(r"(?<=--port )\d+|(?<=127\.0\.0\.1:)\d+", lambda port: self.ports[port[0]], line)
        return re.sub(r"([\w:]+)\.\.\.", lambda start: re.search(rf"{start[1]}[\w+/=-]+", self.printed)[0], line)

    def _run(self, line):
        assigned, words = self._parsed(line)
        if words[:2] == ["relay", "start"]:
            assigned["FLEX_NO_SERVICE"] = ""
            self.cleanup.callback(self.machine, "relay", "stop")
        done = self.machine(*words, env={**os.environ, **assigned}, cwd=os.getcwd())
        self.printed += done.stdout + done.stderr
        return done.stdout

    def _serve(self, line):
        _, words = self._parsed(line)
        server = self.cleanup.enter_context(subprocess.Popen([BIN / "flex", *words], stdout=subprocess.DEVNULL))
        self.cleanup.callback(server.terminate)

        def listens():
            assert server.poll() is None, line
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", int(words[-1]))):
                return True

        until(listens)

    def _parsed(self, line):
        """A line's variables and arguments. It may need nothing else of a shell but quotes, comments and `~`."""
        words = [os.path.expanduser(word) for word in shlex.split(self._filled_in(line), comments=True)]
        at = words.index("flex")
        assert not re.search(r"[$|&;<>]", re.sub(r"\".*?\"|'.*?'|#.*", "", line)), line
        return dict(word.split("=", 1) for word in words[:at]), words[at + 1 :]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A home after the week and `flex install`, and a copy of it."""
    machine = Machine(tmp_path_factory.mktemp("week") / "home")
    week.live(machine.home)
    machine("install", "claude-code", "codex", "--no-embed")
    return machine, shutil.copytree(machine.home.path, machine.home.path.with_name("copy"))


@pytest.fixture
def machine(installed, monkeypatch):
    """That home as it was, in the same place, since its cells and configs hold its path."""
    machine, copy = installed
    shutil.rmtree(machine.home.path)
    shutil.copytree(copy, machine.home.path)
    monkeypatch.setenv("HOME", str(machine.home.path))
    monkeypatch.chdir(machine.home / "shop")
    return machine


@pytest.mark.parametrize("page", [page for page in manual.PAGES if any(block.runs for block in manual.blocks(page))])
def test_a_pages_examples_work(page, machine, monkeypatch, request):
    examples = [block for block in manual.blocks(page) if block.runs]
    if any("vec_ops(" in block.code for block in examples):
        request.getfixturevalue("model")
        machine("reembed", "--cell", "history", env={"HF_HUB_OFFLINE": "0", **os.environ})

    with ExitStack() as cleanup:
        outside = cleanup.enter_context(Loopback(lambda _: Reply(status=403)))
        for name, value in {"HTTP_PROXY": outside.url, "HTTPS_PROXY": outside.url, "HF_HUB_OFFLINE": "1"}.items():
            monkeypatch.setenv(name, value)
        reader = Reader(machine, cleanup)
        for block in examples:
            reader.follow(block)
    assert outside.requests == []


def test_the_picture_shows_what_flex_prints(home):
    drawn = picture.svg(picture.session(Machine(home.path)))
    assert picture.PICTURE.read_text(encoding="utf-8") == drawn, "run: python -m tests.docs.picture"
