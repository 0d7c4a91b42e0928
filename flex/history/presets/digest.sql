-- @description: What shipped, and work by project: asked, outcome, files.
-- @params: days (default: 7), project, until, limit (default: 20), whole (default: 0)

-- @gather: active
-- @include: period
SELECT session_id, project, project_root, title, host, kind, since, until, max(timestamp) AS last_time,
    count(*) AS messages, s IN (SELECT s FROM _enrich_parts) AS has_parts,
    count(*) FILTER (WHERE type = 'user_prompt' OR (type = 'command' AND (
        SELECT
-- @include: asks_for_work
        FROM _raw_chunks c WHERE c.n = inside.n
    ))) AS prompts
FROM period, inside
GROUP BY s, worked_in

-- @gather: made
-- @include: period
SELECT credited_to AS session_id, project, timestamp, n, step, branch, evidence = 'unconfirmed' AS is_unconfirmed,
    -- Without a subject that has words, what the agent said that its command was for.
    iif(subject GLOB '*[0-9A-Za-zÀ-῿぀-힣]*', subject,
        (SELECT '[' || (input ->> 'description') || ']' FROM _raw_tool_io t WHERE t.n = m.n AND step = 1))
        AS subject,
    iif(instr(replace(folder, '\', '/') || '/', replace(project_root, '\', '/') || '/') = 1, NULL,
        substr(folder, length(rtrim(folder, replace(replace(folder, '\', ''), '/', ''))) + 1)) AS elsewhere
FROM period, _enrich_commits CROSS JOIN _raw_messages m USING (n) CROSS JOIN chosen w
WHERE timestamp BETWEEN since AND until AND w.s = m.s AND w.worked_in IS m.worked_in AND replaced_by IS NULL

-- @gather: pulled
-- @include: period
SELECT credited_to AS session_id, project, timestamp, n, step, action, f.title, branch, number,
    -- A number alone would pass for one of this project's.
    iif(instr(lower(url), '/' || lower(project) || '/') = 0, url, '#' || coalesce(number, '?')) AS name
FROM period, _enrich_pull_requests f CROSS JOIN _raw_messages m USING (n) CROSS JOIN chosen w
WHERE timestamp BETWEEN since AND until AND w.s = m.s AND w.worked_in IS m.worked_in

-- @gather: tools
-- @include: period
SELECT tool_name, agent_type, kind = 'scripted' AS is_scripted, count(*) AS ops
FROM inside WHERE +type = 'tool_call'
GROUP BY 1, 2, 3

-- @gather: touched
-- @include: period
SELECT path, kind = 'scripted' AS is_scripted, count(*) AS touches, count(DISTINCT s) AS sessions
FROM inside CROSS JOIN _edges_file USING (n)
WHERE target_file IS NOT NULL AND NOT (inferred AND is_scratch(path, project_root))
GROUP BY 1, 2

-- @query: period
-- On the user's clock, so that either can be given back as until=.
WITH
-- @include: digest_sessions
SELECT datetime(:since_time, 'unixepoch', 'localtime') AS since, datetime(until, 'unixepoch', 'localtime') AS until,
    CASE WHEN told > listed THEN 'work leaves out ' || (told - listed) || ' smaller or scripted sessions; give '
            || iif(left_out('sessions in work', fitting, told), 'whole=1, ', '') || 'project= or limit='
        WHEN told = 0 THEN (
            SELECT 'no work then; the latest before it is in until=' || date(max(min(end_time, until)), 'unixepoch', 'localtime')
            FROM sessions WHERE start_time <= until AND (:project_name IS NULL OR project = :project_name)
        )
        ELSE '@recap SESSION tells more of one'
    END AS more
FROM (
    SELECT coalesce(:until_time, unixepoch()) AS until, (SELECT count(*) FROM told) AS told,
        (SELECT count(*) FROM fitting) AS fitting, (SELECT count(*) FROM picked) AS listed
)

-- @query: totals
SELECT (SELECT count(*) FROM made WHERE NOT is_unconfirmed) AS commits,
    (SELECT count(*) FROM made WHERE is_unconfirmed) AS unconfirmed_commits,
    (SELECT count(*) FROM pulled WHERE action = 'opened') AS pull_requests_opened,
    (SELECT count(DISTINCT json_array(project, iif(number, name, n))) FROM pulled WHERE action = 'merged')
        AS pull_requests_merged,
    (SELECT count(DISTINCT session_id) FROM active WHERE kind = 'scripted') AS scripted_sessions

-- @query: shipped
-- Every pull request and branch is named. The subjects share their room, so that each branch has its first before any
-- has its second.
WITH shipping AS MATERIALIZED (
    SELECT session_id, project, count(*) AS deeds, min(timestamp) AS first_time,
        session_id IN (SELECT session_id FROM active WHERE kind = 'scripted') AS is_scripted
    FROM (
        SELECT session_id, project, timestamp FROM made
        UNION ALL SELECT session_id, project, timestamp FROM pulled WHERE action != 'linked'
    )
    GROUP BY 1, 2 ORDER BY is_scripted, deeds DESC, session_id LIMIT :limit
),
ranked AS MATERIALIZED (
    SELECT *, :whole OR sum(min(length(subject), 72) + 2) OVER (ORDER BY is_scripted, place, timestamp, n, step) <= 4000
        AS fits
    FROM (
        SELECT *, row_number() OVER (
            PARTITION BY session_id, project, branch, elsewhere ORDER BY subject IS NULL, timestamp, n, step
        ) AS place
        FROM made JOIN shipping USING (session_id, project)
    )
),
branches AS MATERIALIZED (
    SELECT session_id, project, min(timestamp) AS first_time, sum(NOT is_unconfirmed) AS commits,
        concat_ws(' ', sum(NOT is_unconfirmed), '(+' || nullif(sum(is_unconfirmed), 0) || ' unconfirmed)',
            'on ' || branch, 'in ' || elsewhere)
        || coalesce(': ' || group_concat(
            excerpt(subject, iif(:whole, 300, 72)) || iif(is_unconfirmed, ' (unconfirmed)', ''), '; '
            ORDER BY timestamp, n, step
        ) FILTER (WHERE fits), '')
        || coalesce(' +' || left_out('subjects in committed', count(subject) FILTER (WHERE fits), count(subject)), '')
        AS text
    FROM ranked GROUP BY session_id, project, branch, elsewhere
),
requests AS MATERIALIZED (
    SELECT session_id, project, min(timestamp) AS first_time,
        concat_ws(' ', iif(max(name) GLOB 'http*', max(name), min(name)), coalesce(
            replace(group_concat(DISTINCT action ORDER BY timestamp, n, step)
                FILTER (WHERE action NOT IN ('edited', 'linked')), ',', ' and '),
            'worked on'
        ), '(' || max(branch) || ')', excerpt(max(title), 80)) AS text
    FROM pulled GROUP BY session_id, project, coalesce(number, -n)
)
SELECT project,
-- @include: short_session
    AS session,
    (SELECT excerpt(title, 60) FROM active a WHERE a.session_id = w.session_id AND a.project IS w.project) AS title,
    r.text AS pull_requests, coalesce(b.commits, 0) AS commits, b.text AS committed
FROM shipping w
LEFT JOIN (
    SELECT session_id, project, group_concat(text, ' | ' ORDER BY first_time, text) AS text FROM requests GROUP BY 1, 2
) r USING (session_id, project)
LEFT JOIN (
    SELECT session_id, project, sum(commits) AS commits, group_concat(text, ' | ' ORDER BY first_time, text) AS text
    FROM branches GROUP BY 1, 2
) b USING (session_id, project)
ORDER BY is_scripted, sum(deeds) OVER (PARTITION BY project) DESC, project, first_time, session_id

-- @query: session_count
WITH
-- @include: digest_sessions
SELECT count(DISTINCT session_id) AS sessions FROM told

-- @query: active_projects
WITH
-- @include: digest_sessions
SELECT project, count(DISTINCT session_id) AS sessions FROM told
GROUP BY project ORDER BY min(is_scripted), sessions DESC, project
LIMIT iif(:whole, -1, 25)

-- @query: work
-- The fewer sessions there are, the more is told of each.
WITH
-- @include: digest_sessions
, shown AS MATERIALIZED (
    SELECT *, iif(is_scripted AND has_people, 100, max(100, min(500,
        3400 / (count(*) FILTER (WHERE NOT is_scripted OR NOT has_people) OVER ()) - 70
    ))) AS room
    FROM picked, (SELECT EXISTS (SELECT 1 FROM picked WHERE NOT is_scripted) AS has_people)
),
-- The main agent's replies and calls.
said AS MATERIALIZED (
    SELECT w.session_id, w.project, m.type, m.position, m.timestamp
    FROM shown w CROSS JOIN messages m
    WHERE m.session_id = w.session_id AND +m.project IS w.project AND +m.agent_id IS NULL
        AND +m.timestamp BETWEEN since AND until AND +m.type IN ('assistant', 'tool_call')
),
prompted AS MATERIALIZED (
    SELECT w.session_id, w.project, m.position, m.timestamp, substr(m.content, 1, 2200) AS text
    FROM shown w CROSS JOIN messages m
    WHERE m.session_id = w.session_id AND +m.project IS w.project AND m.type IN ('user_prompt', 'command')
        AND +m.timestamp BETWEEN since AND until AND
-- @include: asks_for_work
),
edits AS MATERIALIZED (
    SELECT w.session_id, w.project, f.name, f.path, f.operation, f.timestamp,
        instr(replace(f.path, '\', '/'), replace(w.project_root, '\', '/') || '/') = 1 AS is_inside
    FROM shown w CROSS JOIN file_events f
    WHERE f.session_id = w.session_id AND f.operation != 'read' AND f.success IS NOT 0
        AND +f.timestamp BETWEEN since AND until AND NOT (f.inferred AND is_scratch(f.path, w.project_root))
        AND (NOT w.has_parts OR (SELECT project FROM messages WHERE id = f.chunk_id) IS w.project)
),
-- A file that was written and deleted again was only a trial.
lasting AS (
    SELECT session_id, project, name, is_inside, count(*) AS changes FROM edits GROUP BY session_id, project, path
    HAVING (min(timestamp) FILTER (WHERE operation = 'write') = min(timestamp)
        AND max(timestamp) FILTER (WHERE operation != 'delete') < max(timestamp)) IS NOT TRUE
),
changed AS MATERIALIZED (
    SELECT session_id, project, name,
        row_number() OVER (PARTITION BY session_id, project ORDER BY max(is_inside) DESC, sum(changes) DESC, name) AS place
    FROM lasting GROUP BY 1, 2, 3
),
deeds AS MATERIALIZED (
    SELECT session_id, project, timestamp FROM edits
    UNION SELECT session_id, project, timestamp FROM made
    UNION SELECT session_id, project, timestamp FROM pulled WHERE action != 'linked'
),
-- After the first request come those that led to a change.
asked AS MATERIALIZED (
    SELECT *, row_number() OVER (
        PARTITION BY session_id, project
        ORDER BY is_short, position > first_position, NOT led_to_change, timestamp, position
    ) AS place
    FROM (
        SELECT *, min(position) FILTER (WHERE NOT is_short) OVER (PARTITION BY session_id, project) AS first_position,
            lead(text, 1, '') OVER (PARTITION BY session_id, project ORDER BY timestamp, text IS NULL, position) IS NULL
                AS led_to_change
        FROM (
            SELECT *, length(CAST(substr(text, 1, 20) AS BLOB)) < 20 AS is_short FROM prompted
            UNION ALL SELECT session_id, project, NULL, timestamp, NULL, NULL FROM deeds
        )
    )
    WHERE text IS NOT NULL
),
-- When the last turn to change or ship something was over. An earlier reply may no longer be true.
finished AS MATERIALIZED (
    SELECT session_id, project, min(a.timestamp) AS finished_at
    FROM asked a JOIN (SELECT session_id, project, max(timestamp) AS last_deed FROM deeds GROUP BY 1, 2)
        USING (session_id, project)
    WHERE a.timestamp > last_deed
    GROUP BY 1, 2
),
-- A reply closes its turn only if no call follows it.
endings AS MATERIALIZED (
    SELECT session_id, project, max(position) FILTER (WHERE type = 'assistant') AS reply,
        max(position) FILTER (WHERE type = 'tool_call') AS call
    FROM said LEFT JOIN finished USING (session_id, project)
    WHERE finished_at IS NULL OR timestamp <= finished_at
    GROUP BY 1, 2
)
SELECT project,
-- @include: short_session
    AS session,
    host, date(last_time, 'unixepoch', 'localtime') AS day, prompts,
    iif(is_scripted, '(scripted) ', '') || coalesce((
        SELECT group_concat(excerpt(text, room / max(1, min(prompts, room / 90))), ' | ' ORDER BY position)
                FILTER (WHERE :whole OR a.place <= room / 90)
            || coalesce(' +' || left_out('prompts in asked', room / 90, count(*)), '')
        FROM asked a WHERE a.session_id = w.session_id AND a.project IS w.project
    ), excerpt(title, room)) AS asked,
    nullif(concat_ws(' ',
        (
            SELECT 'Pull requests opened: ' || nullif(count(*), 0) || '.' FROM pulled p
            WHERE p.session_id = w.session_id AND p.project IS w.project AND action = 'opened'
        ), (
            SELECT 'Pull requests merged: ' || nullif(count(DISTINCT coalesce(number, -n)), 0) || '.' FROM pulled p
            WHERE p.session_id = w.session_id AND p.project IS w.project AND action = 'merged'
        ), (
            SELECT 'Commits: ' || nullif(count(*), 0) || '.' FROM made c
            WHERE c.session_id = w.session_id AND c.project IS w.project AND NOT is_unconfirmed
        ), (
            SELECT iif(call > reply, 'Left in mid-turn; it last said: ' || excerpt(content, min(room, 160)),
                excerpt(content, room))
            FROM endings e CROSS JOIN messages m
            WHERE e.session_id = w.session_id AND e.project IS w.project
                AND m.session_id = w.session_id AND m.position = reply AND +m.type = 'assistant' AND +m.agent_id IS NULL
            ORDER BY m.id DESC LIMIT 1
        )
    ), '') AS outcome,
    (
        SELECT group_concat(substr(name, 1, 40), ' ' ORDER BY place) FILTER (WHERE :whole OR place <= room / 70 + 1)
            || coalesce(' +' || left_out('names in files', room / 70 + 1, count(*)), '')
        FROM changed c WHERE c.session_id = w.session_id AND c.project IS w.project
    ) AS files
-- No join here: these rows are also counted without their limit, and SQLite then skips only what columns select.
FROM shown w
ORDER BY is_scripted, project_size DESC, project, last_time

-- @query: top_tools
SELECT tool_name, sum(ops) AS ops FROM tools WHERE is_scripted = (SELECT min(is_scripted) FROM tools)
GROUP BY tool_name ORDER BY 2 DESC, tool_name LIMIT iif(:whole, -1, 6)

-- @query: hot_files
SELECT path AS target_file, sum(touches) AS touches, sum(sessions) AS sessions
FROM touched WHERE is_scripted = (SELECT min(is_scripted) FROM touched)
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
