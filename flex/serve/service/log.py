"""The service's log. It names files and counts, never stored text or queries."""

import logging
import logging.handlers
import os
import sys

from flex.base.errors import FlexError
from flex.base.home import Home

LOG_BYTES = 1_000_000
log = logging.getLogger("flex.service")


def log_path(home: Home) -> str:
    return home.path("logs", "service.log")


def start_log(home: Home, *, rotate: bool) -> None:
    """Only the main process rotates; its children follow the name."""
    os.umask(0o077)
    home.make("logs")
    handlers: list[logging.Handler] = [
        logging.handlers.RotatingFileHandler(log_path(home), maxBytes=LOG_BYTES, backupCount=1, errors="replace")
        if rotate
        else logging.handlers.WatchedFileHandler(log_path(home), errors="replace")
    ]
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
    """One line that is safe to log: the message of an unexpected error could quote stored text."""
    if isinstance(error, FlexError | OSError):
        return str(error).partition("\n")[0]
    return f"internal error: {type(error).__name__}"


def last_lines(home: Home, count: int) -> list[str]:
    lines: list[str] = []
    for path in (log_path(home) + ".1", log_path(home)):
        if os.path.exists(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                lines += file.read().splitlines()
    return lines[-count:]
