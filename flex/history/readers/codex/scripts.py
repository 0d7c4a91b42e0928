"""Read the tool calls out of the JavaScript that Codex's `exec` tool runs, as far as they are spelled out."""

from __future__ import annotations

import re
from itertools import pairwise

import msgspec

from flex.history.readers.storage.decoding import embedded_json
from flex.hosts.own_calls import is_own_command, is_own_tool
from flex.text.patches import PATCH

_STRING = r""""(?:[^"\\\n]++|\\.|(?!))*+"?|'(?:[^'\\\n]++|\\.|(?!))*+'?|`(?:[^`\\]++|\\.|(?!))*+`?"""
_TOKEN = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|({_STRING}|[\w$]+|\S)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_QUOTES = "\"'`"
# After one of these, a call may run many times or never.
_CONTROL = frozenset({"if", "switch", "for", "while", "map", "forEach", "flatMap", "function"})
MAX_DEPTH = 32
MAX_CALLS = 32


class Script(msgspec.Struct):
    tools: list[str]
    """The tool at each place that calls one."""
    arguments: object
    """The arguments of the only call, if there is just one and they are literal. Otherwise None."""
    patches: list[str]
    own: bool


class _NotLiteral(Exception):
    pass


def read_script(source: str) -> Script:
    tokens = _tokens(source)
    sites = _sites(tokens)
    arguments = _arguments(tokens, sites[0][1]) if len(sites) == 1 else None
    strings = [token for token in tokens if token[0] in _QUOTES]
    own = "flex" in source and (
        any(is_own_tool(token.strip(_QUOTES)) for token in tokens)
        or any(is_own_command(_unquote(token)) for token in strings)
        # The tool can be looked up at run time, by any part of its name.
        or ("ALL_TOOLS" in tokens and ("tools", "[") in pairwise(tokens))
    )
    patches = []
    if arguments is None:
        patches = [_unquote(token) for token in strings if PATCH in token[:64]]
    return Script([name for name, _ in sites], arguments, patches, own)


def literal_calls(source: str) -> list[tuple[str, object]]:
    """Return each call's tool and arguments, if all are spelled out and each runs once. Otherwise return none."""
    tokens = _tokens(source)
    sites = _sites(tokens)
    # After `.then`, results are printed in the order in which they come.
    if len(sites) > MAX_CALLS or "then" in tokens:
        return []
    calls = [(name, _arguments(tokens, start)) for name, start in sites]
    return [] if any(arguments is None for _, arguments in calls) else calls


def _tokens(source: str) -> list[str]:
    return [token for token in _TOKEN.findall(source) if token]


def _sites(tokens: list[str]) -> list[tuple[str, int]]:
    """Return the tool at each place that calls one, and where its arguments start."""
    sites = []
    for at, token in enumerate(tokens[:-3]):
        if token == "tools" and tokens[at + 1] == "." and tokens[at + 3] == "(":
            sites.append((tokens[at + 2], at + 4))
        elif token == "tools" and tokens[at + 1] == "[":
            sites.append((tokens[at + 2].strip(_QUOTES), at + 5))
    return sites


def _arguments(tokens: list[str], start: int) -> object:
    """Return the arguments that start here, or None if they are not literal or the call may not run just once."""
    if not _CONTROL.isdisjoint(tokens[:start]):
        return None
    try:
        arguments, end = _literal(tokens, start, 0)
        return arguments if tokens[end] in ",)" else None
    except (_NotLiteral, IndexError):
        return None


def _literal(tokens: list[str], at: int, depth: int) -> tuple[object, int]:
    """Return the value that starts at `at`, and where it ends."""
    token = tokens[at]
    if depth > MAX_DEPTH or (token[0] == "`" and "${" in token.replace("\\$", "")):
        raise _NotLiteral
    if token[0] in _QUOTES:
        return _unquote(token), at + 1
    if tokens[at : at + 3] == ["String", ".", "raw"]:
        template = tokens[at + 3]
        if "${" not in template:
            return template[1:-1], at + 4
    if token in ("{", "["):
        return _collection(tokens, at, depth)
    if token in ("true", "false", "null") or token.isdecimal():
        return embedded_json(token), at + 1
    # A name stands for its value if it is declared once and used only here.
    if token.isidentifier() and tokens.count(token) == 2:
        declared = tokens.index(token)
        if declared < at and tokens[declared + 1] == "=":
            value, end = _literal(tokens, declared + 2, depth + 1)
            if tokens[end] == ";" or tokens[end].isidentifier():
                return value, at + 1
    raise _NotLiteral


def _collection(tokens: list[str], at: int, depth: int) -> tuple[object, int]:
    closing = "}" if tokens[at] == "{" else "]"
    names, values = [], []
    at += 1
    while tokens[at] != closing:
        if closing == "}":
            names.append(tokens[at].strip(_QUOTES))
            # `{cmd}` is short for `{cmd: cmd}`.
            if tokens[at + 1] == ":":
                at += 2
        value, at = _literal(tokens, at, depth + 1)
        values.append(value)
        if tokens[at] == ",":
            at += 1
        elif tokens[at] != closing:
            raise _NotLiteral
    if closing == "}":
        return dict(zip(names, values, strict=True)), at + 1
    return values, at + 1


def _unquote(token: str) -> str:
    if token[0] == '"':
        decoded = embedded_json(token)
        if isinstance(decoded, str):
            return decoded
    text = _ESCAPE.sub(_unescape, token[1:-1])
    # JavaScript spells an emoji as two escapes.
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])
