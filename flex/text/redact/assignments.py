"""Values that the name before them gives away: variables, config keys, flags, query parameters, code and prose."""

import re

from flex.text.redact import names, sentences, tables, values, vocabulary
from flex.text.redact.distant_values import distant_value
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import Rule, Span, before, pattern, word_set

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_AFTER_NAME = pattern(r"""
    (?P<rest>[\w-]{0,60}+)
    (?:
        # Kubernetes, .NET and HAR files give the name and the value as two fields.
        (?P<field> (?:\\{0,7}["'])?,?(?:\s|\\{1,4}n|\d{1,7}+[\t→]){1,60}? [\\"']{0,8}+[Vv]alue[\\"']{0,8}+\ ?[:=]\ ?
                 | [\\"']{1,8}+,[\\"']{1,8}+[Vv]alue[\\"']{1,8}+: )
      | (?P<typed> \??:\ ?[&A-Za-z][\w.\[\]<>|'&\ ]{0,40}?\ =\ | \ string\ =\ | \[\d{0,4}\]\ ?=\ ?)
        (?=[bru]?\\{0,7}["'`])
      | (?P<closed>[\\"'`\]*]{0,9}+) [ \t]{0,40}+
        (?: [=!]==?(?=\ ?\\{0,7}["']) | (?P<sign>:=|=>|[?|]{1,2}=|=(?![=~])|:-?(?!:)|%3[Dd]|：) )
        (?:\*\*(?=\ ))? [ \t]{0,40}+ (?:\[(?=\\{0,7}["']))?
      | (?P<element>(?:\\{0,7}")?(?:\ [^<>]{0,100})?>) \s{0,40}+ (?:<!\[CDATA\[)? (?=[^<>]{1,200}</)
      | (?P<argument>\( | \\{0,7}["'],\ ?) (?=\\{0,7}["'])
      | (?P<prose>[`"']?\ (?:is|was|to|es|est|ist|é|è|это)(?:\ now)?:?\ | \ ?[是为]\ ?)
      | [ \t]{1,40}+
    )
""")
_BLOCK = pattern(r"[|>][+-]?\r?\n(?:\ *\d+[\t→])?\ {1,40}+(?=\S)")
_BLOCK_LINE = pattern(r"\r?\n(?:\ *\d+[\t→])?\ {1,40}+[^\s:]++(?=\r?\n|\Z)")
_SCHEME = pattern(r"""(?i)\\{0,7}["'`]?(?:bearer|basic|token)\ """)
_CODE = pattern(r"""
    [-!&*@~+]{0,2} (?P<name>[A-Za-z_][\w.]*+) (?:[(\[<{] | ::\w | ->\w | [?!][.(] | !\Z)
  | [(\[{] | /[\^\[(\\] | f\\*["']
""")
_IDENTIFIER = pattern(r"[&*!]?[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+){0,12}[?!]?")
_TYPE_OR_MEMBER = pattern(
    r"\w*(?:Str|String|Types?|Field|[a-z]Token|(?:Private|Secret)Key) | (?:[A-Za-z_]\w{0,17}\.){1,6}[A-Za-z_]{1,40}"
)
_NOT_A_PASSWORD = word_set(
    """str string text bytes int bool boolean number any object optional required varchar char unknown never yes no on
    off await new lambda not self this value empty missing set unset invalid incorrect hidden write read inherit enabled
    disabled ok pass fail failed passed default prompt return raise break continue"""
)
_AFTER_A_FLAG = word_set("flag option argument is and or to with for in if when the a as was will can id requires must")
_IN_A_PATH = pattern(r"(?:/|[a-z]:)\Z")
_LINE_START = pattern(r"(?:\A|\n|\\n|\d[\t→:])[+-]?(?:\w{1,30}+\.){0,6}\Z")
_LINE_END = pattern(r"""[ \t]*+(?:\r?\n|\\+[nr]|\Z|\#|\\*["'])""")
_NETRC = pattern(r"(?:login|machine)\ {1,9}+[^\s\\]++(?:\s|\\+[nt]|\d{1,7}+[\t→]){1,30}\Z")
_DEFINES = pattern(r"""(?:ENV\ |define\(\\{0,7}["'])\Z""")
_SETTER = pattern(r"(?:\b(?:ENV|set|setx|setenv|-g?x)\ |\A|\n|\d[\t→])\Z")
_PASSWORD = pattern(r"(?i:pass(?:word|wd|phrase|code)|(?P<vague>passwords|\bpwd?)(?=\ [a-z]))(?![a-z])")
_PASSING = pattern(r"""
    \b(?:tests?|specs?|checks?|cases?|suites?|builds?|all|both|they|these|those|that|which|now|still|also|should|must|will
        |to|not|first|second|third|next|last|final|single|each|one|\d+)\ \Z
""")
_NO_CALL = pattern(r"[)\]]\w|\(\d{4}")
_TWO_MARKS = pattern(r"""([\w-]{0,60}+)=(?=[=~][^\s"'/])""")
_REST_OF_NAME = pattern(r"[\w-]{0,60}+")
_FIRST_WORDS = ("api ", "api.", "access ", "secret ", "secret.", "license ")
_GENERATED = pattern(r"\d[A-Za-z]|[A-Za-z]\d|\d{16}|[A-Z][a-z]?[A-Z]")
_NAME_ALONE = pattern(
    r"""[\w-]{0,60}+(?:[;/{}] | ,\ ?[a-uw-z] | \)[^\ ] | \([^"'\\] | ["']:\ ?(?:\d{1,3}[,}]|[{\[]\s))"""
)
"""No value follows a name in `f(token, x)` or `auth(user)`."""
_LAST_WORD = pattern(r"""[A-Za-z0-9][^\s\\"'`]{5,60}+(?<![,;:.)}\]])(?=\r?\n|\Z)""")
_AFTER_A_TYPE = pattern(r"[,;)] | \ [=|]\ ")
_IN_PARAMETERS = pattern(r"[\w>]\([^()]*\Z")
_CAPITALISED_PARTS = pattern(r"(?:[A-Z][a-z]*+\d{0,5}+){2,12}")
_VERSIONED = pattern(r"(?<=[a-z])V?\d{1,2}\Z")
_ASSIGNMENT = pattern(r"[A-Z_][A-Z0-9_]*+=[^=]")
_REST_OF_LINE = pattern(r"[^\n\\]{0,100}")
_PHRASE = pattern(r"[a-z]{3,12}+(?:\ [a-z]{3,12}+){2,11}(?:\ ?\d{1,4})?")
_OF_A_DESCRIPTION = word_set(
    """the and for from with your you this that its are was has can may must should will use see when which only user
    users password passwords passphrase secret key name account login database server too short long does same here
    plain least characters into else elif none true false"""
)


