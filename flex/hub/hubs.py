"""The hubs that the user has added, each with the key that it had then."""

import msgspec

from flex.base import limits
from flex.base.atomic import write_whole
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.hub import location, signing
from flex.hub.manifest import Manifest

FILE = "hubs.json"
VERSION = 1


class Hub(msgspec.Struct, frozen=True):
    location: str
    public_key: str | None

    @property
    def name(self) -> str:
        """Return its address without a login, which is also a pulled cell's `origin`."""
        return location.shown(self.location)

    @property
    def fingerprint(self) -> str | None:
        return self.public_key and signing.fingerprint(self.public_key)

    def manifest(self) -> Manifest:
        found = location.read_manifest(self.location)
        if self.public_key and found.public_key != self.public_key:
            raise _other_key(self, found)
        return found


class _Versioned(msgspec.Struct):
    version: int


class _Stored(_Versioned):
    hubs: list[Hub]


def load(home: Home) -> list[Hub]:
    try:
        raw = limits.read_whole(home.path(FILE))
        version = msgspec.json.decode(raw, type=_Versioned).version
        if version > VERSION:
            raise NewerFormatError(home.path(FILE), version)
        return msgspec.json.decode(raw, type=_Stored).hubs
    except FileNotFoundError:
        return []
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise FlexError(
            f"{home.path(FILE)} is damaged ({error})", hint="delete it, and `flex hub add` your hubs again"
        ) from error


def select(home: Home, given: str | None) -> list[Hub]:
    """Return the hub that is named, or with None all hubs."""
    hubs = load(home)
    if not hubs:
        raise FlexError("no hub has been added, and flex has no default one", hint="add one with `flex hub add URL`")
    if given is None:
        return hubs
    name = location.shown(location.normalised(home, given))
    if chosen := [hub for hub in hubs if hub.name == name]:
        return chosen
    raise FlexError(f"{name} is not one of your hubs", hint=f"they are: {', '.join(hub.name for hub in hubs)}")


def add(home: Home, given: str, expected_key: str | None) -> tuple[Hub, Manifest]:
    """Add the hub and pin its key. A pinned key gives way only to one that the user names."""
    place = location.normalised(home, given)
    found = location.read_manifest(place)
    hub = Hub(place, found.public_key)
    if expected_key is not None and not (hub.public_key and signing.names_key(expected_key, hub.public_key)):
        raise FlexError(
            f"{hub.name} has {_key_of(found)}, not the one that you gave; it was not added",
            hint="check the address, and ask the publisher for the fingerprint",
        )
    with Lock(home, "hubs"):
        hubs = load(home)
        earlier = next((other for other in hubs if other.name == hub.name), None)
        if earlier and earlier.public_key not in (None, hub.public_key) and expected_key is None:
            raise _other_key(earlier, found)
        _save(home, [*(other for other in hubs if other is not earlier), hub])
    return hub, found


def remove(home: Home, given: str) -> Hub:
    (hub,) = select(home, given)
    with Lock(home, "hubs"):
        _save(home, [other for other in load(home) if other.name != hub.name])
    return hub


def _save(home: Home, hubs: list[Hub]) -> None:
    stored = _Stored(VERSION, sorted(hubs, key=lambda hub: hub.name))
    write_whole(home.path(FILE), [msgspec.json.encode(stored)])


def _key_of(manifest: Manifest) -> str:
    if manifest.public_key:
        return f"the key {signing.fingerprint(manifest.public_key)}"
    return "no key"


def _other_key(hub: Hub, found: Manifest) -> FlexError:
    return FlexError(
        f"{hub.name} now has {_key_of(found)}, not the pinned {hub.fingerprint}; nothing was changed",
        hint=f"if its publisher confirms a new key, run `flex hub add {hub.name} --key FINGERPRINT` with theirs",
    )
