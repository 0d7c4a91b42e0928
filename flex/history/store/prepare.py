"""Reads source files and redacts all that they yield. Nothing reaches the writer by another way."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import time
from collections.abc import Iterator, Sequence

import msgspec

from flex.base.paths import as_stored
from flex.cell.misdated import MISDATED
from flex.history.edits.calls import call_urls
from flex.history.readers import SOURCES
from flex.history.readers.records import (
    Checkpoint,
    FileEvent,
    Message,
    Misdated,
    Reader,
    Record,
    Restart,
    Result,
    SessionFact,
    Skipped,
    Unknown,
    Usage,
)
from flex.history.readers.storage.decoding import seconds
from flex.history.store import stand_ins
from flex.history.store.file_events import file_rows, merge_reported
from flex.history.store.rows import (
    HUGE_CHARACTERS,
    FileProgress,
    FileRow,
    Load,
    Outcome,
    Row,
    Unredacted,
    UsageRow,
    digest,
    text_key,
)
from flex.text.recalled import without_recalled
from flex.text.redact import redact, redact_value
from flex.text.redact.rule import REDACTED
from flex.text.shell import shell_line

LOAD_CHARACTERS = 3_000_000
LABEL_CHARACTERS = 240
LONGEST_VALUE = 60_000_000
"""The most bytes that a query can still read. Only the middle of a longer text is left out."""
UNKNOWN_TYPES_KEPT = 20
MODEL_CHARACTERS = 200

Stretch = list[Row | Outcome | SessionFact | UsageRow]


class Job(msgspec.Struct, array_like=True):
    """A file to read: its state just before, and where the last read ended."""

    path: bytes
    size: int
    mtime_ns: int
    cursor: bytes | None


def prepare(reader: Reader, jobs: Sequence[Job], deadline: float | None = None) -> Iterator[Load]:
    """Yield loads of a few megabytes, each ending at a checkpoint. At `deadline`, stop after the next one."""
    builder = LoadBuilder()
    waited = False
    for job in jobs:
        for stretch, progress in _stretches(reader, job):
            builder.add(stretch, progress)
            out_of_time = deadline is not None and time.monotonic() > deadline
            full = builder.characters >= LOAD_CHARACTERS
            # A result that comes after its call was stored means indexing that call twice.
            waited = full and not waited and builder.awaits_result
            if out_of_time or (full and not waited):
                yield builder.take()
            if out_of_time:
                return
    if builder.load.files:
        yield builder.take()


def prepare_for_host(host: str, jobs: Sequence[Job]) -> Iterator[Load]:
    """Do as `prepare` does in a worker process, which can be sent a host's name but not its reader."""
    return prepare(SOURCES[host].reader(), jobs)


class LoadBuilder:
    """The builder joins each call with its result, so that most rows are written and indexed once."""

    def __init__(self) -> None:
        self.load = Load()
        self.characters = 0
        self._calls: dict[bytes, Row] = {}

    def add(self, stretch: Stretch, progress: FileProgress | None = None) -> None:
        """Move the records of `stretch` into the load."""
        for item in stretch:
            if isinstance(item, Row):
                self.load.rows.append(item)
                self.characters += len(item.content) + len(item.tool_input or "") + 200
                if item.call:
                    self._calls[item.call] = item
            elif isinstance(item, Outcome):
                self.characters += len(item.output)
                self._add_outcome(item)
            elif isinstance(item, UsageRow):
                self.load.usage.append(item)
            else:
                self.load.facts.append(item)
        stretch.clear()
        if progress is not None:
            self.load.files.append(progress)
            self.characters += 200

    @property
    def awaits_result(self) -> bool:
        return any(row.call and row.outcome is None for row in self.load.rows[-1:])

    def take(self) -> Load:
        load, self.load, self.characters, self._calls = self.load, Load(), 0, {}
        return load

    def _add_outcome(self, outcome: Outcome) -> None:
        row = self._calls.get(outcome.call)
        if row is None:
            self.load.late_outcomes.append(outcome)
            return
        row.outcome = outcome
        if outcome.files is not None:
            row.files = merge_reported(row.files, outcome.files)
        row.child_session_id = outcome.child_session_id or row.child_session_id


