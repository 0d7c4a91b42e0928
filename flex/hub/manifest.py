"""A hub's manifest.json: getflex's fields, with a key for the hub and a signature for each cell."""

import json
import re
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from flex.base import limits
from flex.base.errors import FlexError
from flex.base.system import INSTALLER
from flex.hub import signing

FILE = "manifest.json"
VERSION = 1
LARGEST_BYTES = 4 << 20
NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    url: str
    checksum: Annotated[str, msgspec.Meta(pattern=r"\Asha256:[0-9a-fA-F]{64}\Z")]
    size: Count
    updated_at: str | int | float | None = None
    description: str | None = None
    cell_type: str | None = None
    freshness: str | int | float | None = None
    chunk_count: Count | None = None
    source_count: Count | None = None
    encrypted: bool = False


@dataclass
class Manifest:
    public_key: str | None = None
    listed: dict[str, Any] = field(default_factory=dict)
    """Each cell's entry as it was written, which is what its signature covers."""

    def entry(self, name: str) -> Entry:
        if not NAME.fullmatch(name):
            raise FlexError(f"the hub lists {name[:80]!r}, which is no name for a cell", hint="tell its publisher")
        try:
            return msgspec.convert(self.listed[name], Entry)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise FlexError(f"the hub's entry for {name} is malformed: {error}", hint="tell its publisher") from error

    def is_signed(self, name: str, public_key: str | None) -> bool:
        signature = self.listed[name].get("signature")
        if not public_key or not isinstance(signature, str):
            return False
        return signing.is_signed(public_key, _statement(name, self.listed[name]), signature)

    def put(self, name: str, entry: Entry, signer: signing.Signer) -> None:
        fields = msgspec.to_builtins(entry)
        self.listed[name] = fields | {"signature": signer.sign(_statement(name, fields))}

    def encode(self) -> bytes:
        whole = {"version": VERSION, "public_key": self.public_key, "cells": dict(sorted(self.listed.items()))}
        return json.dumps(whole, indent=2).encode() + b"\n"


def parse(raw: bytes, where: str) -> Manifest:
    try:
        whole = limits.load_json(raw)
        # Python reads half a surrogate pair and NaN, which could then not be printed.
        json.dumps(whole, ensure_ascii=False, allow_nan=False).encode()
    except limits.OverLimit as error:
        raise FlexError(f"{where} {error}", hint="tell its publisher") from error
    except ValueError:
        whole = None
    if not (isinstance(whole, dict) and isinstance(whole.get("cells"), dict)):
        raise FlexError(f"{where} is not a hub's manifest", hint=f"a hub is a folder or URL that holds flex's {FILE}")
    if whole.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise FlexError(
            f"{where} is a manifest of version {str(whole['version'])[:20]}, and this flex reads {VERSION}",
            hint=f"upgrade flex by running {INSTALLER} again",
        )
    key = whole.get("public_key")
    if key is not None and not (isinstance(key, str) and signing.is_key(key)):
        raise FlexError(f"the public_key in {where} is not an Ed25519 key", hint="tell its publisher")
    return Manifest(key, whole["cells"])


def _statement(name: str, fields: dict[str, Any]) -> bytes:
    """Return what is signed. It has the name, so that no cell can be passed off as another of the same publisher."""
    signed = {key: value for key, value in fields.items() if key != "signature"}
    return b"flex hub 1\n" + json.dumps([name, signed], sort_keys=True, separators=(",", ":")).encode()
