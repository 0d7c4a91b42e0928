-- What flex/history/derive works out. All of it can be deleted and made again.

-- The two counts say which state of the session was read. `terms` is a JSON object of words and files, with counts.
CREATE TABLE _enrich_sessions (
    s INTEGER PRIMARY KEY,
    message_count INTEGER NOT NULL,
    last_n INTEGER NOT NULL,
    outline TEXT,
    terms TEXT NOT NULL
);

-- `n` is the prompt that starts the turn, and `reply` the answer that ends it.
CREATE TABLE _enrich_turns (
    n INTEGER PRIMARY KEY,
    category TEXT NOT NULL,
    reply INTEGER,
    files_changed INTEGER NOT NULL
);

-- The files of each turn that changed several.
CREATE TABLE _enrich_changes (
    n INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (n, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_path ON _enrich_changes (path);

-- One graph spans all history cells, and each keeps the rows of its own sessions.
CREATE TABLE _enrich_graph (
    s INTEGER PRIMARY KEY,
    community_id INTEGER,
    community_label TEXT,
    centrality REAL NOT NULL,
    is_hub INTEGER NOT NULL,
    is_bridge INTEGER NOT NULL
);

CREATE TABLE _enrich_delegations (
    s INTEGER NOT NULL,
    root TEXT NOT NULL,
    parent TEXT NOT NULL,
    child TEXT NOT NULL,
    agent_type TEXT,
    depth INTEGER NOT NULL
);
