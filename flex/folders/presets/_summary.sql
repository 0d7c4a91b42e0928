-- @query: configuration
SELECT value ->> '$.roots[0]' AS root, coalesce(value ->> '$.options.obsidian', 0) AS obsidian,
    value ->> '$.options.exclude' AS exclude, value ->> 'watch' AS watch
FROM _meta WHERE key = 'cell'

-- @query: freshness
SELECT (SELECT datetime(value, 'unixepoch') FROM _meta WHERE key = 'refreshed_at') AS refreshed_at,
    datetime(max(mtime_ns) / 1000000000, 'unixepoch') AS newest_file,
    count(*) FILTER (WHERE source_state != 'current') AS stale_files
FROM _raw_files

-- @query: shape
SELECT (SELECT count(*) FROM _symbols) AS symbols, (SELECT count(*) FROM _raw_calls) AS calls,
    (SELECT count(*) FROM _raw_links) AS links, (SELECT count(*) FROM skipped) AS skipped

-- @query: file_kinds
SELECT file_kind, language, count(*) AS files, sum(chunk_count) AS chunks FROM _raw_files GROUP BY 1, 2 ORDER BY 3 DESC

-- @query: embedding
SELECT value ->> 'embed' AS enabled, (SELECT count(DISTINCT n) FROM _enrich_passages) AS embedded_chunks
FROM _meta WHERE key = 'cell'

-- @query: capabilities
SELECT '_symbols' AS "table", 'name def_id file_id kind qualified_name start_line end_line' AS columns
UNION ALL VALUES
    ('_edges_call', 'caller_id callee_name receiver line'),
    ('_edges_import', 'source_id module name alias line'),
    ('_edges_wikilink', 'chunk_id from_path to_path'),
    ('_fields_frontmatter', 'source_id field_key field_value position'),
    ('_fields_inline', 'chunk_id source_id field_key field_value')
