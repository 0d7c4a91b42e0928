"""Rows of the editor's `state.vscdb`. It can be many gigabytes and holds credentials, so each is asked for by key."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from flex.history.readers.finding import expand
from flex.history.readers.storage.live import LiveDatabase, UnreadableError
from flex.history.readers.values import decoded, field, objects, text
from flex.history.readers.workspaces import first_folder_of, folder_of_storage, path_of

_TABLE = "cursorDiskKV"
_COMPOSER = "composerData:"
# The length of a value is in its row's header, so this reads no conversation.
_COMPOSERS = f"""SELECT CAST(key AS BLOB), rowid, octet_length(value) FROM {_TABLE}
    WHERE key > '{_COMPOSER}' AND key < 'composerData;' AND value NOT NULL ORDER BY +rowid"""


class EditorDatabase(LiveDatabase):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._listed: dict[str, str | None] = {}
        self._listings = self._each_listing(os.path.dirname(os.path.dirname(path)))

    def conversations(self) -> list[tuple[str, int, int]]:
        """Return each conversation's id, with the place and size of its row, which change as it goes on."""
        if not self.columns(_TABLE).issuperset(("key", "value")):
            # The editor makes its table of settings first.
            if self.query("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name != 'ItemTable'"):
                raise UnreadableError(f"flex does not know its schema (it looked for the table {_TABLE})")
            return []
        rows = self.query(_COMPOSERS)
        return [(key.decode(errors="replace").removeprefix(_COMPOSER), rowid, size) for key, rowid, size in rows]

    def conversation(self, name: str) -> str:
        return self.value(_COMPOSER + name) or ""

    def value(self, key: str) -> str | None:
        return _value(self, _TABLE, key)

    def folder_of(self, name: str, conversation: object) -> str | None:
        """Return the folder of the window that held a conversation. Older versions left it to the window to say."""
        if folder := _folder_in(conversation):
            return folder
        while name not in self._listed and (listing := next(self._listings, None)) is not None:
            self._listed = listing | self._listed
        return self._listed.get(name)

    def _each_listing(self, user_folder: str) -> Iterator[dict[str, str | None]]:
        """Yield the folders of the conversations that the editor lists, and then those of each window."""
        headers = objects(decoded(_value(self, "ItemTable", "composer.composerHeaders")), "allComposers")
        yield {text(header, "composerId"): folder for header in headers if (folder := _folder_in(header))}
        for storage in expand(user_folder, ["workspaceStorage", "*"], ()):
            listed = None
            with suppress(OSError), closing(LiveDatabase(os.path.join(storage, "state.vscdb"))) as window:
                listed = decoded(_value(window, "ItemTable", "composer.composerData"))
            if headers := objects(listed, "allComposers"):
                yield dict.fromkeys((text(header, "composerId") for header in headers), folder_of_storage(storage))


def _value(db: LiveDatabase, table: str, key: str) -> str | None:
    if not db.columns(table).issuperset(("key", "value")):
        return None
    found = db.query(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ? AND value NOT NULL", key)
    return found[0][0].decode(errors="replace") if found else None


def _folder_in(described: object) -> str | None:
    window = field(described, "workspaceIdentifier")
    worktree = text(described, "gitWorktree", "worktreePath")
    return worktree or path_of(field(window, "uri")) or first_folder_of(path_of(field(window, "configPath")))
