"""What installing flex into a project, and uninstalling it, means for that project's notes."""

from flex.base.home import Home
from flex.install.bundles import flex_bundle
from flex.install.storage import ledger
from flex.notes.places import Places
from flex.notes.visibility import trust


def after_install(home: Home, project: str | None) -> None:
    """Enable the project's notes: installing there is the user's word that they may be injected."""
    # An agent's sandbox can read the key, but could not make it.
    trust.key(home, make=True)
    if root := Places(home, project).root:
        trust.enable(home, root)


def after_uninstall(home: Home, project: str | None) -> None:
    """Disable the project's notes, once no host has flex installed there."""
    installs = ledger.load(home).installs.values()
    if any(one.bundle == flex_bundle.NAME and one.root == project for one in installs):
        return
    if root := Places(home, project).root:
        trust.enable(home, root, on=False)
