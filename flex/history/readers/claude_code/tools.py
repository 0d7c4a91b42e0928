"""Claude Code's tool calls and their results."""

from __future__ import annotations

import re

import msgspec

from flex.base.paths import absolute
from flex.history.readers.claude_code.host_text import tagged, without_reminders
from flex.history.readers.claude_code.shapes import Block, Outcome, Part
from flex.history.readers.claude_code.side_files import agent_started_by, spill_name, spilled_output
from flex.history.readers.messages.calls import digest, is_unique_id, operation_of, remember, string, subject
from flex.history.readers.records import FileEvent, Message, Result
from flex.hosts.own_calls import is_own_command, is_own_tool
from flex.hosts.tools import kind_of

MAX_OPEN = 128
MAX_OWN_OUTPUTS = 32

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
_NOTIFIED_EXIT_CODE = re.compile(r"exit code (-?\d{1,10})\)?$")
_AGENT_ID = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
_OUTPUT_NAME = re.compile(r"(?:tool-results|tasks)[\\/]([\w-]+)")
_NO_OUTCOME = Outcome()


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    call: str
    shell: bool = False
    own: bool = False
    task: str | None = None
    """The digest of a sub-agent's task."""
    agent_id: str | None = None


class Calls(msgspec.Struct, array_like=True):
    open: dict[str, OpenCall] = {}
    """The calls that await a result, by the host's id for each."""
    own_outputs: dict[str, None] = {}
    """Files and background tasks that hold flex's output, which the agent may go on to read."""

    def begin(self, message: Message, block: Block) -> None:
        """Make `message` the row of this `tool_use` block."""
        name, arguments = block.name or "unknown", block.input
        if block.id and is_unique_id(block.id):
            message.key = block.id
        message.call, message.tool_name, message.tool_input = message.key, name, arguments
        message.text = subject(arguments)
        kind = kind_of(name)
        opened = OpenCall(message.key, shell=kind == "shell")
        if operation := operation_of(name):
            if path := string(arguments, "file_path") or string(arguments, "notebook_path"):
                message.text = message.target_file = absolute(path, message.cwd)
                message.files = (FileEvent(message.target_file, operation),)
        elif kind == "search":
            folder = string(arguments, "path")
            message.target_file = absolute(folder, message.cwd) if folder else message.cwd
        elif kind == "agent":
            message.agent_type = string(arguments, "subagent_type") or "general-purpose"
            opened.task = digest(string(arguments, "prompt") or "")
        message.own = opened.own = (
            is_own_tool(name) or (opened.shell and is_own_command(message.text)) or self._reads_own_output(message)
        )
        if block.id:
            remember(self.open, block.id, opened, MAX_OPEN)

    def _reads_own_output(self, message: Message) -> bool:
        if not self.own_outputs:
            return False
        names = _OUTPUT_NAME.findall(f"{message.target_file} {message.text}")
        names += [string(message.tool_input, "task_id"), string(message.tool_input, "bash_id")]
        return any(name in self.own_outputs for name in names)

    def delegate(self, task: str, agent_id: str) -> None:
        """Give an open call the sub-agent that has its task.

        Before sub-agents had files and ids, only the task's text tied one to its call.
        """
        wanted = digest(task)
        for opened in self.open.values():
            if opened.task == wanted and not opened.agent_id:
                opened.agent_id = agent_id
                return

    def end(self, block: Block, mirror: object, transcript: str) -> Result | None:
        if not block.tool_use_id:
            return None
        opened = self.open.pop(block.tool_use_id, None) or OpenCall(block.tool_use_id)
        outcome = mirror if isinstance(mirror, Outcome) else _NO_OUTCOME
        output = _output(block.content)
        spill = spill_name(output)
        if opened.own:
            name = spill[1].partition(".")[0] if spill else outcome.background_task_id
            if name:
                remember(self.own_outputs, name, None, MAX_OWN_OUTPUTS)
            # The writer would drop it too, but an empty result cannot leak.
            output, spill = "", None
        refused = isinstance(block.content, Part) and block.content.error_code
        failed = block.is_error or outcome.interrupted or outcome.success is False or refused
        result = Result(opened.call, output, not failed and not output.startswith("<tool_use_error>"))
        if opened.shell and failed:
            code = _EXIT_CODE.match(output)
            result.exit_status = int(code[1]) if code else None
        elif opened.shell and outcome.background_task_id:
            # It has only started. A later notification says how it ended.
            result.success = None
        elif opened.shell and result.success and not outcome.return_code_interpretation:
            result.exit_status = 0
        if spill:
            result.output = spilled_output(transcript, *spill) or output
        if opened.task:
            named = _AGENT_ID.findall(output)
            if outcome.agent_id or opened.agent_id:
                result.child_session_id = outcome.agent_id or opened.agent_id
            elif named:
                result.child_session_id = named[-1]
            else:
                result.child_session_id = agent_started_by(transcript, block.tool_use_id)
        return result


def notified(text: str) -> Result | None:
    """Return how a command or sub-agent that was left running in the background ended."""
    call, status = tagged(text, "tool-use-id"), tagged(text, "status")
    if not call or status not in ("completed", "failed", "killed", "stopped"):
        return None
    summary = tagged(text, "summary") or ""
    code = _NOTIFIED_EXIT_CODE.search(summary)
    exit_status = int(code[1]) if code else None
    return Result(call, tagged(text, "result") or summary, status == "completed" and not exit_status, exit_status)


def _output(content: str | list[Part | str] | Part | None) -> str:
    if content is None or isinstance(content, str):
        return without_reminders(content or "")
    parts = content if isinstance(content, list) else [content]
    texts = [without_reminders(_part_text(part)) for part in parts]
    return "\n".join(filter(None, texts))


def _part_text(part: Part | str) -> str:
    if isinstance(part, str):
        return part
    if part.text is not None:
        return part.text
    labels = (part.tool_name, part.title, part.url, part.error_code)
    return " ".join(filter(None, labels)) or f"[{part.type}]"
