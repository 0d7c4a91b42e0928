-- Two clones of a repository hold the same notes, so an id is unique only within one folder. No caller sees two.
DROP TABLE _raw_chunks;
CREATE TABLE _raw_chunks (
    id TEXT NOT NULL,
    content TEXT NOT NULL,
    embedding BLOB,
    timestamp INTEGER,
    n INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE INDEX chunks_by_id ON _raw_chunks (id);

-- `signature` sums up the state of the folder's files when all of them had been read.
CREATE TABLE _raw_folders (
    f INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    shown TEXT NOT NULL,
    signature TEXT
);

-- One row per file. `n` is NULL for one without text. `fields` is its front matter as JSON.
CREATE TABLE _raw_notes (
    r INTEGER PRIMARY KEY,
    f INTEGER NOT NULL,
    name BLOB NOT NULL,
    state TEXT NOT NULL,
    id TEXT NOT NULL,
    n INTEGER UNIQUE,
    created REAL,
    expires REAL,
    archived REAL,
    replaced REAL,
    session TEXT,
    domain TEXT,
    problem TEXT,
    fields TEXT NOT NULL
);
CREATE INDEX notes_by_id ON _raw_notes (id, f);
CREATE INDEX notes_in_sight ON _raw_notes (f, replaced, archived, expires, domain, created, n);
CREATE INDEX notes_with_problems ON _raw_notes (f) WHERE problem IS NOT NULL;

-- `relation` is `tag`, or `replaces` or `conflicts` with the id of a note in the same folder.
CREATE TABLE _edges_notes (
    relation TEXT NOT NULL,
    target TEXT NOT NULL,
    r INTEGER NOT NULL,
    PRIMARY KEY (relation, target, r)
) WITHOUT ROWID;
CREATE INDEX edges_by_note ON _edges_notes (r);

CREATE TABLE _enrich_use (
    id TEXT PRIMARY KEY,
    recalls INTEGER NOT NULL
) WITHOUT ROWID;

-- The vectors of a project that pins another model than the cell's: one per passage, end to end.
CREATE TABLE _enrich_pinned (
    n INTEGER NOT NULL,
    revision TEXT NOT NULL,
    vectors BLOB NOT NULL,
    PRIMARY KEY (n, revision)
);

CREATE VIEW note_history AS
SELECT r.id, c.content AS text, r.fields ->> 'kind' AS kind, d.scope,
    coalesce(r.fields ->> 'tier', iif(d.scope = 'project', 'project', 'personal')) AS tier, r.domain,
    coalesce(r.fields -> 'tags', '[]') AS tags, coalesce(r.fields -> 'paths', '[]') AS paths,
    CASE WHEN r.replaced NOT NULL THEN 'replaced' WHEN r.archived NOT NULL THEN 'archived'
        WHEN r.expires <= (julianday() - 2440587.5) * 86400 THEN 'expired' ELSE 'current' END AS status,
    c.timestamp, datetime(r.created, 'unixepoch') AS recorded_at,
    datetime(coalesce(r.fields ->> 'valid_from', r.created), 'unixepoch') AS valid_from,
    datetime(coalesce(r.replaced, r.archived, r.expires), 'unixepoch') AS valid_until,
    coalesce(r.fields -> 'replaces', '[]') AS replaces,
    coalesce(r.fields ->> 'source', iif(r.fields ->> 'agent' IS NULL, 'user', 'agent')) AS source,
    r.fields ->> 'origin' AS origin, r.fields ->> 'agent' AS agent, coalesce(r.session, r.fields ->> 'origin_session') AS session_id,
    d.shown || '/' || CAST(r.name AS TEXT) AS file, r.problem, r.n
FROM _raw_notes r JOIN _raw_chunks c USING (n) JOIN _raw_folders d USING (f);

CREATE VIEW notes AS
SELECT id, text, kind, scope, tier, domain, tags, paths, timestamp, recorded_at, valid_from, valid_until AS expires_at,
    replaces, source, origin, agent, session_id, file, problem, n
FROM note_history WHERE status = 'current';

CREATE VIEW note_tags AS
SELECT r.id, e.target AS tag, r.n FROM _edges_notes e JOIN _raw_notes r USING (r) WHERE e.relation = 'tag';

CREATE VIEW chunks AS
SELECT id, text AS content, timestamp, file AS source_id, kind, scope, tags, n FROM note_history;

CREATE VIEW sources AS
SELECT file AS source_id, scope, n FROM note_history;
