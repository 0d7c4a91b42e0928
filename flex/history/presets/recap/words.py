"""The parts of a recap that quote the session: its goal, its decisions and its last replies."""

from __future__ import annotations

import re
from typing import Any

from flex.history.derive.turns import Turn
from flex.query.cuts import WHOLE, Cuts
from flex.query.member import Member
from flex.text.excerpts import clipped, sentences, without_directives
from flex.text.go_aheads import is_go_ahead

Rows = list[dict[str, Any]]

LATEST_REQUESTS = 5
EARLIER_REQUESTS = 8
FIRST_CHARACTERS = 3_000
REQUEST_CHARACTERS = 700
EARLIER_CHARACTERS = 200
REPLY_CHARACTERS = 1_500
PROPOSAL_CHARACTERS = 600
TYPED_CHARACTERS = 700
"""A longer prompt is mostly pasted, so its wording is not the user's own."""
DECISIONS = 6
LINE_CHARACTERS = 260
REMARKS = 3

_INSTRUCTS = re.compile(
    r"\b(?:always|never|from now on|make sure|only stop|keep going|until done|after each|for each|every time|loop"
    r"|as you go|meaningful commits|no need to|before (?:you )?(?:commit|push)\w*|i(?:'ll)? handle)\b"
    r"|(?:^|[.,;\n-] ?|please |but |and )(?:don['’]?t|do not|only)\b"
)
_AGREES = re.compile(r"\W*(?:y\w?es|yeah|yep|ok(?:ay)?|sure|go (?:for|ahead|with)|do |let'?s do|option)\b|\W*\d\b")
_AGENT_CHOSE = re.compile(
    r"\b(?:i|we)(?:'ve| have)? (?:decided|chose|opted|settled on|went with)\b|^decision:"
    r"|(?:^|\b(?:i'm|i am|we're) )going with\b(?! (?:that|this|it)\b)"
)
_USER_CHOSE = re.compile(
    _AGENT_CHOSE.pattern + r"|\b(?:let'?s|we(?:'ll| will| should)|i(?:'d| would) rather(?: we)?) (?:just )?"
    r"(?:use|keep|drop|switch|stay|stick|go with)\b|^(?:go|stick) with\b|\bfrom now on\b"
)
_UNSURE = re.compile(r"^[(\[>\"“]|[?:]$|\b(?:if|maybe|perhaps|presumably|probably|might|whether|wonder)\b")
_BLANK_LINES = re.compile(r"[ \t]*\n\s*\n")


def goal(member: Member, turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    """Return the first request, those that say how to work, those that set much work going, and the latest."""
    numbered = {turn: number for number, turn in enumerate(turns, 1) if turn.prompt}
    requests = [turn for turn in numbered if _is_request(turn)] or list(numbered)
    if not requests:
        return []
    latest = requests[1:][-LATEST_REQUESTS:]
    earlier = [turn for turn in requests[1:-LATEST_REQUESTS] if not is_go_ahead(turn.prompt)]
    earlier.sort(key=lambda turn: (not _instructs(turn), -len(turn.changed), -turn.calls))
    chosen = {requests[0], *cuts.first(earlier, EARLIER_REQUESTS, "earlier requests", whole), *latest}
    rows = []
    for turn in sorted(chosen, key=numbered.__getitem__):
        room = REQUEST_CHARACTERS if turn in latest or _instructs(turn) else EARLIER_CHARACTERS
        room = FIRST_CHARACTERS if turn is requests[0] else room
        text = member.db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (turn.n,)).get
        before = turns[numbered[turn] - 2] if numbered[turn] > 1 else None
        rows.append(
            {
                "turn": numbered[turn],
                "asked": _opening(text, room, "requests", cuts, whole),
                "in_reply_to": _proposal(before) if before and turn in latest[-2:] and _agrees(turn) else None,
            }
        )
    return rows


