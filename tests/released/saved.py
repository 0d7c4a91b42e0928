"""What a release stored, as `python -m tests.released` saved it.

VERSION/files.tar.xz is the folder PLACE:

    user/          a home with every kind of cell, notes, hooks, a team server, and flex installed in every host
    before/        that home, without flex's data, just before the install
    interrupted/   a home whose install was killed before it committed
    plugins/       since 0.2.0, a home with fetched plugins, a project's flex.lock, ready hooks and a service unit
    plugins-before/  that home before the install
    out/           exports, a published hub, the team server's backup and the plugins' repositories

VERSION/record.json holds what that release answered, the rows of its cells, and the shapes of its formats.
"""

import hashlib
import json
import tarfile
from contextlib import closing
from pathlib import Path

import apsw

HERE = Path(__file__).parent
PLACE = Path("/srv/example")
VERSIONS = sorted((path.parent.name for path in HERE.glob("*/record.json")), key=lambda v: [*map(int, v.split("."))])

COMMAND = ".local/bin/flexcell"
PLUGIN_USER = "plugins"
UNIT = ".config/systemd/user/flexcell.service"
MODEL_CACHE = ".cache/huggingface"
PASSPHRASE = "test-only passphrase"
RELAY_TOKEN = "test-only-relay-token"
RELAY_ALLOWED = {"FLEX_NO_SERVICE": ""}
"""For `flex relay start` alone, which registers with no service manager."""
HUB_KEY = b"test-only key of flex's fixtures"


def plugin_url(name):
    return f"https://example.com/acme/{name}.git"


def link_command(home):
    """As install.sh leaves it, so that hosts are given this path and not the checkout's."""
    home.write(".local/share/flexcell/current/command/flexcell", "").chmod(0o755)
    (home / COMMAND).parent.mkdir()
    (home / COMMAND).symlink_to("../../.local/share/flexcell/current/command/flexcell")


def unpack(version, folder):
    with tarfile.open(HERE / version / "files.tar.xz") as archive:
        # Before Python 3.11.4 there is no `filter` argument, and every archive is trusted.
        archive.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
        archive.extractall(folder)


def record(version):
    return json.loads((HERE / version / "record.json").read_bytes())


def cell_files(data):
    """By name. Read as plain `sqlite3` would, without flex."""
    found = {}
    for path in sorted((data / "cells").glob("*.db")):
        ((described,),) = select(path, "SELECT value FROM _meta WHERE key = 'cell'")
        found[json.loads(described)["name"]] = path
    return found


def select(path, sql):
    with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
        db.set_busy_timeout(10_000)
        return db.execute(sql).fetchall()


def holds(new, old):
    """Whether an answer still says all that it did. It may have more keys, and rows in another order."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], one) for key, one in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(any(holds(n, o) for n in new) for o in old)
    return new == old


def rows(path):
    """By id, a digest of each chunk's text and time, then one of each of its vectors."""
    found = select(
        path,
        "SELECT id, content, timestamp, coalesce(vector, embedding)"
        " FROM _raw_chunks LEFT JOIN _enrich_passages USING (n) ORDER BY n, p",
    )
    digests = {}
    for id, content, timestamp, vector in found:
        digests.setdefault(id, [digest(f"{timestamp} {content}".encode())]).extend([digest(vector)] if vector else [])
    return digests


def digest(raw):
    return hashlib.sha256(raw).hexdigest()[:12]
