"""Every test runs in a scratch HOME with a clean environment, no model and no background service."""

import functools
import gc
import importlib.util
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress

import pytest
from hypothesis import settings

from flex.base.system import WINDOWS
from tests.support import REPO, SHARED, Flex, ScratchHome, download_env

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the scripts that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

MODEL_CACHE = REPO / ".cache" / "huggingface"
TEMPORARY_NAMES = ("TMPDIR", "TEMP", "TMP") if WINDOWS else ("TMPDIR",)
MAY_NOT_LINK = 1314
NO_SUCH_COMMAND = 127


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    """Modules and collected tests live as long as the run, so searching them for garbage only takes time."""
    gc.disable()
    try:
        if session.config.args_source == pytest.Config.ArgsSource.TESTPATHS:
            _import_own_share(getattr(session.config, "workerinput", None))
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _import_own_share(worker):
    """Rewriting assertions is most of a first collection. The result is cached, so each worker does a part for all."""
    if worker is None:
        return
    number = int(worker["workerid"].removeprefix("gw"))
    for path in sorted(REPO.glob("tests/**/test_*.py"))[number :: worker["workercount"]]:
        # Collection imports it again, and reports what happens.
        with suppress(Exception, pytest.skip.Exception):
            importlib.import_module(".".join(path.relative_to(REPO).with_suffix("").parts))


def pytest_collection_modifyitems(items):
    """The longest tests go first, or one worker might still be at them when the others have finished."""
    items.sort(key=lambda item: not item.get_closest_marker("download"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (OSError, subprocess.CalledProcessError) as error:
        if getattr(error, "winerror", None) == MAY_NOT_LINK:
            pytest.skip("Windows makes symbolic links only in Developer Mode")
        if _lacked_git(error):
            pytest.skip("needs git")
        raise


def _lacked_git(error):
    """Whether the test could not start git, by itself or through a shell."""
    if isinstance(error, subprocess.CalledProcessError):
        return error.returncode == NO_SUCH_COMMAND and "git " in str(error.cmd) and not shutil.which("git")
    return isinstance(error, FileNotFoundError) and error.filename == "git"


pytest_runtest_setup = pytest_runtest_call
if WINDOWS:
    os.mkfifo = lambda _: pytest.skip("Windows has no named pipes among its files")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    scratch = ScratchHome(tmp_path / "home")
    (tmp_path / "tmp").mkdir()
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in (scratch.env | dict.fromkeys(TEMPORARY_NAMES, str(tmp_path / "tmp"))).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(tmp_path)
    # No test cuts the power.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return scratch


@pytest.fixture(autouse=True)
def time_to_catch_up(monkeypatch):
    """On a busy machine, a query in the test's own process must not answer before it has read what is new."""
    monkeypatch.setattr("flex.query.freshness.CATCH_UP_SECONDS", 20)


@pytest.fixture
def flex():
    """Runs the command line in the test's environment."""
    return Flex()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public sample data in ../shared")
    return SHARED


@pytest.fixture
def model(home, monkeypatch):
    """Lets flex download the real embedding model, once for the whole checkout."""
    if importlib.util.find_spec("onnxruntime") is None:
        pytest.skip("onnxruntime has no build for this Python")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    for name, value in {**download_env(), "HF_HOME": str(MODEL_CACHE)}.items():
        monkeypatch.setenv(name, value)
    if reason := _why_no_model():
        pytest.skip(f"needs the embedding model: {reason}")


@functools.cache
def _why_no_model():
    from flex.base.home import Home
    from flex.vectors import model_files, models

    try:
        model_files.fetch(Home(), models.PINNED[models.DEFAULT])
    except model_files.NotDownloadedError as error:
        return error.message
    return None
