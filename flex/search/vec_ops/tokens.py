"""Reads the first argument of `vec_ops()`. The user's own words come out exactly as they went in."""

from __future__ import annotations

import re

from flex.base.errors import FlexError

DEFAULT_POOL = 500
DEFAULT_HALF_LIFE = 30.0
MOST_DIVERSE_ROWS = 5000
MOST_SUPPRESSED = 32

_NAMES = ("similar", "suppress", "centroid", "from", "to", "decay", "pool", "diverse")
_SPELLINGS = {name: name for name in _NAMES} | {
    "unlike": "suppress",
    "like": "centroid",
    "recent": "decay",
    "limit": "pool",
}
_TAKES_TEXT = ("similar", "suppress", "from", "to")
_FLAGS = ("diverse", "decay", "recent")
_PROSE = ("like:", "limit:", "recent:")
"""Within text and before a space, these older spellings are only words: "rate limit: exceeded"."""
_USAGE = (
    "the tokens are similar:TEXT, suppress:TEXT, centroid:ID,ID, from:TEXT to:TEXT, decay:DAYS, pool:N and diverse; "
    'text in double quotes is never read as a token: similar:"..."'
)

_WORD = re.compile(r"\S+")
_NAMED = re.compile(r"([A-Za-z]+):")
_QUOTED = re.compile(r"""\s*(?:"((?:[^"]|""|(?!))*+)"|'((?:[^']|''|(?!))*+)')(?=\s|\Z)""")
_IDS = re.compile(r"\s*([^\s,]*+(?:\s*+,\s*+[^\s,]*+|(?!))*+)")
_NUMBER = re.compile(r"[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+")


class Request:
    """What the tokens ask for. They apply in one fixed order, however they were written."""

    def __init__(self) -> None:
        self.similar: str | None = None
        self.centroid: list[str] = []
        self.start: str | None = None
        self.end: str | None = None
        self.suppress: list[str] = []
        self.half_life = 0.0
        self.pool = DEFAULT_POOL
        self.diverse = False
        self.doubts: list[str] = []
        """Words that were taken as text but may have been meant as tokens."""


def parse(text: str, similar: str | None = None) -> Request:
    """Read the tokens. `similar` is the text of the older form of the call, which gives it apart."""
    request = Request()
    request.similar = similar
    place, is_flag = 0, False
    while word := _WORD.search(text, place):
        # One look ahead settles a whole run of flags.
        is_flag = word[0].lower() in _FLAGS and (
            is_flag or request.similar is not None or _text_end(text, word.start(), opening=False) == word.start()
        )
        if is_flag:
            place = _set_flag(request, word)
        elif name := _token_name(word[0]):
            after = word.start() + word[0].index(":") + 1
            if name in _TAKES_TEXT:
                place = _read_text(request, name, text, after)
            elif name == "centroid":
                place = _read_ids(request, text, after)
            else:
                place = _read_number(request, name, text, after)
        elif request.similar is None and (place == 0 or not _intended_token(word[0], bare=True)):
            _refuse_typo(word[0], leading=True)
            place = _read_text(request, "similar", text, word.start())
        else:
            meant = _intended_token(word[0], bare=True)
            hint = f"did you mean {meant}?" if meant else _USAGE
            raise FlexError(f"vec_ops() does not know the token '{word[0][:80]}'", hint=hint)
    _check(request)
    return request


def _token_name(word: str) -> str | None:
    named = _NAMED.match(word)
    if named and not word.startswith(":", named.end()):
        return _SPELLINGS.get(named[1])
    return None


def _set_flag(request: Request, word: re.Match[str]) -> int:
    if word[0].lower() == "diverse":
        request.diverse = True
    else:
        request.half_life = DEFAULT_HALF_LIFE
    return word.end()


def _text_end(text: str, start: int, *, opening: bool = True) -> int:
    """Return where unquoted text stops: at the next token, or at the flags just before that.

    So "a diverse team" is all text. So is "the most recent": the older spelling is too common a word to take.
    """
    end = start
    for word in _WORD.finditer(text, start):
        is_first = opening and end == start
        is_token = _token_name(word[0]) and word[0] not in _PROSE
        # In "similar:from:x" the text is "from:x".
        is_glued = is_first and word.start() == start
        if is_token and not is_glued:
            break
        is_flag = word[0] in ("diverse", "decay") or (end == start and word[0].lower() in _FLAGS)
        if is_first or not is_flag:
            end = word.end()
    return end


def _read_text(request: Request, name: str, text: str, start: int) -> int:
    quoted = _QUOTED.match(text, start)
    end = _text_end(text, start)
    if quoted and (end <= quoted.end() or _only_tokens(text[quoted.end() : end])):
        in_double, in_single = quoted.groups()
        value = in_single.replace("''", "'") if in_double is None else in_double.replace('""', '"')
        end = quoted.end()
    else:
        value = text[start:end].strip()
        words = value.split()
        for word in words[1:]:
            _refuse_typo(word, leading=False)
        request.doubts += [
            f"vec_ops() took '{typed[:80]}' as text; if a token was meant, write {meant}"
            for typed, meant in _lookalikes(words[1:])[:1]
        ]
    if not value.strip():
        raise FlexError(f"vec_ops(): {name}: has no text after it", hint=_USAGE)
    attribute = {"from": "start", "to": "end"}.get(name, name)
    if name == "suppress":
        request.suppress.append(value)
    elif getattr(request, attribute) is None:
        setattr(request, attribute, value)
    else:
        raise FlexError(f"vec_ops() was given {name}: twice", hint=_USAGE)
    return end


