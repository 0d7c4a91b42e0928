"""The names that a function binds for itself, which hide any definition or import of the same name."""

from __future__ import annotations

import re

_INNER = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>")
_PARAMETER = re.compile(r"[(,{]\s*[*.]*(?:mut )?([\w$]+)")
_BINDINGS = {
    "py": r"^ *([\w, ]+?)(?::[^=\n]+)? = |\bfor ([\w, ()]+?) in |(?:\b(?:with|except) .*|\)) as (\w+)",
    "js": r"\b(?:const|let|var) ([\w$]+|\[[\w$, ]*\]|\{[\w$,\s]*\})",
    "go": r"\b(\w+(?:, \w+)*) := .*|\bvar (\w+)",
    "rs": r"\blet (?:mut )?(\w+).*|\bfor (\w+) in .*",
}
_NOT_LOCAL = re.compile(r"(?m)^ *(?:global|import|from \S+ import) .*|^.*\b(?:require|import)\(.*")
_NAME = re.compile(r"[\w$]+")
LONGEST_HEADER = 2000


def variables(text: str, function: str, family: str) -> set[str]:
    """Return a function's parameters and local variables. `text` is its own, from the comment above it."""
    found = set(_PARAMETER.findall(_parameters(text, function)))
    for binding in re.finditer(_BINDINGS[family], text, re.MULTILINE):
        last = binding.lastindex or 0
        bound = set(_NAME.findall(binding[last]))
        # In Go's `url := url.Parse(s)`, the call is of what the name meant before.
        used = set(_NAME.findall(text[binding.end(last) : binding.end()]))
        found |= bound - used
    return found - set(_NAME.findall(" ".join(_NOT_LOCAL.findall(text))))


def _parameters(text: str, function: str) -> str:
    """Return the parameter list, from its opening bracket, without what is nested in types and defaults."""
    header = re.search(rf"(?m)^(?!\s*(?:[/*@]|#\W)).*?(?<![\w$]){re.escape(function)}(?![\w$])[^(\n]*\(", text)
    rest = text[header.end() : header.end() + LONGEST_HEADER] if header else ""
    while (plainer := _INNER.sub("", rest)) != rest:
        rest = plainer
    return "(" + rest.partition(")")[0]
