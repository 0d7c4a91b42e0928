"""Claude Code's records, in file order, as messages. Rewinds break the parent chain, so it is not followed."""

from __future__ import annotations

import os
from zlib import crc32

import msgspec

from flex.base.times import IMPOSSIBLE
from flex.history.readers.claude_code import host_text
from flex.history.readers.claude_code.shapes import BOOKKEEPING, ENTRIES, Block, Content, Entry, Origin
from flex.history.readers.claude_code.side_files import has_own_transcript, session_of
from flex.history.readers.claude_code.tools import Calls, notified
from flex.history.readers.claude_code.usage import Replies
from flex.history.readers.messages.answers import refusal_reason
from flex.history.readers.messages.calls import digest, is_unique_id, remember
from flex.history.readers.records import (
    PULL_REQUEST_NOTICE,
    Kind,
    Message,
    Misdated,
    Record,
    Result,
    SessionFact,
    SessionKind,
    Skipped,
    Unknown,
)
from flex.history.readers.storage.decoding import seconds
from flex.history.readers.storage.jsonl import Parser, Place

CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
SCRIPTS = ("sdk-cli", "sdk-ts", "sdk-py", "mcp", "claude-code-github-action")
"""The values of `entrypoint` under which a program, and not a person, started the host."""
MAX_INLINE_AGENTS = 64
MAX_LEAVES = 32
MAX_EARLY_RESULTS = 16


class State(msgspec.Struct, array_like=True):
    session_id: str | None = None
    timestamp: float | None = None
    calls: Calls = msgspec.field(default_factory=Calls)
    inline_agents: dict[str, str] = {}
    """The agent behind each recent record of a sub-agent that writes into its parent's file."""
    leaves: list[int] = []
    """The checksums of the latest uuids."""
    launch: SessionKind | None = None
    replies: Replies = msgspec.field(default_factory=Replies)


