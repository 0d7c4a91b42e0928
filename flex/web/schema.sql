-- An item's id, text and time of creation are in its chunk. `digest` tells whether a fetch brought any change.
CREATE TABLE _raw_items (
    n INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    channel TEXT COLLATE NOCASE,
    thread_id TEXT NOT NULL,
    parent_id TEXT,
    title TEXT,
    author TEXT COLLATE NOCASE,
    url TEXT,
    state TEXT,
    score INTEGER,
    comment_count INTEGER,
    updated INTEGER,
    extra TEXT NOT NULL,
    digest BLOB NOT NULL
);
CREATE INDEX items_by_thread ON _raw_items (thread_id);
CREATE INDEX items_by_parent ON _raw_items (parent_id);
CREATE INDEX chunks_by_time ON _raw_chunks (timestamp);

-- `relation` is author, link, tag or mention.
CREATE TABLE _edges_item (
    n INTEGER NOT NULL,
    relation TEXT NOT NULL,
    position INTEGER NOT NULL,
    target TEXT NOT NULL COLLATE NOCASE,
    PRIMARY KEY (n, relation, position)
) WITHOUT ROWID;
CREATE INDEX edges_by_target ON _edges_item (relation, target);

CREATE VIEW items AS
SELECT c.id, i.type, i.channel, i.thread_id, i.parent_id, i.title, c.content, i.author, i.url, i.state, i.score,
    i.comment_count, c.timestamp, datetime(c.timestamp, 'unixepoch') AS created_at,
    datetime(i.updated, 'unixepoch') AS updated_at, i.extra
FROM _raw_items i JOIN _raw_chunks c USING (n);

CREATE VIEW chunks AS
SELECT id, content, timestamp, created_at, thread_id AS source_id, type, author, url FROM items;

-- A reply can be stored without the item that opens its thread.
CREATE VIEW threads AS
SELECT t.thread_id, o.type, coalesce(o.channel, t.channel) AS channel, coalesce(o.title, t.title) AS title,
    o.author, o.url, o.state, o.score, t.items - (o.id IS NOT NULL) AS replies, t.participants, o.created_at,
    datetime(t.last, 'unixepoch') AS last_at
FROM (
    SELECT thread_id, count(*) AS items, count(DISTINCT author) AS participants, max(timestamp) AS last,
        max(channel) AS channel, max(json_extract(extra, '$.thread_title')) AS title
    FROM items GROUP BY thread_id
) t LEFT JOIN items o ON o.id = t.thread_id;

CREATE VIEW sources AS
SELECT thread_id AS source_id, count(*) AS chunk_count FROM _raw_items GROUP BY thread_id;

CREATE VIEW authors AS
SELECT c.id AS item_id, e.target AS author, e.position
FROM _edges_item e JOIN _raw_chunks c USING (n) WHERE e.relation = 'author';

CREATE VIEW links AS
SELECT item_id, url, lower(substr(rest, 1, instr(rest, '/') - 1)) AS domain
FROM (
    SELECT c.id AS item_id, e.target AS url,
        replace(replace(substr(e.target, instr(e.target, '://') + 3), '?', '/'), '#', '/') || '/' AS rest
    FROM _edges_item e JOIN _raw_chunks c USING (n) WHERE e.relation = 'link'
);

CREATE VIEW tags AS
SELECT c.id AS item_id, e.target AS tag FROM _edges_item e JOIN _raw_chunks c USING (n) WHERE e.relation = 'tag';

CREATE VIEW mentions AS
SELECT c.id AS item_id, e.target AS target_id
FROM _edges_item e JOIN _raw_chunks c USING (n) WHERE e.relation = 'mention';

CREATE VIEW feed_items AS
SELECT e.feed, c.id AS item_id FROM _edges_feed e JOIN _raw_chunks c USING (n);

CREATE VIEW feeds AS
SELECT feed, datetime(since, 'unixepoch') AS since, datetime(complete_at, 'unixepoch') AS complete_at, error, capped
FROM _sync_feeds;