def named_value(text: str, at: int) -> Span | None:
    """Return the value that the name around `at` gives away."""
    if _NAME_ALONE.match(text, at):
        return None
    lead, name_start = _split_name_start(before(text, at, names.LONGEST))
    # Most anchors lie in names that say little, such as `max_tokens` or `key`, with nothing generated near them.
    rest = _REST_OF_NAME.match(text, at)
    level = names.secrecy(name_start + rest[0] if rest else name_start)
    is_whole_name = not lead.lower().endswith(("\\", *_FIRST_WORDS))
    if is_whole_name and level == Secrecy.NONE:
        return None
    if is_whole_name and level == Secrecy.POSSIBLE and not _GENERATED.search(text, at, at + 240):
        return None
    return distant_value(text, at) or _value_beside(text, at)


def _split_name_start(lead: str) -> tuple[str, str]:
    """Split the text before an anchor into what precedes the name, and the start of the name."""
    before_name = lead.rstrip(_NAME_CHARACTERS)
    return before_name, lead[len(before_name) :]


def _named_or_in_sentence(text: str, at: int) -> Span | list[Span] | None:
    if not (word := _PASSWORD.match(text, at)):
        return named_value(text, at)
    return (
        named_value(text, at)
        or tables.column_under(text, at, word.end())
        or sentences.secret_in_sentence(text, at, word.end(), Secrecy.LIKELY if word["vague"] else Secrecy.CERTAIN)
    )


