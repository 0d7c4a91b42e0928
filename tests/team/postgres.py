"""A real PostgreSQL with pgvector, in a temporary folder and on a socket of its own. Run as a module, it finds one."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from tests.support import REPO

NOBODY = 65534


def installation():
    """The folder of its programs, or None."""
    places = [(REPO / ".cache/postgres/bin", REPO / ".cache/postgres/share")]
    for folder in sorted(Path("/usr/lib/postgresql").glob("*"), reverse=True):
        places.append((folder / "bin", Path("/usr/share/postgresql", folder.name)))
    for programs, share in places:
        for control in share.glob("**/extension/vector.control"):
            version = re.search(r"default_version = '(\d+)\.(\d+)", control.read_text()).groups()
            if (programs / "postgres").exists() and tuple(map(int, version)) >= (0, 8):
                return programs
    return None


class Cluster:
    def __init__(self, *settings):
        # Not under pytest's folder, which only its owner may enter and whose path is too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="flex-pg-", dir="/tmp"))
        self._settings = ["listen_addresses=", f"unix_socket_directories={self.folder}", *settings]
        self._options = {"cwd": self.folder, "env": {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}}
        self._programs = installation().resolve()
        self.process = None

    def __enter__(self):
        try:
            if os.geteuid() == 0:
                self._give_up_root()
            initdb = [self._programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._options)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        import psycopg

        flags = [word for setting in self._settings for word in ("-c", setting)]
        with open(self.folder / "log", "ab") as log:
            command = [self._programs / "postgres", "-D", "data", *flags]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")
            time.sleep(0.05)
        raise AssertionError((self.folder / "log").read_text())

    def crash(self):
        """Every process ends without a checkpoint, so the next start has to recover."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@/{database}?host={self.folder}"

    def new_database(self):
        name = f"d{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _give_up_root(self):
        """PostgreSQL refuses to run as root, and another user may have no way into the checkout."""
        self._options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        os.chown(self.folder, NOBODY, NOBODY)
        if not all(folder.stat().st_mode & 0o001 for folder in (self._programs, *self._programs.parents)):
            self._copy_programs()

    def _copy_programs(self):
        ignore = shutil.ignore_patterns("man", "doc", "terminfo")
        for part in ("bin", "lib", "share"):
            shutil.copytree(self._programs.with_name(part), self.folder / part, symlinks=True, ignore=ignore)
        self._programs = self.folder / "bin"
        # conda's programs have their folder written into them. Slashes make the new one just as long.
        built_for = re.search(rb"'--prefix=([^']+)'", (self._programs / "postgres").read_bytes())[1]
        here = os.fsencode(self.folder).ljust(len(built_for), b"/")
        assert len(here) == len(built_for), f"open the folders above {built_for} to other users"
        for program in (self._programs / "initdb", self._programs / "postgres"):
            program.write_bytes(program.read_bytes().replace(built_for, here))
        # Under a strict umask, the copy's folders too are open to their owner alone.
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.folder], check=True)


if __name__ == "__main__":
    print(installation() or sys.exit("no PostgreSQL with pgvector"))
