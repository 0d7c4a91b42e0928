"""Deletes the parts of flex's dependencies that it never loads, which are a quarter of their size."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from flex.base.system import files

UNUSED = {
    "apsw": ("tests", "sqlite_extra_binaries"),
    "networkx": ("**/tests",),
    "numpy": ("**/tests", "distutils", "f2py", "_core/include"),
    # The library is a second copy of the runtime, for programs in C. The rest converts and tunes models.
    "onnxruntime": (
        *("capi/libonnxruntime.so.*", "capi/libonnxruntime.*.dylib"),
        *("quantization", "tools", "transformers"),
    ),
    # A second copy too, for PyPy.
    "zstandard": ("_cffi.*",),
}
WITH_DEBUG_DATA = {"numkong": ("*.so",), "zstandard": ("backend_c.*.so",)}
"""On Linux, nine tenths of these libraries are for a debugger."""
# The file that makes Python load setuptools at each start comes first. hf_xet only speeds up downloads of gigabytes.
LEFT_OVER = (
    *("distutils-precedence.pth", "_distutils_hack", "setuptools", "setuptools-*", "pkg_resources"),
    *("pip", "pip-*", "hf_xet-*", "hf_xet"),
)


def remove_left_over(packages: Path) -> None:
    """Delete pip, and whole packages that came unasked. Nothing can be installed afterwards."""
    scripts = Path(sys.executable).parent.glob("pip*")
    for path in [*scripts, *(path for pattern in LEFT_OVER for path in packages.glob(pattern))]:
        if path.is_dir():
            files.remove_tree(path)
        else:
            files.remove(path)


def trim(packages: Path, names: list[str]) -> None:
    """Trim those of these packages that are there. One that then fails to load gets its parts back."""
    strip = shutil.which("strip") if sys.platform == "linux" else None
    for name in names:
        unused = _matching(packages / name, UNUSED.get(name, ()))
        bloated = _matching(packages / name, WITH_DEBUG_DATA.get(name, ()) if strip else ())
        if not (unused or bloated):
            continue
        with tempfile.TemporaryDirectory(dir=packages.parent) as aside:
            moved = {part: part.rename(Path(aside, str(n))) for n, part in enumerate(unused + bloated) if part.exists()}
            for library in bloated:
                # Into a new file, since uv's cache shares the old one.
                subprocess.run([str(strip), "--strip-debug", "-o", library, moved[library]], capture_output=True)
            if why_unloadable(name):
                for part, place in moved.items():
                    place.replace(part)


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def why_unloadable(name: str) -> str | None:
    """Import a package in a process of its own, and return the last line of the error if that fails."""
    code = f"import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1'; import {name}"
    done = subprocess.run([sys.executable, "-I", "-c", code], stdin=subprocess.DEVNULL, capture_output=True)
    if not done.returncode:
        return None
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {done.returncode}"
