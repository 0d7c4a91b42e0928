"""Join the two or three records that Codex writes for a tool call into one row.

A direct call is a response item, perhaps an item or event with the same id, and an output. In code mode the response
item is a script, and the calls that it makes are items with ids of their own, or leave no record at all. A script
that plainly makes one call is stored as that call. Otherwise each item is a row, and the script is one too unless
its items tell the whole story.
"""

from __future__ import annotations

import re
from typing import Literal

import msgspec

from flex.base.paths import absolute
from flex.history.readers.codex.outputs import Output, item_files, item_output, printed_result, read_output, shell_line
from flex.history.readers.codex.rows import Rows
from flex.history.readers.codex.scripts import read_script
from flex.history.readers.codex.shapes import Entry, Item
from flex.history.readers.messages.calls import digest, patch_files, remember, shell_patch_files, string, subject
from flex.history.readers.records import FileEvent, Message, Record, Result
from flex.history.readers.storage.decoding import embedded_json, seconds
from flex.history.readers.storage.jsonl import Place
from flex.hosts.own_calls import is_own_command, is_own_tool
from flex.hosts.tools import action_of, is_shell

ITEM_TOOLS = {
    **dict.fromkeys(("CommandExecution", "exec_command_end"), "exec_command"),
    **dict.fromkeys(("FileChange", "patch_apply_end"), "apply_patch"),
    **dict.fromkeys(("McpToolCall", "mcp_tool_call_end"), "mcp"),
}
MAX_OPEN = 64
MAX_RUNNING = 8
PATCH_APPLIED = "Success. Updated the following files"
_PATCH_REFUSED = re.compile(r"apply_patch verification failed: |patch rejected(?::| by user)")
SPAWNED = "You are the newly spawned agent"


class Call(msgspec.Struct, array_like=True, gc=False):
    key: str
    family: Literal["shell", "shell_patch", "patch", "spawn", "script", "other"]
    own: bool = False
    in_script: bool = False
    awaits: list[str] = []
    """The signatures that the item which records this call under another id may have."""
    collects: str | None = None
    """The running process or script whose output this call fetches."""
    child: str | None = None
    answered: bool = False
    # What its item said, which outranks the model's copy.
    success: bool | None = None
    exit_status: int | None = None
    has_output: bool = False
    # For a script whose own row is held back.
    unrecorded: int | None = None
    changed: list[str] = []
    strays: list[str] = []
    """The keys of the commands that ran during its script, and that no script had named."""


class Ledger(msgspec.Struct, array_like=True):
    calls: dict[str, Call] = {}
    running: dict[str, str] = {}
    """The id of the call that started each process or script."""