def _lookalikes(words: list[str]) -> list[tuple[str, str]]:
    """Return prose that reads like a token, each with that token: `pool=5`, `supress: tests`, `decay 7`."""
    found = []
    for at, word in enumerate(words):
        rest = words[at + 1 : at + 3]
        typed = word
        lacks_colon = len(rest) == 1 and word in ("decay", "pool")
        if rest and word.islower() and (word.endswith(":") or lacks_colon):
            typed = f"{word} {rest[0]}"
            meant = _intended_token(f"{word.removesuffix(':')}:{rest[0]}", bare=False)
        elif word.partition("=")[0] in _NAMES and "=" in word:
            meant = _intended_token(word.replace("=", ":", 1), bare=False)
        else:
            meant = None if rest else _intended_token(word, bare=True)
        if meant:
            found.append((typed, _SPELLINGS.get(meant, meant)))
    return found


def _only_tokens(text: str) -> bool:
    """Return whether what follows a closing quote is meant as tokens, though `_text_end` would take it as text."""
    words = text.split()
    if words[0] in _PROSE:
        return True
    return all(word.lower() in _FLAGS or _intended_token(word, bare=True) for word in words)


def _read_ids(request: Request, text: str, start: int) -> int:
    found = _QUOTED.match(text, start) or _IDS.match(text, start)
    listed = found[found.lastindex or 1] if found else ""
    ids = [chunk_id.strip() for chunk_id in listed.split(",") if chunk_id.strip()]
    if not (found and ids) or (text[start].isspace() and _token_name(ids[0])):
        raise FlexError("vec_ops(): centroid: has no ids after it", hint="list chunk ids, as in centroid:ID,ID")
    request.centroid += ids
    return found.end()


def _read_number(request: Request, name: str, text: str, start: int) -> int:
    word = _WORD.search(text, start)
    value = word[0] if word else ""
    if name == "diverse":
        raise FlexError("vec_ops(): diverse takes no value", hint="write it alone, with no colon")
    is_valid = bool(_NUMBER.fullmatch(value))
    if is_valid and name == "pool":
        is_valid = value.isdigit() and int(value) > 0
    if not word or not is_valid:
        wanted = "a number of days, as in decay:7" if name == "decay" else "a whole number from 1 up, as in pool:50"
        raise FlexError(f"vec_ops(): {name}: needs {wanted}, not '{value[:80]}'", hint=_USAGE)
    if name == "decay":
        request.half_life = float(value)
    else:
        request.pool = int(value)
    return word.end()


def _refuse_typo(word: str, *, leading: bool) -> None:
    """Refuse a misspelt token. Inside text, "error: x" is prose: only `name:value` looks like a token."""
    if (leading or not word.endswith(":")) and (meant := _intended_token(word, bare=False)):
        raise FlexError(
            f"vec_ops() does not know the token '{word.partition(':')[0]}:'",
            hint=f'did you mean {meant}? To search for those very words, quote them: similar:"..."',
        )


def _intended_token(word: str, *, bare: bool) -> str | None:
    """Return the token that a word is a slip away from. With `bare`, a word without a colon may be a flag."""
    if named := _NAMED.match(word):
        name, value = named[1].lower(), word[named.end() :]
        if value.startswith(("/", ":")):
            return None
        for known, meant in _SPELLINGS.items():
            # "line:12" and "tool:Bash" are text: short names count only when the value suits them too.
            suits = meant not in ("decay", "pool") or _NUMBER.fullmatch(value)
            if suits and _is_slip_for(name, known):
                shown = "" if value.startswith(("'", '"')) else value[:40]
                return f"{meant}:{shown}" if meant != "diverse" else meant
    elif bare and word != "delay":
        for flag in _FLAGS:
            if _edit_distance(word.lower(), flag) <= 1:
                return flag
    return None


def _is_slip_for(typed: str, known: str) -> bool:
    """Return whether `typed` is close to a token's name. The longer the name, the more slips are allowed."""
    if len(known) > 6:
        return _edit_distance(typed, known) <= 2
    if len(known) > 4 or known == "pool":
        return _edit_distance(typed, known) <= 1
    return typed == known or (known == "from" and typed in ("form", "frm"))


def _edit_distance(typed: str, known: str) -> int:
    """Return the edits between two words, a swap of neighbours counting as one; 3 for anything further."""
    missing_letters = set(known).difference(typed)
    if abs(len(typed) - len(known)) > 2 or len(missing_letters) > 2:
        return 3
    rows = [list(range(len(known) + 1))]
    for i, letter in enumerate(typed, 1):
        above, row = rows[-1], [i]
        for j, wanted in enumerate(known, 1):
            replacing = 0 if letter == wanted else 1
            edits = min(above[j] + 1, row[-1] + 1, above[j - 1] + replacing)
            if i > 1 and j > 1 and typed[i - 2 : i] == wanted + known[j - 2]:
                edits = min(edits, rows[-2][j - 2] + 1)
            row.append(edits)
        rows.append(row)
    return rows[-1][-1]


def _check(request: Request) -> None:
    if (request.start is None) != (request.end is None):
        raise FlexError("vec_ops(): from: and to: only work together", hint=_USAGE)
    if request.start is not None and request.start == request.end:
        raise FlexError("vec_ops(): from: and to: have the same text, which gives no direction", hint=_USAGE)
    if request.similar is None and not request.centroid and request.start is None:
        raise FlexError("vec_ops() has nothing to search for", hint=_USAGE)
    if request.diverse and request.pool > MOST_DIVERSE_ROWS:
        raise FlexError(f"vec_ops(): diverse chooses at most {MOST_DIVERSE_ROWS} rows", hint="lower pool:")
    if len(request.suppress) > MOST_SUPPRESSED:
        raise FlexError(f"vec_ops() takes at most {MOST_SUPPRESSED} suppress: tokens", hint="join some of their texts")
