"""Files that belong to no host, such as the service's unit. The ledger has them, so an uninstall takes them out."""

from collections.abc import Mapping

from flex.base.home import Home
from flex.install.apply.transaction import transact
from flex.install.planning.edits import File
from flex.install.result import Result, with_changes
from flex.install.storage.ledger import Install


def own_files(home: Home, owner: str, files: Mapping[str, bytes], *, dry_run: bool = False) -> Result:
    """Make `files`, by absolute path, all that `owner` has: written, refreshed and undone like any install."""
    edits = [File(path, content) for path, content in files.items()]
    plan = transact(home, lambda plan: plan.require(Install(owner), edits), dry_run=dry_run)
    return with_changes(Result(), plan)


def release_files(home: Home, owner: str, *, dry_run: bool = False) -> Result:
    """Undo `own_files`."""
    plan = transact(home, lambda plan: plan.release(Install(owner)), dry_run=dry_run)
    return with_changes(Result(), plan)
