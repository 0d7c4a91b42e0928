"""Lines of columns for a terminal. They are laid out by hand, since importing rich takes longer than their queries."""

from __future__ import annotations

import os
import sys
import unicodedata

from flex.cli.output import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

    Cell = tuple[str, str]
    """A text and its style."""

# The codes of ANSI styles.
PLAIN, BOLD, FAINT, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = "", "1", "2", "31", "32", "33", "34", "35", "36"
SPEAKERS = {"user_prompt": "you", "assistant": "agent", "tool_call": "tool", "agent_prompt": "task"}
GAP = "  "
NARROWEST = 40
UNLIMITED = 1 << 20
"""The width of a pipe, which gets every text whole."""


class Screen:
    """Where the lines go: a terminal, or a pipe."""

    def __init__(self, home: Home, *, on_stderr: bool = False) -> None:
        output = sys.stderr if on_stderr else sys.stdout
        self.is_terminal = output.isatty()
        self.is_coloured = self.is_terminal and not home.env.get("NO_COLOR") and home.env.get("TERM") != "dumb"
        self.width = UNLIMITED
        if self.is_terminal:
            stated = home.env.get("COLUMNS", "")
            columns = int(stated) if stated.isdecimal() else os.get_terminal_size(output.fileno()).columns
            self.width = max(NARROWEST, columns or 80)

    def styled(self, text: str, style: str) -> str:
        if not (self.is_coloured and style and text.strip()):
            return text
        return f"\x1b[{style}m{text}\x1b[0m"

    def line(self, *cells: Cell) -> str:
        """Join cells that are safe to print. What lies beyond the screen's edge is cut off."""
        pieces = []
        room = self.width
        for text, style in cells:
            if room <= 0:
                break
            pieces.append(self.styled(cut(text, room), style))
            room -= width_of(text) + len(GAP)
        return GAP.join(pieces).rstrip()


def write(lines: list[str]) -> None:
    """Print lines from `Screen.line`, whatever the terminal's encoding is."""
    sys.stdout.flush()
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(sys.stdout.encoding or "utf-8", "replace"))
    sys.stdout.buffer.flush()


def one_line(value: object) -> str:
    return " ".join(printable(str(value or "")).split())


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    used = 0
    for at, character in enumerate(text):
        used += _character_width(character)
        if used >= width:
            return text[:at].rstrip() + "…"
    return text


def left(text: str, width: int) -> str:
    """Return the text at exactly that width."""
    text = cut(text, width)
    return text + " " * (width - width_of(text))


def widest(texts: list[str], most: int = UNLIMITED) -> int:
    return min(max(map(width_of, texts), default=0), most)


def short_host(host: str) -> str:
    """Return a host's name for a narrow column. Commands take `claude` too."""
    return "claude" if host == "claude-code" else one_line(host)


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
