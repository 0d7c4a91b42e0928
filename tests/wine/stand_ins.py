"""What Wine 8 lacks. Each Python there runs this as it starts."""

import _winapi
import os
import sys


def _parent():
    import psutil

    return psutil.Process().ppid()


def _refuse_link(source, target, *_, **__):
    """Windows says this to a user without Developer Mode. Wine reports success, and makes nothing."""
    raise OSError(None, "A required privilege is not held by the client", os.fspath(target), 1314)


os.getppid = _parent
# Without it, `shutil` copies by hand.
vars(_winapi).pop("CopyFile2", None)
os.symlink = _refuse_link
# `platform` would ask it for the version of Windows, and it calls a function that crashes.
sys.modules["_wmi"] = None
