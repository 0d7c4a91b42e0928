"""What a real host's hooks left in its cell."""

import sqlite3
from contextlib import closing


def stored(home, host):
    """Read from the file, since a query would first catch up by itself."""
    with closing(sqlite3.connect(home / ".flex/registry.db")) as registry:
        (name,) = registry.execute("SELECT uuid FROM cells WHERE name = ?", [host.name.replace("-", "_")]).fetchone()
    file = home / f".flex/cells/{name}.db"
    with closing(sqlite3.connect(file)) as cell:
        return "\n".join(content for (content,) in cell.execute("SELECT content FROM _raw_chunks"))
