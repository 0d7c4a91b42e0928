"""The pulled records that bear on a prompt. Only a machine that has joined a team imports this."""

from __future__ import annotations

import apsw

from flex.base.errors import FlexError
from flex.query.own_project import OwnProject
from flex.search.scorer.cues import Cues
from flex.search.scorer.excerpt import excerpt
from flex.search.scorer.gate import judge
from flex.search.scorer.project import AMONG, Part, numbers_in, open_at_once, own_cells
from flex.search.scorer.settings import Settings
from flex.search.scorer.turns import READ_CHARACTERS, Turn, Wording
from flex.text import fence
from flex.text.item import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.search.scorer.meaning import Meaning

CANDIDATES = 20
MOST = 3
CHARACTERS = 450
NEAR_BEST = 0.6
NOTE_COVER = 0.3
"""Somebody chose to keep a note, so two telling words and this share of the prompt are enough."""
WHOLE = " (whole: @full in the cell {})"

_TURNS = f"""SELECT n, id, iif(kind = 'note', kind, coalesce(type, kind)), timestamp, 0,
    substr(content, 1, {READ_CHARACTERS}), NULL FROM _raw_records JOIN _raw_chunks USING (n) WHERE n {AMONG}"""


class Found(Wording):
    """The records closest to a text, among those that meet a condition on `_raw_records`."""

    def __init__(self, part: Part, cues: Cues, where: str, *values: str | float) -> None:
        self.part = part
        # What this machine shared is recalled from its original.
        select = f"SELECT group_concat(n) FROM _raw_records WHERE NOT original_here AND {where}"
        self.marks = {part: bytearray(part.db.execute("SELECT max(n) + 1 FROM _raw_chunks").get or 0)}
        for n in numbers_in(part.db.execute(select, values).get):
            self.marks[part][n] = 1
        super().__init__(cues, self.marks)

    def turns(self, count: int, meaning: Meaning | None) -> list[Turn]:
        sums: dict[int, float] = {}
        for weight, holders in zip(self.weights, self._holders.get(self.part, ()), strict=False):
            for n in holders:
                sums[n] = sums.get(n, 0) + weight
        numbers = sorted(sums, key=lambda n: (sums[n], n))[-count:]
        numbers += meaning.nearest(count).get(self.part, []) if meaning else []
        turns = [Turn(self.part, *row) for row in self.part.db.execute(_TURNS, (str(numbers),))]
        for turn in turns:
            self._weigh(turn)
        if meaning:
            meaning.measure(self.part, turns)
        return turns

    def meaning(self, home: Home, text: str) -> Meaning | None:
        from flex.search.scorer.meaning import Meaning
        from flex.vectors.models import ModelError

        try:
            return Meaning(home, self.marks, text, {})
        except ModelError:
            return None


def open_part(home: Home, host: str | None) -> Part | None:
    """The team cell, if the host may read it. The caller closes its `db`."""
    access = Settings(home, host).access
    for cell in own_cells(home, "team"):
        if access.allows(cell) and (db := open_at_once(cell)):
            return Part(cell, db, [], [], 0)
    return None


def in_domains(domains: list[str] | None) -> tuple[str, list[str]]:
    """For an agent that is bound to some."""
    if domains is None:
        return "true", []
    return f"(domain IS NULL OR domain IN ({', '.join('?' * len(domains))}))", domains


def items(home: Home, request: dict[str, Any], room: int, known: set[str], *, vectors: bool) -> list[Item]:
    """`known` has the keys of what is being recalled already."""
    cues = Cues(request["recall"])
    if not cues.has_subject or Settings(home, request["host"]).exclusions().may_hold(request["cwd"]):
        return []
    if (part := open_part(home, request["host"])) is None:
        return []
    try:
        folders = [request["cwd"]] if request["cwd"] else request.get("confined_to")
        here = "true" if folders is None else OwnProject(home, folders).records()
        allowed, domains = in_domains(_domains(home, part.db, request))
        found = Found(part, cues, f"{here} AND {allowed}", *domains)
        turns = found.turns(CANDIDATES, found.meaning(home, cues.text) if vectors and found.size else None)
        fitting = [turn for turn in turns if _bears(turn, cues, found.size)]
        return _items(sorted(fitting, key=lambda turn: (-turn.match, turn.id)), found, room, set(known))
    except (FlexError, apsw.Error, UnicodeError):
        # This machine's own memory is still recalled. `flex health` says what is wrong.
        return []
    finally:
        part.db.close(force=True)


def _bears(turn: Turn, cues: Cues, size: int) -> bool:
    return (turn.kind == "note" and turn.telling > 1 and turn.cover >= NOTE_COVER) or judge(cues, [turn], size)[0]


def _items(ranked: list[Turn], found: Found, room: int, known: set[str]) -> list[Item]:
    chosen: list[Item] = []
    for turn in ranked:
        if len(chosen) == MOST or turn.match < NEAR_BEST * ranked[0].match or (key := key_of(turn.text)) in known:
            continue
        known.add(key)
        who = found.part.db.execute("SELECT author || '/' || machine FROM _raw_records WHERE n = ?", (turn.n,)).get
        item = Item(turn.id, f"team:{who}", turn.kind, turn.time, "", f"match {turn.match:.2f}", key)
        spare = min(CHARACTERS, room - fence.length(item))
        whole = WHOLE.format(found.part.cell.name) * (len(turn.text) > spare)
        if spare < min(len(turn.text), 3 * len(WHOLE)):
            break
        item.text = excerpt(turn, found.weights, spare - len(whole)) + whole
        room -= fence.length(item)
        chosen.append(item)
    return chosen


def _domains(home: Home, db: apsw.Connection, request: dict[str, Any]) -> list[str] | None:
    if not db.execute("SELECT 1 FROM _raw_records WHERE domain > '' LIMIT 1").get:
        return None
    from flex.notes.visible import bound_domains

    return bound_domains(home, {name.lower() for name in (request["host"], request.get("agent")) if name})
