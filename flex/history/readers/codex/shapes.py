"""The fields of Codex's records that flex uses. The rest, pictures and replayed history too, is never decoded."""

from __future__ import annotations

from typing import Any

import msgspec

from flex.history.readers.storage.decoding import LineDecoder


class Part(msgspec.Struct, gc=False):
    type: str | None = None
    text: str | None = None
    encrypted_content: str | None = None


Parts = str | list[Part | str] | None


class Reply(msgspec.Struct, gc=False):
    """An MCP result, or the output of a call in the versions that wrapped it."""

    content: Parts = None
    success: bool | None = None
    is_error: bool | None = msgspec.field(default=None, name="isError")
    structured: Any = msgspec.field(default=None, name="structuredContent")
    ok: Reply | None = msgspec.field(default=None, name="Ok")
    error: str | None = msgspec.field(default=None, name="Err")


class Change(msgspec.Struct, gc=False):
    type: str | None = None
    move_path: str | None = None
    unified_diff: str | None = None
    content: str | None = None


class ParsedCommand(msgspec.Struct, gc=False):
    type: str | None = None
    path: str | None = None


class Git(msgspec.Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class Metadata(msgspec.Struct, gc=False):
    turn_id: str | None = None


class Tool(msgspec.Struct, gc=False):
    name: str | None = None
    tools: list[Tool] | None = None


class Tokens(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int | None = None


class Counts(msgspec.Struct, gc=False):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class Settings(msgspec.Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class Item(msgspec.Struct, gc=False):
    """Any payload, or the item inside one. The kinds share most names, so one shape decodes all in one pass."""

    type: str | None = None
    id: str | None = None
    turn_id: str | None = None
    metadata: Metadata | None = msgspec.field(default=None, name="internal_chat_message_metadata_passthrough")
    item: Item | None = None
    # Threads
    cwd: str | None = None
    git: Git | None = None
    source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    subagent_history_start_ordinal: int | None = None
    thread_name: str | None = None
    thread_source: Any = None
    # Messages
    role: str | None = None
    phase: str | None = None
    content: Parts = None
    summary: Parts = None
    message: str | None = None
    last_agent_message: str | None = None
    # Calls
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    revised_prompt: str | None = None
    # Outcomes
    output: str | list[Part | str] | Reply | None = None
    status: Any = None
    success: bool | None = None
    command: str | list[str] | None = None
    parsed_cmd: list[ParsedCommand] | None = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    changes: dict[str, Change] | None = None
    server: str | None = None
    tool: str | None = None
    invocation: Item | None = None
    result: Reply | str | None = None
    error: Any = None
    tools: list[Tool] | None = None
    agent_thread_id: str | None = None
    new_thread_id: str | None = None
    # Usage
    model: str | None = None
    thread_settings: Settings | None = None
    info: Counts | None = None
    usage: Tokens | None = None
    thread_token_usage: Tokens | None = None
    response_id: str | None = None


class Entry(Item, gc=False):
    """A line. In the first generation it is itself the item."""

    timestamp: str | float | None = None
    ordinal: int | None = None
    payload: Item | None = None
    record_type: str | None = None


ENTRIES = LineDecoder(Entry, lambda value: "payload" in value and "timestamp" in value)


BOOKKEEPING = frozenset(
    {
        *("world_state", "inter_agent_communication_metadata", "inter_agent_communication"),
        *("additional_tools", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other"),
    }
)
# Events and completed items that repeat a response item, or that say nothing of the conversation.
QUIET_EVENTS = frozenset(
    {
        *("token_count", "task_started", "turn_started", "thread_settings_applied", "session_configured"),
        *("agent_message", "agent_reasoning", "agent_reasoning_raw_content", "agent_reasoning_section_break"),
        *("context_compacted", "thread_rolled_back", "thread_goal_updated", "undo_completed", "turn_diff"),
        *("entered_review_mode", "exited_review_mode", "guardian_assessment", "plan_update", "item_started"),
        *("error", "warning", "stream_error", "background_event", "hook_started", "hook_completed"),
        *("exec_command_begin", "patch_apply_begin", "mcp_tool_call_begin", "web_search_begin", "web_search_end"),
        *("view_image_tool_call", "image_generation_end", "dynamic_tool_call_request", "dynamic_tool_call_response"),
        *("collab_waiting_end", "collab_close_end", "collab_resume_end", "collab_agent_interaction_end"),
        *("Reasoning", "Plan", "ContextCompaction", "WebSearch", "ImageView", "ImageGeneration", "HookPrompt"),
        *("CollabAgentToolCall", "DynamicToolCall", "EnteredReviewMode", "ExitedReviewMode", "Sleep", "Extension"),
    }
)


def texts(parts: Parts) -> list[str]:
    if isinstance(parts, str):
        return [parts] if parts and not parts.isspace() else []
    found = (part if isinstance(part, str) else part.text for part in parts or ())
    return [text for text in found if text and not text.isspace()]
