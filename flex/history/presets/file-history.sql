-- @description: A file's reads and changes, and the prompts behind them.
-- @params: path (required), limit (default: 80), full (default: 0)

-- @gather: counted
WITH
-- @include: file_events
SELECT count(*) AS observations, count(DISTINCT s) AS sessions,
    count(*) FILTER (WHERE operation != 'read' AND success IS NOT 0) AS mutations,
    count(*) FILTER (WHERE operation = 'read' AND success IS NOT 0) AS reads,
    count(*) FILTER (WHERE operation = 'read' AND inferred) AS stdout_observations,
    min(timestamp) AS first_time, max(timestamp) AS last_time, count(*) FILTER (WHERE success = 0) AS failed
FROM events

-- @gather: latest
WITH
-- @include: file_events
, shown AS MATERIALIZED (SELECT * FROM events WHERE NOT :full ORDER BY timestamp DESC, position DESC LIMIT :limit),
-- @include: prompt_behind
SELECT e.timestamp, position, id, session_id, host, tool_name, operation, success, path, change, prompt
FROM shown e CROSS JOIN _raw_chunks USING (n) CROSS JOIN _raw_sessions USING (s) LEFT JOIN prompt_behind USING (n)

-- @gather: observed
SELECT * FROM (
-- @include: observations
) WHERE :full

-- @query: summary
SELECT :path AS query, sum(observations) AS observations, sum(sessions) AS sessions, sum(mutations) AS mutations,
    sum(reads) AS reads, sum(stdout_observations) AS stdout_observations,
    datetime(min(first_time), 'unixepoch') AS first_seen, datetime(max(last_time), 'unixepoch') AS last_seen,
    sum(failed) AS failed, :file AS path
FROM counted

-- @query: timeline unless full
-- A prompt is shown on the first event that it led to, and a path on the first event under it.
SELECT datetime(timestamp, 'unixepoch') AS created_at, id, host, tool_name, operation, success, change,
    CASE WHEN (session_id, prompt) IS NOT (lag(session_id) OVER run, lag(prompt) OVER run)
        THEN excerpt(prompt, 140) END AS prompt,
    nullif(path, lag(path, 1, :file) OVER run) AS path
FROM (SELECT * FROM latest ORDER BY timestamp DESC, position DESC LIMIT :limit)
WINDOW run AS (ORDER BY timestamp, position)
ORDER BY timestamp, position

-- @query: timeline if full
SELECT * FROM (SELECT * FROM observed ORDER BY created_at DESC, position DESC LIMIT :limit)
ORDER BY created_at, position
