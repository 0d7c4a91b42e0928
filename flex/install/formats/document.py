"""A config as text and as values. Every edit is parsed again, and must differ by exactly what was meant."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from flex.base import json_values, limits
from flex.install.formats.json_ import Json
from flex.install.formats.syntax import BOM, KeyPath, Syntax, Unfit
from flex.install.formats.toml import Toml


def syntax_named(name: str) -> Syntax:
    if name == "yaml":
        from flex.install.formats.yaml import Yaml

        return Yaml()
    return {
        "json": Json("JSON"),
        "json+comments": Json("JSON with comments", comments=True, bom=False),
        "jsonc": Json("JSONC", comments=True, commas=True),
        "json5": Json("JSON5", comments=True, commas=True, five=True),
        "toml": Toml(),
    }[name]


def digest(value: Any) -> str:
    """Return what stands for a value in the ledger, which must hold no secret. Unlike `==`, it tells 1 from true."""
    raw = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=repr).encode()
    return hashlib.sha256(raw).hexdigest()


class Document:
    """A config that can be read and edited by key. Missing, empty and null all count as absent."""

    def __init__(self, syntax: str, raw: bytes | None) -> None:
        self._syntax = syntax_named(syntax)
        raw = raw or b""
        if len(raw) > self._syntax.most_bytes:
            raise Unfit(str(limits.too_large(self._syntax.most_bytes)))
        if raw.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Unfit("is saved as UTF-16, but its host reads only UTF-8")
        try:
            text = raw.decode(errors="surrogateescape" if self._syntax.takes_stray_bytes else "strict")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise Unfit(f"is not saved as UTF-8 (line {line}), so its host cannot read it") from error
        self._bom = BOM if text.startswith(BOM) else ""
        if self._bom and not self._syntax.takes_bom:
            raise Unfit("starts with a byte-order mark, which its host rejects")
        self.text = text.removeprefix(BOM)
        self.data = self._load(self.text)

    def encode(self) -> bytes:
        return (self._bom + self.text).encode(errors="surrogateescape")

    def meaning(self) -> object:
        return self.data

    def is_blank(self) -> bool:
        """Return whether the text holds neither values nor comments."""
        return "".join(self.text.split()) in ("", "{}")

    def get(self, at: KeyPath) -> Any:
        return json_values.at(self.data, *at)

    def has(self, at: KeyPath) -> bool:
        """Return whether the key is written, be it as null."""
        parent = self.get(at[:-1])
        return isinstance(parent, dict) and at[-1] in parent

    def check(self, at: KeyPath, *, is_list: bool = False) -> None:
        """Raise unless the host would see what is put at `at`."""
        if repeated := self._syntax.repeats(self.text, at):
            raise Unfit(f"has the key {'.'.join(repeated)} twice, and its host reads only one of them")
        for depth in range(1, len(at)):
            if not isinstance(self.get(at[:depth]), dict | None):
                raise Unfit(f"has a value for {'.'.join(at[:depth])} that is not a map")
        if is_list and not isinstance(self.get(at), list | None):
            raise Unfit(f"has a value for {'.'.join(at)} that is not a list")

    def put(self, at: KeyPath, value: Any) -> None:
        while len(at) > 1 and self.get(at[:-1]) is None:
            at, value = at[:-1], {at[-1]: value}
        self._take(self._syntax.put(self.text, at, value), at, _with(self.data, at, value))

    def remove(self, at: KeyPath) -> None:
        self._take(self._syntax.remove(self.text, at), at, _with(self.data, at, _NOTHING))

    def append(self, at: KeyPath, value: Any) -> None:
        items = self.get(at)
        if items is None:
            self.put(at, [value])
        else:
            self._take(self._syntax.append(self.text, at, items, value), at, _with(self.data, at, [*items, value]))

    def prepend(self, at: KeyPath, value: Any) -> None:
        if items := self.get(at):
            self._take(self._syntax.prepend(self.text, at, items, value), at, _with(self.data, at, [value, *items]))
        else:
            self.append(at, value)

    def drop(self, at: KeyPath, index: int) -> None:
        items = self.get(at)
        wanted = _with(self.data, at, items[:index] + items[index + 1 :])
        self._take(self._syntax.drop(self.text, at, items, index), at, wanted)

    def _take(self, attempts: Iterator[str], at: KeyPath, wanted: dict[str, Any]) -> None:
        """Take the first of the `attempts` that parses to `wanted`."""
        meant = _trimmed(wanted, at[:-1])
        for text in attempts:
            try:
                data = self._load(text)
                text.encode(errors="surrogateescape" if self._syntax.takes_stray_bytes else "strict")
            except (Unfit, UnicodeEncodeError):
                continue
            got = _trimmed(data, at[:-1])
            # A NaN equals nothing, but has a digest.
            if got == meant or digest(got) == digest(meant):
                self.text, self.data = text, data
                return
        raise Unfit(f"is written in such a way that {'.'.join(at)} cannot be changed without changing other values")

    def _load(self, text: str) -> dict[str, Any]:
        try:
            data = self._syntax.load(text)
            limits.check_depth(data)
        except RecursionError as error:
            raise Unfit(str(limits.too_deep())) from error
        except limits.OverLimit as error:
            raise Unfit(str(error)) from error
        except ValueError as error:
            raise Unfit(f"is not valid {self._syntax.name}: {error}") from error
        if not isinstance(data, dict | None):
            raise Unfit("does not hold a map of settings")
        return data or {}


_NOTHING = object()


def _with(data: dict[str, Any], at: KeyPath, value: Any) -> dict[str, Any]:
    if len(at) > 1:
        return data | {at[0]: _with(data[at[0]], at[1:], value)}
    return {key: one for key, one in (data | {at[0]: value}).items() if one is not _NOTHING}


def _trimmed(data: Any, at: KeyPath) -> Any:
    """Return `data` without empty maps along `at`: a TOML table that only its entries imply goes with the last."""
    if not at or not isinstance(data, dict) or at[0] not in data:
        return data
    inner = _trimmed(data[at[0]], at[1:])
    return _with(data, at[:1], _NOTHING if inner == {} else inner)
