-- Tells this database from any other, whichever replica or address it is reached by.
CREATE TABLE deployment (id text NOT NULL);
INSERT INTO deployment VALUES (replace(gen_random_uuid()::text, '-', ''));

-- Read before the workspace is known, so it has no row-level security. It holds no secret, only hashes.
CREATE TABLE tokens (
    id text PRIMARY KEY,
    hash text NOT NULL,
    name text NOT NULL,
    workspace text NOT NULL,
    admin integer NOT NULL,
    created bigint NOT NULL,
    revoked bigint
);

CREATE TABLE backups (finished bigint NOT NULL, records bigint NOT NULL);

-- One row for each push that changed something. A node that quotes one which is missing has outlived a restore.
CREATE TABLE commits (
    workspace text NOT NULL,
    seq bigint NOT NULL,
    nonce text NOT NULL,
    PRIMARY KEY (workspace, seq)
);

-- `body` is the record as it travels, and `seq` its last change's place in the workspace's order.
CREATE TABLE records (
    n bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    body text NOT NULL,
    UNIQUE (workspace, id)
);
-- Partial, so that stale statistics can never make a look-up by id walk it.
CREATE UNIQUE INDEX records_in_order ON records (workspace, seq) WHERE seq <> 0;

CREATE TABLE words (
    n bigint PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace text NOT NULL,
    words tsvector NOT NULL
);
CREATE INDEX words_index ON words USING gin (words);

-- Entering the graph costs far more than the rest of a push, so it is done later. Until then a vector is scanned.
CREATE TABLE vectors (
    n bigint PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace text NOT NULL,
    embedding halfvec(384) NOT NULL,
    in_graph boolean NOT NULL DEFAULT false
);
CREATE INDEX vectors_waiting ON vectors (workspace) WHERE NOT in_graph;
CREATE INDEX vectors_graph ON vectors USING hnsw (embedding halfvec_ip_ops) WHERE in_graph;

ALTER TABLE commits ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE records ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE words ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE vectors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

CREATE POLICY own ON commits USING (workspace = current_setting('flex.workspace', true));
CREATE POLICY own ON records USING (workspace = current_setting('flex.workspace', true));
CREATE POLICY own ON vectors USING (workspace = current_setting('flex.workspace', true));
CREATE POLICY adding ON words FOR INSERT WITH CHECK (workspace = current_setting('flex.workspace', true));
-- `@@` is not leakproof, so under row-level security it can use its index only as a part of the policy.
CREATE POLICY finding ON words FOR SELECT USING (
    workspace = current_setting('flex.workspace', true) AND words @@ current_setting('flex.words', true)::tsquery
);
