"""The service's main process. It sleeps until a file is written or a check is due."""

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
from flex.base.system import WINDOWS
from flex.cell import registry, store
from flex.cell.after_upgrade import due_cells
from flex.install.program import old_copies
from flex.install.program.layout import stable_command
from flex.kinds import KINDS
from flex.serve.service import jobs, state
from flex.serve.service.background import SERVICE, start_detached
from flex.serve.service.children import Child
from flex.serve.service.keeper import Keeper
from flex.serve.service.log import log, start_log
from flex.serve.service.on_demand import OnDemand
from flex.serve.service.schedule import Schedule
from flex.serve.service.watch import Watcher
from flex.vectors.status import vector_status

TICK_SECONDS = 2.0
GATHER_SECONDS = 0.15
"""A host writes a turn as several lines."""
POLL_SECONDS = 0.7
POLL_SHARE = 0.003
"""Of one core: the larger the history, the longer between polls."""


def run(home: Home) -> None:
    """Serve until told to stop, until the home is gone, or until an upgraded flex takes over this process."""
    lock = SERVICE.lock(home, wait=1)
    if not lock.acquire():
        raise FlexError(f"the service already runs for {home.data}", hint="`flex service stop` ends it")
    SERVICE.clear(home, state.Running)
    home.must_exist = True
    command = stable_command(home)
    os.chdir(os.sep)
    start_log(home, SERVICE, rotate=True)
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
        _go_on_as([command, "service", "run"], {**home.env, "FLEX_HOME": home.data})


def _go_on_as(command: list[str], env: dict[str, str]) -> None:
    if WINDOWS:
        # A process cannot become another there.
        start_detached(command, env)
    else:
        os.execve(command[0], command, env)


def _stop(number: int, frame: FrameType | None) -> None:
    # Safe at any point: an unfinished commit is rolled back.
    sys.exit(0)


