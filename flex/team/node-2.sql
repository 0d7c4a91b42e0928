-- How many of the data folder's moves the paths in this file have followed.
ALTER TABLE node ADD COLUMN moves INTEGER NOT NULL DEFAULT 0;

-- The latest version of each note file that this machine has seen in a shared folder.
CREATE TABLE note_versions (
    source TEXT PRIMARY KEY,
    folder BLOB NOT NULL,
    name BLOB NOT NULL,
    -- The file's size and times, which spare reading it again.
    state TEXT NOT NULL,
    -- The names that git may have for its contents, with spaces between them.
    blobs TEXT NOT NULL,
    -- A JSON list of ids.
    replaces TEXT NOT NULL,
    seen INTEGER NOT NULL,
    -- Empty, `deleted` or `forgotten`.
    gone TEXT NOT NULL
) WITHOUT ROWID;
