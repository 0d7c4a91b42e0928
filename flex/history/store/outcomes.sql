-- What flex/history/outcomes reads from stored calls. All of it can be deleted and made again.
-- `n` is the call, `step` counts its rows, and `turn` is the message that opens its turn.

-- Sessions with calls yet to be read, and the time of the earliest.
CREATE TABLE _enrich_waiting (
    s INTEGER PRIMARY KEY,
    since INTEGER NOT NULL
);

CREATE TABLE _enrich_commits (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    action TEXT NOT NULL,
    evidence TEXT NOT NULL,
    sha TEXT,
    subject TEXT,
    branch TEXT,
    folder TEXT,
    replaced_by INTEGER,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

CREATE TABLE _enrich_pull_requests (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    action TEXT NOT NULL,
    number INTEGER,
    url TEXT,
    title TEXT,
    branch TEXT,
    folder TEXT,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

CREATE TABLE _enrich_checks (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    kind TEXT NOT NULL,
    command TEXT NOT NULL,
    result TEXT NOT NULL,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

-- The branch that a call showed a folder to be `on`, or that it `pushed` or `rebased`.
CREATE TABLE _enrich_branches (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    action TEXT NOT NULL,
    branch TEXT,
    folder TEXT,
    recorded TEXT,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

-- An error of the call, by its key, and what the call `fixed_in` did about it.
CREATE TABLE _enrich_fixes (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    key INTEGER NOT NULL,
    fixed_in INTEGER NOT NULL,
    fix TEXT NOT NULL,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

-- The call took back what the call `tried_in` had written. There are few, so a look-up reads them all.
CREATE TABLE _enrich_undoings (
    n INTEGER NOT NULL,
    step INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    path TEXT NOT NULL,
    tried_in INTEGER NOT NULL,
    tried TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (n, step)
) WITHOUT ROWID;

CREATE INDEX fixes_by_key ON _enrich_fixes (key);
CREATE INDEX commits_by_turn ON _enrich_commits (turn);
CREATE INDEX commits_by_branch ON _enrich_commits (branch);
CREATE INDEX pull_requests_by_turn ON _enrich_pull_requests (turn);
CREATE INDEX checks_by_turn ON _enrich_checks (turn);

INSERT INTO sqlite_stat1 VALUES
    ('_enrich_fixes', 'fixes_by_key', '2000 1'),
    ('_enrich_fixes', '_enrich_fixes', '2000 1 1'),
    ('_enrich_undoings', '_enrich_undoings', '100 1 1'),
    ('_enrich_commits', 'commits_by_turn', '3000 2'),
    ('_enrich_commits', 'commits_by_branch', '3000 10'),
    ('_enrich_pull_requests', 'pull_requests_by_turn', '500 1'),
    ('_enrich_checks', 'checks_by_turn', '15000 4'),
    ('_enrich_commits', '_enrich_commits', '3000 1 1'),
    ('_enrich_pull_requests', '_enrich_pull_requests', '500 1 1'),
    ('_enrich_checks', '_enrich_checks', '15000 1 1'),
    ('_enrich_branches', '_enrich_branches', '6000 1 1');

-- A cell that is being upgraded has sessions already.
INSERT INTO _enrich_waiting SELECT s, 0 FROM _raw_sessions WHERE message_count;
