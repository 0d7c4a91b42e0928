"""A bundle while it is read from a stranger's folder. A part with a fault is reported, and costs no other part."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.install.bundles.manifest import Bundle, Hook, Server
from flex.install.bundles.parts import Agent, Command, LeftOut, text_fault

FILE_BYTES = 4_000_000
"""Of a manifest, a command or a sub-agent."""
NAME_CHARACTERS = 64
TELL_AUTHOR = "tell its author"

Part = TypeVar("Part")


class Unfit(ValueError):
    """Why a part cannot be carried."""

    def __init__(self, reason: str, remedy: str = TELL_AUTHOR) -> None:
        super().__init__(reason)
        self.remedy = remedy


def plain_name(name: str) -> str:
    """Return a name that every host takes. `acme.tools` is `acme-tools`."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-_")[:NAME_CHARACTERS]


def parse_object(data: bytes, shown: str) -> dict[str, Any]:
    try:
        value = limits.load_json(decode(data))
    except (limits.OverLimit, NotUtf8) as error:
        raise Unfit(f"{shown} {error}") from error
    except ValueError as error:
        raise Unfit(f"{shown} is not valid JSON ({error})") from error
    if not isinstance(value, dict):
        raise Unfit(f"{shown} is not a JSON object")
    return value


def check_text(part: object) -> None:
    if fault := text_fault(part):
        raise Unfit(f"it {fault}")


class Draft:
    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self.name = name
        self.servers: dict[str, Server] = {}
        self.skills: dict[str, Path] = {}
        self.hooks: dict[str, Hook] = {}
        self.commands: dict[str, Command] = {}
        self.agents: dict[str, Agent] = {}
        self.left_out: list[LeftOut] = []

    @property
    def is_empty(self) -> bool:
        return not (self.servers or self.skills or self.hooks or self.commands or self.agents or self.left_out)

    def has(self, relative: str) -> bool:
        return os.path.lexists(self.root / relative)

    def path(self, relative: str | Path) -> Path:
        """Return a place in the plugin. One that leads out of it is refused, and with it the whole plugin."""
        path = Path(os.path.normpath(self.root / relative))
        is_spelt_wrongly = isinstance(relative, str) and text_fault(relative)
        if is_spelt_wrongly or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.root)):
            raise FlexError(
                f"{self.root}: the path {str(relative)!r} leads outside the plugin; nothing was changed",
                hint=TELL_AUTHOR,
            )
        return path

    def text(self, relative: str | Path) -> str:
        try:
            return decode(self._bytes(relative))
        except NotUtf8 as error:
            raise Unfit(f"{self.shown(relative)} {error}") from error

    def json(self, relative: str) -> dict[str, Any]:
        return parse_object(self._bytes(relative), self.shown(relative))

    def shown(self, relative: str | Path) -> str:
        return self.path(relative).relative_to(self.root).as_posix()

    def leave_out(self, part: str, name: str, reason: str, remedy: str = "") -> None:
        self.left_out.append(LeftOut(part, name, reason, remedy))

    @contextmanager
    def reading(self, part: str, name: str) -> Iterator[None]:
        """Report the part if it turns out to be unfit."""
        try:
            yield
        except Unfit as error:
            self.leave_out(part, name, str(error), error.remedy)

    @contextmanager
    def reading_manifest(self) -> Iterator[None]:
        """Refuse the plugin if its manifest turns out to be unfit."""
        try:
            yield
        except Unfit as error:
            raise FlexError(f"{self.root}: {error}; nothing was changed", hint=error.remedy) from error

    def add(self, found: dict[str, Part], name: str, part: Part) -> None:
        """Put a part among those of its kind. The same one may be listed twice."""
        if not plain_name(name):
            raise Unfit("its name has no ASCII letter or digit")
        check_text(part)
        if found.setdefault(plain_name(name), part) != part:
            raise Unfit("another one in the plugin has the same name")

    def bundle(self) -> Bundle:
        return Bundle(
            plain_name(self.name) or "plugin",
            self.servers,
            list(self.skills.values()),
            folder=self.root,
            hooks=self.hooks,
            commands=self.commands,
            agents=self.agents,
            left_out=list(dict.fromkeys(self.left_out)),
        )

    def _bytes(self, relative: str | Path) -> bytes:
        try:
            return limits.read_whole(self.path(relative), FILE_BYTES)
        except limits.OverLimit as error:
            raise Unfit(f"{self.shown(relative)} {error}") from error
        except OSError as error:
            raise Unfit(f"{self.shown(relative)} cannot be read ({error.strerror})") from error
