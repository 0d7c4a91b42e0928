"""Passwords that a sentence tells: `my password for the staging db is hunter2`, `密码是hunter2`.

Most of what follows the word is no password, so the value itself must look like one.
"""

import itertools

from flex.text.redact import names, values, vocabulary
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import REDACTED, Span, before, on_first_use, pattern, word_set

MOST_WORDS = 8
"""Between the word for a password and its value."""
_REACH = 160
_REST_OF_NAME = pattern(r"[\w-]{0,60}+")
_ASSIGNED = pattern(r"""\ ?:?= | :\ (?!for\ ) | \\{0,7}["']\ (?!is\ )[a-z]""")
_VARIABLE = pattern(r"(?:[$%]|\$\{|/)\w*\Z")
_ALONE = pattern(r"[^\s:=]++[ \t]*+(?:[\r\n]|\Z)")
_SENTENCE_END = pattern(r"(?<![:：\r])[\r\n] | [。！] | \\+[nr] | [.!?](?:\s(?!It'?s\ |It\ is\ )|\Z)")
# Chinese, Japanese, Korean and Thai set no space between their words and a password.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
_IS_UNSPACED = on_first_use(f"[{_UNSPACED}]")
_ASIDE = r"\((?:[A-Za-z]{1,20}+,?\ ){1,9}[A-Za-z]{1,20}+\)"
_PIECE = on_first_use(
    rf"{_ASIDE}|[:=：](?![:=/])|(?:://|[^\s{_UNSPACED}:=])+|[「『]|(?P<unspaced>(?:(?![：「『])[{_UNSPACED}])+)"
)
_VALUE = on_first_use(rf"(?:(?!\\+[nr\"]|</|\x1b)[^\s{_UNSPACED}“”«»]){{1,{values.SAMPLE}}}")
_ANY_VALUE = pattern(r"[!-~]{4}|[0-9\"'“‘«„「『]")
_QUOTED = on_first_use(
    r"""(?:\\{0,7}["']|[`“‘«„「『]|\*\*)\ ?(?P<value>[^\n"'`“”‘’«»」』]{1,100}?)\ ?"""
    r"""(?:\\{0,7}["']|[`“”’»」』]|\*\*)(?![A-Za-z0-9])"""
)
_SIGNS = frozenset((":", "=", "：", "-", "–", "—", "->", "→"))
_LINKS = _SIGNS | vocabulary.LINKS
_COPULAS = frozenset(("is", "was", "是", "为", "為", "は", "는", "это", "—"))
_OTHER_THINGS = word_set("manager library test tests form page dialog screen module feature bug")
"""A password manager is no password."""
_ENDS_THERE = pattern(r"""[ \t]*+(?:[\r\n,;.!)。，]|\\+[nr"]|["']|\Z|です|입니다|이야|\ (?:and|but|for|if)\ )""")
_ENGLISH_ENDING = pattern(r".*(?:ed|ing|ble|ly|ous|ive|less|ful|al|ic|ary|ory|[ae]nt|ion|ness|ity)")
_PROSE = on_first_use(_ASIDE + r"""|[("']?[\w.@'’/:-]+[)"',?]{0,2}|[^\x00-\x7f]|[,*`"'?]{1,3}""")

