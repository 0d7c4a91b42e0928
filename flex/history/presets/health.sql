-- @description: How far vectors and enrichments have come.

-- @gather: waiting
-- Only prose waits for vectors.
WITH lacking AS (
    SELECT n FROM _enrich_backlog
    UNION
    SELECT n FROM _raw_messages m
    WHERE n > coalesce((SELECT CAST(value AS INTEGER) FROM _meta WHERE key = 'vec:watermark'), 0)
        AND +type IN ('user_prompt', 'assistant', 'summary', 'agent_prompt', 'thinking')
        AND NOT EXISTS (SELECT 1 FROM _enrich_passages p WHERE p.n = m.n)
)
SELECT count(*) AS chunks, count(DISTINCT s) AS sources FROM lacking CROSS JOIN _raw_messages USING (n) WHERE
-- @include: visible

-- @gather: cells
-- A caller who reads only part of a cell is not told when the rest last changed.
SELECT (SELECT value ->> 'name' FROM _meta WHERE key = 'cell') AS name,
    (SELECT CAST(value AS INTEGER) FROM _meta WHERE key = 'refreshed_at' AND :visible IS NULL) AS refreshed_at,
    (SELECT CAST(value AS INTEGER) FROM _meta WHERE key = 'enrich:graph_at' AND :visible IS NULL) AS graph_at,
    count(*) AS sources, coalesce(sum(r.message_count), 0) AS chunks, count(g.s) AS in_graph,
    count(*) FILTER (WHERE r.message_count IS NOT e.message_count) AS stale
FROM _raw_sessions r LEFT JOIN _enrich_sessions e USING (s) LEFT JOIN _enrich_graph g USING (s)
WHERE r.message_count AND
-- @include: visible

-- @query: counts
SELECT sum(chunks) AS total_chunks, (SELECT sum(chunks) FROM waiting) AS unembedded_chunks,
    sum(sources) AS total_sources, (SELECT sum(sources) FROM waiting) AS unembedded_sources
FROM cells

-- @query: graph
SELECT 1 AS graph_table_exists, sum(in_graph) AS enriched_sources,
    datetime(max(graph_at), 'unixepoch') AS last_graph_build, sum(stale) AS sources_since_graph
FROM cells

-- @query: recent_ops
SELECT operation, target, datetime(at, 'unixepoch') AS when_run, rows_affected
FROM (
    SELECT 'refresh' AS operation, name AS target, refreshed_at AS at, NULL AS rows_affected FROM cells
    UNION ALL SELECT 'graph', name, graph_at, in_graph FROM cells
)
WHERE at IS NOT NULL
ORDER BY at DESC, operation, target
