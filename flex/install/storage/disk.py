"""Reads and writes that leave a file whole, old or new, at every instant."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from flex.base import limits
from flex.base.system import WINDOWS, files
from flex.install.formats.syntax import Unfit

_BINARY = getattr(os, "O_BINARY", 0)


def read(path: str) -> bytes | None:
    """Return the file's bytes, or None if there is no such file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Unfit("is not an ordinary file")
        return limits.read_whole(path)
    except limits.OverLimit as error:
        raise Unfit(str(error)) from error
    except FileNotFoundError:
        return None
    except NotADirectoryError as error:
        raise Unfit("cannot exist, because one of the folders above it is a file") from error
    except OSError as error:
        raise Unfit(f"cannot be read ({error.strerror})") from error


def is_writable(path: str) -> bool:
    """Go by the mode bits too: root may write anything, but a read-only file belongs to a config manager."""
    if WINDOWS and os.path.isdir(path):
        # There the mark says only that a folder has an icon of its own, as Startup has.
        return True
    return bool(os.stat(path).st_mode & stat.S_IWUSR) and os.access(path, os.W_OK)


def mode_of(path: str) -> int | None:
    try:
        return stat.S_IMODE(os.stat(path).st_mode)
    except FileNotFoundError:
        return None


def missing_folders(path: str) -> list[str]:
    """Return the folders above `path` that do not exist, outermost first."""
    parent = os.path.dirname(path)
    if os.path.lexists(parent) or parent == path:
        return []
    return [*missing_folders(parent), parent]


def staged_name(path: str) -> str:
    """Return where the file's next version is staged.

    It lies beside the file, since a rename cannot cross file systems, and has another suffix, so that no host loads it.
    """
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:100]}.flex-new")


def stage(path: str, content: bytes, mode: int, *, exact: bool = True) -> None:
    """Write the next version of a file beside it. Unless `exact`, the umask applies to `mode`."""
    staged = staged_name(path)
    remove(staged)
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600 if exact else mode)
    try:
        _write_all(descriptor, content)
        files.copy_owner(path, staged)
        if exact:
            os.chmod(staged, mode)
        files.sync(descriptor)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)


def swap(path: str) -> None:
    """Put the staged version in the file's place."""
    staged = staged_name(path)
    if _may_rename(staged, path):
        try:
            files.replace(staged, path)
        except OSError as error:
            # A file that is mounted into a container cannot be renamed over.
            if error.errno not in (errno.EBUSY, errno.EXDEV):
                raise
        else:
            return
    _overwrite(path, read(staged) or b"")
    remove(staged)


def write(path: str, content: bytes, mode: int = 0o600) -> None:
    try:
        stage(path, content, mode)
        swap(path)
    finally:
        remove(staged_name(path))
    files.sync_folder(os.path.dirname(path))


def remove(path: str) -> None:
    if os.path.lexists(path):
        files.remove(path)


@contextmanager
def folder_locked(folder: str) -> Iterator[None]:
    """Makes a check and a rename one step, also for a flex that runs with another data folder."""
    descriptor = files.lock_folder(folder, wait=True)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def try_locking(folder: str) -> int | None:
    return files.lock_folder(folder, wait=False)


def _may_rename(staged: str, path: str) -> bool:
    if not os.path.exists(path):
        return True
    new, old = os.stat(staged), os.stat(path)
    return old.st_nlink <= 1 and (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)


def _overwrite(path: str, content: bytes) -> None:
    """Write in place a file that a rename would cut off from its other names, or take from its owner.

    Blank lines are valid at the end of every config, so the file grows by them first, where a full disk does no
    harm, and then changes in one write.
    """
    descriptor = os.open(path, os.O_WRONLY | _BINARY)
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        try:
            _write_all(descriptor, b"\n" * (len(content) - size))
            files.sync(descriptor)
        except OSError:
            os.ftruncate(descriptor, size)
            raise
        os.lseek(descriptor, 0, os.SEEK_SET)
        _write_all(descriptor, content.ljust(size, b"\n"))
        os.ftruncate(descriptor, len(content))
        files.sync(descriptor)
    finally:
        os.close(descriptor)


def _write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
