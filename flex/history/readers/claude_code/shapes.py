"""The fields of Claude Code's records that flex uses. The rest, pictures and mirrored output too, is never decoded."""

from __future__ import annotations

from typing import Any

import msgspec

from flex.history.readers.storage.decoding import LineDecoder


class Part(msgspec.Struct, gc=False):
    """A piece of a tool's result."""

    type: str | None = None
    text: str | None = None
    tool_name: str | None = None
    title: str | None = None
    url: str | None = None
    error_code: str | None = None


class Block(msgspec.Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: str | list[Part | str] | Part | None = None
    is_error: bool | None = None


Content = str | list[Block | str] | None


class CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class Tokens(msgspec.Struct, gc=False):
    """A reply's `usage`, or one of the steps in it."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: CacheWrites | None = None
    speed: str | None = None
    iterations: list[Tokens] | None = None
    type: str | None = None
    model: str | None = None


class Body(msgspec.Struct, gc=False):
    id: str | None = None
    usage: Tokens | None = None
    content: Content = None
    model: str | None = None


class Outcome(msgspec.Struct, gc=False, rename="camel"):
    """`toolUseResult`, less its copy of the output."""

    agent_id: str | None = None
    interrupted: bool | None = None
    success: bool | None = None
    background_task_id: str | None = None
    return_code_interpretation: str | None = None
    questions: Any = None
    answers: Any = None
    annotations: Any = None


class Origin(msgspec.Struct, gc=False):
    kind: str | None = None


class Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: str | None = None
    prompt: Content = None
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool | None = None


class Fork(msgspec.Struct, gc=False, rename="camel"):
    session_id: str | None = None


class Header(msgspec.Struct, gc=False, rename="camel"):
    type: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | float | None = None
    subtype: str | None = None
    forked_from: Fork | None = None


class Progress(msgspec.Struct, gc=False, rename="camel"):
    """A sub-agent's record, as some versions relay it to its parent's transcript."""

    agent_id: str | None = None
    message: Entry | str | None = None


class Entry(Header, gc=False, rename="camel"):
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    origin: Origin | None = None
    message: Body | None = None
    tool_use_result: Outcome | list[Origin | str] | str | None = None
    attachment: Attachment | None = None
    content: Content = None
    summary: str | None = None
    leaf_uuid: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    entrypoint: str | None = None
    prompt_source: str | None = None
    plan_content: str | None = None
    team_name: str | None = None
    pr_url: str | None = None
    data: Progress | None = None


def _is_whole(value: dict[str, Any]) -> bool:
    return "type" in value and ("sessionId" in value or "leafUuid" in value)


ENTRIES = LineDecoder(Entry, _is_whole)
HEADERS = LineDecoder(Header, _is_whole)

# Copies of what other records hold, and the host's own accounts.
BOOKKEEPING = frozenset(
    {
        *("queue-operation", "last-prompt", "call-started", "declined-call", "tools-used", "cost-state", "atis-latch"),
        *("api-request", "api-request-blob", "api-request-shape", "api-request-route"),
        *("mode", "permission-mode", "agent-name", "agent-color", "agent-setting", "tag"),
        *("file-history-snapshot", "file-history-delta", "attribution-snapshot", "content-replacement"),
        *("worktree-state", "bridge-session", "task-summary", "speculation-accept"),
    }
)
