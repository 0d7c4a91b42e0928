"""What a user is told from a first install to a purge, and what is left when they do not wait."""

import json
import os
import signal
import subprocess
import sys

import pytest

from flex import entry
from flex.base.home import Home
from flex.cell import registry, store
from tests.history.readers.transcripts import Claude, Codex
from tests.serve.services import processes, stored, until
from tests.support import BIN

ANY_HISTORY_IS_LARGE = "from flex.cli import building; building.LARGE_BYTES = 1"
WITHOUT_ONNXRUNTIME = """
from importlib.machinery import PathFinder
from flex.vectors import model_files as files
files.PathFinder = type("Finder", (PathFinder,), {"find_spec": lambda name: None})
"""


def flex_with(change, *arguments):
    return [sys.executable, "-c", f"{change}\nimport sys, flex.entry; sys.exit(flex.entry.main())", *arguments]


@pytest.fixture
def history(home):
    Claude().turn("Why is the heron late?", "The tide was out.").save(home)
    Codex().turn("And the egret?", "On time.").save(home)


@pytest.fixture
def service_allowed(home, monkeypatch):
    """With no service manager on PATH."""
    monkeypatch.setenv("PATH", str(BIN))
    monkeypatch.delenv("FLEX_NO_SERVICE")
    yield
    for pid in processes(home):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
def test_the_service_finishes_a_large_history_when_the_install_is_cut_off(home, flex, history, service_allowed):
    # The install gets no further than this lock, so it is sure to be cut off before the second cell.
    with store.refresh_lock(Home(), registry.create_cell(Home(), "codex", "codex")):
        command = flex_with(ANY_HISTORY_IS_LARGE, "install", "--no-embed")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0) as install:
            offer = next(line for line in install.stderr if b"Ctrl-C" in line)
            os.killpg(install.pid, signal.SIGKILL)
        assert "is being read now" in flex("search", "egret").stderr

    assert b"the background service reads the rest" in offer
    until(lambda: stored("SELECT count(*) FROM messages", "codex") == 2)
    assert flex.json("health")["status"] == "ok"


@pytest.mark.parametrize(
    ("change", "advice", "command"),
    [("", "unset HF_HUB_OFFLINE", "flex sync"), (WITHOUT_ONNXRUNTIME, "run install.sh again", "bash install.sh")],
    ids=["offline", "no runtime"],
)
def test_a_missing_model_is_told_once_with_the_step_that_helps(history, change, advice, command):
    def said(*arguments):
        done = subprocess.run(flex_with(change, *arguments), capture_output=True, text=True)
        return done.stdout + done.stderr

    assert said("install").count(advice) == said("sync").count(advice) == 1
    health = said("health")
    assert health.count("keywords alone") == 1
    assert advice in health and f"next: {command}\n" in health
    assert command.split()[-1] in said("search", "heron")


def test_with_no_agent_it_says_what_to_do_next(home, flex):
    (home / ".hermes").mkdir()

    notes = flex("install").stderr

    assert "found no agent to connect" in notes
    assert "`flex install hermes` connects it" in notes
    assert "OpenClaw" not in notes
    assert "`flex install`" in flex("search", "anything", code=1).stderr


def test_a_purge_names_the_model_that_it_leaves(home, flex):
    weights = home.write(".cache/huggingface/hub/models--Xenova--all-MiniLM-L6-v2/blobs/weights", "shared")

    notes = flex("uninstall", "--purge", "--yes").stderr

    assert "the model stays in ~/.cache/huggingface/hub/models--Xenova--all-MiniLM-L6-v2," in notes
    assert weights.exists()


def test_health_says_why_it_is_slow_on_a_large_cell(history, flex):
    flex("init", "--module", "codex", "--no-embed")
    command = flex_with("from flex.cli.commands import health; health.SLOW_BYTES = 1", "health")

    assert "of codex for damage" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_session_that_outlives_the_program_is_told_so(tmp_path):
    (tmp_path / "flex").symlink_to(os.path.dirname(entry.__file__))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(flex_with("", "serve"), cwd=tmp_path, **pipes) as server:

        def ask(method, **params):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
            server.stdin.write(b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-11-25")
        (tmp_path / "flex").unlink()
        result = ask("tools/call", name="flex", arguments={"query": "heron"})

    assert result["isError"] and "flex was uninstalled" in result["content"][0]["text"]
    assert server.returncode == 0
