"""macOS keeps programs out of Documents, Desktop, Downloads and other disks until the user lets each one in.

A terminal has as a rule been let in. The service, which launchd starts, is a program of its own and may not be.
"""

from __future__ import annotations

import errno
import os
import sys

from flex.base import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

LAUNCH_AGENT = "FLEX_LAUNCH_AGENT"
"""The variable that the service's entry in launchd sets."""
SETTING = "System Settings > Privacy & Security > Files & Folders, or Full Disk Access"


class DeniedError(Exception):
    """The launch agent needs a folder that macOS denies it.

    It is neither a `FlexError` nor an `OSError`, which the engine would word for the user or pass over. So the whole
    piece of work fails, and is left to a command or a hook, which can see the folder.
    """

    def __init__(self, folder: str) -> None:
        program = os.path.realpath(sys.executable)
        super().__init__(f"macOS does not let the service read {folder}; allow {program} under {SETTING}")


def hint_for(error: OSError) -> str | None:
    """Return what to do about an error if it is such a refusal. A file's own permissions give another number."""
    if system.MACOS and error.errno == errno.EPERM:
        return f"macOS keeps this program out; allow the app that runs flex, such as your terminal, under {SETTING}"
    return None


def check_agent_may_read(home: Home, folder: str) -> None:
    """Raise `DeniedError` in a launch agent that would see the folder as empty, and so take a repository for none."""
    if LAUNCH_AGENT not in home.env:
        return
    try:
        os.scandir(folder).close()
    except OSError as error:
        if error.errno == errno.EPERM:
            raise DeniedError(folder) from error
    except ValueError:
        # A transcript may hold a path that no disk could.
        return
