-- A tool's id and searchable text are in its chunk. `digest` tells whether it has changed.
CREATE TABLE _raw_tools (
    n INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    host TEXT,
    scope TEXT NOT NULL,
    project TEXT,
    plugin TEXT,
    enabled INTEGER,
    path TEXT,
    description TEXT,
    command TEXT,
    url TEXT,
    version TEXT,
    call_pattern TEXT,
    stars INTEGER,
    extra TEXT NOT NULL,
    digest BLOB NOT NULL
);

CREATE VIEW tools AS
SELECT c.id, t.kind, t.name, t.host, t.scope, t.project, t.plugin, t.enabled, t.description, t.command, t.url,
    t.version, t.path, t.call_pattern, t.stars, datetime(c.timestamp, 'unixepoch') AS updated_at, t.extra
FROM _raw_tools t JOIN _raw_chunks c USING (n);

CREATE VIEW chunks AS
SELECT c.id, c.content, c.timestamp, coalesce(t.path, t.url, c.id) AS source_id, t.kind AS type, t.name, t.host
FROM _raw_tools t JOIN _raw_chunks c USING (n);

CREATE VIEW sources AS
SELECT source_id, count(*) AS chunk_count FROM chunks GROUP BY source_id;

-- The topics on GitHub.
CREATE VIEW feeds AS
SELECT feed, datetime(complete_at, 'unixepoch') AS complete_at, error, capped FROM _sync_feeds;
