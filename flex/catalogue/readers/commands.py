"""Says what a command runs without giving its arguments' values.

A key can stand anywhere in a command and look like anything, so this keeps what is known to be harmless, where
redaction removes what is known to be secret.
"""

import re
import shlex
from collections.abc import Sequence
from urllib.parse import urlsplit

HIDDEN = "…"
LAUNCHERS = re.compile(r"npx|bunx?|pnpm|npm|yarn|node|deno|uvx?|pipx|python[\d.]*|docker|podman|go|cmd|env|(?:ba|z)?sh")
STEPS = ("run", "exec", "dlx", "tool", "x", "/c")
SWITCHES = ("-y", "--yes", "-i", "--rm", "-m", "-q", "--quiet", "--init", "--from", "--package")
"""Among a launcher's flags, those that no secret follows."""
OPERATORS = ("|", "||", "&&", ";", "&")
_FLAG = re.compile(r"-[A-Za-z]|--[a-z]+(?:[-_][a-z]+)*")
_VARIABLE = re.compile(r"[A-Za-z_]\w{0,60}(?==[^=])", re.ASCII)
_PACKAGE = re.compile(r"@?[a-z][a-z0-9._-]*(?:/[a-z0-9._-]+)*(?:(?:@|==|:)(?:latest|v?\d[\d.]*))?")
_SCRIPT = re.compile(r"[\w ${}~:/\\.@-]+\.(?:[cm]?[jt]s|py|sh|rb|ps1|jar)")
_SUBCOMMAND = re.compile(r"[a-z]{2,10}")


def outline(words: Sequence[object]) -> str | None:
    """Keep the program, the package or script that it launches, a subcommand or two, and the names of flags."""
    shown: list[str] = []
    wants, subcommands, is_value = "program", 0, False
    for word in map(str, words):
        flag = word.partition("=")[0]
        kept = HIDDEN
        if word in OPERATORS:
            kept, wants = word, "program"
        elif word.startswith("-"):
            has_value = flag != word
            if _FLAG.fullmatch(flag):
                kept = f"{flag}={HIDDEN}" if has_value else flag
            shown.append(kept)
            is_switch = wants == "target" and word in SWITCHES
            is_value = not has_value and not is_switch
            subcommands = 0
            continue
        elif variable := _VARIABLE.match(word):
            kept = f"{variable[0]}={HIDDEN}"
        elif "://" in word:
            kept = origin(word) or HIDDEN
        elif is_value:
            pass
        elif wants == "program" or (wants == "target" and LAUNCHERS.fullmatch(word)):
            launches = LAUNCHERS.fullmatch(re.split(r"[\\/]", word)[-1].removesuffix(".exe"))
            kept, wants, subcommands = word, "target" if launches else "nothing", 2
        elif wants == "target" and word in STEPS:
            kept = word
        elif _SCRIPT.fullmatch(word) or (wants == "target" and _PACKAGE.fullmatch(word)):
            kept, wants, subcommands = word, "nothing", 0
        elif subcommands and _SUBCOMMAND.fullmatch(word):
            kept, subcommands = word, subcommands - 1
        else:
            wants, subcommands = "nothing", 0
        shown.append(kept)
        is_value = False
    return " ".join(shown) or None


def split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;")
    lexer.whitespace_split, lexer.escape = True, ""
    try:
        return list(lexer)
    except ValueError:
        return [*line.split()[:1], HIDDEN]


def origin(url: object) -> str | None:
    """Return an address's scheme, host and port. Hosted servers put the key in the path as often as in the query."""
    try:
        parts = urlsplit(url) if isinstance(url, str) else None
        if not parts or not parts.hostname or not re.fullmatch(r"[\w.:-]+", parts.hostname):
            return None
        # A password with a sign that ends the host in it would be taken for the host and port.
        if "@" in parts.path + parts.query + parts.fragment:
            return None
        port = f":{parts.port}" if parts.port else ""
        return f"{parts.scheme}://{parts.hostname}{port}"
    except ValueError:
        return None
