"""Cuts a match down to the sentences that bear most on the query."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.search.scorer.scores import Match

    Span = tuple[int, int]

LONGEST_SENTENCE = 320
SHORTEST_ALONE = 30
NEIGHBOUR = 0.5
"""A sentence gains this share of the score of the one before it, which it often explains or answers."""
LEAD = 160
"""A reply opens with its conclusion, in about this many characters."""
FROM_THE_START = 0.15
"""A later stretch must be this much better, as replies end in what was run and what might be next."""
GAP = " … "


def excerpt(match: Match, weights: list[float], room: int) -> str:
    """Return one line of at most `room` characters. `weights` are those of the query's terms."""
    one_line = " ".join(match.text.split())
    if len(one_line) <= room:
        return one_line
    spans = _sentences(match.text, min(LONGEST_SENTENCE, room - 2 * len(GAP)))
    chosen = _choose(spans, _scores(match, weights, spans), room - len(GAP))
    pieces = []
    for index in sorted(chosen):
        follows_on = index == 0 or index - 1 in chosen
        start, stop = spans[index]
        pieces += [" " if follows_on else GAP, match.text[start:stop]]
    if len(spans) - 1 not in chosen:
        pieces.append(GAP)
    return " ".join("".join(pieces).split())


def passage(match: Match, weights: list[float], room: int) -> str:
    """Return a message's first words and its best unbroken stretch, as one line of at most `room` characters.

    A reader who did not ask for it cannot make sense of scattered sentences.
    """
    if len(whole := _plain(match.text)) <= room:
        return whole
    spans = _sentences(match.text, min(LONGEST_SENTENCE, room // 2))
    texts = [_plain(match.text[start:stop]) for start, stop in spans]
    lead = _stop_of_run(texts, 0, min(LEAD, room // 3))
    left = room - 2 * len(GAP)
    runs = [(0, _stop_of_run(texts, 0, left))]
    left -= len(" ".join(texts[:lead]))
    held = _terms_held(match, spans)
    runs += [(start, _stop_of_run(texts, start, left)) for start in range(lead + 1, len(texts)) if held[start]]

    def worth(run: Span) -> float:
        terms = set().union(*held[:lead], *held[run[0] : run[1]])
        middle = (spans[run[0]][0] + spans[run[1] - 1][1]) // 2
        cosines = [cosine for first, last, cosine in match.passages if first <= middle < last]
        cover = sum([weights[term] for term in terms]) / (sum(weights) or 1)
        return cover + max(cosines, default=0) / 4 + (0 if run[0] else FROM_THE_START)

    start, stop = max(runs, key=worth)
    before = [*texts[:lead], GAP] if start else []
    after = [GAP] if stop < len(texts) else []
    return " ".join(" ".join([*before, *texts[start:stop], *after]).split())


def _stop_of_run(texts: list[str], start: int, room: int) -> int:
    stop = start
    while stop < len(texts) and (room := room - len(texts[stop]) - 1) >= 0:
        stop += 1
    return stop


def _plain(text: str) -> str:
    """Return the text on one line, without Markdown's marks and the targets of its links."""
    # Only a prompt that gets an item pays for this import.
    import re

    text = re.sub(r"\[([^\[\]\n]{1,200})\]\((?:/|https?:)[^()\s]{0,400}\)", r"\1", text)
    text = re.sub(r"(?<![\w/*])\*\*(?![\s/])([^*\n]{1,300})(?<!\s)\*\*", r"\1", text)
    return " ".join(re.sub(r"(?m)^ *(?:#+ |```\w*)", "", text).split())


def opening(text: str, room: int) -> str:
    """Return the start of a text as one line of at most `room` characters."""
    one_line = " ".join(text[: 4 * room].split())
    if len(one_line) <= room:
        return one_line
    cut = one_line[: room - 1]
    return (cut.rpartition(" ")[0] or cut) + "…"


def _choose(spans: list[Span], scores: list[float], room: int) -> set[int]:
    """Return the best sentences that fit. One without a score is taken only first, or after a chosen one."""
    chosen: set[int] = set()
    for index in sorted(range(len(spans)), key=lambda index: -scores[index]):
        start, stop = spans[index]
        has_neighbour = index - 1 in chosen or index + 1 in chosen
        cost = stop - start + (1 if has_neighbour else len(GAP))
        # A heading or a scrap says nothing by itself.
        stands_alone = scores[index] > 0 and stop - start >= SHORTEST_ALONE
        is_wanted = stands_alone or not chosen or index - 1 in chosen
        if is_wanted and cost <= room:
            chosen.add(index)
            room -= cost
    return chosen


def _scores(match: Match, weights: list[float], spans: list[Span]) -> list[float]:
    """Score each sentence by its own terms, its neighbours' terms, and the cosines of the passages that hold it."""
    total = sum(weights) or 1
    covers = [sum([weights[term] for term in terms]) / total for terms in _terms_held(match, spans)]
    scores = [
        cover + NEIGHBOUR * before + NEIGHBOUR**2 * after
        for cover, before, after in zip(covers, [0, *covers], [*covers[1:], 0], strict=False)
    ]
    for passage_start, passage_stop, cosine in match.passages:
        for index, (start, stop) in enumerate(spans):
            if passage_start <= (start + stop) // 2 < passage_stop:
                scores[index] += max(cosine, 0)
    return scores


def _terms_held(match: Match, spans: list[Span]) -> list[set[int]]:
    held: list[set[int]] = [set() for _ in spans]
    sentence = 0
    for place, term in match.hits:
        while sentence < len(spans) - 1 and spans[sentence][1] <= place:
            sentence += 1
        held[sentence].add(term)
    return held


def _sentences(text: str, longest: int) -> list[Span]:
    """Return the start and stop of each sentence or line that is more than a rule or a list's number."""
    # Each replacement keeps the length, so a place in `marked` is the same place in `text`.
    marked = text.replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n").replace("。", "\n")
    spans = []
    line_start = 0
    for line in marked.split("\n"):
        stop = line_start + len(line)
        start = stop - len(line.lstrip())
        if text.startswith("。", stop):
            stop += 1
        while stop - start > longest:
            cut = text.rfind(" ", start + longest // 2, start + longest)
            if cut <= 0:
                cut = start + longest
            spans.append((start, cut))
            start = cut
        if stop - start > 3 and any(map(str.isalnum, text[start:stop])):
            spans.append((start, stop))
        line_start += len(line) + 1
    return spans or [(0, longest)]
