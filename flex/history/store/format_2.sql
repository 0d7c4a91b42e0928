-- Takes the tables of a history cell from format 1 to 2. A query may wait for this, so it only adds.

-- Each session's enrichments serve until they have been made again.
UPDATE _enrich_sessions SET message_count = 0;

ALTER TABLE _enrich_projects ADD COLUMN part_of TEXT;
ALTER TABLE _raw_messages ADD COLUMN worked_in TEXT;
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
-- The second read corrects and places the turns of the sessions up to this one, and groups the folders again.
INSERT INTO _meta (key, value) SELECT 'unplaced_sessions', s FROM _raw_sessions ORDER BY s DESC LIMIT 1;
DELETE FROM _meta WHERE key = 'identified';
INSERT INTO _meta (key, value) VALUES ('upgraded_at', unixepoch());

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
CREATE INDEX usage_by_time
    ON _raw_usage (timestamp, n, model, tier, input, output, cache_read, cache_write, cache_write_1h, is_sum);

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
INSERT INTO sqlite_stat1 VALUES
    ('_raw_usage', '_raw_usage', '80000 1'),
    ('_raw_usage', 'usage_by_message', '80000 1'),
    ('_raw_usage', 'usage_by_time', '80000 2'),
    ('_enrich_prices', '_enrich_prices', '40 3 2 1 1 1');

ALTER TABLE _raw_sessions ADD COLUMN launch TEXT;
ALTER TABLE _raw_sessions ADD COLUMN kind TEXT NOT NULL DEFAULT 'interactive';
-- A Claude Code workflow's journal is no transcript.
DELETE FROM _sync_files WHERE CAST(path AS TEXT) GLOB '*[/\]workflows[/\]*[/\]journal.jsonl';
