"""Words a call for an answer: what was asked, what the agent said, and the code that it wrote."""

from __future__ import annotations

from flex.history.edits.changes import gist
from flex.history.presets.why import matching
from flex.history.presets.why.tracing import changes_of
from flex.text.excerpts import clipped, excerpt, sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.history.presets.why.call import Call
    from flex.history.presets.why.requests import Prompt

ROOM = 3_600
"""Characters of prompts and explanations, shared among the rows that are shown."""
STORY_COLUMNS = ("prompt", "earlier_prompt", "proposal", "follow_up", "explanation", "conclusion")
LINE_CHARACTERS = 200
CONTEXT = 2


def length_for(rows: int) -> int:
    """Return how long each text may be in an answer with that many rows."""
    return max(120, min(600, ROOM // max(rows, 1) // 3))


def story(call: Call, length: int) -> dict[str, str | None]:
    """Return the `STORY_COLUMNS` of a call."""

    def typed(prompt: Prompt | None) -> str | None:
        return excerpt(prompt.text, length) if prompt else None

    before, after = excerpt(call.said_before(), length), excerpt(call.said_last(), length)
    return {
        "prompt": typed(call.request.asked),
        "earlier_prompt": typed(call.request.earlier),
        "proposal": _ending(call.proposal(), length // 2),
        "follow_up": typed(call.request.follow_up),
        "explanation": before or after,
        "conclusion": after if before else None,
    }


def _ending(text: str | None, length: int) -> str | None:
    """Return the last sentences that fit, since a reply ends with what it offers to do."""
    ending = ""
    for sentence in reversed(sentences(text or "")):
        if ending and len(ending) + len(sentence) > length:
            break
        ending = f"{sentence} {ending}"
    return clipped(ending, length) or None


def drop_repeats(rows: list[dict[str, Any]]) -> None:
    """Give each long text once, since several edits often come of one prompt."""
    for column in ("earlier_prompt", "proposal", "conclusion"):
        seen = set()
        for row in rows:
            text = row[column]
            if text in seen:
                row[column] = None
            seen.add(text)


def written(call: Call, text: matching.Text, numbers: list[int], characters: int, context: int) -> str | None:
    """Return these lines of the file as the call wrote them, with `context` lines of its text on either side."""
    places = text.places_of(numbers)
    for change in reversed(changes_of(call)):
        own = matching.Text(change.new or "")
        found = text.find(own.keys, lambda _: False)
        sources = {line: range(at, at + 1) for line, at in found.items()}
        sources |= text.rewrapped(own.keys, found, matching.SURE_WEIGHT)
        chosen = [at for line in places for at in sources.get(line, ())]
        chosen = chosen or [at for line in places[:1] for at in own.places.get(text.keys[line], ())[:1]]
        if chosen:
            return _quoted(own, chosen, characters, context)
    return gist(changes_of(call), characters)


def _quoted(own: matching.Text, chosen: list[int], characters: int, context: int) -> str:
    start = max(0, chosen[0] - context)
    lines: list[str] = []
    for at in range(start, min(max(chosen) + context + 1, len(own.numbers))):
        if at > chosen[0] + context and characters <= 0:
            return "\n".join([*lines, "…"])
        lines.append(_shortened(own.lines[own.numbers[at] - 1]))
        if at >= chosen[0]:
            characters -= len(lines[-1])
    return "\n".join(lines)


def in_context(text: matching.Text, first: int, last: int, most: int = 12) -> str:
    """Return the file's lines with their numbers and neighbours. The first `most` that were asked for are marked."""
    last = min(last, first + most - 1)
    numbers = range(max(1, first - CONTEXT), min(len(text.lines), last + CONTEXT) + 1)
    width = len(str(numbers[-1]))
    lines = []
    for number in numbers:
        mark = ">" if first <= number <= last else " "
        lines.append(f"{mark} {number:{width}} | {_shortened(text.lines[number - 1])}".rstrip())
    return "\n".join(lines)


def _shortened(line: str) -> str:
    line = line.rstrip()
    return line if len(line) <= LINE_CHARACTERS else line[:LINE_CHARACTERS] + "…"
