"""Goes back through a file's changes until each line has its author, or none is left."""

from __future__ import annotations

from collections import Counter

from flex.history.edits.changes import Change
from flex.history.presets.why import matching
from flex.history.presets.why.matching import Text, differences, keys
from flex.text.patches import PATCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.history.presets.why.call import Call

FROM_ELSEWHERE = 45
"""The `matching.SURE_WEIGHT` for a call that does not name this file. Files have many lines in common."""
LOOK_BACK = 6
"""How many earlier calls are searched for a line as it was before an edit."""
SURROUNDINGS_KEPT = 30
CLOCK_SECONDS = 600
"""A commit must be this much older than a call to prove that the line was there first."""
_PARTIAL_READ = ("offset", "limit", "view_range", "start_line", "end_line", "line")


def changes_of(call: Call) -> list[Change]:
    """Return the call's changes to the file that it was looked up for."""
    if call.operation == "script":
        return [Change(None, "edit", new=call.line)]
    return [change for change in call.changes if change.path in (None, call.path) and change.new is not None]


def took_effect(call: Call) -> bool:
    """Return whether the call did what it says. A shell line may fail long after it has changed the file."""
    return call.success != 0 or (call.operation != "read" and bool(call.line) and PATCH not in call.line)


def last_known_text(calls: list[Call]) -> str | None:
    """Return the file as the history left it: its last whole text, with the later edits applied."""
    later: list[Change] = []
    for call in reversed([call for call in calls if took_effect(call)]):
        text = _whole_text(call)
        if text is None:
            if call.operation != "read":
                later += reversed(changes_of(call))
            continue
        for change in reversed(later):
            if change.old:
                text = text.replace(change.old, change.new or "", 1)
            else:
                text += change.new or ""
        return text
    return None


