-- The tables that vectors need beside _raw_chunks.embedding. The keys `vec:*` in _meta say which model made them.

-- One row per embedded stretch of a chunk, `start` to `stop` in characters. A chunk's rows have consecutive `p`.
-- Its first has a NULL `vector`, which is _raw_chunks.embedding. Equal texts have equal digests.
-- A `vector` is float32 or float16, as its length tells.
CREATE TABLE _enrich_passages (
    p INTEGER PRIMARY KEY AUTOINCREMENT,
    n INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    vector BLOB
);
CREATE INDEX passages_by_chunk ON _enrich_passages (n);
CREATE INDEX passages_by_digest ON _enrich_passages (digest);

-- Chunks that wait for vectors. Those above `vec:watermark` have not been looked at yet.
CREATE TABLE _enrich_backlog (
    n INTEGER PRIMARY KEY,
    timestamp INTEGER
);
CREATE INDEX backlog_by_time ON _enrich_backlog (timestamp);