_NO_PASSWORD = pattern(r"""
    (?i: (?:argon|pbkdf|sha|md|aes|rsa|utf|base|oauth|x|ed|blake|hmac|scram|ipv|tls|ssl|wpa|ntlm|[hre]s
          |rfc|iso|cve|pkcs|fido|python|php|node|java|win|arm|amd|[eu]tf|latin|cp|pep|gh|pr|issue|bug|line|step|v
          |u?int|n?varchar2?)
         (?:[-_#]?v?\d{1,8}[a-z]{0,2})?(?:[-_./](?:\d{1,8}|[a-z]{1,6}\d{0,3})){0,3}
      | (?:socks|snmp|smb|ldap|nfs)v?\d.* | 1password | base64url | bip-?39 | \w{1,3}\d{1,2}[a-z] )
  | [\d.,+<>=~-]+ (?:%|-?[A-Za-z]{1,10}(?:-[a-z]+)?)?                        # an amount, a version or a date
  | [\w./@~-]*\.[A-Za-z][a-z]{0,5}(?::\d+){0,2}(?:/\S*)? | \w+://.* | \.{0,2}/.*  # a file, a host or an address
  | .*(?:%0A|\\t).* | %\d?\$?l{0,2}[sdu].*                                  # a format
  | \(.*\) | ["'`].* | \*\*.* | [a-z]+@ | [&*]?\[.*\].*  # an aside, or a string's end
  | [\w-]+(?:/[\w.-]+){2,}/? | [a-z][\w./-]*:v?\d[\w.-]* | \#\d+ | [A-Z]{2,8}-\d{1,6}
  | [-&*!@$]{0,2}[A-Za-z_][\w.:>-]*(?:\(\d{0,3}\)|\[-?\d{0,3}[\]:].*|[(\[{<](?:[A-Za-z_"'$].*)?)       # a call
  | [A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+ | --?[a-z][a-z-]*(?:=.*)? | [A-Za-z_]+=.*
  | _*[a-z]+\d{0,3}(?:_++[a-z]*+\d{0,3}+)+ | [A-Z]+\d{0,3}(?:_[A-Z\d]+)+ | [Tt]est[A-Z_][\w/]*
""")
_COMMIT = pattern(r"[0-9a-f]{7,12}|[0-9a-f]{40}")


def looks_like_password(value: str) -> bool:
    """Return whether a value looks like a password: letters with digits or marks, and no term, name, path or code."""
    if len(value) < 6 or not any(map(str.isalpha, value)):
        return False
    if REDACTED in value or values.is_placeholder(value):
        return False
    if (values.looks_generated(value) and not values.reads_as_words(value)) or values.generated_end(
        value, 0, Secrecy.CERTAIN
    ):
        return True
    if _NO_PASSWORD.fullmatch(value) or values.reads_as_words(value) or values.is_type(value):
        return False
    return any(each.isdigit() or each in "!@#$%^&*+~?" for each in value) or values.is_random(value)


def secret_in_sentence(text: str, start: int, end: int, level: Secrecy, *, needs_link: bool = True) -> Span | None:
    """Return the secret in the sentence that has a word for one between `start` and `end`."""
    # In `密码hunter2` the letters are the value, and in `password_file` more of the name.
    rest = ""
    if not _IS_UNSPACED.match(text, end - 1) and (found := _REST_OF_NAME.match(text, end)):
        rest = found[0]
    if _VARIABLE.search(before(text, start, 40)):
        return None
    # A plain assignment has been judged as code, by rules that know more about it.
    if names.is_about_the_value(rest) or (level == Secrecy.CERTAIN and _ASSIGNED.match(text, end)):
        return None
    at = end + len(rest)
    return (
        _value_after(text, at, level, needs_link) or _value_before(text, start, level) or _value_below(text, at, level)
    )


def _value_after(text: str, at: int, level: Secrecy, needs_link: bool) -> Span | None:
    sentence_end = _SENTENCE_END.search(text, at, at + _REACH)
    stop = sentence_end.start() if sentence_end else at + _REACH
    if not _ANY_VALUE.search(text, at, stop):
        return None
    words: list[str] = []
    for piece in itertools.islice(_PIECE.finditer(text, at, stop), MOST_WORDS + 1):
        word = vocabulary.folded(piece[0])
        is_linked = bool(words) and words[-1] in _LINKS
        stands_apart = piece.start() > at or not text[at - 1].isascii()
        # Straight after "for" stands whose password it is.
        may_be_value = words[-1] not in vocabulary.OWNERS if words else stands_apart
        if "\n" in text[at : piece.start()] and not _ALONE.match(text, piece.start()):
            return None
        may_follow = (is_linked or not needs_link or not words) and not _leads_to_a_place(words)
        if may_follow and may_be_value and word not in _SIGNS and not piece["unspaced"]:
            span = _value_at(text, piece.start(), level, words, is_linked=is_linked)
            # In `пароль для user42: hunter2` the first is whose password it is.
            if span and (is_linked or not _leads_on(text, span[1], stop)):
                return span
        if piece["unspaced"]:
            words += _with_its_link(word)
            continue
        if word in vocabulary.WORDS or (word.isascii() and word not in _SIGNS and not _PROSE.fullmatch(word)):
            return None
        if not words and _is_another_thing(word):
            # `the password hash is ...`
            return None
        if words and words[-1] in (":", "=") and word not in _SIGNS:
            # `password: str = ...`, where the value has had its turn.
            return None
        if word.strip("*`\"'"):
            words.append(word)
    return None


