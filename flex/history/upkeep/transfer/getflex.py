"""Reads a history cell that getflex 0.5x made from Claude Code or Codex.

It has a chunk for each transcript line, with the host's own text among the prompts and no secret removed. It keeps
neither the ids of tool calls nor whether they failed, so its messages arrive as stand-ins.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import apsw
import msgspec

from flex.base.paths import absolute
from flex.history.readers.claude_code import host_text
from flex.history.readers.claude_code.shapes import Block
from flex.history.readers.claude_code.tools import Calls
from flex.history.readers.messages import calls
from flex.history.readers.messages.speakers import attributed
from flex.history.readers.records import FileEvent, Kind, Message, Operation, Result
from flex.history.store.rows import digest
from flex.history.upkeep.transfer.cell_rows import decoded
from flex.history.upkeep.transfer.merge import Arrival, SessionNote
from flex.hosts import own_calls

TABLES = (
    *("_meta", "_raw_chunks", "_raw_sources", "_edges_source", "_types_message", "_edges_tool_ops"),
    *("_raw_content", "_edges_raw_content", "_edges_delegations"),
)
REPLAY_SECONDS = 1
CLAUDE_SUMMARY = "This session is being continued from a previous conversation"

_HOST_PROMPT = {
    "claude-code": re.compile(r"Caveat: [Tt]he messages below |Base directory for this skill: "),
    "codex": re.compile(r"\s*(?:<[a-z]+(?:_[a-z]+)+[ >]|<skill>|# AGENTS\.md instructions|Warning: )"),
}
_OPERATIONS: dict[str | None, Operation] = {"Read": "read", "Edit": "edit", "Write": "write"}
_CHUNKS = """SELECT c.id, c.content, CAST(c.timestamp AS INTEGER), e.position, t.type, t.role, t.entry_uuid,
        t.is_sidechain, o.tool_name, o.target_file, o.cwd, o.git_branch
    FROM _edges_source e JOIN _raw_chunks c ON c.id = e.chunk_id JOIN _types_message t ON t.chunk_id = c.id
    LEFT JOIN _edges_tool_ops o ON o.chunk_id = c.id WHERE e.source_id = ? ORDER BY e.position"""
_BODIES = """SELECT e.role, r.tool_name, r.content FROM _edges_raw_content e
    JOIN _raw_content r ON r.hash = e.content_hash WHERE e.chunk_id = ? AND e.role IS NOT 'backup' ORDER BY e.ordinal"""


class _Chunk(msgspec.Struct, array_like=True):
    id: str
    content: str | None
    timestamp: int | None
    position: int | None
    type: str | None
    role: str | None
    uuid: str | None
    is_sidechain: int | None
    tool_name: str | None
    target_file: str | None
    cwd: str | None
    git_branch: str | None


class _Body(msgspec.Struct, array_like=True):
    role: str | None
    tool_name: str | None
    content: str | None


def host_of(db: apsw.Connection) -> str:
    return str(db.execute("SELECT value FROM _meta WHERE key = 'cell_type'").get).replace("_", "-")


def sessions(db: apsw.Connection) -> dict[str, SessionNote]:
    # A title cut from a prompt could hold half a secret, which no rule would know. The writer makes those anew.
    rows = db.execute(
        """SELECT source_id, primary_cwd, git_root,
            iif(EXISTS (SELECT 1 FROM _edges_source e JOIN _raw_chunks c ON c.id = e.chunk_id
                JOIN _types_message t ON t.chunk_id = c.id WHERE e.source_id = s.source_id AND t.type = 'user_prompt'
                AND instr(replace(c.content, char(10), ' '), substr(replace(s.title, char(10), ' '), 1, 30))),
                NULL, title),
            (SELECT parent_source_id FROM _edges_delegations
                WHERE child_session_id = s.source_id AND agent_type IS NOT 'fork'),
            (SELECT parent_source_id FROM _edges_delegations
                WHERE child_session_id = s.source_id AND agent_type = 'fork')
        FROM _raw_sources s ORDER BY start_time, end_time"""
    )
    fields = ("session_id", "primary_cwd", "git_root", "title", "parent_session_id", "forked_from")
    notes = {}
    for row in rows:
        values = dict(zip(fields, row, strict=True))
        note = msgspec.convert({**values, "title_rank": 1}, SessionNote)
        notes[note.session_id] = note
    return notes


def arrivals(db: apsw.Connection, host: str, note: SessionNote) -> Iterator[Arrival]:
    """Yield one session's messages."""
    for chunk in _own_chunks(db, note):
        bodies = msgspec.convert(db.execute(_BODIES, (chunk.id,)).fetchall(), list[_Body])
        if chunk.type != "tool_call":
            kind, text = _prose(host, chunk, bodies)
            if text and not text.isspace() and (spoken := attributed(host, _message(chunk, note, kind, text))):
                arrival = Arrival(spoken[0])
                if chunk.uuid:
                    # Claude Code's reader gives the record this very key.
                    arrival.keys = [digest("message", f"{chunk.uuid}:0")]
                yield arrival
        elif chunk.role != "tool":
            yield from _calls(host, chunk, note, bodies)


