import errno
import os

from flex.base.home import Home
from flex.base.locks import Lock, is_held


def test_a_read_only_sandbox_can_tell_a_live_holder_from_one_that_is_gone(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    assert is_held(Home(), "service") is False
    with Lock(Home(), "service"):
        monkeypatch.setattr(os, "open", refuse)
        assert is_held(Home(), "service") is True
    assert is_held(Home(), "service") is False
