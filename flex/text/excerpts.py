"""Short, single-line pieces of what someone wrote."""

import re

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_MARKUP = re.compile(r"(?m)^[ \t]*(?:#{1,6}|[-*+]|\d{1,3}\.)[ \t]+|^[-|: \t]{3,}$|(?<!\w)\*\*(?=\S)|(?<=\S)\*\*(?!\w)")
_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+(?=[^a-z])|(?<=[。！？])|\n+")
_DIRECTIVE = re.compile(r"(?m)^::[a-z][\w-]*\{.*\}[ \t]*$\n?")
READ_CHARACTERS = 8_000


def without_directives(text: str) -> str:
    """Return a reply without lines such as `::git-push{...}`, which Codex's app shows as buttons."""
    return _DIRECTIVE.sub("", text) if "::" in text else text


def plain(text: str) -> str:
    """Return a text without code blocks and Markdown's marks, unless there is nothing else."""
    prose = _MARKUP.sub("", _LINK.sub(r"\1", _CODE_BLOCK.sub("\n", without_directives(text))))
    return prose if prose.strip() else text


def clipped(text: str, length: int) -> str:
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    cut = line[: max(length, 0)]
    whole_words = cut.rpartition(" ")[0]
    return (whole_words if len(whole_words) > length * 0.7 else cut).rstrip(" ,;:.") + "…"


def excerpt(text: str | None, length: int) -> str | None:
    return clipped(plain(text[: 4 * length + 200]), length) if text else None


def sentences(text: str) -> list[str]:
    return [piece.strip() for piece in _SENTENCE_END.split(plain(text[:READ_CHARACTERS])) if piece.strip()]
