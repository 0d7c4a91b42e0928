"""Lets a person choose a session from a list that follows what they type."""

from functools import partial
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output import create_output

from flex.base.errors import FlexError
from flex.cli import usual_forms
from flex.cli.columns import BOLD, CYAN, FAINT, Screen, one_line
from flex.cli.session_lines import lines_of
from flex.cli.sessions import Listing

Row = dict[str, Any]

BATCH = 16
"""Sessions are read this many at a time, as the list is scrolled."""
TALLEST = 24
MARKER = "> "


class Picker:
    def __init__(self, listing: Listing, verb: str) -> None:
        self._listing = listing
        self._verb = verb
        self._typed = Buffer(multiline=False, on_text_changed=lambda _: self._start_again())
        self._rows: list[Row] = []
        self._total: int | None = None
        """None until the search has run. That is left to the drawing, so keys typed ahead cost one search."""
        self._chosen = self._top = 0
        self._problem = ""
        prompt = BeforeInput(f"{verb.capitalize()} which session? ", style="bold")
        windows = [
            Window(BufferControl(self._typed, input_processors=[prompt]), height=1),
            Window(FormattedTextControl(lambda: ANSI("\n".join(self._lines()))), dont_extend_height=True),
        ]
        self._application: Application[Row | None] = Application(
            Layout(HSplit(windows)),
            key_bindings=self._keys(),
            erase_when_done=True,
            # It takes stderr when stdout is a file, as in `flex show --format md > session.md`.
            output=create_output(always_prefer_tty=True),
        )
        # How long Escape waits to see whether it begins an arrow key.
        self._application.ttimeoutlen = 0.05

    def choose(self) -> Row | None:
        """Return the session's row, or None if the person left."""
        # A missing or damaged cell is an error for the command, not a line in the list.
        self._read_more()
        if not self._rows:
            raise FlexError("there are no sessions yet", hint="`flex status` shows what has been read")
        return self._application.run()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        steps = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -BATCH // 2, "pagedown": BATCH // 2}
        for key, step in steps.items():
            keys.add(key)(partial(self._move, step))

        @keys.add("tab")
        def widen(_: KeyPressEvent) -> None:
            self._listing.everywhere = not self._listing.everywhere
            self._start_again()

        @keys.add("enter")
        def accept(event: KeyPressEvent) -> None:
            self._read_to(self._chosen)
            if self._rows:
                event.app.exit(result=self._rows[self._chosen])

        @keys.add("escape", eager=True)
        @keys.add("c-c")
        @keys.add("c-d")
        def leave(event: KeyPressEvent) -> None:
            event.app.exit(result=None)

        return keys

    def _start_again(self) -> None:
        self._rows, self._total, self._problem = [], None, ""
        self._chosen = self._top = 0

    def _move(self, step: int, _: KeyPressEvent) -> None:
        self._read_to(self._chosen + step)
        self._chosen = max(0, min(self._chosen + step, len(self._rows) - 1))

    def _read_to(self, last: int) -> None:
        try:
            while self._total is None or len(self._rows) < min(last + 1, self._total):
                self._read_more()
        except FlexError as error:
            self._total, self._problem = len(self._rows), error.message

    def _read_more(self) -> None:
        before = len(self._rows)
        answer = self._listing.ask(usual_forms.as_text(self._typed.text), BATCH, offset=before)
        self._rows += answer.rows
        self._total = before + answer.cuts.arguments.get("limit", len(answer.rows))

    def _lines(self) -> list[str]:
        size = self._application.output.get_size()
        screen = Screen(self._listing.home, on_stderr=True)
        screen.width = size.columns - len(MARKER) - 1
        # The line that is typed in, and the one below the list, take two.
        height = max(3, min(TALLEST, size.rows) - 2)
        self._read_to(self._chosen + height // 2)
        self._top = max(min(self._top, self._chosen), self._chosen - height + 1)
        near = self._rows[self._top : self._chosen + height]
        entries = lines_of(near, screen, with_project=not self._listing.project)
        while sum(map(len, entries[: self._chosen - self._top + 1])) > height:
            del entries[0]
            self._top += 1
        lines: list[str] = []
        for at, entry in enumerate(entries, self._top):
            if len(lines) + len(entry) > height:
                break
            marker = screen.styled(MARKER, f"{BOLD};{CYAN}") if at == self._chosen else " " * len(MARKER)
            lines += [marker + entry[0], *(" " * len(MARKER) + line for line in entry[1:])]
        return [*lines, " " * len(MARKER) + screen.line((self._status(), FAINT))]

    def _status(self) -> str:
        if self._problem:
            return one_line(self._problem)
        place = one_line(self._listing.project) or "all projects"
        parts = [f"{self._chosen + 1} of {self._total} in {place}" if self._rows else f"none in {place}"]
        if self._listing.project:
            parts.append("Tab: all projects")
        elif self._listing.everywhere:
            parts.append("Tab: this one")
        return "   ".join([*parts, f"Enter: {self._verb}", "Esc: leave"])
