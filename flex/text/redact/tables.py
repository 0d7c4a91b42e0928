"""The column under a heading such as `password`: in Markdown, in what a database's shell prints, and in CSV."""

from flex.text.redact import sentences, values
from flex.text.redact.rule import Span, pattern

LONGEST_ROW = 1000
_SEPARATORS = "|│,;\t"
_AFTER_HEADING = pattern(r"""[\ "*`]{0,60}+(?:[|│,;\t]|\r?\n)""")
_HEADING = pattern(r"""[^=(){}\[\]<>:']{0,60}""")
_RULER = pattern(r"[-+=|:─┼├┤\ \r]+")


def column_under(text: str, start: int, end: int) -> list[Span]:
    """Return the cells that look like passwords, if the word between `start` and `end` ends a heading."""
    if not _AFTER_HEADING.match(text, end):
        return []
    first = text.rfind("\n", max(0, start - LONGEST_ROW), start) + 1
    last = text.find("\n", end, end + LONGEST_ROW)
    if last < 0 or start - first > LONGEST_ROW:
        return []
    separator = next((each for each in _SEPARATORS if each in text[first:last]), None)
    if not separator:
        return []
    headings = text[first:last].split(separator)
    if not all(_HEADING.fullmatch(each) and len(each.split()) <= 4 for each in headings):
        return []
    if separator in ",;" and not headings[-1].strip():
        # A list in a program.
        return []
    column, word, spans = text.count(separator, first, start), text[start:end], []
    while last < len(text):
        first = last + 1
        last = text.find("\n", first, first + LONGEST_ROW)
        if last < 0:
            last = min(len(text), first + LONGEST_ROW)
        row = text[first:last]
        cells = row.split(separator)
        if len(cells) != len(headings) and not _RULER.fullmatch(row):
            break
        if len(cells) == len(headings):
            value = cells[column].strip().strip("\"'`")
            if " " not in value and sentences.looks_like_password(value[: values.SAMPLE]):
                cell_start = first + sum(len(cell) + 1 for cell in cells[:column])
                at = cell_start + cells[column].index(value)
                spans.append((at, at + len(value)))
            elif word in row:
                # That word may be a heading too, and reading on for each would not be linear.
                break
    return spans
