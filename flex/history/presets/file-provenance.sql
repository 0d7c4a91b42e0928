-- @description: Where a file came from, and the names it has had.
-- @params: path (required), limit (default: 12)

-- @gather: named
WITH
-- @include: file_events
SELECT path, tool_name, min(timestamp) AS first_time, max(timestamp) AS last_time, count(*) AS touches,
    count(*) FILTER (WHERE operation != 'read' AND success IS NOT 0) AS mutations, sum(inferred) AS inferred
FROM events GROUP BY path, tool_name

-- @gather: sessions_seen
WITH
-- @include: file_events
SELECT count(DISTINCT s) AS sessions FROM events

-- @gather: changes
-- The latest ones, the last under each name, and the first of all.
WITH
-- @include: file_events
, ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY timestamp DESC, position DESC) AS age, count(*) OVER () AS total,
        row_number() OVER (PARTITION BY path ORDER BY timestamp DESC, position DESC) AS age_in_path
    FROM events WHERE operation != 'read' AND success IS NOT 0
),
shown AS (SELECT * FROM ranked WHERE age = total),
-- @include: prompt_behind
SELECT e.timestamp, position, id,
-- @include: short_session
    AS session, tool_name, operation, inferred, path,
    content_hash, cwd, prompt
FROM ranked e CROSS JOIN _raw_chunks USING (n) CROSS JOIN _raw_sessions USING (s) LEFT JOIN prompt_behind USING (n)
WHERE age <= :limit OR age = total OR age_in_path = 1

-- @query: summary
-- A blob is known only while the last change is one that gave the file's whole text.
SELECT :path AS query,
    coalesce(nullif(:file, (SELECT :file WHERE :file IN (SELECT path FROM named))),
        (SELECT path FROM named ORDER BY last_time DESC, first_time DESC LIMIT 1)) AS current_path,
    (SELECT content_hash FROM changes WHERE operation != 'move' ORDER BY timestamp DESC, position DESC LIMIT 1)
        AS current_blob,
    format('touches %d, changes %d, sessions %d, paths %d', sum(touches), sum(mutations),
        (SELECT sum(sessions) FROM sessions_seen), count(DISTINCT path)) AS footprint,
    datetime(min(first_time), 'unixepoch') || ' to ' || datetime(max(last_time), 'unixepoch') AS observed_window,
    CASE WHEN count(*) = 0 THEN NULL
        WHEN EXISTS (SELECT 1 FROM changes WHERE operation = 'write' AND timestamp IS (SELECT min(first_time) FROM named))
        THEN 'an agent created it; @why PATH gives its reasons' ELSE 'it was there before agents touched it'
    END AS origin_hint
FROM named

-- @query: lineage
SELECT row_number() OVER (ORDER BY min(first_time), max(last_time)) AS step,
    datetime(min(first_time), 'unixepoch') AS first_seen, path, sum(touches) AS touches, sum(mutations) AS mutations,
    sum(inferred) AS inferred, group_concat(DISTINCT tool_name) AS tools,
    (SELECT content_hash FROM changes c WHERE c.path = named.path ORDER BY timestamp DESC, position DESC LIMIT 1) AS blob
FROM named GROUP BY path ORDER BY step

-- @query: events
SELECT datetime(timestamp, 'unixepoch') AS ts, operation AS event, tool_name, path, content_hash AS blob, session
FROM (SELECT * FROM changes ORDER BY timestamp DESC, position DESC LIMIT :limit)
ORDER BY timestamp, position

-- @query: origin
SELECT datetime(timestamp, 'unixepoch') AS ts, session, tool_name,
    operation || iif(inferred, ', inferred from a shell command', '') || ': @full ' || id AS evidence,
    path AS created_or_changed_path, cwd, excerpt(prompt, 400) AS prior_prompt
FROM changes ORDER BY timestamp, position LIMIT 1