def _after_a_comparison(text: str, at: int) -> Span | None:
    """Find a generated value whose first character is the second mark of `PASSWORD==x` or `PASSWORD=~x`."""
    if not (name := _TWO_MARKS.match(text, at)):
        return None
    _, name_start = _split_name_start(before(text, at, 60))
    level = names.secrecy(name_start + name[1])
    end = values.generated_end(text, name.end(), level)
    return (name.end(), end) if end else None


def _value_beside(text: str, at: int) -> Span | None:
    if not (after := _AFTER_NAME.match(text, at)):
        return _after_a_comparison(text, at)
    lead, name_start = _split_name_start(before(text, at, 160))
    if lead.endswith("\\") and name_start[:1] in ("n", "r", "t"):
        lead, name_start = lead + name_start[:1], name_start[1:]
    # With no tag around the name, a `>` further on is a redirection or an arrow, and the value lies before it.
    is_outside_a_tag = after["element"] and not lead.endswith(("<", ":", '"'))
    if is_outside_a_tag and not (after := _AFTER_NAME.match(text, at, after.end("element") - 1)):
        return None
    name = (name_start + after["rest"])[-names.LONGEST :]
    if lead.lower().endswith(_FIRST_WORDS):
        level = min(names.secrecy(f"api_{name}"), max(names.secrecy(name), Secrecy.LIKELY))
    else:
        level = names.secrecy(name)
    start = after.end()
    if not level or (name.lower() == "pass" and _is_a_verb(text, lead, start)):
        return None
    if "pass" not in name.lower() and (scheme := _SCHEME.match(text, start)):
        return values.secret_at(text, scheme.end(), min(level, Secrecy.LIKELY)) if after["sign"] else None
    if after["sign"]:
        return _assigned(text, after, lead, name, level)
    if after["field"] or after["typed"]:
        return values.secret_at(text, start, level)
    if after["element"]:
        end = text.find("<", start)
        value = text[start:end].rstrip().removesuffix("]]")
        return (start, start + len(value)) if values.is_secret(value, level) else None
    if not after["prose"]:
        if name.startswith("-"):
            return _flagged(text, start, level)
        if lead.endswith(("$", "${", "=", "%", "$env:")):
            # The variable is read here, so what follows is the command's next word.
            return None
    if name == "password" and _NETRC.search(lead):
        return values.secret_at(text, start, level)
    if after["argument"] and after["argument"] != "(" and not lead.rstrip("\\\"'").endswith("("):
        return values.secret_at(text, start, Secrecy.POSSIBLE)
    return _mentioned(text, after, lead, name, level)


def _is_a_verb(text: str, lead: str, start: int) -> bool:
    """Return whether `pass` is a verb, as in `tests pass: test_login_v2`.

    Beside a user's name, or before what looks like a password, it is a noun.
    """
    line = lead.rpartition("\n")[2].lower()
    if _PASSING.search(line[-30:]):
        return True
    if "user" in line or "login" in line or not line[-2:-1].isalnum() or not line.endswith(" "):
        return False
    quote = values.quoted(text, start)
    if quote:
        start = quote[0]
    return not sentences.looks_like_password(text[start : values.bare_end(text, start, start + values.SAMPLE)])


