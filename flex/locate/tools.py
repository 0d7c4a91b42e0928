"""What the utility model may do. It can only read, and only what the repository gives out."""

from __future__ import annotations

import contextlib
from collections import Counter
from itertools import islice
from typing import Any

from flex.locate.anchors import line_number
from flex.locate.citations import Citation
from flex.locate.repository import Source, Unavailable
from flex.locate.search import Search
from flex.net.utility_model import ToolCall

RESULTS = 8
MOST_LINES = 200
MOST_MATCHES = 40
LINE_CHARACTERS = 240
REPLY_CHARACTERS = 12_000

_TEXT, _LINE = {"type": "string"}, {"type": "integer"}


def _tool(name: str, description: str, required: list[str], **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


_ANCHOR = _tool("", "", ["path"], path=_TEXT, symbol=_TEXT, start_line=_LINE, end_line=_LINE)["parameters"]
ANSWER = _tool(
    "answer",
    "Finish. Give the places that answer the question, best first: each a path with a symbol (Class.method), or else "
    "with lines. Give none if the repository has no such place.",
    ["anchors"],
    anchors={"type": "array", "items": _ANCHOR},
)
TOOLS = [
    _tool("search", "Ranked search by words, or the definitions of a symbol.", ["query"], query=_TEXT),
    _tool("grep", "Lines that hold this exact text (not a pattern), under `path`.", ["text"], text=_TEXT, path=_TEXT),
    _tool("outline", "What a folder holds, or a file's definitions with their lines.", [], path=_TEXT),
    _tool("read", f"Up to {MOST_LINES} lines of a file.", ["path"], path=_TEXT, start_line=_LINE, end_line=_LINE),
    ANSWER,
]


class Tools:
    def __init__(self, search: Search) -> None:
        self._search, self._repository = search, search.index.repository
        self.shown: dict[str, Source] = {}

    def run(self, call: ToolCall) -> str:
        """Return the result of a call. A mistake is explained to the model, which may mend it."""
        tool = next((tool for tool in TOOLS if tool["name"] == call.name), None)
        if tool is None:
            return f"error: no such tool; there are {', '.join(tool['name'] for tool in TOOLS)}"
        given, wanted = call.arguments, tool["parameters"]
        if given is None or tool is ANSWER or not all(_is_text(given.get(name)) for name in wanted["required"]):
            return f"error: the arguments must be a JSON object with {', '.join(wanted['properties'])}"
        path = str(given.get("path") or ".")
        self._search.index.budget.renew()
        try:
            match call.name:
                case "search":
                    query = given["query"].strip()[:1000]
                    found = self._search.lookup.resolve(query) or self._search.ranked(query, RESULTS)
                    text = self.show(found.citations[:RESULTS])
                case "grep":
                    text = self._grep(given["text"], path)
                case "outline":
                    text = self._outline(path)
                case _:
                    text = self._read(path, line_number(given.get("start_line")), line_number(given.get("end_line")))
        except Unavailable:
            # Whether a secret file exists is not the model's to know either.
            return "error: the repository has no such file or lines to read"
        if len(text) > REPLY_CHARACTERS:
            return text[:REPLY_CHARACTERS] + "\n[cut short]"
        return text or "nothing found"

    def show(self, cited: list[Citation]) -> str:
        for each in cited:
            # It may have gone since it was cited, and its anchors are then dropped in their turn.
            with contextlib.suppress(Unavailable):
                self._open(each.path)
        return "\n\n".join(f"{each} {each.symbol or ''}\n{each.snippet}" for each in cited)

    def _open(self, path: str) -> Source:
        source = self._repository.open(path)
        self.shown[source.path] = source
        return source

    def _under(self, path: str) -> str:
        return f"{self._repository.relative(path)}/".removeprefix("./")

    def _grep(self, text: str, path: str) -> str:
        matches = (
            (source, number, line)
            for source in self._search.lookup.holding(text, self._under(path))
            for number, line in enumerate(source.lines, 1)
            if text in line
        )
        lines = []
        for source, number, line in islice(matches, MOST_MATCHES):
            self.shown[source.path] = source
            lines.append(f"{source.path}:{number}: {line.strip()[:LINE_CHARACTERS]}")
        if len(lines) == MOST_MATCHES:
            lines.append("[there may be more]")
        return "\n".join(lines)

    def _outline(self, path: str) -> str:
        folder = self._under(path)
        entries: Counter[str] = Counter()
        for listed in self._search.index.listing.files:
            if listed.startswith(folder):
                name, slash, _ = listed.removeprefix(folder).partition("/")
                entries[folder + name + slash] += 1
        if entries:
            return "\n".join(_entry_line(name, entries[name]) for name in sorted(entries))
        source = self._open(path)
        lines = [f"{each.first}-{each.last} {each.kind} {each.qualified}" for each in source.regions.named]
        return "\n".join([f"{len(source.lines)} lines", *lines])

    def _read(self, path: str, first: int | None, last: int | None) -> str:
        source, first = self._open(path), first or 1
        last = min(last or len(source.lines), first + MOST_LINES - 1, len(source.lines))
        lines = [f"{number} {source.lines[number - 1][:LINE_CHARACTERS]}" for number in range(first, last + 1)]
        return "\n".join([f"{source.path} has {len(source.lines)} lines", *lines])


def _entry_line(path: str, files: int) -> str:
    return f"{path} ({files} files)" if path.endswith("/") else path


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
