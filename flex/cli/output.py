"""Data goes to stdout, notes to stderr."""

from __future__ import annotations

import json
import sys

from flex.base.errors import FlexError
from flex.text.direction import WITHOUT_TURNS

_CONTROLS = dict.fromkeys([*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)], "\ufffd") | {0x0D: ""} | WITHOUT_TURNS


def printable(text: str) -> str:
    """Stored text without the control characters that could drive a terminal, or turn the text around."""
    return text.translate(_CONTROLS)


def emit(data: object) -> None:
    """Print JSON, in UTF-8 whatever the locale."""
    text = json.dumps(data, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
    if not text.isascii():
        # JSON escapes only the first 32 control characters; terminals obey these too.
        for code in (*range(0x80, 0xA0), *WITHOUT_TURNS):
            text = text.replace(chr(code), f"\\u{code:04x}")
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")


def say(text: str) -> None:
    """Print for a person, whatever the text holds and whatever the terminal's encoding is."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def respond(data: object, text: str, *, as_json: bool) -> None:
    if as_json:
        emit(data)
    else:
        say(text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def confirm(question: str, *, yes: bool) -> None:
    """Return only if the user agrees. Without a terminal nothing is asked, and `--yes` is needed."""
    if yes:
        return
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise FlexError(f"{question} Nothing was changed.", hint="run it again with --yes to confirm")
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise FlexError("nothing was changed")
