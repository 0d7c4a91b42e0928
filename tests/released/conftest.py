import sys

import pytest

from tests.released import saved
from tests.support import BIN
from tests.team.nodes import Machine


class Release:
    """A release's files in a scratch folder, whose `user` is the test's home."""

    def __init__(self, version, folder, home):
        saved.unpack(version, folder)
        home.path.rmdir()
        (folder / "user").rename(home.path)
        (folder / "user").symlink_to(home.path)
        self.folder, self.out, self.record = folder, folder / "out", saved.record(version)
        self._home = home

    def as_here(self, text):
        return text.replace(str(saved.PLACE / "user"), str(self._home.path))

    def as_there(self, text):
        return text.replace(str(self._home.path), str(saved.PLACE / "user"))

    def upgrade(self):
        """The command that the hosts start becomes today's flex."""
        (self._home / saved.COMMAND).write_text(f'#!/bin/sh\nexec "{BIN / "flexcell"}" "$@"\n')


@pytest.fixture(params=saved.VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def release(version, tmp_path, home):
    if sys.platform != "linux":
        pytest.skip("the saved homes have Linux's layout")
    assert not saved.PLACE.exists(), f"the saved cells would read {saved.PLACE}"
    return Release(version, tmp_path / "saved", home)


@pytest.fixture
def flex(home):
    return Machine(home.path)
