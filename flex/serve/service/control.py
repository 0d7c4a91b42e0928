"""Starting, stopping and removing the service."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from flex.base import service_socket
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS, processes
from flex.install.owned_files import own_files, release_files
from flex.serve.service import state
from flex.serve.service.background import SERVICE, refuse_if_forbidden, wait_until
from flex.serve.service.managers import Manager, managers

OWNER = "flex-service"
START_SECONDS = 40 if WINDOWS else 8
"""On Windows a virus scanner reads each new file before it runs."""
STOP_SECONDS = 8


@dataclass
class Started:
    manager: str
    running: bool
    files: list[str] = field(default_factory=list)
    """The files that were written just now."""


def start(home: Home) -> Started:
    """Start the service with the best manager that works. A running service of this version is left as it is."""
    refuse_if_forbidden(home, instead="keep the service in the foreground with `flex service run`")
    with SERVICE.control_lock(home):
        now, before = state.running(home), state.set_up(home)
        if now and now.program == service_socket.program_identity() and before and not before.stopped:
            return Started(before.manager, running=True)
        _take_down(home)
        reasons = []
        for manager in managers(home):
            try:
                if manager.available():
                    return _start_with(home, manager)
            except (FlexError, OSError) as error:
                reason = error.message if isinstance(error, FlexError) else error
                reasons.append(f"{manager.name}: {reason}")
                _take_down(home)
        if before is None:
            SERVICE.clear(home, state.SetUp)
    raise FlexError(
        f"the service could not be started ({'; '.join(reasons)})",
        hint="correct that, or keep it in the foreground with `flex service run`",
    )


def stop(home: Home) -> bool:
    """Stop the service until it is started again, also across logins. Tell whether it was running."""
    return SERVICE.stop(home, _stop_and_remember)


def _stop_and_remember(home: Home) -> None:
    before = state.set_up(home)
    _take_down(home)
    if before:
        SERVICE.save(home, state.SetUp(before.manager, stopped=True))


def remove(home: Home) -> None:
    stop(home)
    with suppress(FileNotFoundError):
        SERVICE.clear(home, state.SetUp)
        os.unlink(service_socket.socket_path(home))


def _start_with(home: Home, manager: Manager) -> Started:
    # Recorded first, so that an uninstall after a kill still knows whom to call.
    SERVICE.save(home, state.SetUp(manager.name))
    files = manager.files()
    written = own_files(home, OWNER, files).changes if files else []
    manager.start()
    running = wait_until(lambda: state.running(home) is not None, START_SECONDS)
    return Started(manager.name, running, [str(change.path) for change in written])


def _take_down(home: Home) -> None:
    before = state.set_up(home)
    used = []
    if before and not before.stopped:
        used = [manager for manager in managers(home) if manager.name == before.manager]
    running = state.running(home)
    for manager in used:
        manager.stop()
    _end_process(home)
    if running:
        # It lets go of its lock a moment before it is gone.
        wait_until(lambda: not _is_service(running.pid), STOP_SECONDS)
        # A process that was killed could not do this.
        SERVICE.clear(home, state.Running)
    release_files(home, OWNER)
    for manager in used:
        manager.forget()


def _end_process(home: Home) -> None:
    wait_until(lambda: not SERVICE.is_running(home) or state.running(home) is not None, START_SECONDS)
    for insist in (False, True):
        if not SERVICE.is_running(home):
            return
        # From inside a container or sandbox, that number may be some other process's.
        running = state.running(home)
        if running and _is_service(running.pid):
            processes.ask_to_end(running.pid, insist=insist)
            wait_until(lambda: not SERVICE.is_running(home), STOP_SECONDS)
    if SERVICE.is_running(home):
        raise FlexError("the service could not be stopped from here", hint="run this outside any sandbox or container")


def _is_service(pid: int) -> bool:
    return ("service", "run") in pairwise(processes.command_line(pid))
