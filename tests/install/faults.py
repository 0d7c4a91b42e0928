"""Strikes a run at one of its writes, renames and syncs."""

import functools
import itertools
import os
import shutil
import signal
import tempfile

import pytest

from flex.base.system import WINDOWS, files
from tests.support import CALL_STEP

CALLS = ("write", "replace", "fsync", "unlink", "rmdir", "ftruncate")


def sabotage(patch, number, fail, calls=CALLS):
    """Have the call with this number, and each after it, go to `fail`."""
    counter = itertools.count()

    def call(name, real, *arguments, **options):
        if next(counter) >= number:
            fail(name, real, arguments)
        return real(*arguments, **options)

    for name in calls:
        patch(os, name, functools.partial(call, name, getattr(os, name)))


def killed_at(number, act):
    """Run `act` in a child that is killed at that call. False if it got to its end."""

    def die(name, real, arguments):
        if name == "write" and os.fstat(arguments[0]).st_nlink == 1:
            real(arguments[0], arguments[1][: len(arguments[1]) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    if WINDOWS:
        return _cut_off_at(number, act)
    if not (child := os.fork()):
        code = 1
        try:
            sabotage(setattr, number, die)
            act()
            code = 0
        finally:
            os._exit(code)
    ended = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert ended in (0, -signal.SIGKILL)
    return ended != 0


class CutOff(BaseException):
    pass


def _cut_off_at(number, act):
    """Without fork, a kill is stood in for: from that call on, none of them reaches the disk."""

    def refuse(*_):
        raise CutOff

    with pytest.MonkeyPatch.context() as patches:
        sabotage(patches.setattr, number, refuse)
        try:
            act()
        except CutOff:
            return True
    return False


def after_each_kill(home, act):
    """Put the home in each state that a kill of `act` could leave it in, the finished one last. Yield their numbers.

    A kill loses nothing that was written, so copies that are taken during one run serve for a run to each call.
    """
    copies, states, write = [], [], os.write

    def keep(*_):
        state = home.snapshot(ignore=[".flex/locks"])
        if state not in states:
            states.append(state)
            copies.append(os.path.join(folder, str(len(copies))))
            shutil.copytree(home.path, copies[-1], symlinks=True, ignore=shutil.ignore_patterns("locks"))

    def write_in_halves(descriptor, content):
        written = write(descriptor, content[: len(content) // 2])
        keep()
        return written + write(descriptor, content[written:])

    with tempfile.TemporaryDirectory(dir=home.path.parent) as folder:
        with pytest.MonkeyPatch.context() as patches:
            patches.setattr(os, "write", write_in_halves)
            sabotage(patches.setattr, 0, keep, [name for name in CALLS if name != "write"])
            act()
        keep()
        last = len(copies) - 1
        for number in [*range(0, last, CALL_STEP), last]:
            files.remove_tree(home.path)
            os.rename(copies[number], home.path)
            yield number
