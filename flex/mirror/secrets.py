"""Puts a variable in the place of each secret that is written out in a server's entry.

No secret is copied at all: a config that is private today may be in a dotfiles repository tomorrow.
"""

import os
import re
from dataclasses import dataclass, replace

from flex.install.bundles.manifest import Server
from flex.install.translate.shell_launch import VARIABLE
from flex.text.redact import redact, redact_value
from flex.text.redact.rule import REDACTED

_SCHEME = re.compile(r"(?:(?:bearer|basic|token) +)?", re.IGNORECASE)
_ASKED_FOR = re.compile(r"\$\{input:([^{}]+)\}")
_LONG_WORD = re.compile(r"(?<![\w@#-])(?<!sha256:)[\w-]{20,}", re.ASCII)
_DIGITS_AMONG_LETTERS = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")


@dataclass(frozen=True)
class Withheld:
    """A secret that the user must put into `variable`."""

    server: str
    place: str
    variable: str


class Withholder:
    def __init__(self) -> None:
        self.withheld: list[Withheld] = []
        self._values: dict[str, str] = {}

    def clean(self, name: str, server: Server) -> Server:
        server = self._without_inputs(name, server)
        env = {key: self._named(name, key, value, f"the variable {key}") for key, value in server.env.items()}
        headers = {key: self._named(name, key, value, f"the header {key}") for key, value in server.headers.items()}
        words = [server.command, *server.args]
        masked = redact_value(words)
        assert isinstance(masked, list)
        for at, word in enumerate(words):
            place = f"argument {at}" if at else "the command"
            words[at] = self._within(name, "SECRET", word, masked[at], place)
        url = self._within(name, "URL_SECRET", server.url, redact(server.url), "the URL")
        return replace(server, command=words[0], args=words[1:], env=env, url=url, headers=headers)

    def _without_inputs(self, name: str, server: Server) -> Server:
        """VS Code asks for such a secret, and keeps it where no other host can read it."""

        def variable(found: re.Match[str]) -> str:
            return self._variable(name, found[1], found[0], f"the input {found[1]}", "{}")

        return replace(
            server,
            args=[_ASKED_FOR.sub(variable, word) for word in server.args],
            env={key: _ASKED_FOR.sub(variable, value) for key, value in server.env.items()},
            url=_ASKED_FOR.sub(variable, server.url),
            headers={key: _ASKED_FOR.sub(variable, value) for key, value in server.headers.items()},
        )

    def _named(self, server: str, key: str, value: str, place: str) -> str:
        """Withhold a value whose key or look marks it as a secret: all of it, but for a scheme such as `Bearer`."""
        written = VARIABLE.sub(lambda found: found[3] or "", value)
        if _is_harmless(value) or (os.path.isabs(value) and os.path.exists(value)):
            return value
        if redact_value({key: written}) == {key: written} and _without_random_words(written) == written:
            return value
        scheme = _scheme_of(value)
        return scheme + self._variable(server, key, value.removeprefix(scheme), place, scheme + "{}")

    def _within(self, server: str, label: str, value: str, masked: str, place: str) -> str:
        """Withhold the stretch from the first secret in the value to the last."""
        masked = _without_random_words(masked)
        if masked == value:
            return value
        before, after = masked.partition(REDACTED)[0], masked.rpartition(REDACTED)[2]
        if REDACTED not in masked or not (value.startswith(before) and value.endswith(after)):
            before = after = ""
        secret = value[len(before) : len(value) - len(after)]
        if _is_harmless(secret):
            return value
        return before + self._variable(server, label, secret, place, before + "{}" + after) + after

    def _variable(self, server: str, label: str, secret: str, place: str, pattern: str) -> str:
        """Name it after the server, or one server's `API_KEY` could be sent to another."""
        prefix, label = (re.sub(r"[^A-Z0-9]+", "_", text.upper()) for text in (server, label))
        stem = label if label.startswith(prefix + "_") else f"{prefix}_{label}"
        stem = "MCP_" + stem if stem[0].isdigit() else stem
        name, number = stem, 1
        while self._values.setdefault(name, secret) != secret:
            number += 1
            name = f"{stem}_{number}"
        if pattern != "{}":
            place += f" ({pattern.replace('{}', '...')})"
        self.withheld.append(Withheld(server, place, name))
        return f"${{{name}}}"


def is_in(text: str, *, is_prose: bool) -> bool:
    """Return whether a script or a prompt holds a secret. In prose, one without a digit is taken for an example."""
    cleaned = redact(text)
    if cleaned.count(REDACTED) <= text.count(REDACTED):
        return False
    return not is_prose or sum(map(str.isdigit, cleaned)) < sum(map(str.isdigit, text))


def masked(line: str) -> str:
    """Return a command line without anything that may be a secret."""
    return " ".join(map(_without_random_words, redact(line).split(" ")))


def _scheme_of(value: str) -> str:
    found = _SCHEME.match(value)
    return found[0] if found else ""


def _is_harmless(value: str) -> bool:
    """Return whether the value only names variables. A variable's default may be a secret."""
    written = VARIABLE.sub(lambda found: found[3] or "", value.removeprefix(_scheme_of(value)))
    return not any(letter.isalnum() for letter in written) and (written != value or not value.strip())


def _without_random_words(text: str) -> str:
    """Mask keys that no name gives away, as in the path of a URL. A file's path, a commit and a digest stay."""
    if text.startswith(("~", "./")) or (os.path.isabs(text) and os.path.exists(os.path.dirname(text))):
        return text
    return _LONG_WORD.sub(lambda word: REDACTED if len(_DIGITS_AMONG_LETTERS.findall(word[0])) > 3 else word[0], text)
