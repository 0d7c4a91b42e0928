import pytest

from tests.notes.places import Place


@pytest.fixture
def repo(tmp_path, capsys, monkeypatch):
    """Makes a repository, or a clone of one, in which commands run without starting a process."""

    def make(name="shop", clone_of=None):
        return Place(tmp_path / name, capsys, monkeypatch).init(clone_of)

    return make


@pytest.fixture
def shop(repo):
    return repo()
