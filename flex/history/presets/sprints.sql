-- @description: Stretches of work without a long pause, newest first.
-- @params: limit (default: 20), gap_hours (default: 6)

-- @gather: spans
-- No pause can hide in a session, or in a slice of one, that is no longer than the gap.
WITH visible AS MATERIALIZED (
    SELECT s, session_id, start_time, end_time, end_time - start_time > :gap_hours * 3600 AS is_long
    FROM _raw_sessions WHERE start_time IS NOT NULL AND message_count AND
-- @include: visible
)
SELECT session_id, start_time AS began, end_time AS ended,
    (SELECT count(*) FROM _raw_messages m WHERE m.s = v.s AND +type = 'tool_call') AS ops
FROM visible v WHERE NOT is_long
UNION ALL
SELECT session_id, min(timestamp), max(timestamp), count(*) FILTER (WHERE type = 'tool_call')
FROM visible CROSS JOIN _raw_messages USING (s) WHERE is_long AND +timestamp IS NOT NULL
GROUP BY s, timestamp / max(1, CAST(:gap_hours * 3600 AS INTEGER))

-- @query:
WITH marked AS (
    SELECT *, coalesce(
        began - max(ended) OVER (ORDER BY began ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > :gap_hours * 3600, 1
    ) AS starts_one
    FROM spans
),
numbered AS (SELECT *, sum(starts_one) OVER (ORDER BY began) AS sprint_id FROM marked)
SELECT sprint_id, count(DISTINCT session_id) AS sessions, min(began) AS start_ts, max(ended) AS end_ts,
    datetime(min(began), 'unixepoch') AS started, datetime(max(ended), 'unixepoch') AS ended,
    round((max(ended) - min(began)) / 3600.0, 1) AS duration_hours, sum(ops) AS total_ops
FROM numbered
GROUP BY sprint_id
ORDER BY sprint_id DESC
LIMIT :limit
