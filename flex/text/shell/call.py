"""A command that a line may run, with what feeds it. `scan` finds them."""

from __future__ import annotations

from functools import lru_cache

from flex.base.system.paths import name_of
from flex.text.shell import Command

OUTPUT = "$(...)"
"""Stands in a word for what a command prints."""
DEEPEST = 24


class TooDeepError(Exception):
    """A line nests commands more deeply than any that is meant to be read."""


class Call(Command):
    def __init__(self) -> None:
        super().__init__()
        self.piped_from: Call | None = None
        self.substituted: list[Call] = []
        """The commands whose output is among its words."""
        self.is_captured = False
        """Its own output goes into another command's words."""
        self.takes_operands = False
        """What is piped to it are further operands, as under xargs."""

    @property
    def program(self) -> str:
        """The name in lower case, without its folder or a Windows ending."""
        return _program_in(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        """The words after the program that are no options. An option's value is among them."""
        return [word for word in self.words[1:] if word and not word.startswith("-")]

    def upstream(self) -> list[Call]:
        """Return the commands before it in its pipe, the nearest first."""
        found: list[Call] = []
        call = self.piped_from
        while call and len(found) < DEEPEST:
            found.append(call)
            call = call.piped_from
        return found

    def input_text(self) -> str:
        """Return its standard input, as far as the line spells it out."""
        texts = []
        for call in (self, *self.upstream()[:1]):
            texts += [word for sign, word in call.redirects if sign == "<<<"]
            if call.heredoc:
                texts.append(call.heredoc)
            if call is not self and call.program in ("echo", "printf"):
                words = [word for word in call.words[1:] if word not in ("-e", "-n")]
                texts.append(" ".join(words).replace("\\n", "\n"))
        return "\n".join(texts)


@lru_cache(maxsize=256)
def _program_in(word: str) -> str:
    name = name_of(word).lower()
    return name[:-4] if name.endswith((".exe", ".cmd", ".com")) else name


def joined(folder: str | None, word: str) -> str:
    """Return a word as a path from `folder`, with forward slashes. It may start with `~` or an unknown variable."""
    word = word.replace("\\", "/")
    if not folder or word.startswith(("/", "~", "$", "%")) or word[1:2] == ":":
        return word
    return folder.replace("\\", "/") + "/" + word
