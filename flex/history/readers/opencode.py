"""OpenCode's sessions: the tables of versions 1 and 2, the JSON files that came before them, and its exports."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator

from flex.history.readers.finding import expand, is_database
from flex.history.readers.messages import token_counts
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.conversation import Conversation, finished
from flex.history.readers.messages.injected import without_trailing_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.messages.usage import Ties
from flex.history.readers.ordering import databases_first
from flex.history.readers.records import Checkpoint, Record, Restart, SessionFact, SessionKind
from flex.history.readers.storage.documents import text_of
from flex.history.readers.storage.live import LiveDatabase, UnreadableError
from flex.history.readers.storage.tables import SessionParser, Table, read_tables, select
from flex.history.readers.values import Object, decoded, field, integer, moment, objects, text, words
from flex.hosts.own_calls import is_own_command, is_own_tool

_OTHER_PARTS = ("step-start", "step-finish", "patch", "snapshot", "file", "agent", "retry", "compaction", "subtask")
_OTHER_MESSAGES = ("system", "synthetic", "idle", "skill", "agent-switched", "model-switched", "location-switched")
_UNNAMED = re.compile(r"(?:New|Child) session - \d{4}-\S+(?: \(fork #\d+\))?")
_SESSION_COLUMNS = ("parent_id", "fork_session_id", "directory", "title", "time_created", "time_updated", "permission")
_PARTS = Table("part", "id", ("message_id", "data"))


def read(path: str, cursor: bytes | None, host: str = "opencode") -> Iterator[Record]:
    if is_database(path):
        return with_speakers(host, read_tables(path, cursor, _Version1, _Version2))
    return with_speakers(host, _read_document(path))


originals_first = databases_first


class _Rows(SessionParser):
    def __init__(self, db: LiveDatabase, session_id: str, session: Object) -> None:
        super().__init__(db, session_id, session)
        self.out.cwd = text(session, "directory") or None
        self._messages = _Messages(self.out, delegated=bool(session.get("parent_id")))
        self._copied = self._originals()

    @property
    def at_rest(self) -> bool:
        """A result is in the same row as its call."""
        return True

    def fact(self) -> SessionFact:
        fact = _fact(self.out, text(self.session, "title"), text(self.session, "parent_id"))
        original = self._copied[max(self._copied)] if self._copied else None
        fact.forked_from = text(self.session, "fork_session_id") or original
        fact.launch = _launch(decoded(self.session.get("permission")))
        return fact

    def parse(self, row: Object, position: int) -> bool:
        if row["time_created"] in self._copied:
            return True
        message = decoded(row["data"])
        self._messages.begin(position, moment(row, "time_created"))
        if not isinstance(message, dict):
            self.out.skip("a message that is not valid JSON")
            return True
        return self._parse(row, message)

    def _parse(self, row: Object, message: Object) -> bool:
        raise NotImplementedError

    def _originals(self) -> dict[int, str]:
        """Return the session that first had each message's time. A fork's copies have new ids and their old times."""
        table = self.messages.name
        older = f"SELECT time_created, rowid FROM {table} WHERE session_id = ? AND time_created < ?"
        arguments = (self.out.session_id, self.session.get("time_created"))
        if not self.db.query(f"{older} LIMIT 1", *arguments):
            return {}
        same_time = f"""WITH older (time, n) AS MATERIALIZED ({older})
            SELECT time, session_id FROM {table} t JOIN older ON time = time_created AND t.rowid < n
            ORDER BY t.rowid DESC"""
        rows = self.db.query(same_time, *arguments)
        return {time: str(name) for time, name in rows if name != self.out.session_id}


class _Version1(_Rows):
    sessions = Table("session", "id", optional=_SESSION_COLUMNS)
    messages = Table(
        "message",
        "id",
        ("session_id", "time_created", "data"),
        computed={
            "overtaken": """EXISTS (SELECT 1 FROM message o WHERE o.session_id = t.session_id
                AND o.time_created > t.time_created AND iif(json_valid(o.data), o.data ->> 'role', '') = 'assistant')"""
        },
    )
    others = (_PARTS,)
    order = "time_created, id"

    def _parse(self, row: Object, message: Object) -> bool:
        parts = [part["data"] for part in select(self.db, _PARTS, "WHERE message_id = ? ORDER BY id", row["id"])]
        # So that the parts count towards the next checkpoint.
        row["parts"] = "".join(map(text, parts))
        return self._messages.with_parts(message, list(map(decoded, parts)), overtaken=bool(row["overtaken"]))


class _Version2(_Rows):
    sessions = Table("session_v2", "id", optional=_SESSION_COLUMNS)
    messages = Table(
        "session_message",
        "seq",
        ("session_id", "type", "time_created", "data"),
        computed={
            "overtaken": """EXISTS (SELECT 1 FROM session_message o WHERE o.session_id = t.session_id
                AND o.seq > t.seq AND o.type IN ('assistant', 'idle'))"""
        },
    )
    order = "seq"

    def _parse(self, row: Object, message: Object) -> bool:
        kind = text(row, "type")
        if kind == "assistant":
            return self._messages.reply(message, objects(message, "content"), overtaken=bool(row["overtaken"]))
        if kind == "user":
            self._messages.prompt(text(message, "text"))
        elif kind == "shell":
            self.out.say("command", f"!{text(message, 'command') or text(message, 'shell', 'command')}")
        elif kind == "compaction":
            if message.get("status") == "running":
                return bool(row["overtaken"])
            self.out.say("summary", text(message, "summary"))
        elif kind not in _OTHER_MESSAGES:
            self.out.unknown(kind)
        return True


class _Messages:
    """`overtaken` says that a later reply has begun, so that a message is final even if it was cut off."""

    def __init__(self, out: Conversation, *, delegated: bool) -> None:
        self._out, self._delegated = out, delegated

    def begin(self, position: int, created: float | None) -> None:
        # Not by id, which may change when OpenCode moves a session to a newer store.
        self._out.begin(position, created, f"{self._out.session_id}:{created or position}")

    def with_parts(self, message: object, parts: list[object], *, overtaken: bool) -> bool:
        readable = objects(parts)
        if len(readable) < len(parts):
            self._out.skip("a part that is not valid JSON")
        role = text(message, "role")
        if role == "assistant":
            return self.reply(message, readable, overtaken=overtaken)
        if role != "user":
            self._out.unknown(role)
            return True
        for part in readable:
            if part.get("type") == "text":
                self.prompt("" if part.get("synthetic") or part.get("ignored") else text(part, "text"))
            elif part.get("type") not in _OTHER_PARTS:
                self._out.unknown(text(part, "type"))
        # Its parts are written one by one, after it.
        return overtaken

    def prompt(self, said: str) -> None:
        self._out.say("agent_prompt" if self._delegated else "user_prompt", said)

    def reply(self, message: object, parts: list[Object], *, overtaken: bool) -> bool:
        """Add the parts of a reply up to the first that is still being streamed."""
        over = overtaken or bool(field(message, "time", "completed") or field(message, "error"))
        streamed = over or bool(field(message, "time", "streamed"))
        self._out.cwd = text(message, "path", "cwd") or self._out.cwd
        running = False
        for part in parts:
            kind = text(part, "type")
            if kind in ("text", "reasoning"):
                if not (streamed or field(part, "time", "end") or field(part, "time", "completed")):
                    return False
                if kind == "reasoning":
                    self._out.say("thinking", text(part, "text").replace("[REDACTED]", ""))
                elif not part.get("synthetic"):
                    self._out.say("summary" if field(message, "summary") is True else "assistant", text(part, "text"))
            elif kind == "tool":
                if text(part, "state", "status") in ("pending", "streaming") and not over:
                    return False
                has_ended = self._tool(part)
                if not has_ended:
                    running = True
            elif kind not in _OTHER_PARTS:
                self._out.unknown(kind)
        self._out.spend(*token_counts.opencode(message, parts))
        return overtaken or (over and not running)

    def _tool(self, part: Object) -> bool:
        """Add a tool call, and return whether it has ended."""
        state, call_id = part.get("state"), text(part, "callID") or text(part, "id")
        name, status = text(part, "tool") or text(part, "name"), text(state, "status")
        self._out.call(call_id, name, field(state, "input"))
        if status not in ("completed", "error"):
            return False
        details = field(state, "metadata") or field(state, "structured")
        for inner in objects(details, "toolCalls"):
            if is_own_tool(text(inner, "tool")) or is_own_command(text(inner, "input", "command")):
                return True
        output = without_trailing_blocks(text(state, "output") or words(field(state, "content")), "system-reminder")
        # A command that was killed has no exit status, and a call that made no sense is sent to the tool `invalid`.
        killed = isinstance(details, dict) and details.get("exit", 0) is None
        answers = field(details, "answers") if name == "question" else None
        self._out.answer(
            call_id,
            "\n".join(filter(None, [output, text(state, "error") or text(state, "error", "message")])),
            status == "completed" and not killed and name != "invalid",
            integer(details, "exit"),
            child=text(details, "sessionId") or text(details, "sessionID"),
            typed=typed_answers(field(state, "input"), answers),
        )
        return True


def _fact(out: Conversation, title: str, parent: str) -> SessionFact:
    if _UNNAMED.fullmatch(title):
        title = ""
    return SessionFact(
        session_id=out.session_id,
        title=title or None,
        cwd=out.cwd,
        parent_session_id=parent or None,
    )


def _launch(permissions: object) -> SessionKind | None:
    """Tell `opencode run` by the rule that it gives its sessions: nobody is there to answer a question."""
    for rule in objects(permissions):
        if (rule.get("permission"), rule.get("action")) == ("question", "deny"):
            return "scripted"
    return None


def _read_document(path: str) -> Iterator[Record]:
    document = decoded(text_of(path))
    session = field(document, "info") or document
    if not text(session, "id"):
        raise UnreadableError("it is not an OpenCode session in a format that flex knows")
    yield Restart()
    out = Conversation(text(session, "id"), text(session, "directory"))
    fact = _fact(out, text(session, "title"), text(session, "parentID"))
    fact.launch = _launch(field(session, "permission"))
    yield fact
    messages = _Messages(out, delegated=bool(text(session, "parentID")))
    entries = _stored_messages(path) if session is document else objects(document, "messages")
    ties = Ties()
    for position, entry in enumerate(entries, 1):
        messages.begin(position, moment(entry, "info", "time", "created"))
        parts = entry.get("parts")
        messages.with_parts(entry.get("info"), parts if isinstance(parts, list) else [None], overtaken=False)
        yield from ties.tie(finished(out.take()))
    yield Checkpoint(b"", os.path.getsize(path))


def _stored_messages(session_file: str) -> Iterator[Object]:
    """Yield the messages in the shape of an export, from `storage/message/SESSION/` and `storage/part/MESSAGE/`."""
    storage = os.path.dirname(os.path.dirname(os.path.dirname(session_file)))

    def files(kind: str, owner: str) -> list[str]:
        owner_id = os.path.basename(owner).removesuffix(".json")
        folder = os.path.join(storage, kind, owner_id)
        return sorted(expand(folder, ["*.json"], ()))

    for message in files("message", session_file):
        yield {"info": _stored(message), "parts": [_stored(part) for part in files("part", message)]}


def _stored(path: str) -> object:
    """Return a message or a part.

    One that is past a limit is skipped like one that is not JSON, and the others are read.
    """
    try:
        return decoded(text_of(path))
    except OSError as error:
        if error.errno != errno.EFBIG:
            raise
        return None
