"""The other side of `forked.py`: imports flex once, and forks a process for each connection that it is sent."""

import atexit
import functools
import gc
import importlib
import io
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import redirect_stderr, suppress
from time import time as true_time
from time import time_ns as true_time_ns

PRELOADED = """base hosts net text install mirror hooks cell query search history folders web catalogue locate notes
    team hub recall serve.doctor cli"""
REMEMBER_THEIR_FIRST_USE = {"onnxruntime", "huggingface_hub"}
USUAL_THRESHOLD = gc.get_threshold()


def preload():
    gc.disable()
    import httpcore2  # noqa: F401
    import typer.rich_utils  # noqa: F401

    from flex import entry  # noqa: F401
    from flex.cli import app, commands

    for name in PRELOADED.split():
        package = importlib.import_module(f"flex.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"flex.{name}."):
            # An extra may be missing. A command that needs the module then fails as it would by itself.
            with suppress(ImportError):
                importlib.import_module(module.name)
    compile_patterns()
    # No test cuts the power.
    os.fsync = lambda descriptor: None
    # Each command's parser is built once in a process.
    build = functools.cache(app.build)
    app.build = lambda load=commands.NAMES: build(tuple(load))
    # typer imports its validators when it first parses something.
    with redirect_stderr(io.StringIO()):
        app.run(["hosts", "--no-such-flag"])
    # Frozen objects are not written to by the collector, so the children share their pages.
    gc.freeze()
    gc.enable()


def compile_patterns():
    """Redaction compiles its patterns when it first needs them, which would be a third of building a small cell."""
    from flex.text.redact import redact, rule

    redact("пароль: contraseña")
    for pattern in gc.get_objects():
        if type(pattern) is rule._Uncompiled:
            pattern.search("")


def serve(requests):
    """Fork for each request, and tell its caller the exit code. Return only in a child, with its caller's socket."""
    callers = {}
    rung, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        if rung in select.select([rung, requests], [], [])[0]:
            os.read(rung, 4096)
            report_ended(callers)
            continue
        if not (descriptors := socket.recv_fds(requests, 1, 1)[1]):
            os._exit(0)
        (caller,) = descriptors
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for descriptor in (rung, bell, requests.detach(), *callers.values()):
                os.close(descriptor)
            os.set_inheritable(caller, False)
            return socket.socket(fileno=caller)
        callers[pid] = caller


def report_ended(callers):
    for pid in list(callers):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with suppress(OSError), socket.socket(fileno=callers.pop(pid)) as connection:
                connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))


def run_commands(caller):
    """Run one command after another, for as long as each leaves the process as it found it."""
    from flex import entry

    # These two only shorten a process's end.
    entry._leave_at_once = sys.exit
    gc.freeze = lambda: None
    at_first = state()
    while streams := socket.recv_fds(caller, 1, 3)[1]:
        with caller.makefile() as lines:
            request = json.loads(lines.readline())
        caller.sendall(b"%d\n" % os.getpid())
        may_stay = request.pop("may_stay")
        become(streams, **request)
        code = run(entry.main)
        if not may_stay:
            end(code)
        # The end of a process would close its files, and leave its folder.
        gc.collect()
        if state() != at_first:
            end(code)
        os.chdir(os.sep)
        take_streams([os.open(os.devnull, os.O_RDWR) for _ in range(3)])
        caller.sendall(b"%d stays\n" % code)
    os._exit(0)


def state():
    """What of a process a command might change for the next."""
    return (
        threading.active_count(),
        has_children(),
        sorted(os.listdir("/dev/fd")),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)],
        os.nice(0),
        REMEMBER_THEIR_FIRST_USE & sys.modules.keys(),
    )


def has_children():
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def take_streams(descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)


def become(streams, command, env, cwd, mask, skew, killed_after, setup):
    take_streams(streams)
    options = {"encoding": "utf-8", "newline": "\n", "closefd": False}
    sys.stdin = sys.__stdin__ = os.fdopen(0, errors="surrogateescape", **options)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", errors="surrogateescape", **options)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", **options)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    os.umask(mask)
    tempfile.tempdir = None
    gc.set_threshold(*USUAL_THRESHOLD)
    sys.argv = command
    set_clock(skew)
    exec(setup, {})
    # Nothing handles this signal, so it ends the process as SIGKILL would.
    signal.setitimer(signal.ITIMER_PROF, killed_after)


def set_clock(skew):
    time.time, time.time_ns = true_time, true_time_ns
    if skew:
        time.time_ns = lambda: true_time_ns() + int(skew * 1e9)
        time.time = lambda: time.time_ns() / 1e9


def run(main):
    code = 0
    try:
        main()
    except SystemExit as ended:
        code = ended.code or 0
    flush()
    return code


def flush():
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


def end(code):
    """End as Python does, but without taking every preloaded module apart."""
    threading._shutdown()
    atexit._run_exitfuncs()
    flush()
    os._exit(code)


if __name__ == "__main__":
    preload()
    run_commands(serve(socket.socket(fileno=int(sys.argv[1]))))
