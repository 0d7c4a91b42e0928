-- What queries see of whole sessions and their turns.

CREATE VIEW sessions AS
SELECT s.session_id, p.project, s.primary_cwd, s.git_root, s.title, s.message_count, s.start_time,
    (s.end_time - s.start_time) / 60 AS duration,
    datetime(s.start_time, 'unixepoch') AS started_at,
    datetime(s.end_time, 'unixepoch') AS ended_at,
    s.message_count AS chunk_count,
    (SELECT outline FROM _enrich_sessions e WHERE e.s = s.s) AS fingerprint_index,
    g.centrality, g.is_hub, g.is_bridge, g.community_id, g.community_label,
    (SELECT count(*) FROM _raw_sessions f WHERE f.forked_from = s.session_id) AS fork_count,
    s.host, s.project_root, s.parent_session_id, s.forked_from, s.end_time
FROM _raw_sessions s
LEFT JOIN _enrich_projects p USING (project_root)
LEFT JOIN _enrich_graph g USING (s)
WHERE s.message_count > 0;

-- One row per turn. It is there as soon as its prompt is; the rest follows with the enrichments.
CREATE VIEW observations AS
SELECT c.id, s.session_id, p.project, s.host, m.timestamp, datetime(m.timestamp, 'unixepoch') AS created_at,
    t.category, c.content AS prompt,
    (SELECT content FROM _raw_chunks r WHERE r.n = t.reply) AS outcome,
    (SELECT id FROM _raw_chunks r WHERE r.n = t.reply) AS outcome_id,
    t.files_changed
FROM _raw_messages m
JOIN _raw_chunks c USING (n)
JOIN _raw_sessions s USING (s)
LEFT JOIN _enrich_projects p USING (project_root)
LEFT JOIN _enrich_turns t ON t.n = m.n
WHERE m.type = 'user_prompt';

-- Each pair of files that one turn changed, both ways round.
CREATE VIEW co_changes AS
SELECT a.path, b.path AS other_path, c.id AS turn_id, s.session_id, m.timestamp
FROM _enrich_changes a
JOIN _enrich_changes b ON b.n = a.n AND b.path != a.path
JOIN _raw_messages m ON m.n = a.n
JOIN _raw_chunks c ON c.n = a.n
JOIN _raw_sessions s USING (s);

-- One row per sub-agent. `session_id` holds the call that started it.
CREATE VIEW delegations AS
SELECT d.root AS root_session_id, s.session_id, d.parent, d.child, d.agent_type, d.depth
FROM _enrich_delegations d
JOIN _raw_sessions s USING (s);
