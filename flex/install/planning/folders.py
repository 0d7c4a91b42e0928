"""The folders that flex made for its files. The ledger lists them, so that each goes with the last such file."""

import os

from flex.base.system.paths import is_within
from flex.install.storage.ledger import Install, Ledger


def claim_in_project(ledger: Ledger, path: str, root: str) -> None:
    """Claim the folders between a project's root and a file in it."""
    while (path := os.path.dirname(path)) != os.path.realpath(root):
        if path not in ledger.folders:
            ledger.folders.append(path)


def claim_above(ledger: Ledger, named: str, install: Install, user: str) -> None:
    """Claim the folders above a file. Outside the host's folder, only those with the bundle's name are ours."""
    while (named := os.path.dirname(named)) not in (install.root, user) and not os.path.islink(named):
        if not is_within(named, install.root) and os.sep + install.bundle not in named.removeprefix(user):
            return
        if (folder := os.path.realpath(named)) not in ledger.folders:
            ledger.folders.append(folder)


def drop_unused(ledger: Ledger, new_folders: list[str]) -> list[str]:
    """Keep in the ledger those of its folders and the new ones that hold a file of ours, and return the rest."""
    used, unused = [], []
    for folder in dict.fromkeys(ledger.folders + new_folders):
        real = os.path.realpath(folder)
        if any(is_within(path, real) for path in ledger.files):
            used.append(folder)
        else:
            unused.append(folder)
    ledger.folders = used
    return unused