def _assigned(text: str, after: re.Match[str], lead: str, name: str, level: Secrecy) -> Span | None:
    start = after.end()
    is_part = _IN_A_PATH.search(lead[-2:]) and start == after.end("rest") + 1
    if after["sign"] == ":" and (is_part or (name == "PASS" and not values.quoted(text, start))):
        # A test's verdict, grep's `/etc/passwd:root`, or `urn:ietf:params:oauth:grant-type`.
        return None
    if (after["sign"] == ":" and lead.endswith("${")) or lead.endswith(("? ", '? "', "? '")):
        # `${PASSWORD:?unset}` and `shown ? "password" : "text"`.
        level = min(level, Secrecy.LIKELY)
    if values.quoted(text, start):
        if name == "pass" and "user" in lead:
            level = Secrecy.CERTAIN
        span = values.secret_at(text, start, level)
        if span and _is_a_name(_sample(text, span), name, level):
            return None
        return span
    if block := _BLOCK.match(text, start):
        return _block(text, block.end(), level)
    end = values.bare_end(text, start, start + values.SAMPLE)
    value = text[start:end]
    if _is_tight(after) and lead.endswith(("?", "&", "&amp;")):
        return values.secret_at(text, start, max(level, Secrecy.LIKELY) if len(value) >= 16 else level)
    if level == Secrecy.POSSIBLE and (len(value) < 20 or not values.is_secret(value, level)):
        return None
    if value.startswith(("!0,", "!1,")):
        # Minified code.
        return None
    if generated := values.generated_end(text, start, level):
        return start, generated
    is_left_empty = after["sign"] == "=" and name.isupper() and text.startswith("= ", after.end("rest"))
    if is_left_empty and not sentences.looks_like_password(value) and not _LINE_END.match(text, end):
        # `GH_TOKEN= make release` runs a command without the variable.
        return None
    if level == Secrecy.CERTAIN and "pass" in name.lower() and (phrase := _phrase(text, start, lead, name)):
        return phrase
    if name.startswith("-") and _is_help(value):
        return None
    if after["sign"] == ":" and (word := _LAST_WORD.match(text, start)) and sentences.looks_like_password(word[0]):
        return word.span()
    if _is_harmless(text, after, lead, name, value, level):
        return None
    return values.secret_at(text, start, level)


def _is_harmless(text: str, after: re.Match[str], lead: str, name: str, value: str, level: Secrecy) -> bool:
    """Return whether an unquoted value is code, a type, prose or another variable, and so no secret."""
    sign, start = after["sign"], after.end()
    end = start + len(value)
    is_tight = _is_tight(after)
    is_setting = is_tight and (name.isupper() or name.startswith("-") or lead.endswith(";"))
    is_spaced = not is_tight and sign != ":"
    if _is_code(text, start, value, is_setting=is_setting, is_spaced=is_spaced):
        return True
    if value.lower() in _NOT_A_PASSWORD or value in vocabulary.FOREIGN_STATES:
        return True
    if value.isdigit() and len(value) < 4:
        return True
    if not is_setting and (_TYPE_OR_MEMBER.fullmatch(value) or _is_a_name(value, name, level)):
        return True
    if sign == ":" and _is_a_type(text, lead, value, end):
        return True
    if sign in (":", "：") and not sentences.looks_like_password(value) and _is_prose(text, value, end):
        return True
    if is_setting or not _IDENTIFIER.fullmatch(value) or values.is_random(value):
        return False
    return not _is_literal(text, after, lead, name, value)


def _is_tight(after: re.Match[str]) -> bool:
    """Return whether an `=` alone stands between the name and its value, as in a shell or a URL."""
    return after["sign"] == "=" and after.end() == after.end("rest") + 1


def _is_a_type(text: str, lead: str, value: str, end: int) -> bool:
    if not _AFTER_A_TYPE.match(text, end):
        return values.is_type(value)
    # Between a function's own brackets a type may hold any number: `f(secret: X509Name)`.
    if _CAPITALISED_PARTS.fullmatch(value) and not values.is_random(value) and _IN_PARAMETERS.search(lead):
        return True
    # Elsewhere only its last word tells `JwtPayload2` from `BlueWhale2`.
    return values.is_type(value, in_signature=True) or values.is_type(_VERSIONED.sub("", value))


