-- @description: How far vectors have come, and which files could be read only in part.
-- @params: limit (default: 50)

-- @query: counts
SELECT count(*) AS total_chunks, count(*) FILTER (WHERE embedding IS NULL) AS unembedded_chunks,
    (SELECT count(*) FROM _raw_files) AS total_sources,
    count(DISTINCT f) FILTER (WHERE embedding IS NULL) AS unembedded_sources
FROM _raw_pieces JOIN _raw_chunks USING (n)

-- @query: graph
-- The graph is worked out by each query, so it is never behind.
SELECT 1 AS graph_table_exists, count(*) AS enriched_sources,
    (SELECT datetime(value, 'unixepoch') FROM _meta WHERE key = 'refreshed_at') AS last_graph_build,
    0 AS sources_since_graph
FROM _raw_files

-- @query: recent_ops
SELECT 'refresh' AS operation, (SELECT value ->> 'name' FROM _meta WHERE key = 'cell') AS target,
    datetime(value, 'unixepoch') AS when_run, NULL AS rows_affected
FROM _meta WHERE key = 'refreshed_at'

-- @query: problems
SELECT source_id, source_state, problem FROM _raw_files WHERE problem IS NOT NULL OR source_state != 'current'
ORDER BY source_id
LIMIT :limit
