"""Finds `flex hook run` in the shell line of a hook entry, however the user has spelt it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flex.base.home import Home
from flex.install.bundles import flex_bundle
from flex.install.dotfiles.portable_paths import SHELL_WORD, in_shell
from flex.install.planning import hook_entries

LINE_KEYS = ("command", "bash", "powershell")

_LONGEST_LINE = 10_000
_CALL = (
    rf"(?:exec +|env +)?(?P<env>(?:\w+={SHELL_WORD} +)*)(?P<program>{SHELL_WORD})"
    r" +hook +run +(?P<host>[\w-]+) +(?P<event>\w+)(?P<options>(?: +--(?:bundle|scope) +[\w-]+)*)"
)
_QUIET = r"(?: *(?:[12&]?> */dev/null|2>&1))*"
_REPLY = r"""'\{[\w":]+\}'"""
_IF_INSTALLED = rf"(?:(?:command -v|which|type|test -[xef]|\[ -[xef]) +{SHELL_WORD}(?: \])?{_QUIET} *&& *)?"
_ALONE_IN_SH = re.compile(rf"\s*{_IF_INSTALLED}{_CALL}{_QUIET}(?: *(?:\|\||;) *(?:true|:|exit 0|echo {_REPLY}))?\s*")
_ALONE_IN_POWERSHELL = re.compile(
    rf"(?:& \{{ )?(?:\$env:\w+ = {SHELL_WORD}; )*try \{{ (?:\$input \| )?& {_CALL} \}} "
    rf"catch \{{(?:{_REPLY}|)\}}; exit 0(?: \}})?"
)
_ALONE_IN_CMD = re.compile(rf'(?:set "\w+=[^"]*" && )*{_CALL} 2>NUL \|\| exit 0')
_AMONG_OTHERS = re.compile(rf"""(?:^|[;&|({{\n]|\bthen |\bnice |\btimeout \w+ |sh -l?c ['"]) *{_CALL}""")
_LOOKED_UP = re.compile(r"\$\((?:command -v|which) (\w+)\)")


@dataclass(frozen=True)
class Call:
    """One call of `flex hook run`, as it stands in a host's hook entry."""

    lines: dict[str, Any]
    """The keys of the handler that hold its shell lines."""
    spelled: str
    """The program's word, as it stands in the line."""
    program: str
    data: str
    """The FLEX_HOME that it sets, if any."""
    host: str
    event: str
    options: tuple[str, ...]
    is_alone: bool
    """False if the line does something of the user's too, which makes it theirs."""

    def is_flex(self, chosen: str) -> bool:
        """Return whether the program is flex. `chosen` is the command that flex writes, which may have any name."""
        return self.program == chosen or flex_bundle.is_command(self.spelled.strip("'\"").replace("\\", "/"))


def calls(entries: Any, home: Home) -> Iterator[Call]:
    """Yield each `PROGRAM hook run ...` in a list of hook entries, whatever its program."""
    for _, _, handler in hook_entries.handlers(entries):
        line = handler.get("command") or handler.get("bash")
        if not isinstance(line, str) or "hook" not in line or len(line) > _LONGEST_LINE:
            continue
        line = _LOOKED_UP.sub(r"\1", line)
        alone = _ALONE_IN_SH.fullmatch(line) or _ALONE_IN_POWERSHELL.fullmatch(line) or _ALONE_IN_CMD.fullmatch(line)
        if found := alone or _AMONG_OTHERS.search(line):
            variables = dict(re.findall(rf"(\w+)=({SHELL_WORD})", found["env"]))
            yield Call(
                {key: handler[key] for key in LINE_KEYS if key in handler},
                found["program"],
                in_shell(found["program"], home),
                in_shell(variables.get("FLEX_HOME", ""), home),
                found["host"],
                found["event"],
                tuple(found["options"].split()),
                is_alone=bool(alone),
            )


def with_lines(entry: dict[str, Any], lines: dict[str, Any]) -> dict[str, Any]:
    """Return one of flex's entries with other shell lines."""
    if "hooks" in entry:
        return entry | {"hooks": [with_lines(entry["hooks"][0], lines)]}
    return entry | lines
