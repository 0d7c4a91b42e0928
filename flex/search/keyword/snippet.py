"""The few words around a match. FTS5 cannot make them: it is given segmented text, and keeps none."""

from __future__ import annotations

import re

import apsw

from flex.text import fulltext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.search.keyword.terms import Term

TOKENS = 30
LEAD_TOKENS = 8
REACH = 300
"""Characters on each side of the best place that are looked at closely."""
LONGEST = 400
PLACES_PER_WORD = 20


class Snippets:
    def __init__(self, db: apsw.Connection, wanted: list[Term]) -> None:
        self._tokenizer = db.fts5_tokenizer(fulltext.TOKENIZER[0], list(fulltext.TOKENIZER[1:]))
        self._stems: dict[str, str] = {}
        self._phrases = [
            (stems, term.prefix)
            for term in wanted
            for spelling in term.spellings
            if (stems := [self._stem(word[0]) for word in _words(spelling)])
        ]

    def of_chunk(self, member: Member, n: int) -> str:
        text = member.db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (n,)).get
        if member.has_sessions:
            call = member.db.execute("SELECT input, output FROM _raw_tool_io WHERE n = ?", (n,)).get
            if call is not None:
                tool_input = (call[0] or "").replace("\\n", " ").replace("\\t", " ").replace('\\"', '"')
                text = f"{text}\n{call[1] or ''}\n{tool_input}"
        return self.of_text(text)

    def of_text(self, text: str) -> str:
        middle = self._best_place(text)
        start, end = (0, 8 * REACH) if middle is None else (max(0, middle - REACH), middle + REACH)
        window = text[start:end]
        words = _words(window)[1 if start else 0 :]
        if not words:
            return " ".join(window[:LONGEST].split())
        spans = self._matches(words)
        densest = max(
            spans,
            key=lambda span: len({s[2] for s in spans if 0 <= s[0] - span[0] < TOKENS - LEAD_TOKENS}),
            default=(0,),
        )
        first = max(0, min(densest[0] - LEAD_TOKENS, len(words) - TOKENS))
        last = min(len(words), first + TOKENS) - 1
        begin = at = words[first].start() if first or start else 0
        stop = len(window) if last == len(words) - 1 and end >= len(text) else words[last].end()
        pieces = []
        for low, high, _ in spans:
            if first <= low <= last and words[low].start() >= at:
                pieces += [
                    window[at : words[low].start()],
                    ">>>",
                    window[words[low].start() : words[high].end()],
                    "<<<",
                ]
                at = words[high].end()
        body = " ".join("".join([*pieces, window[at:stop]]).split())
        cut = len(body) > LONGEST or start + max(at, stop) < len(text)
        return ("..." if start or begin else "") + body[:LONGEST] + ("..." if cut else "")

    def _best_place(self, text: str) -> int | None:
        """Where most of the words stand near each other, by plain substring search: texts can be megabytes."""
        lower = text.lower()
        if len(lower) != len(text):
            lower = text.replace("İ", "I").lower()
        places: list[tuple[int, str]] = []
        # A stem may end in a letter that the word lacks: "retry" gives "retri", "making" gives "make".
        roots = {
            stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem for stems, _ in self._phrases for stem in stems
        }
        for root in roots:
            at, found = lower.find(root), 0
            while at >= 0 and found < PLACES_PER_WORD:
                # Inside another word it is no match, unless a capital starts a part of an identifier there.
                if not at or not lower[at - 1].isalnum() or text[at].isupper() or not text[at - 1 : at + 1].isascii():
                    places.append((at, root))
                    found += 1
                at = lower.find(root, at + len(root))
        places.sort()
        best, most = None, 0
        for number, (at, _) in enumerate(places):
            weight = sum(
                map(len, {root for other, root in places[number : number + TOKENS] if other - at < REACH // 2})
            )
            if weight > most:
                best, most = at, weight
        return best

    def _matches(self, words: list[re.Match[str]]) -> list[tuple[int, int, int]]:
        """The first word, last word and phrase of each match."""
        whole = [(self._stem(word[0]), at) for at, word in enumerate(words)]
        parted = [
            (self._stem(part), at)
            for at, word in enumerate(words)
            for part in (word[0].isascii() and not word[0].islower() and fulltext.split_identifier(word[0]).split())
            or [word[0]]
        ]
        spans = set()
        for tokens in (whole, parted) if len(parted) > len(whole) else (whole,):
            stems = [stem for stem, _ in tokens]
            present = set(stems)
            for number, (phrase, prefix) in enumerate(self._phrases):
                size = len(phrase)
                for at in range(len(stems) - size + 1) if prefix or phrase[0] in present else ():
                    end = stems[at + size - 1]
                    if (end.startswith(phrase[-1]) if prefix else end == phrase[-1]) and stems[
                        at : at + size - 1
                    ] == phrase[:-1]:
                        spans.add((tokens[at][1], tokens[at + size - 1][1], number))
        return sorted(spans, key=lambda span: (span[0], -span[1]))

    def _stem(self, word: str) -> str:
        if word not in self._stems:
            utf8 = fulltext.spaced(word).encode(errors="replace")
            tokens = self._tokenizer(utf8, apsw.FTS5_TOKENIZE_AUX, None, include_offsets=False, include_colocated=False)
            self._stems[word] = "".join(map(str, tokens)) or word.lower()
        return self._stems[word]


def _words(text: str) -> list[re.Match[str]]:
    if text.isascii():
        return list(re.finditer("[A-Za-z0-9]+", text))
    if fulltext.spaced(text) is text:
        return list(re.finditer(r"[^\W_]+", text))
    return list(re.finditer(rf"[{fulltext.UNSPACED}]|(?:[^\W_{fulltext.UNSPACED}]|[\u0300-\u036f])+", text))