class Service:
    def __init__(self, home: Home, command: str) -> None:
        self._home = home
        self._command = command
        self._program = self._program_now()
        self._lock_file = _identity(home.path("locks", SERVICE.name))
        self._settings: object = None
        self._keepers: list[Keeper] = []
        self._alarm, self._ring = socket.socketpair()
        self._watcher = Watcher(wake=lambda: self._ring.sendall(b"!"))
        answerer = OnDemand(home, _listen(home))
        self._embedder = jobs.child(home, jobs.embed)
        self._upgrader = jobs.child(home, jobs.finish_upgrade)
        self._upkeep = {kind: jobs.child(home, jobs.upkeep, kind) for kind in KINDS}
        self._children: list[Child | OnDemand] = [answerer, self._embedder, self._upgrader, *self._upkeep.values()]
        self._schedule = Schedule(home)
        self._next_upkeep = dict.fromkeys(KINDS, 0.0)
        self._model_was_missing = False
        self._next_poll = 0.0
        self._last_poll_cost = 0.0
        now = int(time.time())
        self._state = state.Running(os.getpid(), flex.__version__, service_socket.program_identity(), now, now)

    def serve(self) -> bool:
        """Run until the home is gone. Return True if it ended sooner, to make way for an upgrade."""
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
            SERVICE.clear(self._home, state.Running)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(service_socket.socket_path(self._home))

    def _turn(self) -> None:
        """Do all that is due. To reconcile is to check every cell in full, whatever events have come."""
        settings_changed = self._load_settings()
        # By the wall clock, so that waking from sleep brings a reconcile on.
        since_reconcile = time.time() - self._state.reconciled_at
        reconcile = settings_changed or not 0 <= since_reconcile < state.RECONCILE_SECONDS
        folders = [folder for keeper in self._keepers for folder in keeper.folders]
        if self._watcher.follow(folders, retry=reconcile):
            reconcile = True

        added = self._refresh_cells(reconcile)
        fetched = self._schedule.turn()
        if added or fetched or reconcile:
            self._embed(look_for_model=reconcile)
        if reconcile:
            self._start_upgrader()
            self._start_upkeep()
            old_copies.remove_unless_installing(self._home)
            self._state.reconciled_at = int(time.time())

        failures = {keeper.cell.name: keeper.failure for keeper in self._keepers if keeper.failure}
        failures |= self._schedule.failures
        if reconcile or failures != self._state.failures:
            self._state.folders = len([folder for folder in folders if os.path.isdir(folder)])
            self._state.polling = self._watcher.failure
            self._state.failures = failures
            self._publish()

    def _refresh_cells(self, reconcile: bool) -> int:
        """Read what was written, and return how many chunks were new."""
        now = time.monotonic()
        poll = self._watcher.failure is not None and now >= self._next_poll
        written = self._watcher.take()
        cpu_before = time.process_time()
        added = 0
        for keeper in self._keepers:
            keeper.note(written)
            if reconcile or poll:
                keeper.check_everything()
            if keeper.due:
                added += keeper.work()
        if poll:
            idle_cost = 0 if added else time.process_time() - cpu_before
            # One dear poll, as the first is for its imports, says nothing of the history's size.
            pause = max(POLL_SECONDS, min(idle_cost, self._last_poll_cost) / POLL_SHARE)
            self._last_poll_cost = idle_cost
            self._next_poll = now + min(state.RECONCILE_SECONDS, pause)
        return added

    def _sleep(self) -> None:
        seconds = 0.05 if any(keeper.due for keeper in self._keepers) else TICK_SECONDS
        if self._watcher.failure:
            seconds = min(seconds, max(0.0, self._next_poll - time.monotonic()))
        for child in self._children:
            child.reap()
        ready, _, _ = select.select([self._alarm], [], [], seconds)
        if ready:
            time.sleep(GATHER_SECONDS)
            self._alarm.recv(4096)

    def _load_settings(self) -> bool:
        """Read the list of cells again if it or config.toml has changed, and tell whether one has."""
        settings = [_identity(self._home.path(name), with_time=True) for name in ("registry.db", "config.toml")]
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
        cells = [keeper.cell for keeper in self._keepers if keeper.wants_vectors()]
        if cells and look_for_model and not self._embedder.running:
            with contextlib.suppress(FlexError):
                missing = all(vector_status(self._home, cell).unavailable for cell in cells)
                if self._model_was_missing and not missing:
                    self._embedder.backoff.reset()
                self._model_was_missing = missing
        if cells and not (self._model_was_missing and self._home.offline):
            self._embedder.wake()

    def _start_upgrader(self) -> None:
        with contextlib.suppress(FlexError, OSError, *store.STORAGE_ERRORS):
            if due_cells(self._home):
                self._upgrader.start()

    def _start_upkeep(self) -> None:
        """Start the background work of each kind that asks for it, once its cells have been read."""
        watched = {keeper.cell.kind for keeper in self._keepers}
        behind = {keeper.cell.kind for keeper in self._keepers if keeper.due}
        now = time.monotonic()
        for name in watched - behind:
            with contextlib.suppress(FlexError, OSError, *store.STORAGE_ERRORS):
                if now >= self._next_upkeep[name] and KINDS[name].upkeep_is_due(self._home):
                    self._next_upkeep[name] = now + KINDS[name].upkeep_pause
                    self._upkeep[name].start()

    def _publish(self) -> None:
        # On a full disk the service must still be there when space comes back.
        with contextlib.suppress(OSError, FlexError):
            # An idle service writes this each minute, which must not keep a disk awake.
            SERVICE.save(self._home, self._state, durable=False)

    def _home_is_there(self) -> bool:
        """Tell whether the data folder is still there. A new one does not count: another service may hold its lock."""
        return _identity(self._home.path("locks", SERVICE.name)) == self._lock_file

    def _program_now(self) -> tuple[object, ...]:
        # An upgrade points the command's link elsewhere, or on Windows puts another file in its place.
        command = os.path.realpath(self._command)
        return command, _identity(command), service_socket.program_identity()


def _identity(path: str, *, with_time: bool = False) -> tuple[int, ...] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return (stat.st_ino, stat.st_mtime_ns) if with_time else (stat.st_ino,)


def _listen(home: Home) -> socket.socket | None:
    """Open the socket for queries, in a folder that only the user can enter."""
    try:
        os.chmod(home.make("run"), 0o700)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(service_socket.socket_path(home))
        listener = service_socket.listen(home)
    except OSError as error:
        log.warning("no socket (%s); each agent session will load the model itself", error)
        return None
    return listener