def clean(record: Message | Result | SessionFact) -> Row | Outcome | SessionFact:
    """Return a reader's record redacted, and in the form that the writer stores."""
    if isinstance(record, Message):
        row = _row(record, _stored_text(record), _stored_input(record))
        _add_effects([row])
        return row
    if isinstance(record, Result):
        return _outcome(record, _stored_text(record))
    return SessionFact(
        session_id=redact(record.session_id),
        title=record.title and redact(record.title),
        title_rank=record.title_rank,
        cwd=_path(record.cwd),
        parent_session_id=_name(record.parent_session_id),
        forked_from=_name(record.forked_from),
        git_remote=_name(record.git_remote),
        launch=record.launch,
    )


def clean_usage(usage: Usage) -> UsageRow:
    return UsageRow(
        key=digest("usage", usage.key),
        message=digest("message", usage.message),
        timestamp=int(seconds(usage.timestamp) or 0) or None,
        model=(_name(usage.model) or "")[:MODEL_CHARACTERS],
        tier=(_name(usage.tier) or "")[:MODEL_CHARACTERS],
        input=usage.input,
        output=usage.output,
        cache_read=usage.cache_read,
        cache_write=usage.cache_write,
        cache_write_1h=min(usage.cache_write_1h, usage.cache_write),
        is_sum=usage.is_sum,
    )


def _stretches(reader: Reader, job: Job) -> Iterator[tuple[Stretch, FileProgress]]:
    """Yield the cleaned records from one checkpoint to the next. A failure costs only the stretch that it falls in."""
    records: list[Record] = []
    progress = FileProgress(job.path, from_start=job.cursor is None)
    try:
        for record in reader.read(os.fsdecode(job.path), job.cursor):
            if isinstance(record, Checkpoint):
                progress.cursor, progress.offset = record.cursor, record.offset
                yield _cleaned(records, progress), progress
                progress = FileProgress(job.path)
            else:
                records.append(record)
            del record
        # What follows the last checkpoint is counted, and not stored.
        _cleaned(records, progress)
    except FileNotFoundError:
        # The host has archived or deleted it meanwhile.
        return
    except OSError as error:
        progress = FileProgress(job.path, error=error.strerror or type(error).__name__)
    except Exception as error:  # noqa: BLE001
        # One file that trips a reader must not hold back the others. Health reports it; the message could quote it.
        progress = FileProgress(job.path, error=f"flex failed to parse it ({type(error).__name__})")
    progress.size, progress.mtime_ns, progress.offset = job.size, job.mtime_ns, job.size
    yield [], progress


def _cleaned(records: list[Record], progress: FileProgress) -> Stretch:
    """Return the records redacted, and empty their list, since each may be huge.

    Taking many records through one step at a time keeps the processor's caches warm, which saves much of a build.
    """
    texts = [_stored_text(record) for record in records]
    inputs = [_stored_input(record) for record in records]
    stretch: Stretch = []
    for record, text, tool_input in zip(records, texts, inputs, strict=True):
        if isinstance(record, Message):
            progress.records += 1
            row = _row(record, text, tool_input)
            was_all_injected = record.text and not row.content
            if not was_all_injected:
                stretch.append(row)
        elif isinstance(record, Result):
            stretch.append(_outcome(record, text))
        elif isinstance(record, Usage):
            stretch.append(clean_usage(record))
        elif isinstance(record, SessionFact):
            stretch.append(clean(record))
        else:
            _note(record, progress)
    records.clear()
    _add_effects(stretch)
    return stretch


def _stored_text(record: Record) -> str:
    if isinstance(record, Message):
        return _text(record.text)
    return _text(record.output) if isinstance(record, Result) else ""


def _stored_input(record: Record) -> str | None:
    if isinstance(record, Message) and record.kind == "tool_call" and record.tool_input is not None:
        return _json(redact_value(record.tool_input))
    return None


def _note(record: Record, progress: FileProgress) -> None:
    if isinstance(record, Skipped):
        progress.skipped += 1
        progress.first_skip = progress.first_skip or f"line {record.line}: {redact(record.reason)}"
    elif isinstance(record, Misdated):
        progress.unknown[MISDATED] = progress.unknown.get(MISDATED, 0) + 1
    elif isinstance(record, Restart):
        progress.from_start = True
    elif isinstance(record, Unknown):
        name = redact(record.type)[:80]
        if name in progress.unknown or len(progress.unknown) < UNKNOWN_TYPES_KEPT:
            progress.unknown[name] = progress.unknown.get(name, 0) + 1


