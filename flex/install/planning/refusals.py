"""The files that a plan must leave alone, and how the user is told."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from flex.base.errors import FlexError
from flex.base.system.paths import is_within
from flex.install.formats.syntax import Unfit
from flex.install.planning.edits import MARKDOWN, WHOLE, Edit
from flex.install.planning.file_drafts import NameTaken
from flex.install.storage.ledger import Install


def may_touch(install: Install, path: str) -> bool:
    """Return whether the install may change this real path. A clone's links may point anywhere, even into .git."""
    if install.scope != "project":
        return True
    root = os.path.realpath(install.root)
    if not is_within(path, root):
        return False
    return ".git" not in os.path.relpath(path, root).lower().split(os.sep)


@contextmanager
def explaining(named: str, install: Install, edit: Edit | None) -> Iterator[None]:
    """Turn a file's refusal into an error that names the file and the next step."""
    try:
        yield
    except Unfit as error:
        hint = "correct that file, then run the command again"
        if isinstance(error, NameTaken):
            hint = "rename that entry, or add --force to replace it until you uninstall"
        elif edit is not None and edit.syntax in (MARKDOWN, WHOLE):
            hint += "; --no-skills and --no-instructions leave such files out"
        elif edit is not None and install.host:
            hint += f", or leave {install.host} out by naming the other hosts"
        raise FlexError(f"{named} {error}; nothing was changed", hint=hint) from error
