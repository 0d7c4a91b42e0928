"""What a note or a session offers to a server. Every entry that leaves the machine is made here."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from flex.cell.chunks import clean
from flex.team.protocol import ID, MOST_CHARACTERS, Entry

CUT = " […]"
LATEST = 1 << 35


@dataclass(frozen=True)
class Offer:
    share: int
    fingerprint: str
    """Changes whenever the entries may have."""
    entries: Callable[[], dict[str, Entry]]
    """By id. Those of the source that are no longer among them are deleted."""
    written: int | None = None
    """When the user changed it, in milliseconds by this machine's clock."""


WITHDRAWN = Offer(0, "", dict)


def entry(
    kind: Literal["note", "history"], text: str, timestamp: float | None, tags: Iterable[str] = (), **labels: str | None
) -> Entry | None:
    """Return the entry for a text, or None if nothing is left of it. It is redacted again, since rules grow."""
    text = clean(text)
    if not text.strip():
        return None
    if len(text) > MOST_CHARACTERS:
        text = text[: MOST_CHARACTERS - len(CUT)] + CUT
    seconds = None
    if timestamp is not None and 0 <= timestamp <= LATEST:
        seconds = int(timestamp)
    return Entry(
        kind,
        text,
        timestamp=seconds,
        tags=tuple(clean(tag)[:300] for tag in tags)[:50],
        **{name: clean(value)[:300] for name, value in labels.items() if value},
    )


def record_id(id: str) -> str:
    """Return the id in a form that a server takes. A note's id is its file's name, which may be anything."""
    id = clean(id)
    if re.search(ID, id):
        return id
    spelled = quote(id)
    if 0 < len(spelled) <= 200:
        return spelled
    digest = hashlib.sha256(id.encode()).hexdigest()
    return f"{spelled[:160]}-{digest[:32]}"
