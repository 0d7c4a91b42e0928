import os
from unittest import mock

import pytest

from tests.support import ScratchHome
from tests.ui.history import History
from tests.ui.viewer import Viewer


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    home = ScratchHome(tmp_path_factory.mktemp("viewer"))
    with mock.patch.dict(os.environ, home.env, clear=True):
        return History(home)


@pytest.fixture(scope="session")
def viewer(history):
    with Viewer(history.home, "--no-open", cwd=history.shop) as running:
        yield running
