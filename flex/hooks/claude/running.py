"""Runs a hook in Claude Code's format on an event: once for each call that its matcher and condition take."""

from __future__ import annotations

import os

from flex.base import fast_json
from flex.hooks.answers import AFTER_TOOL_EVENTS, joined
from flex.hooks.claude import payloads
from flex.hooks.claude.calls import calls_of
from flex.hooks.reply import Reply
from flex.hosts import claude_matchers
from flex.hosts.dialect import TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from flex.base.home import Home
    from flex.hooks.claude.calls import Call
    from flex.hooks.event import Event
    from flex.hooks.registry import Handler

    Execute = Callable[[list[str], bytes, dict[str, str]], tuple[Reply, str]]

_PLACEHOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")


def ask(
    home: Home, handler: Handler, event: Event, execute: Execute, started: dict[object, str]
) -> tuple[Reply, str] | None:
    """Return the hook's reply to the whole event and its fault, or None if it was not run."""
    due = []
    for number, call in enumerate(calls_of(event) if event.name in TOOL_EVENTS else [None]):
        same_run = (number, handler.plugin_root, *handler.command)
        if _is_due(home, handler, event, call) and started.setdefault(same_run, handler.name) == handler.name:
            due.append(call)
    if not due:
        return None
    variables = payloads.variables(home, handler, event)
    words = _with_placeholders_filled(handler.command, variables)
    if payloads.is_from_claude(event):
        return _ask_each(
            due, event, lambda call: execute(words, payloads.as_line(payloads.payload(event, call)), variables)
        )

    from flex.hooks.claude import transcript

    path = transcript.write(home, event, words, variables)
    paths = {"transcript_path": path}
    if event.name == "subagent_stop":
        paths["agent_transcript_path"] = path
    if handler.background and path != os.devnull:
        words = ["sh", "-c", '"$@"; rm -f "$0"', path, *words]
    try:
        return _ask_each(
            due, event, lambda call: execute(words, payloads.as_line(payloads.payload(event, call) | paths), variables)
        )
    finally:
        if not handler.background:
            transcript.remove(path)


def _is_due(home: Home, handler: Handler, event: Event, call: Call | None) -> bool:
    if call is None:
        key = payloads.MATCHED_KEYS.get(event.name)
        if key and not claude_matchers.accepts(handler.matcher, str(payloads.payload(event, None).get(key, ""))):
            return False
        return not handler.condition
    # `Task` is the tool's former name, which Claude Code still honours.
    names = (call.tool, "Task") if call.tool == "Agent" else (call.tool,)
    if not any(claude_matchers.accepts(handler.matcher, name) for name in names):
        return False
    is_part_of_patch = call.host_names is None and call.tool == "Edit"
    if is_part_of_patch and event.name in AFTER_TOOL_EVENTS and not os.path.lexists(call.arguments["file_path"]):
        # After one of Claude Code's edits, the file exists. A formatter would fail on one that was deleted.
        return bool(call.arguments["new_string"])
    if not handler.condition:
        return True
    from flex.hooks.claude import conditions

    return conditions.holds(handler.condition, call, event.cwd, payloads.project_folder(home, event), home.user)


def _ask_each(
    calls: list[Call | None], event: Event, run: Callable[[Call | None], tuple[Reply, str]]
) -> tuple[Reply, str]:
    """Run the hook on each call in turn, as Claude Code makes its edits: hooks keep state in files."""
    whole, first_fault = Reply(), ""
    for call in calls:
        reply, fault = run(call)
        first_fault = first_fault or fault
        if call and reply.input is not None and reply.input != call.arguments:
            _take_rewrite(whole, reply.input, call, event)
        for field in ("context", "deny", "ask", "message", "halt"):
            setattr(whole, field, joined([getattr(whole, field), getattr(reply, field)]))
        if whole.deny and event.name == "pre_tool":
            break
    return whole, first_fault


def _take_rewrite(whole: Reply, updated: dict[str, Any], call: Call, event: Event) -> None:
    if event.tool_kind == "shell" and call.host_names is not None:
        whole.command = str(updated.get("command") or "")
        updated = updated | {"command": event.command}
    whole.input = call.in_hosts_words(updated, event.tool_input)
    if whole.input is None:
        whole.deny = f"A hook changed this {call.tool}. Make the call again to this effect: {fast_json.spell(updated)}"


def _with_placeholders_filled(command: list[str], variables: dict[str, str]) -> list[str]:
    """Fill in Claude Code's variables.

    A shell line gets only values that mean nothing to a shell. It can expand the others itself.
    """
    is_shell_line = command[1:2] in (["-c"], ["-Command"])
    for name in _PLACEHOLDERS:
        value = variables.get(name, "")
        is_plain = all(sign.isalnum() or sign in "/._-" for sign in value)
        if value and (is_plain or not is_shell_line):
            command = [word.replace(f"${{{name}}}", value) for word in command]
    return command