def _chunks(db: apsw.Connection, session_id: str | None) -> Iterator[_Chunk]:
    return (msgspec.convert(row, _Chunk) for row in db.execute(_CHUNKS, (session_id,)))


def _own_chunks(db: apsw.Connection, note: SessionNote) -> Iterator[_Chunk]:
    """Yield a session's chunks, but not what a Codex fork replays as it starts, nor what slash commands expand to."""
    inherited = {chunk.content for chunk in _chunks(db, note.forked_from)}
    began = command_at = None
    for chunk in _chunks(db, note.session_id):
        time = chunk.timestamp or 0
        began = began or time
        is_replayed = time - began <= REPLAY_SECONDS and chunk.content in inherited
        if not is_replayed and not (chunk.type == "user_prompt" and time == command_at):
            yield chunk
        command_at = time if (chunk.content or "").startswith("<command-message>") else None


def _message(chunk: _Chunk, note: SessionNote, kind: Kind, text: str, number: int = 0) -> Message:
    return Message(
        key=f"getflex:{chunk.uuid or chunk.id}:{number}",
        id=f"{chunk.id}_{number}" if number else chunk.id,
        session_id=note.session_id,
        position=chunk.position or 0,
        kind=kind,
        text=text,
        timestamp=chunk.timestamp,
        cwd=chunk.cwd or note.primary_cwd,
        git_branch=chunk.git_branch,
    )


def _prose(host: str, chunk: _Chunk, bodies: list[_Body]) -> tuple[Kind, str]:
    """Return the chunk's kind and text. The text is empty for what the host itself wrote."""
    text = chunk.content or ""
    if chunk.type == "assistant":
        marks = {body.tool_name for body in bodies}
        if host == "codex" and marks:
            return "thinking", text if marks == {"_thinking"} else ""
        return "assistant", text
    if chunk.type != "user_prompt" or _HOST_PROMPT[host].match(text):
        return "user_prompt", ""
    if host == "codex":
        return "user_prompt", text
    if text.startswith(CLAUDE_SUMMARY):
        return "summary", text
    if typed := host_text.typed([text]):
        return "agent_prompt" if chunk.is_sidechain else "user_prompt", typed
    return "command", host_text.command(text) or ""


def _calls(host: str, chunk: _Chunk, note: SessionNote, bodies: list[_Body]) -> Iterator[Arrival]:
    inputs = [body for body in bodies if body.role == "input"] or [_Body("input", chunk.tool_name, None)]
    outputs = [body.content or "" for body in bodies if body.role == "output" and body.tool_name != "_thinking"]
    for number, body in enumerate(inputs):
        message = _message(chunk, note, "tool_call", "", number)
        arguments = decoded(body.content)
        if host == "codex":
            _describe_codex_call(message, chunk, body.tool_name, arguments)
        else:
            name = body.tool_name if number else chunk.tool_name
            Calls().begin(message, Block(type="tool_use", name=name, input=arguments))
        # Outputs that no input is left for go with the last.
        is_last = number == len(inputs) - 1
        mine = outputs[number:] if is_last else outputs[number : number + 1]
        output = host_text.without_reminders("\n".join(mine))
        yield Arrival(message, Result("", output, None) if mine and not message.own else None)


def _describe_codex_call(message: Message, chunk: _Chunk, name: str | None, arguments: object) -> None:
    message.tool_name, message.tool_input = name or chunk.tool_name, arguments
    message.text = calls.subject(arguments)
    message.own = own_calls.is_own_tool(message.tool_name or "") or own_calls.is_own_command(message.text)
    if chunk.target_file:
        message.target_file = absolute(chunk.target_file, message.cwd)
        message.text = message.text or message.target_file
        if operation := _OPERATIONS.get(chunk.tool_name):
            message.files = [FileEvent(message.target_file, operation)]