class Tools:
    def __init__(self, ledger: Ledger, rows: Rows, kept: dict[str, tuple[Place, Entry]]) -> None:
        self.calls, self.running = ledger.calls, ledger.running
        self.rows = rows
        self.kept = kept

    def begin(self, entry: Entry, item: Item, place: Place, *, paginated: bool) -> list[Record]:
        name, arguments = _name_and_arguments(item)
        call_id = item.call_id
        key = self.rows.call_key(call_id, f"{name} {arguments}" if not call_id else "")
        script = read_script(arguments) if name == "exec" and isinstance(arguments, str) else None
        if script and script.arguments is not None:
            name, arguments = script.tools[0], script.arguments
        message, call = self._row(key, place.line, name, arguments)
        if not call_id:
            # The provider ran it, and no output follows.
            return [message, Result(key, "", None if item.status is None else item.status == "completed")]
        records = self._release(next(iter(self.calls))) if len(self.calls) >= MAX_OPEN else []
        remember(self.calls, call_id, call, MAX_OPEN)
        if script:
            call.in_script = True
            call.own = message.own = message.own or script.own
            if script.arguments is not None:
                call.awaits = [_signature(name, subject(arguments))]
                # Codex may recognise a patch in a shell line, and apply it itself.
                if call.family == "shell_patch":
                    call.awaits.append(_signature("apply_patch", ""))
            elif paginated and script.tools:
                call.unrecorded = len(script.tools)
                self.kept[f"script:{call_id}"] = (place, entry)
                return records
        return [*records, message]

    def _row(self, key: str, line: int, name: str, arguments: object) -> tuple[Message, Call]:
        message = self.rows.message(key, line, "tool_call", subject(arguments))
        message.call, message.tool_name, message.tool_input = key, name, arguments
        call = Call(key, "other", own=is_own_tool(name))
        if folder := string(arguments, "workdir") or string(arguments, "working_directory"):
            message.cwd = absolute(folder, message.cwd)
        if _runs_command(name) and isinstance(arguments, dict):
            message.text = shell_line(arguments.get("cmd") or arguments.get("command"))
            message.files = shell_patch_files(message.text, message.cwd)
            call.family = "shell_patch" if message.files else "shell"
            call.own = not message.files and is_own_command(message.text)
        elif name == "apply_patch":
            patch = arguments if isinstance(arguments, str) else string(arguments, "input")
            message.files = patch_files(patch or string(arguments, "patch") or "", message.cwd)
            call.family = "patch"
        elif action_of(name) == "read" and message.text:
            message.files = [FileEvent(absolute(message.text, message.cwd), "read")]
        elif name == "spawn_agent":
            message.agent_type = string(arguments, "agent_type") or "default"
            call.family = "spawn"
        elif name in ("write_stdin", "wait") and isinstance(arguments, dict):
            self._collect(call, message, arguments)
        elif name == "exec":
            call.family = "script"
        if isinstance(arguments, str):
            message.text, message.tool_input = arguments, {"input": arguments}
        _name_files(message, call)
        message.own = call.own
        return message, call

    def _collect(self, call: Call, message: Message, arguments: dict[str, object]) -> None:
        kind = "session" if message.tool_name == "write_stdin" else "cell"
        number = arguments.get(f"{kind}_id")
        message.text = string(arguments, "chars") or ""
        call.own = is_own_command(message.text)
        if not isinstance(number, int | str):
            return
        name = f"{kind}:{number}"
        if name in self.running:
            call.collects = name
            starter = self.calls.get(self.running[name])
            call.own = call.own or bool(starter and starter.own)

    def spawned(self, call_id: str | None, thread_id: str | None) -> None:
        if call := self.calls.get(call_id or ""):
            call.child = thread_id

    def completed(self, item: Item, line: int, *, is_event: bool) -> list[Record]:
        """Read a command, patch or MCP call as Codex saw it end."""
        item_id = item.call_id or item.id or ""
        cwd = absolute(item.cwd, self.rows.cwd) if item.cwd else self.rows.cwd
        name, arguments = _item_name_and_arguments(item)
        files = item_files(item, cwd)
        records: list[Record] = []
        call = self.calls.get(item_id) or self._awaiting(_signature(name, subject(arguments)))
        if call is None:
            scripts = [each for each in self.calls.values() if each.in_script and not each.answered]
            # Older rollouts also relay the events of a reviewing sub-agent, which has a rollout of its own.
            if is_event and not scripts and not item_id.startswith("exec-"):
                return []
            message, call = self._row(self.rows.call_key(item_id, name), line, name, arguments)
            message.cwd, message.files = cwd, files or message.files
            _name_files(message, call)
            records.append(message)
            for script in scripts[-1:]:
                if script.family == "shell" and call.family == "shell":
                    script.strays = [*script.strays[:1], call.key]
                if script.unrecorded is not None:
                    script.unrecorded -= 1
                    script.changed += [digest(event.path) for event in files if not event.inferred]
        output = item_output(item)
        call.success, call.exit_status = not output.failed and not output.exit_status, output.exit_status
        call.has_output = call.has_output or bool(output.text)
        text = output.text or self._first_output(item_id)
        if call.own:
            text = ""
        result = Result(call.key, text, call.success, call.exit_status, files or None)
        return [*records, result]

    def _awaiting(self, signature: str) -> Call | None:
        for call in reversed(self.calls.values()):
            if signature in call.awaits:
                call.awaits = []
                return call
        return None

    def end(self, entry: Entry, item: Item, place: Place) -> list[Record]:
        """Read the output that the model was shown."""
        call_id = item.call_id or ""
        output = Output(_tool_names(item)) if item.tools else read_output(item.output)
        call = self.calls.get(call_id) or Call(call_id, "other")
        if call.family == "spawn" and output.text.startswith(SPAWNED):
            # What the child was told in its copy of the call.
            return []
        if call.in_script:
            output = printed_result(output)
            # A script can catch the error and go on.
            if (call.family == "patch" or call.unrecorded) and _PATCH_REFUSED.search(output.text):
                output.failed = True
        call.answered = not (output.running or "").startswith("cell")
        if output.running and not call.collects:
            self._keep_running(output.running, call_id, place, entry)
        records = self._release(call_id, output) if call.answered else []
        if call.awaits and len(call.strays) == 1 and not output.running:
            # The script's one command never ran, and another did: a hook rewrote it.
            records.append(Result(call.key, "", False, replaced_by=call.strays[0]))
            call.awaits = []
        elif call.unrecorded is None and not call.has_output:
            records.append(_result(call, output))
        if call.collects and (
            output.exit_status is not None or (call.collects.startswith("cell") and not output.running)
        ):
            records += self._ended(call.collects, output)
        # A process that outlives its script is recorded when it ends.
        lingers = call.awaits and call.family == "shell" and not output.failed and output.exit_status is None
        if not lingers and call_id not in self.running.values():
            self.calls.pop(call_id, None)
        return records

    def _keep_running(self, name: str, call_id: str, place: Place, entry: Entry) -> None:
        if name in self.running or len(self.running) >= MAX_RUNNING:
            oldest = name if name in self.running else next(iter(self.running))
            self.kept.pop(f"output:{self.running.pop(oldest)}", None)
        self.running[name] = call_id
        self.kept[f"output:{call_id}"] = (place, entry)

    def _first_output(self, call_id: str) -> str:
        held = self.kept.get(f"output:{call_id}")
        if not held:
            return ""
        _, entry = held
        item = entry.payload or entry
        return read_output(item.output).text

    def _ended(self, name: str, last: Output) -> list[Record]:
        """End a running process or script. The call that started a process or script succeeds or fails with it."""
        call_id = self.running.pop(name, "")
        output = Output(self._first_output(call_id), last.failed, last.exit_status)
        self.kept.pop(f"output:{call_id}", None)
        records = self._release(call_id, output)
        call = self.calls.get(call_id)
        if call and call.unrecorded is None and not call.has_output:
            records.append(_result(call, output))
        if call and not call.awaits:
            del self.calls[call_id]
        return records

    def end_turn(self) -> list[Record]:
        """Release the scripts that are still held back. Scripts that were cut off are stored with no result."""
        return [record for call_id in list(self.calls) for record in self._release(call_id)]

    def _release(self, call_id: str, output: Output | None = None) -> list[Record]:
        """Return the row of a script that was held back, unless items have recorded all that it did."""
        held, call = self.kept.pop(f"script:{call_id}", None), self.calls.get(call_id)
        if not held or not call or (output and not output.failed and (call.unrecorded or 0) <= 0):
            return []
        place, entry = held
        source = str(_name_and_arguments(entry.payload or entry)[1])
        message, _ = self._row(call.key, place.line, "exec", source)
        message.own, message.timestamp = call.own, seconds(entry.timestamp) or message.timestamp
        if output and output.failed:
            # A patch that does not apply leaves no item.
            tried = (event for patch in read_script(source).patches for event in patch_files(patch, message.cwd))
            message.files = [event for event in tried if digest(event.path) not in call.changed]
            _name_files(message, call)
        call.unrecorded = None
        return [message]


