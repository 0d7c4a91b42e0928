-- A folder's files. Paths are relative to the root, with `/`.

-- Fewer, larger merges make a first build quicker.
INSERT INTO chunks_fts (chunks_fts, rank) VALUES ('hashsize', 16000000), ('automerge', 8);

CREATE TABLE _raw_files (
    f INTEGER PRIMARY KEY,
    source_id TEXT NOT NULL UNIQUE,
    source_path TEXT NOT NULL,
    folder TEXT NOT NULL,
    title TEXT NOT NULL,
    file_kind TEXT NOT NULL,
    language TEXT,
    content_hash TEXT NOT NULL,
    size_bytes INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    chunk_count INTEGER NOT NULL,
    source_state TEXT NOT NULL,
    problem TEXT,
    profile_version INTEGER,
    tags TEXT,
    aliases TEXT,
    note_created TEXT,
    file_uuid TEXT
);
CREATE INDEX files_by_uuid ON _raw_files (file_uuid);

-- One row for each chunk. The last three columns are set for a definition; `bases` is space-separated.
CREATE TABLE _raw_pieces (
    n INTEGER PRIMARY KEY,
    f INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parent INTEGER,
    depth INTEGER NOT NULL,
    chunk_kind TEXT NOT NULL,
    section_title TEXT,
    section_type TEXT,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    content_hash TEXT NOT NULL,
    qualified_name TEXT,
    bases TEXT,
    self_name TEXT
);
CREATE INDEX pieces_by_file ON _raw_pieces (f, position);
CREATE INDEX pieces_by_title ON _raw_pieces (section_title);

-- Calls and imports are kept as written and resolved by each query, so a change to one file outdates no other's rows.
CREATE TABLE _raw_calls (
    n INTEGER NOT NULL,
    name TEXT NOT NULL,
    receiver TEXT NOT NULL,
    line INTEGER NOT NULL,
    PRIMARY KEY (n, name, receiver)
) WITHOUT ROWID;
CREATE INDEX calls_by_name ON _raw_calls (name);

CREATE TABLE _raw_imports (
    f INTEGER NOT NULL,
    position INTEGER NOT NULL,
    module TEXT NOT NULL,
    name TEXT,
    alias TEXT,
    line INTEGER NOT NULL,
    PRIMARY KEY (f, position)
) WITHOUT ROWID;

-- `key` is the folded last part of the target, as in _raw_names.
CREATE TABLE _raw_links (
    f INTEGER NOT NULL,
    position INTEGER NOT NULL,
    n INTEGER NOT NULL,
    target TEXT NOT NULL,
    heading TEXT,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    key TEXT NOT NULL,
    to_path TEXT,
    PRIMARY KEY (f, position)
) WITHOUT ROWID;
CREATE INDEX links_by_key ON _raw_links (key);
CREATE INDEX links_by_target ON _raw_links (to_path);

-- What a link may call each file, attachments included. `alias` is empty for the file's own name.
CREATE TABLE _raw_names (
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    alias TEXT NOT NULL,
    PRIMARY KEY (path, key, alias)
) WITHOUT ROWID;
CREATE INDEX names_by_key ON _raw_names (key);

-- Front matter has no chunk `n`.
CREATE TABLE _raw_fields (
    f INTEGER NOT NULL,
    n INTEGER,
    field_key TEXT NOT NULL,
    field_value TEXT NOT NULL,
    position INTEGER
);
CREATE INDEX fields_by_file ON _raw_fields (f);
CREATE INDEX fields_by_key ON _raw_fields (field_key, field_value);

-- Every entry as the last refresh saw it. One that was skipped unopened has a reason and no stamp.
CREATE TABLE _sync_entries (
    path TEXT PRIMARY KEY,
    size INTEGER,
    mtime_ns INTEGER,
    ctime_ns INTEGER,
    reason TEXT
) WITHOUT ROWID;

CREATE VIEW chunks AS
SELECT c.id, c.content, c.timestamp, c.timestamp AS created_at, s.source_id, s.title, s.file_uuid, s.file_kind,
    p.chunk_kind, p.section_title, p.section_type, p.position, p.depth,
    coalesce((SELECT id FROM _raw_chunks above WHERE above.n = p.parent), s.source_id) AS container_id,
    p.content_hash, s.language, iif(s.problem IS NULL, 'ok', 'partial') AS extraction_state, s.source_path,
    NULL AS accepted_generation, s.profile_version, p.start_line, p.end_line
