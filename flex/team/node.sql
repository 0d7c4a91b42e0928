CREATE TABLE node (
    machine TEXT NOT NULL,
    -- The last one given to a write.
    counter INTEGER NOT NULL
);

CREATE TABLE servers (
    -- Random, so that what was pulled under an earlier membership is never taken for this one's.
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    token TEXT NOT NULL,
    ca_file TEXT,
    deployment TEXT NOT NULL,
    workspace TEXT NOT NULL,
    author TEXT NOT NULL,
    admin INTEGER NOT NULL,
    pulls INTEGER NOT NULL,
    mark TEXT NOT NULL DEFAULT '',
    pushed_at INTEGER,
    pulled_at INTEGER,
    problem TEXT
);

-- What the user chose to share. `what` is a scope or tier of notes, or empty; `folder` is a project's, or empty.
CREATE TABLE shares (
    share INTEGER PRIMARY KEY AUTOINCREMENT,
    server TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    kind TEXT NOT NULL,
    what TEXT NOT NULL,
    folder BLOB NOT NULL,
    UNIQUE (server, kind, what, folder)
);

-- Each note or session as it was when its entries were last put in the outbox.
CREATE TABLE collected (
    server TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    source TEXT NOT NULL,
    share INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (server, source)
) WITHOUT ROWID;

-- This machine's last write to each record. It stays once it is acknowledged, for a server that loses it.
CREATE TABLE outbox (
    server TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    id TEXT NOT NULL,
    -- NULL: the user edited or deleted the record itself.
    source TEXT,
    counter INTEGER NOT NULL,
    written INTEGER NOT NULL,
    after INTEGER NOT NULL,
    as_admin INTEGER NOT NULL,
    -- `pending`, or what the server said.
    state TEXT NOT NULL,
    needs_vector INTEGER NOT NULL,
    -- NULL for a tombstone. `entry` also goes when someone else deletes the record.
    digest BLOB,
    entry BLOB,
    UNIQUE (server, id)
);
CREATE INDEX outbox_by_source ON outbox (server, source);
CREATE INDEX outbox_by_state ON outbox (server, state, counter) WHERE state != 'stored';
CREATE INDEX outbox_without_vectors ON outbox (server, counter) WHERE needs_vector;

-- Others' records that the user has forgotten here.
CREATE TABLE hidden (id TEXT PRIMARY KEY) WITHOUT ROWID;
