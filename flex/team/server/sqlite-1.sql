-- postgres-1.sql says what each table is for.

CREATE TABLE deployment (id TEXT NOT NULL);
INSERT INTO deployment VALUES (lower(hex(randomblob(16))));

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    name TEXT NOT NULL,
    workspace TEXT NOT NULL,
    admin INTEGER NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER
);

CREATE TABLE backups (finished INTEGER NOT NULL, records INTEGER NOT NULL);

CREATE TABLE commits (
    workspace TEXT NOT NULL,
    seq INTEGER NOT NULL,
    nonce TEXT NOT NULL,
    PRIMARY KEY (workspace, seq)
) WITHOUT ROWID;

CREATE TABLE records (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (workspace, id)
);
CREATE UNIQUE INDEX records_in_order ON records (workspace, seq) WHERE seq <> 0;

-- The rowid is the record's `n`.
CREATE VIRTUAL TABLE words USING fts5 (text, tokenize='porter unicode61 remove_diacritics 2');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

-- `added` only grows, so that a copy in memory can catch up.
CREATE TABLE vectors (
    added INTEGER PRIMARY KEY AUTOINCREMENT,
    n INTEGER NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    embedding BLOB NOT NULL
);
CREATE INDEX vectors_in_order ON vectors (workspace, added);

CREATE TRIGGER unindex AFTER DELETE ON records BEGIN
    DELETE FROM words WHERE rowid = old.n;
    DELETE FROM vectors WHERE n = old.n;
END;
