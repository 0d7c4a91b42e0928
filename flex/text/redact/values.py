"""Where a value ends, and whether it is a credential or only stands in for one."""

from flex.text.redact import vocabulary
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import REDACTED, Span, pattern

SAMPLE = 200
"""A value is judged by this much of its start."""

_QUOTE = pattern(r"""(?:[bru]{1,2}|[@L])?(?P<quote>\"{3}|'{3}|\\{0,7}+["']|[`“‘]|&quot;)""")
_CLOSERS = {"“": "”", "‘": "’"}
_BARE_END = pattern(r"""
    \s | \\{1,8}+[nr"'] | ["'`](?![A-Za-z0-9]) | </ | \x1b | [，。；、）] | &&(?![^\sa-z]) | &amp; | \Z
  | [&;,](?:[a-z_.-]{1,40}+ | [A-Z_]{2,40}+ | (?:[A-Z]?[a-z]{1,20}+[\ _-]?){1,5}(?:ID)?)\d?=  # the next setting
""")
_REST_OF_WORD = pattern(r"(?:(?!\\+[nr])[!-~]){1,200}")
_SYNTAX = pattern(r"""
    (?: [\\)\]}>,;:.|&]* (?:\\\\|["'`](?:[\\"'`)\]}>,;+|&]|\Z)|\Z)                             # what closes around it
      | [\\"'`)\]}]* (?: /?> | </[A-Za-z][\w:.-]*> | &amp;
                       | (?:&&|[&;,]) [\\"'{\[]* (?:[A-Za-z][a-z]{2,}|[A-Z]{3,}|id=|db=|(?:cd|ls)\Z|[a-z]=\w{0,3}(?!\w))
                       | [\\"'`] [,:;.)\]}] (?:[\\"'`{\[)\]}]|[a-z]{3}) ) )
""")
_PLACEHOLDER = pattern(r"""
    \[(?:redacted|private)\]
  | \$(?:[{(] | [A-Z_][A-Z0-9_]*+(?![a-z]) | [a-z_][A-Za-z_]*+\d?(?![\w$!@\#%^&*]) | \d\Z) | \\\$[{(A-Z]
  | \{\{ | [\#%]\{ | <%
  | (?: \{[\w.\[\]'"()!:]*\} | <[^<>]*>? | \[[A-Za-z _-]*\]
      | (?:%(?:\(\w+\))?l{0,2}[srvqdu]\W?){1,4} | \#[0-9A-Fa-f]{6} | %\w+% | :[a-z_]+ | [\W_xX]*
      | [\w-]{0,16}(?:\.\.\.|…|\*{3,}|[xX]{5,}|[_-]x{3,}) | (?:sk|pk|hf|gh[pos])[_-] | <[\w -]+>:<[\w -]+>
      | [a-z]{2,12}://.* | env:\w+ | os\.environ/\w+
      | [A-Z0-9_]{0,60}_(?:KEY|TOKEN|SECRET|PASSWORD|PASS)
      | (?i:your[ _-][a-z _-]{0,40}(?:key|token|secret|password|here)|null|none|nil|true|false|undefined
           |redacted|string)
    )\Z
""")
_PATH = pattern(r"(?:~|\.{1,2})?/(?:[a-z_.]|Users/)[\w.@ /-]* | [A-Z]:\\.*")
_WORDS = pattern(r"""
    (?: (?>[A-Z]?[a-z]{2,18}+(?![a-z]) | [A-Z]{2,14}+(?![a-z]) | [A-Z]{2,5}(?=[A-Z][a-z])
          | (?<![A-Za-z0-9])[A-Za-z](?![a-z]))
        (?:(?:8|16|32|64|128|256|512)(?![A-Za-z0-9]))?
      | [_.:/ -] ){1,40}
""")
_CASE_CHANGE = pattern(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]")
_KIND_RUN = pattern(r"[A-Z]?[a-z]{3,}+|[a-z]++|[A-Z]++|\d++|[^A-Za-z\d]")
_NOISE = pattern(r"(?=.{0,60}[a-z])(?=.{0,60}[A-Z])(?!.{0,60}[a-z]{6}|\$\{)[!\#-&(-+\--Z^-~]{10,}")
_MIXED = pattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?!\$[{(]|\$\w+\Z|\{)[\w!\#$%&*+.=?@^~-]{10,}")
_PROGRAMS_NAME = pattern(r"[./]|\A[a-z]+[A-Z]")
_WHOLE_WORD = pattern(r"[!-~]{12,64}+(?![!-~])")
_CLOSING = pattern(r"""[\\)\]}]{0,9}+["'`][\\"'`)\]},;.]{0,9}+\Z|[,;.)]\Z""")
_BOTH_CASES = pattern(r"(?=.*[a-z])(?=.*[A-Z])")
_STRUCTURE = pattern(r"""
    \A(?:[bru]?\\*["'`] | \$[{(] | \{\{ | \$\w+\Z | [a-z_]{3,}[.(\[]) | ["'][,:]\\*["'{\[\d] | </[a-z]+>
  | \\[nr] | [a-z]{6} | \*{3} | [&;,](?:[A-Za-z][a-z]{2,}|[A-Z_]{3,}|id|db)(?:=|\Z) | \[(?:redacted|private)
""")
_START = pattern(r"[\W_]")
_TOKEN = pattern(r"[\w+/=.~:|%!@\#$^&*-]++")
_HASH_OR_UUID = pattern(r"(?i)(?:\w{1,10}[:_-])?(?:[0-9a-f]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_SENTENCE = pattern(r"(?=[A-Z][A-Za-z]*+\ ).{0,200}?\b(?i:password|passphrase|secret|token|key)s?\b")


_TYPE_WORDS = (
    "Str|String|Bytes|Array|Buffer|Types?|Field|Token|Key|Hash|Hasher|Mgr|Manager|Provider|Like|Input|Ref|Value"
    "|Client|Credentials?|Certificate|Config|Options|Context|Payload|Claims"
)
_PARTS = r"(?:[A-Z][a-z]{0,15}+(?:25519|\d{1,3}+)?){0,16}?"
_TYPE = pattern(rf"{_PARTS}(?:{_TYPE_WORDS}) | (?:u?int|bytes|float|[uif])(?:8|16|32|64|128|256)(?:_t)?")
_CLASS = pattern(r"(?:[A-Z][a-z]{0,15}+(?:2|8|16|32|64|256)?){0,12}?[A-Z][a-z]{2,15}")
_JOINED = pattern(r"""\\{0,7}["'](?:\ ?[+.]\ ?|\ |\ ?[+\\]?\r?\n[ \t]{1,40}+(?:\+\ )?)(?=\\{0,7}["'])""")


def quoted(text: str, at: int) -> tuple[int, str] | None:
    """Return where the text inside the quote that opens at `at` starts, and the mark that will close it."""
    opening = _QUOTE.match(text, at)
    return (opening.end(), _CLOSERS.get(opening["quote"], opening["quote"])) if opening else None


def _quoted_end(text: str, start: int, closer: str, limit: int) -> int:
    """Return where a quoted value ends. A quote that never closes ends with its line."""
    end = text.find(closer, start, limit)
    while end > start:
        if closer == "'" and text.startswith("''", end):
            # SQL and YAML escape a quote by doubling it.
            end += 1
        elif text[end - 1] != "\\" or _is_escaped_backslash(text, end, closer):
            break
        end = text.find(closer, end + 1, limit)
    if end < 0:
        end = min(limit, len(text))
    line_end = text.find("\n", start, end)
    return end if line_end < 0 else line_end


def _is_escaped_backslash(text: str, end: int, closer: str) -> bool:
    return len(closer) == 1 and text[end - 2] == "\\" and text[end - 3 : end - 2] != "\\"


def bare_end(text: str, start: int, limit: int) -> int:
    """Return where a value without quotes ends, short of the punctuation around it."""
    found = _BARE_END.search(text, start, limit)
    end = found.start() if found else start
    tail = text[max(start, end - 16) : end]
    punctuation = ",;:)}." if "[" in tail else ",;:)}.]"
    return end - len(tail) + len(tail.rstrip(punctuation))


def secret_at(text: str, at: int, level: Secrecy) -> Span | None:
    """Return the value at `at`, quoted or not, if it is a secret under a name of this level."""
    if not (quote := quoted(text, at)):
        if end := generated_end(text, at, level):
            return at, end
        if is_secret(text[at : bare_end(text, at, at + SAMPLE)], level):
            return at, _past_marks(text, bare_end(text, at, len(text)))
        return None
    start, closer = quote
    if closer in ('"""', "'''"):
        end = text.find(closer, start)
        is_one = end >= 0 and is_secret(text[start : min(end, start + SAMPLE)].strip(), level)
        return (start, end) if is_one else None
    limit = start + SAMPLE
    end = _quoted_end(text, start, closer, limit)
    sample = text[start:end]
    # Such a start shows that the quote closed a string, as in `input("Password: ")`.
    if sample[:1] in " ,)]};:+\n" and not is_secret(sample, Secrecy.LIKELY):
        return None
    if not is_secret(sample, level) or is_label(sample):
        return None
    while end == limit:
        limit += limit - start
        end = _quoted_end(text, start, closer, limit)
    return start, _past_joined(text, end)


def _past_joined(text: str, end: int) -> int:
    """Return the end of a key that is written as several strings: `"abc" + "def"`."""
    while (joint := _JOINED.match(text, end)) and (quote := quoted(text, joint.end())):
        stop = _quoted_end(text, quote[0], quote[1], quote[0] + SAMPLE)
        part = text[quote[0] : stop]
        is_key = text.startswith(":", stop + len(quote[1]))
        if is_key or not _TOKEN.fullmatch(part) or ("+" not in joint[0] and not is_random(part)):
            break
        end = stop
    return end


def _past_marks(text: str, end: int) -> int:
    """Return where a value ends that seemed to end at a quote, a bracket or an ampersand. Those may be its own."""
    rest = _REST_OF_WORD.match(text, end)
    if not rest or not any(map(str.isalnum, rest[0])) or _SYNTAX.match(rest[0]):
        return end
    return end + len(rest[0].rstrip("\\\"'`,;"))


def generated_end(text: str, at: int, level: Secrecy) -> int | None:
    """Return the end of the unquoted value at `at`, if only the whole of it shows that a generator made it."""
    if level != Secrecy.CERTAIN:
        return None
    if text.startswith(REDACTED, at):
        # Earlier rules took only its start.
        after = at + len(REDACTED)
        end = _past_marks(text, after)
        return end if end > after and text[after] in "&;,\"'`)]}<" else None
    if word := _WHOLE_WORD.match(text, at):
        whole = _CLOSING.sub("", word[0])
        if _is_scrambled(whole):
            return at + len(whole)
    end = _past_marks(text, bare_end(text, at, at + SAMPLE))
    value = text[at:end]
    # Such a value may start as a variable or a member does, but not with a word.
    opening = _START.split(value.lstrip("$"))[0]
    is_mixed = _MIXED.fullmatch(value) and opening != value and is_random(value) and not reads_as_words(opening)
    return end if end < at + SAMPLE - 16 and (looks_generated(value) or is_mixed) else None


def _is_scrambled(word: str) -> bool:
    """Return whether a word draws on the whole keyboard, quotes too, and has nothing that a format would write."""
    if not _BOTH_CASES.match(word) or _STRUCTURE.search(word) or len(word) < 12:
        return False
    return len(_KIND_RUN.findall(word)) * 8 > len(word) * 5


def is_label(value: str) -> bool:
    """Return whether a value is what a form says of a password: `Mot de passe`, `Senha inválida`, `密码`."""
    if " " not in value and not value.rstrip(":：?？.。*").replace("-", "").isalpha():
        return False
    if value.rstrip(":?") in ("Password", "Passphrase") or _SENTENCE.match(value):
        return True
    return not value[0].islower() and vocabulary.speaks_of_a_password(value)


def is_type(value: str, *, in_signature: bool = False) -> bool:
    """Return whether a value names a type, as `Uint8Array` does. Among parameters, any capitalised name does."""
    return bool(_TYPE.fullmatch(value) or (in_signature and _CLASS.fullmatch(value))) and not looks_generated(value)


def is_secret(value: str, level: Secrecy) -> bool:
    if level == Secrecy.NONE or is_placeholder(value):
        return False
    if level > Secrecy.POSSIBLE and looks_generated(value):
        return True
    if level == Secrecy.CERTAIN:
        return not _SENTENCE.match(value)
    if not _TOKEN.fullmatch(value):
        return False
    if level == Secrecy.POSSIBLE:
        return len(value) >= 20 and is_random(value) and not _HASH_OR_UUID.fullmatch(value)
    if not any(map(str.isalpha, value)):
        return len(value) >= 16 and value.isdigit()
    if reads_as_words(value):
        # So many words may be a passphrase, unless they are joined as only a program's names are.
        return len(value) >= 16 and not _PROGRAMS_NAME.search(value)
    shortest = 6 if any(map(str.isdigit, value)) else 16
    return len(value) >= shortest


def is_placeholder(value: str) -> bool:
    if _PATH.fullmatch(value):
        # One base64 key in 64 starts with a slash.
        return not is_random(value)
    # To an ASCII pattern, a password in another script looks like a row of asterisks.
    is_foreign = not value.isascii() and value[0].isalpha() and "…" not in value
    return not is_foreign and _PLACEHOLDER.match(value) is not None and not looks_generated(value)


def reads_as_words(value: str) -> bool:
    """Return whether it reads as an identifier or a phrase: `self.nextToken`, `same-origin`, `sha256`."""
    return _WORDS.fullmatch(value) is not None and not is_random(value)


def looks_generated(value: str) -> bool:
    """Return whether a value looks made by a password generator. It may start as code or a variable does."""
    return _NOISE.fullmatch(value) is not None and len(_KIND_RUN.findall(value)) * 2 > len(value)


def is_random(value: str) -> bool:
    """Return whether a value changes between cases, or between letters and digits, more often than words do."""
    return len(_CASE_CHANGE.findall(value)) * 5 >= max(len(value), 12) - value.count("-")
