"""Runs a program in a pseudo-terminal, as a person would. `terminal.py TEXT COMMAND...` runs until it shows TEXT."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import termios
import time

PATIENCE_SECONDS = 45
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_].*?(?:\x07|\x1b\\)|.)", re.DOTALL)
# Programs wait for a terminal to say where its cursor is, and what it can do.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, *command, columns=80, cwd=None, env=None):
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (30, columns))
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, "TERM": "xterm-256color", "PAGER": "cat", **(env or {})},
            stdin=theirs,
            preexec_fn=lambda: os.login_tty(0),
        )
        os.close(theirs)
        self.raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        """All that was written, without its escapes."""
        return ESCAPES.sub("", self.raw.decode(errors="replace")).replace("\r", "")

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def wait_for(self, text):
        """Spaces do not count, since a program may move the cursor instead."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "".join(text.split()) not in "".join(self.text.split()):
            assert self._read(deadline), f"it ended without showing {text!r}:\n{self.text}"

    def finish(self):
        """Read to the end, and return the exit code."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._read(deadline):
            pass
        return self.process.wait()

    def _read(self, deadline):
        ready = time.monotonic() < deadline and select.select([self._ours], [], [], deadline - time.monotonic())[0]
        assert ready, f"it is stuck at:\n{self.text[-3000:]}"
        written = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            written = os.read(self._ours, 1 << 16)
            for question, answer in ANSWERS.items():
                os.write(self._ours, answer * written.count(question))
        self.raw += written
        return bool(written)


if __name__ == "__main__":
    with Terminal(*sys.argv[2:], columns=120) as terminal:
        terminal.wait_for(sys.argv[1])
        print(terminal.text)
        # Killed outright, a host may not have written its transcript yet.
        os.killpg(terminal.process.pid, signal.SIGTERM)
        terminal.finish()
