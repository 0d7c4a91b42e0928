"""Hermes's `state.db`: chat-completion messages, one to a row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from flex.history.readers.messages import token_counts
from flex.history.readers.messages.answers import typed_answers
from flex.history.readers.messages.calls import digest, operation_of
from flex.history.readers.messages.injected import unwrapped, without_blocks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.records import FileEvent, Kind, Record, SessionFact, SessionKind, Usage
from flex.history.readers.storage.live import LiveDatabase
from flex.history.readers.storage.tables import SessionParser, Table, read_tables, select
from flex.history.readers.values import Object, decoded, field, integer, moment, objects, text, words

COPYING_SECONDS = 2
_LAUNCHES: dict[str, SessionKind] = {
    "subagent": "subagent",
    **dict.fromkeys(("cron", "tool", "batch", "webhook", "oneshot", "kanban"), "scripted"),
}
_STRUCTURED = "\0json:"
_NOTE = re.compile(r"\[(?:System note: |Note: model was just switched ).{0,2000}?\](?:\n+|\Z)", re.DOTALL)
_ATTACHED = re.compile(r"\n\n--- (?:Attached Context|Context Warnings) ---\n")
_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]+)"')
_SKILL_INSTRUCTION = "The user has provided the following instruction alongside the skill invocation: "
_SUMMARY = re.compile(r"\[CONTEXT (?:COMPACTION[^\n]*\n|SUMMARY\]:)")
_MERGED_SUMMARY = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_STEER, _STEER_END = "\n[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"
_HINTS = "\n\n[Subdirectory context discovered: "


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("hermes", read_tables(path, cursor, _Rows))


def originals_first(paths: Sequence[str]) -> list[str]:
    return list(paths)


class _Rows(SessionParser):
    """Hermes rewrites a session with new ids and times, so a message is known by its text and how often that came."""

    sessions = Table(
        "sessions",
        "id",
        optional=(
            "source",
            "cwd",
            "git_branch",
            "title",
            "parent_session_id",
            "started_at",
            "model",
            *token_counts.COLUMNS,
        ),
    )
    messages = Table(
        "messages",
        "id",
        ("session_id", "role", "content", "timestamp"),
        ("tool_calls", "tool_call_id", "tool_name", "reasoning", "reasoning_content", "compacted"),
        computed={
            # Rows that are written in one go are stamped a microsecond apart.
            "in_bulk": """EXISTS (SELECT 1 FROM messages o WHERE o.id IN (t.id - 1, t.id + 1)
                AND abs(o.timestamp - t.timestamp) < 0.00002)"""
        },
    )
    order = "id"
    wording = "octet_length(content)"

    def __init__(self, db: LiveDatabase, session_id: str, session: Object) -> None:
        super().__init__(db, session_id, session)
        self.out.cwd = self._folder()
        self.out.git_branch = text(session, "git_branch") or None
        self._parent = text(session, "parent_session_id") or None
        self._delegated = session.get("source") in ("subagent", "tool")
        self._prompt: Kind = "agent_prompt" if self._delegated or session.get("source") == "cron" else "user_prompt"
        self._counts: Counter[str] = Counter()
        self._compacted: dict[str, set[float]] = {}
        self._inherited: set[str] = set()
        if self._parent and not self._delegated:
            self._inherited = set(map(_content_digest, select(db, self.messages, "WHERE session_id = ?", self._parent)))

    @property
    def at_rest(self) -> bool:
        return False

    def fact(self) -> SessionFact:
        return SessionFact(
            session_id=self.out.session_id,
            title=text(self.session, "title") or None,
            cwd=self.out.cwd,
            parent_session_id=self._parent if self._delegated else None,
            forked_from=None if self._delegated else self._parent,
            launch=_LAUNCHES.get(text(self.session, "source")),
        )

    def ledger(self) -> list[Usage]:
        return token_counts.hermes(self.db, self.out.session_id, self.session)

    def parse(self, row: Object, position: int) -> bool:
        out, role, content = self.out, text(row, "role"), text(row, "content")
        content_digest, when = _content_digest(row), moment(row, "timestamp")
        if role != "tool" and self._is_copy(row, content_digest, when or 0):
            for call in objects(decoded(row.get("tool_calls"))):
                out.pending.pop(text(call, "id"), None)
            return True
        self._counts[content_digest] += 1
        out.begin(position, when, f"{out.session_id}:{content_digest}:{self._counts[content_digest]}")
        if content.startswith(_STRUCTURED):
            content = words(decoded(content.removeprefix(_STRUCTURED)), "\n\n")
        if role == "tool":
            self._result(row, content)
        elif role not in ("user", "assistant"):
            if role not in ("system", "session_meta"):
                out.unknown(role)
        elif summary := _summary(content):
            out.say("summary", summary)
        elif role == "user":
            self._input(content)
        else:
            self._reply(row, content)
        return True

    def _folder(self) -> str | None:
        """Return the session's folder, or else its parent's. A sub-agent's session has none of its own."""
        session, seen = self.session, {""}
        while not text(session, "cwd"):
            parent = text(session, "parent_session_id")
            if parent in seen:
                break
            seen.add(parent)
            found = select(self.db, self.sessions, "WHERE id = ?", parent)
            session = found[0] if found else {}
        return text(session, "cwd") or None

    def _is_copy(self, row: Object, content_digest: str, when: float) -> bool:
        """Return whether the row repeats an earlier one.

        A compaction writes the messages that it keeps again, and so does a branch.
        """
        if content_digest in self._inherited and when < (moment(self.session, "started_at") or 0) + COPYING_SECONDS:
            return True
        earlier = self._compacted.get(content_digest, set())
        if when in earlier or (row["in_bulk"] and earlier and min(earlier) < when - 0.01):
            return True
        if row.get("compacted"):
            self._compacted.setdefault(content_digest, set()).add(when)
        return False

    def _input(self, content: str) -> None:
        while note := _NOTE.match(content):
            content = content[note.end() :]
        if skill := _SKILL.match(content):
            _, given, instruction = content.rpartition(_SKILL_INSTRUCTION)
            instruction = instruction.partition("\n\n[Runtime note:")[0] if given else ""
            self.out.say("command", f"/{skill[1]} {instruction}".rstrip())
        else:
            self.out.say(self._prompt, without_blocks(_ATTACHED.split(content, 1)[0], "memory-context"))

    def _reply(self, row: Object, content: str) -> None:
        self.out.say("thinking", text(row, "reasoning") or text(row, "reasoning_content"))
        self.out.say("assistant", "" if content == "(empty)" else content)
        calls = decoded(row.get("tool_calls"))
        if row.get("tool_calls") and not isinstance(calls, list):
            self.out.skip("tool calls that are not valid JSON")
        for call in objects(calls):
            function = call.get("function") or call
            arguments = field(function, "arguments")
            parsed = decoded(arguments)
            self.out.call(text(call, "id"), text(function, "name"), arguments if parsed is None else parsed)

    def _result(self, row: Object, content: str) -> None:
        steer = ""
        if content.endswith(_STEER_END) and _STEER in content:
            content, _, steer = content.removesuffix(_STEER_END).rpartition(_STEER)
        content = content.partition(_HINTS)[0].rstrip("\n")
        inside = unwrapped(content, "untrusted_tool_result")
        if inside is not content:
            content = inside.partition("\n\n")[2]
        # Hermes may add advice after the JSON, which is on one line.
        value = decoded(content) or decoded(content.partition("\n")[0])
        failed = bool(field(value, "error")) or field(value, "success") is False
        if content.startswith(("Error executing tool", "[Tool execution cancelled", "[Tool execution skipped")):
            failed = True
        output = content
        body = field(value, "output")
        if not isinstance(body, str):
            body = field(value, "content")
        if isinstance(body, str):
            output = "\n".join(filter(None, [body, text(value, "error")]))
        elif isinstance(value, dict) and value.keys() <= {"error", "success"}:
            output = text(value, "error") or content
        # The terminal's folder moves with `cd`, and a relative path with it.
        path, operation = text(value, "resolved_path"), operation_of(text(row, "tool_name"))
        files = [FileEvent(path, operation)] if path and operation else None
        typed = ""
        if text(row, "tool_name") == "clarify":
            typed = typed_answers({"choices": field(value, "choices_offered")}, field(value, "user_response"))
        status = integer(value, "exit_code")
        self.out.answer(text(row, "tool_call_id"), output, not failed, status, files=files, typed=typed)
        self.out.say(self._prompt, steer.partition("\n")[2].strip())


def _content_digest(row: Object) -> str:
    """Return a digest of what a row says. A compaction shortens the arguments of old calls, so they are left out."""
    calls = [text(call, "id") + text(call, "function", "name") for call in objects(decoded(row.get("tool_calls")))]
    return digest(f"{row['role']}{calls}{row['content'] or ''}")


def _summary(content: str) -> str:
    """Return a compaction's summary, without the instructions before it or the message that it was joined to."""
    if content.startswith("[PRIOR CONTEXT"):
        content = content.partition(_MERGED_SUMMARY)[2].lstrip()
    start = _SUMMARY.match(content)
    if not start:
        return ""
    return content[start.end() :].partition("--- END OF CONTEXT SUMMARY")[0].strip()
