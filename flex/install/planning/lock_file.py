"""A project's `flex.lock`, which names its fetched bundles. It comes with a clone, so nothing in it is trusted."""

import json
import os
import re

import msgspec

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError, NewerFormatError
from flex.install.planning.plan import Plan
from flex.install.storage.copies import Pin

NAME = "flex.lock"
VERSION = 1
MAX_BYTES = 1_000_000
MAX_BUNDLES = 200

_COMMIT = re.compile(r"([0-9a-f]{40})?")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_HINT = "correct that file, or restore it from git"


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    bundles: dict[str, Pin]


def path(project: str) -> str:
    return os.path.join(project, NAME)


def read(project: str) -> dict[str, Pin]:
    """Return the pins by the names of their bundles, or none if there is no such file."""
    file = path(project)
    if os.path.islink(file):
        raise FlexError(f"{file} is a link; nothing was changed", hint="replace it with the file itself")
    try:
        text = decode(limits.read_whole(file, MAX_BYTES))
        return _parse(text, file)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise FlexError(f"cannot read {file}: {error.strerror}", hint=_HINT) from error
    except (limits.OverLimit, NotUtf8) as error:
        raise FlexError(f"{file} {error}", hint=_HINT) from error
    except ValueError as error:
        raise FlexError(f"{file} is not a valid lock file: {error}", hint=_HINT) from error


def put(plan: Plan, project: str, changes: dict[str, Pin | None]) -> None:
    """Plan that the file has these pins, and none for a name with None. The file goes with its last pin."""
    earlier = read(project)
    pins = {name: pin for name, pin in sorted((earlier | changes).items()) if pin}
    if pins == earlier:
        return
    text = json.dumps(msgspec.to_builtins(_Stored(VERSION, pins)), indent=2) + "\n"
    plan.write(path(project), text.encode() if pins else None)


def _parse(text: str, file: str) -> dict[str, Pin]:
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise ValueError("it holds a merge conflict")
    stored = limits.load_json(text)
    if isinstance(stored, dict) and isinstance(stored.get("version"), int) and stored["version"] > VERSION:
        raise NewerFormatError(file, stored["version"])
    pins = msgspec.convert(stored, _Stored).bundles
    if len(pins) > MAX_BUNDLES:
        raise ValueError(f"it names more than {MAX_BUNDLES} bundles")
    for name, pin in pins.items():
        if not "".join([name, *msgspec.structs.astuple(pin)]).isprintable():
            raise ValueError(f"the entry of {name!r} holds a character that cannot be printed")
        if not _DIGEST.fullmatch(pin.digest):
            raise ValueError(f"the digest of {name!r} is not sha256: and 64 hex digits")
        if not (_COMMIT.fullmatch(pin.commit) and _COMMIT.fullmatch(pin.plugin_commit)):
            raise ValueError(f"a commit of {name!r} is not 40 hex digits")
    return pins
