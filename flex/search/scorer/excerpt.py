"""The sentences of a turn that bear most on a prompt."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.turns import Turn

LONGEST_SENTENCE = 320
NEIGHBOUR = 0.5
"""A sentence gains this share of the score of the one before it, which it often explains or answers."""
PASSAGE = 1.0
GAP = " … "


def excerpt(turn: Turn, weights: list[float], room: int) -> str:
    text = turn.text
    if len(whole := " ".join(text.split())) <= room:
        return whole
    spans = _sentences(text, min(LONGEST_SENTENCE, room - 2 * len(GAP)))
    scores = _scores(turn, weights, spans)
    chosen: list[int] = []
    room -= len(GAP)
    for at in sorted(range(len(spans)), key=lambda at: -scores[at]):
        cost = spans[at][1] - spans[at][0] + (1 if at - 1 in chosen or at + 1 in chosen else len(GAP))
        if cost <= room and (scores[at] > 0 or not chosen or at - 1 in chosen):
            chosen.append(at)
            room -= cost
    pieces = [(" " if at - 1 in chosen or not at else GAP) + text[spans[at][0] : spans[at][1]] for at in sorted(chosen)]
    return " ".join("".join([*pieces, "" if len(spans) - 1 in chosen else GAP]).split())


def opening(text: str, room: int) -> str:
    whole = " ".join(text[: 4 * room].split())
    return whole if len(whole) <= room else (whole[: room - 1].rpartition(" ")[0] or whole[: room - 1]) + "…"


def _scores(turn: Turn, weights: list[float], spans: list[tuple[int, int]]) -> list[float]:
    held: list[set[int]] = [set() for _ in spans]
    at = 0
    for place, cue in turn.hits:
        while at < len(spans) - 1 and spans[at][1] <= place:
            at += 1
        held[at].add(cue)
    total = sum(weights) or 1
    own = [sum([weights[cue] for cue in cues]) / total for cues in held]
    scores = [
        score + NEIGHBOUR * before + NEIGHBOUR**2 * after
        for score, before, after in zip(own, [0, *own], [*own[1:], 0], strict=False)
    ]
    for start, stop, cosine in turn.passages:
        for at, span in enumerate(spans):
            if start <= (span[0] + span[1]) // 2 < stop:
                scores[at] += PASSAGE * max(cosine, 0)
    return scores


def _sentences(text: str, longest: int) -> list[tuple[int, int]]:
    """Start and stop of each sentence or line that is more than a rule or a list's number."""
    marked = text.replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n").replace("。", "\n")
    spans, start = [], 0
    for line in marked.split("\n"):
        stop = start + len(line) + (text[start + len(line) : start + len(line) + 1] == "。")
        at = start + len(line) - len(line.lstrip())
        while stop - at > longest:
            cut = text.rfind(" ", at + longest // 2, at + longest)
            spans.append((at, cut if cut > 0 else at + longest))
            at = spans[-1][1]
        if stop - at > 3 and any(map(str.isalnum, text[at:stop])):
            spans.append((at, stop))
        start += len(line) + 1
    return spans or [(0, longest)]
