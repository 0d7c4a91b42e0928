"""Reads a file of rules about commands, and finds the rule that a command meets.

A heading, `[ask] what the command does` or `[deny] ...`, stands over patterns, one to a line. A pattern is programs,
then terms. Each is alternatives joined by `|`, in which `*` is any text and capitals do not count.

    word     the next operand; options and their values may stand before it
    ...      any operands may stand before the next one
    -f       this option stands anywhere, also among others as in -xfd; here capitals count
    ?word    this word stands anywhere
    !term    this option or word stands nowhere

`@name = a|b` names alternatives for the lines below it. An indented line goes on from the one before.
"""

from __future__ import annotations

from fnmatch import fnmatchcase

from flex.text.shell.call import Call

ASK, DENY = "ask", "deny"
LONGEST_SHOWN = 80
_ONLY_TELLS = {"--help", "--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true", "-whatif"}


class Finding:
    """What a command would do, in words that follow "it", and whether to `ASK` or to `DENY`."""

    def __init__(self, verdict: str, effect: str) -> None:
        self.verdict = verdict
        self.effect = effect


class Rules:
    def __init__(self, path: str) -> None:
        self._names: dict[str, str] = {}
        self._by_program: dict[str, list[tuple[list[str], Finding]]] = {}
        with open(path, encoding="utf-8") as file:
            lines = file.read().replace("|\n    ", "|").replace("\n    ", " ").splitlines()
        finding = Finding(ASK, "")
        for line in lines:
            if line.startswith("["):
                finding = Finding(*line[1:].split("] ", 1))
            elif line.startswith("@") and " = " in line:
                name, _, alternatives = line.partition(" = ")
                self._names[name] = "|".join(self.alternatives(alternatives))
            elif line and not line.startswith("#"):
                programs, *terms = line.split()
                for program in self.alternatives(programs):
                    self._by_program.setdefault(program, []).append((terms, finding))

    def alternatives(self, term: str) -> list[str]:
        if "@" in term:
            term = "|".join(self._names.get(one, one) for one in term.split("|"))
        return term.split("|")

    def find(self, call: Call) -> Finding | None:
        """Return the first rule that the command meets. `mkfs.ext4` meets those of `mkfs`, and `prisma@6` likewise."""
        program = call.program
        if program not in self._by_program:
            program = program.partition(".")[0].partition("@")[0]
        arguments = call.words[1:]
        for terms, finding in self._by_program.get(program, ()):
            # Most rules start with one subcommand, and most commands are not that one.
            if terms and terms[0].isalpha() and terms[0] not in map(str.lower, arguments):
                continue
            if self._meets(terms, arguments):
                shown = " ".join(call.words)
                if len(shown) > LONGEST_SHOWN:
                    shown = shown[:LONGEST_SHOWN] + "..."
                return Finding(finding.verdict, f"{finding.effect} (`{shown}`)")
        return None

    def _meets(self, terms: list[str], arguments: list[str]) -> bool:
        at, may_skip = 0, False
        for term in terms:
            alternatives = self.alternatives(term.lstrip("!?"))
            if term == "...":
                may_skip = True
            elif term.startswith(("!", "?")) or alternatives[0].startswith("-"):
                if has(arguments, *alternatives) == term.startswith("!"):
                    return False
            else:
                at, may_skip = _after_operand(arguments, at, alternatives, may_skip), False
                if not at:
                    return False
        return True


def only_tells(call: Call) -> bool:
    """Return whether the command is asked for its help, or for what it would do."""
    return not _ONLY_TELLS.isdisjoint(map(str.lower, call.words))


def has(arguments: list[str], *alternatives: str) -> bool:
    """Return whether any of these options or words is among the arguments."""
    return any(_is(word, wanted) for wanted in alternatives for word in arguments)


def _is(word: str, wanted: str) -> bool:
    if len(wanted) == 2 and wanted[0] == "-" and wanted[1].isalpha():
        return word.startswith("-") and word[1:].isalpha() and wanted[1] in word
    word = word.lower()
    if "*" in wanted:
        return fnmatchcase(word, wanted)
    return word == wanted or (word.startswith("-") and word.partition("=")[0] == wanted)


def _after_operand(arguments: list[str], start: int, alternatives: list[str], may_skip: bool) -> int:
    """Return the place after the next operand if it is one of the alternatives, or else 0."""
    for at in range(start, len(arguments)):
        word = arguments[at]
        if word.startswith("-"):
            continue
        if word.lower() in alternatives or any(_is(word, one) for one in alternatives if "*" in one):
            return at + 1
        may_be_a_value = at > 0 and arguments[at - 1].startswith("-") and "=" not in arguments[at - 1]
        if not (may_skip or may_be_a_value):
            return 0
    return 0
