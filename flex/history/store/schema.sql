-- What a history cell adds. The narrow tables are scanned; the wide ones are reached by `n`.

CREATE TABLE _raw_sessions (
    s INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    title TEXT,
    -- -1: makeshift; 0: the first request; 1: made up by the host; 2: given by the user; 3: frozen, as a message was
    -- forgotten.
    title_rank INTEGER NOT NULL DEFAULT 0,
    primary_cwd TEXT,
    git_root TEXT,
    git_remote TEXT,
    -- The repository that all of a project's worktrees share, else the folder itself.
    project_root TEXT,
    parent_session_id TEXT,
    forked_from TEXT,
    start_time INTEGER,
    end_time INTEGER,
    message_count INTEGER NOT NULL DEFAULT 0,
    -- The repository's first commit, which its clones share.
    root_commit TEXT,
    -- The kind that the host's records point to, if they say how the session was started.
    launch TEXT,
    kind TEXT NOT NULL DEFAULT 'interactive'
);
CREATE INDEX sessions_by_project ON _raw_sessions (project_root);
CREATE INDEX sessions_by_fork ON _raw_sessions (forked_from) WHERE forked_from IS NOT NULL;

-- A project's short name: its folder's, with as many parent folders as tell it from the others. Its clones share it.
CREATE TABLE _enrich_projects (
    project_root TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    -- The name by which a host's limit admits this folder. Being a clone of another does not earn that one's.
    own_name TEXT,
    -- Equal for folders that are copies of each other, so that the same name in each is the same file.
    codebase TEXT,
    -- The folder that it is a part of: the repository of a removed worktree, or the project around a plain subfolder.
    part_of TEXT
) WITHOUT ROWID;
CREATE INDEX projects_by_name ON _enrich_projects (project);

CREATE TABLE _raw_messages (
    n INTEGER PRIMARY KEY,
    s INTEGER NOT NULL,
    position INTEGER NOT NULL,
    type TEXT NOT NULL,
    timestamp INTEGER,
    tool_name TEXT,
    success INTEGER,
    exit_status INTEGER,
    agent_id TEXT,
    agent_type TEXT,
    child_session_id TEXT,
    target_file TEXT,
    cwd TEXT,
    git_branch TEXT,
    -- The `project_root` that its turn worked in, if that is not its session's.
    worked_in TEXT
);
CREATE INDEX messages_by_session ON _raw_messages (s, position);
CREATE INDEX messages_by_time ON _raw_messages (timestamp);
CREATE INDEX messages_by_type ON _raw_messages (type, timestamp);
CREATE INDEX messages_by_file ON _raw_messages (target_file) WHERE target_file IS NOT NULL;

