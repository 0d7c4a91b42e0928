"""What a history source yields. Text here is raw: the writer redacts it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

import msgspec

Kind = Literal["user_prompt", "assistant", "tool_call", "thinking", "summary", "agent_prompt", "command", "notice"]
SessionKind = Literal["interactive", "scripted", "subagent"]
Operation = Literal["read", "edit", "write", "delete", "move"]
PULL_REQUEST_NOTICE = "This session's pull request: "
"""With an address after it, the text of a `notice` that stands for a host's own record of a pull request."""
RETOLD = "_editor"
"""Ends the id of each message from the second of two places in which a host tells the same conversations."""


class FileEvent(msgspec.Struct, gc=False):
    path: str
    """The absolute path, in the spelling of the machine that wrote the transcript."""
    operation: Operation
    inferred: bool = False
    """Whether the event was deduced from a shell command, not named by a file tool."""


class Result(msgspec.Struct, gc=False):
    """The outcome of a tool call. It may come any time after the call, even in a later read."""

    call: str
    """The `call` of the message that it completes. A later result for the same call replaces an earlier one."""
    output: str
    success: bool | None
    exit_status: int | None = None
    files: Sequence[FileEvent] | None = None
    """These replace the call's own file events, where only the outcome says what was touched."""
    child_session_id: str | None = None
    replaced_by: str | None = None
    """The `call` that ran in this one's place, because a hook rewrote it."""


class Message(msgspec.Struct, gc=False, kw_only=True):
    """One prompt, reply block or tool call: one row of `messages`."""

    key: str
    """Every copy of a message has the same key: a fork's, a rewritten file's, a second read's."""
    id: str
    """`SESSION_LINE`, with a suffix for sub-agents and for several messages on one line."""
    session_id: str
    position: int
    """The 1-based line in the transcript."""
    kind: Kind
    text: str
    """For a tool call, the subject of its label: the path, command or pattern, uncut. The writer adds the name."""
    timestamp: float | None
    cwd: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    """The sub-agent that wrote this, if it shares its parent's session id."""
    tool_name: str | None = None
    tool_input: object = None
    """Decoded JSON: usually a dict. The writer redacts each string in it, then stores it as JSON."""
    call: str | None = None
    """A name for a tool call that is unique in all of the host's history, so that its `Result` can find it."""
    target_file: str | None = None
    files: Sequence[FileEvent] = ()
    agent_type: str | None = None
    child_session_id: str | None = None
    own: bool = False
    """Whether this is a call to flex itself. The call is stored and its result is not, or recalls would be recalled."""
    is_verbatim: bool = False
    """Whether the record itself shows that these are a person's own words, however they look."""
    goes_with_previous: bool = False
    """Whether this belongs to the message before it, as an answer does, and stays out if that was forgotten."""
    copy_of: str | None = None
    """The transcript of another host from which this was imported."""
    turn: str = ""
    """The key of its turn's prompt, where the host may tell that turn in a second place."""
    may_be_older: bool = False
    """Whether its time is only that of its file."""


class SessionFact(msgspec.Struct, gc=False, kw_only=True):
    """What is known of a session apart from its messages. None leaves a value as it is."""

    session_id: str
    title: str | None = None
    title_rank: int = 1
    """A title replaces one of the same or a lower rank: 1 for one the host made up, 2 for one the user gave."""
    cwd: str | None = None
    parent_session_id: str | None = None
    forked_from: str | None = None
    git_remote: str | None = None
    launch: SessionKind | None = None
    """What the host says of how the session was started. The writer has the last word on its kind."""


class Usage(msgspec.Struct, gc=False, kw_only=True):
    """The tokens of one request to a model. Of the records with one key, the highest counts are kept."""

    key: str = ""
    """Every record of the request has the same key, in every copy of the transcript."""
    message: str = ""
    """The key of the message that it is stored under. `usage.Ties` fills this in."""
    timestamp: float | None = None
    """None: that message's."""
    model: str | None = None
    tier: str = ""
    """A speed that is priced apart, such as `fast` or `priority`."""
    input: int = 0
    """Without what was read from the cache or written to it."""
    output: int = 0
    """With reasoning."""
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""
    is_sum: bool = False
    """Whether this is a session's total, where the host keeps nothing finer."""


class Skipped(msgspec.Struct, gc=False):
    """A line, or the rest of a file, that could not be read. `reason` never quotes it."""

    line: int
    reason: str


class Unknown(msgspec.Struct, gc=False):
    """A record of a type that this version has never seen."""

    type: str


class Misdated(msgspec.Struct, gc=False):
    """A record whose date cannot be. It is stored all the same, with that of the one before it, if known."""


class Restart(msgspec.Struct, gc=False):
    """The cursor no longer fits the file (rewritten, truncated or replaced), so it is read from its start."""


class Checkpoint(msgspec.Struct, gc=False):
    """Everything before this may be stored, and a read from `cursor` yields exactly what follows it."""

    cursor: bytes
    """The writer stores the cursor as it is, so it must hold none of the user's text."""
    offset: int
    """Roughly how many of the file's bytes are behind us, for progress."""


Record = Message | Result | SessionFact | Usage | Skipped | Unknown | Misdated | Restart | Checkpoint


class Reader(Protocol):
    """The module that reads one host's transcripts."""

    def read(self, path: str, cursor: bytes | None) -> Iterator[Record]:
        """Stream the records after `cursor`, with a `Checkpoint` about every megabyte and always one last."""

    def originals_first(self, paths: Sequence[str]) -> list[str]:
        """Reorder `paths`, given newest first, only so far that a session comes before any that copies it."""
