-- For the kinds that flex/web/feeds/fetch.py fetches: which feeds gave each chunk, and how each feed has fared.

CREATE TABLE _edges_feed (
    n INTEGER NOT NULL,
    feed TEXT NOT NULL,
    PRIMARY KEY (n, feed)
) WITHOUT ROWID;

CREATE TABLE _sync_feeds (
    feed TEXT PRIMARY KEY,
    cursor TEXT,
    since INTEGER,
    every INTEGER,
    complete_at INTEGER,
    afresh_at INTEGER,
    retry_at INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    capped TEXT
) WITHOUT ROWID;
