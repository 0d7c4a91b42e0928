"""Colours code, line by line."""

import functools
import time

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType

from flex.base.system.paths import name_of

MOST_CHARACTERS = 200_000
LONGEST_LINE = 1_000
CPU_SECONDS = 0.25
"""Lexers are regular expressions, which some texts make crawl. What is left after this stays plain."""

# Only much-used lexers see stored text. Each is followed by its other names and file endings.
_LANGUAGES = """bash sh shell zsh, c h, cpp cc cxx hpp c++, csharp cs c#, css, dart, diff patch, docker dockerfile,
    elixir ex exs, go golang, html htm vue svelte, ini cfg, java, javascript js mjs cjs, jsx, json jsonc jsonl,
    kotlin kt kts, lua, make makefile mk, php, powershell ps1, protobuf proto, python py pyi, ruby rb, rust rs, scala,
    sql, swift, terraform tf hcl, toml, tsx, typescript ts mts, xml svg, yaml yml, zig"""
_LEXER_NAMES = {name: names.split()[0] for names in _LANGUAGES.split(",") for name in names.split()}
_CLASSES = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Keyword.Type: "t",
    Token.Keyword.Constant: "n",
    Token.Operator.Word: "k",
    Token.String: "s",
    Token.Number: "n",
    Token.Name.Function: "f",
    Token.Name.Decorator: "f",
    Token.Name.Class: "t",
    Token.Name.Builtin: "t",
    Token.Name.Tag: "f",
    Token.Name.Attribute: "t",
    Token.Generic.Inserted: "s",
    Token.Generic.Deleted: "d",
    Token.Generic.Subheading: "c",
}


def language_of(path: str) -> str:
    return name_of(path).rpartition(".")[2]


def highlighted(code: str, language: str) -> Markup:
    return Markup("\n").join(highlighted_lines(code.split("\n"), language))


def highlighted_lines(lines: list[str], language: str) -> list[Markup]:
    """Return the HTML of each line."""
    name = _LEXER_NAMES.get(language.lower())
    code = "\n".join(lines) + "\n"
    done: list[Markup] = []
    if name and len(code) <= MOST_CHARACTERS and max(map(len, lines), default=0) <= LONGEST_LINE:
        done = _coloured(code, _lexer(name))
    return done[: len(lines)] + [escape(line) for line in lines[len(done) :]]


def _coloured(code: str, lexer: Lexer) -> list[Markup]:
    """Return the lines that there was time for."""
    deadline = time.thread_time() + CPU_SECONDS
    lines: list[Markup] = []
    line = ""
    read = 0
    for _, kind, text in lexer.get_tokens_unprocessed(code):
        # The reader must see the stored text, even if a lexer loses its place.
        if not code.startswith(text, read) or time.thread_time() > deadline:
            break
        read += len(text)
        css = _class_of(kind)
        for at, piece in enumerate(text.split("\n")):
            if at:
                lines.append(Markup(line))
                line = ""
            line += f'<span class="{css}">{escape(piece)}</span>' if css and piece else str(escape(piece))
    return lines


@functools.cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, startinline=True)


@functools.cache
def _class_of(kind: _TokenType) -> str:
    return next((_CLASSES[each] for each in reversed(kind.split()) if each in _CLASSES), "")
