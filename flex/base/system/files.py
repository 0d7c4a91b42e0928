"""Opening, locking, replacing and deleting files.

On Windows a file that is open can as a rule be neither renamed nor deleted, and virus scanners open every new one.
"""

from __future__ import annotations

import os
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

IN_USE_SECONDS = 2.0
"""How long to wait on Windows for another program to close a file."""
FOLDER_LOCK_SECONDS = 30.0
PAUSE_SECONDS = 0.02


def open_shared(path: str, flags: int, mode: int = 0o600) -> int:
    """Open a file of bytes in nobody's way: others may still append to it, rename it or delete it.

    It serves as the `opener` for `open`. A new file is private.
    """
    if sys.platform == "win32":
        from flex.base.system import win32

        return win32.open_shared(os.fspath(path), flags)
    return os.open(path, flags, mode)


def open_without_waiting(path: str, flags: int) -> int:
    """Do as `open_shared` does, which would wait for ever on a named pipe."""
    return open_shared(path, flags | getattr(os, "O_NONBLOCK", 0))


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    """Read from an offset, and leave the file's position where it was."""
    if sys.platform != "win32":
        return os.pread(descriptor, size, offset)
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def change_time(path: str, status: os.stat_result) -> int:
    """Return a time that moves with each change, whatever `utime` says. On Windows `st_ctime` is the file's birth."""
    if sys.platform != "win32":
        return status.st_ctime_ns
    from flex.base.system import win32

    try:
        return win32.change_time(path)
    except OSError:
        return time.time_ns()


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Lock an open file until `close_locked`, or the end of the process. Return False if another has the lock."""
    if sys.platform == "win32":
        from flex.base.system import win32

        return win32.try_lock(descriptor, shared=shared)
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def lock_folder(folder: str, *, wait: bool) -> int | None:
    """Return a descriptor that holds the system's lock on a folder, or None if that cannot be had."""
    if sys.platform == "win32":
        from flex.base.system import win32

        return win32.lock_in_place_of(folder, FOLDER_LOCK_SECONDS if wait else 0)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        # Another has it, or this is a network file system without locks.
        os.close(descriptor)
        return None
    return descriptor


def close_locked(descriptor: int) -> None:
    if sys.platform == "win32":
        from flex.base.system import win32

        # Windows takes its time over the locks of a file that is merely closed.
        win32.unlock(descriptor)
    os.close(descriptor)


def sync(descriptor: int) -> None:
    """Wait until a file or folder is on the disk itself. On macOS, `fsync` only hands it to the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError:
            # Network and some external file systems lack it. A real failure shows again below.
            pass
        else:
            return
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    if sys.platform == "win32" or not os.path.isdir(folder):
        return
    import errno

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


def copy_owner(path: str, staged: str) -> None:
    """Keep the owner, group and access lists, as far as this user may set them."""
    if sys.platform == "win32" or not os.path.exists(path):
        return
    from contextlib import suppress

    status = os.stat(path)
    with suppress(PermissionError):
        os.chown(staged, status.st_uid, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(path):
                os.setxattr(staged, name, os.getxattr(path, name))


def replace(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Rename a file over another, or a folder to a new name."""
    _once_free(lambda: os.replace(source, target))


def remove(path: str | os.PathLike[str]) -> None:
    _once_free(lambda: _unlink(path))


def remove_tree(folder: str | os.PathLike[str], *, ignore_errors: bool = False) -> None:
    import shutil

    if sys.platform == "win32":
        shutil.rmtree(folder, ignore_errors=True)
        if os.path.lexists(folder):
            _remove_what_resisted(os.fspath(folder), ignore_errors)
    else:
        shutil.rmtree(folder, ignore_errors=ignore_errors)


def _remove_what_resisted(folder: str, ignore_errors: bool) -> None:
    import shutil

    def try_again(failed: Callable[..., object], path: str, details: tuple[object, BaseException, object]) -> None:
        if isinstance(details[1], FileNotFoundError):
            return
        if failed is os.unlink:
            remove(path)
        elif failed is os.rmdir:
            _once_free(lambda: os.rmdir(path))
        else:
            raise details[1]

    try:
        shutil.rmtree(folder, onerror=try_again)
    except OSError:
        if not ignore_errors:
            raise


def _unlink(path: str | os.PathLike[str]) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        # Windows deletes no read-only file, and git makes its objects so.
        if sys.platform != "win32" or os.lstat(path).st_mode & stat.S_IWRITE:
            raise
        os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def _once_free(change: Callable[[], None]) -> None:
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            return change()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(PAUSE_SECONDS)
