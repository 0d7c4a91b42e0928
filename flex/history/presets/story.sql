-- @description: What was asked, changed and answered, in order.
-- @params: session (required), limit (default: 100)

-- @query: meta
SELECT session_id AS session, title, started_at AS started,
    (SELECT count(*) FROM messages WHERE session_id = :session_id AND type = 'tool_call') AS ops,
    host, project, ended_at AS ended, message_count
FROM sessions
WHERE session_id = :session_id

-- @query: timeline
WITH spoken AS MATERIALIZED (
    SELECT id, type, timestamp, position, content, lead(type) OVER (ORDER BY position) AS next_type
    FROM messages
    WHERE session_id = :session_id AND agent_id IS NULL
        AND type IN ('user_prompt', 'agent_prompt', 'command', 'assistant', 'summary') AND
-- @include: asks_for_work
),
-- Each change, with the number of requests up to its time.
changes AS (
    SELECT *, count(*) FILTER (WHERE path IS NULL) OVER (ORDER BY timestamp) AS turn
    FROM (
        SELECT m.tool_name, f.path, m.timestamp, m.position, m.id
        FROM file_events f JOIN messages m ON m.id = f.chunk_id
        WHERE f.session_id = :session_id AND f.operation != 'read' AND f.success IS NOT 0
        UNION ALL
        SELECT NULL, NULL, timestamp, position, id FROM spoken WHERE type IN ('user_prompt', 'command')
    )
),
steps AS (
    SELECT CASE type WHEN 'assistant' THEN 'reply' WHEN 'summary' THEN 'summary_or_gap' ELSE type END AS key_reason,
        NULL AS tool_name, substr(content, 1, 240) || CASE WHEN length(content) > 240 THEN '...' ELSE '' END AS target,
        timestamp, position, id
    FROM spoken
    -- Of the replies, only the one that ends a turn.
    WHERE type != 'assistant' OR next_type IS NOT 'assistant'
    UNION ALL
    -- A file once for each turn that changed it.
    SELECT 'file_change', tool_name, path, min(timestamp), position, id FROM changes WHERE path IS NOT NULL
    GROUP BY path, turn
),
numbered AS (SELECT *, row_number() OVER (ORDER BY timestamp, position) AS step, count(*) OVER () AS steps FROM steps)
SELECT key_reason, tool_name, target, datetime(timestamp, 'unixepoch') AS ts, id
FROM (
    -- The row that tells of a gap would take the place of a single step.
    SELECT * FROM numbered WHERE steps <= :limit + 1 OR step <= :limit / 2 OR step > steps - (:limit - :limit / 2)
    UNION ALL
    SELECT 'summary_or_gap', NULL, (steps - :limit) || ' steps left out; limit=' || steps || ' shows them',
        timestamp, position, NULL, step, steps
    FROM numbered WHERE step = :limit / 2 + 1 AND steps > :limit + 1
)
ORDER BY step

-- @query: artifacts
SELECT m.tool_name, f.path AS target_file, count(*) AS changes
FROM file_events f JOIN messages m ON m.id = f.chunk_id
WHERE f.session_id = :session_id AND f.operation != 'read' AND f.success IS NOT 0
GROUP BY f.path
ORDER BY min(f.timestamp)

-- @query: agents
SELECT child_session_id AS child_session, agent_type
FROM messages
WHERE session_id = :session_id AND type = 'tool_call' AND (child_session_id IS NOT NULL OR agent_type IS NOT NULL)
ORDER BY timestamp
