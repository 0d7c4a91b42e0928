"""The shapes that a wrapper can have. Each is matched only from a text's start, and only when it is complete.

A mark that ends in a space stands for the rest of its line too.
"""

from __future__ import annotations

from flex.base import fast_json


class Wrapper:
    opening: str

    def unwrap(self, text: str) -> str | None:
        """Return what is left of a text that starts with `opening`, or None if it only looks like this wrapper."""
        raise NotImplementedError


class Block(Wrapper):
    """Lines before the request. `placeholder` stands for them when nothing follows."""

    def __init__(self, opening: str, closing: str, placeholder: str = "") -> None:
        self.opening = opening
        self._closing = closing
        self._placeholder = placeholder

    def unwrap(self, text: str) -> str | None:
        at = text.find(self._closing, len(self.opening))
        if at < 0:
            return None
        line_end, _, rest = text[at + len(self._closing) :].partition("\n")
        if line_end.strip() and not self._closing.endswith(" "):
            return None
        return rest.strip() or self._placeholder or None


class Element(Block):
    """An XML element before the request, with or without attributes."""

    def __init__(self, tag: str) -> None:
        super().__init__(f"<{tag}", f"</{tag}>")

    def unwrap(self, text: str) -> str | None:
        if not text.startswith((">", " "), len(self.opening)):
            return None
        return super().unwrap(text)


class Preamble(Wrapper):
    """Sections of context, and then a heading over the request. The `kept` sections hold the user's own comments."""

    def __init__(self, opening: str, headings: tuple[str, ...], kept: tuple[str, ...]) -> None:
        self.opening = opening
        self._headings = headings
        self._kept = kept

    def unwrap(self, text: str) -> str | None:
        places = [(text.find(heading), heading) for heading in self._headings if heading in text]
        if not places:
            return None
        at, heading = min(places)
        context, request = "\n" + text[:at], text[at + len(heading) :].strip()
        starts = [context.find("\n" + name) for name in self._kept if "\n" + name in context]
        if starts:
            return f"{request}\n\n{context[min(starts) :].strip()}".strip()
        return request or None


class Envelope(Wrapper):
    """Fixed words before the request, and perhaps some after it. What follows `remark` is the user's again."""

    def __init__(self, opening: str, *endings: str, remark: str = "") -> None:
        self.opening = opening
        self._endings = endings
        self._remark = remark

    def unwrap(self, text: str) -> str | None:
        inside, remark = text[len(self.opening) :], ""
        if self._remark:
            inside, _, remark = inside.partition(self._remark)
        for ending in self._endings:
            if ending in inside:
                inside = inside.rpartition(ending)[0]
        return f"{inside.strip()}\n\n{remark.strip()}".strip() or None


class Template(Wrapper):
    """What a slash command expands to, with its arguments between one of `before` and one of `after`.

    `default` is how the arguments start that the host makes up when none were given.
    """

    def __init__(
        self, command: str, opening: str, before: tuple[str, ...] = (), after: tuple[str, ...] = (), default: str = ""
    ) -> None:
        self.opening = opening
        self._command = command
        self._before = before
        self._after = after
        self._default = default

    def unwrap(self, text: str) -> str | None:
        if text.count("\n") < 4:
            # Every template is long. This is a person who starts with the same words.
            return None
        arguments = ""
        for mark in self._before:
            if mark in text:
                arguments = text.partition(mark)[2]
                if mark.endswith(" "):
                    arguments = arguments.partition("\n")[2]
                break
        for mark in self._after:
            if mark in arguments:
                arguments = arguments.rpartition(mark)[0]
                break
        if self._default and arguments.startswith(self._default):
            arguments = ""
        return f"{self._command} {arguments.strip()}".rstrip()


class Skill(Wrapper):
    """A skill's whole text, in place of the command that named it.

    Its name, or a path that ends in it, lies between `opening` and `after_name`. The user's words follow `before`.
    """

    def __init__(self, prefix: str, opening: str, after_name: str, before: str, after: str = "") -> None:
        self.opening = opening
        self._prefix = prefix
        self._after_name = after_name
        self._before = before
        self._after = after

    def unwrap(self, text: str) -> str | None:
        path, found, rest = text[len(self.opening) :].partition(self._after_name)
        if not found or "\n" in path:
            return None
        name = path.replace("\\", "/").rpartition("/")[2]
        arguments = rest.partition(self._before)[2]
        if self._after:
            arguments = arguments.rpartition(self._after)[0]
        return f"{self._prefix}{name} {arguments.strip()}".rstrip()


class Answers(Wrapper):
    """An element that holds the agent's questions with the user's answers, as JSON."""

    def __init__(self, tag: str) -> None:
        self.opening = f"<{tag}>"
        self._closing = f"</{tag}>"

    def unwrap(self, text: str) -> str | None:
        inside, _, rest = text[len(self.opening) :].rpartition(self._closing)
        parsed = fast_json.parse_object(f'{{"items": {inside}}}'.encode(errors="replace")) or {}
        items = parsed.get("items")
        answers = []
        for item in items if isinstance(items, list) else [items]:
            if not isinstance(item, dict) or not isinstance(item.get("answer"), str):
                return None
            answers.append(item["answer"])
        return "\n\n".join([*answers, rest]).strip() or None


class Sent:
    """A whole message that a machine sent in the user's name.

    `kind` is the type that it is stored as, or "" for fixed words that say nothing.
    """

    def __init__(self, kind: str, opening: str = "", *, holding: str = "", ending: str = "") -> None:
        self.kind = kind
        self.opening = opening
        self._holding = holding
        self._ending = ending

    def matches(self, text: str) -> bool:
        return text.startswith(self.opening) and text.endswith(self._ending) and self._holding in text
