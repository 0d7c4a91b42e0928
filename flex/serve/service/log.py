"""The log of the service or the relay. It names files and counts, never stored text or queries."""

import logging
import logging.handlers
import os
import sys
from io import TextIOWrapper

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import files
from flex.base.system.privacy import DeniedError
from flex.serve.service.background import Background

LOG_BYTES = 1_000_000
log = logging.getLogger("flex.service")


class _SharedLog(logging.FileHandler):
    """A log that several processes write, and that one of them may rename meanwhile."""

    def _open(self) -> TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", errors="replace", opener=files.open_shared)


class _RotatingLog(_SharedLog, logging.handlers.RotatingFileHandler):
    pass


class _FollowedLog(_SharedLog, logging.handlers.WatchedFileHandler):
    pass


def start_log(home: Home, owner: Background, *, rotate: bool) -> None:
    """Send `log` to the owner's file. Only the main process rotates it; its children follow the name."""
    os.umask(0o077)
    home.make("logs")
    path = owner.log_path(home)
    handlers: list[logging.Handler] = []
    if rotate:
        handlers.append(_RotatingLog(path, maxBytes=LOG_BYTES, backupCount=1))
    else:
        handlers.append(_FollowedLog(path))
    if rotate and sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # A full disk must not turn every log line into a traceback.
    logging.raiseExceptions = False


def cause(error: Exception) -> str:
    """Return one line that is safe to log: the message of an unexpected error could quote stored text."""
    if isinstance(error, FlexError | OSError | DeniedError):
        return str(error).partition("\n")[0]
    return f"internal error: {type(error).__name__}"


def read_lines(home: Home, owner: Background) -> list[str]:
    """Return all that is kept of the log, oldest first."""
    lines: list[str] = []
    for path in (owner.log_path(home) + ".1", owner.log_path(home)):
        if os.path.exists(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                lines += file.read().splitlines()
    return lines
