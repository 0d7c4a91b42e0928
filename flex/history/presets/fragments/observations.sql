WITH
-- @include: file_events
SELECT datetime(e.timestamp, 'unixepoch') AS created_at, c.id, session_id, position,
    CASE operation WHEN 'read' THEN 'read' ELSE 'mutation' END AS observation_type,
    tool_name, e.path AS target_file, e.path AS normalized_path,
    (SELECT file_uuid FROM _enrich_files i WHERE i.path = e.path AND since <= coalesce(e.timestamp, 0)
        ORDER BY since DESC LIMIT 1) AS file_uuid,
    cwd,
    CASE WHEN inferred THEN 'shell_command' ELSE 'tool_call' END AS evidence_basis,
    CASE WHEN inferred THEN 'inferred' ELSE 'exact' END AS confidence,
    CASE WHEN inferred THEN operation END AS inferred_op,
    output IS NOT NULL AS full_body_available, length(output) AS file_body_len,
    CASE WHEN inferred THEN c.content END AS command_preview, substr(output, 1, 160) AS observed_preview,
    '@full id=' || c.id AS fetch_full, success, length(c.content) AS content_len
FROM (SELECT * FROM events ORDER BY timestamp DESC, position DESC LIMIT :limit) e
CROSS JOIN _raw_chunks c USING (n) CROSS JOIN _raw_sessions USING (s) CROSS JOIN _raw_tool_io USING (n)
