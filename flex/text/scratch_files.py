"""Tells the files that commands leave on the way from those that a session set out to change."""

from flex.base.system import paths

_BACKUP_ENDINGS = (".bak", ".backup", ".orig", ".rej", "~")
_TEMPORARY_FOLDERS = ("/tmp/", "/var/tmp/", "/var/folders/")


def is_scratch(path: str, root: str | None) -> bool:
    """Return whether a file that a shell command changed is a backup, or a temporary one outside the project."""
    if path.endswith(_BACKUP_ENDINGS):
        return True
    if root and paths.is_within(path, root):
        return False
    # The path may be from another system than this one.
    spelt = path.replace("\\", "/").removeprefix("/private")
    return spelt.startswith(_TEMPORARY_FOLDERS) or "/AppData/Local/Temp/" in spelt
