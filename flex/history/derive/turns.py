"""A session as turns, and what kind of work each one was."""

from __future__ import annotations

import re

from flex.base.system.paths import name_of
from flex.text.excerpts import READ_CHARACTERS, excerpt

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

CUE_CHARACTERS = 600
"""People and agents both say first what a message is about."""
TERSE_CHARACTERS = 30
OUTLINE_TURNS = 12

_FAULT = re.compile(
    r"\b(?:fix(?:e[sd]|ing)?|bugs?|buggy|broke|broken|breaks|crash\w*|fail(?:s|ed|ing|ure)|regress\w+|traceback|flaky"
    r"|wrong|incorrect\w*|off by|hangs|leak(?:s|ing)|panic\w*|throws|(?:an|this|the|same) (?:error|exception)"
    r"|(?:not|n't|stopped) work\w*)\b|\w(?:error|exception):|\berror:"
)
_MENDED = re.compile(r"\b(?:fixed|root cause|the (?:bug|fix|cause|problem) (?:is|was))\b")
DECISION = re.compile(
    r"\b(?:decided|decision (?:is|was)|chose|opted|settled on|from now on|go(?:ing)? with|went with"
    r"|stick(?:ing)? (?:with|to)|let'?s (?:use|keep|drop|switch|stay)|we(?:'ll| will) (?:use|keep|drop)"
    r"|i(?:'d)? recommend|switch(?:ed|ing)? to)\b"
    r"|\bdecision:|\b(?:instead|rather than)\b[^.\n]{0,150}\b(?:because|since)\b"
)
_CHORE = re.compile(r"\b(?:commit|push|merge|rebase|deploy|release|install|rename|delete|remove)\b")
_QUESTION = re.compile(r"[?？]|^\W*(?:why|how|what|where|which|explain|find|investigate|review|look)\b")
_FINDING = re.compile(r"\b(?:found|turns out|because|caused by|the reason|comes from|is defined|lives in)\b")


class Turn:
    """A prompt, and all that followed up to the next."""

    def __init__(self, n: int, prompt: str) -> None:
        self.n = n
        self.prompt = prompt
        self.replies: list[tuple[int, str]] = []
        self.calls = 0
        self.changed: dict[str, None] = {}
        """Paths, in the order of their first change."""
        self.category = "note"
        self.is_closed = False
        """Whether its last reply came after all of the main agent's calls."""

    @property
    def outcome(self) -> str:
        return self.replies[-1][1] if self.replies else ""

    @property
    def is_terse(self) -> bool:
        """Whether the prompt is as short as "yes" or "fix it", so that the turn before says what is meant."""
        return len(self.prompt.encode()) < TERSE_CHARACTERS and len(self.prompt.split()) < 4


def read_turns(db: apsw.Connection, s: int) -> list[Turn]:
    """Return the turns of session `s`. A sub-agent's calls count for the turn that they ran in; its words do not."""
    changed: dict[int, list[str]] = {}
    for n, path in db.execute(
        """SELECT n, path FROM _raw_messages m CROSS JOIN _edges_file f USING (n)
        WHERE s = ? AND operation != 'read' AND success IS NOT 0""",
        (s,),
    ):
        changed.setdefault(n, []).append(path)
    turns: list[Turn] = []
    for n, kind, agent_id, text in db.execute(
        f"""SELECT n, type, agent_id, CASE WHEN type != 'tool_call' THEN
            (SELECT substr(content, 1, {READ_CHARACTERS}) FROM _raw_chunks c WHERE c.n = m.n) END
        FROM _raw_messages m
        WHERE s = ? AND (+type = 'tool_call'
            OR (agent_id IS NULL AND +type IN ('user_prompt', 'agent_prompt', 'command', 'assistant')))
        ORDER BY +timestamp, position, n""",
        (s,),
    ):
        if kind not in ("tool_call", "assistant"):
            turns.append(Turn(n, text))
            continue
        if not turns:
            # A fork starts in the middle of a turn, and a prompt can be forgotten.
            turns.append(Turn(n, ""))
        if agent_id is None:
            turns[-1].is_closed = kind == "assistant"
        if kind == "assistant":
            turns[-1].replies.append((n, text))
        else:
            turns[-1].calls += 1
            turns[-1].changed.update(dict.fromkeys(changed.get(n, ())))
    for at, turn in enumerate(turns):
        request = turn.prompt
        if at and turn.is_terse and not turns[at - 1].changed:
            request = f"{turn.prompt} {turns[at - 1].prompt}"
        turn.category = _category(turn, request)
    return turns


def _category(turn: Turn, prompt: str) -> str:
    asked, answered = prompt[:CUE_CHARACTERS].lower(), turn.outcome[:CUE_CHARACTERS].lower()
    if turn.changed and (_FAULT.search(asked) or _MENDED.search(answered)):
        return "bugfix"
    if DECISION.search(asked) or DECISION.search(answered):
        return "decision"
    if turn.changed or (turn.calls and _CHORE.search(asked[:80]) and not _QUESTION.search(asked)):
        return "change"
    if answered and (turn.calls or (_QUESTION.search(asked) and _FINDING.search(answered))):
        return "discovery"
    return "note"


def outline(turns: list[Turn]) -> str | None:
    """Return a line for each of the turns that did most, in the session's own words."""
    spoken = [turn for turn in turns if turn.replies or turn.calls] or turns
    # The first turn and the last always stay.
    by_importance = sorted(spoken[1:-1], key=_importance)
    left_out = set(by_importance[OUTLINE_TURNS - 2 :])
    return "\n".join(_line(turn) for turn in spoken if turn not in left_out) or None


def _importance(turn: Turn) -> tuple[bool, int, int]:
    """Sort decisions and fixes first, and then the turns that changed most files and made most calls."""
    return turn.category not in ("decision", "bugfix"), -len(turn.changed), -turn.calls


def _line(turn: Turn) -> str:
    said = " -> ".join(filter(None, (excerpt(turn.prompt, 90), excerpt(turn.outcome, 110))))
    first_changed = list(turn.changed)[:3]
    names = ", ".join(name_of(path)[:60] for path in first_changed)
    return f"{turn.category}: {said}" + (f" [{names}]" if names else "")
