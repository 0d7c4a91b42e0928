"""Tells what a person typed from the elements that Claude Code writes into the same record."""

from __future__ import annotations

import re

from flex.history.readers.claude_code.shapes import Content, Outcome
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.values import field

_HOST_ELEMENT = re.compile(
    r"\s*<(?:ide_\w+|system-reminder|command-[\w-]+|local-command-[\w-]+|bash-[\w-]+|task-notification"
    r"|user-prompt-submit-hook|session-start-hook|post-tool-use-hook)>"
)
_HOST_LINE = re.compile(r"\s*(?:\[Request interrupted by user[^\]\n]*\]|Tool loaded\.)\s*")
_CONTEXT = re.compile(r"\s*<(ide_\w+|system-reminder)>")
_REMINDER_START, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_BLANK = re.compile(r"\s*")


def texts(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [text for block in content or () if (text := block if isinstance(block, str) else block.text)]


def typed(pieces: list[str]) -> str:
    """Return what the person typed among the pieces of a prompt."""
    kept = [_without_leading_context(piece) for piece in pieces]
    return "\n\n".join(
        without_reminders(piece) for piece in kept if piece and not piece.isspace() and not _is_hosts(piece)
    )


def _is_hosts(text: str) -> bool:
    """Return whether the text is all the host's. A person who starts with one of its tags goes on in words."""
    return bool(_HOST_LINE.fullmatch(text) or (_HOST_ELEMENT.match(text) and text.rstrip().endswith(">")))


def _without_leading_context(text: str) -> str:
    at = 0
    while opening := _CONTEXT.match(text, at):
        end = text.find(f"</{opening[1]}>", opening.end())
        if end < 0 or text.startswith(f"</{opening[1]}> ", end):
            break
        at = end + len(f"</{opening[1]}>")
    return text[at:].lstrip() if at else text


def without_reminders(text: str) -> str:
    """Return the text without the reminders at its end.

    The host appends notes and hooks' context to results. The same tag in the middle of a file is the file's.
    """
    end = len(text)
    while (closing := text.rfind(_REMINDER_END, max(0, end - 32), end)) >= 0:
        start = text.rfind(_REMINDER_START, 0, closing)
        last = _BLANK.fullmatch(text, closing + len(_REMINDER_END), end)
        if start < 0 or not last or (start and text[start - 1] != "\n"):
            break
        end = start
    return text if end == len(text) else text[:end].rstrip("\n")


def tagged(text: str, tag: str) -> str | None:
    start = text.find(f"<{tag}>")
    if start < 0:
        return None
    start += len(tag) + 2
    end = text.find(f"</{tag}>", start)
    return text[start : end if end >= 0 else None].strip()


def command(text: str) -> str | None:
    """Return a slash or shell command as the user typed it."""
    if text.startswith("<bash-input>"):
        return f"!{tagged(text, 'bash-input')}"
    if text.startswith("<command-") and (name := tagged(text, "command-name")):
        return f"/{name.removeprefix('/')} {tagged(text, 'command-args') or ''}".rstrip()
    return None


def answered(outcome: object) -> str:
    """Return what was typed into the agent's question: answers that are none of its options, and notes on those."""
    if not isinstance(outcome, Outcome) or not outcome.questions:
        return ""
    annotations = outcome.annotations if isinstance(outcome.annotations, dict) else {}
    notes = [field(annotation, "notes") for annotation in annotations.values()]
    return typed_answers({"questions": outcome.questions}, [outcome.answers, notes])
