-- A team cell: what this machine has pulled from its servers.

-- How far each server has been read. In the cell, so that a lost cell is pulled again whole.
CREATE TABLE _sync_servers (
    server TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    cursor TEXT NOT NULL
) WITHOUT ROWID;

-- Each server's copy of each record, as JSON with all of its versions. Tombstones stay.
CREATE TABLE _sync_records (
    id TEXT NOT NULL,
    server TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    versions INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (id, server)
);
CREATE INDEX records_in_conflict ON _sync_records (id) WHERE versions > 1;

-- The copy that is shown: of those that are not deleted, the latest.
CREATE TABLE _raw_records (
    n INTEGER PRIMARY KEY,
    server TEXT NOT NULL,
    author TEXT NOT NULL,
    editor TEXT NOT NULL,
    machine TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    kind TEXT NOT NULL,
    type TEXT,
    project TEXT,
    repository TEXT,
    session_id TEXT,
    host TEXT,
    domain TEXT,
    tags TEXT NOT NULL,
    -- No other machine has written to it.
    original_here INTEGER NOT NULL,
    source_id TEXT GENERATED ALWAYS AS (coalesce(session_id, 'notes:' || author)) VIRTUAL
);
CREATE INDEX records_by_source ON _raw_records (source_id);
CREATE INDEX records_by_project ON _raw_records (project, kind, repository, domain, original_here);
CREATE INDEX records_by_repository ON _raw_records (repository, domain, original_here) WHERE repository IS NOT NULL;
CREATE INDEX records_by_domain ON _raw_records (domain) WHERE domain IS NOT NULL;

CREATE VIEW chunks AS
SELECT c.id, c.content, c.timestamp, datetime(c.timestamp, 'unixepoch') AS created_at, r.source_id,
    r.author, r.machine, r.kind, r.type, r.project, r.repository, r.session_id, r.host, r.domain, r.tags,
    r.editor, datetime(r.stamp / 1000, 'unixepoch') AS written_at, s.name AS server
FROM _raw_records r
JOIN _raw_chunks c USING (n)
LEFT JOIN _sync_servers s USING (server);

-- A session, or one person's notes.
CREATE VIEW sources AS
SELECT r.source_id, min(r.kind) AS kind, min(r.author) AS author, min(r.project) AS project, count(*) AS records
FROM _raw_records r
GROUP BY r.source_id;

-- Each machine's last version of a record, where it differs from the one that won.
CREATE VIEW conflicts AS
SELECT DISTINCT c.id, v.value ->> '$.entry.text' AS content, v.value ->> 'editor' AS editor,
    v.value ->> 'machine' AS machine, datetime((v.value ->> 'stamp') / 1000, 'unixepoch') AS written_at,
    c.content AS winner
FROM _sync_records s
CROSS JOIN _raw_chunks c USING (id)
CROSS JOIN json_each(s.body, '$.versions') v
WHERE s.versions > 1 AND v.value ->> '$.entry.text' != c.content;
