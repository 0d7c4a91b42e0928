"""Looking at a running service from outside."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import psutil

from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.cell import registry, store
from tests import forked
from tests.support import BIN


@contextmanager
def running(*arguments, env=None, setup="", stdout=None, **options):
    """A command that runs beside the test, and is asked to end after it. `setup` is Python that runs before it."""
    options |= {"env": {**os.environ, **(env or {})}, "stdout": stdout}
    if WINDOWS:
        program = f"{setup}\nfrom flex.entry import main; main()"
        process = subprocess.Popen([sys.executable, "-c", program, *arguments], **options)
    else:
        process = forked.start([BIN / "flex", *arguments], setup=setup, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(120)
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            pipe.close()


def until(condition, seconds=60):
    """The limit only ends a test that would hang."""
    began = time.monotonic()
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        now = time.monotonic()
        assert now < began + seconds, "it never happened"
        # A dear condition, or a long wait, must leave the cores to what is waited for.
        time.sleep(0.02 + min(0.3, 2 * (now - asked) + (now - began) / 10))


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
