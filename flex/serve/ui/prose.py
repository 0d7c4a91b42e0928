"""Stored Markdown as HTML that holds none of its markup, loads nothing, and links only to the web."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from flex.serve.ui.highlight import highlighted
from flex.text.excerpts import without_directives

MOST_CHARACTERS = 100_000
MOST_BRACKETS = 1_000
"""The parser looks far ahead from each."""
MOST_TOKENS_FOR_EACH_CHARACTER = 2
"""A table fills its short rows with cells, so a small text could make a huge page."""

_WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/\\]\S*")
_BARE_ADDRESS = re.compile(r"""(https?://[^\s/\\<>"'`][^\s<>"'`]{0,2000}[\w/=#])""")
_LINK = Markup('<a href="{}" target="_blank" rel="noopener noreferrer" title="{}">')
_MARKED = re.compile(r">>>([^<>]*)<<<")


def prose(text: str) -> Markup:
    text = without_directives(text)
    if len(text) <= MOST_CHARACTERS and text.count("[") <= MOST_BRACKETS:
        tokens = _PARSER.parse(text)
        if len(tokens) <= MOST_TOKENS_FOR_EACH_CHARACTER * len(text) + 100:
            return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {"closings": []}))
    return Markup('<p class="plain">{}</p>').format(text)


def web_link(address: str | None, label: str) -> Markup:
    """Return a link, or only the label if the address is not on the web."""
    if not (address and _WEB_ADDRESS.fullmatch(address)):
        return escape(label)
    return _LINK.format(address, address) + label + Markup("</a>")


def marked(snippet: str) -> Markup:
    """Return a search's snippet with its matches marked."""
    html = Markup()
    for at, piece in enumerate(_MARKED.split(snippet)):
        html += Markup("<mark>{}</mark>").format(piece) if at % 2 else piece
    return html


# The renderer's rules. `env["closings"]` holds the end tag of each link that is open.


def _text(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    text = tokens[at].content
    if env["closings"] or "://" not in text:
        return str(escape(text))
    pieces = _BARE_ADDRESS.split(text)
    return "".join(web_link(piece, piece) if number % 2 else escape(piece) for number, piece in enumerate(pieces))


def _link_open(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    address = str(tokens[at].attrs["href"])
    if _WEB_ADDRESS.fullmatch(address):
        env["closings"].append("</a>")
        return str(_LINK.format(address, address))
    env["closings"].append("</span>")
    return f'<span class="reference" title="{escape(address)}">'


def _link_close(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    return str(env["closings"].pop())


def _image(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    address = None if env["closings"] else str(tokens[at].attrs["src"])
    return str(web_link(address, f"[image: {tokens[at].content}]"))


def _code(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    language = next(iter(tokens[at].info.split()), "")
    code = highlighted(tokens[at].content.removesuffix("\n"), language)
    return f'<pre class="code">{code}</pre>\n'


def _cell(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    """Open a table's cell. The content policy allows no `style`, by which the parser aligns a column."""
    is_right = tokens[at].attrs.get("style") == "text-align:right"
    return f'<{tokens[at].tag} class="number">' if is_right else f"<{tokens[at].tag}>"


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # A definition would vanish from the text, and each use of it would repeat its address.
    parser.disable("reference")
    rules = {"text": _text, "link_open": _link_open, "link_close": _link_close, "image": _image}
    rules |= {"fence": _code, "code_block": _code, "th_open": _cell, "td_open": _cell}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


_PARSER = _parser()
