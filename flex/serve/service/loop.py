"""The service's main process. It sleeps until a file is written, a query comes or a check is due."""

import contextlib
import os
import select
import signal
import socket
import sys
import time
from types import FrameType

import flex
from flex.base import service_socket
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import registry, store
from flex.cell.rescan.background import due_cells
from flex.history.derive import update
from flex.install.program.layout import stable_command
from flex.kinds import KINDS
from flex.serve.service import state, tidier
from flex.serve.service.children import Backoff, Child
from flex.serve.service.keeper import Keeper
from flex.serve.service.log import log, start_log
from flex.serve.service.schedule import Schedule
from flex.serve.service.watch import Watcher
from flex.vectors.status import vector_status

TICK_SECONDS = 2.0
GATHER_SECONDS = 0.15
"""A host writes a turn as several lines."""
RECONCILE_SECONDS = 60.0
ENRICH_SECONDS = 300.0
"""At least this long between two runs, since each one makes the whole graph again."""
POLL_SECONDS = 0.7
POLL_SHARE = 0.003
"""Of one core: the larger the history, the longer between polls."""


def run(home: Home) -> None:
    """Serve until told to stop, until the home is gone, or until an upgraded flex takes over this process."""
    lock = Lock(home, state.LOCK, wait=1)
    if not lock.acquire():
        raise FlexError(f"the service already runs for {home.data}", hint="`flex service stop` ends it")
    state.clear(home, state.Running)
    home.must_exist = True
    command = stable_command(home)
    os.chdir(os.sep)
    start_log(home, rotate=True)
    signal.signal(signal.SIGTERM, _stop)
    service = Service(home, command)
    try:
        log.info("started: flex %s, process %d", flex.__version__, os.getpid())
        upgraded = service.serve()
    except Exception:
        log.exception("the service failed")
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        service.close()
        lock.release()
    if upgraded and os.access(command, os.X_OK):
        os.execve(command, [command, "service", "run"], {**home.env, "FLEX_HOME": home.data})


def _stop(number: int, frame: FrameType | None) -> None:
    # Safe at any point: an unfinished commit is rolled back.
    sys.exit(0)


