"""The service under what macOS is reported to do. Each habit is put into its process by a few lines of Python."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from flex.base import service_socket
from flex.base.home import Home
from flex.cell import registry
from flex.serve.service import keeper, open_files
from tests.history.readers.transcripts import Claude
from tests.serve.services import running, stored, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="imitates macOS on Linux")
MESSAGES = "SELECT count(*) FROM messages"

SILENT_EVENTS = """
from flex.serve.service import loop, open_files, watch
open_files.EVENTS_MISS_THEM, loop.TICK_SECONDS = True, 0.05
watch.Watcher.on_any_event = lambda *_: None
"""
DOCUMENTS_DENIED = """
import errno, os, flex.base.system
flex.base.system.MACOS = True

def guarded(call):
    def refusing(path, *arguments, **options):
        if "/Documents/" in str(path):
            raise PermissionError(errno.EPERM, "Operation not permitted", path)
        return call(path, *arguments, **options)
    return refusing

os.scandir, os.stat = guarded(os.scandir), guarded(os.stat)
"""


@contextmanager
def service(flex, habit="", **variables):
    with running("service", "run", setup=habit, env=variables):
        until(lambda: flex.json("service", "status")["watched_folders"])
        yield


def test_it_follows_a_file_that_sends_no_events(home, flex):
    session = Claude().turn("Why is the heron late?", "The tide was out.")
    session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    with service(flex, SILENT_EVENTS):
        session.turn("And the egret?", "On time.").save(home)
        until(lambda: stored(MESSAGES) == 4, seconds=30)


def test_a_write_to_the_log_of_an_open_database_counts(home, flex, monkeypatch):
    monkeypatch.setattr(open_files, "EVENTS_MISS_THEM", True)
    path = home.write(".hermes/state.db", "")
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = wal; CREATE TABLE notes (text)")
        flex("init", "--module", "hermes", "--no-embed", code=None)
        kept = keeper.Keeper(Home(), registry.find_cell(Home(), "hermes"))
        kept.work()
        kept.note(set())
        assert not kept.due

        db.execute("INSERT INTO notes VALUES ('heron')")
        kept.note(set())
        assert kept.due


def test_it_follows_a_linked_folder_whose_events_name_the_real_one(home, flex):
    (home / "dotfiles/claude/projects").mkdir(parents=True)
    (home / ".claude").symlink_to(home / "dotfiles/claude")
    flex("init", "--module", "claude-code", "--no-embed")
    with service(flex):
        Claude().turn("Why is the heron late?", "The tide was out.").save(home)
        until(lambda: stored(MESSAGES) == 2, seconds=30)


def test_a_denied_repository_is_not_taken_for_none_and_the_setting_is_named(home, flex):
    home.write("Documents/shop/.git/HEAD", "ref: refs/heads/main\n")
    home.write("Documents/shop/api/notes.md", "# Herons\n")
    flex("init", "--module", "filesystem", "--path", str(home / "Documents/shop"), "--no-embed")
    flex("init", "--module", "claude-code", "--no-embed")
    Claude("denied", cwd=str(home / "Documents/shop/api")).turn("Why is the heron late?", "Tide.").save(home)
    Claude("allowed", cwd=str(home / "src/pond")).turn("And the egret?", "On time.").save(home)

    with service(flex, DOCUMENTS_DENIED, FLEX_LAUNCH_AGENT="1"):
        assert stored("SELECT title FROM sessions") == "And the egret?"
        failures = json.loads((home / ".flex/run/service-running.json").read_text())["failures"]
        assert ["Privacy & Security" in failures[name] for name in ("claude_code", "shop")] == [True, True]
        assert "Privacy & Security" in flex("service", "logs").stdout
        flex("sync", "--no-embed")

    assert stored("SELECT git_root FROM sessions WHERE title LIKE '%heron%'") == str(home / "Documents/shop")
    with running("sync", "--cell", "shop", setup=DOCUMENTS_DENIED, stderr=subprocess.PIPE) as refused:
        said = refused.stderr.read().decode()
    assert "Privacy & Security" in said and "moved" not in said


def test_a_long_socket_path_needs_no_proc(home, monkeypatch):
    monkeypatch.setenv("FLEX_HOME", str(home / ("long" * 40)))
    monkeypatch.setattr(service_socket, "OPEN_FILES", str(home / "none"))
    Home().make("run")
    used = []

    with service_socket.listen(Home()) as listener, type(listener)(listener.family) as client:
        service_socket.at_socket(Home(), lambda address: used.append(address) or client.connect(address))
        listener.accept()[0].close()

    assert not os.path.lexists(os.path.dirname(used[0]))
