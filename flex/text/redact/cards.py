"""Numbers of payment cards. One number in ten passes their check, so it takes their grouping or their name too."""

from flex.text.redact.rule import Span, before, pattern

_NUMBER = pattern(r"""
    (?<![\w.-]) (?<!\d\ ) (?=4|5[1-5]|2[2-7]|3[457]|6[025])
    (?: \d{4}(?P<gap>[ -]) (?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4} | \d{6}(?P=gap)\d{5}) | \d{15,16} )
    (?![\w-] | \.\d | \ \d{4})
""")
_NAME = pattern(r"(?i)card|visa|amex|(?<![a-z])(?:cc|pan)(?![a-z])")


def card_at(text: str, at: int) -> Span | None:
    if not (number := _NUMBER.match(text, at)) or not (number["gap"] or _NAME.search(before(text, at, 40))):
        return None
    digits = [int(digit) for digit in reversed(number[0]) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return None if luhn % 10 else number.span()
