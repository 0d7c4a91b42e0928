"""Reads real transcripts as what happened in them: each line with its time, and the hook events that the host fired."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime

from flex.text.prompts import request_in

EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:?) (\d+)")
HOST_TEXT = re.compile(r"\s*(<(command-|local-command|bash-)|\[Request interrupted)")


@dataclass
class Step:
    """One line of a transcript."""

    time: float
    line: bytes
    events: list[dict] = field(default_factory=list)
    """The payloads that the host sends for it, without the session's fields."""
    told: str = ""
    """What a reader of the conversation is shown of it."""
    branch: str = ""
    """The one that its host last noted."""


def steps_of(host, data, start):
    """A line without a time, or with an earlier one, has that of the line before it."""
    steps, calls, latest, branch = [], {}, seconds(start), ""
    for line in data.splitlines(keepends=True):
        try:
            record = json.loads(line)
        except ValueError:
            record = {}
        if record.get("timestamp"):
            latest = max(latest, seconds(record["timestamp"]))
        branch = record.get("gitBranch") or ((record.get("payload") or {}).get("git") or {}).get("branch") or branch
        steps.append(Step(latest, line, branch=branch))
        (_read_claude if host == "claude-code" else _read_codex)(steps[-1], record, calls)
    return steps


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def _read_claude(step, record, calls):
    is_own = not any(record.get(mark) for mark in ("isMeta", "isSidechain", "isCompactSummary"))
    if record.get("subtype") == "compact_boundary":
        step.events.append({"hook_event_name": "SessionStart", "source": "compact"})
    if record.get("type") not in ("user", "assistant") or not is_own:
        return
    content = record["message"].get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = "\n".join(block["text"] for block in blocks if block.get("type") == "text")
    if text and record["type"] == "assistant":
        step.told = f"AGENT: {text}"
    elif text and not HOST_TEXT.match(text):
        _prompt(step, "claude-code", text)
    for block in blocks:
        if block.get("type") == "tool_use":
            _call(step, calls, block["id"], block["name"], block["input"])
        elif block.get("type") == "tool_result" and (call := calls.pop(block["tool_use_id"], None)):
            output = _text_of(block.get("content"))
            if block.get("is_error"):
                step.events.append(call | {"hook_event_name": "PostToolUseFailure", "error": output})
                step.told = f"FAILED: {output}"
            else:
                response = record.get("toolUseResult", output)
                step.events.append(call | {"hook_event_name": "PostToolUse", "tool_response": response})


def _read_codex(step, record, calls):
    payload = record.get("payload") or {}
    kind, name = payload.get("type"), payload.get("name")
    if record.get("type") == "compacted":
        step.events.append({"hook_event_name": "SessionStart", "source": "compact"})
    elif kind == "user_message":
        _prompt(step, "codex", payload["message"])
    elif kind == "agent_message" and "message" in payload:
        step.told = f"AGENT: {payload['message']}"
    elif kind == "function_call" and name == "exec_command":
        _call(step, calls, payload["call_id"], "Bash", {"command": json.loads(payload["arguments"]).get("cmd", "")})
    elif kind == "custom_tool_call" and name == "apply_patch":
        _call(step, calls, payload["call_id"], name, {"command": payload["input"]})
    elif str(kind).endswith("call_output") and (call := calls.pop(payload.get("call_id"), None)):
        output = _text_of(payload.get("output"))
        head, found, rest = output.partition("\nOutput:\n")
        step.events.append(call | {"hook_event_name": "PostToolUse", "tool_response": rest if found else output})
        if (code := EXIT_CODE.search(head)) and code[1] != "0":
            step.told = f"FAILED: {rest}"


def _prompt(step, host, text):
    step.events.append({"hook_event_name": "UserPromptSubmit", "prompt": text})
    step.told = f"USER: {request_in(host, text) or text}"


def _call(step, calls, id, name, arguments):
    calls[id] = {"tool_name": name, "tool_input": arguments, "tool_use_id": id}
    step.events.append(calls[id] | {"hook_event_name": "PreToolUse"})
    step.told = f"CALL {name}: {arguments.get('command') or arguments.get('file_path') or json.dumps(arguments)}"


def _text_of(content):
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content if isinstance(block, dict))
    return str(content or "")
