"""The calls of Windows that Python's own library lacks. Only this package imports it, and only there."""

import sys

if sys.platform != "win32":
    raise ImportError("this module is for Windows")

import ctypes
import msvcrt
import os
from ctypes import wintypes

_GENERIC_READ, _GENERIC_WRITE = 0x80000000, 0x40000000
_APPEND_ONLY = 0x00120114
"""FILE_GENERIC_WRITE without FILE_WRITE_DATA. The system then puts each write at the file's end, in one step."""
_SHARE_ALL = 0x7
_CREATE_NEW, _CREATE_ALWAYS, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 2, 3, 4
_ORDINARY_FILE, _DELETE_ON_CLOSE = 0x80, 0x04000000
_LOCK_AT_ONCE, _LOCK_EXCLUSIVE = 0x1, 0x2
_LOCK_VIOLATION = 33
_PIPE_NOWAIT = 0x1
_BELOW_NORMAL_PRIORITY = 0x4000
_THIS_PROCESS = wintypes.HANDLE(-1)
_NO_HANDLE = wintypes.HANDLE(-1).value

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE


def open_shared(path: str, flags: int) -> int:
    """Do as `os.open` does, but let others rename or delete the file while it is open."""
    if flags & os.O_APPEND:
        access = _APPEND_ONLY
    elif flags & (os.O_WRONLY | os.O_RDWR):
        access = _GENERIC_WRITE
    else:
        access = 0
    if not flags & os.O_WRONLY:
        access |= _GENERIC_READ
    if "\0" in path:
        raise ValueError("embedded null character in path")
    handle = _kernel.CreateFileW(path, wintypes.DWORD(access), _SHARE_ALL, None, _creation(flags), _ORDINARY_FILE, None)
    if handle == _NO_HANDLE:
        error = ctypes.WinError(ctypes.get_last_error())
        error.filename = path
        raise error
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def lock_in_place_of(folder: str, seconds: float) -> int | None:
    """Lock a folder, waiting up to `seconds`.

    Windows locks no folders. A temporary file stands in, which nobody else may open and which goes when closed.
    """
    import hashlib
    import tempfile
    import time

    name = hashlib.sha256(os.fsencode(os.path.realpath(folder).lower())).hexdigest()[:16]
    path = os.path.join(tempfile.gettempdir(), f"flexcell.{name}.lock")
    deadline = time.monotonic() + seconds
    while True:
        handle = _kernel.CreateFileW(path, _GENERIC_WRITE, 0, None, _OPEN_ALWAYS, _DELETE_ON_CLOSE, None)
        if handle != _NO_HANDLE:
            return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.02)


def _creation(flags: int) -> int:
    if not flags & os.O_CREAT:
        return _OPEN_EXISTING
    if flags & os.O_EXCL:
        return _CREATE_NEW
    return _CREATE_ALWAYS if flags & os.O_TRUNC else _OPEN_ALWAYS


def try_lock(descriptor: int, *, shared: bool) -> bool:
    """Lock the file's first byte. `msvcrt.locking` has no shared locks."""
    flags = _LOCK_AT_ONCE if shared else _LOCK_AT_ONCE | _LOCK_EXCLUSIVE
    from_start = ctypes.create_string_buffer(32)  # An OVERLAPPED structure of zeros.
    if _kernel.LockFileEx(_handle(descriptor), flags, 0, 1, 0, from_start):
        return True
    if ctypes.get_last_error() != _LOCK_VIOLATION:
        raise ctypes.WinError(ctypes.get_last_error())
    return False


def change_time(path: str) -> int:
    descriptor = open_shared(path, os.O_RDONLY)
    try:
        # FILE_BASIC_INFO: the times of creation, access, write and change, and the attributes.
        facts = (ctypes.c_int64 * 5)()
        if not _kernel.GetFileInformationByHandleEx(_handle(descriptor), 0, facts, ctypes.sizeof(facts)):
            raise ctypes.WinError(ctypes.get_last_error())
        return int(facts[3])
    finally:
        os.close(descriptor)


def unlock(descriptor: int) -> None:
    _kernel.UnlockFile(_handle(descriptor), 0, 0, 1, 0)


def pipe_is_ready(descriptor: int) -> bool:
    waiting = wintypes.DWORD()
    is_open = _kernel.PeekNamedPipe(_handle(descriptor), None, 0, None, ctypes.byref(waiting), None)
    return not is_open or waiting.value > 0


def stop_blocking(descriptor: int) -> None:
    """`os.set_blocking` came to Windows with Python 3.12."""
    _kernel.SetNamedPipeHandleState(_handle(descriptor), ctypes.byref(wintypes.DWORD(_PIPE_NOWAIT)), None, None)


def lower_priority() -> None:
    _kernel.SetPriorityClass(_THIS_PROCESS, _BELOW_NORMAL_PRIORITY)


def _handle(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
