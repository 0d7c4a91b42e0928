-- @description: Work by project: what was asked, the outcome, files.
-- @params: days (default: 7), project, until, limit (default: 20), whole (default: 0)

-- @gather: active
-- @include: period
-- Only a session that reaches beyond the period has to be counted.
, counted AS MATERIALIZED (
    SELECT s, end_time AS last_time, message_count AS messages
    FROM period, chosen CROSS JOIN _raw_sessions USING (s) WHERE start_time >= since AND end_time <= until
    UNION ALL
    SELECT chosen.s, max(timestamp), count(*)
    FROM period, chosen CROSS JOIN _raw_sessions USING (s) CROSS JOIN _raw_messages INDEXED BY messages_by_session USING (s)
    WHERE (start_time < since OR end_time > until) AND timestamp BETWEEN since AND until
    GROUP BY chosen.s
),
prompted AS MATERIALIZED (
    SELECT s, count(*) AS prompts FROM period CROSS JOIN _raw_messages m INDEXED BY messages_by_type
    WHERE type IN ('user_prompt', 'command') AND timestamp BETWEEN since AND until AND (type = 'user_prompt' OR (
        SELECT
-- @include: asks_for_work
        FROM _raw_chunks c WHERE c.n = m.n
    ))
    GROUP BY s
)
SELECT session_id, project, host, since, until, parent_session_id IS NULL AS is_main, last_time, messages,
    coalesce(prompts, 0) AS prompts
FROM period, counted CROSS JOIN _raw_sessions USING (s)
LEFT JOIN prompted USING (s)
LEFT JOIN _enrich_projects USING (project_root)

-- @gather: tools
-- @include: period
SELECT tool_name, agent_type, count(*) AS ops
FROM period CROSS JOIN _raw_messages INDEXED BY messages_by_type
WHERE type = 'tool_call' AND timestamp BETWEEN since AND until AND s IN chosen
GROUP BY 1, 2

-- @gather: touched
-- @include: period
SELECT path, count(*) AS touches, count(DISTINCT s) AS sessions
FROM period CROSS JOIN _raw_messages INDEXED BY messages_by_type CROSS JOIN _edges_file USING (n)
WHERE type = 'tool_call' AND timestamp BETWEEN since AND until AND s IN chosen AND target_file IS NOT NULL
GROUP BY path

-- @query: period
-- On the user's clock, so that either can be given back as until=.
SELECT datetime(:since_time, 'unixepoch', 'localtime') AS since, datetime(until, 'unixepoch', 'localtime') AS until,
    CASE WHEN told > :limit THEN 'work leaves out ' || (told - :limit) || ' smaller sessions; give project= or limit='
        WHEN told = 0 THEN (
            SELECT 'no work then; the latest before it is in until=' || date(max(min(end_time, until)), 'unixepoch', 'localtime')
            FROM sessions WHERE start_time <= until AND (:project_name IS NULL OR project = :project_name)
        )
        ELSE '@story SESSION tells one whole'
    END AS more
FROM (SELECT coalesce(:until_time, unixepoch()) AS until, count(*) AS told FROM active WHERE is_main OR prompts)

-- @query: session_count
SELECT count(*) AS sessions FROM active

-- @query: active_projects
SELECT project, count(*) AS sessions FROM active GROUP BY project ORDER BY sessions DESC, project
LIMIT iif(:whole, -1, 25)

-- @query: work
-- Each project's largest session comes before any project's second. The fewer there are, the more is told of each.
WITH picked AS MATERIALIZED (
    SELECT * FROM (
        SELECT *, row_number() OVER (PARTITION BY project ORDER BY messages DESC, session_id) AS place,
            sum(messages) OVER (PARTITION BY project) AS project_size
        FROM active WHERE is_main OR prompts
    )
    ORDER BY place, messages DESC, session_id LIMIT :limit
),
shown AS MATERIALIZED (SELECT *, max(100, min(500, 3400 / count(*) OVER () - 70)) AS room FROM picked),
asked AS MATERIALIZED (
    SELECT w.session_id, m.position, m.timestamp, substr(m.content, 1, 2200) AS text,
        row_number() OVER (
            PARTITION BY w.session_id ORDER BY length(CAST(substr(m.content, 1, 20) AS BLOB)) < 20, m.timestamp, m.position
        ) AS place
    FROM shown w CROSS JOIN messages m
    WHERE m.session_id = w.session_id AND m.type IN ('user_prompt', 'command')
        AND +m.timestamp BETWEEN since AND until AND
-- @include: asks_for_work
),
changed AS MATERIALIZED (
    SELECT w.session_id, f.name, max(f.timestamp) AS timestamp,
        row_number() OVER (PARTITION BY w.session_id ORDER BY count(*) DESC, f.name) AS place
    FROM shown w CROSS JOIN file_events f
    WHERE f.session_id = w.session_id AND f.operation != 'read' AND f.success IS NOT 0
        AND +f.timestamp BETWEEN since AND until
    GROUP BY w.session_id, f.name
),
-- When the last turn to change a file was over. Those after it are mostly about commits.
finished AS MATERIALIZED (
    SELECT session_id, min(a.timestamp) AS finished_at
    FROM asked a JOIN (SELECT session_id, max(timestamp) AS last_change FROM changed GROUP BY 1) USING (session_id)
    WHERE a.timestamp > last_change
    GROUP BY session_id
)
SELECT project,
-- @include: short_session
    AS session,
    host, date(last_time, 'unixepoch', 'localtime') AS day, prompts,
    coalesce((
        SELECT group_concat(excerpt(text, room / max(1, min(prompts, room / 90))), ' | ' ORDER BY position)
                FILTER (WHERE :whole OR a.place <= room / 90)
            || coalesce(' +' || left_out('prompts in asked', room / 90, count(*)), '')
        FROM asked a WHERE a.session_id = w.session_id
    ), (SELECT excerpt(title, room) FROM sessions s WHERE s.session_id = w.session_id)) AS asked,
    (
        SELECT excerpt(content, room) FROM messages m
        WHERE m.session_id = w.session_id AND m.type = 'assistant' AND m.agent_id IS NULL
            AND +m.timestamp BETWEEN since AND coalesce(finished_at, until)
        ORDER BY m.position DESC LIMIT 1
    ) AS outcome,
    (
        SELECT group_concat(substr(name, 1, 40), ' ' ORDER BY place) FILTER (WHERE :whole OR place <= room / 50)
            || coalesce(' +' || left_out('names in files', room / 50, count(*)), '')
        FROM changed c WHERE c.session_id = w.session_id
    ) AS files
FROM shown w LEFT JOIN finished USING (session_id)
ORDER BY project_size DESC, project, last_time

-- @query: top_tools
SELECT tool_name, sum(ops) AS ops FROM tools GROUP BY tool_name ORDER BY 2 DESC, tool_name LIMIT iif(:whole, -1, 6)

-- @query: hot_files
SELECT path AS target_file, sum(touches) AS touches, sum(sessions) AS sessions
FROM touched
GROUP BY path
ORDER BY 2 DESC, path
LIMIT iif(:whole, -1, 5)

-- @query: delegations
SELECT agent_type, sum(ops) AS spawned
FROM tools
WHERE agent_type IS NOT NULL
GROUP BY agent_type
ORDER BY spawned DESC, agent_type
LIMIT iif(:whole, -1, 6)
