"""Looking at a running service from outside."""

import os
import time
from contextlib import closing, suppress

import psutil

from flex.base.home import Home
from flex.cell import registry, store


def until(condition, seconds=60):
    """The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "it never happened"
        # A condition that runs flex must leave the cores to what it waits for.
        time.sleep(0.02 + min(0.3, 2 * (time.monotonic() - asked)))


def stored(sql, cell="claude_code"):
    """Straight from the file, since a query would catch up by itself."""
    with closing(store.open_reader(registry.find_cell(Home(), cell).path)) as db:
        return db.execute(sql).get


def processes(home):
    """The command lines, by id, of the live processes that have this HOME."""
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(home.path) and process.pid != os.getpid():
                found[process.pid] = "".join(f"{word} " for word in process.cmdline())
    return found