class TranscriptParser(Parser[Entry, State]):
    decoder = ENTRIES
    state_type = State

    def __init__(self, path: str, state: State, kept: dict[str, tuple[Place, Entry]]) -> None:
        super().__init__(path, state, kept)
        name = os.path.basename(path).removesuffix(".jsonl")
        self.file_agent = name.removeprefix("agent-") if name.startswith("agent-") else None
        self.session_id = state.session_id or session_of(path)

    def parse(self, entry: Entry, place: Place) -> list[Record]:
        kind = entry.type
        if entry.uuid and entry.is_sidechain and not (entry.agent_id or self.file_agent):
            entry.agent_id = self._inline_agent(entry, entry.uuid)
        if kind == "progress":
            return self._progress(entry, place.line)
        if kind == "pr-link":
            return self._pull_request(entry, place.line)
        if kind in BOOKKEEPING:
            return []
        facts = self._note_time(entry) + self._note_session(entry)
        if kind == "assistant" or kind == "user":
            if entry.message is None or entry.message.content is None:
                return [Skipped(place.line, "a message without readable content")]
            if kind == "user":
                return facts + self._user(entry, entry.message.content, place)
            # The host speaks as this model to report errors and to fill a turn that needs no answer.
            is_host = entry.message.model == "<synthetic>"
            if is_host:
                return facts
            return facts + self._assistant(entry, entry.message.content, place.line) + self._usage(entry, place.line)
        if kind == "attachment":
            return facts + self._attachment(entry, place.line)
        if kind == "system":
            return facts + self._system(entry, place.line)
        if kind in ("summary", "ai-title", "custom-title"):
            return self._title(entry)
        return [Unknown(kind)] if kind else [Skipped(place.line, "a record without a type")]

    def _note_time(self, entry: Entry) -> list[Record]:
        """Note the time, which some records leave out."""
        now = seconds(entry.timestamp)
        self.state.timestamp = now or self.state.timestamp
        return [Misdated()] if now == IMPOSSIBLE else []

    def _note_session(self, entry: Entry) -> list[Record]:
        """Note the session, which some records leave out."""
        state = self.state
        if not entry.uuid:
            return []
        state.leaves.append(crc32(entry.uuid.encode()))
        del state.leaves[:-MAX_LEAVES]
        if not entry.session_id or entry.session_id == state.session_id:
            return []
        # Older versions resumed a session by copying it, ids and all, to the top of a new file.
        original = entry.forked_from.session_id if entry.forked_from else state.session_id
        self.session_id = state.session_id = entry.session_id
        is_new = entry.forked_from or entry.session_id == session_of(self.path)
        if original and is_new:
            return [SessionFact(session_id=entry.session_id, forked_from=original)]
        return []

    def _note_launch(self, entry: Entry, prompt: Message) -> list[Record]:
        """Note how the session was started. Once a person has typed in it, it stays theirs."""
        if prompt.agent_id or not entry.entrypoint or self.state.launch in ("interactive", "subagent"):
            return []
        launch: SessionKind = "interactive"
        if entry.team_name and prompt.text.startswith("<teammate-message") and not self.state.launch:
            launch = "subagent"
        elif entry.entrypoint in SCRIPTS and not prompt.is_verbatim:
            launch = "scripted"
        self.state.launch = launch
        return [SessionFact(session_id=prompt.session_id, launch=launch)]

    def _inline_agent(self, entry: Entry, uuid: str) -> str:
        agent_id = self.state.inline_agents.get(entry.parent_uuid or "") or uuid[:8]
        remember(self.state.inline_agents, uuid, agent_id, MAX_INLINE_AGENTS)
        if not entry.parent_uuid and entry.message:
            self.state.calls.delegate("".join(host_text.texts(entry.message.content)), agent_id)
        return agent_id

    def _message(self, entry: Entry, line: int, kind: Kind, text: str, block: int = 0) -> Message:
        session_id = entry.session_id or self.session_id
        agent_id = None
        if entry.is_sidechain or self.file_agent:
            agent_id = entry.agent_id or self.file_agent
        identity = entry.uuid or f"{session_id}:{agent_id}:{entry.timestamp or line}:{kind}:{digest(text)}"
        return Message(
            key=f"{identity}:{block}",
            id=f"{session_id}_{line}_{agent_id}" if self.file_agent else f"{session_id}_{line}",
            session_id=session_id,
            position=line,
            kind=kind,
            text=text,
            timestamp=self.state.timestamp,
            cwd=entry.cwd or None,
            git_branch=entry.git_branch or None,
            agent_id=agent_id,
        )

    def _assistant(self, entry: Entry, content: str | list[Block | str], line: int) -> list[Record]:
        records: list[Record] = []
        for index, block in enumerate([content] if isinstance(content, str) else content):
            if isinstance(block, str):
                block = Block(type="text", text=block)
            if block.type in CALL_BLOCKS:
                message = self._message(entry, line, "tool_call", block.id or "", index)
                self.state.calls.begin(message, block)
                records.append(message)
                if early := self.kept.pop(block.id or "", None):
                    records += self._results(early[1], only=block.id)
            elif block.type == "text" and block.text is None:
                records.append(Skipped(line, "a message without readable content"))
            elif block.type == "text" and block.text and not block.text.isspace():
                records.append(self._message(entry, line, "assistant", block.text, index))
            elif block.type == "thinking" and block.thinking and not block.thinking.isspace():
                records.append(self._message(entry, line, "thinking", block.thinking, index))
            elif result := self.state.calls.end(block, None, self.path):
                records.append(result)
        return records

    def _usage(self, entry: Entry, line: int) -> list[Record]:
        if entry.message is None:
            return []
        record_id = entry.uuid or f"{self.session_id}:{self.file_agent}:{line}"
        return self.state.replies.usage(entry.message, record_id, self.state.timestamp)

    def _user(self, entry: Entry, content: str | list[Block | str], place: Place) -> list[Record]:
        line = place.line
        if not isinstance(content, str):
            if results := _result_blocks(entry):
                for call in (block.tool_use_id for block in results):
                    # The host sometimes writes a quick tool's result ahead of its call.
                    if call and call not in self.state.calls.open and is_unique_id(call):
                        remember(self.kept, call, (place, entry), MAX_EARLY_RESULTS)
                outcomes = self._results(entry)
                return outcomes + self._typed_beside(entry, outcomes, line)
            blocks = [block for block in content if isinstance(block, Block)]
            if any(block.type == "text" and block.text is None for block in blocks):
                return [Skipped(line, "a message without readable content"), *self._input(entry, content, line)]
        if entry.is_compact_summary:
            text = "\n\n".join(host_text.texts(content))
            return [self._message(entry, line, "summary", text)] if text else []
        return self._input(entry, content, line)

    def _results(self, entry: Entry, only: str | None = None) -> list[Record]:
        blocks = _result_blocks(entry)
        mirror = entry.tool_use_result if len(blocks) == 1 else None
        results: list[Record] = []
        for block in blocks:
            if only in (None, block.tool_use_id):
                result = self.state.calls.end(block, mirror, self.path)
                if result:
                    results.append(result)
        return results

    def _typed_beside(self, entry: Entry, results: list[Record], line: int) -> list[Record]:
        """Return what a person typed into a call's dialog: an answer, a reason to refuse, or a remark on approving."""
        said = [host_text.answered(entry.tool_use_result)]
        said += [refusal_reason(each.output) for each in results if isinstance(each, Result) and not each.success]
        if entry.message and not (entry.is_meta or entry.is_sidechain or self.file_agent):
            said.append(host_text.typed(host_text.texts(entry.message.content)))
        if not any(said):
            return []
        message = self._message(entry, line, "user_prompt", "\n\n".join(filter(None, said)))
        message.is_verbatim = message.goes_with_previous = True
        return [message]

    def _progress(self, entry: Entry, line: int) -> list[Record]:
        """Read the calls of a sub-agent that has left no transcript of its own."""
        relayed = entry.data.message if entry.data else None
        if not entry.data or not isinstance(relayed, Entry) or not relayed.message or not relayed.message.content:
            return []
        agent_id = entry.data.agent_id or "unnamed"
        if has_own_transcript(self.path, agent_id):
            return []
        if relayed.type != "assistant":
            return self._results(relayed)
        relayed.session_id, relayed.cwd, relayed.git_branch = entry.session_id, entry.cwd, entry.git_branch
        relayed.is_sidechain, relayed.agent_id = True, agent_id
        calls: list[Record] = []
        for record in self._assistant(relayed, relayed.message.content, line):
            if isinstance(record, Message) and record.kind == "tool_call":
                record.timestamp = seconds(relayed.timestamp) or seconds(entry.timestamp) or record.timestamp
                record.goes_with_previous = True
                calls.append(record)
        return calls + self._usage(relayed, line)

    def _input(self, entry: Entry, content: Content, line: int) -> list[Record]:
        pieces = host_text.texts(content)
        is_keyed_in = entry.prompt_source == "typed" and not entry.plan_content
        if pieces and pieces[0].startswith("<task-notification>") and not is_keyed_in:
            result = notified(pieces[0])
            return [result] if result else []
        origin = entry.origin.kind if entry.origin else None
        if origin == "task-notification" or (entry.is_meta and origin not in ("peer", "channel")):
            return []
        by_agent = entry.is_sidechain or self.file_agent or (origin not in (None, "human") and not entry.plan_content)
        text = host_text.typed(pieces)
        command = next(filter(None, map(host_text.command, pieces)), None)
        if is_keyed_in and isinstance(content, str) and not command:
            text = content
        if text.strip():
            message = self._message(entry, line, "agent_prompt" if by_agent else "user_prompt", text)
            message.is_verbatim, message.goes_with_previous = is_keyed_in, bool(entry.is_meta)
        elif command and not by_agent:
            message = self._message(entry, line, "command", command)
        else:
            return []
        return [message, *self._note_launch(entry, message)]

    def _attachment(self, entry: Entry, line: int) -> list[Record]:
        """Read a prompt that was queued.

        A prompt typed during a turn is recorded only here. Other attachments are the host's and hooks' context.
        """
        queued = entry.attachment
        if queued is None or queued.type != "queued_command":
            return []
        entry.is_meta = entry.is_meta or queued.is_meta
        entry.origin = queued.origin if queued.command_mode in (None, "prompt") else Origin("task-notification")
        return self._input(entry, queued.prompt, line)

    def _system(self, entry: Entry, line: int) -> list[Record]:
        if not isinstance(entry.content, str) or not entry.content:
            return []
        if entry.subtype == "away_summary":
            return [self._message(entry, line, "summary", entry.content)]
        if entry.subtype == "local_command":
            command = host_text.command(entry.content)
            if command:
                return [self._message(entry, line, "command", command)]
        return []

    def _pull_request(self, entry: Entry, line: int) -> list[Record]:
        """Read the host's note of a pull request that the session has. It repeats the note after every few turns."""
        if not entry.pr_url or not self.state.session_id:
            return []
        message = self._message(entry, line, "notice", PULL_REQUEST_NOTICE + entry.pr_url)
        # The latest key is kept in the file's cursor, even if the message is not stored.
        message.key = f"{message.session_id}:pull request:{digest(entry.pr_url)}"
        return [message]

    def _title(self, entry: Entry) -> list[Record]:
        title = entry.custom_title or entry.ai_title or entry.summary
        # A `summary` names a message, not a session, and is often filed under some later session.
        is_foreign = entry.leaf_uuid and crc32(entry.leaf_uuid.encode()) not in self.state.leaves
        if not title or self.file_agent or (entry.type == "summary" and is_foreign):
            return []
        rank = 2 if entry.custom_title else 1
        return [SessionFact(session_id=entry.session_id or self.session_id, title=title, title_rank=rank)]


def _result_blocks(entry: Entry) -> list[Block]:
    if not entry.message or not isinstance(entry.message.content, list):
        return []
    blocks = entry.message.content
    return [block for block in blocks if isinstance(block, Block) and block.type == "tool_result"]
