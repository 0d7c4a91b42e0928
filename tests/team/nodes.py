"""Machines that run the real command line, with a wrong clock if asked, and that can be killed at any instruction.

Commands are forked from a process that has imported flex already, since starting Python would be most of the cost.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing

import apsw

from tests.support import REPO, Flex, ScratchHome


class Forker:
    """Runs one command at a time, each in a new process."""

    def __init__(self, scratch):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.team.nodes"],
            cwd=REPO,
            env={**ScratchHome(scratch).env, "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


class Machine(Flex):
    def __init__(self, folder, forker):
        self.home = ScratchHome(folder)
        self.skew = 0
        self.killed_after = 0
        """Seconds of CPU time."""
        self._forker = forker

    def __call__(self, *arguments, code=0, env=None, cwd=None):
        order = [list(map(str, arguments)), self.home.env | (env or {}), str(cwd or self.home.path)]
        done = subprocess.CompletedProcess(arguments, *self._forker.run(*order, self.skew, self.killed_after))
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def join(self, url, token, *flags):
        return self.json("team", "join", url, *flags, env={"FLEX_TEAM_TOKEN": token})

    def sync(self):
        return self.json("team", "push") | self.json("team", "pull")

    def note(self, id, text, front=""):
        path = self.home / f".flex/notes/{id}.md"
        # Whole or not at all, as an editor saves.
        self.home.write(".flex/notes/.draft", f"---\ncreated: 2026-01-01\n{front}---\n{text}\n").rename(path)
        return path

    def rows(self, select):
        with closing(apsw.Connection(str(self.home / ".flex/registry.db"))) as registry:
            uuid = registry.execute("SELECT uuid FROM cells WHERE name = 'team'").get
        with closing(apsw.Connection(str(self.home / f".flex/cells/{uuid}.db"))) as db:
            db.set_busy_timeout(60_000)
            return db.execute(select).fetchall()

    def texts(self):
        return dict(self.rows("SELECT id, content FROM chunks"))


def _run(arguments, env, cwd, skew, killed_after):
    from flex.cli.app import run

    os.environ.update(env)
    os.chdir(cwd)
    true_ns = time.time_ns
    time.time_ns = lambda: true_ns() + int(skew * 1e9)
    time.time = lambda: time.time_ns() / 1e9
    # Nothing handles this signal, so it ends the process as SIGKILL would.
    signal.setitimer(signal.ITIMER_PROF, killed_after)
    code = run(arguments)
    signal.setitimer(signal.ITIMER_PROF, 0)
    sys.stdout.flush()
    return code


def main():
    for name in ("flex.cli.app", "httpcore2"):
        __import__(name)
    for line in sys.stdin:
        gc.freeze()
        with ExitStack() as stack:
            out, err, imported = files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
            if not (child := os.fork()):
                os.dup2(out.fileno(), 1), os.dup2(err.fileno(), 2)
                code = _run(*json.loads(line))
                print(*(name for name in sys.modules if name.startswith("flex.")), file=imported, flush=True)
                os._exit(code)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            for file in files:
                file.seek(0)
            print(json.dumps([code, out.read(), err.read()]), flush=True)
            for name in imported.read().split():
                __import__(name)


if __name__ == "__main__":
    main()
