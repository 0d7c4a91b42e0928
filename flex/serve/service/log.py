"""The log of the service or the relay. It names files and counts, never stored text or queries."""

import logging
import logging.handlers
import os
import sys

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.serve.service.background import Background

LOG_BYTES = 1_000_000
log = logging.getLogger("flex.service")


def start_log(home: Home, owner: Background, *, rotate: bool) -> None:
    """Send `log` to the owner's file. Only the main process rotates it; its children follow the name."""
    os.umask(0o077)
    home.make("logs")
    path = owner.log_path(home)
    handlers: list[logging.Handler] = []
    if rotate:
        handlers.append(logging.handlers.RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, errors="replace"))
    else:
        handlers.append(logging.handlers.WatchedFileHandler(path, errors="replace"))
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
    if isinstance(error, FlexError | OSError):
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
