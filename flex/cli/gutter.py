"""A file with the host, date and request beside its lines, for `flex why --blame`."""

import itertools
import textwrap
from typing import Any

from flex.base.home import Home
from flex.base.times import local_day
from flex.cli import columns
from flex.cli.columns import BLUE, BOLD, CYAN, FAINT, GREEN, MAGENTA, PLAIN, YELLOW, Screen, left, one_line, widest
from flex.cli.conversation import reading
from flex.cli.output import printable

Row = dict[str, Any]
Author = tuple[str, str, str]
"""Who, when and why. Calls that agree in these are shown as one."""

NARROWEST, WIDEST = 34, 64
INDENT = "  "
COLOURS = (CYAN, GREEN, MAGENTA, YELLOW, BLUE)


def show(home: Home, file: Row, origins: list[Row], lines: list[Row]) -> None:
    screen = Screen(home)
    path = one_line(home.shorten(file["path"]))
    shown = [screen.styled(f"{path}: recorded edits hold {file['by_agents']}", BOLD), ""]
    authors = {origin["origin"]: _author(origin) for origin in origins}
    if not screen.is_terminal:
        columns.write(shown + _each_with_its_own(screen, authors, lines))
        return
    shown += _in_runs(screen, authors, lines)
    shown += ["", screen.line(("For the story of one line: flex why PATH:LINE", FAINT))]
    reading.through_pager(home, shown)


def _author(origin: Row) -> Author:
    day = local_day(origin["created_at"])
    if origin["commit"]:
        return f"git {origin['commit'][:7]}", day, one_line(origin["subject"])
    return columns.short_host(origin["host"]), day, one_line(origin["prompt"])


def _each_with_its_own(screen: Screen, authors: dict[int, Author], lines: list[Row]) -> list[str]:
    """Return lines that make sense alone, as `grep` gives them."""
    gutters = {origin: " ".join(author) for origin, author in authors.items()}
    width = widest(list(gutters.values()), WIDEST)
    digits = len(str(lines[-1]["line"])) if lines else 0
    return [
        screen.line((left(gutters.get(line["origin"], ""), width), PLAIN), (_code(line, digits), PLAIN))
        for line in lines
    ]


def _in_runs(screen: Screen, authors: dict[int, Author], lines: list[Row]) -> list[str]:
    """Name the author once for each run of lines, and let the request flow down beside them."""
    width = min(max(NARROWEST, screen.width * 2 // 5), WIDEST) if authors else 0
    digits = len(str(lines[-1]["line"])) if lines else 0
    colours = dict(zip(dict.fromkeys(authors.values()), itertools.cycle(COLOURS)))
    shown = []
    for author, run in _runs(authors, lines):
        style, gutter = FAINT, []
        if author:
            style = FAINT if author[0].startswith("git ") else colours[author]
            gutter = _flowed(author, width, len(run))
        gutter += [""] * (len(run) - len(gutter))
        for line, beside in zip(run, gutter, strict=True):
            bar = screen.styled("│" if author else " ", style)
            code = columns.cut(_code(line, digits), screen.width - width - 1).replace("|", bar, 1)
            shown.append(f"{screen.styled(left(beside, width), style)} {code}")
    return shown


def _runs(authors: dict[int, Author], lines: list[Row]) -> list[tuple[Author | None, list[Row]]]:
    """Group neighbouring lines by their author. A blank line has none, and stays with those above it."""
    runs: list[tuple[Author | None, list[Row]]] = []
    for line in lines:
        author = authors.get(line["origin"])
        if runs and (author == runs[-1][0] or not line["text"].strip()):
            runs[-1][1].append(line)
        else:
            runs.append((author, [line]))
    return runs


def _flowed(author: Author, width: int, height: int) -> list[str]:
    """Return at most `height` lines. The last holds all that is left, for the caller to cut."""
    text = " ".join(author)
    # Wide characters take two columns, which textwrap does not know.
    characters = width * len(text) // columns.width_of(text)
    wrapped = textwrap.wrap(text, characters, subsequent_indent=INDENT)
    if len(wrapped) > height:
        rest = text
        for line in wrapped[: height - 1]:
            rest = rest.removeprefix(line.strip()).lstrip()
        wrapped[height - 1 :] = [rest if height == 1 else INDENT + rest]
    return wrapped


def _code(line: Row, digits: int) -> str:
    return f"{line['line']:{digits}} | {printable(line['text']).expandtabs(4)}".rstrip()
