-- @description: The sessions that touched a file; any part of a path will do.
-- @params: path (required), limit (default: 30)

-- @gather: touched
WITH
-- @include: file_events
, containing AS (
    SELECT s, tool_name, f.path, timestamp, position
    FROM (SELECT DISTINCT path FROM _enrich_files WHERE :file_spans = '[]' AND instr(lower(path), lower(:path))) known
    CROSS JOIN _edges_file f USING (path) CROSS JOIN _raw_messages USING (n)
    WHERE
-- @include: visible
)
SELECT
-- @include: short_session
    AS session, tool_name, path, timestamp, position
FROM (
    SELECT s, tool_name, path, timestamp, position FROM events UNION ALL SELECT * FROM containing
    ORDER BY timestamp DESC, position DESC LIMIT :limit
)
CROSS JOIN _raw_sessions USING (s)

-- @query:
SELECT session, tool_name, path AS target_file, datetime(timestamp, 'unixepoch') AS ts
FROM touched ORDER BY timestamp DESC, position DESC LIMIT :limit
