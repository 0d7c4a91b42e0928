"""Claude Desktop's Cowork tasks. Each is a run of Claude Code with a folder of its own, and a record beside that.

A task works in a virtual machine, where the user's folders are mounted. Its paths are stored as the user knows them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from flex.history.readers.claude_code.forks import originals_first
from flex.history.readers.claude_code.parser import State, TranscriptParser
from flex.history.readers.claude_code.shapes import Block, Entry
from flex.history.readers.messages.blobs import MAX_DEPTH
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.records import Record, SessionFact
from flex.history.readers.storage.documents import json_beside
from flex.history.readers.storage.jsonl import Place, read_jsonl
from flex.history.readers.values import strings, text

__all__ = ["originals_first", "read"]

_SHELL = "mcp__workspace__bash"
_SEPARATOR = re.compile(r"[/\\]")


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("claude-desktop", read_jsonl(path, cursor, _Task))


class _Task(TranscriptParser):
    def __init__(self, path: str, state: State, kept: dict[str, tuple[Place, Entry]]) -> None:
        super().__init__(path, state, kept)
        task = json_beside(path.rpartition(f"{os.sep}.claude{os.sep}")[0] + ".json")
        self._task_title = text(task, "title")
        folders = strings(task, "userSelectedFolders")
        # The task's own folder is no project.
        self._folder = folders[0] if folders else None
        self._mounted = {_SEPARATOR.split(folder.rstrip("/\\"))[-1]: folder for folder in reversed(folders)}
        names = "|".join(map(re.escape, sorted(self._mounted, key=len, reverse=True)))
        self._mount = re.compile(rf"/sessions/[\w-]{{1,80}}/mnt/({names})(?![\w.-])")

    def parse(self, entry: Entry, place: Place) -> list[Record]:
        entry.cwd = self._folder
        # The application starts Claude Code as a script would, but a person is typing.
        entry.entrypoint = "cli"
        if entry.message and isinstance(entry.message.content, list):
            for block in entry.message.content:
                if isinstance(block, Block) and block.type == "tool_use":
                    block.input = self._with_real_paths(block.input)
                    if block.name == _SHELL:
                        block.name = "Bash"
        return super().parse(entry, place)

    def finish(self) -> list[Record]:
        if not self._task_title or self.file_agent:
            return []
        return [SessionFact(session_id=self.session_id, title=self._task_title)]

    def _with_real_paths(self, value: object, depth: int = 0) -> object:
        if not self._mounted or depth > MAX_DEPTH:
            return value
        if isinstance(value, str):
            return self._mount.sub(lambda mount: self._mounted[mount[1]], value)
        if isinstance(value, dict):
            return {name: self._with_real_paths(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list):
            return [self._with_real_paths(item, depth + 1) for item in value]
        return value