def _is_another_thing(next_word: str) -> bool:
    return next_word in _OTHER_THINGS or names.is_about_the_value(next_word)


def _leads_to_a_place(words: list[str]) -> bool:
    """Return whether a place comes next: `is stored in Redis6`. In Italian and Finnish, `in` and `on` may not."""
    if words[-1:] in (["in"], ["on"]):
        return not {"is", "was", "are", "ist"}.isdisjoint(words)
    return bool(words) and words[-1].endswith(("在", "返回"))


def _with_its_link(run: str) -> list[str]:
    """Split a run of words without spaces from the link that it ends with."""
    for length in (3, 1):
        if run[-length:] in vocabulary.LINKS:
            return [each for each in (run[:-length], run[-length:]) if each]
    return [run]


def _leads_on(text: str, at: int, stop: int) -> bool:
    following = _PIECE.search(text, at, stop)
    if not following or following[0] not in _LINKS:
        return False
    value = _VALUE.search(text, following.end(), stop)
    return bool(value and (looks_like_password(value[0]) or value[0].startswith(REDACTED)))


def _value_at(text: str, at: int, level: Secrecy, words: list[str], *, is_linked: bool) -> Span | None:
    """Return the password at this place, if it is one. `words` stand between it and the word for a password."""
    is_direct = is_linked and level == Secrecy.CERTAIN and _LINKS.issuperset(words)
    is_said = is_direct and words[-1] not in (":", "=")
    if quoted := _QUOTED.match(text, at):
        span, value = quoted.span("value"), quoted["value"]
        is_phrase = is_said and text[at] not in "`*" and not values.is_placeholder(value)
        if is_phrase and value.lower() not in vocabulary.STATES and not values.is_label(value):
            return span
    elif bare := _VALUE.match(text, at):
        value = _without_punctuation(bare[0])
        span = at, at + len(value)
        if len(bare[0]) == values.SAMPLE:
            # Only what is removed may be read to its end.
            return (at, values.bare_end(text, bare.end(), len(text))) if values.is_random(value) else None
    else:
        return None
    if level == Secrecy.POSSIBLE:
        return span if values.is_secret(value, level) else None
    if value.isdigit():
        # Lengths, ports and years are numbers too.
        is_sure = is_direct or (level == Secrecy.CERTAIN and len(value) >= 6 and (is_linked or not words))
        after = span[1] + 1 if quoted else span[1]
        return span if is_sure and len(value) >= 4 and _ENDS_THERE.match(text, after) else None
    if " " not in value and looks_like_password(value):
        return span if is_direct or not _COMMIT.fullmatch(value) else None
    if is_said and not quoted and _ENDS_THERE.match(text, span[1]) and _is_odd_word(value, words):
        return span
    return None


def _without_punctuation(value: str) -> str:
    value = value.rstrip(".,;:?\"'`")
    if value.count(")") > value.count("("):
        value = value.removesuffix(")").rstrip(".,;:\"'`")
    # `wrong!` is an outcry, and `hunter2!` may be the whole password.
    return value.rstrip("!*") if value.rstrip("!*").isalpha() else value


