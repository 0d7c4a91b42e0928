"""Cursor's agent transcripts. They hold prompts, replies and calls, but no results, no ids and few times."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from flex.base.times import IMPOSSIBLE
from flex.cell.belonging import spelling
from flex.cell.belonging.transcript_names import slug_of
from flex.history.readers.finding import expand
from flex.history.readers.messages.calls import digest
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.records import Checkpoint, Message, Record, Restart, SessionFact, Unknown
from flex.history.readers.storage.decoding import LineDecoder, seconds
from flex.history.readers.storage.documents import folders_in, head_of
from flex.history.readers.storage.jsonl import Parser, Place, read_jsonl
from flex.history.readers.values import Object, blocks, decoded, field, moment, text, words

_CONTEXT = re.compile(r"\s*<(\w[^\W_]*_\w+|timestamp|rules)[ >]")
_QUERY, _QUERY_END = "<user_query>", "</user_query>"
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d) ([AP])M \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    if path.endswith(".txt"):
        return iter([Restart(), Unknown("plain-text transcript"), Checkpoint(b"", 0)])
    return read_jsonl(path, cursor, _Lines)


class _State(msgspec.Struct, array_like=True):
    """Cursor writes the file again and drops lines as it does, so a message is known by its turn, not by its line."""

    turn: int = 0
    replies: int = 0
    timestamp: float | None = None
    prompt: str = ""
    """The key of the latest prompt."""


class _Lines(Parser[Object, _State]):
    decoder = LineDecoder(Object, lambda value: "role" in value and "message" in value)
    state_type = _State

    def __init__(self, path: str, state: _State, kept: dict[str, tuple[Place, Object]]) -> None:
        super().__init__(path, state, kept)
        folder, name = os.path.split(path)
        self._out = Conversation(name.removesuffix(".jsonl"), _workspace(path))
        is_delegated = os.path.basename(folder) == "subagents"
        self._parent = os.path.basename(os.path.dirname(folder)) if is_delegated else None
        self._written = os.path.getmtime(path)

    def parse(self, entry: Object, place: Place) -> list[Record]:
        out, state = self._out, self.state
        role = text(entry, "role") or text(entry, "type")
        content = field(entry, "message", "content")
        typed_at = None
        if role == "user":
            state.turn, state.replies = state.turn + 1, 0
            typed_at = _time(words(content))
            state.timestamp = typed_at or state.timestamp
        elif role == "assistant":
            state.replies += 1
        recorded_at = moment(entry, "timestamp")
        when = typed_at if recorded_at is None else recorded_at
        identity = f"{out.session_id}:{state.turn}:{state.replies}"
        out.begin(place.line, when, identity, state.timestamp or self._written)
        if role not in ("user", "assistant"):
            if role != "turn_ended":
                out.unknown(role)
        elif not isinstance(content, str | list):
            out.skip()
        elif role == "user":
            out.say("agent_prompt" if self._parent else "user_prompt", _typed(words(content, "\n\n")))
        else:
            self._reply(blocks(content))
        records = out.take()
        for record in records:
            if isinstance(record, Message):
                if role == "user":
                    state.prompt = record.key
                record.turn, record.may_be_older = state.prompt, record.timestamp == self._written
        return records

    def finish(self) -> list[Record]:
        if not self._parent:
            return []
        return [SessionFact(session_id=self._out.session_id, parent_session_id=self._parent)]

    def _reply(self, content: list[Object]) -> None:
        for block in content:
            kind = text(block, "type")
            if kind == "text":
                # Cursor puts this where the model's reasoning was.
                self._out.say("assistant", text(block, "text").rstrip().removesuffix("[REDACTED]").rstrip())
            elif kind == "thinking":
                self._out.say("thinking", text(block, "thinking"))
            elif kind == "tool_use":
                arguments = block.get("input")
                self._out.call(digest(str(arguments)), text(block, "name"), arguments)
            else:
                self._out.unknown(kind)


def _typed(said: str) -> str:
    """Return what the user typed. Attached files, rules and hooks' context are elements around the user's own."""
    start = 0
    while (opening := _CONTEXT.match(said, start)) and opening[0].lstrip() != _QUERY:
        end = said.find(f"</{opening[1]}>", start)
        if end < 0:
            break
        start = end + len(f"</{opening[1]}>")
    _, opened, query = said[start:].partition(_QUERY)
    if not opened:
        return said[start:].strip()
    inside = query.rpartition(_QUERY_END)[0]
    return (inside or query).strip()


def _time(said: str) -> float | None:
    if not (found := _TIME.search(said)):
        return None
    month, day, year, hour, minute, half, sign, hours, minutes = found.groups()
    try:
        hour_of_day = int(hour) % 12
        if half == "P":
            hour_of_day += 12
        month_number = _MONTHS.index(month) + 1
        clock = datetime(int(year), month_number, int(day), hour_of_day, int(minute), tzinfo=UTC)
    except ValueError:
        return IMPOSSIBLE
    ahead_of_utc = 3600 * int(hours or 0) + 60 * int(minutes or 0)
    if sign == "-":
        ahead_of_utc = -ahead_of_utc
    return seconds(clock.timestamp() - ahead_of_utc)


def _workspace(path: str) -> str | None:
    """Return the folder that a transcript's session ran in.

    A project's folder is named after its path, with a dash for whatever is not a letter or a digit.
    """
    project = path.rpartition(f"{os.sep}agent-transcripts{os.sep}")[0]
    if trusted := text(decoded(head_of(os.path.join(project, ".workspace-trusted"))), "workspacePath"):
        return trusted
    slug = slug_of(os.path.basename(project))
    mentioned = (folder for folder in folders_in(head_of(path)) if slug_of(folder) == slug)
    return next(mentioned, None) or _on_some_disk(slug)


def _on_some_disk(slug: str) -> str | None:
    """On Windows the slug starts with the letter of the drive."""
    letter, _, rest = slug.partition("-")
    drive = spelling.local(f"{letter}:\\") if len(letter) == 1 else None
    return (drive and _on_disk(drive, rest)) or _on_disk(os.sep, slug)


def _on_disk(folder: str, rest: str) -> str | None:
    """Return the folder under `folder` whose path from there has the slug `rest`."""
    if not rest:
        return folder if os.path.isdir(folder) else None
    for path in sorted(expand(folder, ["*"], ())):
        step = slug_of(os.path.basename(path))
        if not step or not f"{rest}-".startswith(f"{step}-"):
            continue
        found = _on_disk(path, rest[len(step) + 1 :])
        if found:
            return found
    return None