def _runs_command(name: str) -> bool:
    """Return whether the tool is a shell. Codex's `exec` runs JavaScript, although other hosts' is a shell."""
    return name != "exec" and is_shell(name)


def _result(call: Call, output: Output) -> Result:
    status = output.exit_status if call.exit_status is None else call.exit_status
    success: bool | None = not output.failed and not status
    if call.success is not None:
        success = call.success
    elif call.family == "shell_patch" and not call.in_script:
        success = success and PATCH_APPLIED in output.text
    elif success and status is None and (call.family.startswith("shell") or (output.running and not call.collects)):
        # Still running, or its script did not print the exit code.
        success = None
        if call.family == "shell_patch" and PATCH_APPLIED in output.text:
            success = True
    elif call.family == "patch" and not call.in_script and status is None:
        success = output.text.startswith(("Success", "Done"))
    child = call.child or None
    if not child and call.family == "spawn":
        child = string(embedded_json(output.text), "agent_id")
    return Result(call.key, "" if call.own else output.text, success, status, child_session_id=child)


def _name_files(message: Message, call: Call) -> None:
    paths = list(dict.fromkeys(event.path for event in message.files if not event.inferred))
    if paths:
        message.target_file = paths[0]
        if call.family != "script":
            message.text = " ".join(paths)


def _signature(name: str, label: str) -> str:
    if _runs_command(name):
        return digest(label.strip())
    # A tool's name in a script has underscores where its server's has dashes.
    return digest(name.replace("-", "_"))


def _name_and_arguments(item: Item) -> tuple[str, object]:
    name = item.name or (item.type or "").removesuffix("_call")
    if item.namespace and item.namespace.startswith("mcp__"):
        name = f"{item.namespace.removesuffix('__')}__{name}"
    if isinstance(item.arguments, str):
        decoded = embedded_json(item.arguments)
        if isinstance(decoded, dict):
            return name, decoded
        return name, item.arguments
    prompt = item.revised_prompt and {"prompt": item.revised_prompt}
    return name, item.arguments or item.input or item.action or prompt


def _item_name_and_arguments(item: Item) -> tuple[str, object]:
    name = ITEM_TOOLS[item.type or ""]
    if name == "exec_command":
        return name, {"cmd": shell_line(item.command)}
    if name == "apply_patch":
        changes = {}
        for path, change in msgspec.to_builtins(item.changes or {}).items():
            changes[path] = {field: value for field, value in change.items() if value}
        return name, {"changes": changes}
    invocation = item.invocation or item
    return f"mcp__{invocation.server}__{invocation.tool}", invocation.arguments


def _tool_names(item: Item) -> str:
    """Return what a tool search found, without the schemas."""
    lines = []
    for group in item.tools or ():
        tools = [group, *(group.tools or ())]
        lines.append(" ".join(tool.name or "" for tool in tools))
    return "\n".join(lines)