def _is_odd_word(value: str, words: list[str]) -> bool:
    """Return whether a word is odd enough to be a password: `is swordfish`, but not `is required`.

    Only English, and a Latin word amid another script, can be judged so.
    """
    if not value.isascii() or len(value) < 6 or values.is_placeholder(value):
        return False
    parts = value.split("-")
    if len(parts) >= 3:
        is_phrase = all(part.isalpha() and len(part) > 2 for part in parts)
        return is_phrase and not value.endswith("ed") and not value.startswith(("not-", "non-", "one-"))
    if words[-1] not in _COPULAS or not value.isalpha() or value.lower() in vocabulary.STATES:
        return False
    return not _ENGLISH_ENDING.fullmatch(value.lower()) and not values.is_type(value)


_BEFORE = on_first_use(
    r"""(?<![^\s"'`(])(?P<value>[^\s"'`]{6,100}+)["'`]?"""
    r"""\ (?:is|as|ist|als|es|como|é|è|est|comme|это|—)\ (?:\w{1,9}\ ){0,3}\Z"""
)


def _value_before(text: str, at: int, level: Secrecy) -> Span | None:
    """Find the password in `use hunter2 as the password`."""
    lead = before(text, at, 140)
    if level != Secrecy.CERTAIN or not lead.endswith(" ") or not (found := _BEFORE.search(lead)):
        return None
    if not looks_like_password(found["value"]) or _COMMIT.fullmatch(found["value"]):
        return None
    offset = at - len(lead)
    return offset + found.start("value"), offset + found.end("value")


_BELOW = on_first_use(
    r"""(?P<said>[^\n:：=.(){}]{0,60}+)(?P<colon>[:：])?[*\ ]{0,4}+(?:\r?\n){1,2}(?:```\w{0,9}\r?\n)?"""
    r"""(?:`|\*\*)?(?P<value>[^\s:=(`]{6,200}?)(?:`|\*\*)?\r?(?:\n|\Z)"""
)


def _value_below(text: str, at: int, level: Secrecy) -> Span | None:
    """Find the password in a paragraph or code block of its own after `Your new password is:`."""
    if level != Secrecy.CERTAIN or not (found := _BELOW.match(text, at)):
        return None
    words = vocabulary.folded(found["said"]).split()
    if words and _is_another_thing(words[0]):
        return None
    is_announced = found["colon"] or (words and words[-1] in _COPULAS)
    is_one = is_announced and looks_like_password(found["value"]) and not _COMMIT.fullmatch(found["value"])
    return found.span("value") if is_one else None


_LOGIN = pattern(r"""
    (?i:cred(?:ential)?s) (?:\ (?:for|of|on)(?:\ [\w.-]{1,30}+){1,4}?)? (?::|\ are:?)
    \ `?[\w.@-]{1,60}+`? (?:\ /\ |[:/]) `?
""")


def after_a_user(text: str, at: int) -> Span | None:
    """Find the password in `the credentials are admin / hunter2`."""
    if not (login := _LOGIN.match(text, at)) or not (bare := _VALUE.match(text, login.end())):
        return None
    value = _without_punctuation(bare[0])
    if not looks_like_password(value) or "/" in value or len(bare[0]) == values.SAMPLE:
        return None
    return login.end(), login.end() + len(value)


# A board's pins have numbers too, but short ones, and a version that is pinned has dots.
_PIN = pattern(r"""
    (?<![A-Za-z0-9]) (?: PIN | (?<=[Mm]y\ )pin | [Pp]in(?=\ ?code) ) (?:[ _-]?(?i:code|number))?
    (?:\ (?:for|of)(?:\ [A-Za-z]{1,20}+){1,4}?)?
    (?: ["']?\ ?[:=]\ ? | \ (?:is|was|to|ist|lautet|es|est|é|è)(?:\ now)?\ )
    ["'`]? (?P<digits>\d{4,8}+) (?![\w-] | [.,]\d)
""")


def pin(text: str, at: int) -> Span | None:
    """Find the digits in `my PIN is 4829`."""
    found = _PIN.match(text, at)
    return found.span("digits") if found else None
