"""Two people with a home each, and a static server between them."""

import hashlib
import json
import os
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock

import apsw
import msgspec

from flex.base.home import Home
from flex.cell.transfer import archive
from flex.cli.app import run
from flex.hub import location, signing
from flex.hub.manifest import Entry
from tests.support import Flex


class Person(Flex):
    """Runs the command line inside the test's process, which is several times quicker."""

    def __init__(self, home, capsys):
        self.home, self._capsys = home, capsys

    def __call__(self, *arguments, code=0, env=None):
        self._capsys.readouterr()
        with mock.patch.dict(os.environ, {"HOME": str(self.home.path), **(env or {})}):
            ended = run(list(map(str, arguments)))
        stdout, stderr = self._capsys.readouterr()
        assert "internal error" not in stderr, stderr
        assert ended == code, f"exit {ended}\n{stdout}\n{stderr}"
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    def kept(self):
        """All that a refused command must leave as it is."""
        found = self.home.snapshot(ignore=(".flex/locks", ".flex/cache"))
        return {name: held for name, held in found.items() if not name.endswith(("-shm", "-wal"))}

    def refused(self, *arguments, code=1, **options):
        before = self.kept()
        said = self(*arguments, code=code, **options).stderr
        assert self.kept() == before
        assert "hint: " in said
        return said


@contextmanager
def static_server(folder):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def manifest_of(site):
    return json.loads((site / "manifest.json").read_text())


def archive_of(site, name):
    return site / manifest_of(site)["cells"][name]["url"]


def unpacked(site, name, target):
    archive.unpack(str(archive_of(site, name)), str(target), name)
    return target


def sign(publisher, site, name, packed, **fields):
    """What a publisher who does not use flex's own command could put on their hub."""
    (site / "made.zst").write_bytes(packed)
    checksum = f"sha256:{hashlib.sha256(packed).hexdigest()}"
    entry = msgspec.structs.replace(Entry("made.zst", checksum, len(packed), "2999-01-01"), **fields)
    manifest = location.read_manifest(str(site))
    manifest.put(name, entry, signing.Signer(Home(publisher.home.env)))
    (site / "manifest.json").write_bytes(manifest.encode())


def altered(cell, sql, target):
    """The archive of that cell's file after these statements."""
    target.write_bytes(cell.read_bytes())
    with closing(apsw.Connection(str(target))) as db:
        db.execute(sql).fetchall()
    return b"".join(archive.pack(str(target)))