def _outcome(result: Result, output: str) -> Outcome:
    return Outcome(
        digest("call", result.call),
        output,
        result.success,
        result.exit_status if result.exit_status is not None and abs(result.exit_status) < 1 << 62 else None,
        None if result.files is None else _files(result.files),
        _name(result.child_session_id),
        digest("call", result.replaced_by) if result.replaced_by else None,
    )


def _row(message: Message, content: str, tool_input: str | None) -> Row:
    session_id = _name(message.session_id) or ""
    row = Row(
        key=digest("message", message.key),
        id=message.id if session_id == message.session_id and message.id.isascii() else redact(message.id),
        session_id=session_id,
        position=message.position,
        kind=message.kind,
        content=content,
        timestamp=int(seconds(message.timestamp) or 0) or None,
        cwd=_path(message.cwd),
        git_branch=_name(message.git_branch),
        agent_id=_name(message.agent_id),
        agent_type=_name(message.agent_type),
        child_session_id=_name(message.child_session_id),
        goes_with_previous=message.goes_with_previous,
        copy_of=message.copy_of,
        turn=digest("message", message.turn) if message.turn else None,
        may_be_older=message.may_be_older,
    )
    if message.kind == "tool_call":
        row.tool_name = _name(message.tool_name)
        row.content = f"{row.tool_name or 'tool'} {row.content[:LABEL_CHARACTERS]}".rstrip()
        row.target_file = _path(message.target_file)
        row.files = _files(message.files)
        row.call = digest("call", message.call) if message.call and not message.own else None
        row.tool_input = tool_input
    if REDACTED in (row.tool_input or row.content) and row.size < HUGE_CHARACTERS:
        row.unredacted = _unredacted(row, message)
    return row


def _add_effects(stretch: Stretch) -> None:
    """Give each call the file events and the URLs that its input implies."""
    for row in stretch:
        if isinstance(row, Row) and row.tool_input and len(row.tool_input) < HUGE_CHARACTERS:
            arguments = msgspec.json.decode(row.tool_input)
            line = shell_line(row.tool_name, arguments)
            row.files = file_rows(row.files, row.tool_name, arguments, row.cwd, line)
            row.urls = call_urls(arguments, line)


def _unredacted(row: Row, message: Message) -> Unredacted:
    raw = msgspec.structs.replace(row, content=without_recalled(message.text))
    if row.tool_input is not None:
        with contextlib.suppress(UnicodeEncodeError):
            raw.tool_input = _json(message.tool_input)
    return Unredacted(stand_ins.content_keys("", raw), text_key(raw))


def _json(value: object) -> str:
    try:
        text = msgspec.json.encode(value).decode()
    except RecursionError:
        return '"[nested too deeply to store]"'
    if _fit(text) is text:
        return text
    # With its middle cut out it is no JSON, so it is stored as one string.
    return json.dumps(_fit(text, LONGEST_VALUE // 4), ensure_ascii=False)


def _files(events: Sequence[FileEvent]) -> list[FileRow]:
    return [FileRow(_path(event.path) or "", event.operation, event.inferred) for event in events]


def _text(text: str) -> str:
    return _fit(redact(without_recalled(text)))


def _fit(text: str, limit: int = LONGEST_VALUE) -> str:
    """Return the text, without its middle if it is over `limit` bytes."""
    if len(text) <= limit // 4:
        return text
    step = 1 << 20
    size = 0
    for start in range(0, len(text), step):
        size += len(text[start : start + step].encode())
    if size <= limit:
        return text
    kept = limit // 2 if text.isascii() else limit // 8
    left_out = len(text) - 2 * kept
    return f"{text[:kept]}\n[{left_out} characters left out]\n{text[-kept:]}"


@functools.lru_cache(maxsize=4096)
def _path(text: str | None) -> str | None:
    return redact(as_stored(text)) if text else None


@functools.lru_cache(maxsize=4096)
def _name(text: str | None) -> str | None:
    """Return a short text redacted. It is cached, since folders, branches and tool names repeat on every record."""
    return redact(text) if text else None