class Service:
    def __init__(self, home: Home, command: str) -> None:
        self._home = home
        self._command = command
        self._program = self._program_now()
        self._lock_file = _identity(home.path("locks", state.LOCK))
        self._settings: object = None
        self._keepers: list[Keeper] = []
        self._alarm, self._ring = socket.socketpair()
        self._watcher = Watcher(wake=lambda: self._ring.sendall(b"!"))
        self._listener = _listen(home)
        descriptors = [self._listener.fileno()] if self._listener else []
        self._answerer = Child("answerer", home, Backoff(first=1, longest=300), descriptors)
        self._embedder = Child("embedder", home, Backoff(first=300, longest=6 * 3600))
        self._enricher = Child("enricher", home, Backoff(first=300, longest=6 * 3600))
        self._schedule = Schedule(home)
        self._tidier = Child("tidier", home, Backoff(first=300, longest=6 * 3600))
        self._rescanner = Child("rescanner", home, Backoff(first=300, longest=6 * 3600))
        self._children = (self._answerer, self._embedder, self._enricher, self._tidier, self._rescanner)
        self._next_enrich = 0.0
        self._model_was_missing = False
        self._next_poll = 0.0
        now = int(time.time())
        self._state = state.Running(os.getpid(), flex.__version__, service_socket.program_identity(), now, now)

    def serve(self) -> bool:
        """True if it ended to make way for an upgrade."""
        self._publish()
        while self._home_is_there():
            if self._program_now() != self._program:
                log.info("flex was upgraded or removed; stepping aside")
                return True
            self._turn()
            self._sleep()
        return False

    def close(self) -> None:
        for child in self._children:
            child.stop()
        self._schedule.stop()
        self._watcher.stop()
        if self._home_is_there():
            log.info("stopped")
            state.clear(self._home, state.Running)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(service_socket.socket_path(self._home))

    def _turn(self) -> None:
        now = time.monotonic()
        # By the wall clock, so that waking from sleep brings one on.
        reconcile = self._load_settings() or not 0 <= time.time() - self._state.reconciled_at < RECONCILE_SECONDS
        folders = [folder for keeper in self._keepers for folder in keeper.folders]
        reconcile |= self._watcher.follow(folders, retry=reconcile)
        poll = self._watcher.failure is not None and now >= self._next_poll
        written = self._watcher.take()
        spent, added = time.process_time(), 0
        for keeper in self._keepers:
            keeper.note(written)
            if reconcile or poll:
                keeper.check_everything()
            if keeper.due:
                added += keeper.work()
        if poll:
            idle_cost = 0 if added else time.process_time() - spent
            self._next_poll = now + min(RECONCILE_SECONDS, max(POLL_SECONDS, idle_cost / POLL_SHARE))
        if self._schedule.turn() or added or reconcile:
            self._embed(look_for_model=reconcile)
        failures = {keeper.cell.name: keeper.failure for keeper in self._keepers if keeper.failure}
        failures |= self._schedule.failures
        if reconcile:
            self._enrich()
            with contextlib.suppress(FlexError, OSError, *store.STORAGE_ERRORS):
                if due_cells(self._home):
                    self._rescanner.wake()
                if tidier.is_due(self._home):
                    self._tidier.wake()
            self._state.reconciled_at = int(time.time())
        if reconcile or failures != self._state.failures:
            self._state.folders = sum(map(os.path.isdir, folders))
            self._state.polling, self._state.failures = self._watcher.failure, failures
            self._publish()

    def _sleep(self) -> None:
        seconds = 0.05 if any(keeper.due for keeper in self._keepers) else TICK_SECONDS
        if self._watcher.failure:
            seconds = min(seconds, max(0.0, self._next_poll - time.monotonic()))
        for child in self._children:
            child.reap()
        waiting = [self._alarm]
        # While the answerer runs it takes the connections itself.
        if self._listener and not self._answerer.running and self._answerer.backoff.over:
            waiting.append(self._listener)
        ready, _, _ = select.select(waiting, [], [], seconds)
        if self._listener in ready:
            self._answerer.wake()
        if self._alarm in ready:
            time.sleep(GATHER_SECONDS)
            self._alarm.recv(4096)

    def _load_settings(self) -> bool:
        """True if the cells or config.toml changed."""
        settings = [_identity(self._home.path(name), content=True) for name in ("registry.db", "config.toml")]
        if settings == self._settings:
            return False
        self._settings = settings
        try:
            cells = registry.list_cells(self._home)
        except (FlexError, OSError) as error:
            log.error("cannot list the cells: %s", error)
            cells = []
        self._keepers = [
            Keeper(self._home, cell) for cell in cells if cell.watch and cell.module and cell.kind in KINDS
        ]
        self._schedule.follow([keeper.cell for keeper in self._keepers])
        return True

    def _embed(self, *, look_for_model: bool) -> None:
        cells = [keeper.cell for keeper in self._keepers if keeper.lacks_vectors()]
        if cells and look_for_model and not self._embedder.running:
            with contextlib.suppress(FlexError):
                missing = all(vector_status(self._home, cell).unavailable for cell in cells)
                if self._model_was_missing and not missing:
                    self._embedder.backoff.reset()
                self._model_was_missing = missing
        if cells and not (self._model_was_missing and self._home.offline):
            self._embedder.wake()

    def _enrich(self) -> None:
        if time.monotonic() < self._next_enrich or any(keeper.due for keeper in self._keepers):
            return
        with contextlib.suppress(FlexError, OSError):
            if self._keepers and update.is_due(self._home):
                self._next_enrich = time.monotonic() + ENRICH_SECONDS
                self._enricher.wake()

    def _publish(self) -> None:
        # On a full disk the service must still be there when space comes back.
        with contextlib.suppress(OSError, FlexError):
            state.save(self._home, self._state)

    def _home_is_there(self) -> bool:
        """Also false for a new folder in its place, where another service may hold a new lock."""
        return _identity(self._home.path("locks", state.LOCK)) == self._lock_file

    def _program_now(self) -> tuple[str, str]:
        return os.path.realpath(self._command), service_socket.program_identity()


def _identity(path: str, *, content: bool = False) -> tuple[int, ...] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return (stat.st_ino, stat.st_mtime_ns) if content else (stat.st_ino,)


def _listen(home: Home) -> socket.socket | None:
    """In a folder that only the user can enter."""
    try:
        os.chmod(home.make("run"), 0o700)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(service_socket.socket_path(home))
        listener = socket.socket(socket.AF_UNIX)
        service_socket.at_socket(home, listener.bind)
        os.chmod(service_socket.socket_path(home), 0o600)
        listener.listen(64)
    except (OSError, AttributeError) as error:
        log.warning("no socket (%s); each agent session will load the model itself", error)
        return None
    return listener