def _is_a_name(value: str, name: str, level: Secrecy) -> bool:
    """Return whether a constant spells its own name (`ACCESS_TOKEN = "access_token"`) or names a mapping's key."""
    if not name.isupper() or len(value) >= values.SAMPLE:
        return False
    if any(map(str.isdigit, value)) or values.is_random(value):
        return False
    spelt = value.upper().replace("-", "_")
    if "_" in spelt and name.endswith(spelt):
        return True
    return level == Secrecy.LIKELY and name.endswith("KEY") and not value.isalpha()


def _is_prose(text: str, value: str, end: int) -> bool:
    """Return whether the value is a translation in YAML, such as `password: Contraseña`, or a borrowed type."""
    found = _REST_OF_LINE.match(text, end)
    rest = found[0] if found else ""
    is_foreign_word = not value.isascii() and value.isalpha()
    if is_foreign_word and rest.startswith(" ") and rest[1:2].isalpha():
        return True
    return value.startswith(("&[", "&'")) or values.is_label(value + rest.rstrip())


def _phrase(text: str, start: int, lead: str, name: str) -> Span | None:
    """Find a passphrase that fills a line of YAML or INI. A description has small words, which it seldom has."""
    if not (phrase := _PHRASE.match(text, start)) or not _LINE_END.match(text, phrase.end()):
        return None
    is_shell_variable = name.isupper() and text[start - 1] == "="
    if is_shell_variable or not _LINE_START.search(lead.rstrip(" \t-")[-60:]):
        return None
    words = phrase[0].split()
    if any(word in _OF_A_DESCRIPTION or word in _NOT_A_PASSWORD or word.endswith(("ed", "ing")) for word in words):
        return None
    return None if vocabulary.speaks_of_a_password(phrase[0]) else phrase.span()


def _is_code(text: str, start: int, value: str, *, is_setting: bool, is_spaced: bool) -> bool:
    """Return whether the value is an expression. A generated password has brackets too, but after no real name."""
    if not (code := _CODE.match(text, start, start + values.SAMPLE)):
        return False
    name, mark = code["name"], code[0][-1]
    if name and values.reads_as_words(name):
        return not is_setting or (mark in "([" and not _NO_CALL.search(value))
    if is_setting:
        return False
    if not name or (mark == "(" and is_spaced):
        return True
    return mark != "!" and ("." in name or "_" in name)


def _is_literal(text: str, after: re.Match[str], lead: str, name: str, value: str) -> bool:
    """Return whether a value that could be a variable's name is a secret written out."""
    if "." in value or value == name:
        return False
    if any(map(str.isdigit, value)) and "_" not in value and len(value) > 5:
        return True
    end = after.end() + len(value)
    if text[end : end + 1] in (",", ")"):
        return False
    if len(value) >= 12 and not values.reads_as_words(value):
        return True
    if _is_tight(after):
        return not lead.endswith(("(", ", "))
    if after["sign"] == "：":
        return True
    # An indented `name = word` is code; `name: word` at the end of a line is YAML.
    return bool(_LINE_END.match(text, end) and (after["sign"] == ":" or _LINE_START.search(lead[-60:])))


def _block(text: str, start: int, level: Secrecy) -> Span | None:
    if text.startswith("-----", start) or not (span := values.secret_at(text, start, level)):
        return None
    end = span[1]
    while line := _BLOCK_LINE.match(text, end):
        end = line.end()
    return span[0], end


def _is_help(value: str) -> bool:
    """Return whether the value is that of `--password=PASSWORD` in a program's help, in any language."""
    return (value.isupper() and values.reads_as_words(value)) or (value.isalpha() and not value.isascii())


