-- @description: How much there is of each thing.

-- @gather: counted
WITH visible AS MATERIALIZED (
    SELECT s, message_count FROM _raw_sessions WHERE message_count AND
-- @include: visible
)
SELECT 1 AS place, 'sessions' AS what, count(*) AS n FROM visible
UNION ALL SELECT 2, 'chunks', coalesce(sum(message_count), 0) FROM visible
UNION ALL SELECT 3, type, count(*) FROM _raw_messages WHERE :visible IS NULL OR +s IN (SELECT s FROM visible) GROUP BY type
UNION ALL SELECT 4, 'file_events', count(*) FROM _edges_file f
    WHERE :visible IS NULL OR (SELECT s FROM _raw_messages m WHERE m.n = f.n) IN (SELECT s FROM visible)

-- @query: shape
SELECT what, n FROM (
    SELECT place, what, sum(n) AS n FROM counted GROUP BY place, what
    UNION ALL SELECT 5, 'projects', count(DISTINCT project) FROM sessions
    UNION ALL SELECT 6, 'hosts', count(DISTINCT host) FROM sessions
    UNION ALL SELECT 7, 'communities', count(DISTINCT community_id) FROM sessions
)
ORDER BY place, n DESC