-- A session that has a turn in another project has a row here for each `worked_in` among its messages, NULL included.
CREATE TABLE _enrich_parts (
    s INTEGER NOT NULL,
    worked_in TEXT,
    git_root TEXT,
    git_remote TEXT,
    root_commit TEXT,
    first_prompt INTEGER,
    start_time INTEGER,
    end_time INTEGER,
    message_count INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX parts_by_session ON _enrich_parts (s);

CREATE TABLE _raw_tool_io (
    n INTEGER PRIMARY KEY,
    input TEXT,
    output TEXT
);

-- All that a tool call holds: its name and input in `call`, its output in `content`. The rowid is the chunk's `n`.
CREATE VIRTUAL TABLE content_fts USING fts5 (
    call, content, content='', tokenize='porter unicode61 remove_diacritics 2'
);
-- One segment for each commit, merged late, which saves a fifth of a large build's time.
INSERT INTO content_fts (content_fts, rank) VALUES ('hashsize', 16000000), ('automerge', 8);

CREATE TABLE _edges_file (
    n INTEGER NOT NULL,
    path TEXT NOT NULL,
    operation TEXT NOT NULL,
    inferred INTEGER NOT NULL,
    name TEXT NOT NULL,
    moved_to TEXT,
    content_hash TEXT,
    change TEXT,
    PRIMARY KEY (n, path, operation)
) WITHOUT ROWID;
CREATE INDEX files_by_name ON _edges_file (name);
CREATE INDEX files_by_path ON _edges_file (path);
CREATE INDEX files_moved ON _edges_file (n) WHERE moved_to IS NOT NULL;

CREATE TABLE _edges_url (
    n INTEGER NOT NULL,
    url TEXT NOT NULL,
    PRIMARY KEY (n, url)
) WITHOUT ROWID;

-- The tokens of each request to a model, under the message `n` that was its transcript's last at that point.
-- `model` is empty where the host names none. `is_sum` marks a session's total, where the host keeps nothing finer.
CREATE TABLE _raw_usage (
    key BLOB PRIMARY KEY,
    n INTEGER NOT NULL,
    timestamp INTEGER,
    model TEXT NOT NULL,
    tier TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    is_sum INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX usage_by_message ON _raw_usage (n);
-- It holds every column, since a sum that looked each request up by its random key would take twice as long.
CREATE INDEX usage_by_time
    ON _raw_usage (timestamp, n, model, tier, input, output, cache_read, cache_write, cache_write_1h, is_sum);

-- US dollars for a million tokens, for each model and tier in _raw_usage; NULL if they are not known. A row holds
-- for a span of time, of seconds in the day, and of the size of the prompt. Each span leaves its end out.
CREATE TABLE _enrich_prices (
    model TEXT NOT NULL,
    tier TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    daily_since INTEGER NOT NULL,
    daily_until INTEGER NOT NULL,
    prompt_from INTEGER NOT NULL,
    prompt_until INTEGER NOT NULL,
    input REAL,
    output REAL,
    cache_read REAL,
    cache_write REAL,
    cache_write_1h REAL,
    PRIMARY KEY (model, tier, since, daily_since, prompt_from)
) WITHOUT ROWID;

-- Which file a path stood for, from when and until when.
CREATE TABLE _enrich_files (
    path TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    file_uuid TEXT NOT NULL,
    PRIMARY KEY (path, since)
) WITHOUT ROWID;
CREATE INDEX files_by_uuid ON _enrich_files (file_uuid);

-- Paths that wait for their row in _enrich_files.
CREATE TABLE _sync_paths (
    path TEXT PRIMARY KEY
) WITHOUT ROWID;

-- How far git's history of each working tree has been read.
CREATE TABLE _enrich_repositories (
    git_root TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL,
    since INTEGER NOT NULL,
    head TEXT,
    root_commit TEXT
) WITHOUT ROWID;

-- Renames that git recorded. The names are digests: a cell holds no name that its history does not.
CREATE TABLE _enrich_renames (
    project_root TEXT NOT NULL,
    timestamp INTEGER NOT NULL,
    old_name INTEGER NOT NULL,
    new_name INTEGER NOT NULL,
    PRIMARY KEY (project_root, timestamp, old_name, new_name)
) WITHOUT ROWID;

-- Digests of what makes a message or a tool call the same one in another file or a later read.
-- A NULL `n` is a tombstone: a message or a title that was forgotten and must not come back.
CREATE TABLE _sync_keys (
    key BLOB PRIMARY KEY,
    n INTEGER
) WITHOUT ROWID;

-- The shape of any history, given once so that query plans are good from the first day and never change.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES
    ('_raw_chunks', 'sqlite_autoindex__raw_chunks_1', '200000 1'),
    ('_raw_sessions', 'sqlite_autoindex__raw_sessions_1', '2000 1'),
    ('_raw_sessions', 'sessions_by_project', '2000 100'),
    ('_raw_sessions', 'sessions_by_fork', '50 1'),
    ('_enrich_projects', '_enrich_projects', '20 1'),
    ('_enrich_projects', 'projects_by_name', '20 1'),
    ('_raw_messages', 'messages_by_session', '200000 100 1'),
    ('_raw_messages', 'messages_by_time', '200000 2'),
    ('_raw_messages', 'messages_by_type', '200000 30000 1'),
    ('_raw_messages', 'messages_by_file', '70000 20'),
    ('_raw_usage', '_raw_usage', '80000 1'),
    ('_raw_usage', 'usage_by_message', '80000 1'),
    ('_raw_usage', 'usage_by_time', '80000 2'),
    ('_enrich_prices', '_enrich_prices', '40 3 2 1 1 1'),
    ('_raw_tool_io', NULL, '120000'),
    ('_enrich_files', '_enrich_files', '5000 1 1'),
    ('_enrich_files', 'files_by_uuid', '5000 1'),
    ('_edges_url', '_edges_url', '2000 1 1'),
    ('_edges_file', 'files_moved', '100 1'),
    ('_edges_file', '_edges_file', '70000 1 1 1'),
    ('_edges_file', 'files_by_name', '70000 30'),
    ('_edges_file', 'files_by_path', '70000 20');