def _flagged(text: str, start: int, level: Secrecy) -> Span | None:
    value = text[start : values.bare_end(text, start, start + values.SAMPLE)]
    is_help = _is_help(value)
    is_syntax = value.startswith(("-", "[", "|", ">", '"-')) and not values.generated_end(text, start, level)
    # In a table of options, the next column starts with a word of its description.
    is_help = is_help or (before(text, start, 2) == "  " and value.isalpha())
    if is_help or is_syntax or value.lower() in _NOT_A_PASSWORD or value in _AFTER_A_FLAG:
        return None
    return values.secret_at(text, start, level)


def _mentioned(text: str, after: re.Match[str], lead: str, name: str, level: Secrecy) -> Span | None:
    """Find a value that follows its name with no sign between them. Most that does is just the next word."""
    start = after.end()
    if level == Secrecy.CERTAIN:
        is_sql_keyword = name == "PASSWORD" or lead.endswith(("with ", "encrypted ", "login "))
        is_sql = is_sql_keyword and text.startswith("'", start)
        is_said = after["prose"] or (after["argument"] == "(" and name.startswith(("set", "with")))
        is_directive = name == "requirepass" or (name.isupper() and _DEFINES.search(lead[-20:]))
        if is_sql or is_directive or (is_said and values.quoted(text, start) and text[start] != "`"):
            return values.secret_at(text, start, level)
    is_set = after["prose"] or (name.isupper() and _SETTER.search(lead[-10:]))
    is_strong = level == Secrecy.CERTAIN or (level == Secrecy.LIKELY and is_set)
    span = values.secret_at(text, start, Secrecy.LIKELY if is_strong else Secrecy.POSSIBLE)
    if not span:
        return None
    value = _sample(text, span)
    is_generated = len(value) >= 16 and values.is_random(value) and not _ASSIGNMENT.match(value)
    if is_generated or len(value) == values.SAMPLE or sentences.looks_like_password(value) or _is_long_number(value):
        return span
    return None


def _sample(text: str, span: Span) -> str:
    start, end = span
    return text[start : min(end, start + values.SAMPLE)]


def _is_long_number(value: str) -> bool:
    return len(value) >= 16 and all(digit in "0123456789abcdefABCDEF-" for digit in value)


_SEED_PHRASE = pattern(r"""(?i:mnemonic)\w{0,20}+[\\"'\ :=]{1,12}+((?:[a-z]{3,8}+\ ){11,23}[a-z]{3,8}+)""")


def _seed_phrase(text: str, at: int) -> Span | None:
    phrase = _SEED_PHRASE.match(text, at)
    return phrase.span(1) if phrase else None


# What can follow a name: a sign with no plain call after it, or a word that is not a short one in letters alone.
_THEN = (
    rb"""[\w-]{0,60}+(?! = [a-z_.]{1,100}+\()"""
    rb"""(?:[^ \t.]|[ \t]{1,40}+(?:(?:is|was|to|es|est|ist)(?: now)?:? |string |value)?(?![a-z]{1,11}+[ .,\n]))"""
)

RULES = (
    Rule(rb"pass(?:w|phrase|code|(?<=requirepass)|(?![a-z])" + _THEN + rb")", _named_or_in_sentence),
    Rule(rb"secret", named_value),
    Rule(rb"cred(?:ential)?s[: ]", sentences.after_a_user),
    Rule(rb"pin(?![a-z])[^\n0-9]{1,50}[0-9]{4}", sentences.pin),
    Rule(rb"mnemonic", _seed_phrase),
    Rule(rb"token(?:(?<=[_-]token)(?= [^=])|" + _THEN + rb")", named_value),
    Rule(rb"key(?:(?<=[_-]key)(?= [^=])|" + _THEN + rb")", named_value),
    Rule(rb"pw(?![a-ce-z])", _named_or_in_sentence),
    *(Rule(word + _THEN, named_value) for word in (rb"psk", rb"auth(?!or[^i])", rb"cred", rb"cookie")),
)