FROM _raw_pieces p JOIN _raw_chunks c USING (n) JOIN _raw_files s USING (f);

CREATE VIEW sources AS
SELECT source_id, title, mtime_ns / 1000000000 AS timestamp, mtime_ns / 1000000000 AS created_at, chunk_count,
    file_uuid, source_path, file_kind, content_hash, size_bytes, mtime_ns, source_state,
    iif(problem IS NULL, 'ok', 'partial') AS extraction_state, NULL AS accepted_generation, profile_version, folder,
    tags, aliases, note_created, datetime(mtime_ns / 1000000000, 'unixepoch') AS file_modified
FROM _raw_files;

CREATE VIEW notes AS
SELECT source_id, title, folder, tags, aliases, note_created,
    datetime(mtime_ns / 1000000000, 'unixepoch') AS file_modified, chunk_count,
    (SELECT count(DISTINCT l.f) FROM _raw_links l WHERE l.to_path = s.source_id AND l.f != s.f) AS backlinks,
    (SELECT count(DISTINCT t.f) FROM _raw_links l CROSS JOIN _raw_files t ON t.source_id = l.to_path
        WHERE l.f = s.f AND t.f != s.f) AS outlinks,
    source_path, file_uuid
FROM _raw_files s WHERE file_kind = 'markdown';

CREATE VIEW sections AS
SELECT id, content, source_id, title, section_title, depth, position, start_line, end_line
FROM chunks WHERE file_kind = 'markdown';

CREATE VIEW links AS
SELECT c.id AS chunk_id, s.source_id AS from_path, l.to_path, l.target, l.heading, l.kind, l.line
FROM _raw_links l JOIN _raw_files s USING (f) JOIN _raw_chunks c USING (n);

CREATE VIEW skipped AS
SELECT path, reason FROM _sync_entries WHERE reason IS NOT NULL;

-- Hand-written getflex queries name these as tables.

CREATE VIEW _symbols AS
SELECT p.section_title AS name, c.id AS def_id, s.source_id AS file_id, p.section_type AS kind, p.qualified_name,
    p.start_line, p.end_line
FROM _raw_pieces p JOIN _raw_chunks c USING (n) JOIN _raw_files s USING (f)
WHERE p.qualified_name IS NOT NULL AND p.section_type != 'impl';

CREATE VIEW _edges_call AS
SELECT c.id AS caller_id, k.name AS callee_name, nullif(k.receiver, '') AS receiver, k.line
FROM _raw_calls k JOIN _raw_chunks c USING (n);

CREATE VIEW _edges_import AS
SELECT s.source_id, i.module, i.name, i.alias, i.line FROM _raw_imports i JOIN _raw_files s USING (f)
WHERE i.module != '';

CREATE VIEW _edges_tree AS
SELECT id, container_id AS parent_id, NULL AS branch_at, 'contains' AS relation, depth, position FROM chunks;

CREATE VIEW _edges_source AS
SELECT id AS chunk_id, source_id, file_kind AS source_type, position FROM chunks;

CREATE VIEW _edges_wikilink AS
SELECT DISTINCT chunk_id, from_path, to_path FROM links JOIN _raw_files t ON t.source_id = to_path WHERE target != '';

CREATE VIEW _edges_wikilink_raw AS
SELECT DISTINCT s.source_id, l.target AS raw_target FROM _raw_links l JOIN _raw_files s USING (f)
WHERE l.kind != 'markdown' AND l.target != '';

CREATE VIEW _edges_wikilink_unresolved AS
SELECT DISTINCT from_path, target AS raw_target FROM links
WHERE to_path IS NULL AND (kind != 'markdown' OR target LIKE '%.md');

CREATE VIEW _fields_frontmatter AS
SELECT s.source_id, d.field_key, d.field_value, d.position FROM _raw_fields d JOIN _raw_files s USING (f)
WHERE d.n IS NULL;

CREATE VIEW _fields_inline AS
SELECT c.id AS chunk_id, s.source_id, d.field_key, d.field_value
FROM _raw_fields d JOIN _raw_files s USING (f) JOIN _raw_chunks c USING (n);
