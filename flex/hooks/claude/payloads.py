"""What Claude Code would give a hook for an event: the JSON on stdin, and the variables."""

from __future__ import annotations

import os

from flex.base import fast_json
from flex.base.system import paths
from flex.hooks.answers import STOP_EVENTS
from flex.hosts.dialect import NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.hooks.claude.calls import Call
    from flex.hooks.event import Event
    from flex.hooks.registry import Handler

MATCHED_KEYS = {
    "session_start": "source",
    "session_end": "reason",
    "notification": "notification_type",
    "subagent_start": "agent_type",
    "subagent_stop": "agent_type",
    "pre_compact": "trigger",
    "post_compact": "trigger",
}
"""The key that a matcher is tried on, where the event has no tool. At other events, matchers count for nothing."""

_END_REASONS = ("clear", "resume", "logout", "prompt_input_exit")
_OUTPUT_KEYS = ("stdout", "output_for_prompt", "output", "llmContent", "textResultForLlm", "text")


def is_from_claude(event: Event) -> bool:
    """Return whether the host's own payload and transcript are what the hook expects."""
    return event.host == "claude-code" and "transcript_path" in event.raw and not event.replay


def payload(event: Event, call: Call | None) -> dict[str, Any]:
    """Return the hook's input, but for a `transcript_path` of another host."""
    if is_from_claude(event):
        return event.raw | {"tool_input": call.arguments} if call else dict(event.raw)
    fields: dict[str, Any] = {
        "session_id": event.session,
        "cwd": event.cwd,
        "permission_mode": event.raw.get("permission_mode") or "default",
        "hook_event_name": NAMES[event.name],
    }
    if event.agent_id or event.name in ("subagent_start", "subagent_stop"):
        fields |= {"agent_id": event.agent_id, "agent_type": event.agent_type}
    if event.replay:
        fields["replay"] = True
    return fields | (_of_call(event, call) if call else _of_event(event))


def as_line(fields: dict[str, Any]) -> bytes:
    """Spell JSON as Claude Code does, without spaces: hooks grep for the likes of `"role":"assistant"`."""
    return fast_json.spell(fields, compact=True).encode(errors="replace") + b"\n"


def project_folder(home: Home, event: Event) -> str:
    """Claude Code, Gemini CLI and Cursor name the folder in which the session began, which a `cd` does not move."""
    project = home.env.get("CLAUDE_PROJECT_DIR", "")
    is_inside = paths.is_within(event.cwd, project)
    if not project or not (is_inside or is_from_claude(event)):
        return event.cwd
    return project


def variables(home: Home, handler: Handler, event: Event) -> dict[str, str]:
    found = handler.env | {"CLAUDE_PROJECT_DIR": handler.project or project_folder(home, event)}
    if handler.plugin_root:
        bundle, in_bundle, _ = handler.name.partition("/")
        data = home.make("plugin-data", bundle if in_bundle else os.path.basename(handler.plugin_root))
        found |= {"CLAUDE_PLUGIN_ROOT": handler.plugin_root, "CLAUDE_PLUGIN_DATA": data}
        found |= {"PLUGIN_ROOT": handler.plugin_root, "PLUGIN_DATA": data}
    if event.name == "session_start" and not is_from_claude(event):
        # No other host reads that file, but a hook that appends to it must not fail.
        found["CLAUDE_ENV_FILE"] = os.devnull
    return found


def _of_call(event: Event, call: Call) -> dict[str, Any]:
    fields = {"tool_name": call.tool, "tool_input": call.arguments}
    if event.name != "permission_request":
        fields["tool_use_id"] = event.raw.get("tool_use_id") or ""
    if event.name == "post_tool":
        fields["tool_response"] = _response(event.tool_output, call)
    elif event.name == "tool_failure":
        fields |= {"error": event.error, "is_interrupt": False}
    return fields


def _response(output: object, call: Call) -> object:
    if call.tool in ("Bash", "PowerShell"):
        return {"stdout": _as_text(output), "stderr": "", "interrupted": False, "isImage": False}
    path = call.arguments.get("file_path") if isinstance(call.arguments, dict) else None
    if call.tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": _as_text(output)}}
    if call.tool in ("Write", "Edit"):
        return {"filePath": path, "success": True}
    return output


def _as_text(output: object) -> str:
    if isinstance(output, dict):
        output = next((output[key] for key in _OUTPUT_KEYS if key in output), output)
    if output is None:
        return ""
    return output if isinstance(output, str) else fast_json.spell(output)


def _of_event(event: Event) -> dict[str, Any]:
    if event.name in STOP_EVENTS:
        is_active = bool(event.stop_retries or event.raw.get("stop_hook_active"))
        return {"stop_hook_active": is_active, "last_assistant_message": event.reply}
    trigger = "manual" if event.source == "manual" else "auto"
    # Gemini CLI's one notification is that it waits for a permission.
    cause = "permission_prompt" if "permission" in event.source.lower() else event.source
    by_event: dict[str, dict[str, Any]] = {
        "session_start": {"source": event.source},
        "prompt": {"prompt": event.prompt},
        "notification": {"message": event.message, "notification_type": cause},
        "pre_compact": {"trigger": trigger, "custom_instructions": ""},
        "post_compact": {"trigger": trigger, "compact_summary": ""},
        "session_end": {"reason": event.source if event.source in _END_REASONS else "other"},
    }
    return by_event.get(event.name, {})
