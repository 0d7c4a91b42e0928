"""Words recalled turns as items that fit their room."""

from __future__ import annotations

from flex.history.project import ProjectCell, Said
from flex.history.recall.exchange import Exchange
from flex.search.scorer.excerpt import excerpt, passage
from flex.search.scorer.reversals import later_word
from flex.text import fence
from flex.text.fence import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PASSAGE = 540
ANSWERS = (900, 400)
"""The characters of the best answer's excerpt, and of each other's."""
FEWEST_CHARACTERS = 40


def answers(turns: list[Exchange], cells: list[ProjectCell], weights: list[float], room: int) -> list[Item]:
    """Return the sentences that bear on a question which the agent has nothing else to answer from."""
    items: list[Item] = []
    for turn in turns:
        wanted = ANSWERS[1] if items else ANSWERS[0]
        # A runner-up keeps only what it cannot be understood without.
        item = _item(turn, cells, lambda said, size: excerpt(said, weights, size), wanted, room, is_brief=bool(items))
        if item is None:
            break
        room -= fence.length(item)
        items.append(item)
    return items


def passages(
    turns: list[Exchange], cells: list[ProjectCell], weights: list[float], room: int, ending: str
) -> list[Item]:
    """Return a stretch of each turn, for an agent that is at work. Each ends in `ending`."""
    items: list[Item] = []
    for turn in turns:
        item = _item(turn, cells, lambda said, size: passage(said, weights, size), PASSAGE, room - len(ending))
        if item is None:
            break
        item.text += ending
        room -= fence.length(item)
        items.append(item)
    return items


def _item(
    exchange: Exchange,
    cells: list[ProjectCell],
    quote: Callable[[Said, int], str],
    wanted: int,
    room: int,
    *,
    is_brief: bool = False,
) -> Item | None:
    said = exchange.said
    why = f"words {said.cover:.2f}"
    if said.cosine is not None:
        why += f", meaning {said.cosine:.2f}"
    item = Item(said.id, said.where.cell.module, said.kind, said.time, "", why, key_of(said.text))
    spare = room - fence.length(item)
    words = quote(said, wanted)
    before = exchange.before(is_brief=is_brief) if said.kind == "assistant" else ""
    later = exchange.undoing() or later_word(cells, words, said.time)
    after = exchange.branch() if is_brief or said.kind == "summary" else exchange.after()
    if len(before + words + after + later) > spare:
        # In a small room the subject, the branch and the reversal come before the rest.
        after = exchange.branch()
        left = spare - len(before + after + later)
        if left < FEWEST_CHARACTERS:
            return None
        words = quote(said, min(wanted, left))
    item.text = before + words + after + later
    return item
