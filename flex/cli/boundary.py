"""Turns whatever a command raises into a message and an exit code. Nothing else prints errors."""

from __future__ import annotations

import errno
import io
import os
import sys

from flex.base.errors import FlexError, UsageError
from flex.base.system import WINDOWS, privacy
from flex.cli.output import emit, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Pipe(io.FileIO):
    """A reader that leaves (`| head`) must neither stop a command half way nor change its exit code."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows calls a write to a closed pipe an invalid argument.
            if isinstance(error, BrokenPipeError) or (WINDOWS and error.errno == errno.EINVAL):
                return len(data)
            raise


def _outliving_its_reader(stream: Any) -> Any:
    if stream is None or stream not in (sys.__stdout__, sys.__stderr__) or stream.isatty():
        return stream
    stream.flush()
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    # Python would write Windows' code page, which lacks most letters, and agents read UTF-8.
    encoding = "utf-8" if WINDOWS else stream.encoding
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(pipe, encoding, stream.errors, newline="\n", line_buffering=by_line)


def guarded(command: Callable[[], int], *, as_json: bool) -> int:
    sys.stdout, sys.stderr = map(_outliving_its_reader, (sys.stdout, sys.stderr))
    try:
        code = command()
        sys.stdout.flush()
    except FlexError as error:
        return _report(error, as_json)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        hint = "check the free space and the permissions there, then run the command again"
        return _report(FlexError(f"{place}{error.strerror or error}", hint=privacy.hint_for(error) or hint), as_json)
    except Exception as error:  # noqa: BLE001
        return _report(logged_bug(error), as_json)
    return code


def logged_bug(error: Exception) -> FlexError:
    """Write the traceback to a log, and return a short error: a traceback helps only whoever fixes flex."""
    import traceback

    from flex.base.home import Home

    where = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(where.filename)}:{where.lineno}"
    message = f"internal error: {type(error).__name__} at {place}: {error}"
    try:
        path = os.path.join(Home().make("logs"), "last-crash.log")
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "w", encoding="utf-8", errors="replace") as log:
            traceback.print_exception(error, file=log)
    except (OSError, FlexError):
        return FlexError(message, hint="please report this bug")
    return FlexError(message, hint=f"please report this bug, with {path}")


def _report(error: FlexError, as_json: bool) -> int:
    note(f"flex: {error}")
    if as_json:
        emit({"error": error.message, "hint": error.hint})
    return 2 if isinstance(error, UsageError) else 1
