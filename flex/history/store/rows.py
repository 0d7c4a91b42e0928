"""Redacted records on their way into a cell, and the text that the tool index is given for them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import msgspec

from flex.history.readers.records import PULL_REQUEST_NOTICE, SessionFact
from flex.text import fulltext

HUGE_CHARACTERS = 4_000_000
"""From this length on, a spare copy of a text counts against the memory target."""


class FileRow(msgspec.Struct, array_like=True, gc=False):
    """A row of `_edges_file`."""

    path: str
    operation: str
    inferred: bool
    moved_to: str | None = None
    content_hash: str | None = None
    change: str | None = None


class Outcome(msgspec.Struct, array_like=True, gc=False):
    """The result of the tool call whose `Row.call` is `call`."""

    call: bytes
    output: str
    success: bool | None
    exit_status: int | None
    files: list[FileRow] | None
    child_session_id: str | None
    replaced_by: bytes | None = None


class Unredacted(msgspec.Struct, array_like=True, gc=False):
    """Digests of a message before redaction changed it. Earlier rules may have filed or forgotten it so."""

    content_keys: list[bytes]
    text_key: bytes


class Row(msgspec.Struct, array_like=True, gc=False):
    """One message, with all that is stored of it. `readers.records.Message` describes the fields."""

    key: bytes
    id: str
    session_id: str
    position: int
    kind: str
    content: str
    timestamp: int | None
    cwd: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    child_session_id: str | None = None
    tool_name: str | None = None
    target_file: str | None = None
    tool_input: str | None = None
    call: bytes | None = None
    files: list[FileRow] = []
    urls: list[str] = []
    outcome: Outcome | None = None
    unredacted: Unredacted | None = None
    goes_with_previous: bool = False
    copy_of: str | None = None
    turn: bytes | None = None
    may_be_older: bool = False

    @property
    def is_note_on_session(self) -> bool:
        """Whether the host says this of the whole session, as it does a title, and repeats it in later turns."""
        return self.kind == "notice" and self.content.startswith(PULL_REQUEST_NOTICE)

    @property
    def output(self) -> str | None:
        return self.outcome.output if self.outcome else None

    @property
    def size(self) -> int:
        return len(self.content) + len(self.tool_input or "") + len(self.output or "")


class UsageRow(msgspec.Struct, array_like=True, gc=False):
    """A row of `_raw_usage`, with its message's key for `n`. `readers.records.Usage` describes the fields."""

    key: bytes
    message: bytes
    timestamp: int | None
    model: str
    tier: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    is_sum: bool


class FileProgress(msgspec.Struct, array_like=True):
    """What one stretch of reading did to a source file's bookkeeping."""

    path: bytes
    from_start: bool = False
    cursor: bytes | None = None
    offset: int = 0
    size: int | None = None
    """With `mtime_ns`, the file as it was before the read; set only when its end was reached."""
    mtime_ns: int | None = None
    records: int = 0
    skipped: int = 0
    first_skip: str | None = None
    unknown: dict[str, int] = {}
    error: str | None = None


class Load(msgspec.Struct, array_like=True):
    """What one commit stores: text, structure and cursors together."""

    rows: list[Row] = []
    late_outcomes: list[Outcome] = []
    """The results of calls that an earlier load stored."""
    facts: list[SessionFact] = []
    files: list[FileProgress] = []
    usage: list[UsageRow] = []


def digest(space: str, name: str) -> bytes:
    """Return the key of `name`. `space` keeps keys of different sorts apart."""
    return hashlib.blake2b(f"{space}:{name}".encode(errors="surrogatepass"), digest_size=12).digest()


def text_key(row: Row) -> bytes:
    """Return how a captured message's key starts. Two bytes for its turn and three for its place complete it."""
    text = " ".join(row.content[:100_000].split())
    return digest("said", f"{row.kind}:{text}")[:7]


def tool_index_text(label: str, tool_input: str | None, output: str | None) -> tuple[str, str]:
    """Return the two columns of `content_fts` for a stored call. Texts can be huge, so each is copied at most once."""
    values = list(_values(msgspec.json.decode(tool_input))) if tool_input else []
    name, _, subject = label.partition(" ")
    call = "\n".join([name if any(subject in value for value in values) else label, *values])
    del values
    parts = filter(None, map(fulltext.identifier_parts, (call, output or "")))
    return "\n".join([fulltext.spaced(call), *parts]), fulltext.spaced(output or "")


def _values(decoded: object) -> Iterator[str]:
    """Yield the values in decoded JSON. Not its keys, or `command` and `path` would match every call."""
    pending = [decoded]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(reversed(value.values()))
        elif isinstance(value, list):
            pending.extend(reversed(value))
        elif value is not None and not isinstance(value, bool):
            yield str(value)
