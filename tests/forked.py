"""Runs `flex` in a process that is forked from one which has done the imports, as those are most of a short run.

The command gets its own arguments, environment, folder, pipes and exit code. Copying the pages that it touches is most
of what remains, so after `run` the process stays for another command, unless this one has left anything behind in it.

What depends on how Python itself starts needs a plain process: `Flex` picks one by the environment, and tests of
start-up make their own.
"""

import atexit
import io
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

NEED_A_PROCESS = (["hook", "run"], ["serve"], ["service", "run"], ["bundles", "run"], ["resume"])
"""Commands that take over the process's own pipes, or end it."""
SERVER = os.path.join(os.path.dirname(__file__), "fork_server.py")
_starting = threading.Lock()
_servers = []
_idle = []


def needs_a_process(arguments):
    return any(arguments[: len(words)] == words for words in NEED_A_PROCESS)


class Process:
    """A running command, with the parts of `subprocess.Popen` that tests use. `streams` are handed over to it."""

    def __init__(self, command, streams, *, env, cwd=None, skew=0, killed_after=0, setup="", may_share=False):
        """The command's clock is wrong by `skew` seconds, and it is killed after `killed_after` seconds of CPU time.

        `setup` is Python that runs before it.
        """
        may_share = may_share and not (killed_after or setup or needs_a_process(command[1:]))
        self._connection = (may_share and _take_idle()) or _fork()
        request = {"command": list(map(str, command)), "env": dict(env), "cwd": os.path.abspath(cwd or ".")}
        os.umask(mask := os.umask(0o022))
        request |= {"mask": mask, "skew": skew, "killed_after": killed_after, "setup": setup, "may_stay": may_share}
        socket.send_fds(self._connection, [b"."], streams)
        for descriptor in streams:
            os.close(descriptor)
        self._connection.sendall(json.dumps(request).encode() + b"\n")
        self.pid, self.returncode = int(self._answer()), None

    def _answer(self):
        with self._connection.makefile("rb", buffering=0) as answers:
            return answers.readline()

    def poll(self):
        if self.returncode is None and select.select([self._connection], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is not None:
            return self.returncode
        self._connection.settimeout(timeout)
        try:
            code, *stays = self._answer().split()
        except BaseException:
            self.kill()
            self.returncode = -signal.SIGKILL
            self._connection.close()
            raise
        self.returncode = int(code)
        if stays:
            _idle.append(self._connection)
        else:
            self._connection.close()
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def start(command, *, env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=None, **options):
    """Do as `subprocess.Popen` does. Its pipes carry bytes."""
    theirs, ours = [], []
    for number, stream in enumerate((stdin, stdout, stderr)):
        pipe = None
        if stream == subprocess.PIPE:
            reading, writing = os.pipe()
            theirs.append(writing if number else reading)
            pipe = os.fdopen(reading, "rb") if number else os.fdopen(writing, "wb")
        elif stream == subprocess.DEVNULL:
            theirs.append(os.open(os.devnull, os.O_RDWR))
        elif stream is None:
            theirs.append(os.dup(number))
        else:
            theirs.append(os.dup(stream if isinstance(stream, int) else stream.fileno()))
        ours.append(pipe)
    process = Process(command, theirs, env=env, **options)
    process.stdin, process.stdout, process.stderr = ours
    return process


def run(command, *, stdin, timeout, **options):
    """Do as `subprocess.run` does with captured text."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = start(command, may_share=True, **pipes, **options)
    with ThreadPoolExecutor(3) as threads:
        threads.submit(_write, process.stdin, stdin)
        output, errors = threads.submit(_read, process.stdout), threads.submit(_read, process.stderr)
        code = process.wait(timeout)
    return subprocess.CompletedProcess(command, code, output.result(), errors.result())


def _write(pipe, text):
    with suppress(BrokenPipeError), io.TextIOWrapper(pipe, "utf-8") as stream:
        stream.write(text)


def _read(pipe):
    with io.TextIOWrapper(pipe, "utf-8") as stream:
        return stream.read()


def _take_idle():
    """Return the connection to a process that has stayed. One that has ended since has an exit code waiting on it."""
    with suppress(IndexError):
        while select.select([connection := _idle.pop()], [], [], 0)[0]:
            connection.close()
        return connection
    return None


def _fork():
    """Return the connection to a new process."""
    here, there = socket.socketpair()
    with there:
        socket.send_fds(_server(), [b"."], [there.fileno()])
    return here


def _server():
    """Return the socket to this process's server, which ends when that closes."""
    with _starting:
        if not _servers:
            here, there = socket.socketpair()
            with there:
                process = subprocess.Popen(
                    [sys.executable, "-P", SERVER, str(there.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[there.fileno()],
                    env={"LANG": "C.UTF-8", "HOME": "/nonexistent", "OPENBLAS_NUM_THREADS": "1"},
                    cwd=os.sep,
                )
            _servers.append(here)
            atexit.register(_stop, process)
        return _servers[0]


def _stop(server):
    for connection in _idle + _servers:
        connection.close()
    server.communicate()
