"""Values that stand apart from their name: on the next line, in the next cell, or as a fallback.

Much that is no secret stands in such places too, so here a value must never read as words.
"""

from flex.text.redact import names, values
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import Span, before, pattern

_NEW_LINE = r"[ \t]{0,9}+(?:\r?\n|\\{1,4}n)(?:\ {0,9}+\d{1,7}+[\t→])?[+]?(?:[ \t]|\\{1,4}t){0,40}"
_QUOTE_NEXT = r"""(?=\\{0,7}["'`])"""
_GAP = pattern(rf"""
    (?P<rest>[\w-]{{0,60}}+)
    (?:
        [\\"'\]*]{{0,9}}+ \ ?[:=](?:\ \()? {_NEW_LINE} (?:-\ )? (?=[^\s:=(]{{6,400}}+(?:[\r\n]|\Z))
      | [\\"'\]*]{{0,9}}+ \ ?[:=](?:\ \()? {_NEW_LINE} (?=\\{{0,7}}["'][^\s"']{{6,400}}+["'](?!\ ?:))
      | [\\"'\])]{{0,9}}+ \ (?:\|\||\?\?|or|<-)\ {_QUOTE_NEXT}
      | [\\"']{{1,8}}+ (?:,\ | \)\.(?:fill|type|send_keys|sendKeys)\( ) {_QUOTE_NEXT}
      | [\\"']{{1,8}}+ \ \{{ [^{{}}]{{0,200}}? default\ {{1,20}}+=\ {_QUOTE_NEXT}          # Terraform
      | </key> (?:{_NEW_LINE})? <string>                                                 # a property list
      | [`*]{{0,2}}\ {{1,40}}+\|\ {{1,40}}+ (?=[^\s|]{{6,400}}+\ {{1,40}}+\|(?!\ ?[^\s\\]))  # a table
      | \ (?:for|of|on)\ (?:[\w.@'-]{{1,40}}+\ ){{1,5}}? (?:is:?|=)[ ]
    )
""")
_NAME = pattern(r"[\w-]{0,40}\Z")
_FORM_FIELD = pattern(r"""(?:fill|type|define)\(\\{0,7}["'][#.]?\Z""")
_NO_SECRET = pattern(r"[\w./-]+\.[a-z]{1,4} | .*[(\[{<].* | [a-z\d]+(?:[_-][a-z\d]{1,12})+")


def distant_value(text: str, at: int) -> Span | None:
    if not (gap := _GAP.match(text, at)):
        return None
    lead = before(text, at, 60)
    stem = found[0] if (found := _NAME.search(lead)) else ""
    level = names.secrecy(stem + gap["rest"])
    if not level or (gap[0].endswith(", ") and not _FORM_FIELD.search(lead.removesuffix(stem))):
        return None
    # At a distance, a name counts for one level less.
    span = values.secret_at(text, gap.end(), Secrecy.LIKELY if level == Secrecy.CERTAIN else Secrecy.POSSIBLE)
    if not span:
        return None
    start, end = span
    value = text[start : min(end, start + values.SAMPLE)]
    if values.reads_as_words(value) or (_NO_SECRET.fullmatch(value) and not values.looks_generated(value)):
        return None
    return span
