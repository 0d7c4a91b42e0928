"""What a call does to a file's text, read from the input of any host's editing tool."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flex.base.paths import absolute
from flex.text.patches import OPERATIONS, PATCH

_OLD = ("old_string", "oldString", "old_str", "oldText", "old_text", "before")
_NEW = ("new_string", "newString", "new_str", "newText", "new_text", "after", "new_source", "insert_text", "code_edit")
_WHOLE = ("content", "contents", "file_text")
_BLOCK_MARK = re.compile(r"^(?:[-<]{3,} (SEARCH)>?|(===)=*|[+>]{3,} (REPLACE)>?)\r?$", re.MULTILINE)


class Change:
    """`new` takes the place of `old`, or of the whole file in a write. Both may hold lines that stay."""

    def __init__(
        self, path: str | None, operation: str, old: str = "", new: str | None = None, moved_to: str | None = None
    ) -> None:
        self.path = path
        """None: the file that the call names."""
        self.operation = operation
        self.old = old
        self.new = new
        """None: the input does not say."""
        self.moved_to = moved_to


def tool_changes(arguments: object, cwd: str | None) -> list[Change]:
    """Return the changes in the input of an editing tool, whichever host's shape it has."""
    if not isinstance(arguments, dict):
        return []
    # A host that has one tool for calling all others wraps the input.
    if isinstance(inner := arguments.get("args") or arguments.get("arguments"), dict):
        arguments = inner
    if isinstance(edits := arguments.get("edits"), list):
        return [change for edit in edits if isinstance(edit, dict) and (change := _replacement(edit))]
    if isinstance(replacements := arguments.get("replacements"), list):
        return list(_in_several_files(replacements, cwd))
    if change := _replacement(arguments):
        return [change]
    if (whole := _first(arguments, _WHOLE)) is not None:
        return [Change(None, "edit" if arguments.get("mode") == "append" else "write", new=whole)]
    if isinstance(recorded := arguments.get("changes"), dict):
        return [change for path, each in recorded.items() for change in _recorded(absolute(path, cwd), each, cwd)]
    if diff := _first(arguments, ("diff",)):
        return list(_searched_and_replaced(diff)) or list(_hunks(None, diff.split("\n")))
    text = _first(arguments, ("input", "patch", "patchText")) or ""
    if PATCH in text and not text.lstrip().startswith(PATCH):
        from flex.history.readers.codex.scripts import read_script

        script = read_script(text)
        if isinstance(script.arguments, str):
            text = script.arguments
        elif patches := "\n".join(script.patches):
            text = patches
    return patch_changes(text, cwd)


def patch_changes(patch: str, cwd: str | None) -> list[Change]:
    if PATCH not in patch:
        return []
    changes: list[Change] = []
    # A move belongs to the section before it, so its heading is disguised.
    body = patch[patch.index(PATCH) :].replace("\n*** Move to: ", "\n\0")
    for section in body.split("\n*** ")[1:]:
        heading, *lines = section.split("\n")
        action, _, name = heading.partition(": ")
        if not (operation := OPERATIONS.get(action)):
            continue
        path = absolute(name.strip(), cwd)
        if operation == "write":
            added = [line[1:] + "\n" for line in lines if line.startswith("+")]
            changes.append(Change(path, "write", new="".join(added)))
        elif lines and lines[0].startswith("\0"):
            moved_to = absolute(lines[0][1:].strip(), cwd)
            changes += [Change(path, "move", moved_to=moved_to), *_hunks(moved_to, lines[1:])]
        else:
            changes += _hunks(path, lines)
    return changes


def gist(changes: list[Change], characters: int) -> str | None:
    """Return the start of what the changes add, or else of what they take out."""
    pairs = [(change.old, change.new) for change in changes if change.new is not None]
    if added := _first_new_lines(pairs, characters):
        return _cut(added, characters)
    if removed := _first_new_lines([(new, old) for old, new in pairs], characters):
        return _cut(f"removed: {removed}", characters)
    return None


def _cut(code: str, characters: int) -> str:
    """Mark a cut, since half a line of code can read as a whole one."""
    if len(code.rstrip()) <= characters:
        return code.rstrip()
    return code[: characters - 1].rstrip() + "…"


def _first_new_lines(pairs: list[tuple[str, str]], characters: int) -> str:
    """Return the lines that the second text of a pair has and the first lacks, until there are enough."""
    text = ""
    for before, after in pairs:
        kept = set(map(str.strip, before.split("\n")))
        searched = after if before else after[: 20 * characters]
        for line in map(str.strip, searched.split("\n")):
            if line and line not in kept:
                text += line[: characters + 1] + "\n"
                if len(text.rstrip()) > characters:
                    return text
    return text


def _replacement(arguments: dict[str, object]) -> Change | None:
    new = _first(arguments, _NEW)
    if new is None:
        return None
    return Change(None, "edit", _first(arguments, _OLD) or "", new)


def _in_several_files(replacements: list[object], cwd: str | None) -> Iterator[Change]:
    for each in replacements:
        if isinstance(each, dict) and (change := _replacement(each)) and (path := _first(each, ("filePath",))):
            change.path = absolute(path, cwd)
            yield change


def _searched_and_replaced(diff: str) -> Iterator[Change]:
    """Yield the changes in Cline's blocks: the old lines and the new, between three marks."""
    start = 0
    expected, old = "SEARCH", ""
    for mark in _BLOCK_MARK.finditer(diff):
        if expected not in mark.groups():
            continue
        lines = diff[start : mark.start()].strip("\r\n")
        start = mark.end()
        if expected == "SEARCH":
            expected = "==="
        elif expected == "===":
            expected, old = "REPLACE", lines
        else:
            expected = "SEARCH"
            yield Change(None, "edit", old, lines)


def _recorded(path: str, change: object, cwd: str | None) -> Iterator[Change]:
    """Yield the changes in Codex's record of a patch that it applied."""
    if not isinstance(change, dict):
        return
    if change.get("type") == "add":
        yield Change(path, "write", new=_first(change, _WHOLE) or "")
    if moved_to := _first(change, ("move_path",)):
        yield Change(path, "move", moved_to=absolute(moved_to, cwd))
        path = absolute(moved_to, cwd)
    yield from _hunks(path, (_first(change, ("unified_diff",)) or "").split("\n"))


def _hunks(path: str | None, lines: list[str]) -> Iterator[Change]:
    old: list[str] = []
    new: list[str] = []
    if len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ "):
        lines = lines[2:]
    for line in [*lines, "@@"]:
        if line.startswith("@@"):
            if old != new:
                old_text = "\n".join(old).strip("\n")
                new_text = "\n".join(new).strip("\n")
                yield Change(path, "edit", old_text, new_text)
            old, new = [], []
        if line[:1] in ("-", " ", ""):
            old.append(line[1:])
        if line[:1] in ("+", " ", ""):
            new.append(line[1:])


def _first(arguments: dict[str, object], names: tuple[str, ...]) -> str | None:
    for name in names:
        if isinstance(value := arguments.get(name), str):
            return value
    return None
