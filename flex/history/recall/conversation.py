"""What the asking session has said so far and can still see: from its cell, and from its transcript's unread end."""

from __future__ import annotations

import os
import stat

from flex.base import fast_json
from flex.history.project import Project, rows_of
from flex.text.prompts import request_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.search.scorer.request import Request

MESSAGES = 400
MESSAGE_CHARACTERS = 3000
TAIL_BYTES = 256 * 1024

_SAID = f"""SELECT substr(content, 1, {MESSAGE_CHARACTERS}) FROM (SELECT n, type, agent_id FROM _raw_messages
        WHERE s = ? ORDER BY position DESC LIMIT {MESSAGES}) CROSS JOIN _raw_chunks USING (n)
    WHERE n > ? AND agent_id IS NULL AND type NOT IN ('notice', 'command', 'thinking', 'summary')"""
# Unlike the branch that a session's work ended on, this counts a command: the user may have switched just before it.
_BRANCH = "SELECT git_branch FROM _raw_messages WHERE s = ? AND agent_id IS NULL ORDER BY position DESC LIMIT 1"
_READ = "SELECT size FROM _sync_files WHERE path = CAST(? AS BLOB)"
_PEOPLE = ("user", "user_message", "UserMessage")
_AGENTS = ("assistant", "agent_message", "gemini")


def conversation_of(request: Request, project: Project) -> tuple[str, str]:
    """Return the session's latest prompts, replies and tool calls' labels, without the prompt that is being asked,
    and the branch that its host last noted.

    A compaction's summary is left out: what it only mentions is what the session most needs to be told again.
    """
    said: list[str] = []
    read, branch = 0, ""
    for cell in project.cells:
        compacted_at = request.compacted_at.get(cell.cell.uuid, 0)
        for s in cell.own_sessions:
            said += [text for (text,) in rows_of(cell.db, _SAID, s, compacted_at)]
            branch = next((noted for (noted,) in rows_of(cell.db, _BRANCH, s)), None) or branch
        if cell.own_sessions and request.transcript:
            read = max([read, *[size or 0 for (size,) in rows_of(cell.db, _READ, request.transcript)]])
    if request.transcript.endswith(".jsonl"):
        for line in _unread_lines(request.transcript, read):
            record = fast_json.parse_object(line) or {}
            said.append(_said_in(record, request.caller.host or ""))
            branch = _branch_in(record) or branch
    # Some hosts write the prompt down before they call the hook.
    opening = request.query.text[:200]
    return "\n".join([text for text in said if text and not text.lstrip().startswith(opening)]), branch


def _unread_lines(path: str, read: int) -> list[bytes]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size <= read:
            return []
        with open(path, "rb") as file:
            file.seek(max(read, status.st_size - TAIL_BYTES))
            return file.read(TAIL_BYTES).splitlines()
    except (OSError, ValueError):
        # The file may not exist before the first reply.
        return []


def _branch_in(record: dict[str, Any]) -> str:
    payload = record.get("payload")
    git = payload.get("git") if isinstance(payload, dict) else None
    branch = git.get("branch") if isinstance(git, dict) else record.get("gitBranch")
    return branch if isinstance(branch, str) else ""


def _said_in(record: dict[str, Any], host: str) -> str:
    """Return a record's prose. The hosts' own readers take longer to import than the whole hook may."""
    if record.get("isMeta") or record.get("isSidechain") or record.get("isCompactSummary"):
        return ""
    if isinstance(record.get("payload"), dict):
        record = record["payload"]
        if isinstance(record.get("item"), dict):
            record = record["item"]
        # Codex's other copy of a user's message may be its AGENTS.md.
        if record.get("role") == "user":
            return ""
    message = record["message"] if isinstance(record.get("message"), dict) else record
    speaker = message.get("role") or record.get("role") or record.get("type")
    if speaker not in _PEOPLE + _AGENTS:
        return ""
    content = message.get("content") or message.get("message")
    texts = [content]
    if isinstance(content, list):
        texts = [block.get("text") for block in content if isinstance(block, dict)]
    text = "\n".join([text for text in texts if isinstance(text, str)])
    if speaker in _PEOPLE:
        text = request_in(host, text)
    return text[:MESSAGE_CHARACTERS]
