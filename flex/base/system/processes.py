"""Starting, finding and ending processes, and waiting on their pipes."""

from __future__ import annotations

import os
import sys
import time

from flex.base.system import UTF_8

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    import subprocess
    from collections.abc import Sequence
    from typing import Any

NICENESS = 15
AUTOGROUP = "/proc/self/autogroup"
PRIO_DARWIN_PROCESS, PRIO_DARWIN_BG = 4, 0x1000
"""macOS then throttles the process's use of the disk, and keeps it to the efficient cores."""
PAUSE_SECONDS = 0.005
KILL_SECONDS = 0.5


def python_command(module: str, *arguments: str) -> list[str]:
    """Return the command line that calls `main(*arguments)` of `module`.

    -I keeps the user's folder and variables from choosing which code runs.
    """
    start = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; sys.exit(main(*sys.argv[2:]))"
    above_flex = os.path.normpath(os.path.join(os.path.dirname(__file__), "..", "..", ".."))
    return [sys.executable, "-I", *UTF_8, "-c", start, above_flex, *arguments]


def start(command: Sequence[str], *, sockets: Sequence[int] = (), **options: Any) -> subprocess.Popen[bytes]:
    """Do as `subprocess.Popen` does. A child that is given sockets first calls `take_socket` for each, in order."""
    import subprocess

    if sys.platform != "win32":
        return subprocess.Popen(command, pass_fds=sockets, **options)
    from flex.base.system import programs

    env = options.get("env") or os.environ
    if not sockets:
        return subprocess.Popen(programs.runnable(command, env.get("PATH")), **options)
    import socket

    # Windows shares a socket with one process, and a virtual environment's python.exe only starts the real one.
    options |= {"stdin": subprocess.PIPE, "env": {**env, "__PYVENV_LAUNCHER__": command[0]}}
    child = subprocess.Popen([getattr(sys, "_base_executable", command[0]), *command[1:]], **options)
    assert child.stdin
    for number in sockets:
        listener = socket.socket(fileno=number)
        shared = listener.share(child.pid)
        listener.detach()
        os.write(child.stdin.fileno(), len(shared).to_bytes(2) + shared)
    return child


def take_socket(number: str) -> socket.socket:
    """Return the socket that `start` was given under this number."""
    import socket

    if sys.platform != "win32":
        return socket.socket(fileno=int(number))
    size = int.from_bytes(os.read(0, 2))
    return socket.fromshare(os.read(0, size))


def start_apart(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a process that neither Ctrl-C nor the end of the terminal reaches. `kill_tree` ends it."""
    if sys.platform != "win32":
        return start(command, start_new_session=True, **options)
    import subprocess

    # A hidden console, since with none at all each program that it starts would open a window.
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        # Hosts and ssh end every process of their job, unless it has left.
        return start(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **options)
    except PermissionError:
        return start(command, creationflags=flags, **options)


def kill_tree(pid: int) -> None:
    """Kill a process that was started apart, and all that it has started. It may have ended already."""
    from contextlib import suppress

    if sys.platform != "win32":
        import signal

        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        return
    import psutil

    with suppress(psutil.Error):
        first = psutil.Process(pid)
        tree = [first, *first.children(recursive=True)]
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        # Their files stay in use until they are gone.
        psutil.wait_procs(tree, timeout=KILL_SECONDS)


def command_line(pid: int) -> list[str]:
    """Return a process's arguments, or none if it is gone or is another user's."""
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def command_lines() -> list[list[str]]:
    """Return the arguments of every process that may be seen."""
    import psutil

    return [command_line(pid) for pid in psutil.pids()]


def lower_priority() -> None:
    """Let the user's work go first. Call it before any thread starts: on Linux each has a priority of its own."""
    from contextlib import suppress

    if sys.platform == "win32":
        import psutil

        from flex.base.system import win32

        win32.lower_priority()
        with suppress(OSError, psutil.Error):
            psutil.Process().ionice(psutil.IOPRIO_LOW)
        return
    # On Linux this sets the lowest ordinary priority for the disk too.
    os.nice(NICENESS)
    with suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(PRIO_DARWIN_PROCESS, 0, PRIO_DARWIN_BG)
        elif os.path.exists(AUTOGROUP):
            # Linux shares the cores out between sessions first, and niceness counts only within one.
            os.setsid()
            with open(AUTOGROUP, "w") as file:
                file.write(str(NICENESS))


def pipe_is_ready(descriptor: int, seconds: float = 0) -> bool:
    """Wait until a read from the pipe would not block, and tell whether that came in time."""
    if sys.platform != "win32":
        import select

        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        return bool(poll.poll(seconds * 1000))
    from flex.base.system import win32

    deadline = time.monotonic() + seconds
    while not win32.pipe_is_ready(descriptor):
        if time.monotonic() >= deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    return True


def stop_blocking(descriptor: int) -> None:
    """Make a write to a full pipe fail at once."""
    if sys.platform == "win32":
        from flex.base.system import win32

        win32.stop_blocking(descriptor)
    else:
        os.set_blocking(descriptor, False)


def take_input() -> int:
    """Move standard input to a descriptor of its own, for a thread to wait on.

    On Windows, loading a library such as numpy stalls for as long as a read from standard input is waiting.
    """
    taken, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return taken


def is_parent(pid: int) -> bool:
    """Tell whether the process that started this one is still there."""
    if sys.platform != "win32":
        return os.getppid() == pid
    import psutil

    return psutil.pid_exists(pid)


def ask_to_end(pid: int, *, insist: bool = False) -> None:
    """Send SIGTERM, or with `insist` SIGKILL. Windows cannot ask, so there the process and its children are killed."""
    if sys.platform == "win32":
        kill_tree(pid)
        return
    import signal
    from contextlib import suppress

    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL if insist else signal.SIGTERM)
