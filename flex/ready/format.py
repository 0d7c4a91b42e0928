"""The ready hook `format`: runs the user's formatter on the files that the agent has just edited."""

import os
import shlex
from fnmatch import fnmatch

from flex.base.system import programs
from flex.hook import Event, Reply
from flex.ready.user_command import failure_of, project_of

_WEB = "*.js,*.jsx,*.mjs,*.cjs,*.ts,*.tsx,*.mts,*.cts,*.json,*.css"
_FILES_BY_FORMATTER = {
    "ruff black yapf autopep8 isort": "*.py,*.pyi",
    "gofmt gofumpt goimports": "*.go",
    "rustfmt": "*.rs",
    "clang-format": "*.c,*.h,*.cc,*.cpp,*.hpp",
    "shfmt": "*.sh,*.bash",
    "rubocop": "*.rb",
    "biome": _WEB,
    "prettier": _WEB + ",*.scss,*.less,*.html,*.vue,*.md,*.yaml,*.yml",
}


def handle(event: Event, allowed: str, patterns: str, *command: str) -> Reply | None:
    failures = []
    for path in event.paths:
        is_wanted = any(fnmatch(os.path.basename(path), pattern.strip()) for pattern in patterns.split(","))
        if not (is_wanted and os.path.isfile(path)):
            continue
        # The path is absolute, so no file's name can pass for an option.
        project = project_of(path, allowed)
        if project and (failure := failure_of([*command, path], project)):
            failures.append(f"The user's formatter, `{shlex.join([*command, path])}`, {failure}")
    return Reply(context="\n\n".join(failures)) if failures else None


def usual_files(command: list[str]) -> str:
    """Return the files that a well-known formatter is for. Given any other, most would fail on it or spoil it."""
    words = {programs.name_of(word) for word in command}
    for formatters, patterns in _FILES_BY_FORMATTER.items():
        if words.intersection(formatters.split()):
            return patterns
    return "*"
