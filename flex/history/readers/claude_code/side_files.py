"""What Claude Code keeps in a session's folder beside the transcript: large outputs and sub-agents' details."""

from __future__ import annotations

import os
import re
import stat

from flex.history.readers.messages.calls import string
from flex.history.readers.storage.decoding import embedded_json

_NAME = r"\w[\w.-]{0,200}"
_SPILL = re.compile(rf"saved to:? [^\n]*?[\\/]({_NAME})[\\/]tool-results[\\/]({_NAME}\.(?:txt|json))(?![\w\\/])")
_NOTICES = ("<persisted-output>", "Error: result (", "Output too large")
NOTICE_CHARS = 2048
# Spilled output has no bound, and it must fit in memory next to the writer's copies.
MAX_SPILL_BYTES = 32 << 20


def spill_name(output: str) -> tuple[str, str] | None:
    """Return the session and file that `output` says it was moved to."""
    if not output.startswith(_NOTICES):
        return None
    found = _SPILL.search(output, 0, NOTICE_CHARS)
    return (found[1], found[2]) if found else None


def spilled_output(transcript: str, session: str, name: str) -> str | None:
    """Return an output that the host moved to a file.

    Only the two names are taken from the record: its path may be another machine's, or made up by a tool.
    """
    own = _session_folder(transcript)
    # A fork's records point into the folder of the session that it copied.
    for folder in (own, os.path.join(os.path.dirname(own), session)):
        text = _read(os.path.join(folder, "tool-results", name))
        if text is not None:
            return _blocks_text(text) if name.endswith(".json") else text
    return None


def agent_started_by(transcript: str, tool_use_id: str) -> str | None:
    folder = os.path.join(_session_folder(transcript), "subagents")
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".meta.json"))
    except OSError:
        return None
    for name in names:
        if string(embedded_json(_read(os.path.join(folder, name)) or ""), "toolUseId") == tool_use_id:
            return name.removeprefix("agent-").removesuffix(".meta.json")
    return None


def has_own_transcript(transcript: str, agent_id: str) -> bool:
    """Return whether a sub-agent of this session writes a file of its own."""
    folders = (os.path.join(_session_folder(transcript), "subagents"), os.path.dirname(transcript))
    return any(os.path.isfile(os.path.join(folder, f"agent-{agent_id}.jsonl")) for folder in folders)


def session_of(transcript: str) -> str:
    return os.path.basename(_session_folder(transcript))


def _session_folder(transcript: str) -> str:
    above, nested, _ = transcript.rpartition(f"{os.sep}subagents{os.sep}")
    is_agent = nested and os.path.basename(transcript).startswith("agent-")
    return above if is_agent else transcript.removesuffix(".jsonl")


def _read(path: str) -> str | None:
    """Return a regular file's text. A link could lead anywhere, so it is not followed."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or os.path.islink(os.path.dirname(path)):
            return None
        with open(path, "rb") as file:
            if status.st_size <= MAX_SPILL_BYTES:
                return file.read(status.st_size).decode(errors="replace")
            head = file.read(MAX_SPILL_BYTES // 2).decode(errors="replace")
            file.seek(status.st_size - MAX_SPILL_BYTES // 2)
            tail = file.read(MAX_SPILL_BYTES // 2).decode(errors="replace")
    except OSError:
        return None
    return f"{head}\n[{status.st_size - MAX_SPILL_BYTES} bytes omitted]\n{tail}"


def _blocks_text(text: str) -> str:
    """Return the text in a JSON file. An MCP result is spilled as its list of blocks."""
    blocks = embedded_json(text)
    if not isinstance(blocks, list) or not blocks:
        return text
    if all(string(block, "type") in ("text", "image") for block in blocks):
        return "\n".join(string(block, "text") or "[image]" for block in blocks)
    return text
