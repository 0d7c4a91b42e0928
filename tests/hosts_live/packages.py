"""Installs the real hosts, at pinned versions, into `.cache/hosts/`."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from tests.support import OUTER_ENV, REPO, download_env

CACHE = REPO / ".cache" / "hosts"
UNPACK = "fs.writeFileSync(process.argv[2], zlib.brotliDecompressSync(fs.readFileSync(process.argv[1])), {mode: 0o755})"


@dataclass(frozen=True)
class Package:
    spec: str
    registry: str = "npm"
    packed: str = ""
    """A program in `node_modules` that is packed with brotli, and that the package itself does not unpack."""
    bare: bool = False
    """It declares no program, and has them in its own `bin`, as the packages for one platform do."""

    def programs(self, path):
        """The folder with its programs, installed first if need be. `path` is the PATH to install with."""
        folder = CACHE / re.sub(r"[^\w.]+", "-", self.spec).strip("-")
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "installed").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                self._install(folder, path)
                (folder / "installed").touch()
        if self.bare:
            return folder / "node_modules" / self.spec.rpartition("@")[0] / "bin"
        return folder / ("node_modules/.bin" if self.registry == "npm" else "venv/bin")

    def _install(self, folder, path):
        if self.registry == "npm":
            npm = [shutil.which("npm", path=OUTER_ENV["PATH"]), "install", "--no-audit", "--no-fund"]
            commands = [[*npm, "--prefix", folder, self.spec]]
            if self.packed:
                packed, programs = folder / "node_modules" / self.packed, folder / "node_modules/.bin"
                commands += [["mkdir", programs], ["node", "-e", UNPACK, packed, programs / packed.stem]]
        else:
            uv = REPO / ".cache/uv/bin/uv"
            commands = [
                [uv, "venv", "--python", os.path.realpath(sys.executable), folder / "venv"],
                [uv, "pip", "install", "--compile-bytecode", "--python", folder / "venv/bin/python", self.spec],
            ]
        # Install scripts are the host's own code, so they get a home of their own too.
        with tempfile.TemporaryDirectory(dir=CACHE) as home:
            for command in commands:
                env = {**download_env(), "PATH": path, "HOME": home, "TMPDIR": home}
                done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=900)
                assert done.returncode == 0, f"cannot install {self.spec}:\n{done.stdout}\n{done.stderr}"
