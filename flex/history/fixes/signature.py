"""What makes an error the same one again: its words and codes, without the places, times and counts that vary."""

from __future__ import annotations

import re

from flex.base.system.paths import name_of
from flex.text.fulltext import spaced

READ_CHARACTERS = 200_000
LINE_CHARACTERS = 2_000
MOST_WORDS = 24
EXACT, LOOSE = "exact", "loose"

_STATUS = re.compile(r"(?:Error: )?Exit code -?\d+|</?tool_use_error>|\x1b\[[0-9;]*[A-Za-z]")
_COMPLAINT = re.compile(
    r"(?i)error|fail|exception|panic|fatal|denied|refused|not found|no such|cannot|undefined|not permitted|too many"
    r"|timed out|^\S+:\d+:\d+: (?!warning|note)"
)
_PASSING = re.compile(r"(?i)(?:=== RUN|--- PASS|ok\s|\S*\s?warning\b)")
_GENERIC = frozenset({"error", "errors", "fail", "failed", "failure", "failures", "fatal", "exit", "status", "code"})
_BEFORE_CODE = frozenset({"http", "status", "code", "errno", "error", "err", "signal", "returned", "response", "exit"})
_HTTP_VERSION = re.compile(r"(?i)\bhttp/[\d.]+")
_PIECE = re.compile(r"""[^\s"'`()\[\]<>{},;=]+""")
_PLACE = re.compile(r"://|\.\w+:\d|^[\d.:]*\d[.:]\d[\d.:]*\W*$|^[0-9a-f]{8}-[0-9a-f]{4}-")
"""An address, a line of a file, a time or version, or a UUID."""
_WORD = re.compile(r"[^\W_]+")
_VARYING = re.compile(r"\d.*|(?=.*\d)(?:[0-9a-f]{7,}|\w{20,})")
_NAMED_CODE = re.compile(r"[a-z]{1,3}\d{3,5}")
_REASON = re.compile(
    r"bad|unauthorized|forbidden|not|method|request|conflict|gone|payload|unprocessable|too|internal|service|gateway"
    r"|client|server"
)
"""The first word of what follows a status, as in `404 Not Found`."""


class Signature:
    """One line of an error."""

    def __init__(self, line: str) -> None:
        self.line = line[:LINE_CHARACTERS]
        self.words: list[str] = []
        self.codes: set[str] = set()
        """Statuses and the like. Errors that differ in one are never the same."""
        self._with_files: list[str] = []
        pieces = _PIECE.findall(_HTTP_VERSION.sub("http", self.line).lower())
        for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
            if not _PLACE.search(piece):
                self._take(piece, following)

    def _take(self, piece: str, following: str) -> None:
        is_path = "/" in piece or "\\" in piece
        if is_path:
            piece = name_of(piece)
        for word in _WORD.findall(spaced(piece)):
            if not is_path and self._is_code(word, following):
                self.codes.add(word)
            elif _VARYING.fullmatch(word):
                continue
            self._with_files.append(word)
            if not is_path:
                self.words.append(word)

    def _is_code(self, word: str, following: str) -> bool:
        if not word.isdigit():
            return bool(_NAMED_CODE.fullmatch(word))
        is_announced = bool(self.words) and self.words[-1] in _BEFORE_CODE
        is_http_status = len(word) == 3 and word[0] in "45" and (not following or _REASON.fullmatch(following))
        return len(word) <= 5 and bool(is_announced or is_http_status)

    @property
    def key(self) -> str:
        """Equal for two lines that are the same error."""
        return " ".join(self._with_files)

    def cause(self) -> Signature | None:
        """Return the last clause of an error that callers have wrapped in their own words, if it can stand alone."""
        clauses = re.split(r": |\] ", self.line)
        for start in reversed(range(1, len(clauses))):
            cause = Signature(": ".join(clauses[start:]))
            if len(set(cause.words) - _GENERIC) >= 4:
                return cause
        return None

    def find_in(self, text: str) -> tuple[str, str] | None:
        """Return the line of `text` that is most like this error, and whether it is `EXACT` or `LOOSE`.

        It is exact if it holds the key, and loose if it only has all of the words and codes.
        """
        if not self.words:
            line = next((line for line in text.split("\n") if self.line.lower() in line.lower()), None)
            return (line.strip(), EXACT) if line else None
        wanted = set(self.words[:MOST_WORDS]) | self.codes
        telling = max(wanted, key=len)
        loose = None
        for line in text.split("\n"):
            at = line.lower().find(telling)
            if at < 0:
                continue
            piece = _STATUS.sub("", line[max(0, at - LINE_CHARACTERS // 2) : at + LINE_CHARACTERS]).strip()
            other = Signature(piece)
            if f" {self.key} " in f" {other.key} ":
                return piece, EXACT
            if loose is None and wanted <= set(other.words):
                loose = piece, LOOSE
        return loose


def signature_of(output: str) -> Signature:
    """Return the signature of the error in a command's output, or in text that someone pasted."""
    return Signature(main_line(output) or output)


def complains(line: str) -> bool:
    return bool(_COMPLAINT.search(line)) and not _PASSING.match(line)


def main_line(output: str) -> str:
    """Return the first line that says what went wrong, or else the last. A traceback says it after its frames."""
    lines = _STATUS.sub("", output[:READ_CHARACTERS]).split("\n")
    for at in reversed(range(len(lines))):
        if lines[at].startswith("Traceback (most recent call last)"):
            if ending := next((line for line in lines[at + 1 :] if line[:1].strip()), None):
                return ending.strip()
            break
    lines = [line for line in map(str.strip, lines) if line]
    complaints = [line for line in lines if complains(line)]
    for line in complaints:
        if set(Signature(line).words) - _GENERIC:
            return line
    return next(iter(complaints or lines[-1:]), "")
