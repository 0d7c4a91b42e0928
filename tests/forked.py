"""Runs `flex` in a new process that is forked from one which has done the imports, as those are most of a short run.

The command gets its own arguments, environment, folder, pipes and exit code. What depends on how Python itself starts
needs a plain process: `Flex` picks one by the environment, and tests of start-up make their own.
"""

import atexit
import gc
import importlib
import io
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, suppress

PRELOADED = """base hosts net text install mirror hooks cell query search history folders web catalogue locate notes
    team hub recall serve.doctor cli"""
_starting = threading.Lock()
_servers = []


class Process:
    """A running command, with the parts of `subprocess.Popen` that tests use. `streams` are handed over to it."""

    def __init__(self, command, streams, *, env, cwd=None, skew=0, killed_after=0):
        """The command's clock is wrong by `skew` seconds, and it is killed after `killed_after` seconds of CPU time."""
        self._connection, there = socket.socketpair()
        given = [there.detach(), *streams]
        socket.send_fds(_server(env), [b"."], given)
        for descriptor in given:
            os.close(descriptor)
        os.umask(mask := os.umask(0o022))
        request = {"command": command, "env": env, "cwd": os.path.abspath(cwd or "."), "mask": mask}
        request |= {"skew": skew, "killed_after": killed_after}
        self._connection.sendall(json.dumps(request).encode() + b"\n")
        self._answers = self._connection.makefile()
        self.pid, self.returncode = int(self._answers.readline()), None

    def wait(self, timeout=None):
        if self.returncode is None:
            with self._connection, self._answers:
                self._connection.settimeout(timeout)
                try:
                    self.returncode = int(self._answers.readline())
                except BaseException:
                    self.kill()
                    self.returncode = -signal.SIGKILL
                    raise
        return self.returncode

    def terminate(self):
        self._signal(signal.SIGTERM)

    def kill(self):
        self._signal(signal.SIGKILL)

    def _signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def start(command, *, env):
    """Do as `subprocess.Popen` does when only stdout is a pipe."""
    from_output, its_output = os.pipe()
    process = Process(command, [os.open(os.devnull, os.O_RDONLY), its_output, os.dup(2)], env=env)
    process.stdout = os.fdopen(from_output, "rb")
    return process


def run(command, *, stdin, timeout, **options):
    """Do as `subprocess.run` does with captured text."""
    (its_input, to_input), (from_output, its_output), (from_errors, its_errors) = os.pipe(), os.pipe(), os.pipe()
    process = Process(command, [its_input, its_output, its_errors], **options)
    with ThreadPoolExecutor(3) as threads:
        threads.submit(_write, to_input, stdin)
        output, errors = threads.submit(_read, from_output), threads.submit(_read, from_errors)
        code = process.wait(timeout)
    return subprocess.CompletedProcess(command, code, output.result(), errors.result())


def _write(descriptor, text):
    with suppress(BrokenPipeError), open(descriptor, "w", encoding="utf-8") as pipe:
        pipe.write(text)


def _read(descriptor):
    with open(descriptor, encoding="utf-8") as pipe:
        return pipe.read()


def _server(env):
    """Return the socket to this process's server, which ends when that closes."""
    with _starting:
        if not _servers:
            here, there = socket.socketpair()
            with there:
                process = subprocess.Popen(
                    [sys.executable, "-P", __file__, str(there.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[there.fileno()],
                    env={"LANG": env["LANG"], "HOME": "/nonexistent", "OPENBLAS_NUM_THREADS": "1"},
                    cwd=os.sep,
                )
            _servers.append(here)
            atexit.register(lambda: (here.close(), process.communicate()))
        return _servers[0]


def _preload():
    import httpcore2  # noqa: F401
    import typer.rich_utils  # noqa: F401

    from flex import entry  # noqa: F401
    from flex.cli import app

    for name in PRELOADED.split():
        package = importlib.import_module(f"flex.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"flex.{name}."):
            # An extra may be missing. A command that needs the module then fails as it would by itself.
            with suppress(ImportError):
                importlib.import_module(module.name)
    _compile_patterns()
    app.build()
    # typer imports its validators when it first parses something.
    with redirect_stderr(io.StringIO()):
        app.run(["no-such-command"])
    # Frozen objects are not written to by the collector, so the children share their pages.
    gc.freeze()


def _compile_patterns():
    """Redaction compiles its patterns when it first needs them, which would be a third of building a small cell."""
    from flex.text.redact import redact, rule

    redact("пароль: contraseña")
    for pattern in gc.get_objects():
        if type(pattern) is rule._Uncompiled:
            pattern.search("")


def _serve(requests):
    """Fork for each request, and tell its caller the exit code. Return only in a process that is to run a command."""
    callers = {}
    rung, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        if rung in select.select([rung, requests], [], [])[0]:
            os.read(rung, 4096)
            _report_ended(callers)
            continue
        if not (descriptors := socket.recv_fds(requests, 1, 4)[1]):
            os._exit(0)
        caller, *streams = descriptors
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for descriptor in (rung, bell, requests.detach(), *callers.values()):
                os.close(descriptor)
            return _become(streams, **_take_request(caller))
        callers[pid] = caller
        for descriptor in streams:
            os.close(descriptor)


def _report_ended(callers):
    for pid in list(callers):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with suppress(OSError), socket.socket(fileno=callers.pop(pid)) as connection:
                connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))


def _take_request(caller):
    with socket.socket(fileno=caller) as connection, connection.makefile() as lines:
        request = json.loads(lines.readline())
        connection.sendall(b"%d\n" % os.getpid())
    return request


def _become(streams, command, env, cwd, mask, skew, killed_after):
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    os.umask(mask)
    sys.argv = command
    if skew:
        true_ns = time.time_ns
        time.time_ns = lambda: true_ns() + int(skew * 1e9)
        time.time = lambda: time.time_ns() / 1e9
    # Nothing handles this signal, so it ends the process as SIGKILL would.
    signal.setitimer(signal.ITIMER_PROF, killed_after)


def _run_and_end():
    """End as Python does, but without taking every preloaded module apart."""
    from flex.entry import main

    try:
        main()
    except SystemExit as ended:
        threading._shutdown()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(ended.code or 0)


if __name__ == "__main__":
    _preload()
    _serve(socket.socket(fileno=int(sys.argv[1])))

    _run_and_end()
