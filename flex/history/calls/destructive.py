"""Whether a shell line deletes, kills or forces something.

`flex.text.shell` leaves out what it cannot be sure of. Here a doubt must count against the line, so every word is
looked at, also in quotes, in loops and after `xargs`.
"""

from __future__ import annotations

import re

_BETWEEN_COMMANDS = re.compile(r"[;&|()`\n]")
_WORD = re.compile(r"""[^\s'"]+""")
_ANYWHERE = re.compile(
    r"(?:\S*/bin/)?(?:rm|rmi|rmdir|unlink|shred|rimraf|del|remove-item|dropdb"
    r"|kill|pkill|killall|taskkill|kill-port|stop-process)"
    r"|(?:\w+:)?(?:delete|destroy|drop|prune|purge|reset)"
    r"|--?delete|--hard|--?force\S*",
    re.IGNORECASE,
)
_AFTER = {
    "git": re.compile(r"clean|restore|-D|-[a-z]{0,3}f[a-z]{0,3}"),
    "push": re.compile(r"-d|[+:]\S+"),
    "checkout": re.compile(r"--|\."),
    "stash": re.compile(r"clear"),
    "down": re.compile(r"-v|--volumes"),
    "fuser": re.compile(r"-[a-z]*k[a-z]*"),
}
"""What is harmless elsewhere, by the word that it must follow: `-f` forces git, but names a file for make."""


def is_destructive(line: str) -> bool:
    for command in _BETWEEN_COMMANDS.split(line):
        patterns = {_ANYWHERE}
        for word in _WORD.findall(command):
            if any(pattern.fullmatch(word) for pattern in patterns):
                return True
            if word in _AFTER:
                patterns.add(_AFTER[word])
    return False
