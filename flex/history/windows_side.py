"""The histories that agents keep on the Windows side of a machine, as flex finds them from WSL."""

import os

from flex.base.home import Home
from flex.base.system import wsl
from flex.cell import registry
from flex.history.readers import SOURCES


def unread_roots(home: Home) -> list[tuple[str, str]]:
    """Return each host and folder there that holds transcripts, unless a cell follows it."""
    profile = wsl.windows_home()
    if profile is None:
        return []
    folders = {"APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
    env = {name: os.path.join(profile, folder) for name, folder in folders.items()}
    windows = Home(env | {"USERPROFILE": profile}, "win32")
    followed = {os.path.realpath(root) for cell in registry.list_cells(home) for root in cell.roots}
    found = []
    for host, source in SOURCES.items():
        for root in source.usual_roots(windows):
            if os.path.realpath(root) not in followed and any(source.discover(root)):
                found.append((host, root))
    return found
