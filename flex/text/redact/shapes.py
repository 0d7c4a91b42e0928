"""Credentials that can be told by their own shape, wherever they stand."""

import re
from collections.abc import Iterator

from flex.text.redact.rule import Span, before, pattern

_SHAPE = pattern(r"""
    sk-(?:ant|proj|svcacct|admin|or-v1|lf|live|test)-[\w-]{16,}+                # Anthropic, OpenAI, OpenRouter
  | sk-(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}+
  | [sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}+ | whsec_[A-Za-z0-9+/=]{20,}+     # Stripe, Clerk
  | gh[pousr]_[A-Za-z0-9]{20,}+ | github_pat_(?=[a-z]{0,30}[A-Z0-9])\w{22,}+
  | gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}+(?:\.\w\w\.\w{9})?        # GitLab
  | A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Z0-9]) | ABSK[A-Za-z0-9+/=]{100,}+    # AWS
  | AIza[\w-]{30,}+ | GOCSPX-[\w-]{20,}+                                        # Google
  | xox[abeoprs]-[A-Za-z0-9-]{13,}+ | xapp-\d-[A-Za-z0-9-]{20,}+                # Slack
  | (?:hf|npm|gsk|r8|sbp|sk|pplx|nfp|rnd|lin_api|ntn|secret|dckr_oat|rubygems|shp(?:at|ca|pa|ss)|do[opr]_v1
      |glsa|sntryu|lsv2_(?:pt|sk)|napi|vc[kp]|bkua|ops)_[A-Za-z0-9]{30,}+[\w-]*+
  | (?:dckr_pat|sb_secret|pscale_(?:tkn|pw|oauth)|pcsk|figd)_(?=[a-z_]{0,20}[A-Z0-9])[\w-]{24,}+
  | (?:glc|sntrys)_eyJ[\w=+/-]{24,}+
  | (?:xai|pplx|tvly(?:-dev)?|pul|xkeysib)-[A-Za-z0-9]{30,}+[\w-]*+
  | (?:nvapi|tskey-[a-z]{3,8}|PMAK|NRAK|sq0(?:atp|csp))-(?=[a-z-]{0,20}[A-Z0-9])[\w-]{22,}+
  | pypi-AgE[\w-]{30,}+ | AGE-SECRET-KEY-1[A-Z0-9]{50,}+ | AT(?:ATT|CTT)3[\w=-]{40,}+
  | (?:dapi|SK)[0-9a-f]{32}\b | [0-9a-f]{32}-us\d{1,2}\b                        # Databricks, Twilio, Mailchimp
  | key-[0-9a-f]{32}\b(?<!_key-.{32})(?<!-key-.{32})                            # Mailgun
  | re_[A-Za-z0-9]{8}_(?=[a-z]{0,20}[A-Z0-9])[A-Za-z0-9]{24}\b                  # Resend
  | (?<=\bSG\.)[\w-]{20,24}\.[\w-]{30,}+                                        # SendGrid
  | (?<=\bya29\.)[\w.-]{20,}+ | (?<=\b1//)0[\w-]{30,}+                          # Google OAuth
  | (?<=\bhv[sbr]\.)[\w-]{24,}+ | (?<=\.atlasv1\.)[\w=-]{40,}+                  # Vault, Terraform
  | (?<=\d{8}:)AA[\w-]{32,}+                                                    # Telegram
  | [MNO][\w-]{23,27}\.[\w-]{6}\.(?=[a-z_]{0,20}[A-Z0-9])[\w-]{27,}+            # Discord
  | [\w~.-]{3}\dQ~[\w~.-]{31,34}                                                # Microsoft Entra
  | (?<![_-])eyJ[\w-]{15,8000}+(?:\.{1,2}[\w-]++){1,4}                          # JSON Web Tokens
  | eyJ[\w-]{15,200}+(?:\.{1,2}[\w-]++){1,4}
""")


def _kind(character: str) -> str:
    if "a" <= character <= "z":
        return "a"
    if character == "_":
        return "_"
    return "0" if re.match(r"[A-Z0-9~-]", character) else " "


# Trying the shapes at every word would cost more than all else here. Each lies in a long run that is not just a name in
# snake case, and in a copy reduced to four kinds of character such a run starts with a literal.
_KINDS = "".join(_kind(chr(byte)) for byte in range(256)).encode()
_SUSPECTS = (
    re.compile(
        rb"0(?!a{3,15}+(?!a))"  # no capital that starts a word
        rb"(?:[^ ]*+(?<=[^ ]{15})|000 0000(?: 0000 0000|00 00000)(?![^ ]))"
    ),
    re.compile(b"_" + b"a" * 20 + b"[^ ]*"),
)
_SHORTEST = 18
"""No shape is shorter."""
_ESCAPE_END = pattern(r"(?<=\\)(?:[nrt]|(?:u00|x)[0-9A-Fa-f]{2}) | (?<=%)[0-9A-F]{2} | (?<=[\[;])\d{1,3}m")
"""A run can open with the end of an escaped line end, a URL escape or a terminal colour."""
_JOINT = pattern(rf"[_~-](?=[\w~.+/=-]{{{_SHORTEST}}})")
"""Within a run, a shape starts after one of these marks, if there is room for it."""


def find(text: str, window: bytes, offset: int, reached: int) -> list[Span]:
    """Return the shapes that start in `window`, which is the text from `offset`, and not before `reached`."""
    found = []
    for start, end in _long_runs(window.translate(_KINDS), offset):
        if end - start < 20 and text[start].isdigit() and (card := _card_at(text, start)):
            found.append(card)
        elif end - start >= _SHORTEST:
            for at in _word_starts(text, start, end):
                if at >= reached and (shape := _SHAPE.match(text, at)):
                    reached = shape.end()
                    found.append(shape.span())
    return found


def _long_runs(kinds: bytes, offset: int) -> list[Span]:
    """Return the runs that may hold a shape, and the groups of four digits that may be a card's number."""
    runs = set()
    for suspect in _SUSPECTS:
        for run in suspect.finditer(kinds):
            start = kinds.rfind(b" ", 0, run.start()) + 1
            runs.add((offset + start, offset + run.end()))
    return sorted(runs)


def _word_starts(text: str, start: int, end: int) -> Iterator[int]:
    yield start
    if escape := _ESCAPE_END.match(text, start):
        yield escape.end()
    for joint in _JOINT.finditer(text, start, end + _SHORTEST):
        if joint.end() <= end:
            yield joint.end()


_CARD_NUMBER = pattern(r"""
    (?<![\w.-]) (?<!\d\ ) (?=4|5[1-5]|2[2-7]|3[457]|6[025])
    (?: \d{4}(?P<gap>[ -]) (?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4} | \d{6}(?P=gap)\d{5}) | \d{15,16} )
    (?![\w-] | \.\d | \ \d{4})
""")
_CARD_NAME = pattern(r"(?i)card|visa|amex|(?<![a-z])(?:cc|pan)(?![a-z])")


def _card_at(text: str, at: int) -> Span | None:
    """Return a payment card's number. One number in ten passes the check, so it needs its grouping or its name too."""
    number = _CARD_NUMBER.match(text, at)
    if not number:
        return None
    if not number["gap"] and not _CARD_NAME.search(before(text, at, 40)):
        return None
    digits = [int(digit) for digit in reversed(number[0]) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    luhn = sum(digits[::2]) + sum(doubled)
    return number.span() if luhn % 10 == 0 else None
