"""Runs pytest under Wine, with the commands that the tests call. scripts/wine.sh starts it."""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

import tests.wine.stand_ins  # noqa: F401

# isort: split
import pytest
from distlib.scripts import ScriptMaker

HERE = Path(__file__).resolve().parent
# A process that has crashed under Wine may never end.
SETTINGS = ["cache_dir=.cache/wine/pytest", "faulthandler_timeout=600", "faulthandler_exit_on_timeout=true"]


def install():
    packages = Path(sysconfig.get_path("purelib"))
    (packages / "tests.pth").write_text(f"{HERE.parent.parent}\n")
    # Beside the standard library, where every virtual environment finds it.
    (packages.parent / "sitecustomize.py").write_bytes((HERE / "stand_ins.py").read_bytes())
    if Path(sysconfig.get_path("scripts"), "true.exe").exists():
        return
    maker = ScriptMaker(str(HERE), sysconfig.get_path("scripts"))
    maker.clobber, maker.variants = True, {""}
    maker.make_multiple(["flex = flex.entry:main", "flexcell = flex.entry:main"])
    maker.make_multiple([f"{name} = tests.wine.borrowed:main" for name in ("git", "sh", "bash", "false", "true")])


install()

# Drive Z: is Linux's root folder, where git and sh can work too.
os.environ["TEMP"] = os.environ["TMP"] = tempfile.tempdir = r"Z:\tmp"
sys.exit(pytest.main([*(f"--override-ini={each}" for each in SETTINGS), *sys.argv[1:]]))