class Trace:
    """One search for the authors of a file's lines.

    `calls` are oldest first, and `foreign` those among them that are not known to have changed this file.
    `committed` gives the time of each line's commit.
    """

    def __init__(self, text: Text, calls: list[Call], foreign: list[Call], committed: dict[int, int]) -> None:
        self._text = text
        self._calls = [call for call in calls if took_effect(call)]
        self._foreign = set(foreign)
        self._committed = committed
        self._shown: dict[int, set[str]] = {}
        self._unplaced: dict[str, list[Call]] = {}
        self._surroundings: list[tuple[Text, dict[int, int]]] = []
        self.authors: dict[int, Call] = {}
        self._open: set[int] = set()
        """Lines whose author may still be an earlier call."""
        self._rewritten: set[int] = set()
        """Lines whose author so far wrote the whole file, and may only have kept them."""
        self._maybe_moved: dict[str, set[int]] = {}
        """By their key, the lines whose author so far may have taken them out elsewhere, earlier in its turn."""
        self._last_undone: Call | None = None

    def run(self, wanted: set[int], check: Callable[[], object]) -> dict[int, Call]:
        """Return the author of each `wanted` line that has one. `check` raises when the query is out of time."""
        self._open = set(wanted)
        reads = 0
        for at in reversed(range(len(self._calls))):
            if not self._open and not self._maybe_moved:
                break
            check()
            call = self._calls[at]
            if call.operation == "read":
                reads += 1
                if self._rewritten and reads <= LOOK_BACK:
                    self._predates(set(self._text.find(keys(matching.unnumbered(call.output)))))
            elif call.operation == "delete":
                self._close(set(self._rewritten))
            else:
                if call.operation == "write":
                    reads = 0
                self._undo(at)
        # Edits that give no surroundings cannot be placed, but they can account for every copy of a line.
        for line in self._open - self.authors.keys():
            key = self._key(line)
            adders = [call for call in self._unplaced.get(key, []) if self._may_have_written(call, line)]
            if len(adders) >= len(self._text.places[key]) > 1:
                self.authors[line] = Counter(adders).most_common(1)[0][0]
        return self.authors

    def _undo(self, at: int) -> None:
        """Go back past one call, and make it the author of the open lines that it added."""
        call = self._calls[at]
        foreign = call in self._foreign
        pieces, removed = differences(changes_of(call))
        self._follow_moves(call, set() if foreign else set(removed))
        for change, lines, added in reversed(pieces):
            whole = change.operation == "write"
            was_there = None if whole else self._was_there(at, change, lines)
            least = FROM_ELSEWHERE if foreign else matching.SURE_WEIGHT
            found = self._text.find(lines, was_there, least)
            if not self._open <= found.keys():
                for line, sources in self._text.rewrapped(lines, found, least).items():
                    found[line] = next((source for source in sources if source in added), sources[0])
            if not (found or foreign or whole) and len(added) == len(lines) == 1:
                self._unplaced.setdefault(lines[0], []).append(call)
            if not foreign:
                found = self._by_former_surroundings(lines) | found
                kept = {line: found[line] for line in self._open & found.keys() if found[line] not in added}
                self._note_surroundings(change, lines, kept, added)
            here = self._open & found.keys()
            if foreign:
                here -= self.authors.keys()
            elif whole:
                self._close(self._rewritten - here)
            new = {line for line in here if found[line] in added}
            new = {line for line in new if self._may_have_written(call, line)}
            if not foreign:
                self._predates(here - new)
            self.authors |= dict.fromkeys(new, call)
            if whole and not foreign:
                self._rewritten |= new
            elif not foreign:
                self._close(new)
                for line in new:
                    if matching.weight([self._key(line)]):
                        self._maybe_moved.setdefault(self._key(line), set()).add(line)
        if self._rewritten:
            taken_out = {line for key in removed for line in self._text.places.get(key, ())}
            self._close({line for line in taken_out & self._rewritten if self.authors[line] is not call})

    def _may_have_written(self, call: Call, line: int) -> bool:
        return line not in self._committed or call.timestamp < self._committed[line] + CLOCK_SECONDS

    def _note_surroundings(self, change: Change, lines: list[str], kept: dict[int, int], added: set[int]) -> None:
        """Remember the former neighbours of lines that an edit kept, since earlier edits are matched by those."""
        stranded = {line: at for line, at in kept.items() if at - 1 in added or at + 1 in added}
        if stranded:
            old = Text(change.old)
            places: dict[int, int] = {}
            for line, at in stranded.items():
                copies = old.places.get(lines[at], [])
                if copies:
                    # Of several equal lines, take the one in the same order.
                    nth = min(lines[:at].count(lines[at]), len(copies) - 1)
                    places[copies[nth]] = line
            self._surroundings.append((old, places))

    def _by_former_surroundings(self, lines: list[str]) -> dict[int, int]:
        found: dict[int, int] = {}
        for old, places in self._surroundings[-SURROUNDINGS_KEPT:]:
            if any(line in self._open and old.keys[at] in lines for at, line in places.items()):
                found |= {places[at]: index for at, index in old.find(lines).items() if at in places}
        return found

    def _follow_moves(self, call: Call, removed: set[str]) -> None:
        """Open the lines again that this call took out and a later one of its turn put back elsewhere."""
        later, self._last_undone = self._last_undone, call
        if later and self._maybe_moved:
            same_session = (later.member, later.s) == (call.member, call.s)
            if not same_session or later.turn != call.turn:
                self._maybe_moved.clear()
        moved = {line for key in removed for line in self._maybe_moved.get(key, ())}
        if matching.weight([self._key(line) for line in moved]) >= matching.SURE_WEIGHT:
            for key in removed:
                self._maybe_moved.pop(key, None)
            self._open |= moved
            for line in moved:
                del self.authors[line]

    def _predates(self, lines: set[int]) -> None:
        """Note that these lines were there already, so whoever wrote the whole file afterwards is not their author."""
        for line in lines & self._rewritten:
            del self.authors[line]
        self._rewritten -= lines

    def _close(self, lines: set[int]) -> None:
        """Stop looking for an earlier author of these lines."""
        self._open -= lines
        self._rewritten -= lines

    def _key(self, line: int) -> str:
        return self._text.keys[line]

    def _was_there(self, at: int, change: Change, lines: list[str]) -> Callable[[str], bool]:
        def was_there(line: str) -> bool:
            undone = line.replace(lines[0], matching.key(change.old))
            earliest = max(0, at - LOOK_BACK)
            return any(undone in self._lines_in(earlier) for earlier in range(earliest, at))

        return was_there

    def _lines_in(self, at: int) -> set[str]:
        if at not in self._shown:
            call = self._calls[at]
            if call.operation == "read":
                self._shown[at] = set(keys(matching.unnumbered(call.output)))
            else:
                self._shown[at] = {line for change in changes_of(call) for line in keys(change.new or "")}
        return self._shown[at]


def _whole_text(call: Call) -> str | None:
    """Return the file's text, if the call wrote or read all of it."""
    if call.operation == "write":
        changes = changes_of(call)
        if len(changes) == 1 and changes[0].operation == "write":
            return changes[0].new
        return None
    if call.operation != "read" or not call.success or not isinstance(call.arguments, dict):
        return None
    if call.line:
        words = call.line.split()
        return call.output if len(words) == 2 and words[0] == "cat" else None
    text = matching.unnumbered(call.output)
    # Without line numbers it may be a host's note in place of the file.
    if text is call.output or any(call.arguments.get(name) for name in _PARTIAL_READ):
        return None
    return text
