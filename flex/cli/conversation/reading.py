"""A conversation as a person reads it."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from flex.base.home import Home
from flex.base.phrases import session_title
from flex.base.system import programs
from flex.cli.columns import SPEAKERS, Screen, one_line
from flex.cli.output import printable

Row = dict[str, Any]

LONGEST_WRAPPED = 5_000
# ANSI styles, written directly: a long session has too many lines for a layout engine.
TITLE, YOU, AGENT, FAINT, FAILED, FOUND, PLAIN = "1", "1;32", "1;36", "2", "31", "7", ""
SPEAKER_STYLES = {"user_prompt": YOU, "command": YOU, "assistant": AGENT}


def write_plain(about: Row, messages: list[Row]) -> None:
    sys.stdout.buffer.writelines(f"{line}\n".encode() for _, _, line in _lines(about, messages))


def page(home: Home, about: Row, messages: list[Row], *, start: str) -> None:
    """Show the conversation in the user's pager, which `less` opens at the message `start`."""
    screen = Screen(home)
    lines: list[str] = []
    first = None
    for id_, style, line in _lines(about, messages):
        if id_ == start and first is None:
            first, style = len(lines), FOUND
        if style == PLAIN:
            lines += _wrapped(line, screen.width)
        else:
            lines.append(screen.styled(line, style))
    through_pager(home, lines, first)


def through_pager(home: Home, lines: list[str], first: int | None = None) -> None:
    """Print lines that are safe for a terminal, in the user's pager if they fill the screen."""
    columns, rows = shutil.get_terminal_size()
    text = "".join(f"{line}\n" for line in lines).encode(sys.stdout.encoding, errors="replace")
    fills_screen = len(lines) + len(text) // columns >= rows
    command = _pager(home, first) if fills_screen and sys.stdin.isatty() else None
    if command is None:
        sys.stdout.buffer.write(text)
    else:
        run_in_front(command, text=text)


def run_in_front(command: Sequence[str] | str, *, text: bytes | None = None, env: dict[str, str] | None = None) -> int:
    """Run a program that takes over the terminal, and return its exit code."""
    # Ctrl-C is the program's: to leave before it would strand the terminal in raw mode.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run(command, input=text, env=env, check=False).returncode
    finally:
        signal.signal(signal.SIGINT, before)


def _wrapped(line: str, columns: int) -> list[str]:
    """Break a line between words. The pager breaks what is left."""
    if not columns < len(line) < LONGEST_WRAPPED:
        return [line]
    indent = line[: min(len(line) - len(line.lstrip()), columns // 2)]
    return textwrap.wrap(line, columns, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _pager(home: Home, first_line: int | None) -> list[str] | None:
    try:
        command = shlex.split(home.env.get("PAGER", "less"))
    except ValueError:
        return None
    if not command or not programs.find(command[0]):
        return None
    if os.path.basename(command[0]) == "less":
        command.append("-R")
        if first_line:
            command.append(f"+{first_line}g")
    return command


def _lines(about: Row, messages: list[Row]) -> Iterator[tuple[str | None, str, str]]:
    """Yield each line's message, style and text."""
    yield None, TITLE, _one_line(session_title(about["title"]))
    yield None, FAINT, _one_line(about["host"], about["project"], _utc(about["started_at"]), about["session_id"])
    after_a_call = False
    for message in messages:
        is_call = message["type"] == "tool_call"
        if not (is_call and after_a_call):
            yield None, PLAIN, ""
        after_a_call = is_call
        styled = _call(message) if is_call else _speech(message)
        for style, line in styled:
            yield message["id"], style, line


def _speech(message: Row) -> Iterator[tuple[str, str]]:
    kind, by_a_sub_agent = message["type"], message["agent_id"] and f"(sub-agent {message['agent_id']})"
    style = SPEAKER_STYLES.get(kind, FAINT)
    yield style, _one_line(SPEAKERS.get(kind, kind), by_a_sub_agent, message["created_at"])
    # Indented, so that stored text cannot pass for a heading.
    yield from _indented(message["content"], "  ", FAINT if kind == "thinking" else PLAIN)


def _call(message: Row) -> Iterator[tuple[str, str]]:
    failed = message["success"] == 0
    yield FAILED if failed else FAINT, "  > " + _one_line(message["content"], failed and "(failed)")
    yield from _indented(message.get("tool_input"), "    in  ", FAINT)
    yield from _indented(message.get("file_body"), "    | ", FAINT)


def _indented(text: str | None, prefix: str, style: str) -> Iterator[tuple[str, str]]:
    if not text:
        return
    for line in printable(text).rstrip().split("\n"):
        yield style, (prefix + line).rstrip()


def _utc(stored: str | None) -> str | None:
    return stored and f"{stored} UTC"


def _one_line(*pieces: object) -> str:
    return "  ".join(one_line(piece) for piece in pieces if piece)
