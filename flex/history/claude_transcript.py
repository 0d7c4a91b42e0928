"""Prints a session of any host in the form of Claude Code's transcripts, for hooks that were written to read those."""

import os
import sys
from collections.abc import Iterator

from flex.base.home import Home
from flex.history.readers import SOURCES, finding
from flex.history.readers.records import Message, Record, Result
from flex.history.readers.storage import tables
from flex.hooks import tools
from flex.hooks.claude.calls import calls_of
from flex.hooks.claude.transcript import line
from flex.hooks.event import Event


def main(host: str, session: str, transcript: str) -> int:
    if host not in SOURCES:
        return 1
    # A call may stand for several of Claude Code's, and each of those gets the result.
    uses: dict[str, list[str]] = {}
    for record in _records(host, session, transcript):
        if isinstance(record, Result) and record.call in uses:
            result = {"type": "tool_result", "content": record.output, "is_error": record.success is False}
            _print("user", [result | {"tool_use_id": use} for use in uses.pop(record.call)], session)
        elif not isinstance(record, Message) or record.agent_id:
            continue
        elif record.kind == "user_prompt":
            _print("user", record.text, session)
        elif record.kind == "assistant":
            _print("assistant", [{"type": "text", "text": record.text}], session)
        elif record.kind == "tool_call":
            event = Event("pre_tool", host, cwd=record.cwd or "")
            tools.describe(event, record.tool_name or "", record.tool_input)
            ids = uses.setdefault(record.call or record.id, [])
            for call in calls_of(event):
                ids.append(f"{record.id}_{len(ids)}")
                use = {"type": "tool_use", "id": ids[-1], "name": call.tool, "input": call.arguments}
                _print("assistant", [use], session)
    return 0


def _records(host: str, session: str, transcript: str) -> Iterator[Record]:
    source = SOURCES[host]
    if os.path.isfile(transcript):
        paths = [transcript]
    else:
        found = [path for root in source.usual_roots(Home()) for path, _ in source.discover(root)]
        paths = [path for path in found if finding.is_database(path) or session in path]
    for path in paths:
        yield from source.reader().read(path, tables.cursor_for(session) if finding.is_database(path) else None)


def _print(role: str, content: object, session: str) -> None:
    sys.stdout.buffer.write(line(role, content, session))