def _is_request(turn: Turn) -> bool:
    """Return whether the prompt says something. A bare "yes" does only if it set the agent to work."""
    is_shell_or_bare_command = turn.prompt.startswith("!") or (re.fullmatch(r"/\S+", turn.prompt) and not turn.calls)
    return not is_shell_or_bare_command and (not turn.is_terse or turn.calls > 0 or _instructs(turn))


def _instructs(turn: Turn) -> bool:
    return len(turn.prompt) <= TYPED_CHARACTERS and _INSTRUCTS.search(turn.prompt.lower()) is not None


def _agrees(turn: Turn) -> bool:
    return is_go_ahead(turn.prompt) or (len(turn.prompt) < 120 and _AGREES.match(turn.prompt.lower()) is not None)


def _proposal(turn: Turn) -> str | None:
    """Return the end of a reply, which is where an agent makes the offer that "yes, do 2" takes up."""
    text = _BLANK_LINES.sub("\n", without_directives(turn.outcome).strip()) if turn.is_closed else ""
    if len(text) <= PROPOSAL_CHARACTERS:
        return text or None
    end = text[-PROPOSAL_CHARACTERS:]
    return "…" + (end.partition("\n")[2] or end.partition(" ")[2])


def _opening(text: str, room: int, what: str, cuts: Cuts, whole: int) -> str:
    """Return a text with its lines, since a list loses its sense without them. A long one is cut after a sentence."""
    text = _BLANK_LINES.sub("\n", text.strip())
    if whole or len(text) <= room:
        return text
    cuts.add(f"characters of long {what}", room, len(text), {WHOLE: 1})
    end = max(text.rfind("\n", 0, room), text.rfind(". ", 0, room) + 1)
    opening = text[:end] + " …" if end > room // 2 else clipped(text[: room + 1], room - 1)
    # What is asked about a pasted text, or offered after a report, stands in the last line.
    last_line = text.rpartition("\n")[2]
    if len(last_line) < min(LINE_CHARACTERS, len(text) - room):
        return f"{opening}\n{last_line}"
    return opening


def decisions(member: Member, turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    """Return the sentences in which someone says outright what they chose."""
    found: dict[str, tuple[int, str]] = {}
    for turn in turns:
        spoken = [(n, text, "agent", _AGENT_CHOSE) for n, text in turn.replies]
        if len(turn.prompt) <= TYPED_CHARACTERS:
            spoken.insert(0, (turn.n, turn.prompt, "user", _USER_CHOSE))
        for n, text, by, chose in spoken:
            for sentence in sentences(text) if _may_choose(text) else ():
                if chose.search(sentence.lower()) and not _UNSURE.search(sentence.lower()):
                    found[clipped(sentence, LINE_CHARACTERS)] = (n, by)
    latest = cuts.last(list(found.items()), DECISIONS, "decisions", whole)
    return [{"by": by, "text": text, "id": member.id_of(n)} for text, (n, by) in latest]


def _may_choose(text: str) -> bool:
    lowered = text.lower()
    return len(text) <= TYPED_CHARACTERS or any(cue in lowered for cue in ("deci", "chose", "opted", "ed on", " with"))


def last_replies(member: Member, turns: list[Turn], cuts: Cuts, whole: int) -> Rows:
    """Return the last closing reply, after the remarks of a turn that has none. The newest comes first."""
    answered = [(number, turn) for number, turn in enumerate(turns, 1) if turn.replies]
    rows: Rows = []
    for number, turn in reversed(answered[-2:]):
        # An earlier reply says little once much has been done since.
        if rows and (not turn.is_closed or len(answered[-1][1].replies) > 3 * REMARKS):
            break
        room = REPLY_CHARACTERS if turn.is_closed else REQUEST_CHARACTERS
        for n, text in reversed(turn.replies[-1:] if turn.is_closed else turn.replies[-REMARKS:]):
            said = _opening(without_directives(text), room, "replies", cuts, whole)
            rows.append({"text": said, "id": member.id_of(n), "turn": number, "closes_turn": turn.is_closed})
        if turn.is_closed:
            break
    return rows
