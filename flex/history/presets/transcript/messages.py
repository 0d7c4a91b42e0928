"""Reads messages by their numbers."""

import json
from typing import Any

from flex.history.presets.transcript.diffs import call_diffs
from flex.history.presets.transcript.model import Call, Details, Message
from flex.hosts import tools
from flex.query.member import Member
from flex.text.shell import any_shell_line

CALL_CHARACTERS = 100_000
"""The most that is shown of a call's input, and of its output."""
PARSED_CHARACTERS = 1_000_000
"""A longer input is shown as its JSON."""

_MESSAGES = f"""SELECT m.n, c.id, m.type, m.timestamp, substr(c.content, 1, :characters + 1),
        m.tool_name, m.success, m.exit_status, m.target_file, m.cwd,
        CASE WHEN :details OR EXISTS (SELECT 1 FROM _edges_file f WHERE f.n = m.n AND operation != 'read')
            THEN (SELECT substr(input, 1, {PARSED_CHARACTERS}) FROM _raw_tool_io t WHERE t.n = m.n) END,
        CASE WHEN :details
            THEN (SELECT substr(output, 1, {CALL_CHARACTERS + 1}) FROM _raw_tool_io t WHERE t.n = m.n) END
    FROM json_each(:numbers) j CROSS JOIN _raw_messages m ON m.n = j.value CROSS JOIN _raw_chunks c USING (n)"""


def read_messages(member: Member, numbers: list[int], characters: int, *, details: bool) -> dict[int, Message]:
    """Return the messages, with at most that many `characters` of each one's text."""
    values = {"numbers": json.dumps(numbers), "characters": characters, "details": details}
    messages = {}
    row: Any
    for row in member.db.execute(_MESSAGES, values):
        n, id_, kind, timestamp, text, tool, success, exit_status, file, cwd, stored_input, output = row
        message = messages[n] = Message(id_, kind, timestamp, text[:characters], len(text) > characters)
        if kind != "tool_call":
            continue
        tool = tool or "tool"
        message.text = message.text.removeprefix(tool).strip()
        succeeded = None if success is None else bool(success)
        call = message.call = Call(tool, tools.action_of(tool), succeeded, exit_status, file)
        arguments = _parsed(stored_input)
        if call.action in ("edit", "write", "delete", *tools.SHELL_ACTIONS):
            call.diffs = call_diffs(tool, arguments, cwd, file)
        if details:
            call.details = _details(call, arguments, output or "")
    return messages


def _parsed(stored: str | None) -> object:
    try:
        return json.loads(stored or "null")
    except (ValueError, RecursionError):
        return stored


def _details(call: Call, arguments: object, output: str) -> Details:
    command = any_shell_line(call.tool, arguments)
    if call.diffs and call.action not in tools.SHELL_ACTIONS:
        arguments = None
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}
    texts = {}
    for name, value in arguments.items():
        if value is None or (command and name in tools.COMMAND_KEYS):
            continue
        texts[name] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    is_cut = any(len(text) > CALL_CHARACTERS for text in (command, output, *texts.values()))
    shown = {name: text[:CALL_CHARACTERS] for name, text in texts.items()}
    return Details(command[:CALL_CHARACTERS], shown, output[:CALL_CHARACTERS], is_cut)
