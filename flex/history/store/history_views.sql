-- What queries see of a history cell. Wide values are sub-queries, so they cost nothing unless asked for.

-- The last line of its join adds nothing but a way from a project's name to its sessions.
CREATE VIEW messages AS
SELECT c.id, c.content, m.timestamp, datetime(m.timestamp, 'unixepoch') AS created_at,
    s.session_id, m.position, p.project, s.title, s.message_count,
    m.tool_name, m.target_file, m.success, m.cwd, m.type, m.child_session_id, m.agent_type,
    (SELECT nullif(json_group_array(DISTINCT i.file_uuid), '[]') FROM _edges_file f CROSS JOIN _enrich_files i USING (path)
        WHERE f.n = m.n AND coalesce(m.timestamp, 0) BETWEEN i.since AND i.until - 1) AS file_uuids,
    (SELECT output FROM _raw_tool_io t WHERE t.n = m.n) AS file_body,
    NULL AS branch_id,
    (SELECT input FROM _raw_tool_io t WHERE t.n = m.n) AS tool_input,
    m.exit_status, s.host, m.git_branch, m.agent_id
FROM _raw_messages m
JOIN _raw_chunks c USING (n)
JOIN _raw_sessions s USING (s)
LEFT JOIN _enrich_projects p ON p.project_root = coalesce(m.worked_in, s.project_root)
    AND (s.project_root = p.project_root OR s.s IN (SELECT s FROM _enrich_parts));

CREATE VIEW file_events AS
SELECT c.id AS chunk_id, s.session_id, f.path, f.operation, m.success, f.inferred, m.timestamp, f.name,
    i.file_uuid, f.moved_to, f.content_hash, f.change
FROM _edges_file f
JOIN _raw_messages m USING (n)
JOIN _raw_chunks c USING (n)
JOIN _raw_sessions s USING (s)
LEFT JOIN _enrich_files i ON i.path = f.path AND coalesce(m.timestamp, 0) BETWEEN i.since AND i.until - 1;

CREATE VIEW url_events AS
SELECT c.id AS chunk_id, s.session_id, u.url, m.success, m.timestamp
FROM _edges_url u
JOIN _raw_messages m USING (n)
JOIN _raw_chunks c USING (n)
JOIN _raw_sessions s USING (s);

-- rtrim(x, replace(x, '.', '')) is x up to and including its last dot.
CREATE VIEW chunks AS
SELECT id, content, timestamp, created_at, type, session_id, position, project, tool_name,
    target_file AS file, NULL AS section,
    CASE WHEN substr(target_file, length(rtrim(target_file, replace(target_file, '.', ''))) + 1) NOT GLOB '*[/\]*'
        THEN substr(target_file, length(rtrim(target_file, replace(target_file, '.', ''))) + 1) END AS ext,
    child_session_id, agent_type, file_uuids, branch_id
FROM messages;

-- The text of files as agents read or wrote them, one row per call.
CREATE VIEW files AS
SELECT c.id,
    CASE f.operation WHEN 'read' THEN t.output ELSE coalesce(json_extract(t.input, '$.content'), t.input) END AS content,
    m.timestamp, datetime(m.timestamp, 'unixepoch') AS created_at, s.session_id, f.path AS file, f.name AS title,
    0 AS chunk_position,
    CASE WHEN instr(f.name, '.') THEN substr(f.name, length(rtrim(f.name, replace(f.name, '.', ''))) + 1) END AS ext
FROM _edges_file f
JOIN _raw_messages m USING (n)
JOIN _raw_chunks c USING (n)
JOIN _raw_tool_io t USING (n)
JOIN _raw_sessions s USING (s)
WHERE f.operation IN ('read', 'write') AND m.success IS NOT 0 AND NOT f.inferred;

-- The turns that carry a session's story.
CREATE VIEW agent_key_chunks AS
SELECT *, 0 AS is_boilerplate,
    CASE type WHEN 'user_prompt' THEN 'user_prompt' WHEN 'summary' THEN 'summary_or_gap' ELSE 'file_change' END
        AS key_reason,
    CASE type WHEN 'user_prompt' THEN 100 WHEN 'summary' THEN 55 ELSE 80 END AS key_weight
FROM messages
WHERE type IN ('user_prompt', 'summary') OR (success IS NOT 0 AND EXISTS (
    SELECT 1 FROM _raw_chunks c JOIN _edges_file f USING (n) WHERE c.id = messages.id AND f.operation != 'read'
));

CREATE VIEW session_repository_evidence AS
SELECT s.session_id, c.id AS chunk_id, m.position, m.timestamp, datetime(m.timestamp, 'unixepoch') AS observed_at,
    CASE f.operation WHEN 'read' THEN 'read' ELSE 'mutation' END AS operation_type,
    f.path AS evidence_path, f.name AS path_basename, i.file_uuid,
    CASE WHEN instr(replace(f.path, '\', '/'), replace(coalesce(w.git_root, s.git_root), '\', '/') || '/') = 1
        THEN coalesce(w.git_root, s.git_root) END AS repo_root,
    CASE WHEN instr(replace(f.path, '\', '/'), replace(coalesce(w.git_root, s.git_root), '\', '/') || '/') = 1
        THEN substr(f.path, length(coalesce(w.git_root, s.git_root)) + 2) END AS repo_path,
    p.project,
    CASE WHEN f.inferred THEN 'shell_command' ELSE 'tool_call' END AS evidence_basis,
    NULL AS resolution
FROM _edges_file f
JOIN _raw_messages m USING (n)
JOIN _raw_chunks c USING (n)
JOIN _raw_sessions s USING (s)
LEFT JOIN _enrich_parts w ON w.s = m.s AND w.worked_in = m.worked_in
LEFT JOIN _enrich_projects p ON p.project_root = coalesce(m.worked_in, s.project_root)
LEFT JOIN _enrich_files i ON i.path = f.path AND coalesce(m.timestamp, 0) BETWEEN i.since AND i.until - 1;

-- Hand-written getflex queries name these as tables.

CREATE VIEW _edges_source AS
SELECT id AS chunk_id, session_id AS source_id, host AS source_type, position FROM messages;

CREATE VIEW _edges_tool_ops AS
SELECT id AS chunk_id, tool_name, target_file, success, cwd, git_branch FROM messages WHERE type = 'tool_call';

CREATE VIEW _edges_delegations AS
SELECT id, id AS chunk_id, child_session_id, agent_type, timestamp AS created_at, session_id AS parent_source_id
FROM messages WHERE type = 'tool_call' AND (child_session_id IS NOT NULL OR agent_type IS NOT NULL);

CREATE VIEW _edges_file_identity AS
SELECT DISTINCT chunk_id, file_uuid FROM file_events WHERE file_uuid IS NOT NULL;
