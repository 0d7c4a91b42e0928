"""The notes that clearly bear on a prompt, to be put before an agent that did not ask for them."""

from __future__ import annotations

import time

import apsw

from flex.base.errors import FlexError
from flex.notes import trust
from flex.notes.compare import marks
from flex.notes.search import Match, search
from flex.notes.visible import VisibleNotes
from flex.query.caller import Caller
from flex.search.scorer.cues import EVERYDAY_WEIGHT, Cues
from flex.text import fence
from flex.text.item import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.notes.stored import Stored

SECONDS = 0.4
"""For reading changed files, and again for making their vectors."""
MOST = 4
COMPARED = 10
CHARACTERS = 600
CLOSE, RELATED, NOISE = 0.45, 0.28, 0.12
COVER = 0.3
NEAR_BEST = 0.6


def items(home: Home, request: dict[str, Any], room: int, *, vectors: bool) -> list[Item]:
    caller = Caller(request["host"], request["cwd"], {"session": request["session"], "agent": request.get("agent", "")})
    try:
        with VisibleNotes(home, caller, SECONDS) as visible:
            return _items(visible, request["recall"], room, vectors=vectors)
    except (FlexError, OSError, apsw.Error):
        # History is still recalled. Any command for notes says what is wrong.
        return []


def _items(visible: VisibleNotes, prompt: str, room: int, *, vectors: bool) -> list[Item]:
    meaning = None
    if vectors:
        from flex.notes.meaning import load

        meaning = load(visible, [], download=False)
    where = visible.current()
    if not (enabled := trust.is_enabled(visible.home, visible.places.root)):
        own = [f for f, (path, _) in visible.folders.items() if path.startswith(visible.places.user)]
        where += f" AND (f IN ({str(own)[1:-1]}) OR fields ->> 'seal' NOT NULL)"
    matches = search(visible, prompt, where, meaning, time.monotonic() + SECONDS)
    matches = [match for match in matches if enabled or _is_own(visible, match.note)]
    fitting = [match for match in matches if _bears(match)]
    fitting = [match for match in fitting if match.score >= NEAR_BEST * fitting[0].score or match.note.expires]
    fitting.sort(key=lambda match: match.note.expires is None)
    near = [match.note for match in matches[:COMPARED]]
    found = []
    for match in fitting[:MOST]:
        note = match.note
        doubts = [f"may conflict with note {id}" for id in sorted(marks.conflicts(visible, note, near))[:2]]
        doubts += [f"may be stale: {each}" for each in marks.stale(visible, note)[:2]]
        doubts += [f"its file {note.problem}"] if note.problem else []
        why = f"{'words' if match.meaning is None else 'meaning'} {match.score:.2f}"
        item = Item(note.id, note.scope, "note", int(note.updated or note.created or 0), "", why, key_of(note.text))
        lead = f"[{'; '.join(doubts)}] " if doubts else ""
        spare = min(CHARACTERS, room - fence.length(item) - len(lead))
        rest = "… (whole: @notes id=ID)"
        if spare < min(len(note.text), 3 * len(rest)):
            break
        item.text = lead + (note.text if len(note.text) <= spare else note.text[: spare - len(rest)] + rest)
        room -= fence.length(item)
        found.append(item)
    return found


def _is_own(visible: VisibleNotes, note: Stored) -> bool:
    return note.file.startswith(visible.places.user) or trust.is_sealed(visible.home, visible.places.root, note)


def _bears(match: Match) -> bool:
    """Notes are few and chosen, so the bar is lower than for history. One word in common is still mostly chance."""
    wording, note = match.wording, match.note
    telling = wording.telling(note)
    if match.meaning is not None and not NOISE <= match.meaning < (RELATED if telling else CLOSE):
        return match.meaning >= NOISE
    cover = wording.cover(note)
    if sum(cue.weight for cue in wording.matched(note)) >= 1.8 or any(cue.name for cue in telling):
        return cover >= COVER or wording.share_of_note(note) >= COVER
    subject = [cue.root for cue in Cues(note.text[:200]).cues if cue.weight > EVERYDAY_WEIGHT][:3]
    on_subject = any(cue.root in subject or cue.text.lower() in note.tags for cue in telling)
    return bool(telling) and cover >= (COVER if on_subject else 2 * COVER)
