"""Lays out a turn: calls that follow each other are shown as one run, which folds if it is long."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from markupsafe import Markup

from flex.base import phrases
from flex.history.presets.transcript.model import Call, Diff, Message
from flex.serve.ui.highlight import highlighted, highlighted_lines, language_of
from flex.serve.ui.wording import relative
from flex.text.excerpts import clipped

LONGEST_OPEN_RUN = 4
SUBJECT_CHARACTERS = 300
_NOUNS = {
    **dict.fromkeys(("shell", "powershell"), "command"),
    **dict.fromkeys(("edit", "write", "delete"), "edit"),
    **dict.fromkeys(("grep", "list"), "look-up"),
    "read": "read",
    "web": "web request",
    "agent": "sub-agent",
}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_LEADING_CD = re.compile(r"\Acd [\w./~-]+ && ")
_LINE_CLASSES = {"+": "added", "-": "removed", " ": "kept"}


@dataclass
class Run:
    steps: list[Message]
    is_work: bool
    """Its steps are calls and thoughts, not words for the reader."""

    @property
    def is_folded(self) -> bool:
        return self.is_work and len(self.steps) > LONGEST_OPEN_RUN

    @property
    def summary(self) -> str:
        nouns = Counter(_NOUNS.get(step.call.action, "call") if step.call else "thought" for step in self.steps)
        if nouns["call"] and len(nouns) > 1:
            nouns["other call"] = nouns.pop("call")
        return ", ".join(phrases.count(number, noun) for noun, number in nouns.items())

    @property
    def failed(self) -> int:
        return sum(step.call.success is False for step in self.steps if step.call)

    @property
    def diffs(self) -> list[Diff]:
        """Those that took effect."""
        calls = [step.call for step in self.steps if step.call and step.call.success is not False]
        return [diff for call in calls for diff in call.diffs]


def runs(steps: list[Message]) -> list[Run]:
    grouped = itertools.groupby(steps, lambda step: step.type in ("tool_call", "thinking"))
    return [Run(list(group), is_work) for is_work, group in grouped]


def changed_lines(diffs: list[Diff], sign: str) -> int:
    return sum(diff.count(sign) for diff in diffs)


def subject(message: Message, folder: str | None) -> str:
    """Return a folded call's line. A leading `cd` would push what the command does out of sight."""
    return clipped(relative(_LEADING_CD.sub("", message.text), folder), SUBJECT_CHARACTERS)


def output(text: str, call: Call) -> Markup:
    """Return a call's output without a terminal's colour codes, and in those of its language if that is known."""
    language = ""
    if call.action == "read" and call.file and call.success:
        language = language_of(call.file)
    elif text.startswith("diff --git "):
        language = "diff"
    return highlighted(_COLOUR_CODE.sub("", text).strip("\n"), language)


def hunk_lines(hunk: list[tuple[str, str]], path: str) -> list[tuple[str, Markup]]:
    """Return each line's class and HTML."""
    coloured = highlighted_lines([text for _, text in hunk], language_of(path))
    return [(_LINE_CLASSES[sign], html) for (sign, _), html in zip(hunk, coloured, strict=True)]
