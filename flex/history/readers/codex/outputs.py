"""What became of a Codex call, from the text that the model was shown or from the item that records it."""

from __future__ import annotations

import re
import shlex

import msgspec

from flex.base.paths import absolute
from flex.history.readers.codex.shapes import Item, Part, Parts, Reply, texts
from flex.history.readers.messages.calls import string
from flex.history.readers.records import FileEvent, Operation
from flex.history.readers.storage.decoding import embedded_json

HEADER_CHARS = 1 << 16
_HEADER_START = ("Chunk ID:", "Wall time", "Exit code:", "Command:", "Script ", "Process ")
_HEADER_END = re.compile(r"\nOutput:(?:\n|\Z)")
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^(?:Process|Script) running with (session|cell) ID (\S{1,64})$", re.MULTILINE)
# Codex does not record that a call was refused or never ran, except in these words.
_FAILURE = re.compile(
    r"(?:[\w.-]{1,40} ){0,3}(?:failed|rejected|aborted|cancell?ed|error)\b(?::| for | to | by | in | after |\s*\Z)"
    r"|(?:unsupported|invalid|unable to|cannot|approval policy is|user cancell?ed|command timed out)\b|err: ",
    re.IGNORECASE,
)
_SHELL = re.compile(r"(?:.*[\\/])?(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?", re.IGNORECASE)
_OPERATIONS: dict[str | None, Operation] = {"add": "write", "delete": "delete"}


class Output(msgspec.Struct, gc=False):
    text: str
    failed: bool = False
    exit_status: int | None = None
    running: str | None = None
    """`session:N` or `cell:N`, if the process or script goes on and a later call will collect it."""


def read_output(output: Parts | Reply) -> Output:
    if isinstance(output, Reply):
        inner = read_output(output.content)
        inner.failed = inner.failed or output.success is False
        return inner
    pieces = [output] if isinstance(output, str) else [_part_text(part) for part in output or ()]
    first = pieces[0] if pieces else ""
    end = None
    if first.startswith(_HEADER_START):
        end = _HEADER_END.search(first, 0, HEADER_CHARS)
    if end:
        header = first[: end.start()]
        pieces[0] = first[end.end() :]
        codes, running = _EXIT.findall(header), _RUNNING.search(header)
        return Output(
            "\n".join(filter(None, pieces)),
            header.startswith(("Script failed", "Script terminated")),
            int(codes[-1]) if codes else None,
            f"{running[1]}:{running[2]}" if running else None,
        )
    if first.startswith('{"output"'):
        wrapped = embedded_json(first)
        metadata = wrapped.get("metadata") if isinstance(wrapped, dict) else None
        if isinstance(metadata, dict):
            return Output(string(wrapped, "output") or "", exit_status=exit_status(metadata.get("exit_code")))
    aborted = first.startswith("Wall time") and "aborted by user" in first[:80]
    return Output("\n".join(pieces), aborted or _FAILURE.match(first, 0, 256) is not None)


def printed_result(output: Output) -> Output:
    """Read a call's result out of a script's output. A script that prints a call's whole result shows how it ended."""
    value = embedded_json(output.text) if output.text.startswith('{"') else None
    if isinstance(value, dict):
        output.failed = output.failed or value.get("isError") is True
        if "wall_time_seconds" in value and isinstance(value.get("output"), str):
            output.text, output.exit_status = value["output"], exit_status(value.get("exit_code"))
            if output.exit_status is None and isinstance(value.get("session_id"), int):
                output.running = f"session:{value['session_id']}"
    return output


def exit_status(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 1 << 32 else None


def _part_text(part: Part | str) -> str:
    if isinstance(part, str):
        return part
    if part.text is not None:
        return part.text
    if part.type and "image" in part.type:
        return "[image]"
    return ""


def item_output(item: Item) -> Output:
    reply = item.result if isinstance(item.result, Reply) else Reply()
    reply = reply.ok or reply
    text = item.aggregated_output or "".join(filter(None, (item.stdout, item.stderr)))
    text = text or "\n".join(texts(reply.content)) or reply.error or string(item.error, "message") or ""
    if not text and reply.structured is not None:
        text = msgspec.json.encode(reply.structured).decode()
    failed = item.success is False or item.status in ("failed", "declined") or reply.is_error or reply.error
    return Output(text, bool(failed or item.error), exit_status(item.exit_code))


def item_files(item: Item, cwd: str | None) -> list[FileEvent]:
    reads = [parsed.path for parsed in item.parsed_cmd or () if parsed.type == "read" and parsed.path]
    events = [FileEvent(absolute(path, cwd), "read", inferred=True) for path in dict.fromkeys(reads)]
    for path, change in (item.changes or {}).items():
        operation = "move" if change.move_path else _OPERATIONS.get(change.type, "edit")
        events += [FileEvent(absolute(each, cwd), operation) for each in (path, change.move_path) if each]
    return events


def shell_line(command: object) -> str:
    """Return a command as it would be typed, without the shell that Codex wraps around it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    if not words:
        return ""
    program = words[0]
    has_script = len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
    if has_script and _SHELL.fullmatch(program):
        return words[-1]
    if program in ("apply_patch", "applypatch"):
        return " ".join(words)
    return shlex.join(words)
